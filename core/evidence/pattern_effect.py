"""How large a region's information is, and how sure its rank by that size is.

Each group's images are projected on the whitened pattern of the other groups. The effect is how well those projections
follow the target: their correlation r with it, or for classes Cohen's d. Intervals come from leaving out each group
in turn (the jackknife), on Fisher's scale.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from ..base.arrays import Floats, Ints, divide
from .contrasts import Contrasts
from .whitening import Kernels

EFFECT_COLUMNS = ("pattern_effect", "pattern_effect_low", "pattern_effect_high", "rank_low", "rank_high")
_LARGEST_R = 0.9999


@dataclass(frozen=True)
class PatternEffects:
    """Each region's effect and the 95% intervals of it and of its rank, all (regions,). Rank 1 is the largest."""

    effect: Floats
    low: Floats
    high: Floats
    rank_low: Floats
    rank_high: Floats

    def columns(self) -> dict[str, Floats]:
        """Return the arrays by their names in regions.tsv."""
        values = self.effect, self.low, self.high, self.rank_low, self.rank_high
        return dict(zip(EFFECT_COLUMNS, values, strict=True))


class Projections:
    """What each group's projections add to the correlation, as (regions, groups). The region test fills it in."""

    def __init__(self, n_regions: int, contrasts: Contrasts) -> None:
        self.contrasts = contrasts
        self.products, self.squares = np.zeros((2, n_regions, len(contrasts.groups.sizes)))

    def add(self, regions: Ints, kernels: Kernels) -> None:
        """Project each group on the others' pattern in these regions, and record its sums."""
        target, groups = self.contrasts.target, self.contrasts.groups
        leverages = groups.sums(kernels.diagonal) / self.contrasts.group_freedom
        # Dividing by 1 − leverage gives what a ridge regression without the group would predict for it.
        projections = divide(kernels.times_across(target[None]), 1 - leverages[:, groups.of_row, None])
        self.products[regions] = groups.sums(np.vecdot(projections, target))
        self.squares[regions] = groups.sums(np.vecdot(projections, projections))

    def effects(self, z: Floats, are_people: bool) -> PatternEffects:
        """Estimate the effects and their intervals.

        `z` is the region test's. If the units `are_people`, then groups are sites, and people are not paired.
        """
        contrasts = self.contrasts
        target_squares = contrasts.groups.sums(np.vecdot(contrasts.target, contrasts.target)[None])
        total_products = self.products.sum(axis=1, keepdims=True)
        total_squares = self.squares.sum(axis=1, keepdims=True)
        total_target = target_squares.sum(axis=1, keepdims=True)
        noise_sd = 1 / np.sqrt(contrasts.freedom * contrasts.target.shape[1])

        # Where all maps nearly cancel, the others' pattern is the opposite of each group's own map, and r would be far
        # below 0. So a negative r is no lower than z alone implies.
        floor = np.minimum(z, 0) * np.sqrt(2) * noise_sd
        estimate = np.maximum(_fisher_z(total_products, total_squares, total_target)[:, 0], floor)
        estimate[z == 0] = 0

        left_out = _fisher_z(
            total_products - self.products, total_squares - self.squares, total_target - target_squares
        )
        left_out = left_out[:, target_squares[0] > 1e-12]
        n_groups = left_out.shape[1]
        deviations = (left_out - left_out.mean(axis=1, keepdims=True)) * np.sqrt((n_groups - 1) / n_groups)
        # Each group also helps to make the others' pattern. That adds at most the variance of r in noise, which the
        # jackknife does not see. Nor may a few groups that agree by luck give less than the least that theory allows.
        sds = np.sqrt(np.maximum(np.vecdot(deviations, deviations), noise_sd**2 / 2) + noise_sd**2)

        on_fishers_scale = add_intervals(estimate, sds, deviations, np.full(len(z), max(n_groups - 1, 1)))
        return replace(
            on_fishers_scale,
            effect=self._to_reported_scale(estimate, are_people),
            low=self._to_reported_scale(on_fishers_scale.low, are_people),
            high=self._to_reported_scale(on_fishers_scale.high, are_people),
        )

    def _to_reported_scale(self, fisher: Floats, are_people: bool) -> Floats:
        """Turn Fisher's z into r for regression, and else into the d of two classes, paired within runs or subjects."""
        contrasts = self.contrasts
        if not contrasts.exchangeability.targets.task.categorical:
            return np.tanh(fisher)
        variance = contrasts.coded_squares / (contrasts.target.shape[1] * (contrasts.group_freedom.sum() - 1))
        is_paired = not (contrasts.is_between or are_people)
        bounded = np.clip(fisher, -np.arctanh(_LARGEST_R), np.arctanh(_LARGEST_R))
        return np.asarray(np.sinh(bounded) * np.sqrt((1 if is_paired else 2) / variance))


def add_intervals(estimate: Floats, sds: Floats, deviations: Floats, freedom: Ints) -> PatternEffects:
    """Add Student's intervals, and intervals of their ranks, to (regions,) estimates with these SDs and freedom.

    A region's rank lies behind all that are clearly stronger, and before all that are clearly weaker, each by a
    one-sided test. `deviations` (regions, groups) says how each group moves the estimates, and so how their errors go
    together.
    """
    t, one_sided = special.stdtrit(freedom, 0.975), special.stdtrit(freedom, 0.95)
    directions = divide(deviations, np.linalg.norm(deviations, axis=1, keepdims=True))
    shared_freedom = np.minimum.outer(freedom, freedom)
    shrinkage = 1 - 1 / np.sqrt(shared_freedom)  # among few groups, correlations are mostly chance
    correlations = directions @ directions.T * shrinkage
    variances = sds[:, None] ** 2 + sds**2 - 2 * correlations * np.outer(sds, sds)
    margins = np.maximum.outer(one_sided, one_sided) * np.sqrt(variances.clip(min=0))
    beats = estimate[:, None] - estimate > margins  # [i, j]: region i is clearly stronger than region j
    rank_low = 1.0 + beats.sum(axis=0)
    rank_high = float(len(estimate)) - beats.sum(axis=1)
    return PatternEffects(estimate, estimate - t * sds, estimate + t * sds, rank_low, rank_high)


def _fisher_z(products: Floats, squares: Floats, target_squares: Floats) -> Floats:
    """Compute Fisher's z of the correlation that has these sums of products and of squares."""
    r = divide(products, np.sqrt(np.abs(squares * target_squares)))
    return np.asarray(np.arctanh(r.clip(-_LARGEST_R, _LARGEST_R)))
