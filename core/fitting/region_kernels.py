"""MKL's kernels for one fold, computed from the regions' stored Gram matrices and never formed one by one.

Region m's kernel is S P G Pᵀ S, with G its Gram matrix, P the fold's centring, and S the diagonal
that scales each sample's regional vector. G is shared by all folds and permutations.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numba import njit

from ..base.arrays import Floats, Ints
from .features import Features
from .mkl_kernels import PrimalModel, Solution, kernel_scales
from .residuals import Residuals
from .system_factors import GUARD, SINGLE_GUARD, Cholesky, Factorise
from .triangles import LANES


class RegionKernels:
    """`FoldKernels` from stored Gram matrices."""

    rough_gap = 1e-4

    def __init__(self, features: Features, residuals: Residuals, train: Ints) -> None:
        self.exact, self.rough = np.asarray(features.kernels), np.asarray(features.rough_kernels)
        self.count, self.width, self.train = len(self.exact), features.triangles.width, train
        self.extended, self.basis = residuals.extended, residuals.basis
        self._positions, self._n_regions = features.kernel_regions, len(features.regions)

        # P G Pᵀ = G − E Rᵀ − R Eᵀ, with E the covariates and R the (regions, rank, samples) correction.
        all_kernels = np.arange(self.count)
        by_covariate = [self._gram_products(all_kernels, np.tile(column, (self.count, 1))) for column in self.basis.T]
        gram_times_basis = np.stack(by_covariate, axis=1)
        correction = gram_times_basis - gram_times_basis @ self.basis @ self.extended.T / 2

        raw_squares = 2 * self.exact[:, features.triangles.diagonal]
        squares = raw_squares - 2 * (correction * self.extended.T).sum(axis=1)
        is_tabular = features.regions.tabular_groups[features.kernel_regions]
        self.scales = np.array(kernel_scales(squares, raw_squares, is_tabular, train))
        self.column_scales: Floats = self.scales[:, 0]
        self._scaled_covariates = (self.scales[:, None] * self.extended.T).take(train, axis=2)
        self._scaled_correction = (self.scales[:, None] * correction).take(train, axis=2)

    def products(self, members: Ints, beta: Floats) -> Floats:
        return self._products_for_all_samples(members, beta).take(self.train, axis=1)

    def linearise(self, members: Ints, beta: Floats, weights: Floats, rough: bool) -> tuple[Floats, Factorise]:
        grams = self.rough if rough else self.exact
        n_samples, n_train = self.scales.shape[1], len(self.train)
        vectors = self._pad(self._loadings(members, beta), grams)
        scales = self._pad(self.scales[members], grams)
        gram_products = np.zeros_like(vectors)
        summed = np.zeros((n_samples, self.width), grams.dtype)
        _sweep(grams, members, vectors, gram_products, scales, weights.astype(grams.dtype), summed)

        covariates = (self._scaled_covariates[members] * weights[:, None, None]).reshape(-1, n_train)
        correction = self._scaled_correction[members].reshape(-1, n_train)
        crossed = covariates.T.astype(grams.dtype) @ correction.astype(grams.dtype)
        combined = np.zeros((n_train, n_train), grams.dtype)
        _combine(summed, crossed, self.train, combined)
        factorise = partial(Cholesky, combined, guard=SINGLE_GUARD if rough else GUARD)

        products = self._centre_and_scale(members, gram_products[:, :n_samples].astype(float))
        return products.take(self.train, axis=1), factorise

    def to_primal(self, solutions: Sequence[Solution], squared_loss: bool) -> PrimalModel:
        loadings = np.zeros((self._n_regions, self.scales.shape[1], len(solutions)))
        for output, solution in enumerate(solutions):
            unweighted = self._loadings(np.arange(self.count), solution.beta)
            loadings[self._positions, :, output] = solution.weights[:, None] * unweighted
        outputs = np.column_stack([self._outputs(solution) for solution in solutions])
        return PrimalModel(outputs, np.array([solution.bias for solution in solutions]), loadings)

    def _loadings(self, members: Ints, beta: Floats) -> Floats:
        """Compute Pᵀ S β as (members, samples). Combined with a region's voxels, it gives its unweighted part of w."""
        padded = np.zeros(self.scales.shape[1])
        padded[self.train] = beta
        scaled = self.scales[members] * padded
        scaled -= np.dot(scaled @ self.extended, self.basis.T)
        return scaled

    def _outputs(self, solution: Solution) -> Floats:
        """Compute every sample's decision value, without the bias."""
        members = np.flatnonzero(solution.weights)
        return solution.weights[members] @ self._products_for_all_samples(members, solution.beta)

    def _products_for_all_samples(self, members: Ints, beta: Floats) -> Floats:
        return self._centre_and_scale(members, self._gram_products(members, self._loadings(members, beta)))

    def _centre_and_scale(self, members: Ints, products: Floats) -> Floats:
        """Turn G_m times the loadings into K_m β, by applying S P in place."""
        products -= np.dot(products @ self.basis, self.extended.T)
        products *= self.scales[members]
        return products

    def _gram_products(self, members: Ints, vectors: Floats) -> Floats:
        """Compute G_m · vector_m, as (members, samples)."""
        padded, unused = self._pad(vectors, self.exact), np.empty((0, 0))
        products = np.zeros_like(padded)
        _sweep(self.exact, members, padded, products, unused, np.empty(0), unused)
        return products[:, : vectors.shape[1]]

    def _pad(self, rows: Floats, grams: Floats) -> Floats:
        """Copy rows in the precision of `grams`, with zeros up to the width that the compiled loop reads."""
        padded = np.zeros((len(rows), self.width), grams.dtype)
        padded[:, : rows.shape[1]] = rows
        return padded


_PRECISIONS = ("float32", "float64")
_SWEEP = (
    "void(Array({0}, 2, 'C', readonly=True), int64[::1], {0}[:, ::1], {0}[:, ::1], {0}[:, ::1], {0}[::1], {0}[:, ::1])"
)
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
def _sweep(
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
def _combine(summed: Floats, crossed: Floats, train: Ints, lower: Floats) -> None:
    """Fill the triangle `lower` with the training samples' part of `summed`, less `crossed` and its transpose, plus 1.

    Adding 11ᵀ changes nothing for steps that sum to 0, and keeps the centred kernel positive.
    """
    for i in range(len(train)):
        for j in range(i + 1):
            value = summed[max(train[i], train[j]), min(train[i], train[j])]
            lower[i, j] = 1.0 + (2 * value if i == j else value) - crossed[i, j] - crossed[j, i]
