"""The data as one fold's model sees it: centred, freed of confounds and scaled on the training samples alone.

Models work on the smaller side of the problem. With few samples that is their kernel, and with few features those.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import blas, lapack

from ..base.arrays import Floats, Ints, divide, submatrix
from ..base.caching import unlocked_property
from ..data.targets import Targets
from .anova import passing_features
from .features import Features
from .region_features import RegionFeatures
from .residuals import Residuals

if TYPE_CHECKING:
    from .region_kernels import RegionKernels

_ROWS_AT_ONCE = 512
_CACHE_BYTES = 256 * 2**20
_ROUNDING = 1e-20  # a sum of squares that has shrunk by this factor holds only rounding error


class FoldData:
    """`selected` are the features that ANOVA kept, or None for all.

    A model's inputs are the features' residuals, times `gains`, over `scale`. Their mean variance is then 1.
    """

    def __init__(self, features: Features, train: Ints, residuals: Residuals, selected: Ints | None = None) -> None:
        self.features = features if selected is None else features.subset(selected)
        self.train, self.residuals, self.selected = train, residuals, selected

    @unlocked_property
    def gains(self) -> Floats | None:
        """(features,) factors that make units irrelevant; None where all features have the same units.

        A table's columns are z-scored. Each kind of image, and all tables together, then get the same total variance.
        """
        regions = self.features.regions
        if regions.shares_units:
            return None
        gains = np.zeros(self.features.n_features)
        for modality, columns in regions.by_modality.items():
            if modality in regions.measures:
                gains[columns] = divide(np.ones(1), np.sqrt(self._variances_of(columns) * regions.is_tabular.sum()))
            else:
                gains[columns] = divide(np.ones(1), np.sqrt(self._total_variance(modality)))
        return gains

    @unlocked_property
    def scale(self) -> float:
        if self.features.is_tall:
            total = float(self._train_residuals[1] @ self._factors**2)
        else:
            total = self._training_variance(self._gram)
        return float(np.sqrt(total / self.features.regions.n_distinct)) or 1.0

    @unlocked_property
    def train_inputs(self) -> Floats:
        """(training samples, features)"""
        return np.asarray(self._train_residuals[0] * (self._factors / self.scale))

    @unlocked_property
    def train_kernel(self) -> Floats:
        """(training samples, training samples) the inputs' dot products."""
        if self.features.is_tall:
            return self.train_inputs @ self.train_inputs.T
        # P G Pᵀ = G − E Rᵀ − R Eᵀ, taken in place, since with thousands of samples every copy counts.
        basis, kernel = self.residuals.basis[self.train], submatrix(self._gram, self.train)
        fitted = kernel @ basis
        correction = fitted - basis @ (basis.T @ fitted) / 2
        left, right, factor = np.hstack([basis, correction]), np.hstack([correction, basis]), self.scale**-2
        return np.asarray(blas.dgemm(-factor, left, right, factor, kernel.T, trans_b=1, overwrite_c=1).T)

    @unlocked_property
    def inverse_kernel(self) -> Floats | None:
        return centred_inverse(self.train_kernel) if self.features.n_features > len(self.train) else None

    @unlocked_property
    def region_kernels(self) -> "RegionKernels | RegionFeatures":
        if not self.features.stores_kernels:
            return RegionFeatures.of(self.features, self.residuals, self.train)
        from .region_kernels import RegionKernels  # numba starts only for models that need it

        return RegionKernels(self.features, self.residuals, self.train)

    def loadings(self, coefficients: Floats) -> Floats:
        """L (samples, k) such that Lᵀ X, times any gains, is this combination of the training inputs."""
        padded = np.zeros((self.features.n_samples, coefficients.shape[1]))
        padded[self.train] = coefficients
        return self.residuals.transposed(padded) / self.scale

    def outputs(self, loadings: Floats) -> Floats:
        """(samples, k) the inputs' dot products with the weights that `loadings` stand for."""
        if self.features.is_tall:
            values = self.features.values
            return self.residuals.apply(values @ (self._factors[:, None] ** 2 * (values.T @ loadings))) / self.scale
        return self.residuals.apply(self._gram @ loadings) / self.scale

    @unlocked_property
    def _factors(self) -> Floats:
        """(features,) the gains; a feature that several regions hold counts once."""
        return np.asarray((1 if self.gains is None else self.gains) / np.sqrt(self.features.regions.copies))

    @unlocked_property
    def _train_residuals(self) -> tuple[Floats, Floats]:
        return self._residuals_of(self.features.values)

    def _residuals_of(self, values: Floats) -> tuple[Floats, Floats]:
        """The training samples' residuals of (samples, columns), and their variances."""
        residuals, basis = values[self.train], self.residuals.basis[self.train]
        fitted = basis.T @ residuals
        for start in range(0, len(basis), _ROWS_AT_ONCE):
            residuals[start : start + _ROWS_AT_ONCE] -= np.dot(basis[start : start + _ROWS_AT_ONCE], fitted)
        squares = np.einsum("ij,ij->j", residuals, residuals)
        return residuals, squares * (squares > _ROUNDING * np.square(fitted).sum(axis=0)) / len(basis)

    @unlocked_property
    def _gram(self) -> Floats:
        """(samples, samples) after the gains, and before centring."""
        features, gains = self.features, self.gains
        if gains is None:
            return features.gram
        tabular = np.flatnonzero(features.regions.is_tabular)
        scaled = features.centred(tabular) * gains[tabular]
        starts = {modality: columns.start for modality, columns in features.regions.by_modality.items()}
        return sum((gains[starts[name]] ** 2 * gram for name, gram in features.grams.items()), scaled @ scaled.T)

    def _variances_of(self, columns: slice) -> Floats:
        if self.features.is_tall:
            return self._train_residuals[1][columns]
        return self._residuals_of(self.features.centred(columns))[1]

    def _total_variance(self, modality: str) -> float:
        if not self.features.is_tall:
            return self._training_variance(self.features.grams[modality])
        columns = self.features.regions.by_modality[modality]
        return float((self._variances_of(columns) / self.features.regions.copies[columns]).sum())

    def _training_variance(self, gram: Floats) -> float:
        """Of the residuals, summed over the features that `gram` was made of."""
        basis = self.residuals.basis
        explained = np.vdot(basis, gram @ basis)
        return max(float(gram.diagonal()[self.train].sum() - explained), 0) / len(self.train)


class FoldCache:
    """Prepares each fold's data. With `keep`, what does not depend on the labels is kept for the next permutation."""

    def __init__(self, features: Features, anova: float | None, keep: bool = False) -> None:
        self.features, self.anova = features, anova
        self._kept: dict[bytes, FoldData] = {}
        n = features.n_samples
        values_each = n * (3 * min(n, 2 * features.n_features) + 3 * len(features.regions))
        values_each += 0 if features.stores_kernels else features.X.size
        self._room = keep * _CACHE_BYTES // (8 * values_each)

    def get(self, targets: Targets, train: Ints) -> FoldData:
        if data := self._kept.get(train.tobytes()):
            return data
        residuals = Residuals.fit(targets, train)
        if self.anova is not None:
            selected = passing_features(self.features, targets, train, residuals, self.anova)
            return FoldData(self.features, train, residuals, selected)
        data = FoldData(self.features, train, residuals)
        if len(self._kept) < self._room:
            self._kept[train.tobytes()] = data
        return data


def centred_inverse(kernel: Floats) -> Floats | None:
    """The inverse of a centred kernel among vectors that sum to 0, or None if it has none."""
    constant = kernel.diagonal().mean()
    factor, failed = lapack.dpotrf(kernel + constant / len(kernel))
    if failed or factor.diagonal().min() ** 2 <= 1e-6 * constant:
        return None
    upper = lapack.dpotri(factor)[0]
    return np.asarray(upper + np.triu(upper, 1).T - 1 / (constant * len(kernel)))
