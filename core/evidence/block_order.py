"""Signs that the blocks of a time series were not put in random order.

Noise in a time series depends on time, so blocks are exchangeable only because their order was drawn at random.
"""

import numpy as np
import pandas as pd

from ..base.arrays import Array, Floats, Ints, first_positions, one_hot

DRAWS = 2000
_LEVEL = 0.001  # how rarely each sign may be seen in a randomised design
_LAGS = (1, 2, 3)
_MIN_SHARE_OF_USUAL_LENGTH = 0.75


class BlockOrder:
    """The order of the blocks in the runs, to be compared with shuffled orders.

    `orders` (1 + draws, blocks) holds the observed targets and then shuffled ones, by group and then by time.
    """

    def __init__(self, orders: Array, groups: Ints, categorical: bool) -> None:
        self.orders, self.groups, self.categorical = orders, groups, categorical
        starts = first_positions(groups)
        self.runs = np.split(orders[0], starts[1:])
        self.slots = one_hot(np.arange(len(groups)) - starts[groups])  # (blocks, places in a run)

    def is_identical(self) -> bool:
        """Tell whether all runs have exactly the same order."""
        return len({tuple(run) for run in self.runs}) == 1

    def is_fixed(self) -> bool:
        """Tell whether the same values come at the same places in the runs, always or too often for chance."""
        return self.is_identical() or self._keeps_places(self.orders)

    def varies_in_length(self) -> bool:
        """Tell whether the runs differ in their number of blocks, and not just because one or two were cut short."""
        usual_count = np.bincount([len(run) for run in self.runs]).max()
        return bool(usual_count < _MIN_SHARE_OF_USUAL_LENGTH * len(self.runs))

    def is_fixed_after_merging(self) -> bool:
        """Tell whether the order `is_fixed`, where adjoining blocks of one class have merged.

        Shuffled blocks are no fair comparison then, since merged ones never repeat a class. Renamed classes are.
        """
        longest = max(self.runs, key=len)
        if all((run == longest[: len(run)]).all() for run in self.runs):
            return True
        observed = self.orders[0]
        renamings = np.random.default_rng(0).random((DRAWS, len(self.runs), observed.max() + 1)).argsort(axis=2)
        return self._keeps_places(np.vstack([observed, renamings[:, self.groups, observed]]))

    def is_patterned(self) -> bool:
        """Tell whether the runs share a pattern, exactly or nearly, or like follows like.

        Runs share a pattern if they differ only in which class takes which part, as ABBA and BAAB do.
        """
        repeats_a_value = len(set(self.runs[0])) < len(self.runs[0])
        patterns = {tuple(pd.factorize(run)[0]) for run in self.runs}
        if repeats_a_value and len(patterns) == 1:
            return True
        by_place = np.hstack([self._similarity(lag) @ self.slots[lag:] for lag in _LAGS])
        distance_from_average = ((by_place - by_place.mean(axis=0)) ** 2).sum(axis=1)
        return self.follows_itself() or _is_extreme(distance_from_average)

    def follows_itself(self) -> bool:
        """Tell whether neighbouring blocks are more alike than chance makes them."""
        return _is_extreme(self._similarity(1).sum(axis=1))

    def _keeps_places(self, orders: Array) -> bool:
        """Tell whether values gather at certain places in the runs, more in the first of `orders` than in the rest."""
        observed = orders[0]
        codings = [orders == code for code in np.unique(observed)] if self.categorical else [orders - observed.mean()]
        sums_by_place = np.hstack([coding @ self.slots for coding in codings])
        return _is_extreme((sums_by_place**2).sum(axis=1))

    def _similarity(self, lag: int) -> Floats:
        """Measure how like each block is to the one `lag` earlier in its group, as (1 + draws, blocks − lag)."""
        later, earlier = self.orders[:, lag:], self.orders[:, :-lag]
        similarity = later == earlier if self.categorical else -((later - earlier) ** 2)
        is_same_group = self.groups[lag:] == self.groups[:-lag]
        return np.where(is_same_group, similarity, 0.0)


def _is_extreme(values: Floats) -> bool:
    """Tell whether the first value, the observed one, is reached by hardly any of the others."""
    return bool((values >= values[0] - 1e-9 * abs(values[0])).mean() <= _LEVEL)
