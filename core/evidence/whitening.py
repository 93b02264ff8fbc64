"""Whiten the noise of a set of features, without looking at the target or at any other feature.

In real images most of a region's noise lies in a few broad components, which would rule plain dot products. If K holds
those products, the region test uses H = K (K + λI)⁻¹, in which every strong component counts about the same.

Arrays hold a stack of sets that have one size, as (sets, rows, columns).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..base.arrays import Floats, divide
from ..fitting.sides import Side, smaller_side
from .contrasts import Contrasts, residuals
from .row_groups import RowGroups

_MIN_FEATURES_TO_SCALE = 3  # unit length would leave fewer little but their signs
_SMALLEST_GROUP = 1e-3  # of the mean size: a group that holds only rounding error is not blown up
_QUIETEST_SUBJECT = 0.7  # of the median size: one can lie near the mean by chance, and must not dominate
_LEAST_TRUST = 0.05  # with less, the weights would all be about 1
_REWEIGHTINGS = 4
_JITTER = 1e-10
_REFITS = 3
_SMALL_MATRIX = 12


@dataclass(frozen=True)
class Kernels:
    """For each set, the (rows, rows) matrix H = factor · diag(signs) · factorᵀ."""

    factor: Floats
    signs: Floats
    groups: RowGroups
    n_needed: int | None = None  # how many leading columns suffice for yᵀHy where rows are many; by default all

    @cached_property
    def signed(self) -> Floats:
        return self.factor if (self.signs > 0).all() else self.factor * self.signs

    @cached_property
    def entries_within(self) -> Floats:
        """(sets, pairs) H for the groups' `pairs_within`."""
        return self.groups.dot_products_within(self.signed, self.factor)

    @property
    def diagonal(self) -> Floats:
        pairs = self.groups.pairs_within
        return self.entries_within[:, pairs.first == pairs.second]

    def within(self, values: Floats) -> Floats:
        """Multiply (sets or 1, rows, k) values by the blocks of H that tie a group to itself."""
        product = np.empty((*self.factor.shape[:2], values.shape[2]))
        for groups in self.groups.by_size:
            left, right, part = groups.of(self.signed), groups.of(self.factor), groups.of(values)
            if groups.is_large:
                part = left @ (right.mT @ part)
            elif groups.n_rows == 1:
                part = np.vecdot(left, right)[..., None] * part
            else:
                part = (left @ right.mT) @ part
            product[:, groups.rows] = part.reshape(len(product), -1, values.shape[2])
        return product

    def across(self, values: Floats) -> Floats:
        """Multiply by the rest of H, so that each row gets what the other groups say of it."""
        return np.asarray(self.signed @ (self.factor.mT @ values) - self.within(values))


@dataclass(frozen=True)
class Whitened:
    """Sets whose whitened images are `images @ root`."""

    images: Floats
    root: Floats
    covariates: Floats
    contrasts: Contrasts
    is_scaled: bool

    @cached_property
    def kernels(self) -> Kernels:
        """Their entries between different groups have a mean of 0 in noise."""
        groups, width = self.contrasts.groups, self.root.shape[2]
        kernels = Kernels(self.images @ self.root, np.ones(width), groups)
        if not self.covariates.size:
            return kernels
        correction, signs = _covariates_correction(kernels, self.covariates, self.contrasts.freedom)
        return Kernels(
            np.concatenate([kernels.factor, correction], axis=2),
            np.concatenate([kernels.signs, signs]),
            groups,
            n_needed=None if self.is_scaled else width,  # targets are free of covariates that were not scaled
        )

    @property
    def kernels_of_groups(self) -> Kernels:
        """With one row for each group, its contrast map. For one contrast and no covariates."""
        groups, target = self.contrasts.groups, self.contrasts.target[None]
        maps = [(same.of(target).mT @ same.of(self.images))[:, :, 0] for same in groups.by_size]
        return Kernels(np.concatenate(maps, axis=1) @ self.root, np.ones(self.root.shape[2]), groups.as_single_rows)


def whiten(images: Floats, n_features: int, contrasts: Contrasts) -> Whitened:
    """`images` are free of the covariates, and have `n_features` independent columns. They are overwritten."""
    lengths = np.sqrt(np.einsum("ijk,ijk->i", images, images) / images.shape[1])
    images *= divide(np.ones(1), lengths)[:, None, None]
    # A subject's weight follows its own noise a little, which in skewed noise moves the classes' means. That error
    # grows with subjects / features, so the weights are trusted only as far as the features outnumber the subjects.
    trust = min(1, n_features / images.shape[1]) if contrasts.is_between else 1
    is_scaled = n_features >= _MIN_FEATURES_TO_SCALE and trust >= _LEAST_TRUST
    weights = _subject_weights(images, contrasts.covariates) ** trust if is_scaled and contrasts.is_between else None

    images = _on_smaller_side(images)
    covariates = np.broadcast_to(contrasts.covariates, (len(images), *contrasts.covariates.shape))
    if is_scaled:
        both = np.concatenate([images, covariates], axis=2) if covariates.size else images
        if weights is None:
            _make_groups_alike(both, images.shape[2], n_features, contrasts)
        else:
            both *= weights[..., None]
        images, covariates = np.split(both, [images.shape[2]], axis=2)
        if covariates.size:  # the error of their fit is in every image, and has been scaled with it
            covariates = covariates @ _inverse_root(covariates.mT @ covariates)
            images = residuals(images, covariates)

    products = images.mT @ images
    ridge = np.trace(products, axis1=1, axis2=2) / min(n_features, contrasts.freedom) + _JITTER
    products += ridge[:, None, None] * np.eye(images.shape[2])
    root = _inverse_root(products)
    root[lengths == 0] = 0
    return Whitened(images, root, covariates, contrasts, is_scaled)


def _on_smaller_side(images: Floats) -> Floats:
    """Return images that have the same dot products, and at most as many columns as rows."""
    _, n_rows, n_columns = images.shape
    if smaller_side(n_rows, n_columns) is Side.FEATURES:
        return images
    return np.linalg.cholesky(images @ images.mT + _JITTER * np.eye(n_rows))


def _subject_weights(images: Floats, covariates: Floats) -> Floats:
    """(sets, subjects) the inverse size of each one's image about the mean, so that a few noisy subjects do not decide.

    The image's level is left out of its size. It is one number, so it says little about the noise, and would weigh
    down the very subjects in whom a shift of level is plainest. A very noisy subject moves the mean, and so everyone's
    residuals. The fit is therefore reweighted in turn.
    """
    images = images - images.mean(axis=2, keepdims=True)
    lengths = np.vecdot(images, images)

    def weights_for(squared_sizes: Floats) -> Floats:
        least = _QUIETEST_SUBJECT**2 * np.median(squared_sizes, axis=1, keepdims=True) + _SMALLEST_GROUP**2
        return np.asarray(np.sqrt(least / np.maximum(squared_sizes, least)))

    weights = weights_for(lengths)
    for _ in range(_REWEIGHTINGS - 1):
        weighted = covariates.T * np.square(weights)[:, None]
        slopes = np.linalg.inv(weighted @ covariates) @ (weighted @ images)  # (sets, covariates, columns)
        weights = weights_for(
            lengths + np.vecdot(covariates @ (slopes @ slopes.mT) - 2 * images @ slopes.mT, covariates)
        )
    return weights


def _make_groups_alike(both: Floats, n_columns: int, n_features: int, contrasts: Contrasts) -> None:
    """Give every group's images one size, in place. If unequal noise can harm, also whiten a small group's rows.

    The images are the first `n_columns` of `both`. The covariates follow them, and are treated as they are.
    """
    images, groups = both[..., :n_columns], contrasts.groups
    sizes = np.sqrt(groups.sums(np.einsum("ijk,ijk->ij", images, images)) / groups.sizes)
    both *= 1 / np.maximum(sizes, _SMALLEST_GROUP)[:, groups.of_row, None]
    for same in contrasts.to_decorrelate:
        values = same.of(both)
        # Few features say little about how rows correlate, and undoing chance correlations would cost power.
        mixing = _decorrelation(values[..., :n_columns], ridge=(same.n_rows + 1) / n_features)
        both[:, same.rows] = (mixing @ values).reshape(len(both), -1, both.shape[2])


def _decorrelation(images: Floats, ridge: float) -> Floats:
    """For each group's (…, rows, columns) images X, (X Xᵀ + ridge · I)^−½, scaled so that X keeps its size."""
    variances, axes = np.linalg.eigh(images @ images.mT)
    variances = variances.clip(min=_JITTER)
    gains = 1 / (variances + ridge)
    gains *= variances.sum(axis=-1, keepdims=True) / np.vecdot(variances, gains)[..., None]
    return np.asarray((axes * np.sqrt(gains)[..., None, :]) @ axes.mT)


def _covariates_correction(kernels: Kernels, covariates: Floats, freedom: int) -> tuple[Floats, Floats]:
    """Further columns of the factor and their signs, which undo what taking off the covariates C did to H.

    That spreads each group's noise to the others, so even unrelated images seem to agree or disagree. For such images,
    I − H − CCᵀ is about F − WWᵀ. Here F ties each group only to itself, and W = FC (CᵀFC)^−½. So H + CCᵀ − WWᵀ is 0
    between groups. F is found by refitting. With no whitening and one covariate, the mean, this would be U-centring
    (Székely and Rizzo 2014).
    """
    ones = np.ones(covariates.shape[2])

    def within(factor: Floats) -> Floats:
        return Kernels(factor, ones, kernels.groups).within(covariates)

    unexplained = covariates - kernels.within(covariates) - within(covariates)
    mean_leverage = kernels.diagonal.sum(axis=1) / freedom
    spread = covariates * np.sqrt(1 - mean_leverage)[:, None, None]  # W, if all groups were alike
    for _ in range(_REFITS):
        weighted = unexplained + within(spread)  # FC
        spread = weighted @ _inverse_root(covariates.mT @ weighted)
    return np.concatenate([covariates, spread], axis=2), np.concatenate([ones, -ones])


def _inverse_root(matrices: Floats) -> Floats:
    """R with R Rᵀ equal to the inverse of each positive definite matrix."""
    return _inverse_of_lower(np.linalg.cholesky(matrices)).mT


def _inverse_of_lower(lower: Floats) -> Floats:
    """Invert triangular matrices by halves. NumPy ignores their shape, and SciPy's loop would block other threads."""
    size = lower.shape[-1]
    if size <= _SMALL_MATRIX:
        return np.linalg.inv(lower)
    first, second = slice(size // 2), slice(size // 2, None)
    inverse = np.zeros_like(lower)
    inverse[:, first, first] = _inverse_of_lower(lower[:, first, first])
    inverse[:, second, second] = _inverse_of_lower(lower[:, second, second])
    inverse[:, second, first] = -inverse[:, second, second] @ lower[:, second, first] @ inverse[:, first, first]
    return inverse
