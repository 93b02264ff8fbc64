"""Forced choice: in a held-out group, how often the positive class's map gets the higher decision value.

A person's baseline cancels, so this can find what accuracy misses.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..base.arrays import Floats, Ints, mean_ranks, recode
from ..data.targets import Targets
from .intervals import Z_975, wilson_interval

CHANCE = 0.5


@dataclass(frozen=True)
class ForcedChoice:
    """The forced-choice accuracy in each group that holds both classes."""

    by_group: Floats  # the share of each group's pairs that are in the right order; a tie counts as half
    variances: Floats  # of each share under chance, as a multiple of that of one pair
    shares_training: bool = True  # whether the models that predicted the groups were trained on each other

    @property
    def score(self) -> float:
        return float(self.by_group.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval: doubled in variance if folds share training data, and never narrower than by chance."""
        n_groups, binomial_variance = len(self.by_group), self.score * (1 - self.score)
        by_chance = Z_975**2 * self.variances.sum() / n_groups**2
        between_groups = 0.0
        if binomial_variance:
            t = special.stdtrit(n_groups - 1, 0.975)
            between_groups = t**2 * self.by_group.var(ddof=1) / n_groups / binomial_variance
        return wilson_interval(self.score, max(between_groups, by_chance), self.shares_training)


def forced_choice(targets: Targets, tested: Ints, decisions: Floats) -> ForcedChoice | None:
    """Score the forced choice, from the held-out samples `tested` and their decision values.

    Returns None unless the samples are maps of two classes, and at least half of the tested groups hold both.
    """
    if len(targets.classes) != 2 or targets.timed or targets.is_between_groups:
        return None
    groups, is_first = recode(targets.groups[tested]), targets.y[tested] == 0
    n_first, n_second = np.bincount(groups, is_first), np.bincount(groups, ~is_first)
    n_pairs = n_first * n_second
    if np.count_nonzero(n_pairs) < max(2, len(n_pairs) / 2):
        return None
    # Mann and Whitney's U in each group, from ranks that are sorted by group first.
    ranks = mean_ranks(groups * len(tested) + recode(decisions[:, 0]))
    n_earlier = np.cumsum(n_first + n_second) - n_first - n_second
    rank_sums = np.bincount(groups, np.where(is_first, ranks, 0))
    wins = rank_sums - n_first * (n_earlier + (n_first + 1) / 2)
    has_both = n_pairs > 0
    variances = (n_first + n_second + 1)[has_both] / (3 * n_pairs[has_both])
    return ForcedChoice(wins[has_both] / n_pairs[has_both], variances)
