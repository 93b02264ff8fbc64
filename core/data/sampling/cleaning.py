"""One run's scans, cleaned and turned into samples."""

import warnings

import numpy as np
import pandas as pd
from scipy import linalg

from regionlens.core.base.arrays import Array, Floats, divide
from regionlens.core.base.errors import InputError
from regionlens.core.data.formats.cells import key
from regionlens.core.data.layouts.design import MIN_SCANS, REST, Run

_FINE_STEP = 0.25  # seconds
_COLUMNS = 8192  # voxels cleaned at a time, to bound the memory that float64 copies take


def clean_run(scans: Array, run: Run) -> None:
    """Remove a linear trend and any nuisance from (scans, voxels) and z-score, in place."""
    # nilearn.signal.clean gives the same values, but collects garbage on every call, which took most of a run's time.
    basis, usable = nuisance_basis(run), run.usable
    for start in range(0, scans.shape[1], _COLUMNS):
        block = scans[:, start : start + _COLUMNS]
        left = _z_scores(block[usable])
        left -= basis @ (basis.T @ left)
        spread = np.sqrt(np.einsum("ij,ij->j", left, left) / (len(usable) - 1))
        block[usable] = left / np.where(spread > 1e-7, spread, np.inf)  # below that only rounding error is left


def nuisance_basis(run: Run) -> Floats:
    """(usable scans, rank) orthonormal and centred.

    The trend is one regressor among the others, so that it stays linear in time across scrubbed scans.
    """
    if len(run.usable) < MIN_SCANS + run.regressors.shape[1]:
        raise InputError(
            f"Run {run.name} has {len(run.usable)} usable scans, too few to clean as a time series. If the images "
            "are separate maps use ⟦kind maps⟧; otherwise check ⟦group⟧ and ⟦denoise⟧."
        )
    regressors = np.column_stack([run.times, run.regressors])
    return np.asarray(linalg.orth(_z_scores(regressors[run.usable]), rcond=1e-10))


def run_betas(scans: Array, run: Run, conditions: list[str]) -> Floats:
    """GLM estimates (conditions, voxels) from raw scans, in units of each voxel's SD over the run."""
    from nilearn.glm.first_level import run_glm

    assert run.events is not None
    # Rest is the baseline. As a regressor it would add up with the others to the constant, and betas would be noise.
    modelled = run.events[[key(name) != REST or name in conditions for name in run.events["target"]]]
    responses = {name: _response(events, run.times) for name, events in modelled.groupby("regressor")}
    others = [response for name, response in responses.items() if name not in conditions]
    trend = run.times - run.times.mean()
    design = np.column_stack(
        [*(responses[name] for name in conditions), *others, run.regressors, trend, np.ones(len(scans))]
    )[run.usable]
    if len(design) <= design.shape[1]:
        raise InputError(
            f"Run {run.name} has {len(design)} scans for {design.shape[1]} regressors. Use ⟦samples scans⟧."
        )
    betas = np.empty((len(conditions), scans.shape[1]))
    for start in range(0, scans.shape[1], _COLUMNS):
        standard = _z_scores(scans[run.usable, start : start + _COLUMNS])
        _, fits = run_glm(standard, design, noise_model="ols")
        betas[:, start : start + _COLUMNS] = fits[0.0].theta[: len(conditions)]
    return betas


def _response(events: pd.DataFrame, times: Floats) -> Floats:
    """Glover's response to the events. nilearn needs even times, so uneven ones are read off a fine grid."""
    from nilearn.glm.first_level import compute_regressor

    steps = np.diff(times)
    even = times if np.allclose(steps, steps[0]) else np.arange(times[0], times[-1] + 2 * _FINE_STEP, _FINE_STEP)
    boxcars = np.array([events["onset"], events["duration"], np.ones(len(events))])
    with warnings.catch_warnings(action="ignore"):
        response, _ = compute_regressor(boxcars, "glover", even)
    return np.asarray(np.interp(times, even, response[:, 0]))


def _z_scores(scans: Array) -> Floats:
    centred = scans - scans.mean(axis=0, dtype=float)
    return divide(centred, centred.std(axis=0) * (np.ptp(scans, axis=0) > 0))
