"""Symmetric matrices stored as their lower triangles, in the layout that MKL's compiled loop runs quickest on.

Row i holds its entries up to the diagonal, which is halved, and then zeros up to a whole number of vector registers.
"""

from collections.abc import Iterator

import numpy as np

from ..base.arrays import Floats, Ints

LANES = 32
_NEAR_DIAGONAL = np.tri(LANES) - np.eye(LANES) / 2


class Triangles:
    """The layout for matrices of `n` rows."""

    def __init__(self, n: int) -> None:
        lengths = (np.arange(n) // LANES + 1) * LANES
        self.n, self.width, self.size = n, int(lengths[-1]), int(lengths.sum())
        self.row_starts: Ints = np.cumsum(lengths) - lengths
        self.diagonal: Ints = self.row_starts + np.arange(n)

    def pack(self, matrix: Floats, out: Floats) -> None:
        """Write a symmetric matrix into `out`, which must be (size,) zeros."""
        for rows, band in self._bands(out):
            band[:] = matrix[rows, : rows.stop]
            band[:, rows] *= _NEAR_DIAGONAL[: len(band), : len(band)]

    def unpack(self, packed: Floats) -> Floats:
        """Restore the whole matrix."""
        half = np.zeros((self.n, self.n))
        for rows, band in self._bands(packed):
            half[rows, : rows.stop] = band
        return half + half.T

    def _bands(self, packed: Floats) -> Iterator[tuple[slice, Floats]]:
        """Yield the rows of each length, and a view of their entries up to the last one's diagonal."""
        for first in range(0, self.n, LANES):
            stop, length, start = min(first + LANES, self.n), first + LANES, self.row_starts[first]
            yield slice(first, stop), packed[start : start + (stop - first) * length].reshape(-1, length)[:, :stop]
