"""The simulated face/house example, written as files like those a researcher would bring."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import ndimage

from ..base.errors import InputError, listed
from ..base.progress import SILENT, Progress
from ..data.formats.images import as_nifti
from ..data.sources.source import SIMULATED
from ..results.folders import is_empty, replacing
from .brain import (
    BLOCK_SCANS,
    CLASSES,
    RUNS,
    BrainNoise,
    aal_brain,
    autocorrelated,
    block_orders,
    smooth_noise,
)
from .group_example import write_group_example

PLANTED = {
    "Fusiform_R": 1.0,
    "Fusiform_L": 0.8,
    "Occipital_Inf_R": 0.8,
    "Lingual_L": -0.7,
    "Lingual_R": -0.65,
}
TR, REST_SCANS, LAG_SCANS = 2.5, 6, 2
_BASELINE, _NOISE_SD = 1000, 20


def write_example_folder(out: Path, seed: int = 0, progress: Progress = SILENT, group: bool = False) -> None:
    """Into a new folder, which appears whole or not at all."""
    if seed < 0:
        raise InputError(f"⟦seed⟧ should be 0 or more, but it is {seed}.")

    def check() -> None:
        if out.exists() and not is_empty(out):
            raise InputError(f"{out} exists already. Choose a new folder with ⟦out⟧.")

    with replacing(out, check) as folder:
        (write_group_example if group else write_example)(folder, seed, progress)


def write_example(folder: Path, seed: int = 0, progress: Progress = SILENT) -> None:
    """`PLANTED` gives each region's difference between faces and houses, in noise SDs per voxel."""
    rng = np.random.default_rng(seed)
    grid, labels, names = aal_brain(4.0)
    mask = ndimage.binary_fill_holes(ndimage.binary_closing(labels > 0)) | (labels > 0)
    strengths = np.array([PLANTED.get(names.get(label, ""), 0) for label in labels[mask]])
    pattern = strengths * (0.6 + 0.8 * smooth_noise(rng, grid, mask, 1)[0])
    starts = REST_SCANS + np.arange(2) * (BLOCK_SCANS + REST_SCANS)
    noise = BrainNoise(rng, grid, mask)

    folder.mkdir(parents=True, exist_ok=True)
    for run, order in enumerate(block_orders(rng), 1):
        progress(run / RUNS, f"Simulating run {run} of {RUNS}")
        scans = autocorrelated(noise.images(starts[-1] + BLOCK_SCANS + REST_SCANS))
        for start, code in zip(starts + LAG_SCANS, order, strict=True):
            scans[start : start + BLOCK_SCANS] += (0.5 - code) * pattern
        volumes = np.zeros((*grid.shape, len(scans)), np.int16, order="F")
        volumes[mask] = np.rint(_BASELINE + _NOISE_SD * scans.T)
        image = as_nifti(volumes, grid, mni=True)
        image.header.set_zooms((*grid.voxel_mm, TR))
        image.header.set_xyzt_units("mm", "sec")
        image.to_filename(folder / f"simulated_run-{run}_bold.nii")
        events = {"onset": starts * TR, "duration": BLOCK_SCANS * TR, "trial_type": np.array(CLASSES)[order]}
        pd.DataFrame(events).to_csv(folder / f"simulated_run-{run}_events.tsv", sep="\t", index=False)
    as_nifti(mask.astype(np.uint8), grid, mni=True).to_filename(folder / "brain_mask.nii.gz")
    (folder / SIMULATED).write_text(
        f"These scans are simulated (seed {seed}). The signal was planted in {listed(PLANTED)}.\n"
    )
