"""A shortcut to the SVM's solution, for many targets at once.

When voxels far outnumber samples, no coefficient reaches C and most samples lie on the margin. The
solution is then the kernel's inverse times the labels, corrected for the few samples beyond the margin.
"""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Bools, Floats, divide

_MAX_ITER = 20
_TOL = 1e-7


class Solutions(NamedTuple):
    """A solution for each target, of which only those that are solved may be used."""

    coefficients: Floats  # (targets, samples)
    bias: Floats  # (targets,)
    is_solved: Bools  # (targets,) whether it meets the SVM's optimality conditions

    @classmethod
    def none(cls, signs: Floats) -> "Solutions":
        return cls(np.zeros(signs.shape), np.zeros(len(signs)), np.zeros(len(signs), bool))


def solve_hard_margin(kernel: Floats, inverse: Floats, signs: Floats, C: float) -> Solutions:
    """Solve the SVM for (targets, samples) signs as if no coefficient reached C, and check each solution."""
    coefficients = _active_set_coefficients(inverse, signs)
    alphas, decisions = signs * coefficients, coefficients @ kernel
    is_support = alphas > 0
    bias = divide(np.where(is_support, signs - decisions, 0).sum(axis=1), is_support.sum(axis=1))
    margins = signs * (decisions + bias[:, None]) - 1
    is_in_box = (alphas >= 0) & (alphas <= C)
    meets_margin = (margins > -_TOL) & (~is_support | (margins < _TOL))
    sums_to_zero = np.abs(coefficients.sum(axis=1)) < _TOL * alphas.sum(axis=1)
    return Solutions(coefficients, bias, (is_in_box & meets_margin).all(axis=1) & sums_to_zero)


def _active_set_coefficients(inverse: Floats, signs: Floats) -> Floats:
    """Start with all samples on the margin, and revise which lie beyond it until that no longer changes."""
    on_margin = signs @ inverse  # the coefficients if all were
    coefficients = on_margin.copy()
    excess, beyond = np.zeros(signs.shape), np.zeros(signs.shape, bool)
    for _ in range(_MAX_ITER):
        belongs_beyond = (signs * coefficients < 0) | (signs * excess > 0)
        changing = np.flatnonzero((belongs_beyond != beyond).any(axis=1) & ~belongs_beyond.all(axis=1))
        if not len(changing):
            break
        beyond[changing] = belongs_beyond[changing]
        excess[changing] = _excess(inverse, on_margin[changing], beyond[changing])
        coefficients[changing] = np.where(beyond[changing], 0, on_margin[changing] + excess[changing] @ inverse)
    return coefficients


def _excess(inverse: Floats, on_margin: Floats, beyond: Bools) -> Floats:
    """Find how far the samples `beyond` the margin must lie from it to have no coefficient, as (targets, samples)."""
    size = beyond.sum(axis=1).max()
    samples = np.argsort(~beyond, axis=1, kind="stable")[:, :size]  # padded with others, whose excess is 0
    is_beyond = np.take_along_axis(beyond, samples, axis=1)[:, :, None]
    systems = np.where(is_beyond & is_beyond.mT, inverse[samples[:, :, None], samples[:, None]], np.eye(size))
    to_cancel = np.take_along_axis(on_margin, samples, axis=1)[:, :, None]
    solved = np.linalg.solve(systems, np.where(is_beyond, -to_cancel, 0))
    excess = np.zeros(beyond.shape)
    np.put_along_axis(excess, samples, solved[:, :, 0], axis=1)
    return excess
