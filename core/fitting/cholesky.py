"""Cholesky's factorisation, for solvers that need many small ones, or large ones in several threads."""

import numpy as np
from scipy.linalg import blas, lapack

from ..base.arrays import Floats

GUARD = 1e-12  # the share by which to raise a diagonal, so that rounding leaves its matrix positive
SINGLE_GUARD = 1e-6  # the same, for a matrix from products in single precision
_BLOCK = 384
_FACTORISERS = {np.float32: lapack.spotrf, np.float64: lapack.dpotrf}
_INVERTERS = {np.float32: lapack.strtri, np.float64: lapack.dtrtri}
_TRIANGULAR_SOLVERS = {np.float32: blas.strsv, np.float64: blas.dtrsv}


class Cholesky:
    """The factors of several positive definite matrices of one size, in their own precision."""

    def __init__(self, matrices: Floats) -> None:
        """Factorise (matrices, n, n) in place, from their lower triangles. Raise `LinAlgError` if that fails."""
        factorise = _factorise if matrices.shape[1] <= _BLOCK else _factorise_in_blocks
        self._uppers = [factorise(lower) for lower in matrices]
        self._solve_triangle = _TRIANGULAR_SOLVERS[matrices.dtype.type]

    def solve(self, rows: Floats) -> Floats:
        """Multiply each of the (matrices, n) rows by its matrix's inverse."""
        solved = np.empty(rows.shape)
        for number, upper in enumerate(self._uppers):
            halfway = self._solve_triangle(upper, rows[number], trans=1)
            solved[number] = self._solve_triangle(upper, halfway, overwrite_x=1)
        return solved


def diagonals_of(matrices: Floats) -> Floats:
    """Give the diagonals of (matrices, n, n) as a view that may be written to."""
    return np.asarray(np.einsum("kii->ki", matrices))


def _factorise(lower: Floats, clean: bool = False) -> Floats:
    """Compute the upper factor, in the layout that BLAS wants. With `clean`, it has zeros below."""
    upper, failed = _FACTORISERS[lower.dtype.type](lower.T, overwrite_a=1, clean=clean)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return np.asarray(upper)


def _factorise_in_blocks(lower: Floats) -> Floats:
    """Compute the same. LAPACK's wrappers stop other threads, so most of the work goes to products."""
    for start in range(0, len(lower), _BLOCK):
        block, below = slice(start, start + _BLOCK), slice(start + _BLOCK, None)
        if start:
            lower[start:, block] -= lower[start:, :start] @ lower[block, :start].T
        upper = _factorise(lower[block, block], clean=True)
        lower[block, block] = upper.T
        if start + _BLOCK < len(lower):
            lower[below, block] = lower[below, block] @ _INVERTERS[lower.dtype.type](upper)[0]
    return lower.T
