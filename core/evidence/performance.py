"""How well held-out samples were predicted, and whether that is shown to be above chance."""

from dataclasses import dataclass

import numpy as np

from ..fitting.crossval import Tested
from . import LEVEL
from .exchangeability import Exchangeability
from .forced_choice import CHANCE, ForcedChoice, forced_choice
from .intervals import score_interval
from .refit import RefitNull


@dataclass(frozen=True)
class Performance:
    """A model's held-out score, its 95% interval, and the verdict on it."""

    score: float
    interval: tuple[float, float]
    chance: float
    resampled_groups: int
    forced_choice: ForcedChoice | None
    above_chance: bool
    is_tied_to_time: bool  # whether the classes come in a fixed order, so that no score counts


def assess_performance(validation: Tested, seed: int, null: RefitNull | None = None) -> Performance:
    """Find the score's interval, and decide whether it is above chance.

    Permutations decide, if there were enough to reach the level; otherwise an interval's lower end does. Either is that
    of the forced choice where there is one, since it is the sharper score. Where the classes come in a fixed order, a
    model may only be telling the time, and no score counts.
    """
    targets, tested = validation.targets, validation.tested
    task, y, groups = targets.task, targets.y[tested], targets.groups[tested]
    if not np.ptp(groups):  # new data of one run or subject: its blocks are all that can be resampled
        groups = targets.blocks[tested]
    score = float(task.score(y, validation.guesses)[0])
    interval = score_interval(y, validation.guesses, groups, task, seed)
    # Where classes are absent from new data, always guessing one of the others would score this.
    chance = 1 / len(np.unique(y)) if task.categorical else task.chance
    forced = forced_choice(targets, tested, validation.decisions)

    if null and 1 / (1 + len(null.scores)) <= LEVEL:
        if forced and null.forced_choice_p is not None:
            above = null.forced_choice_p <= LEVEL and forced.score > CHANCE
        else:
            above = null.p_value <= LEVEL and score > chance
    else:
        low, floor = (forced.interval[0], CHANCE) if forced else (interval[0], chance)
        digits = 3 if task.categorical else 2  # as shown: an interval must never seem to touch chance and yet clear it
        above = round(low, digits) > round(floor, digits)
    is_tied_to_time = targets.timed and Exchangeability(targets.take(np.sort(tested))).fixed_order
    above = bool(above) and not is_tied_to_time
    return Performance(score, interval, chance, len(np.unique(groups)), forced, above, is_tied_to_time)
