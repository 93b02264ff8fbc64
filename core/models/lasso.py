"""A shortcut to MKL's solution, for the squared loss where each region is one feature, as in a table.

MKL then minimises ½ ‖w‖₁² + C/2 · ‖t − Fᵀw − b‖², which is a lasso. Given the signs s of the weights that are not 0,
those solve (F Fᵀ + s sᵀ / C) w = F t. So the signs are guessed and revised, many at a time (Júdice and Pires 1994).
"""

import numpy as np
from scipy.linalg import lapack

from ..base.arrays import Floats
from ..fitting.region_features import RegionFeatures
from .mkl_problem import Problem

_MAX_STEPS = 40
_PATIENCE = 3  # steps with no fewer wrong signs, after which one is revised at a time


def solve_as_lasso(problem: Problem) -> tuple[Floats, float, Floats, int] | None:
    """Find β, the bias, η and the number of steps. None if the problem is no lasso, or the signs do not settle."""
    kernels, target = problem.kernels, problem.target
    if not (problem.squared_loss and problem.mu == 1 and isinstance(kernels, RegionFeatures)):
        return None
    if kernels.count != len(kernels.inputs) or kernels.count >= len(target):
        return None
    gram, covariances = kernels.centred_gram, kernels.inputs @ (target - target.mean())
    signs = np.sign(covariances) * (np.abs(covariances) >= np.median(np.abs(covariances)))
    fewest_wrong, patience = len(signs) + 1, _PATIENCE
    for step in range(1, _MAX_STEPS + 1):
        w = _weights_with_signs(gram, covariances, signs, problem.ridge)
        if w is None:
            return None
        slopes = covariances - gram @ w
        is_wrong = np.where(signs == 0, np.abs(slopes) > problem.ridge * (signs @ w), signs * w < 0)
        wrong = np.flatnonzero(is_wrong)
        if not len(wrong):
            residuals = target - w @ kernels.inputs
            return problem.C * (residuals - residuals.mean()), residuals.mean(), np.abs(w) / np.abs(w).sum(), step
        patience = _PATIENCE if len(wrong) < fewest_wrong else patience - 1
        fewest_wrong = min(fewest_wrong, len(wrong))
        revised = wrong if patience >= 0 else wrong[-1:]
        signs[revised] = np.where(signs[revised] == 0, np.sign(slopes[revised]), 0)
    return None


def _weights_with_signs(gram: Floats, covariances: Floats, signs: Floats, ridge: float) -> Floats | None:
    """Solve for the weights of the features that have a sign. None if there are none, or some are redundant."""
    used, w = np.flatnonzero(signs), np.zeros(len(signs))
    if not len(used):
        return None
    system = gram[used][:, used] + ridge * np.outer(signs[used], signs[used])
    _, w[used], failed = lapack.dposv(system, covariances[used], overwrite_a=1)
    return None if failed or not w.any() else w
