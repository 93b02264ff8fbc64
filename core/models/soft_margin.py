"""The SVM for many targets in step, by a primal-dual interior-point method (Mehrotra 1992).

It minimises ½ βᵀ K β − tᵀβ, with β summing to 0 and each α = tβ between 0 and C. Its steps are few however near to
singular K is, as it is with few features, where LIBSVM's run into millions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..base.arrays import Bools, Floats
from ..fitting.fold_data import FoldData
from ..fitting.system_factors import LOW_RANK_GUARD, Cholesky
from .hard_margin import Solutions
from .mkl_solver import CERTIFIED_GAP

_TOL = 1e-10  # decision values are out by about its square root
_MAX_STEPS = 100
_BOTH_WAYS = np.array([1.0, -1.0])[:, None, None]  # as α and C − α move

Solver = Callable[[Floats], Floats]  # applies each target's (K + D)⁻¹ to its row of (targets, samples)


class Kernel(Protocol):
    """A centred kernel K."""

    def times(self, beta: Floats) -> Floats:
        """Compute K β for each row."""

    def solver(self, diagonals: Floats) -> Solver:
        """Factorise K + D for each of the (targets, samples) diagonals."""


@dataclass(frozen=True)
class OfSamples:
    """A `Kernel` that is held as its (samples, samples) matrix."""

    matrix: Floats

    def times(self, beta: Floats) -> Floats:
        return beta @ self.matrix

    def solver(self, diagonals: Floats) -> Solver:
        factors = [Cholesky(self.matrix + 1, row) for row in diagonals]  # 11ᵀ changes no step that sums to 0
        return lambda rows: np.array([each.solve(row) for each, row in zip(factors, rows, strict=True)])


class OfFeatures:
    """A `Kernel` that is held as the (samples, features) inputs of which it is made."""

    def __init__(self, inputs: Floats) -> None:
        self.inputs, self.guard = inputs, LOW_RANK_GUARD * np.vdot(inputs, inputs) / len(inputs)

    def times(self, beta: Floats) -> Floats:
        return np.asarray(beta @ self.inputs @ self.inputs.T)

    def solver(self, diagonals: Floats) -> Solver:
        """Use Woodbury's identity, whose system has a row for each feature."""
        inverses = 1 / (diagonals + self.guard)
        factors = list(map(self._factorise, inverses))

        def solve(rows: Floats) -> Floats:
            sums = (rows * inverses) @ self.inputs
            weights = np.array([each.solve(row) for each, row in zip(factors, sums, strict=True)])
            return np.asarray((rows - weights @ self.inputs.T) * inverses)

        return solve

    def _factorise(self, inverse: Floats) -> Cholesky:
        weighted = self.inputs * np.sqrt(inverse)[:, None]
        return Cholesky(weighted.T @ weighted, np.ones(self.inputs.shape[1]), guard=0)


def kernel_of(data: FoldData) -> Kernel:
    """Hold a fold's kernel in whichever form is cheaper."""
    forms: tuple[Callable[[Floats], Kernel], Callable[[Floats], Kernel]] = OfSamples, OfFeatures
    return data.solve(*forms)


def solve_soft_margin(kernel: Kernel, signs: Floats, C: float) -> Solutions:
    """Solve for (targets, samples) signs. Those whose relative duality gap is certified count as solved."""
    best, smallest_gaps = np.zeros(signs.shape), np.full(len(signs), np.inf)
    points, open_rows = _Points(signs, C), np.arange(len(signs))
    for _ in range(_MAX_STEPS):
        products = kernel.times(points.beta)
        gaps = points.gaps(products)
        is_better = gaps < smallest_gaps[open_rows]
        better = open_rows[is_better]
        best[better], smallest_gaps[better] = points.beta[is_better], gaps[is_better]
        is_open = (gaps > _TOL) & (is_better | (smallest_gaps[open_rows] > CERTIFIED_GAP))
        if not is_open.any():
            break
        if not is_open.all():
            points.keep(is_open)
            open_rows, products = open_rows[is_open], products[is_open]
        try:
            points.advance(kernel, products)
        except np.linalg.LinAlgError:
            break
    return Solutions(best, _best_bias(kernel.times(best), signs), smallest_gaps <= CERTIFIED_GAP)


def _best_bias(outputs: Floats, signs: Floats) -> Floats:
    """Find the bias with the least hinge loss. Where a range is as good, take its middle, as LIBSVM does."""
    kinks, n_positive = np.sort(signs - outputs, axis=1), (signs > 0).sum(axis=1, keepdims=True)
    return np.asarray(np.take_along_axis(kinks, np.hstack([n_positive - 1, n_positive]), axis=1).mean(axis=1))


class _Points:
    """A point strictly inside the bounds for each target.

    `slack` is (2, targets, samples), with α and C − α, and `dual` holds their multipliers.
    """

    def __init__(self, signs: Floats, C: float) -> None:
        self.signs, self.C = signs, C
        class_sizes = (signs.shape[1] + signs * signs.sum(axis=1, keepdims=True)) / 2
        alpha = min(C / 2, 1.0) * class_sizes.min(axis=1, keepdims=True) / class_sizes
        self.beta, self.bias = signs * alpha, np.zeros((len(signs), 1))
        self.slack = np.array([alpha, C - alpha])
        self.dual = min(C, 1) / self.slack

    def keep(self, rows: Bools) -> None:
        self.signs, self.beta, self.bias = self.signs[rows], self.beta[rows], self.bias[rows]
        self.slack, self.dual = self.slack[:, rows], self.dual[:, rows]

    def gaps(self, products: Floats) -> Floats:
        """Compute each target's relative duality gap, from K β."""
        half_norms = np.vecdot(products, self.beta) / 2
        primal = half_norms + self.C * np.maximum(0, 1 - self.signs * (products + self.bias)).sum(axis=1)
        return np.asarray(np.abs(primal - np.vecdot(self.signs, self.beta) + half_norms) / primal)

    def advance(self, kernel: Kernel, products: Floats) -> None:
        """Predict a step to the boundary, and take one that is corrected by how far that could go."""
        stiffness, misfit = self.dual / self.slack, self.signs - products - self.bias
        solve = kernel.solver(stiffness[0] + stiffness[1])
        solved_ones = solve(np.ones_like(misfit))

        def direction(pull: Floats) -> tuple[Floats, Floats, Floats, Floats]:
            """Find the changes to β, the bias, the slack and its multipliers, given the pull away from each bound."""
            beta = solve(misfit + self.signs * (pull[0] - pull[1]))
            bias = beta.sum(axis=1, keepdims=True) / solved_ones.sum(axis=1, keepdims=True)
            beta -= bias * solved_ones
            slack = _BOTH_WAYS * (self.signs * beta)
            return beta, bias, slack, pull - self.dual - stiffness * slack

        *_, slack, dual = direction(np.zeros((2, 1, 1)))
        length = self._longest_step(slack, dual, limit=1)
        present = _mean_product(self.slack, self.dual)
        predicted = _mean_product(self.slack + length * slack, self.dual + length * dual)
        beta, bias, slack, dual = direction((predicted**3 / present**2 - slack * dual) / self.slack)
        length = 0.99 * self._longest_step(slack, dual, limit=1 / 0.99)
        self.beta, self.bias = self.beta + length * beta, self.bias + length * bias
        self.slack, self.dual = self.slack + length * slack, self.dual + length * dual

    def _longest_step(self, slack: Floats, dual: Floats, limit: float) -> Floats:
        """Find the (targets, 1) lengths at which a slack or a multiplier first reaches 0, or else `limit`."""
        steepest = np.minimum(slack / self.slack, dual / self.dual).min(axis=(0, 2), initial=-1 / limit)
        return np.asarray(-1 / steepest[:, None])


def _mean_product(slack: Floats, dual: Floats) -> Floats:
    return np.asarray(np.vecdot(slack, dual).sum(axis=0)[:, None] / (2 * slack.shape[2]))
