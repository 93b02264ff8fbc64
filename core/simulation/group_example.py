"""A simulated group, as a folder for each subject with their beta maps and a table."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..base.progress import SILENT, Progress
from ..data.formats.images import as_nifti
from ..data.sources.source import SIMULATED
from .brain import CLASSES, BrainNoise, aal_brain, smooth_noise

N_SUBJECTS, RUNS = 12, 8
PLANTED = {"Fusiform_R": 12, "Fusiform_L": 12, "Lingual_L": 6, "Precuneus_R": 1}  # in the first so many subjects
_STRENGTH = 0.8  # the RMS difference between the classes, in noise SDs


def write_group_example(folder: Path, seed: int = 0, progress: Progress = SILENT) -> None:
    """Write each subject's folder. Their patterns are independent, so averaging their maps would find nothing."""
    rng = np.random.default_rng(seed)
    grid, labels, names = aal_brain(6.0)
    mask = labels > 0
    y = np.tile([0, 1], RUNS)
    table = pd.DataFrame({"condition": np.array(CLASSES)[y], "run": np.arange(len(y)) // 2 + 1})
    for number in range(N_SUBJECTS):
        progress(number / N_SUBJECTS, f"Simulating subject {number + 1} of {N_SUBJECTS}")
        has_signal = np.array([number < PLANTED.get(names[label], 0) for label in labels[mask]])
        pattern = np.where(has_signal, _STRENGTH, 0.0) * smooth_noise(rng, grid, mask, 1)[0]
        noise = BrainNoise(rng, grid, mask).images(len(y))
        betas = noise + np.outer(0.5 - y, pattern)
        volumes = np.full((*grid.shape, len(y)), np.nan, np.float32)
        volumes[mask] = betas.T
        subject_folder = folder / f"sub-{number + 1:02}"
        subject_folder.mkdir(parents=True)
        as_nifti(volumes, grid, mni=True).to_filename(subject_folder / "betas.nii")
        table.to_csv(subject_folder / "samples.tsv", sep="\t", index=False)
    planted = ", ".join(f"{name} in {count}" for name, count in PLANTED.items())
    (folder / SIMULATED).write_text(
        f"These {N_SUBJECTS} subjects are simulated (seed {seed}). A signal was planted in {planted}.\n"
    )
