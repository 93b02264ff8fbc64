"""Names for array types. Docstrings give the axes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def divide(top: Array, bottom: Array | float) -> Floats:
    """Divide elementwise, giving 0 where the divisor is 0."""
    out = np.zeros(np.broadcast_shapes(np.shape(top), np.shape(bottom)))
    np.divide(top, bottom, out=out, where=np.not_equal(bottom, 0))
    return out


def one_hot(codes: Array, size: int | None = None) -> Floats:
    """Indicators (len(codes), size) of integer codes that count from 0."""
    return np.equal(codes[:, None], np.arange(size or codes.max() + 1)).astype(float)


def recode(values: Array) -> Ints:
    """Number the distinct values from 0, in sorted order."""
    return np.unique(values, return_inverse=True)[1]


def sum_by(codes: Array, values: Array) -> Floats:
    """Sum the rows of `values` that share a code. Every code from 0 to the largest must occur."""
    order = np.argsort(codes, kind="stable")
    starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    sums: Floats = np.add.reduceat(values[order], starts, axis=0, dtype=float)
    return sums


def mean_by(codes: Array, values: Array) -> Floats:
    """Average the rows of `values` that share a code."""
    return sum_by(codes, values) / np.bincount(codes).reshape(-1, *[1] * (values.ndim - 1))


def first_of(codes: Array) -> Ints:
    """The position at which each code first occurs, in the codes' sorted order."""
    return np.unique(codes, return_index=True)[1]
