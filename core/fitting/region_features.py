"""MKL's kernels, held as the features that they are made of.

That is quicker than storing them where regions have few features, as in tables, and smaller for thousands of samples.
"""

import copy
import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Self

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from ..base.arrays import Floats, Ints, Precision
from ..base.caching import unlocked_property
from .cholesky import SINGLE_GUARD, diagonals_of
from .features import Features
from .mkl_kernels import AtPoint, Need, PrimalModel, Solution, kernel_scales, targets_in_step
from .newton_systems import FeatureRows, SystemOnFeatures
from .residuals import Residuals
from .sides import Side, fitting_side

_FEATURES_AT_ONCE = 4096
# In a rough combined kernel, a region's weight may be out by these shares of itself and of the mean weight.
_STALE, _NEGLIGIBLE = 0.05, 1e-3


class RegionFeatures:
    """`Kernels` in which K_m = Fᵀ F, and F is rows `bounds[m]` to `bounds[m + 1]` of `inputs` (features, samples)."""

    def __init__(self, inputs: Floats, bounds: Ints) -> None:
        self.inputs, self.bounds = inputs, bounds
        self.sizes = np.diff(bounds)
        self.count = len(self.sizes)
        self.is_worth_restricting = not self._has_few_features(np.arange(self.count))
        self.targets_at_once = 1 if self.is_worth_restricting else targets_in_step(inputs.size)
        self._last_rows: tuple[bytes, FeatureRows] | None = None  # some members, and their rows
        self._last_combined: tuple[Floats, Floats] | None = None  # a rough combined kernel, and the weights in it

    @unlocked_property
    def centred_gram(self) -> Floats:
        """Compute the (features, features) products of the features less their means."""
        centred = self.inputs - self.inputs.mean(axis=1, keepdims=True, dtype=float)
        return np.asarray(centred @ centred.T)

    def products(self, members: Ints, beta: Floats) -> Floats:
        if (self.sizes == 1).all():
            rows = self.inputs[members]
            return np.asarray((beta @ rows.T)[..., None] * rows)
        regions = (self._rows(member).astype(float, copy=False) for member in members)
        return np.stack([(beta @ rows.T) @ rows for rows in regions], axis=1)

    def at(self, members: Ints, beta: Floats, weights: Floats, need: Need) -> AtPoint:
        """Choose the side at each step, since the solver drops regions. The products are always exact."""
        if not self._has_few_features(members):
            combine = partial(self._combine, members, weights[0], need)
            return AtPoint.on_samples(self.products(members, beta), beta, weights, combine)
        rows = self._rows_of(members)
        sums = beta @ rows.values[:-1].T
        outputs = (sums * weights[:, rows.regions]) @ rows.values[:-1]
        return AtPoint(rows.sum_by_region(sums**2) / 2, outputs, partial(SystemOnFeatures, rows, weights, sums))

    def restricted(self, samples: Ints) -> "RegionFeatures":
        return RegionFeatures(self.inputs[:, samples], self.bounds)

    def _has_few_features(self, members: Ints) -> bool:
        return fitting_side(self.inputs.shape[1], self.sizes[members].sum()) is Side.FEATURES

    def _rows(self, region: int) -> Floats:
        return self.inputs[self.bounds[region] : self.bounds[region + 1]]

    def _rows_of(self, members: Ints) -> FeatureRows:
        """Gather the members' features, unless they are those of the last step."""
        if self._last_rows is None or self._last_rows[0] != members.tobytes():
            is_member, sizes = np.bincount(members, minlength=self.count) > 0, self.sizes[members]
            values = np.ones((sizes.sum() + 1, self.inputs.shape[1]))
            values[:-1] = self.inputs[np.repeat(is_member, self.sizes)]
            squares = np.vecdot(values[:-1], values[:-1]) / values.shape[1]
            rows = FeatureRows(values, squares, np.repeat(np.arange(len(members)), sizes), np.cumsum(sizes) - sizes)
            self._last_rows = members.tobytes(), rows
        return self._last_rows[1]

    def _combine(self, members: Ints, weights: Floats, need: Need) -> Floats:
        """Compute Σ weights_m K_m for one target, as (1, samples, samples)."""
        all_weights, n_samples = np.zeros(self.count), self.inputs.shape[1]
        all_weights[members] = weights
        if need is not Need.EVERYTHING and self.inputs.dtype == np.float32:
            combined = self._update_rough_kernel(all_weights)[None].copy()
            diagonals_of(combined)[:] *= 1 + SINGLE_GUARD
            return combined
        combined = np.zeros((n_samples, n_samples))
        for term in self._kernel_terms(all_weights, np.float64):
            combined += term
        return combined[None]

    def _update_rough_kernel(self, weights: Floats) -> Floats:
        """Approximate Σ weights_m K_m from the last step's, renewing only the regions whose weight has moved."""
        n_samples = self.inputs.shape[1]
        combined, last_weights = self._last_combined or (np.zeros((n_samples, n_samples)), np.zeros(self.count))
        change = weights - last_weights
        change[np.abs(change) <= _STALE * weights + _NEGLIGIBLE * weights.mean()] = 0
        for term in self._kernel_terms(change.clip(min=0), np.float32):
            combined += term
        for term in self._kernel_terms((-change).clip(min=0), np.float32):
            combined -= term
        self._last_combined = combined, last_weights + change
        return combined

    def _kernel_terms(self, weights: Floats, precision: Precision) -> Iterator[Floats]:
        """Yield (samples, samples) terms that sum to Σ weights_m K_m."""
        rows, root_weights = self._weighted_rows(weights)
        for start in range(0, len(rows), _FEATURES_AT_ONCE):
            batch = slice(start, start + _FEATURES_AT_ONCE)
            weighted = np.multiply(self.inputs[rows[batch]], root_weights[batch], dtype=precision)
            yield weighted.T @ weighted

    def _weighted_rows(self, weights: Floats) -> tuple[Ints, Floats]:
        """Find the rows of the regions that have a weight, and the square roots of their weights as (rows, 1)."""
        by_feature = np.repeat(weights, self.sizes)
        rows = np.flatnonzero(by_feature)
        return rows, np.sqrt(by_feature[rows])[:, None]


class FoldRegionFeatures(RegionFeatures):
    """`FoldKernels` held as features, which are freed of the confounds and scaled region by region.

    `read_columns` gives some of the centred features as (columns, samples).
    """

    def __init__(
        self,
        features: Features,
        residuals: Residuals,
        train: Ints,
        read_columns: Callable[[slice], Floats],
        precision: Precision = np.float64,
    ) -> None:
        positions, regions, n_train = features.kernel_regions, features.regions, len(train)
        bounds = np.r_[0, np.cumsum(regions.sizes[positions])]
        order = np.concatenate([train, np.setdiff1d(np.arange(features.n_samples), train)])
        extended, basis = residuals.extended[order].T, residuals.basis[order]

        inputs: Floats = np.empty((bounds[-1], len(order)), precision)
        self.column_scales: Floats = np.empty(len(positions))
        for kernels in _runs_of_regions(positions, regions.sizes):
            first, last = positions[kernels][[0, -1]]
            columns = slice(regions.bounds[first], regions.bounds[last + 1])
            values = read_columns(columns).take(order, axis=1)
            by_region = values.reshape(last + 1 - first, -1, len(order))
            raw_squares = np.einsum("kij,kij->kj", by_region, by_region)
            values -= np.dot(values @ basis, extended)
            squares = np.einsum("kij,kij->kj", by_region, by_region)
            scales = kernel_scales(squares, raw_squares, regions.tabular_groups[positions[kernels]], slice(n_train))
            scaled = inputs[bounds[kernels.start] : bounds[kernels.stop]].reshape(by_region.shape)
            np.multiply(by_region, scales[:, None], out=scaled)
            self.column_scales[kernels] = scales[:, 0]

        self._regions, self._train = regions, train
        self._order = order  # the samples that the columns of the next two arrays stand for
        self._train_inputs, self._other_inputs = inputs[:, :n_train], inputs[:, n_train:]
        super().__init__(self._train_inputs, bounds)

    def compress(self, target: Floats) -> tuple[Self, Floats]:
        """Replace the training samples and their target by a few made-up ones with the same squared loss for every w.

        That loss, at the best bias, depends on the samples only through their centred cross-products. So two more
        samples than features are enough.
        """
        values = np.vstack([self.inputs, target])
        values -= values.mean(axis=1, keepdims=True)
        upper, pivots, rank, _ = lapack.dpstrf(values @ values.T)  # Cholesky's factor, also if it is singular
        root = np.triu(upper)[:rank, np.argsort(pivots)].T
        few_samples = root @ linalg.helmert(len(values) + 1)[:rank]  # orthonormal rows that each sum to 0
        compressed = copy.copy(self)
        RegionFeatures.__init__(compressed, few_samples[:-1], self.bounds)
        return compressed, few_samples[-1]

    def to_primal(self, solutions: Sequence[Solution], squared_loss: bool) -> PrimalModel:
        weights = np.array([self._feature_weights(solution) for solution in solutions])
        outputs = np.column_stack([self._outputs(w) for w in weights])
        if squared_loss:  # the target is centred, and a compressed problem has no bias of its own
            bias = -outputs[self._train].mean(axis=0)
        else:
            bias = np.array([solution.bias for solution in solutions])
        is_labelled = self._regions.column_labels != 0
        feature_weights = np.zeros((len(solutions), len(is_labelled)))
        feature_weights[:, is_labelled] = weights
        return PrimalModel(outputs, bias, np.empty((0, 0, len(solutions))), feature_weights)

    def _feature_weights(self, solution: Solution) -> Floats:
        """Compute the model's w, for the features of the regions that have a kernel."""
        starts = range(0, len(self.inputs), _FEATURES_AT_ONCE)
        unweighted = [self.inputs[start : start + _FEATURES_AT_ONCE] @ solution.beta for start in starts]
        return np.asarray(np.repeat(solution.weights, self.sizes) * np.concatenate(unweighted))

    def _outputs(self, w: Floats) -> Floats:
        """Compute every sample's dot product with w."""
        outputs = np.zeros(len(self._order))
        for start in range(0, len(w), _FEATURES_AT_ONCE):
            rows = slice(start, start + _FEATURES_AT_ONCE)
            in_order = np.concatenate([w[rows] @ self._train_inputs[rows], w[rows] @ self._other_inputs[rows]])
            outputs[self._order] += in_order
        return outputs


def _runs_of_regions(positions: Ints, sizes: Ints) -> list[slice]:
    """Split `positions` into runs that are scaled together: a region alone, or neighbours with one feature each."""
    is_single = sizes[positions] == 1
    goes_on = is_single[1:] & is_single[:-1] & (np.diff(positions) == 1)
    starts = np.flatnonzero(np.r_[True, ~goes_on]).tolist()
    return list(itertools.starmap(slice, itertools.pairwise([*starts, len(positions)])))
