"""MKL's kernels for one fold, never formed one by one.

Region m's kernel is S P G Pᵀ S, with G its Gram matrix, P the fold's centring, and S the diagonal
that scales each sample's regional vector. G is shared by all folds and permutations.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import njit

from ..base.arrays import Floats, Ints
from .features import Features
from .region_features import kernel_scales
from .residuals import Residuals
from .system_factors import GUARD, SINGLE_GUARD, CholeskyRoot, RootOf
from .triangles import LANES


class RegionKernels:
    rough_gap = 1e-4

    def __init__(self, features: Features, residuals: Residuals, train: Ints) -> None:
        self.exact, self.rough = np.asarray(features.kernels), np.asarray(features.rough_kernels)
        self.count, self.width, self.train = len(self.exact), features.triangles.width, train
        self.extended, self.basis = residuals.extended, residuals.basis
        # P G Pᵀ = G − E Rᵀ − R Eᵀ, with E the covariates and R (regions, rank, samples) as below.
        everyone = np.arange(self.count)
        fitted = np.stack([self._times(everyone, np.tile(own, (self.count, 1))) for own in self.basis.T], axis=1)
        correction = fitted - fitted @ self.basis @ self.extended.T / 2
        diagonal = 2 * self.exact[:, features.triangles.diagonal]
        lengths = diagonal - 2 * (correction * self.extended.T).sum(axis=1)
        is_tabular = features.regions.tabular_groups[features.kernel_regions]
        self.scales = np.array(kernel_scales(lengths, diagonal, is_tabular, train))
        self._sides = [(self.scales[:, None] * side).take(train, axis=2) for side in (self.extended.T, correction)]

    def loadings(self, members: Ints, beta: Floats) -> Floats:
        """(members, samples) Pᵀ S β: combined with a region's voxels, its unweighted part of w."""
        padded = np.zeros(self.scales.shape[1])
        padded[self.train] = beta
        scaled = self.scales[members] * padded
        scaled -= np.dot(scaled @ self.extended, self.basis.T)
        return scaled

    def products(self, members: Ints, beta: Floats) -> Floats:
        return self._for_all_samples(members, beta).take(self.train, axis=1)

    def outputs(self, beta: Floats, weights: Floats) -> Floats:
        """(samples,) without the bias."""
        used = np.flatnonzero(weights)
        return weights[used] @ self._for_all_samples(used, beta)

    def linearised(self, members: Ints, beta: Floats, weights: Floats, rough: bool) -> tuple[Floats, RootOf]:
        grams, n, n_train = self.rough if rough else self.exact, self.scales.shape[1], len(self.train)
        vectors, scales = (self._padded(own, grams) for own in (self.loadings(members, beta), self.scales[members]))
        products, summed = np.zeros_like(vectors), np.zeros((n, self.width), grams.dtype)
        _sweep(grams, members, vectors, products, scales, weights.astype(grams.dtype), summed)

        left, right = self._sides[0][members] * weights[:, None, None], self._sides[1][members]
        crossed = left.reshape(-1, n_train).T.astype(grams.dtype) @ right.reshape(-1, n_train).astype(grams.dtype)
        combined = np.zeros((n_train, n_train))
        _combine(summed, crossed, self.train, combined)
        root_of = partial(CholeskyRoot, combined, guard=SINGLE_GUARD if rough else GUARD)
        return self._finished(members, products[:, :n].astype(float)).take(self.train, axis=1), root_of

    def _for_all_samples(self, members: Ints, beta: Floats) -> Floats:
        return self._finished(members, self._times(members, self.loadings(members, beta)))

    def _finished(self, members: Ints, products: Floats) -> Floats:
        """K_m β, from G_m times the loadings."""
        products -= np.dot(products @ self.basis, self.extended.T)
        products *= self.scales[members]
        return products

    def _times(self, members: Ints, vectors: Floats) -> Floats:
        """(members, samples) G_m · vector_m"""
        padded, nothing = self._padded(vectors, self.exact), np.empty((0, 0))
        products = np.zeros_like(padded)
        _sweep(self.exact, members, padded, products, nothing, np.empty(0), nothing)
        return products[:, : vectors.shape[1]]

    def _padded(self, rows: Floats, like: Floats) -> Floats:
        padded = np.zeros((len(rows), self.width), like.dtype)
        padded[:, : rows.shape[1]] = rows
        return padded


_PRECISIONS = ("float32", "float64")
_SWEEP = (
    "void(Array({0}, 2, 'C', readonly=True), int64[::1], {0}[:, ::1], {0}[:, ::1], {0}[:, ::1], {0}[::1], {0}[:, ::1])"
)
_COMBINE = "void({0}[:, ::1], {0}[:, ::1], Array(int64, 1, 'A', readonly=True), float64[:, ::1])"


def _compiled(signature: str, fastmath: bool = False) -> Callable[[Callable[..., None]], Any]:
    """Compile for both precisions, and keep the machine code on disk if there is a folder that may be written."""
    compile_with = partial(njit, [signature.format(name) for name in _PRECISIONS], nogil=True, fastmath=fastmath)

    def decorate(function: Callable[..., None]) -> Any:
        try:
            return compile_with(cache=True)(function)
        except RuntimeError:  # numba has found none
            return compile_with()(function)

    return decorate


@_compiled(_SWEEP, fastmath=True)
def _sweep(
    grams: Floats, members: Ints, vectors: Floats, products: Floats, scales: Floats, weights: Floats, summed: Floats
) -> None:
    """Add G_m · vector_m to products_m and, if there are weights, weight_m · S_m G_m S_m to the triangle `summed`."""
    lanes, zero = np.uint64(LANES), grams.dtype.type(0)  # unsigned indices need no check for wrapping
    for m in range(len(members)):
        gram, vector, product = grams[members[m]], vectors[m], products[m]
        start = i = np.uint64(0)
        while start < len(gram):
            length, own, total = (i // lanes + np.uint64(1)) * lanes, vector[i], zero
            for j in range(length):
                total += gram[start + j] * vector[j]
                product[j] += gram[start + j] * own
            product[i] += total
            if len(weights):
                factor = weights[m] * scales[m, i]
                for j in range(length):
                    summed[i, j] += factor * scales[m, j] * gram[start + j]
            start, i = start + length, i + np.uint64(1)


@_compiled(_COMBINE)
def _combine(summed: Floats, crossed: Floats, train: Ints, lower: Floats) -> None:
    """The training samples' part of `summed`, less `crossed` and its transpose, plus 1.

    Adding 11ᵀ changes nothing for steps that sum to 0, and keeps the centred kernel positive.
    """
    for i in range(len(train)):
        for j in range(i + 1):
            value = summed[max(train[i], train[j]), min(train[i], train[j])]
            lower[i, j] = 1.0 + (2 * value if i == j else value) - crossed[i, j] - crossed[j, i]
