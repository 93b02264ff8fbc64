"""Factorisations of the systems A = kernel + diagonal, which an interior-point step must solve."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from scipy.linalg import blas, lapack

from ..base.arrays import Floats, divide

GUARD, SINGLE_GUARD = 1e-12, 1e-6  # for kernels from products in double and in single precision
_BLOCK = 384
_TRIANGULAR_SOLVERS = {np.float32: (blas.strsv, blas.strsm), np.float64: (blas.dtrsv, blas.dtrsm)}
LOW_RANK_GUARD = 1e-7  # of the kernel's mean diagonal: a smaller D would lose V's small directions to rounding


class Factors(Protocol):
    """A positive definite matrix A, in a form that solves systems."""

    def solve(self, vector: Floats) -> Floats:
        """Compute A⁻¹ · vector."""

    def inverse_products(self, rows: Floats) -> Floats:
        """Compute rows · A⁻¹ · rowsᵀ, for (k, samples) rows."""


Factorise = Callable[[Floats], Factors]  # factorises one kernel plus the diagonal that it is given


class Cholesky:
    """Cholesky's factor of a kernel plus a diagonal, in the kernel's precision."""

    def __init__(self, lower: Floats, diagonal: Floats, guard: float = GUARD) -> None:
        """Factorise in place, from the kernel's lower triangle. Raise `LinAlgError` if the sum is not positive.

        `guard` is the share by which the kernel's own diagonal is raised, against rounding.
        """
        lower.flat[:: len(lower) + 1] = lower.diagonal() * (1 + guard) + diagonal
        self.upper = _blocked_cholesky(lower).T  # in the layout that BLAS wants
        self._trsv, self._trsm = _TRIANGULAR_SOLVERS[lower.dtype.type]

    def solve(self, vector: Floats) -> Floats:
        return np.asarray(self._trsv(self.upper, self._trsv(self.upper, vector, trans=1), overwrite_x=1), float)

    def inverse_products(self, rows: Floats) -> Floats:
        whitened = self._trsm(1.0, self.upper, rows.T, trans_a=1)
        return np.asarray(whitened.T @ whitened, float)


def _blocked_cholesky(lower: Floats) -> Floats:
    """Compute Cholesky's factor in place. LAPACK's wrappers stop other threads, so most work goes to products."""
    potrf, trtri = lapack.get_lapack_funcs(("potrf", "trtri"), dtype=lower.dtype)
    for start in range(0, len(lower), _BLOCK):
        block, below = slice(start, start + _BLOCK), slice(start + _BLOCK, None)
        if start:
            lower[start:, block] -= lower[start:, :start] @ lower[block, :start].T
        upper, failed = potrf(lower[block, block].T, overwrite_a=1, clean=len(lower) > _BLOCK)
        if failed:
            raise np.linalg.LinAlgError("The matrix is not positive definite.")
        lower[block, block] = upper.T
        if start + _BLOCK < len(lower):
            lower[below, block] = lower[below, block] @ trtri(upper)[0]
    return lower


class LowRank:
    """Fᵀ F + D, for (features, samples) F with few features, by way of I + V Vᵀ with V = F D^−½ (Woodbury).

    F is `inputs` times (features,) `scales`, and is made in place of the inputs.
    """

    def __init__(self, inputs: Floats, scales: Floats, diagonal: Floats) -> None:
        mean_diagonal = np.vecdot(inputs, inputs) @ scales**2 / len(diagonal)
        self.inverse_roots = 1 / np.sqrt(diagonal + LOW_RANK_GUARD * mean_diagonal)
        self.scales, self.unscaled = scales, np.multiply(inputs, self.inverse_roots, out=inputs)  # V, less the scales
        products = self.unscaled @ self.unscaled.T
        self.squares = products.diagonal().copy()
        products *= scales[:, None] * scales
        self.small = Cholesky(products, np.ones(len(scales)), guard=0)

    def solve(self, vector: Floats) -> Floats:
        scaled = vector * self.inverse_roots
        weights = self.small.solve(self.scales * (self.unscaled @ scaled))
        return np.asarray((scaled - (self.scales * weights) @ self.unscaled) * self.inverse_roots)

    def inverse_products(self, rows: Floats) -> Floats:
        """Sum the squares of a ridge regression's residuals and weights, which no rounding can make negative."""
        scaled = rows * self.inverse_roots
        weights = lapack.dpotrs(self.small.upper, (scaled @ self.unscaled.T * self.scales).T)[0].T
        residuals = scaled - (weights * self.scales) @ self.unscaled
        return np.asarray(residuals @ residuals.T + weights @ weights.T)


class OneFeatureEach(LowRank):
    """The same, where the rows that are asked about are multiples of the features, as in a table."""

    def inverse_products(self, rows: Floats) -> Floats:
        """Use V (I + Vᵀ V)⁻¹ Vᵀ = I − (I + V Vᵀ)⁻¹, in which no product runs over the samples."""
        multiples = divide(np.einsum("ij,j,ij->i", rows, self.inverse_roots, self.unscaled), self.squares * self.scales)
        inverse_root = np.triu(lapack.dtrtri(self.small.upper)[0])
        products = np.eye(len(rows)) - inverse_root @ inverse_root.T
        return np.asarray(products * (multiples[:, None] * multiples))
