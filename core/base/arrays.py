"""Names for array types, and small operations on arrays. The types do not state axes, so docstrings give them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Precision = type[np.float32] | type[np.float64]

ONLY_ROUNDING = 1e-11  # a sum of squares that a fit has shrunk by this factor holds only the rounding of float32
_ROWS_AT_ONCE = 256


def divide(top: Array, bottom: Array | float) -> Floats:
    """Divide elementwise, giving 0 where the divisor is 0."""
    out = np.zeros(np.broadcast_shapes(np.shape(top), np.shape(bottom)))
    np.divide(top, bottom, out=out, where=np.not_equal(bottom, 0))
    return out


def one_hot(codes: Array, size: int | None = None) -> Floats:
    """Turn integer codes that count from 0 into indicator columns, (len(codes), size)."""
    return np.equal(codes[:, None], np.arange(size or codes.max() + 1)).astype(float)


def recode(values: Array) -> Ints:
    """Replace the distinct values by 0, 1, 2…, in sorted order."""
    return np.unique(values, return_inverse=True)[1]


def sum_by(codes: Array, values: Array) -> Floats:
    """Sum the rows of `values` that share a code. Every code from 0 to the largest must occur."""
    count, n_codes, trailing = len(codes), codes.max(initial=-1) + 1, values.shape[1:]
    members = sparse.coo_array((np.ones(count), (codes, np.arange(count))), shape=(n_codes, count))
    return np.asarray(members @ values.reshape(count, math.prod(trailing))).reshape(n_codes, *trailing)


def mean_by(codes: Array, values: Array) -> Floats:
    """Average the rows of `values` that share a code. Every code from 0 to the largest must occur."""
    trailing_axes = tuple(range(1, values.ndim))
    counts = np.expand_dims(np.bincount(codes), trailing_axes)
    return sum_by(codes, values) / counts


def first_positions(codes: Array) -> Ints:
    """Find the position at which each code first occurs, in the codes' sorted order."""
    return np.unique(codes, return_index=True)[1]


def positions_by_group_size(codes: Array) -> list[Ints]:
    """Find the positions of each code, and stack those of codes that occur equally often, to be worked on together.

    There is one array (codes, size) for each group size, the smallest first. Each row holds one code's positions.
    """
    sizes = np.bincount(codes)
    order = np.argsort(codes, kind="stable")
    size_at_position = sizes[codes[order]]
    return [order[size_at_position == size].reshape(-1, size) for size in np.unique(sizes[sizes > 0])]


def positions_by_code(codes: Array) -> list[Ints]:
    """List the positions of each code that occurs, in the codes' sorted order."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def mean_ranks(values: Array) -> Floats:
    """Rank values from 1 along the last axis. Tied values share the mean of their ranks.

    `scipy.stats.rankdata` does the same, but importing it would cost every command half a second.
    """
    rows = values.reshape(math.prod(values.shape[:-1]), values.shape[-1])
    rank_sums = []
    for row, sorted_row in zip(rows, np.sort(rows), strict=True):
        lowest_rank = sorted_row.searchsorted(row, "left") + 1
        highest_rank = sorted_row.searchsorted(row, "right")
        rank_sums.append(lowest_rank + highest_rank)
    return np.asarray(np.reshape(rank_sums, values.shape) / 2)


def submatrix(square: Floats, indices: Ints) -> Floats:
    """Take the same rows and columns of a square matrix, without making a larger copy on the way."""
    out = np.empty((len(indices), len(indices)), square.dtype)
    for start in range(0, len(indices), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        # The indices are in range. With any other mode, NumPy would first write to a copy of `out`.
        square[indices[rows]].take(indices, axis=1, out=out[rows], mode="clip")
    return out
