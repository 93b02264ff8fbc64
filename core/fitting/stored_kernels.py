"""MKL's kernels for one fold, from the regions' stored Gram matrices, which all folds and permutations share.

Region m's kernel is S P G Pᵀ S, with G its Gram matrix, P the fold's centring, and S the diagonal that scales each
sample's regional vector. That is S G S less a term of low rank, leftᵀ · right.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from ..base.arrays import Floats, Ints
from .features import Features
from .mkl_kernels import AtPoint, Need, PrimalModel, Solution, kernel_scales
from .residuals import Residuals


class StoredKernels(ABC):
    """`FoldKernels`, but for the passes over the Gram matrices, which depend on how those are stored."""

    def __init__(self, features: Features, residuals: Residuals, train: Ints) -> None:
        self.features, self.residuals, self.train = features, residuals, train
        self.count = len(features.kernel_regions)
        extended, basis = residuals.extended, residuals.basis

        # P G Pᵀ = G − E Rᵀ − R Eᵀ, with E the covariates and R the (regions, rank, samples) correction.
        gram_times_basis = self._gram_products(np.arange(self.count), np.tile(basis.T, (self.count, 1, 1)))
        correction = gram_times_basis - gram_times_basis @ basis @ extended.T / 2
        raw_squares = self._gram_diagonals()
        squares = raw_squares - 2 * (correction * extended.T).sum(axis=1)
        is_tabular = features.regions.tabular_groups[features.kernel_regions]
        self.scales = np.array(kernel_scales(squares, raw_squares, is_tabular, train))  # (regions, samples)
        self.column_scales: Floats = self.scales[:, 0]

        scaled_covariates, scaled_correction = self.scales[:, None] * extended.T, self.scales[:, None] * correction
        self.left = np.hstack([scaled_covariates, scaled_correction]).take(train, axis=2)
        self.right = np.hstack([scaled_correction, scaled_covariates]).take(train, axis=2)

    @property
    @abstractmethod
    def targets_at_once(self) -> int:
        """The most targets that `at` takes."""

    @abstractmethod
    def at(self, members: Ints, beta: Floats, weights: Floats, need: Need) -> AtPoint:
        """Compute what one step needs."""

    @abstractmethod
    def _gram_diagonals(self) -> Floats:
        """Give each G_m's diagonal, as (regions, samples)."""

    @abstractmethod
    def _gram_products(self, members: Ints, vectors: Floats) -> Floats:
        """Multiply each member's (k, samples) vectors by its G_m, exactly."""

    def products(self, members: Ints, beta: Floats) -> Floats:
        products = self._products_for_all_samples(members, self._loadings(members, beta))
        return products.swapaxes(0, 1).take(self.train, axis=2)

    def to_primal(self, solutions: Sequence[Solution], squared_loss: bool) -> PrimalModel:
        weights = np.array([solution.weights for solution in solutions]).T[..., None]  # (regions, outputs, 1)
        members, beta = np.flatnonzero(weights.any(axis=1)), np.array([solution.beta for solution in solutions])
        unweighted = self._loadings(members, beta)
        loadings = np.zeros((len(self.features.regions), self.features.n_samples, len(solutions)))
        loadings[self.features.kernel_regions[members]] = (weights[members] * unweighted).mT
        outputs = (weights[members] * self._products_for_all_samples(members, unweighted)).sum(axis=0).T
        return PrimalModel(outputs, np.array([solution.bias for solution in solutions]), loadings)

    def _loadings(self, members: Ints, beta: Floats) -> Floats:
        """Compute Pᵀ S β as (members, targets, samples). With a region's voxels, it gives its unweighted part of w."""
        padded = np.zeros((len(beta), self.features.n_samples))
        padded[:, self.train] = beta
        return _less_fit(self.scales[members, None] * padded, self.residuals.extended, self.residuals.basis)

    def _products_for_all_samples(self, members: Ints, loadings: Floats) -> Floats:
        """Compute K_m β as (members, targets, samples), from β's `_loadings`."""
        products = self._gram_products(members, loadings)
        return self.scales[members, None] * _less_fit(products, self.residuals.basis, self.residuals.extended)


def _less_fit(vectors: Floats, onto: Floats, back: Floats) -> Floats:
    """Compute vectors · (I − onto · backᵀ), for (members, k, samples) vectors, in one product."""
    rows = vectors.reshape(-1, len(onto))
    return np.asarray(rows - np.dot(rows @ onto, back.T)).reshape(vectors.shape)
