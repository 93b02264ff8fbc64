"""SimpleMKL as published (Rakotomamonjy et al. 2008, Algorithm 1): the peer for the MKL benchmark.

Reduced-gradient descent on the kernel weights, with LIBSVM for each value of the objective, a golden-section
line search, and a stop at a relative duality gap of 1%.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.svm import SVC

from regionlens.core.base.arrays import Floats, Ints

GAP = 0.01
MAX_ITERATIONS = 500
_GOLDEN = (np.sqrt(5) - 1) / 2
_SEARCH_PRECISION = 0.1  # of the longest step, as in the authors' toolbox


@dataclass(frozen=True)
class Solution:
    """The SVM's solution for one choice of the kernels' weights."""

    weights: Floats
    beta: Floats
    bias: float
    objective: float


def fold_kernels(grams: Floats, train: Ints) -> Floats:
    """Centre (regions, samples, samples) Gram matrices on the training mean, and scale them to unit length."""
    centred = grams - grams[:, train].mean(axis=1, keepdims=True)
    centred -= centred[:, :, train].mean(axis=2, keepdims=True)
    lengths = np.sqrt(np.einsum("mii->mi", centred))
    return centred / lengths[:, :, None] / lengths[:, None, :]


def simple_mkl(kernels: Floats, y: Floats, C: float = 1.0) -> Solution:
    """Fit MKL to (regions, samples, samples) kernels and labels of ±1."""
    solve = partial(_solve_svm, kernels, y, C)
    current = solve(np.full(len(kernels), 1 / len(kernels)))
    for _ in range(MAX_ITERATIONS):
        gradient = -(kernels @ current.beta) @ current.beta / 2
        if current.weights @ gradient - gradient.min() <= GAP * current.objective:
            break
        current = _descend(solve, current, gradient)
    return current


def _solve_svm(kernels: Floats, y: Floats, C: float, weights: Floats) -> Solution:
    used = np.flatnonzero(weights)
    if len(used) > len(weights) / 3:
        kernel = np.tensordot(weights, kernels, 1)
    else:
        kernel = np.tensordot(weights[used], kernels[used], 1)
    machine = SVC(kernel="precomputed", C=C).fit(kernel, y)
    beta = np.zeros(len(y))
    beta[machine.support_] = machine.dual_coef_[0]
    return Solution(weights, beta, machine.intercept_[0], np.abs(beta).sum() - beta @ kernel @ beta / 2)


def _descend(solve: Callable[[Floats], Solution], current: Solution, gradient: Floats) -> Solution:
    """Follow the reduced gradient to the simplex's edge while that lowers the objective, then search the last line."""
    largest = current.weights.argmax()
    direction = gradient[largest] - gradient

    def solve_at(weights: Floats, step: float) -> Solution:
        moved = weights + step * direction
        moved[moved < 1e-10] = 0
        return solve(moved / moved.sum())

    while True:
        direction[(current.weights == 0) & (direction < 0)] = 0
        direction[largest] -= direction.sum()
        falling = direction < -1e-14
        longest = (-current.weights[falling] / direction[falling]).min() if falling.any() else 0.0
        if not longest:
            break
        at_edge = solve_at(current.weights, longest)
        if at_edge.objective >= current.objective:
            break
        current = at_edge
    return _golden_section(partial(solve_at, current.weights), current, longest)


def _golden_section(solve_at: Callable[[float], Solution], start: Solution, longest: float) -> Solution:
    """Search the steps from 0 to `longest` for the lowest objective."""
    low, high = 0.0, longest
    left_step, right_step = high - _GOLDEN * high, _GOLDEN * high
    left, right = solve_at(left_step), solve_at(right_step)
    while high - low > _SEARCH_PRECISION * longest or (
        min(left.objective, right.objective) > start.objective and high > 1e-6 * longest
    ):
        if left.objective <= right.objective:
            high, right_step, right = right_step, left_step, left
            left_step = high - _GOLDEN * (high - low)
            left = solve_at(left_step)
        else:
            low, left_step, left = left_step, right_step, right
            right_step = low + _GOLDEN * (high - low)
            right = solve_at(right_step)
        if high - low < 1e-6 * longest:
            break
    return min(start, left, right, key=lambda solution: solution.objective)
