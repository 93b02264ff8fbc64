"""SimpleMKL as published (Rakotomamonjy et al. 2008, Algorithm 1): the peer for the MKL benchmark.

Reduced-gradient descent on the kernel weights, with LIBSVM for each value of the objective, a golden-section
line search, and a stop at a relative duality gap of 1%.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.svm import SVC

from regionlens.core.base.arrays import Floats, Ints

GAP = 0.01
MAX_ITERATIONS = 500
_GOLDEN = (np.sqrt(5) - 1) / 2
_SEARCH_PRECISION = 0.1  # of the longest step, as in the authors' toolbox


@dataclass(frozen=True)
class Solved:
    weights: Floats
    beta: Floats
    bias: float
    objective: float


def fold_kernels(grams: Floats, train: Ints) -> Floats:
    """(regions, samples, samples): centred on the training mean, and scaled to unit length."""
    centred = grams - grams[:, train].mean(axis=1, keepdims=True)
    centred -= centred[:, :, train].mean(axis=2, keepdims=True)
    lengths = np.sqrt(np.einsum("mii->mi", centred))
    return centred / lengths[:, :, None] / lengths[:, None, :]


def simple_mkl(kernels: Floats, y: Floats, C: float = 1.0) -> Solved:
    def svm(weights: Floats) -> Solved:
        used = np.flatnonzero(weights)
        kernel = (
            np.tensordot(weights, kernels, 1)
            if len(used) > len(weights) / 3
            else np.tensordot(weights[used], kernels[used], 1)
        )
        machine = SVC(kernel="precomputed", C=C).fit(kernel, y)
        beta = np.zeros(len(y))
        beta[machine.support_] = machine.dual_coef_[0]
        return Solved(weights, beta, machine.intercept_[0], np.abs(beta).sum() - beta @ kernel @ beta / 2)

    def moved(weights: Floats, direction: Floats, step: float) -> Solved:
        new = weights + step * direction
        new[new < 1e-10] = 0
        return svm(new / new.sum())

    now = svm(np.full(len(kernels), 1 / len(kernels)))
    for _ in range(MAX_ITERATIONS):
        gradient = -(kernels @ now.beta) @ now.beta / 2
        if now.weights @ gradient - gradient.min() <= GAP * now.objective:
            break
        largest = now.weights.argmax()
        direction = gradient[largest] - gradient
        while True:  # go as far as the simplex allows, for as long as that lowers the objective
            direction[(now.weights == 0) & (direction < 0)] = 0
            direction[largest] -= direction.sum()
            falling = direction < -1e-14
            longest = (-now.weights[falling] / direction[falling]).min() if falling.any() else 0.0
            if not longest or (edge := moved(now.weights, direction, longest)).objective >= now.objective:
                break
            now = edge
        now = _golden_section(lambda step, start=now.weights, way=direction: moved(start, way, step), now, longest)
    return now


def _golden_section(at: Callable[[float], Solved], start: Solved, longest: float) -> Solved:
    low, high = 0.0, longest
    a, b = high - _GOLDEN * high, _GOLDEN * high
    left, right = at(a), at(b)
    while high - low > _SEARCH_PRECISION * longest or (
        min(left.objective, right.objective) > start.objective and high > 1e-6 * longest
    ):
        if left.objective <= right.objective:
            high, b, right = b, a, left
            left = at(a := high - _GOLDEN * (high - low))
        else:
            low, a, left = a, b, right
            right = at(b := low + _GOLDEN * (high - low))
        if high - low < 1e-6 * longest:
            break
    return min(start, left, right, key=lambda solved: solved.objective)
