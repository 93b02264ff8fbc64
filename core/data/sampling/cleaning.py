"""Removing drift and nuisance signals from one run's scans."""

import numpy as np
from scipy import linalg

from ...base.arrays import Array, Floats, divide
from ...base.errors import InputError
from ..layouts.design import MIN_SCANS, Run

VOXELS_AT_ONCE = 8192  # to bound the memory that float64 copies take


def clean_run(scans: Array, run: Run) -> None:
    """Remove a linear trend and any nuisance from (scans, voxels) and z-score, in place."""
    # nilearn.signal.clean gives the same values, but collects garbage on every call, which took most of a run's time.
    basis, usable = nuisance_basis(run), run.usable
    for start in range(0, scans.shape[1], VOXELS_AT_ONCE):
        block = scans[:, start : start + VOXELS_AT_ONCE]
        residuals = z_scores(block[usable])
        residuals -= basis @ (basis.T @ residuals)
        spread = np.sqrt(np.einsum("ij,ij->j", residuals, residuals) / (len(usable) - 1))
        # A voxel with nothing left but rounding error becomes 0.
        block[usable] = residuals / np.where(spread > 1e-7, spread, np.inf)


def nuisance_basis(run: Run) -> Floats:
    """Build an orthonormal, centred basis (usable scans, rank) of the run's trend and nuisance regressors.

    The trend is one regressor among the others, so that it stays linear in time across scrubbed scans.
    """
    if len(run.usable) < MIN_SCANS + run.regressors.shape[1]:
        raise InputError(
            f"Run {run.name} has {len(run.usable)} usable scans, too few to clean as a time series. If the images "
            "are separate maps use ⟦kind maps⟧; otherwise check ⟦group⟧ and ⟦denoise⟧."
        )
    regressors = np.column_stack([run.times, run.regressors])
    return np.asarray(linalg.orth(z_scores(regressors[run.usable]), rcond=1e-10))


def z_scores(scans: Array) -> Floats:
    """Z-score each column of (scans, voxels). A constant column becomes 0, whatever rounding leaves of its SD."""
    centred = scans - scans.mean(axis=0, dtype=float)
    varies = np.ptp(scans, axis=0) > 0
    return divide(centred, np.where(varies, centred.std(axis=0), 0))
