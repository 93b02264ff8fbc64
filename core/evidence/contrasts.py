"""The images and the target as the region test sees them: one row for each unit, free of group means and confounds.

Permuting units is exact only if they are alike under the null. They are not where one class is noisier, or has
longer blocks, so the units are first made more alike here. Nothing that is done to the images depends on which unit
has which label, so a permutation test that was exact stays so.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import linalg

from regionlens.core.base.arrays import Floats, Ints, divide, mean_by, one_hot, sum_by
from regionlens.core.evidence.exchange import Exchange
from regionlens.core.evidence.whitening import inverse_root, whitening
from regionlens.core.fitting.features import Features

_ROUNDING = 1e-20  # a sum of squares that has shrunk by this factor holds only rounding error
_RANK_TOLERANCE = 1e-9
_MIN_CLASS = 5  # subjects, where they are set against a larger class
_REWEIGHTINGS = 5
_QUIETEST = 0.5  # of the median SD: with few voxels a subject can lie near the mean by chance, and must not dominate


class Contrasts:
    """What designs within groups and between subjects share.

    Targets come in stacks of shape (units, contrasts, draws), where k classes have k − 1 contrasts.
    """

    groups: Ints  # (units,) the statistic pairs units of different groups, and a flip turns a whole group

    def __init__(self, features: Features, exchange: Exchange) -> None:
        self.features, self.exchange = features, exchange
        covariates = exchange.targets.covariates[:, 1:]
        self.confounds = self.units(divide(covariates - covariates.mean(axis=0), covariates.std(axis=0)))
        self.basis = linalg.orth(np.hstack([one_hot(exchange.strata), self.confounds]), rcond=_RANK_TOLERANCE)
        coded = exchange.coded
        if exchange.targets.task.categorical:  # k − 1 orthonormal contrasts hold all that k indicators do, once centred
            coded = coded @ linalg.helmert(coded.shape[1]).T
        self.target = _residuals(coded / coded.std(), self.basis)  # (units, contrasts)

    def obstacle(self) -> str | None:
        if np.abs(self.target).max() < 1e-7:
            return "The confounds explain the target completely, so nothing of it is left to test."
        return None

    def units(self, values: Floats) -> Floats:
        """(units, columns) from (samples, columns)."""
        raise NotImplementedError

    def kernel(self, region: int) -> Floats:
        """(units, units) dot products over the region's voxels, on no particular scale."""
        raise NotImplementedError

    def permuted(self, orders: Ints) -> Floats:
        """A stack of targets, from (draws, units) permutations."""
        raise NotImplementedError

    def flipped(self, signs: Floats) -> Floats:
        """A stack of targets, from (draws, groups) signs."""
        raise NotImplementedError

    def unit_images(self) -> Floats:
        """(units, features) the residuals that the kernels are made of, as float32 of order 1."""
        images = np.hstack([self._residual_images(block) for _, block in self.features.blocks()], dtype=np.float32)
        return divide(images, np.abs(images).max()).astype(np.float32)

    def voxel_terms(self, images: Floats) -> Callable[[Floats], Floats]:
        """A function from a stack of targets to (features, draws) terms, whose sum over a region is its statistic."""
        raise NotImplementedError

    def _residual_images(self, block: Floats) -> Floats:
        return _residuals(self.units(block), self.basis)

    def _moved(self, orders: Ints) -> Floats:
        return np.moveaxis(self.target[orders.T], 1, 2)

    def _gram(self, region: int) -> Floats:
        """The kernel of the units' residuals, with a mean diagonal of 1; or 0 if the region has nothing left."""
        gram, before = np.zeros((len(self.basis), len(self.basis))), 0.0
        for _, block in self.features.region_blocks(region):
            residuals = _residuals(self.units(block), self.basis)
            gram += residuals @ residuals.T
            before += float(np.vdot(block, block))
        if gram.trace() <= _ROUNDING * before:
            return np.zeros_like(gram)
        return np.asarray(gram / gram.diagonal().mean())


class WithinGroups(Contrasts):
    """Each run or subject holds several values of the target. With `whiten`, its units are made alike in noise."""

    def __init__(self, features: Features, exchange: Exchange, whiten: bool) -> None:
        super().__init__(features, exchange)
        self.groups, self.whiten = exchange.strata, whiten

    def units(self, values: Floats) -> Floats:
        """Each unit's sum, after centring the samples within their group."""
        unit, strata = self.exchange.unit, self.exchange.strata
        if not values.shape[1]:
            return np.empty((len(strata), 0))
        sums, sizes = sum_by(unit, values), np.bincount(unit)
        group_means = sum_by(strata, sums) / np.bincount(strata, sizes)[:, None]
        return sums - sizes[:, None] * group_means[strata]

    def kernel(self, region: int) -> Floats:
        gram = self._gram(region)
        if not self.whiten:
            return gram
        operator = np.zeros_like(gram)
        for members in self._members:
            own = members[:, :, None], members[:, None, :]
            operator[own] = whitening(gram[own], int(self.features.regions.sizes[region]))
        whitened = operator @ gram @ operator.T
        if not self.confounds.size:
            return np.asarray(whitened)
        # The error of the confounds' fit is common to all groups, so it must be taken off as whitening has shaped it.
        return _both_sides(whitened, linalg.orth(operator @ self.confounds, rcond=_RANK_TOLERANCE))

    def permuted(self, orders: Ints) -> Floats:
        return _unit_length(_residuals(self._moved(orders), self.basis))

    def flipped(self, signs: Floats) -> Floats:
        turned = self.target[:, :, None] * signs.T[self.groups, None]
        return _unit_length(_residuals(turned, self.basis))

    def group_maps(self, images: Floats) -> Floats:
        """(groups, contrasts, features) each group's contrast maps."""
        target = self.target.astype(np.float32)
        return np.array([target[self.groups == g].T @ images[self.groups == g] for g in range(self.groups.max() + 1)])

    def voxel_terms(self, images: Floats) -> Callable[[Floats], Floats]:
        members = [np.flatnonzero(self.groups == group) for group in range(self.groups.max() + 1)]
        by_group = [images[own].T for own in members]

        def terms(stack: Floats) -> Floats:
            pairs = np.zeros((images.shape[1], stack.shape[2]), np.float32)
            for targets in stack.astype(np.float32).transpose(1, 0, 2):
                earlier = np.zeros_like(pairs)
                for own, values in zip(members, by_group, strict=True):
                    maps = values @ targets[own]
                    pairs += earlier * maps
                    earlier += maps
            return pairs

        return terms

    @cached_property
    def _members(self) -> list[Ints]:
        """(groups, units) positions for each size of group, so that groups of one size are whitened together."""
        sizes = np.bincount(self.groups)
        by_group = np.argsort(self.groups, kind="stable")
        return [by_group[sizes[self.groups[by_group]] == size].reshape(-1, size) for size in np.unique(sizes)]


class BetweenSubjects(Contrasts):
    """Each subject has one value of the target and one mean image, both weighted by the inverse of its noise."""

    def __init__(self, features: Features, exchange: Exchange) -> None:
        super().__init__(features, exchange)
        self.groups = np.arange(len(exchange.y))

    def obstacle(self) -> str | None:
        subjects, covariates = self.basis.shape
        if subjects < covariates + 3:
            return f"{subjects} subjects are too few for it."
        if self.exchange.targets.task.categorical:
            second, largest = np.sort(np.bincount(self.exchange.y))[-2:]
            # The small class's few signs would decide every flip, and not even a huge effect could be found.
            if second < _MIN_CLASS and largest > second + 1:
                return (
                    f"With {second} against {largest} subjects, a difference between the classes cannot be told "
                    f"from more noise in the smaller one. It needs at least {_MIN_CLASS} subjects."
                )
        return super().obstacle()

    def units(self, values: Floats) -> Floats:
        """Each subject's mean."""
        return mean_by(self.exchange.unit, values) if values.shape[1] else np.empty((len(self.exchange.y), 0))

    def kernel(self, region: int) -> Floats:
        weighted = self._gram(region) * np.outer(self._weights, self._weights)
        kernel = _both_sides(weighted, self._weighted_basis)
        # U-centring (Székely and Rizzo 2014), for any covariates: take off the share of each subject's
        # own variance that residualising spread to the others, which leaves the diagonal 0.
        own_variances = self._unmixing @ kernel.diagonal()
        return kernel - _both_sides(np.diag(own_variances), self._weighted_basis)

    def permuted(self, orders: Ints) -> Floats:
        weighted = self._moved(orders) * self._weights[:, None, None]
        return _orthonormal(_residuals(weighted, self._weighted_basis))

    def flipped(self, signs: Floats) -> Floats:
        observed = self.permuted(self.groups[None])
        return _orthonormal(_residuals(observed * signs.T[:, None], self._weighted_basis))

    def voxel_terms(self, images: Floats) -> Callable[[Floats], Floats]:
        own_variances = self._unmixing.astype(np.float32) @ images**2  # U-centring, as in `kernel`

        def terms(stack: Floats) -> Floats:
            targets = stack.astype(np.float32)
            squares = sum((images.T @ own) ** 2 for own in targets.transpose(1, 0, 2))
            return np.asarray(squares - own_variances.T @ (targets**2).sum(axis=1))

        return terms

    def _residual_images(self, block: Floats) -> Floats:
        return _residuals(super()._residual_images(block) * self._weights[:, None], self._weighted_basis)

    @cached_property
    def _weights(self) -> Floats:
        """(subjects,) the inverse of each one's residual SD, in which every region counts alike.

        A very noisy subject moves the mean, and so everyone's residuals. The fit is therefore reweighted in turn.
        """
        pooled = sum(self.features.workers.threads(self._gram, self.features.regions.named))
        weights = np.ones(len(self.basis))
        for _ in range(_REWEIGHTINGS if np.any(pooled) else 0):
            basis = np.linalg.qr(self.basis * weights[:, None])[0]
            weighted_variances = _both_sides(pooled * np.outer(weights, weights), basis).diagonal()
            # A fit leans towards its heavy subjects, and would otherwise make them heavier still.
            freedom = 1 - (basis**2).sum(axis=1)
            sds = np.sqrt(divide(np.abs(weighted_variances), freedom * (freedom > _RANK_TOLERANCE))) / weights
            usual = np.median(sds[sds > _RANK_TOLERANCE])  # a subject whom the confounds fit exactly has none
            weights = usual / np.maximum(sds, _QUIETEST * usual)
        return weights

    @cached_property
    def _weighted_basis(self) -> Floats:
        return np.linalg.qr(self.basis * self._weights[:, None])[0]

    @cached_property
    def _unmixing(self) -> Floats:
        """From the variances of the residuals to those of the subjects, which residualising has mixed."""
        residualising = _residuals(np.eye(len(self.basis)), self._weighted_basis)
        return np.asarray(linalg.pinvh(residualising**2, rtol=_RANK_TOLERANCE))


def _residuals(values: Floats, basis: Floats) -> Floats:
    """`values` (units, …) less their projection on the orthonormal columns of `basis`."""
    columns = values.reshape(len(values), -1)
    return np.asarray(columns - basis @ (basis.T @ columns)).reshape(values.shape)


def _both_sides(kernel: Floats, basis: Floats) -> Floats:
    """The kernel of the residuals, from that of the images."""
    return _residuals(_residuals(kernel, basis).T, basis)


def _unit_length(stack: Floats) -> Floats:
    lengths = np.sqrt((stack**2).sum(axis=(0, 1)))
    return divide(stack, lengths * (lengths > _RANK_TOLERANCE))


def _orthonormal(stack: Floats) -> Floats:
    """Each draw's contrasts made orthonormal, so that a small class counts as much as a large one."""
    by_draw = np.ascontiguousarray(stack.transpose(2, 1, 0))  # (draws, contrasts, units)
    products = by_draw @ by_draw.transpose(0, 2, 1)
    return np.asarray(inverse_root(products) @ by_draw).transpose(2, 1, 0)
