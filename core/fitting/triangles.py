"""Symmetric matrices stored as their lower triangles, in the layout that MKL's compiled loop runs quickest on.

Row i holds its entries up to the diagonal, which is halved, and then zeros up to a whole number of vector registers.
"""

import numpy as np

from ..base.arrays import Floats, Ints

LANES = 32


class Triangles:
    """The layout for matrices of `n` rows."""

    def __init__(self, n: int) -> None:
        lengths = (np.arange(n) // LANES + 1) * LANES
        self.width, self.size = int(lengths[-1]), int(lengths.sum())
        self.diagonal: Ints = np.cumsum(lengths) - lengths + np.arange(n)
        self._is_lower = np.tri(n, dtype=bool)
        self._is_entry = np.tri(n, self.width, dtype=bool)[np.arange(self.width) < lengths[:, None]]

    def pack(self, matrix: Floats, out: Floats) -> None:
        """Write a symmetric matrix into `out`, which must be (size,) zeros."""
        out[self._is_entry] = matrix[self._is_lower]
        out[self.diagonal] /= 2
