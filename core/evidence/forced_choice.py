"""Forced choice: in a held-out group, how often the positive class's map gets the higher decision value.

A person's baseline cancels, so this can find what accuracy misses.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..base.arrays import Floats, Ints, mean_ranks, recode
from ..data.targets import Targets
from .intervals import Z, wilson

CHANCE = 0.5


@dataclass(frozen=True)
class ForcedChoice:
    by_group: Floats  # the share of each group's pairs that are in the right order; a tie counts as half
    variances: Floats  # of each share under chance, as a multiple of that of one pair

    @property
    def score(self) -> float:
        return float(self.by_group.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """As for accuracy: doubled in variance since folds share training data, and never narrower than by chance."""
        n, spread = len(self.by_group), self.score * (1 - self.score)
        between_groups = special.stdtrit(n - 1, 0.975) ** 2 * self.by_group.var(ddof=1) / n / spread if spread else 0
        return wilson(self.score, max(between_groups, Z**2 * self.variances.sum() / n**2))


def forced_choice(targets: Targets, tested: Ints, decisions: Floats) -> ForcedChoice | None:
    """None unless the samples are maps of two classes, and at least half of the tested groups hold both."""
    if len(targets.classes) != 2 or targets.timed or targets.between:
        return None
    groups, is_first = recode(targets.groups[tested]), targets.y[tested] == 0
    firsts, seconds = np.bincount(groups, is_first), np.bincount(groups, ~is_first)
    pairs = firsts * seconds
    if np.count_nonzero(pairs) < max(2, len(pairs) / 2):
        return None
    # Mann and Whitney's U in each group, from ranks that are sorted by group first.
    ranks = mean_ranks(groups * len(tested) + recode(decisions[:, 0]))
    earlier = np.cumsum(firsts + seconds) - firsts - seconds
    wins = np.bincount(groups, ranks * is_first) - firsts * (earlier + (firsts + 1) / 2)
    held = pairs > 0
    return ForcedChoice(wins[held] / pairs[held], (firsts + seconds + 1)[held] / (3 * pairs[held]))
