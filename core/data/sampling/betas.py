"""GLM estimates from one run's raw scans, in units of each voxel's SD over the run."""

import warnings

import numpy as np
import pandas as pd

from ...base.arrays import Array, Floats
from ...base.errors import InputError
from ..formats.cells import key
from ..layouts.design import REST, Run
from .cleaning import VOXELS_AT_ONCE, z_scores

_FINE_STEP = 0.25  # seconds


def run_betas(scans: Array, run: Run, conditions: list[str]) -> Floats:
    """(conditions, voxels)"""
    modelled = _modelled(run, conditions)
    responses = {name: _response(events, run.times) for name, events in modelled.groupby("regressor")}
    others = [response for name, response in responses.items() if name not in conditions]
    estimator = _estimator(run, [*(responses[name] for name in conditions), *others])
    return _estimates(estimator[: len(conditions)], scans, run)


def trial_betas(scans: Array, run: Run, trials: list[int], by_condition: bool) -> Floats:
    """(trials, voxels). `trials` index the run's events."""
    return _estimates(trial_weights(run, trials, by_condition), scans, run)


def trial_weights(run: Run, trials: list[int], by_condition: bool) -> Floats:
    """(trials, usable scans) that give each trial's beta, by least squares separate (Mumford et al. 2012).

    Each has a model of its own, with one regressor for it, and one for each condition's other events; without
    `by_condition`, as for a continuous target, one for all other trials. Its beta is a weighted sum of the scans, and
    only those weights differ between the models, so one product gives every trial.
    """
    assert run.events is not None
    modelled = _modelled(run, run.events.loc[trials, "target"].tolist())
    regressors = (
        modelled["regressor"]
        if by_condition
        else modelled["regressor"].mask(modelled["is_class"] & modelled["kept"], "")
    )
    responses = {name: _response(events, run.times) for name, events in modelled.groupby(regressors)}
    weights = []
    for trial in trials:
        own, name = _response(modelled.loc[[trial]], run.times), regressors[trial]
        siblings = [responses[name] - own] if (regressors == name).sum() > 1 else []
        others = [response for other, response in responses.items() if other != name]
        weights.append(_estimator(run, [own, *siblings, *others])[0])
    return np.array(weights)


def _modelled(run: Run, conditions: list[str]) -> pd.DataFrame:
    """Rest is the baseline. As a regressor it would add up with the others to the constant, and spoil every beta."""
    assert run.events is not None
    return run.events[[key(name) != REST or name in conditions for name in run.events["target"]]]


def _estimator(run: Run, responses: list[Floats]) -> Floats:
    """(regressors, usable scans) the least-squares weights, for the responses and then the run's nuisance."""
    trend = run.times - run.times.mean()
    design = np.column_stack([*responses, run.regressors, trend, np.ones(len(trend))])[run.usable]
    if len(design) <= design.shape[1]:
        raise InputError(
            f"Run {run.name} has {len(design)} scans for {design.shape[1]} regressors. Use ⟦samples scans⟧."
        )
    return np.linalg.pinv(design)


def _estimates(weights: Floats, scans: Array, run: Run) -> Floats:
    starts = range(0, scans.shape[1], VOXELS_AT_ONCE)
    return np.hstack([weights @ z_scores(scans[run.usable, start : start + VOXELS_AT_ONCE]) for start in starts])


def _response(events: pd.DataFrame, times: Floats) -> Floats:
    """Glover's response to the events. nilearn needs even times, so uneven ones are read off a fine grid."""
    from nilearn.glm.first_level import compute_regressor

    steps = np.diff(times)
    even = times if np.allclose(steps, steps[0]) else np.arange(times[0], times[-1] + 2 * _FINE_STEP, _FINE_STEP)
    boxcars = np.array([events["onset"], events["duration"], np.ones(len(events))])
    with warnings.catch_warnings(action="ignore"):
        response, _ = compute_regressor(boxcars, "glover", even)
    return np.asarray(np.interp(times, even, response[:, 0]))
