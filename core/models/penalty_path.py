"""Solving (K + λ I) x = y for several λ at once, with thousands of samples.

A factorisation for each λ takes n³ steps. Lanczos's method takes n² for each product with K, and one run serves every
λ. The small ones that it leaves unsolved share a factorisation, with whose inverse it is run again.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from ..base.arrays import Bools, Floats
from ..fitting.cholesky import Cholesky, diagonals_of

_SAMPLES_PER_STEP = 150  # so that a run of Lanczos's method costs a fraction of a factorisation


def solve_penalty_path(kernel: Floats, target: Floats, penalties: Floats, tolerance: float) -> Floats:
    """Solve for each penalty, as (samples, penalties). Residuals are within `tolerance` of the right side's length."""
    solutions, solved = _lanczos(kernel.dot, target, penalties, tolerance)
    while not solved.all():
        unsolved = np.flatnonzero(~solved)
        pivot = np.sort(penalties[unsolved])[-2:][0]  # the second largest, or the only one
        solutions[:, unsolved], solved[unsolved] = _solve_near_pivot(
            kernel, target, pivot, penalties[unsolved], tolerance
        )
    return solutions


def _solve_near_pivot(
    kernel: Floats, target: Floats, pivot: float, penalties: Floats, tolerance: float
) -> tuple[Floats, Bools]:
    """Solve for penalties near `pivot` from one factorisation, and say which were solved.

    With M = (K + pivot · I)⁻¹ and d = λ − pivot, the system is (M + I / d) · d x = M y.
    """
    shifted = kernel[None].copy()
    diagonals_of(shifted)[:] += pivot
    root = Cholesky(shifted)

    def times_inverse(vector: Floats) -> Floats:
        return np.asarray(root.solve(vector[None])[0])

    at_pivot, others = times_inverse(target), penalties != pivot
    solutions, solved = np.tile(at_pivot[:, None], len(penalties)), ~others
    if others.any():
        distances = penalties[others] - pivot
        scaled, solved[others] = _lanczos(times_inverse, at_pivot, 1 / distances, tolerance)
        solutions[:, others] = scaled / distances
    return solutions, solved


def _lanczos(times_A: Callable[[Floats], Floats], y: Floats, shifts: Floats, tolerance: float) -> tuple[Floats, Bools]:
    """Solve (A + shift · I) x = y within the span of y, A y, A² y …, and say which shifts met the tolerance."""
    max_steps = max(20, len(y) // _SAMPLES_PER_STEP)
    length, basis = np.linalg.norm(y), np.empty((max_steps + 1, len(y)))
    basis[0] = y / (length or 1)
    diagonal: list[float] = []
    off_diagonal: list[float] = []
    for size in range(1, max_steps + 1):
        next_vector = times_A(basis[size - 1])
        diagonal.append(float(next_vector @ basis[size - 1]))
        for _ in range(2):  # the second time takes off what rounding left
            next_vector -= (basis[:size] @ next_vector) @ basis[:size]
        eigenvalues, eigenvectors = linalg.eigh_tridiagonal(diagonal, off_diagonal)
        coordinates = eigenvectors @ (eigenvectors[0][:, None] / (eigenvalues[:, None] + shifts))
        off_diagonal.append(float(np.linalg.norm(next_vector)))
        solved = off_diagonal[-1] * np.abs(coordinates[-1]) <= tolerance
        if solved.all():
            break
        basis[size] = next_vector / off_diagonal[-1]
    return length * basis[:size].T @ coordinates, solved
