"""Compiled loops over the regions' Gram matrices, in the layout of `Triangles`. Importing this starts numba."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import njit

from ..base.arrays import Floats, Ints
from .triangles import LANES

_PRECISIONS = ("float32", "float64")
_SWEEP = (
    "void(Array({0}, 2, 'C', readonly=True), int64[::1], {0}[:, ::1], {0}[:, ::1], {0}[:, ::1], {0}[::1], {0}[:, ::1])"
)
_GATHER = "void(Array({0}, 2, 'C', readonly=True), int64[::1], int64[::1], int64[::1], {0}[:, ::1])"
_COMBINE = "void({0}[:, ::1], {0}[:, ::1], Array(int64, 1, 'A', readonly=True), {0}[:, ::1])"


def _compiled(signature: str, fastmath: bool = False) -> Callable[[Callable[..., None]], Any]:
    """Compile for both precisions, and keep the machine code on disk if there is a folder that may be written."""
    compile_with = partial(njit, [signature.format(name) for name in _PRECISIONS], nogil=True, fastmath=fastmath)

    def decorate(function: Callable[..., None]) -> Any:
        try:
            return compile_with(cache=True)(function)
        except RuntimeError:  # numba has found no such folder
            return compile_with()(function)

    return decorate


@_compiled(_SWEEP, fastmath=True)
def sweep(
    grams: Floats, members: Ints, vectors: Floats, products: Floats, scales: Floats, weights: Floats, summed: Floats
) -> None:
    """Add G_m · vector_m to products_m and, if there are weights, weight_m · S_m G_m S_m to the triangle `summed`."""
    lanes, zero = np.uint64(LANES), grams.dtype.type(0)  # unsigned indices need no check for wrapping
    band_start = first_row = np.uint64(0)
    while band_start < grams.shape[1]:  # a band is the rows of one length, whose part of `summed` stays in the cache
        length = first_row + lanes
        n_rows = min(lanes, (np.uint64(grams.shape[1]) - band_start) // length)
        for m in range(len(members)):
            gram, vector, product = grams[members[m]], vectors[m], products[m]
            for i in range(first_row, first_row + n_rows):
                start, vector_i, total = band_start + (i - first_row) * length, vector[i], zero
                for j in range(length):
                    total += gram[start + j] * vector[j]
                    product[j] += gram[start + j] * vector_i
                product[i] += total
                if len(weights):
                    factor = weights[m] * scales[m, i]
                    for j in range(length):
                        summed[i, j] += factor * scales[m, j] * gram[start + j]
        band_start, first_row = band_start + n_rows * length, length


@_compiled(_COMBINE)
def combine(summed: Floats, crossed: Floats, train: Ints, lower: Floats) -> None:
    """Fill the triangle `lower` with the training samples' part of `summed`, less `crossed` and its transpose."""
    for i in range(len(train)):
        for j in range(i + 1):
            value = summed[max(train[i], train[j]), min(train[i], train[j])]
            lower[i, j] = (2 * value if i == j else value) - crossed[i, j] - crossed[j, i]


@_compiled(_GATHER)
def gather(grams: Floats, row_starts: Ints, samples: Ints, new_row_starts: Ints, out: Floats) -> None:
    """Copy the rows and columns of some samples, in ascending order, into the smaller triangles `out`."""
    for m in range(len(grams)):
        for i in range(len(samples)):
            row, new_row = grams[m, row_starts[samples[i]] :], out[m, new_row_starts[i] :]
            for j in range(i + 1):
                new_row[j] = row[np.uint64(samples[j])]
