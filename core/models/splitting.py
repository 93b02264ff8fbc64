"""Approximate solutions of the SVM for many targets at once, as permutations of hundreds of samples need.

Douglas-Rachford splitting (ADMM) alternates between a ridge regression and the bounds on the coefficients. All targets
share the ridge's inverse, so a step is one product of matrices. Decision values end within about 0.02 of the exact.
"""

import numpy as np
from scipy.linalg import lapack

from ..base.arrays import Floats, divide
from .hard_margin import Solutions

_RIDGE = 0.4  # of the geometric mean of the kernel's eigenvalues
_RELAXATION = 1.8
_TOLERANCE = 3e-3  # how far the two halves of a step may lie apart, over the size of the coefficients
_MAX_STEPS, _STEPS_BETWEEN_CHECKS = 60, 3


def solve_by_splitting(kernel: Floats, signs: Floats, C: float) -> Solutions:
    """Solve for (targets, samples) signs, given a centred kernel. None is solved if the kernel is singular."""
    size = len(kernel)
    factor, is_singular = lapack.dpotrf(kernel + kernel.diagonal().mean() / size)
    if is_singular:
        return Solutions.none(signs)
    ridge = _RIDGE * np.exp(2 * np.log(factor.diagonal()).mean())
    upper = lapack.dpotri(lapack.dpotrf(kernel / ridge + np.eye(size))[0])[0]
    smoother = (upper + np.triu(upper, 1).T - 1 / size).astype(np.float32)  # its results sum to 0

    # Coefficients are held times the ridge, so that they are of the size of the signs.
    y, bound = signs.astype(np.float32), np.float32(C * ridge)
    state = np.zeros_like(y)
    for step in range(1, _MAX_STEPS + 1):
        alphas = np.clip(y * state, 0, bound)
        bounded = y * alphas
        smooth = (y + 2 * bounded - state) @ smoother
        gap = smooth - bounded
        state += _RELAXATION * gap
        if step % _STEPS_BETWEEN_CHECKS == 0:
            is_solved = np.vecdot(gap, gap) < _TOLERANCE**2 * np.vecdot(smooth, smooth)
            if is_solved.all():
                break

    coefficients = smooth.astype(float) / ridge
    coefficients -= coefficients.mean(axis=1, keepdims=True)
    on_margin = (alphas > 0) & (alphas < bound)
    bias = divide(np.vecdot(signs - coefficients @ kernel, on_margin), on_margin.sum(axis=1))
    return Solutions(coefficients, bias, is_solved & on_margin.any(axis=1))
