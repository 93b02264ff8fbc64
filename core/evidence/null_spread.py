"""The SD that the region test's statistic has in noise, worked out from the kernels and not from draws.

A target that leans on noisy units varies more than one that leans on quiet ones. So each draw is divided by an SD of
its own. That keeps the test's level where one class is noisier, or has longer blocks (Chung and Romano 2013).

With w the target's variance in each row, let M_g = Σ w H_gh H_hg over the other groups h. The statistic's variance is
2cτ on average, for c contrasts and τ = Σ w trace(M_g). A target y has V = Σ y_gᵀ M_g y_g, which is τI on average, and
its SD is taken to be in proportion to the Frobenius norm of V.
"""

from dataclasses import dataclass

import numpy as np

from regionlens.core.base.arrays import Floats, divide, mean_by
from regionlens.core.evidence.contrasts import Contrasts
from regionlens.core.evidence.whitening import Kernels

_ROUNDING = 1e-12
_CAUTION = 0.15  # chosen in real noise, for designs of three to six groups
_LEAST_LEFT = 0.1
_SMALLEST = 1e-3  # of the average SD: a draw with less holds mostly rounding error


@dataclass(frozen=True)
class SpreadTerms:
    inverse_sds: Floats  # (sets,) of the average target; 0 for a set that does not vary
    entries: Floats  # (sets, pairs) M / τ for the groups' `pairs_within`

    @classmethod
    def of(cls, kernels: Kernels, contrasts: Contrasts) -> "SpreadTerms":
        groups, variances = contrasts.groups, contrasts.target_variances
        pairs = groups.pairs_within
        entries = groups.dot_products_within(kernels.across(variances[:, None] * kernels.factor), kernels.signed)
        tau = entries @ np.where(pairs.first == pairs.second, variances[pairs.first], 0)
        tau[tau < _ROUNDING * variances.mean() ** 2] = 0

        # Centring a large group has spread each unit's noise to its others, which is undone here.
        end = len(pairs)
        for same in reversed([same for same in groups.by_size if same.is_large]):
            n, start = same.n_rows, end - same.n_groups * same.n_rows
            mixed = entries[:, start:end].reshape(len(entries), -1, n)
            unmixed = (mixed - mixed.mean(axis=2, keepdims=True) / (n - 1)) * n / (n - 2)
            entries[:, start:end], end = unmixed.reshape(len(entries), -1), start

        # The confounds' fit leans towards rows of high leverage, and so hides some of their noise.
        left = (1 - np.vecdot(contrasts.covariates, contrasts.covariates)).clip(min=_LEAST_LEFT)
        entries *= left.mean() ** 2 / (left[pairs.first] * left[pairs.second])

        inverse_sds = divide(np.ones(1), np.sqrt(2 * contrasts.target.shape[1] * tau))
        return cls(inverse_sds.astype(np.float32), divide(entries * pairs.counts, tau[:, None]).astype(np.float32))


class NullSpread:
    def __init__(self, terms: list[SpreadTerms], contrasts: Contrasts) -> None:
        self.contrasts = contrasts
        self.inverse_sds = np.concatenate([part.inverse_sds for part in terms])[:, None]
        self.entries = np.vstack([part.entries for part in terms])
        self.directions, self.to_norm = _class_directions(contrasts)

    def standardise(self, sums: Floats, targets: Floats, is_observed: bool = False) -> Floats:
        """Turn the (sets, draws) statistics of a stack of targets into z, in place."""
        sums *= self.inverse_sds
        if self.contrasts.weighs_units_alike:
            return sums
        relative_sds = self._relative_sds(targets)
        sums /= relative_sds
        if is_observed and not self.contrasts.flips_signs:
            # Few groups tell the SD only roughly, and no sign flips back it up. So the further it lies from the
            # average one, the more the observed z is marked down.
            sums[sums > 0] /= np.maximum(relative_sds, 1 / relative_sds)[sums > 0] ** _CAUTION
        return sums

    def _relative_sds(self, targets: Floats) -> Floats:
        """(sets, draws) each target's SD over the average one."""
        pairs, n_contrasts = self.contrasts.groups.pairs_within, len(targets)
        if n_contrasts == 1:
            relative_sds = self.entries @ pairs.products(targets)[0]
        else:
            by_class = pairs.products(np.tensordot(self.directions, targets, axes=1))
            parts_of_v = self.entries @ np.tensordot(self.to_norm, by_class, axes=1)
            relative_sds = np.sqrt(np.einsum("ijk,ijk->jk", parts_of_v, parts_of_v) / n_contrasts)
        return np.asarray(np.maximum(relative_sds, _SMALLEST, out=relative_sds))


def _class_directions(contrasts: Contrasts) -> tuple[Floats, Floats]:
    """(classes, contrasts) each class's direction d; and a matrix that turns all dᵀVd into parts of V's norm.

    That is as many numbers as there are classes, where V has their square.
    """
    if contrasts.target.shape[1] == 1:
        return np.ones((1, 1), np.float32), np.ones((1, 1), np.float32)
    directions = mean_by(contrasts.exchange.y, contrasts.unit_target)
    directions = divide(directions, np.linalg.norm(directions, axis=1, keepdims=True))
    overlaps, axes = np.linalg.eigh(np.square(directions @ directions.T))
    kept = overlaps > 1e-3
    return directions.astype(np.float32), (axes[:, kept] / np.sqrt(overlaps[kept])).T.astype(np.float32)
