"""A shortcut to MKL's solution, for the squared loss where each region is one feature, as in a table.

MKL then minimises ½ ‖w‖₁² + C/2 · ‖t − Fᵀw − b‖², which is a lasso. Given the signs s of the weights that are not 0,
those solve (F Fᵀ + s sᵀ / C) w = F t. So the signs are guessed and revised, many at a time (Júdice and Pires 1994).
"""

import numpy as np
from scipy.linalg import lapack

from ..base.arrays import Floats, Ints
from ..fitting.region_features import RegionFeatures
from .mkl_problem import Point, Problem

_MAX_STEPS = 40
_PATIENCE = 3  # steps with no fewer wrong signs, after which one is revised at a time


def is_lasso(problem: Problem) -> bool:
    """Tell whether the problem is one, with fewer features than samples."""
    kernels = problem.kernels
    if not (problem.squared_loss and problem.mu == 1 and isinstance(kernels, RegionFeatures)):
        return False
    return len(kernels.inputs) == kernels.count < problem.targets.shape[1]


def solve_as_lasso(problem: Problem) -> tuple[Point, Ints]:
    """Find each target's point and number of steps. Where the signs do not settle, the point is no solution.

    Each target starts from the signs of the one before, which is usually the same at a neighbouring penalty.
    """
    kernels = problem.kernels
    assert isinstance(kernels, RegionFeatures)
    all_covariances = (problem.targets - problem.targets.mean(axis=1, keepdims=True)) @ kernels.inputs.T
    w = all_covariances[0] * (np.abs(all_covariances[0]) >= np.median(np.abs(all_covariances[0])))
    weights, steps = np.empty_like(all_covariances), np.empty(len(all_covariances), int)
    for row, (covariances, C) in enumerate(zip(all_covariances, problem.C[:, 0], strict=True)):
        w, steps[row] = _revise_signs(kernels.centred_gram, covariances, w, 1 / C)
        weights[row] = w
    residuals = problem.targets - weights @ kernels.inputs
    bias, sizes = residuals.mean(axis=1, keepdims=True), np.abs(weights) + np.finfo(float).tiny
    return Point(problem.C * (residuals - bias), bias, sizes / sizes.sum(axis=1, keepdims=True)), steps


def _revise_signs(gram: Floats, covariances: Floats, start: Floats, ridge: float) -> tuple[Floats, int]:
    """Find the weights and the number of steps, from the signs of `start`. Return that if they do not settle."""
    signs, fewest_wrong, patience = np.sign(start), len(start) + 1, _PATIENCE
    for step in range(1, _MAX_STEPS + 1):
        w = _weights_with_signs(gram, covariances, signs, ridge)
        if w is None:
            break
        slopes = covariances - gram @ w
        wrong = np.flatnonzero(np.where(signs == 0, np.abs(slopes) > ridge * (signs @ w), signs * w < 0))
        if not len(wrong):
            return w, step
        patience = _PATIENCE if len(wrong) < fewest_wrong else patience - 1
        fewest_wrong = min(fewest_wrong, len(wrong))
        revised = wrong if patience >= 0 else wrong[-1:]
        signs[revised] = np.where(signs[revised] == 0, np.sign(slopes[revised]), 0)
    return start, _MAX_STEPS


def _weights_with_signs(gram: Floats, covariances: Floats, signs: Floats, ridge: float) -> Floats | None:
    """Solve for the weights of the features that have a sign. None if there are none, or some are redundant."""
    used, w = np.flatnonzero(signs), np.zeros(len(signs))
    if not len(used):
        return None
    system = gram[used][:, used] + ridge * np.outer(signs[used], signs[used])
    _, w[used], failed = lapack.dposv(system, covariances[used], overwrite_a=1)
    return None if failed or not w.any() else w
