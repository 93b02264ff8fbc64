"""The data as one fold's model sees it: harmonised, centred, freed of confounds and scaled on its training samples.

`FoldData` gives a model every product that it needs. Its two subclasses compute the same products, one from the
samples' kernel and one from the features. `FoldData.of` picks the cheaper, so a model never asks which it has.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.linalg import blas, lapack

from ..base.arrays import ONLY_ROUNDING, Floats, Ints, Precision, divide, submatrix
from ..base.caching import unlocked_property
from ..data.targets import Targets
from .anova import select_features
from .features import Features
from .formed_kernels import FormedKernels
from .learned_features import embedded_features, harmonised_features
from .mkl_kernels import FoldKernels
from .region_features import FoldRegionFeatures
from .residuals import Residuals
from .sides import Side, smaller_side
from .stored_kernels import StoredKernels

T = TypeVar("T")
_ROWS_AT_ONCE = 512
_CACHE_BYTES = 256 * 2**20
_MAX_DOUBLE_VALUES = 2**24  # beyond so many, MKL's scaled features are held in single precision beside a kernel


class _TrainingResiduals(NamedTuple):
    values: Floats  # (training samples, columns)
    variances: Floats  # (columns,); 0 where only rounding error is left


class FoldData(ABC):
    """One fold's inputs, and products of them.

    A model's inputs are the features' residuals, times `gains`, over `scale`. Their mean variance is then 1.
    `features` holds only the columns that ANOVA `selected`; that is None if there was no selection.
    """

    def __init__(self, features: Features, train: Ints, residuals: Residuals, selected: Ints | None) -> None:
        self.features, self.train, self.residuals, self.selected = features, train, residuals, selected

    @staticmethod
    def of(features: Features, train: Ints, residuals: Residuals, selected: Ints | None = None) -> "FoldData":
        """Prepare a fold of the data set's features, on the side that suits the selected ones."""
        if selected is not None:
            features = features.subset(selected)
        on_side = _OnFeatures if features.size.side is Side.FEATURES else _OnSamples
        return on_side(features, train, residuals, selected)

    @unlocked_property
    def gains(self) -> Floats | None:
        """Compute (features,) factors that make units irrelevant, or None if all features have the same units.

        A table's columns are z-scored. Each kind of image, and all tables together, then get the same total variance.
        """
        regions = self.features.regions
        if regions.shares_units:
            return None
        gains = np.zeros(self.features.n_features)
        for modality, columns in regions.by_modality.items():
            if modality in regions.table_modalities:
                gains[columns] = divide(np.ones(1), np.sqrt(self._variances(columns) * regions.is_tabular.sum()))
            else:
                gains[columns] = divide(np.ones(1), np.sqrt(self._modality_variance(modality)))
        return gains

    @unlocked_property
    def scale(self) -> float:
        """Compute the root mean variance of the features after their gains; 1 if none varies."""
        return float(np.sqrt(self._total_variance() / self.features.regions.n_distinct)) or 1.0

    @unlocked_property
    def train_kernel(self) -> Floats:
        """Compute the (training samples, training samples) dot products of the inputs."""
        return self._compute_train_kernel()

    @unlocked_property
    def inverse_kernel(self) -> Floats | None:
        """Invert `train_kernel`, or return None. An inverse needs more features than training samples."""
        if smaller_side(len(self.train), self.features.n_features) is Side.FEATURES:
            return None
        return centred_inverse(self.train_kernel)

    @abstractmethod
    def solve(self, from_kernel: Callable[[Floats], T], from_inputs: Callable[[Floats], T]) -> T:
        """Call the cheaper of two functions that give the same answer.

        One takes `train_kernel`, and the other the (training samples, features) inputs.
        """

    def inputs(self) -> Floats:
        """Compute the (samples, features) inputs of all samples, for a model that cannot work on their products."""
        inputs = self.residuals.apply(self.features.centred())
        inputs *= self._factors / self.scale
        return inputs

    @unlocked_property
    def _factors(self) -> Floats:
        """Lower the (features,) gains so that a feature that several regions hold counts once."""
        gains = 1 if self.gains is None else self.gains
        return np.asarray(gains / np.sqrt(self.features.regions.copies))

    def loadings(self, coefficients: Floats) -> Floats:
        """Compute L (samples, k) such that Lᵀ X, times any gains, is this combination of the training inputs."""
        padded = np.zeros((self.features.n_samples, coefficients.shape[1]))
        padded[self.train] = coefficients
        return self.residuals.apply_transposed(padded) / self.scale

    def outputs(self, loadings: Floats) -> Floats:
        """Compute the (samples, k) dot products of the inputs with the weights that `loadings` stand for."""
        return self.residuals.apply(self._gram_times(loadings)) / self.scale

    @abstractmethod
    def region_kernels(self) -> FoldKernels:
        """Return MKL's kernels, one for each region. They are prepared on the first call."""

    def least_squares_problem(self, target: Floats) -> tuple[FoldKernels, Floats]:
        """Return the smallest kernels and target that have the same squared loss as `region_kernels` and `target`."""
        return self.region_kernels(), target

    @abstractmethod
    def _compute_train_kernel(self) -> Floats: ...

    @abstractmethod
    def _gram_times(self, loadings: Floats) -> Floats:
        """Multiply (samples, k) loadings by all samples' Gram matrix, taken after the gains and before centring."""

    @abstractmethod
    def _variances(self, columns: slice) -> Floats:
        """Compute the training variance of each of these columns' residuals."""

    @abstractmethod
    def _modality_variance(self, modality: str) -> float:
        """Sum the residuals' training variance over one kind of image, counting each feature once."""

    @abstractmethod
    def _total_variance(self) -> float:
        """Sum the residuals' training variance over all features, after their gains and counting each once."""

    def _training_residuals(self, values: Floats) -> _TrainingResiduals:
        """Take the mean and the confounds off the training rows of (samples, columns) values."""
        residuals, basis = values[self.train], self.residuals.basis[self.train]
        slopes = basis.T @ residuals
        for start in range(0, len(basis), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            residuals[rows] -= np.dot(basis[rows], slopes)
        squares = np.einsum("ij,ij->j", residuals, residuals)
        squares[squares <= ONLY_ROUNDING * np.square(slopes).sum(axis=0)] = 0
        return _TrainingResiduals(residuals, squares / len(basis))


class _OnSamples(FoldData):
    """Products from the (samples, samples) Gram matrices that all folds share."""

    def solve(self, from_kernel: Callable[[Floats], T], from_inputs: Callable[[Floats], T]) -> T:
        return from_kernel(self.train_kernel)

    def region_kernels(self) -> FoldKernels:
        return self._region_kernels

    @unlocked_property
    def _region_kernels(self) -> FoldKernels:
        features = self.features
        if features.size.stores_kernels:
            return _stored_kernels_for(features)(features, self.residuals, self.train)
        precision: Precision = np.float32 if features.X.size > _MAX_DOUBLE_VALUES else np.float64
        return FoldRegionFeatures(
            features, self.residuals, self.train, lambda columns: features.centred(columns).T, precision
        )

    @unlocked_property
    def _gram(self) -> Floats:
        """Compute the Gram matrix of all samples, after the gains and before centring."""
        features, gains = self.features, self.gains
        if gains is None:
            return features.gram
        tabular = np.flatnonzero(features.regions.is_tabular)
        table = features.centred(tabular) * gains[tabular]
        total = table @ table.T
        for modality, gram in features.grams.items():
            gain = gains[features.regions.by_modality[modality].start]  # the same for all of an image's features
            total += gain**2 * gram
        return total

    def _compute_train_kernel(self) -> Floats:
        # P G Pᵀ = G − E Rᵀ − R Eᵀ, with E the basis and R the correction. It is taken in place, since with thousands of
        # samples every copy counts.
        basis, gram = self.residuals.basis[self.train], submatrix(self._gram, self.train)
        gram_times_basis = gram @ basis
        correction = gram_times_basis - basis @ (basis.T @ gram_times_basis) / 2
        left, right = np.hstack([basis, correction]), np.hstack([correction, basis])
        factor = self.scale**-2
        return np.asarray(blas.dgemm(-factor, left, right, factor, gram.T, trans_b=1, overwrite_c=1).T)

    def _gram_times(self, loadings: Floats) -> Floats:
        return self._gram @ loadings

    def _variances(self, columns: slice) -> Floats:
        return self._training_residuals(self.features.centred(columns)).variances

    def _modality_variance(self, modality: str) -> float:
        return self._variance_in(self.features.grams[modality])

    def _total_variance(self) -> float:
        return self._variance_in(self._gram)

    def _variance_in(self, gram: Floats) -> float:
        """Sum the residuals' training variance over the features that `gram` was made of."""
        basis = self.residuals.basis
        explained = np.vdot(basis, gram @ basis)
        return max(float(gram.diagonal()[self.train].sum() - explained), 0) / len(self.train)


class _OnFeatures(FoldData):
    """Products from the features themselves, for data with far more samples than features."""

    def solve(self, from_kernel: Callable[[Floats], T], from_inputs: Callable[[Floats], T]) -> T:
        return from_inputs(self._train_inputs)

    def region_kernels(self) -> FoldKernels:
        return self._region_features

    def least_squares_problem(self, target: Floats) -> tuple[FoldKernels, Floats]:
        return self._region_features.compress(target)

    @unlocked_property
    def _region_features(self) -> FoldRegionFeatures:
        by_feature = self.features.by_feature
        return FoldRegionFeatures(self.features, self.residuals, self.train, lambda columns: by_feature[columns])

    @unlocked_property
    def _train_residuals(self) -> _TrainingResiduals:
        return self._training_residuals(self.features.values)

    @unlocked_property
    def _train_inputs(self) -> Floats:
        return np.asarray(self._train_residuals.values * (self._factors / self.scale))

    def _compute_train_kernel(self) -> Floats:
        return self._train_inputs @ self._train_inputs.T

    def _gram_times(self, loadings: Floats) -> Floats:
        values = self.features.values
        return values @ (self._factors[:, None] ** 2 * (values.T @ loadings))

    def _variances(self, columns: slice) -> Floats:
        return self._train_residuals.variances[columns]

    def _modality_variance(self, modality: str) -> float:
        columns = self.features.regions.by_modality[modality]
        return float((self._variances(columns) / self.features.regions.copies[columns]).sum())

    def _total_variance(self) -> float:
        return float(self._train_residuals.variances @ self._factors**2)


class FoldCache:
    """A source of each fold's data. With `keep`, data that do not depend on the labels serve the next permutation.

    `by_region` says that they will come to hold MKL's kernels.
    """

    def __init__(self, features: Features, anova: float | None, keep: bool = False, by_region: bool = False) -> None:
        self.features, self.anova, self._by_region = features, anova, by_region
        self._cached: dict[bytes, FoldData] = {}
        self._free_bytes = _CACHE_BYTES if keep else 0

    def for_outer_fold(self, targets: Targets, train: Ints) -> "FoldCache":
        """Give the source for one outer fold and its inner ones: this, unless the fold has an embedding of its own."""
        if targets.covariances is None:
            return self
        return FoldCache(embedded_features(self.features, targets, train), self.anova)

    def get(self, targets: Targets, train: Ints) -> FoldData:
        """Prepare the data of the fold with these training samples, or reuse them."""
        key = train.tobytes()
        if key in self._cached:
            return self._cached[key]
        features, residuals = harmonised_features(self.features, targets, train), Residuals.fit(targets, train)
        if self.anova is not None:
            selected = select_features(features, targets, train, residuals, self.anova)
            return FoldData.of(features, train, residuals, selected)

        data = FoldData.of(features, train, residuals)
        n_bytes: float = features.size.cached_fold_bytes(self._by_region)
        if features is not self.features:
            n_bytes += features.size.own_features_bytes(self._by_region, is_harmonised=True)
        if n_bytes <= self._free_bytes:
            self._cached[key] = data
            self._free_bytes -= int(n_bytes)
        return data


def prepare_folds(features: Features, by_region: bool) -> None:
    """Compute and load what all folds will need, so that the first fold takes no longer than the others."""
    features.prepare(by_region)
    if by_region and features.size.side is Side.SAMPLES and features.size.stores_kernels:
        _stored_kernels_for(features)


def _stored_kernels_for(features: Features) -> type[StoredKernels]:
    if features.size.forms_kernels:
        return FormedKernels
    from .swept_kernels import SweptKernels  # numba starts only for data that need it

    return SweptKernels


def centred_inverse(kernel: Floats) -> Floats | None:
    """Invert a centred kernel among vectors that sum to 0. Return None if it has no such inverse."""
    constant = kernel.diagonal().mean()  # stands in for the eigenvalue that centring made 0
    factor, failed = lapack.dpotrf(kernel + constant / len(kernel))
    if failed or factor.diagonal().min() ** 2 <= 1e-6 * constant:
        return None
    upper = lapack.dpotri(factor)[0]
    return np.asarray(upper + np.triu(upper, 1).T - 1 / (constant * len(kernel)))
