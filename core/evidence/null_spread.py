"""The SD that the region test's statistic has in noise, worked out from the kernels and not from draws.

With w the target's variance in each row, let M_g = Σ w H_gh H_hg over the groups h other than g. Over all permutations
the statistic's variance is 2cτ, for c contrasts and τ = Σ w trace(M_g).

But a target that leans on noisy units varies more than one that leans on quiet ones. So each draw is divided by an SD
of its own, which keeps the test's level where one class is noisier or has longer blocks (Chung and Romano 2013). Let
N_g be H_gg, scaled to the trace of M_g. A target y has V = Σ y_gᵀ N_g y_g, which is τI on average, and its SD is taken
to be in proportion to the Frobenius norm of V. M_g itself would count an effect that the groups share as noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Floats, divide, mean_by
from .contrasts import Contrasts
from .whitening import Kernels

_ROUNDING = 1e-12
_CAUTION = 0.15  # chosen in real noise, for designs of three to six groups
# A slope widens the SD by (kurtosis − 1) r². With heavy tails a few subjects decide, and that allowance is withdrawn.
_KURTOSES, _ALLOWANCES = (1, 3, 4, 7), (0, 2, 2, 0)
_MIN_VARIANCE_LEFT = 0.1  # of a row's variance, once the covariates are fitted
_MIN_RELATIVE_SD = 1e-3  # of the average SD: a draw with less holds mostly rounding error


@dataclass(frozen=True)
class SpreadTerms:
    """What `NullSpread` keeps of some sets' kernels."""

    inverse_sds: Floats  # (sets,) of the average target; 0 for a set that does not vary
    noise: Floats  # (sets, pairs) N / τ for the groups' `pairs_within`
    noise_and_effect: Floats  # the same of M, where it is needed


class NullSpread:
    """The formulas above for one design, which turn the statistic into z."""

    def __init__(self, contrasts: Contrasts) -> None:
        self.contrasts, self.pairs = contrasts, contrasts.groups.pairs_within
        self.directions, self.to_norm = _class_directions(contrasts)
        self.is_cautious = not (contrasts.weighs_units_alike or contrasts.flips_signs)
        self.allows_for_slope = (
            contrasts.is_between and contrasts.flips_signs and not contrasts.exchangeability.targets.classes
        )

    def terms(self, kernels: Kernels) -> SpreadTerms:
        """Compute τ, N and M for a batch of sets, as far as the design needs them."""
        contrasts, groups, pairs = self.contrasts, kernels.groups, kernels.groups.pairs_within
        w = np.ones(groups.n_rows) if contrasts.swaps_classes else contrasts.target_variances
        M = groups.dot_products_within(kernels.times_across(w[:, None] * kernels.factor), kernels.signed)
        M_diagonal = M[:, pairs.first == pairs.second]
        tau = M_diagonal @ w
        tau[tau < _ROUNDING * contrasts.target_variances.mean() ** 2] = 0
        inverse_sds = divide(np.ones(1), np.sqrt(2 * contrasts.target.shape[1] * tau)).astype(np.float32)

        unused = np.empty((len(tau), 0), np.float32)
        if contrasts.weighs_units_alike:
            return SpreadTerms(inverse_sds, unused, unused)
        trace_ratios = divide(groups.sums(M_diagonal), groups.sums(kernels.diagonal))
        N = kernels.entries_within * trace_ratios[:, groups.of_row[pairs.first]]
        noise_and_effect = self._restore_hidden_noise(M, tau) if self.is_cautious else unused
        return SpreadTerms(inverse_sds, self._restore_hidden_noise(N, tau), noise_and_effect)

    def standardise(self, terms: SpreadTerms, sums: Floats, targets: Floats) -> Floats:
        """Turn the (sets, draws) statistics of (contrasts, rows, draws) targets into z, in place."""
        sums *= terms.inverse_sds[:, None]
        if not self.contrasts.weighs_units_alike:
            relative_sds = self._relative_sds(terms.noise, targets)
            if self.allows_for_slope:
                relative_sds /= _widening_by_slope(sums, targets[0])
            sums /= relative_sds
        return sums

    def mark_down(self, terms: SpreadTerms, z: Floats, observed: Floats) -> Floats:
        """Lower the (sets,) observed z where its SD is in doubt.

        A few groups tell that SD only roughly, and no sign flips back it up. So the further M says that it lies from
        the average one, the more z is marked down.
        """
        if not self.is_cautious:
            return z
        relative_sds = self._relative_sds(terms.noise_and_effect, observed)[:, 0]
        return np.minimum(z, z / np.maximum(relative_sds, 1 / relative_sds) ** _CAUTION)

    def _restore_hidden_noise(self, entries: Floats, tau: Floats) -> Floats:
        """Divide entries by τ, and give back what centring and the covariates' fit hid of each row's noise."""
        pairs, covariates = self.pairs, self.contrasts.covariates
        entries = divide(entries * pairs.counts, tau[:, None])
        end = len(pairs)
        large_groups = [equal for equal in self.contrasts.groups.by_size if equal.is_large]
        for equal in reversed(large_groups):  # their rows are centred units, each with a share of the others' noise
            n = equal.n_rows
            start = end - equal.n_groups * n
            mixed = entries[:, start:end].reshape(len(entries), -1, n)
            unmixed = (mixed - mixed.mean(axis=2, keepdims=True) / (n - 1)) * n / (n - 2)
            entries[:, start:end] = unmixed.reshape(len(entries), -1)
            end = start
        variance_left = (1 - np.vecdot(covariates, covariates)).clip(min=_MIN_VARIANCE_LEFT)
        weights = variance_left.mean() ** 2 / (variance_left[pairs.first] * variance_left[pairs.second])
        return np.asarray(np.multiply(entries, weights, dtype=np.float32))

    def _relative_sds(self, entries: Floats, targets: Floats) -> Floats:
        """Compute each target's SD over the average one, as (sets, draws)."""
        if len(targets) == 1:
            relative_sds = entries @ self.pairs.products(targets)[0]
        else:
            by_class = self.pairs.products(np.tensordot(self.directions, targets, axes=1))
            parts_of_v = entries @ np.tensordot(self.to_norm, by_class, axes=1)
            relative_sds = np.sqrt(np.einsum("ijk,ijk->jk", parts_of_v, parts_of_v) / len(targets))
        return np.asarray(np.maximum(relative_sds, _MIN_RELATIVE_SD, out=relative_sds))


def _widening_by_slope(plain_z: Floats, targets: Floats) -> Floats:
    """Estimate the (sets, draws) relative SD that a real slope gives in even noise, for (subjects, draws) targets.

    A slope makes the images large where the target is extreme, which looks like more noise there. Left in, that would
    cap z at a third of the subjects, and a small study could show no effect however strong.
    """
    n_subjects, squares = len(targets), np.square(targets)
    kurtosis = n_subjects * np.square(squares).sum(axis=0) / np.square(squares.sum(axis=0))
    explained = np.clip(plain_z * np.float32(np.sqrt(2) / n_subjects), 0, 1)  # r², for one feature
    return np.asarray(1 + np.interp(kurtosis, _KURTOSES, _ALLOWANCES).astype(np.float32) * explained)


def join_terms(batches: Sequence[SpreadTerms]) -> SpreadTerms:
    """Join the terms of several batches of sets."""
    return SpreadTerms(
        np.concatenate([batch.inverse_sds for batch in batches]),
        np.vstack([batch.noise for batch in batches]),
        np.vstack([batch.noise_and_effect for batch in batches]),
    )


def _class_directions(contrasts: Contrasts) -> tuple[Floats, Floats]:
    """Find each class's direction d as (classes, contrasts), and a matrix that turns all dᵀVd into parts of V's norm.

    That is as many numbers as there are classes, where V has their square.
    """
    if contrasts.target.shape[1] == 1:
        return np.ones((1, 1), np.float32), np.ones((1, 1), np.float32)
    directions = mean_by(contrasts.exchangeability.y, contrasts.unit_target)
    directions = divide(directions, np.linalg.norm(directions, axis=1, keepdims=True))
    overlaps, axes = np.linalg.eigh(np.square(directions @ directions.T))
    is_used = overlaps > 1e-3
    to_norm = (axes[:, is_used] / np.sqrt(overlaps[is_used])).T
    return directions.astype(np.float32), to_norm.astype(np.float32)
