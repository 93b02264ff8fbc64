"""Solving (K + λ I) x = y for several λ at once, with thousands of samples.

A factorisation for each λ takes n³ steps. Lanczos's method takes n² for each product with K, and one run serves every
λ. The small ones that it leaves unsolved share a factorisation, with whose inverse it is run again.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from ..base.arrays import Bools, Floats
from ..fitting.system_factors import CholeskyRoot

_SAMPLES_PER_STEP = 150  # so that a run of Lanczos's method costs a fraction of a factorisation


def solve_shifted(kernel: Floats, target: Floats, shifts: Floats, tolerance: float) -> Floats:
    """(samples, shifts) solutions whose residuals are within `tolerance` of the right-hand side's length."""
    solutions, solved = _lanczos(kernel.dot, target, shifts, tolerance)
    while not solved.all():
        left = np.flatnonzero(~solved)
        pivot = left[np.argsort(shifts[left])[-2:][0]]
        solutions[:, left], solved[left] = _near(kernel, target, shifts[pivot], shifts[left], tolerance)
    return solutions


def _near(kernel: Floats, target: Floats, pivot: float, shifts: Floats, tolerance: float) -> tuple[Floats, Bools]:
    """With M = (K + pivot · I)⁻¹ and d = λ − pivot, the system is (M + I / d) · d x = M y."""
    root = CholeskyRoot(kernel.copy(), np.full(len(kernel), pivot), guard=0)

    def times_inverse(vector: Floats) -> Floats:
        return root.backward(root.forward(vector[None])[0])

    at_pivot, others = times_inverse(target), shifts != pivot
    solutions, solved = np.tile(at_pivot[:, None], len(shifts)), ~others
    if others.any():
        distances = shifts[others] - pivot
        scaled, solved[others] = _lanczos(times_inverse, at_pivot, 1 / distances, tolerance)
        solutions[:, others] = scaled / distances
    return solutions, solved


def _lanczos(times: Callable[[Floats], Floats], y: Floats, shifts: Floats, tolerance: float) -> tuple[Floats, Bools]:
    """Solutions of (A + shift · I) x = y within the span of y, A y, A² y …, and which are within the tolerance."""
    steps = max(20, len(y) // _SAMPLES_PER_STEP)
    length, basis = np.linalg.norm(y), np.empty((steps + 1, len(y)))
    basis[0] = y / (length or 1)
    diagonal: list[float] = []
    beside: list[float] = []
    for size in range(1, steps + 1):
        ahead = times(basis[size - 1])
        diagonal.append(float(ahead @ basis[size - 1]))
        for _ in range(2):  # the second time takes off what rounding left
            ahead -= (basis[:size] @ ahead) @ basis[:size]
        values, vectors = linalg.eigh_tridiagonal(diagonal, beside)
        coordinates = vectors @ (vectors[0][:, None] / (values[:, None] + shifts))
        beside.append(float(np.linalg.norm(ahead)))
        solved = beside[-1] * np.abs(coordinates[-1]) <= tolerance
        if solved.all():
            break
        basis[size] = ahead / beside[-1]
    return length * basis[:size].T @ coordinates, solved
