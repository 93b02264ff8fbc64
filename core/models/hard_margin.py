"""A shortcut to the SVM's solution, for many targets at once.

When voxels far outnumber samples, no coefficient reaches C and most samples lie on the margin. The
solution is then the kernel's inverse times the labels, corrected for the few samples beyond the margin.
"""

import numpy as np

from ..base.arrays import Bools, Floats, divide

_MAX_ITER = 20
_TOL = 1e-7


def solve_hard_margin(kernel: Floats, inverse: Floats, signs: Floats, C: float) -> tuple[Floats, Floats, Bools]:
    """For (targets, samples) signs: coefficients, biases, and whether they meet the SVM's optimality conditions."""
    on_margin = signs @ inverse
    coefficients, excess, beyond = on_margin.copy(), np.zeros(signs.shape), np.zeros(signs.shape, bool)
    for _ in range(_MAX_ITER):
        wanted = (signs * coefficients < 0) | (signs * excess > 0)
        moving = np.flatnonzero((wanted != beyond).any(axis=1) & ~wanted.all(axis=1))
        if not len(moving):
            break
        beyond[moving] = wanted[moving]
        excess[moving] = _excess(inverse, on_margin[moving], beyond[moving])
        coefficients[moving] = np.where(beyond[moving], 0, on_margin[moving] + excess[moving] @ inverse)

    alphas, decisions = signs * coefficients, coefficients @ kernel
    support = alphas > 0
    bias = divide(((signs - decisions) * support).sum(axis=1), support.sum(axis=1))
    margins = signs * (decisions + bias[:, None]) - 1
    holds = (alphas >= 0) & (alphas <= C) & (margins > -_TOL) & (~support | (margins < _TOL))
    return coefficients, bias, holds.all(axis=1) & (np.abs(coefficients.sum(axis=1)) < _TOL * alphas.sum(axis=1))


def _excess(inverse: Floats, on_margin: Floats, beyond: Bools) -> Floats:
    """(targets, samples) how far the samples `beyond` the margin must lie from it to have no coefficient."""
    size = beyond.sum(axis=1).max()
    samples = np.argsort(~beyond, axis=1, kind="stable")[:, :size]  # padded with others, whose excess is 0
    is_beyond = np.take_along_axis(beyond, samples, axis=1)[:, :, None]
    systems = np.where(is_beyond & is_beyond.mT, inverse[samples[:, :, None], samples[:, None]], np.eye(size))
    solved = np.linalg.solve(systems, -np.take_along_axis(on_margin, samples, axis=1)[:, :, None] * is_beyond)
    excess = np.zeros(beyond.shape)
    np.put_along_axis(excess, samples, solved[:, :, 0], axis=1)
    return excess
