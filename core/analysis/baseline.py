"""Whether the brain predicts better than the confounds alone, and how much it adds to them."""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array, Floats, Ints, divide
from ..data.targets import Targets
from ..data.task import Task
from ..evidence.intervals import PairedDifference, paired_difference
from ..evidence.performance import Performance, assess_performance
from ..fitting.crossval import FoldFit, Scored
from ..fitting.folds import Fold


@dataclass(frozen=True)
class Baseline:
    """A model of the confounds alone: logistic regression with classes of equal weight, or else ridge regression."""

    scored: Scored
    performance: Performance
    gains: dict[str, PairedDifference]  # by method: the score with its decision values added, less this one


def fit_baseline(targets: Targets, folds: list[Fold], fits: dict[str, list[FoldFit]], seed: int) -> Baseline:
    """Score the confounds alone in these folds, and then together with each method's decision values.

    Their joint model is fitted to the decision values of inner folds, since a model's own training samples flatter it.
    """
    confounds = targets.covariates[:, 1:]
    alone = _score(targets, folds, [(fold.train, confounds[fold.train], confounds[fold.test]) for fold in folds])
    y, groups, gains = targets.y[alone.tested], targets.groups[alone.tested], {}
    for name, by_fold in fits.items():
        inputs = []
        for fit in by_fold:
            if fit.inner_values is not None:
                (train, inner_decisions), test = fit.inner_values, fit.fold.test
                new = np.hstack([confounds[test], fit.decisions[test]])
                inputs.append((train, np.hstack([confounds[train], inner_decisions]), new))
        if len(inputs) == len(folds):
            together = _score(targets, folds, inputs)
            gains[name] = paired_difference(y, together.guesses, alone.guesses, groups, targets.task, seed)
    return Baseline(alone, assess_performance(alone, seed), gains)


def _score(targets: Targets, folds: list[Fold], inputs: list[tuple[Ints, Floats, Floats]]) -> Scored:
    """Cross-validate the plain model. A fold's `inputs` are its training rows, their values and the new values."""
    task, decisions, guesses = targets.task, [], []
    for train, values, new_values in inputs:
        mean, sd, y = values.mean(axis=0), values.std(axis=0), targets.y[train]
        decisions.append(_decide(task, divide(values - mean, sd), y, divide(new_values - mean, sd)))
        guesses.append(task.guesses(decisions[-1], np.array([task.scaling(y)[0]])))
    tested = np.concatenate([fold.test for fold in folds])
    return Scored(targets, tested, np.vstack(decisions), np.concatenate(guesses))


def _decide(task: Task, values: Floats, y: Array, new_values: Floats) -> Floats:
    """Fit the plain model to standardised values, and give the (new samples, outputs) decision values."""
    from sklearn.linear_model import LogisticRegression, Ridge  # slow to start

    if not task.categorical:
        return np.asarray(Ridge().fit(values, y).predict(new_values)[:, None])
    decisions = LogisticRegression(class_weight="balanced", max_iter=1000).fit(values, y).decision_function(new_values)
    return np.asarray(decisions if task.n_outputs > 1 else -decisions[:, None])
