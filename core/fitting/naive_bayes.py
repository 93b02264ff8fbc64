"""Gaussian naive Bayes in every sphere of a searchlight, for classes and for a continuous target.

It takes the features to be independent given the target. Its log-likelihood is then a sum over them, so one sparse
product predicts in all spheres.
"""

from functools import partial

import numpy as np
from scipy import sparse

from ..base.arrays import Floats, Ints, divide
from ..base.workers import SERIAL, Workers
from ..data.targets import Targets
from .folds import Fold
from .residuals import Residuals

_SMOOTHING = 1e-9  # of a feature's variance, added to each class's
_SAMPLES_AT_ONCE = 16


def naive_bayes_scores(
    X: Floats, targets: Targets, folds: list[Fold], spheres: sparse.csr_array, workers: Workers = SERIAL
) -> Floats:
    """Score each sphere: by accuracy averaged over the folds, or by r of the pooled held-out predictions."""
    centre, spheres = X.mean(axis=0, dtype=float), spheres.astype(float)
    if targets.task.categorical:
        total_sums = _class_sums(X, centre, targets, np.arange(len(X)))
        in_fold = partial(_fold_accuracy, X, centre, total_sums, targets, spheres)
        return np.asarray(np.mean(list(workers.map_in_threads(in_fold, folds)), axis=0))

    y = targets.y[np.concatenate([fold.test for fold in folds])]
    moments = workers.map_in_threads(partial(_fold_moments, X - centre, targets, y.mean(), spheres), folds)
    means, mean_squares, covariances = sum(moments, np.zeros((3, 1))) / len(y)
    return divide(covariances, np.sqrt(np.abs(mean_squares - means**2) * y.var()))


def _fold_moments(X: Floats, targets: Targets, tested_mean: float, spheres: sparse.csr_array, fold: Fold) -> Floats:
    """Sum a fold's centred predictions, their squares and their products with the target, as (3, spheres).

    Each feature is a line in the target, plus noise. The prediction is the target's mean given all of them.
    """
    X = Residuals.fit(targets, fold.train).apply(X)
    y, X_train = targets.y[fold.train] - targets.y[fold.train].mean(), X[fold.train]
    slopes = divide(y @ X_train, y @ y)
    variances = np.einsum("ij,ij->j", X_train, X_train) / len(y)
    varies = variances > 1e-12 * np.einsum("ij,ij->j", X, X) / len(X)
    noise_variances = np.maximum(variances - slopes**2 * y.var(), _SMOOTHING * variances)
    weights = divide(slopes, np.where(varies, noise_variances, 0))
    precisions = 1 + y.var() * (spheres @ (weights * slopes))
    predictions = y.var() * (spheres @ (X[fold.test] * weights).T) / precisions[:, None]
    truth = targets.y[fold.test] - tested_mean
    return np.array([predictions.sum(axis=1), np.vecdot(predictions, predictions), predictions @ truth])


def _class_sums(X: Floats, centre: Floats, targets: Targets, samples: Ints) -> Floats:
    """Sum these samples' centred values and their squares in each class, as (2, classes, features)."""
    sums = np.zeros((2, len(targets.classes), X.shape[1]))
    for batch in np.array_split(samples, 1 + len(samples) // _SAMPLES_AT_ONCE):
        values = X[batch] - centre
        sums[0] += targets.coded[batch].T @ values
        sums[1] += targets.coded[batch].T @ np.square(values, out=values)
    return sums


def _fold_accuracy(
    X: Floats, centre: Floats, total_sums: Floats, targets: Targets, spheres: sparse.csr_array, fold: Fold
) -> Floats:
    """Compute each sphere's accuracy in one fold.

    `total_sums` holds the class sums of all samples, from which those of the few that are left out can be taken.
    """
    if targets.confounds:
        X, centre = Residuals.fit(targets, fold.train).apply(X - centre), np.zeros_like(centre)
        sums = _class_sums(X, centre, targets, fold.train)
    else:
        sums = total_sums - _class_sums(X, centre, targets, np.setdiff1d(np.arange(len(X)), fold.train))
    counts = targets.coded[fold.train].sum(axis=0)
    priors = counts / len(fold.train)
    means, mean_squares = sums / counts[:, None]  # (classes, voxels)
    overall_variances = priors @ mean_squares - (priors @ means) ** 2
    varies = overall_variances > 1e-12 * total_sums[1].sum(axis=0) / len(
        X
    )  # a voxel that does not says nothing of the class
    variances = np.where(varies, np.maximum(mean_squares - means**2, 0) + _SMOOTHING * overall_variances, 0)
    precisions = divide(np.ones_like(variances), variances)
    logs = np.log(np.where(varies, variances, 1))

    held_out = np.ascontiguousarray((X[fold.test] - centre).T)  # (voxels, samples)

    def cost(code: int) -> Floats:
        """Compute −2 × the log-likelihood of a class, up to a constant, as (voxels, samples)."""
        return np.asarray((held_out - means[code, :, None]) ** 2 * precisions[code, :, None] + logs[code, :, None])

    first_cost = cost(0)
    predicted: Ints = np.zeros(held_out.shape, int)
    least_excess = np.zeros(held_out.shape)
    for code in range(1, len(priors)):
        excess = spheres @ (cost(code) - first_cost) - 2 * np.log(priors[code] / priors[0])
        predicted[excess < least_excess] = code
        np.minimum(least_excess, excess, out=least_excess)
    return np.asarray((predicted == targets.y[fold.test]).mean(axis=1))
