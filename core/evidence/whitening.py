"""Whiten the noise of a set of features, without looking at the target or at any other feature.

In real images most of a region's noise lies in a few broad components, which would rule plain dot products. If K holds
those products, the region test uses H = K (K + λI)⁻¹, in which every strong component counts about the same.

Arrays hold a batch of sets that have one size, as (sets, rows, columns).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..base.arrays import Floats, Ints, divide
from ..fitting.sides import Side, smaller_side
from .contrasts import Contrasts, project_out
from .row_groups import RowGroups

MIN_FEATURES_TO_SCALE = 3  # unit length would leave fewer little but their signs
_SMALLEST_GROUP = 1e-3  # of the mean size: a group that holds only rounding error is not blown up
_QUIETEST_SUBJECT = 0.7  # of the median size: one can lie near the mean by chance, and must not dominate
_MIN_TRUST = 0.05  # with less, the weights would all be about 1
_REWEIGHTINGS = 4
_JITTER = 1e-10
_REFITS = 3
_MAX_SIZE_TO_INVERT_WHOLE = 12


@dataclass(frozen=True)
class Kernels:
    """For each set, the (rows, rows) matrix H = factor · diag(signs) · factorᵀ."""

    factor: Floats
    signs: Floats
    groups: RowGroups
    n_needed: int | None = None  # how many leading columns suffice for yᵀHy where rows are many; by default all

    @cached_property
    def signed(self) -> Floats:
        """The factor times diag(signs)."""
        return self.factor if (self.signs > 0).all() else self.factor * self.signs

    @cached_property
    def entries_within(self) -> Floats:
        """The (sets, pairs) entries of H for the groups' `pairs_within`."""
        return self.groups.dot_products_within(self.signed, self.factor)

    @property
    def diagonal(self) -> Floats:
        """The (sets, rows) diagonal of H."""
        pairs = self.groups.pairs_within
        return self.entries_within[:, pairs.first == pairs.second]

    def times_within(self, values: Floats) -> Floats:
        """Multiply (sets or 1, rows, k) values by the blocks of H that tie a group to itself."""
        product = np.empty((*self.factor.shape[:2], values.shape[2]))
        for groups in self.groups.by_size:
            left, right, group_values = groups.split(self.signed), groups.split(self.factor), groups.split(values)
            # The same product, in the order that is quickest for groups of this size.
            if groups.is_large:
                by_group = left @ (right.mT @ group_values)
            elif groups.n_rows == 1:
                by_group = np.vecdot(left, right)[..., None] * group_values
            else:
                by_group = (left @ right.mT) @ group_values
            product[:, groups.rows] = by_group.reshape(len(product), -1, values.shape[2])
        return product

    def times_across(self, values: Floats) -> Floats:
        """Multiply by the rest of H, so that each row gets what the other groups say of it."""
        return np.asarray(self.signed @ (self.factor.mT @ values) - self.times_within(values))


@dataclass(frozen=True)
class Whitened:
    """A batch of sets whose whitened images are `images @ root`."""

    images: Floats
    root: Floats
    covariates: Floats
    contrasts: Contrasts
    is_scaled: bool

    @cached_property
    def kernels(self) -> Kernels:
        """The sets' kernels, whose entries between different groups have a mean of 0 in noise."""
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
        """The kernels with one row for each group, its contrast map. They need one contrast and no covariates."""
        groups, target = self.contrasts.groups, self.contrasts.target[None]
        maps = [(equal.split(target).mT @ equal.split(self.images))[:, :, 0] for equal in groups.by_size]
        return Kernels(np.concatenate(maps, axis=1) @ self.root, np.ones(self.root.shape[2]), groups.as_single_rows)


def whiten(images: Floats, n_features: int, contrasts: Contrasts) -> Whitened:
    """Scale the rows so that a few noisy groups do not decide, and find the matrix that whitens each set.

    `images` are free of the covariates, and have `n_features` independent columns. They are overwritten.
    """
    n_sets, n_rows, _ = images.shape
    lengths = np.sqrt(np.einsum("ijk,ijk->i", images, images) / n_rows)
    images *= divide(np.ones(1), lengths)[:, None, None]
    # A subject's weight follows its own noise a little, which in skewed noise moves the classes' means. That error
    # grows with subjects / features, so the weights are trusted only as far as the features outnumber the subjects.
    trust = min(1, n_features / n_rows) if contrasts.is_between else 1
    is_scaled = n_features >= MIN_FEATURES_TO_SCALE and trust >= _MIN_TRUST
    subject_weights = None
    if is_scaled and contrasts.is_between:
        subject_weights = _subject_weights(images, contrasts.covariates) ** trust

    images = on_smaller_side(images)
    covariates = np.broadcast_to(contrasts.covariates, (n_sets, *contrasts.covariates.shape))
    if is_scaled:
        images, covariates = _scale_rows(images, covariates, subject_weights, n_features, contrasts)

    products = images.mT @ images
    ridge = np.trace(products, axis1=1, axis2=2) / min(n_features, contrasts.freedom) + _JITTER
    products += ridge[:, None, None] * np.eye(images.shape[2])
    root = _inverse_root(products)
    root[lengths == 0] = 0
    return Whitened(images, root, covariates, contrasts, is_scaled)


def _scale_rows(
    images: Floats, covariates: Floats, subject_weights: Floats | None, n_features: int, contrasts: Contrasts
) -> tuple[Floats, Floats]:
    """Scale the rows of images and covariates alike: by the subjects' weights if given, or else group by group."""
    n_columns = images.shape[2]
    joined = np.concatenate([images, covariates], axis=2) if covariates.size else images
    if subject_weights is None:
        _equalise_groups(joined, n_columns, n_features, contrasts)
    else:
        joined *= subject_weights[..., None]
    images, covariates = np.split(joined, [n_columns], axis=2)
    if covariates.size:  # the error of their fit is in every image, and has been scaled with it
        covariates = covariates @ _inverse_root(covariates.mT @ covariates)
        images = project_out(images, covariates)
    return images, covariates


def factor_widths(set_sizes: Ints, contrasts: Contrasts) -> Ints:
    """Count the columns of each set's `Kernels.factor`: its smaller side, and two for each covariate."""
    return np.asarray(np.minimum(set_sizes, contrasts.groups.n_rows) + 2 * contrasts.covariates.shape[1])


def on_smaller_side(images: Floats) -> Floats:
    """Return images that have the same dot products, and at most as many columns as rows."""
    _, n_rows, n_columns = images.shape
    if smaller_side(n_rows, n_columns) is Side.FEATURES:
        return images
    return np.linalg.cholesky(images @ images.mT + _JITTER * np.eye(n_rows))


def _subject_weights(images: Floats, covariates: Floats) -> Floats:
    """Weight each subject by the inverse size of their image about the mean, as (sets, subjects).

    The image's level is left out of its size. It is one number, so it says little about the noise, and would weigh
    down the very subjects in whom a shift of level is plainest. A very noisy subject moves the mean, and so everyone's
    residuals. The fit is therefore reweighted in turn.
    """
    images = images - images.mean(axis=2, keepdims=True)
    squared_lengths = np.vecdot(images, images)

    def weights_for(squared_sizes: Floats) -> Floats:
        floor = _QUIETEST_SUBJECT**2 * np.median(squared_sizes, axis=1, keepdims=True) + _SMALLEST_GROUP**2
        return np.asarray(np.sqrt(floor / np.maximum(squared_sizes, floor)))

    weights = weights_for(squared_lengths)
    for _ in range(_REWEIGHTINGS - 1):
        weighted = covariates.T * np.square(weights)[:, None]
        slopes = np.linalg.inv(weighted @ covariates) @ (weighted @ images)  # (sets, covariates, columns)
        # ‖x − c · slopes‖² is expanded, so that the residual images need not be formed.
        change = np.vecdot(covariates @ (slopes @ slopes.mT) - 2 * images @ slopes.mT, covariates)
        weights = weights_for(squared_lengths + change)
    return weights


def _equalise_groups(joined: Floats, n_columns: int, n_features: int, contrasts: Contrasts) -> None:
    """Give every group's images one size, in place. If unequal noise can harm, also whiten a small group's rows.

    The images are the first `n_columns` of `joined`. The covariates follow them, and are treated as they are.
    """
    images, groups = joined[..., :n_columns], contrasts.groups
    sizes = np.sqrt(groups.sums(np.einsum("ijk,ijk->ij", images, images)) / groups.sizes)
    joined *= 1 / np.maximum(sizes, _SMALLEST_GROUP)[:, groups.of_row, None]
    for equal in contrasts.groups_to_decorrelate:
        values = equal.split(joined)
        # Few features say little about how rows correlate, and undoing chance correlations would cost power.
        mixing = _decorrelation(values[..., :n_columns], ridge=(equal.n_rows + 1) / n_features)
        joined[:, equal.rows] = (mixing @ values).reshape(len(joined), -1, joined.shape[2])


def _decorrelation(images: Floats, ridge: float) -> Floats:
    """Compute (X Xᵀ + ridge · I)^−½ for each group's (…, rows, columns) images X, scaled so that X keeps its size."""
    variances, axes = np.linalg.eigh(images @ images.mT)
    variances = variances.clip(min=_JITTER)
    gains = 1 / (variances + ridge)
    gains *= variances.sum(axis=-1, keepdims=True) / np.vecdot(variances, gains)[..., None]
    return np.asarray((axes * np.sqrt(gains)[..., None, :]) @ axes.mT)


def _covariates_correction(kernels: Kernels, covariates: Floats, freedom: int) -> tuple[Floats, Floats]:
    """Find further columns of the factor, and their signs, that undo what taking off the covariates C did to H.

    That spreads each group's noise to the others, so even unrelated images seem to agree or disagree. For such images,
    I − H − CCᵀ is about F − WWᵀ. Here F ties each group only to itself, and W = FC (CᵀFC)^−½. So H + CCᵀ − WWᵀ is 0
    between groups. F is found by refitting. With no whitening and one covariate, the mean, this would be U-centring
    (Székely and Rizzo 2014).
    """
    ones = np.ones(covariates.shape[2])

    def within_times_covariates(factor: Floats) -> Floats:
        return Kernels(factor, ones, kernels.groups).times_within(covariates)

    unexplained = covariates - kernels.times_within(covariates) - within_times_covariates(covariates)
    mean_leverage = kernels.diagonal.sum(axis=1) / freedom
    W = covariates * np.sqrt(1 - mean_leverage)[:, None, None]  # as it would be if all groups were alike
    for _ in range(_REFITS):
        FC = unexplained + within_times_covariates(W)
        W = FC @ _inverse_root(covariates.mT @ FC)
    return np.concatenate([covariates, W], axis=2), np.concatenate([ones, -ones])


def _inverse_root(matrices: Floats) -> Floats:
    """Find R such that R Rᵀ is the inverse of each positive definite matrix."""
    return _inverse_of_lower(np.linalg.cholesky(matrices)).mT


def _inverse_of_lower(lower: Floats) -> Floats:
    """Invert triangular matrices by halves. NumPy ignores their shape, and SciPy's loop would block other threads."""
    size = lower.shape[-1]
    if size <= _MAX_SIZE_TO_INVERT_WHOLE:
        return np.linalg.inv(lower)
    first, second = slice(size // 2), slice(size // 2, None)
    inverse = np.zeros_like(lower)
    inverse[:, first, first] = _inverse_of_lower(lower[:, first, first])
    inverse[:, second, second] = _inverse_of_lower(lower[:, second, second])
    inverse[:, second, first] = -inverse[:, second, second] @ lower[:, second, first] @ inverse[:, first, first]
    return inverse
