"""Signs that the blocks of a time series were not put in random order.

Noise in a time series depends on time, so blocks are exchangeable only because their order was drawn at random.
"""

import numpy as np
import pandas as pd

from ..base.arrays import Array, Bools, Floats, Ints, first_of, one_hot

DRAWS = 2000
_LEVEL = 0.001  # how rarely each sign may be seen in a randomised design
_LAGS = (1, 2, 3)
_MAX_RUNS = 0.75


class Order:
    """`orders` (1 + draws, blocks) holds the observed targets, then shuffled ones, by group and then by time."""

    def __init__(self, orders: Array, groups: Ints, categorical: bool) -> None:
        self.orders, self.groups, self.categorical = orders, groups, categorical
        starts = first_of(groups)
        self.runs = np.split(orders[0], starts[1:])
        self.slots = one_hot(np.arange(len(groups)) - starts[groups])  # (blocks, places in a run)

    def is_identical(self) -> bool:
        return len({tuple(run) for run in self.runs}) == 1

    def is_fixed(self) -> bool:
        """The same values come at the same places in the runs."""
        return self.is_identical() or self._keeps_places(self.orders)

    def varies_in_length(self) -> bool:
        """The runs differ in their number of blocks, and not just because one or two were cut short."""
        usual_count = np.bincount([len(run) for run in self.runs]).max()
        return bool(usual_count < _MAX_RUNS * len(self.runs))

    def is_fixed_after_merging(self) -> bool:
        """As `is_fixed`, where adjoining blocks of one class have merged.

        Shuffled blocks are no fair comparison then, since merged ones never repeat a class. Renamed classes are.
        """
        longest = max(self.runs, key=len)
        if all((run == longest[: len(run)]).all() for run in self.runs):
            return True
        observed = self.orders[0]
        names = np.random.default_rng(0).random((DRAWS, len(self.runs), observed.max() + 1)).argsort(axis=2)
        return self._keeps_places(np.vstack([observed, names[:, self.groups, observed]]))

    def is_patterned(self) -> bool:
        """The runs differ only in which class takes which part (ABBA, BAAB), or nearly so, or like follows like."""
        repeats = len(set(self.runs[0])) < len(self.runs[0])
        if repeats and len({tuple(pd.factorize(run)[0]) for run in self.runs}) == 1:
            return True
        by_place = np.hstack([self._alike(lag) @ self.slots[lag:] for lag in _LAGS])
        return self.follows_itself() or _is_extreme(((by_place - by_place.mean(axis=0)) ** 2).sum(axis=1))

    def follows_itself(self) -> bool:
        return _is_extreme(self._alike(1).sum(axis=1))

    def _keeps_places(self, orders: Array) -> bool:
        layers = [orders == code for code in np.unique(orders[0])] if self.categorical else [orders - orders[0].mean()]
        return _is_extreme((np.hstack([layer @ self.slots for layer in layers]) ** 2).sum(axis=1))

    def _alike(self, lag: int) -> Floats:
        """(1 + draws, blocks − lag) how like each block is to an earlier one of its group."""
        a, b = self.orders[:, lag:], self.orders[:, :-lag]
        same_group: Bools = self.groups[lag:] == self.groups[:-lag]
        return np.asarray((a == b if self.categorical else -((a - b) ** 2)) * same_group, float)


def _is_extreme(values: Floats) -> bool:
    return bool((values >= values[0] - 1e-9 * abs(values[0])).mean() <= _LEVEL)
