"""How well a fixed model's responses put two classes in order, where it has no threshold to classify them by."""

from dataclasses import replace

import numpy as np
from scipy import special

from ..base.arrays import Bools, Floats, Ints, mean_ranks, recode
from ..fitting.crossval import Tested
from .exchangeability import Exchangeability
from .forced_choice import CHANCE, forced_choice
from .intervals import Z_975, wilson_interval
from .performance import Performance


def assess_ordering(responses: Tested) -> Performance:
    """Compute the area under the ROC curve, and any forced choice, which then decides whether it is above chance.

    Nothing was trained on these samples, so the intervals need not allow for shared training.
    """
    targets, tested = responses.targets, responses.tested
    groups = targets.groups[tested] if np.ptp(targets.groups[tested]) else targets.blocks[tested]
    area, interval = _area_with_interval(responses.decisions[:, 0], targets.y[tested] == 0, recode(groups))
    forced = forced_choice(targets, tested, responses.decisions)
    forced = forced and replace(forced, shares_training=False)
    lowest = forced.interval[0] if forced else interval[0]
    is_tied_to_time = targets.timed and Exchangeability(targets.take(tested)).fixed_order
    above = round(lowest, 2) > CHANCE and not is_tied_to_time
    return Performance(area, interval, CHANCE, len(np.unique(groups)), forced, above, is_tied_to_time)


def _area_with_interval(values: Floats, is_first: Bools, groups: Ints) -> tuple[float, tuple[float, float]]:
    """Compute the area, and Wilson's interval for DeLong's variance with its terms summed within groups.

    It is never narrower than for independent samples of classes that do not differ.
    """
    ranks, placements = mean_ranks(values), np.empty(len(values))
    n_first, n_second = is_first.sum(), (~is_first).sum()
    placements[is_first] = (ranks[is_first] - mean_ranks(values[is_first])) / n_second
    placements[~is_first] = 1 - (ranks[~is_first] - mean_ranks(values[~is_first])) / n_first
    area, n_groups = float(placements[is_first].mean()), groups.max() + 1
    if n_groups < 2:
        return area, (0.0, 1.0)

    by_group = np.bincount(groups, (placements - area) / np.where(is_first, n_first, n_second))
    variance = (by_group**2).sum() * n_groups / (n_groups - 1)
    binomial_variance = area * (1 - area)
    by_groups = special.stdtrit(n_groups - 1, 0.975) ** 2 * variance / binomial_variance if binomial_variance else 0
    by_chance = Z_975**2 * (n_first + n_second + 1) / (3 * n_first * n_second)
    return area, wilson_interval(area, max(by_groups, by_chance), shares_training=False)
