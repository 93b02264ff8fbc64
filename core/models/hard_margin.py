"""A shortcut to the SVM's solution, for refitting one kernel under many permutations.

When voxels far outnumber samples, no coefficient reaches C and most samples lie on the margin. The
solution is then the kernel's inverse times the labels, corrected for the few samples beyond the margin.
"""

import numpy as np
from scipy.linalg import lapack

from regionlens.core.base.arrays import Floats

_MAX_ITER = 20
_TOL = 1e-7


def solve_hard_margin(kernel: Floats, inverse: Floats | None, signs: Floats, C: float) -> tuple[Floats, float] | None:
    """Coefficients and bias that meet the SVM's optimality conditions, or None if this way does not find them."""
    if inverse is None:
        return None
    coefficients = on_margin = inverse @ signs
    beyond, excess = np.empty(0, int), np.zeros(len(signs))
    for _ in range(_MAX_ITER):
        wanted = np.flatnonzero((signs * coefficients < 0) | (signs * excess > 0))
        if np.array_equal(wanted, beyond):
            break
        beyond, excess = wanted, np.zeros(len(signs))
        rows = inverse[beyond]
        if len(beyond):
            excess[beyond] = lapack.dposv(rows[:, beyond], -on_margin[beyond])[1]
        coefficients = on_margin + excess[beyond] @ rows
        coefficients[beyond] = 0

    alphas, decisions = signs * coefficients, kernel @ coefficients
    support = alphas > 0
    if not support.any() or alphas.min() < 0 or alphas.max() > C or abs(coefficients.sum()) > _TOL * alphas.sum():
        return None
    bias = float((signs - decisions)[support].mean())
    margins = signs * (decisions + bias) - 1
    return (coefficients, bias) if margins.min() > -_TOL and margins[support].max() < _TOL else None
