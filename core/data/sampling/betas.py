"""GLM estimates from one run's raw scans, in units of each voxel's SD over the run."""

import warnings

import numpy as np
import pandas as pd

from ...base.arrays import Array, Floats
from ...base.errors import InputError
from ..formats.cells import name_key
from ..layouts.design import REST, Run
from .cleaning import VOXELS_AT_ONCE, z_scores

_FINE_STEP = 0.25  # seconds


def run_betas(scans: Array, run: Run, conditions: list[str]) -> Floats:
    """Estimate one beta map for each condition from (scans, voxels), as (conditions, voxels)."""
    events = _modelled_events(run, conditions)
    responses = _responses_by(events, events["regressor"], run.times)
    of_conditions = [responses[name] for name in conditions]
    of_other_events = [response for name, response in responses.items() if name not in conditions]
    weights = _least_squares_weights(run, [*of_conditions, *of_other_events])
    return _apply_weights(weights[: len(conditions)], scans, run)


def trial_betas(scans: Array, run: Run, trials: list[int], by_condition: bool) -> Floats:
    """Estimate one beta map for each trial, as (trials, voxels). `trials` index the run's events."""
    return _apply_weights(trial_weights(run, trials, by_condition), scans, run)


def trial_weights(run: Run, trials: list[int], by_condition: bool) -> Floats:
    """Compute the weights (trials, usable scans) that turn a run's scans into each trial's beta.

    The method is least squares separate (Mumford et al. 2012). Each trial has a model of its own, with one regressor
    for it, and one for each condition's other events. Without `by_condition`, as for a continuous target, all other
    trials share one regressor. A trial's beta is a weighted sum of the scans, and only those weights differ between
    the models, so one product gives every trial.
    """
    assert run.events is not None
    events = _modelled_events(run, run.events.loc[trials, "target"].tolist())
    regressor_of_event = events["regressor"]
    if not by_condition:
        is_trial = events["is_class"] & events["kept"]
        regressor_of_event = regressor_of_event.mask(is_trial, "")
    responses = _responses_by(events, regressor_of_event, run.times)

    weights = []
    for trial in trials:
        regressor = regressor_of_event[trial]
        trial_response = _response(events.loc[[trial]], run.times)
        model = [trial_response]
        if (regressor_of_event == regressor).sum() > 1:
            model.append(responses[regressor] - trial_response)  # the other events of the same regressor
        model += [response for name, response in responses.items() if name != regressor]
        weights.append(_least_squares_weights(run, model)[0])
    return np.array(weights)


def _modelled_events(run: Run, conditions: list[str]) -> pd.DataFrame:
    """Select the events that get a regressor: all but rest, unless rest is one of the `conditions`.

    Rest is the baseline. As a regressor it would add up with the others to the constant, and spoil every beta.
    """
    assert run.events is not None
    return run.events[[name_key(name) != REST or name in conditions for name in run.events["target"]]]


def _least_squares_weights(run: Run, responses: list[Floats]) -> Floats:
    """Invert the design of `responses`, then the run's nuisance, trend and mean: (regressors, usable scans)."""
    trend = run.times - run.times.mean()
    design = np.column_stack([*responses, run.regressors, trend, np.ones(len(trend))])[run.usable]
    if len(design) <= design.shape[1]:
        raise InputError(
            f"Run {run.name} has {len(design)} scans for {design.shape[1]} regressors. Use ⟦samples scans⟧."
        )
    return np.linalg.pinv(design)


def _apply_weights(weights: Floats, scans: Array, run: Run) -> Floats:
    """Multiply (betas, usable scans) weights with the z-scored scans, a block of voxels at a time."""
    blocks = []
    for start in range(0, scans.shape[1], VOXELS_AT_ONCE):
        block = scans[run.usable, start : start + VOXELS_AT_ONCE]
        blocks.append(weights @ z_scores(block))
    return np.hstack(blocks)


def _responses_by(events: pd.DataFrame, regressor_of_event: pd.Series, times: Floats) -> dict[str, Floats]:
    """Predict the response (scans,) to each regressor's events, by the regressor's name."""
    return {name: _response(group, times) for name, group in events.groupby(regressor_of_event)}


def _response(events: pd.DataFrame, times: Floats) -> Floats:
    """Convolve the events with Glover's response, and sample the result at `times`.

    nilearn needs evenly spaced times, so uneven ones are interpolated from a fine grid.
    """
    from nilearn.glm.first_level import compute_regressor

    steps = np.diff(times)
    even_times = times if np.allclose(steps, steps[0]) else np.arange(times[0], times[-1] + 2 * _FINE_STEP, _FINE_STEP)
    boxcars = np.array([events["onset"], events["duration"], np.ones(len(events))])
    with warnings.catch_warnings(action="ignore"):
        response, _ = compute_regressor(boxcars, "glover", even_times)
    return np.asarray(np.interp(times, even_times, response[:, 0]))
