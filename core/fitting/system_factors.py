"""Square roots L, with L Lᵀ = kernel + diagonal, of the systems that an interior-point step must solve."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from scipy.linalg import blas, lapack

from ..base.arrays import Floats

GUARD, SINGLE_GUARD = 1e-12, 1e-6  # for kernels from products in double and in single precision
_BLOCK = 384
_LOW_RANK_GUARD = 1e-7  # of the kernel's mean diagonal: a smaller D would lose V's small directions to rounding


class Root(Protocol):
    """A square root L of a positive definite matrix, by which systems are solved in two halves."""

    def forward(self, rows: Floats) -> Floats:
        """Apply L⁻¹ to each row of (k, samples)."""

    def backward(self, vector: Floats) -> Floats:
        """Apply L⁻ᵀ to a vector."""


RootOf = Callable[[Floats], Root]  # factorises one kernel plus the diagonal that it is given


def solve_system(root: Root, vector: Floats) -> Floats:
    """Solve L Lᵀ x = vector."""
    return root.backward(root.forward(vector[None])[0])


class CholeskyRoot:
    """Cholesky's factor of a kernel plus a diagonal."""

    def __init__(self, lower: Floats, diagonal: Floats, guard: float = GUARD) -> None:
        """Factorise in place, from the kernel's lower triangle. Raise `LinAlgError` if the sum is not positive.

        `guard` is the share by which the kernel's own diagonal is raised, against rounding.
        """
        lower.flat[:: len(lower) + 1] = lower.diagonal() * (1 + guard) + diagonal
        self.upper = _blocked_cholesky(lower).T  # in the layout that BLAS wants

    def forward(self, rows: Floats) -> Floats:
        if len(rows) == 1:
            return np.asarray(blas.dtrsv(self.upper, rows[0], trans=1)[None])
        return np.asarray(blas.dtrsm(1.0, self.upper, rows.T, trans_a=1).T)

    def backward(self, vector: Floats) -> Floats:
        return np.asarray(blas.dtrsv(self.upper, vector))


def _blocked_cholesky(lower: Floats) -> Floats:
    """Compute Cholesky's factor in place. LAPACK's wrappers stop other threads, so most work goes to products."""
    for start in range(0, len(lower), _BLOCK):
        block, below = slice(start, start + _BLOCK), slice(start + _BLOCK, None)
        if start:
            lower[start:, block] -= lower[start:, :start] @ lower[block, :start].T
        upper, failed = lapack.dpotrf(lower[block, block].T, overwrite_a=1, clean=len(lower) > _BLOCK)
        if failed:
            raise np.linalg.LinAlgError("The matrix is not positive definite.")
        lower[block, block] = upper.T
        if start + _BLOCK < len(lower):
            lower[below, block] = lower[below, block] @ lapack.dtrtri(upper)[0]
    return lower


class LowRankRoot:
    """The root L = D^½ (I + Vᵀ V)^½ of Fᵀ F + D, where V = F D^−½, for (features, samples) F with few features."""

    def __init__(self, features: Floats, diagonal: Floats) -> None:
        self.inverse_roots = 1 / np.sqrt(diagonal + _LOW_RANK_GUARD * np.vdot(features, features) / len(diagonal))
        self.V = features * self.inverse_roots
        values, vectors = np.linalg.eigh(self.V @ self.V.T)
        roots = np.sqrt(1 + values.clip(min=0))
        self.core = (vectors / (roots * (1 + roots))) @ vectors.T  # (I + Vᵀ V)^−½ = I − Vᵀ core V

    def forward(self, rows: Floats) -> Floats:
        return self._shrink(rows * self.inverse_roots)

    def backward(self, vector: Floats) -> Floats:
        return np.asarray(self._shrink(vector) * self.inverse_roots)

    def _shrink(self, rows: Floats) -> Floats:
        """Multiply each row by (I + Vᵀ V)^−½."""
        return np.asarray(rows - (rows @ self.V.T @ self.core) @ self.V)
