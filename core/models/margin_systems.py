"""The linear system of one step of `soft_margin`, for a centred kernel K that is held as a matrix or as features.

    K (β + Δβ) + D Δβ + b + Δb = r,   with β + Δβ summing to 0

Every array has a leading axis of targets. A `model` holds any weights that a form keeps beside β, and last the bias b.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from ..base.arrays import Floats
from ..fitting.cholesky import GUARD, Cholesky, diagonals_of
from ..fitting.fold_data import FoldData

Solver = Callable[[Floats], tuple[Floats, Floats]]  # from r to the changes in β and in the model

_LEAST_D = 1e-9  # of the kernel's mean diagonal: a smaller D would lose the features' small directions to rounding
_NEAR_RATIO = 8  # a sample is near the margin if its 1 / D is this many times that of a typical far one
_NEAR_ANYWAY = 20  # or if it is this much over the kernel's mean diagonal
_OUTLYING = 4  # a sample whose squared length is so many times the median always counts as near


class Kernel(Protocol):
    """One form of K."""

    model_size: int
    n_rows: int  # of each target's matrix

    def times(self, beta: Floats) -> Floats:
        """Compute K β."""

    def solver(self, D: Floats, beta: Floats, model: Floats) -> Solver:
        """Factorise the system, or raise `LinAlgError`."""


def kernel_of(data: FoldData) -> Kernel:
    """Hold a fold's kernel in whichever form is cheaper."""
    forms: tuple[Callable[[Floats], Kernel], Callable[[Floats], Kernel]] = OfSamples, OfFeatures
    return data.solve(*forms)


class OfSamples:
    """A `Kernel` that is held as its (samples, samples) matrix."""

    model_size = 1

    def __init__(self, matrix: Floats) -> None:
        self.matrix, self.n_rows = matrix, len(matrix)

    def times(self, beta: Floats) -> Floats:
        return beta @ self.matrix

    def solver(self, D: Floats, beta: Floats, model: Floats) -> Solver:
        matrices = self.matrix + np.ones((len(D), 1, 1))  # 11ᵀ keeps it positive, and moves only the bias
        diagonals_of(matrices)[:] += D + GUARD * self.matrix.diagonal()
        factors, decisions = Cholesky(matrices), self.times(beta) + model
        solved_ones, excess = factors.solve(np.ones_like(D)), beta.sum(axis=1, keepdims=True)

        def solve(r: Floats) -> tuple[Floats, Floats]:
            unconstrained = factors.solve(r - decisions)
            shift = (unconstrained.sum(axis=1, keepdims=True) + excess) / solved_ones.sum(axis=1, keepdims=True)
            return unconstrained - shift * solved_ones, shift - excess

        return solve


class OfFeatures:
    """A `Kernel` that is held as the (samples, features) inputs of which it is made.

    The system is solved for the weights, with a row for each feature. Its matrix is mostly made by the few samples near
    the margin, so the others enter with their mean 1 / D (after Jung, O'Leary and Tits 2008). The weights then drift
    from those that β implies, and each step also closes that gap.
    """

    def __init__(self, inputs: Floats) -> None:
        self.rows = np.column_stack([inputs, np.ones(len(inputs))])
        self.columns = np.ascontiguousarray(self.rows.T)
        self.model_size = self.n_rows = len(self.columns)
        squares = np.vecdot(self.rows, self.rows)
        self.mean_diagonal = squares.mean()
        self.is_ordinary = squares <= _OUTLYING * np.median(squares)
        ordinary = self.rows[self.is_ordinary]
        self.gram = ordinary.T @ ordinary
        self.is_penalised = np.r_[np.ones(inputs.shape[1]), 0]

    def times(self, beta: Floats) -> Floats:
        return np.asarray((beta @ self.rows * self.is_penalised) @ self.columns)

    def solver(self, D: Floats, beta: Floats, model: Floats) -> Solver:
        inverse_D = 1 / (D + _LEAST_D * self.mean_diagonal)
        factors, decisions = Cholesky(self._matrices(inverse_D)), model @ self.columns
        penalty_gradient = model * self.is_penalised

        def solve(r: Floats) -> tuple[Floats, Floats]:
            if_model_stayed = (r - decisions) * inverse_D
            change = factors.solve((beta + if_model_stayed) @ self.rows - penalty_gradient)
            return if_model_stayed - (change @ self.columns) * inverse_D, change

        return solve

    def _matrices(self, inverse_D: Floats) -> Floats:
        """Approximate I + Xᵀ D⁻¹ X for each target."""
        third = inverse_D.shape[1] // 3
        typical = np.partition(inverse_D, third, axis=1)[:, third, None]
        is_far = inverse_D <= np.minimum(_NEAR_RATIO * typical, _NEAR_ANYWAY / self.mean_diagonal)
        is_far &= self.is_ordinary
        far_means = np.vecdot(inverse_D, is_far) / is_far.sum(axis=1).clip(min=1)
        matrices = far_means[:, None, None] * self.gram
        excesses = inverse_D - far_means[:, None] * self.is_ordinary
        for matrix, excess, is_near in zip(matrices, excesses, ~is_far, strict=True):
            weighted = self.rows.compress(is_near, axis=0)
            weighted *= np.sqrt(excess[is_near])[:, None]
            matrix += weighted.T @ weighted
        diagonals_of(matrices)[:] += self.is_penalised
        return np.asarray(matrices)
