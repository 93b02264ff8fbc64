"""MKL's kernels for one fold, held as the features that they are made of.

That is quicker than storing them where regions have few features, as in tables, and smaller for thousands of samples.
"""

from collections.abc import Iterator
from functools import partial
from typing import Self

import numpy as np
from scipy import linalg

from ..base.arrays import Bools, Floats, Ints, Precision, divide
from .features import Features, is_tall
from .residuals import Residuals
from .system_factors import SINGLE_GUARD, CholeskyRoot, LowRankRoot, Root, RootOf

_FEATURES_AT_ONCE = 4096
_STALE, _NEGLIGIBLE = 0.05, 1e-3  # of its own weight and of the mean one, by which a rough kernel may be out
_LARGE = 2**24  # values, from which features that are not tall are held in single precision


def kernel_scales(squares: Floats, before: Floats, is_tabular: Bools, train: Ints | slice) -> Floats:
    """(regions, samples) factors for the samples' regional vectors, from their squared lengths.

    An image's vector gets unit length. That would leave a table's one column only its sign, so there the mean over the
    training samples is made 1 instead. `before` has the lengths before centring, by which rounding error is known.
    """
    means = squares[:, train].mean(axis=1, keepdims=True)
    squares = means if is_tabular.all() else np.where(is_tabular[:, None], means, squares)
    scales = divide(squares > 1e-11 * before.mean(axis=1, keepdims=True), np.sqrt(np.abs(squares)))
    return np.broadcast_to(scales, before.shape)


class RegionFeatures:
    """Kernel m is Fᵀ F, where F holds the rows of `inputs` (features, training samples) from `bounds[m]` on."""

    rough_gap = 0.0  # the products are always exact, so a rough kernel can only slow the solver

    def __init__(self, inputs: Floats, bounds: Ints) -> None:
        self.inputs, self.bounds, self.sizes = inputs, bounds, np.diff(bounds)
        self.count = len(self.sizes)
        self._running: tuple[Floats, Floats] | None = None  # a combined kernel, and the weights that it holds
        self.others: Floats = inputs[:, :0]  # the same for the samples that are not trained on
        self.order: Ints = np.arange(inputs.shape[1])  # the samples that the columns of both stand for
        self.scales: Floats = np.ones((self.count, 1))  # of one sample, which for a table's column is that of all

    @classmethod
    def of(cls, features: Features, residuals: Residuals, train: Ints) -> Self:
        positions, regions = features.kernel_regions, features.regions
        bounds = np.r_[0, np.cumsum(regions.sizes[positions])]
        order = np.concatenate([train, np.setdiff1d(np.arange(features.n_samples), train)])
        is_large = features.X.size > _LARGE and not features.is_tall
        inputs = np.empty((bounds[-1], len(order)), np.float32 if is_large else float)
        scales = np.empty((len(positions), 1))
        extended, basis = residuals.extended[order].T, residuals.basis[order]
        for m, position in enumerate(positions):
            columns = regions.columns(position)
            values = (features.by_feature[columns] if features.is_tall else features.centred(columns).T).take(order, 1)
            before = np.einsum("ij,ij->j", values, values)
            values -= np.dot(values @ basis, extended)
            squares = np.einsum("ij,ij->j", values, values)
            scale = kernel_scales(squares[None], before[None], regions.tabular_groups[[position]], slice(len(train)))
            np.multiply(values, scale, out=inputs[bounds[m] : bounds[m + 1]])
            scales[m] = scale[0, 0]
        kernels = cls(inputs[:, : len(train)], bounds)
        kernels.others, kernels.order, kernels.scales = inputs[:, len(train) :], order, scales
        return kernels

    def products(self, members: Ints, beta: Floats) -> Floats:
        if (self.sizes == 1).all():
            own = self.inputs[members]
            return np.asarray((own @ beta)[:, None] * own)
        regions = (self._rows(m).astype(float, copy=False) for m in members)
        return np.array([(own @ beta) @ own for own in regions])

    def linearised(self, members: Ints, beta: Floats, weights: Floats, rough: bool) -> tuple[Floats, RootOf]:
        return self.products(members, beta), partial(self._root, members, weights, rough)

    def feature_weights(self, beta: Floats, weights: Floats) -> Floats:
        """(features,) the model's w."""
        return np.concatenate([weight * (self._rows(m) @ beta) for m, weight in enumerate(weights)])

    def outputs(self, w: Floats) -> Floats:
        """(samples,) without the bias."""
        outputs = np.zeros(len(self.order))
        for start in range(0, len(w), _FEATURES_AT_ONCE):
            rows = slice(start, start + _FEATURES_AT_ONCE)
            outputs[self.order] += np.concatenate([w[rows] @ self.inputs[rows], w[rows] @ self.others[rows]])
        return outputs

    def compressed(self, target: Floats) -> tuple["RegionFeatures", Floats]:
        """Features and a target of two more samples than features, with the same squared loss for every w.

        That loss, at the best bias, depends on the samples only through their centred cross-products.
        """
        values = np.vstack([self.inputs, target])
        values -= values.mean(axis=1, keepdims=True)
        variances, axes = np.linalg.eigh(values @ values.T)
        small = (axes * np.sqrt(variances.clip(min=0))) @ linalg.helmert(len(values) + 1)  # whose rows sum to 0
        return RegionFeatures(small[:-1], self.bounds), small[-1]

    def _rows(self, m: int) -> Floats:
        return self.inputs[self.bounds[m] : self.bounds[m + 1]]

    def _root(self, members: Ints, weights: Floats, rough: bool, diagonal: Floats) -> Root:
        everyone = np.zeros(self.count)
        everyone[members] = weights
        if is_tall(len(diagonal), self.sizes[members].sum()):
            rows, roots = self._weighted_rows(everyone)
            return LowRankRoot(self.inputs[rows] * roots, diagonal)
        if rough and self.inputs.dtype == np.float32:
            return CholeskyRoot(self._nearly_combined(everyone) + 1, diagonal, SINGLE_GUARD)
        combined = np.ones((len(diagonal), len(diagonal)))  # adding 11ᵀ changes nothing for steps that sum to 0
        for product in self._kernel_parts(everyone, np.float64):
            combined += product
        return CholeskyRoot(combined, diagonal)

    def _nearly_combined(self, weights: Floats) -> Floats:
        """Σ weights_m K_m from the last step's, renewing only the regions whose weight has moved."""
        combined, held = self._running or (np.zeros((self.inputs.shape[1],) * 2), np.zeros(self.count))
        change = weights - held
        change[np.abs(change) <= _STALE * weights + _NEGLIGIBLE * weights.mean()] = 0
        for product in self._kernel_parts(change.clip(min=0), np.float32):
            combined += product
        for product in self._kernel_parts((-change).clip(min=0), np.float32):
            combined -= product
        self._running = combined, held + change
        return combined

    def _kernel_parts(self, weights: Floats, precision: Precision) -> Iterator[Floats]:
        """Terms that sum to Σ weights_m K_m."""
        rows, roots = self._weighted_rows(weights)
        for start in range(0, len(rows), _FEATURES_AT_ONCE):
            some = slice(start, start + _FEATURES_AT_ONCE)
            weighted = np.multiply(self.inputs[rows[some]], roots[some], dtype=precision)
            yield weighted.T @ weighted

    def _weighted_rows(self, weights: Floats) -> tuple[Ints, Floats]:
        """The features of regions with a weight, and (features, 1) its roots."""
        by_feature = np.repeat(weights, self.sizes)
        rows = np.flatnonzero(by_feature)
        return rows, np.sqrt(by_feature[rows])[:, None]
