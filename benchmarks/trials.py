"""Betas for single trials, against nilearn's GLM fitted trial by trial. It fails if they disagree.

python -m benchmarks.trials [--peer-trials N]
"""

import argparse
import sys
import tempfile
import time
import warnings
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from nilearn.glm.first_level import FirstLevelModel

from benchmarks.record import print_header, print_row
from regionlens.core.base.arrays import Floats
from regionlens.core.data.formats.grid import Grid
from regionlens.core.data.formats.images import as_nifti
from regionlens.core.data.sources.load import load_dataset
from regionlens.core.settings import DataSettings
from regionlens.core.simulation.brain import aal_brain

RUNS, TRIALS, SCANS, TR = 8, 60, 160, 2.0


def nilearn_beta(run: nib.Nifti1Image, mask: nib.Nifti1Image, events: pd.DataFrame, trial: int) -> Floats:
    """Fit nilearn's GLM with a regressor for this trial alone, and return its map."""
    with_trial_apart = events.assign(trial_type=events["trial_type"].mask(events.index == trial, "this"))
    model = FirstLevelModel(
        t_r=TR, hrf_model="glover", drift_model="polynomial", noise_model="ols", mask_img=mask, signal_scaling=False
    )
    with warnings.catch_warnings(action="ignore"):
        return np.asarray(
            model.fit(run, with_trial_apart).compute_contrast("this", output_type="effect_size").get_fdata()
        )


def _write_runs(folder: Path, grid: Grid) -> None:
    """Write runs of noise, each with its table of events."""
    rng = np.random.default_rng(0)
    for run in range(RUNS):
        scans = rng.normal(100, 2, (*grid.shape, SCANS)).astype(np.float32)
        as_nifti(scans, grid).to_filename(folder / f"run-{run}_bold.nii")
        events = {
            "onset": np.cumsum(rng.uniform(4, 5.5, TRIALS)),
            "duration": 1.0,
            "trial_type": rng.permutation(list("abc") * (TRIALS // 3)),
        }
        pd.DataFrame(events).to_csv(folder / f"run-{run}_events.tsv", sep="\t", index=False)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-trials", type=int, default=RUNS * TRIALS, help="fewer are timed, and extrapolated")
    n_peer = parser.parse_args().peer_trials
    grid, labels, _ = aal_brain(4.0)
    mask = as_nifti((labels > 0).astype(np.uint8), grid)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        mask.to_filename(folder / "mask.nii")
        _write_runs(folder, grid)

        started = time.perf_counter()
        ours = load_dataset(DataSettings(data=folder, samples="trials", tr=TR))
        our_seconds = time.perf_counter() - started
        peer_seconds, worst = 0.0, 0.0
        for sample in range(n_peer):
            run, trial = divmod(sample, TRIALS)
            started = time.perf_counter()
            if trial == 0:  # each run is read once
                scans = as_nifti(nib.load(folder / f"run-{run}_bold.nii").get_fdata(dtype=np.float32), grid)
                table, spread = pd.read_table(folder / f"run-{run}_events.tsv"), np.std(scans.dataobj, axis=3)
            beta = nilearn_beta(scans, mask, table, trial) / spread
            peer_seconds += time.perf_counter() - started
            worst = max(worst, np.abs(beta[labels > 0] - ours.X[sample]).max() / ours.X[sample].std())

    peer_seconds *= RUNS * TRIALS / n_peer
    print_header("Runs × trials × voxels", "Ours", "nilearn's", "Ratio", "Largest difference, in SDs of a map")
    size, ratio = f"{RUNS} × {TRIALS} × {ours.X.shape[1]:,}", f"{peer_seconds / our_seconds:.0f}×"
    print_row(size, f"{our_seconds:.1f} s", f"{peer_seconds:.0f} s", ratio, f"{worst:.0e}")
    return int(worst > 1e-3)


if __name__ == "__main__":
    sys.exit(main())
