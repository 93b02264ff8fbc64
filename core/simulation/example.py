"""The simulated face/house example, written as files like those a researcher would bring."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import ndimage

from ..base.arrays import Bools, Floats
from ..base.errors import InputError, listed
from ..base.progress import SILENT, Progress
from ..data.formats.grid import Grid
from ..data.formats.images import as_nifti
from ..data.sources.source import SIMULATED
from ..results.folders import is_empty, replace_atomically
from .brain import (
    BLOCK_SCANS,
    CLASSES,
    RUNS,
    BrainNoise,
    aal_brain,
    add_autocorrelation,
    block_orders,
    smooth_noise,
)
from .group_example import write_group_example

# Each region's difference between faces and houses, in noise SDs per voxel
PLANTED = {
    "Fusiform_R": 1.0,
    "Fusiform_L": 0.8,
    "Occipital_Inf_R": 0.8,
    "Lingual_L": -0.7,
    "Lingual_R": -0.65,
}
TR = 2.5  # seconds
REST_SCANS = 6  # before, between and after the blocks
LAG_SCANS = 2  # by which the response follows a block
_BASELINE, _NOISE_SD = 1000, 20


def write_example_folder(out: Path, seed: int = 0, progress: Progress = SILENT, group: bool = False) -> None:
    """Write the example of one subject, or of a `group`, into a new folder that appears whole or not at all."""
    if seed < 0:
        raise InputError(f"⟦seed⟧ should be 0 or more, but it is {seed}.")

    def require_new_folder() -> None:
        if out.exists() and not is_empty(out):
            raise InputError(f"{out} exists already. Choose a new folder with ⟦out⟧.")

    with replace_atomically(out, require_new_folder) as folder:
        if group:
            write_group_example(folder, seed, progress)
        else:
            write_example(folder, seed, progress)


def write_example(folder: Path, seed: int = 0, progress: Progress = SILENT) -> None:
    """Write one subject's runs with their events and a mask. The regions in `PLANTED` tell faces from houses."""
    rng = np.random.default_rng(seed)
    grid, labels, names = aal_brain(4.0)
    mask = ndimage.binary_fill_holes(ndimage.binary_closing(labels > 0)) | (labels > 0)
    strengths = np.array([PLANTED.get(names.get(label, ""), 0) for label in labels[mask]])
    pattern = strengths * (0.6 + 0.8 * smooth_noise(rng, grid, mask, 1)[0])
    block_starts = REST_SCANS + np.arange(2) * (BLOCK_SCANS + REST_SCANS)
    n_scans = block_starts[-1] + BLOCK_SCANS + REST_SCANS
    noise = BrainNoise(rng, grid, mask)

    folder.mkdir(parents=True, exist_ok=True)
    for run, order in enumerate(block_orders(rng), 1):
        progress(run / RUNS, f"Simulating run {run} of {RUNS}")
        scans = add_autocorrelation(noise.images(n_scans))
        for start, class_index in zip(block_starts + LAG_SCANS, order, strict=True):
            scans[start : start + BLOCK_SCANS] += (0.5 - class_index) * pattern  # +½ for faces, −½ for houses
        _write_run(folder / f"simulated_run-{run}_bold.nii", scans, grid, mask)
        events = {"onset": block_starts * TR, "duration": BLOCK_SCANS * TR, "trial_type": np.array(CLASSES)[order]}
        pd.DataFrame(events).to_csv(folder / f"simulated_run-{run}_events.tsv", sep="\t", index=False)
    as_nifti(mask.astype(np.uint8), grid, mni=True).to_filename(folder / "brain_mask.nii.gz")
    (folder / SIMULATED).write_text(
        f"These scans are simulated (seed {seed}). The signal was planted in {listed(PLANTED)}.\n"
    )


def _write_run(path: Path, scans: Floats, grid: Grid, mask: Bools) -> None:
    """Save (scans, voxels in the mask) values, in noise SDs, as a scanner's 16-bit integers around a baseline."""
    volumes = np.zeros((*grid.shape, len(scans)), np.int16, order="F")
    volumes[mask] = np.rint(_BASELINE + _NOISE_SD * scans.T)
    image = as_nifti(volumes, grid, mni=True)
    image.header.set_zooms((*grid.voxel_mm, TR))
    image.header.set_xyzt_units("mm", "sec")
    image.to_filename(path)
