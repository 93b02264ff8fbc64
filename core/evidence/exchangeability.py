"""What may be exchanged under the null hypothesis, and designs in which nothing may.

A unit is a block of a time series or else a sample, and moves within its group. Where the target is
(nearly) constant within groups, the units are whole groups. Where runs are counterbalanced (ABBA, BAAB), all of a
run's blocks of one class are one unit, so that permutations keep the pattern. So are its trials of one class, whose
estimates are tied by the model that gave them.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..base.arrays import Array, Floats, Ints, divide, first_of, mean_by, recode, split_by, sum_by
from ..data.targets import Targets
from .block_order import DRAWS, Order
from .merged_blocks import never_repeats, split_merged

_LARGE_STRATUM = 1000
_SWEEPS = 50
_PARTNERS = 20  # how many others each unit is compared with, to learn how the target follows the confounds


class Exchangeability:
    def __init__(self, targets: Targets) -> None:
        self.targets = targets
        self._set_units(targets.units)
        self.fixed_order = self.smooth = self.counterbalanced = False
        self.split = False  # whether stretches of one label were split into the blocks that they seem to hold
        if targets.timed and not targets.between:
            self._allow_for_order()

    def _set_units(self, units: Ints) -> None:
        targets = self.targets
        self.unit = recode(units)  # (samples,)
        self.first = first_of(self.unit)
        self.y = targets.y[self.first]
        if targets.between and not targets.task.categorical:  # a subject's visits may differ a little
            self.y = self.y + mean_by(self.unit, targets.y - self.y[self.unit])
        self.strata = np.zeros(len(self.y), int) if targets.between else recode(targets.groups[self.first])
        self._members = split_by(self.strata)
        self._by_stratum = np.concatenate(self._members)

    @property
    def coded(self) -> Floats:
        """The units' targets, as `Targets.coded` gives the samples'."""
        return replace(self.targets, y=self.y).coded

    def _allow_for_order(self) -> None:
        targets, order = self.targets, self._order()
        if not targets.task.categorical:
            self.smooth = len(self.y) == len(targets.y) and order.follows_itself()
            self.fixed_order = order.is_fixed() or order.is_patterned()
            return
        if not order.is_identical() and (blocks := split_merged(targets)) is not None:
            self._set_units(blocks)
            split_order = self._order()
            if split_order.follows_itself():  # longer stretches than chance makes, so they were whole blocks
                self._set_units(targets.units)
            else:
                order, self.split = split_order, True

        still_merged = not self.split and never_repeats(self.y, self.strata) and order.varies_in_length()
        if order.is_fixed_after_merging() if still_merged else order.is_fixed():
            self.fixed_order = True
        elif still_merged or targets.trials or order.is_patterned():
            self.counterbalanced = True
            together = recode(targets.groups * len(targets.classes) + targets.y)
            self._set_units(first_of(together)[together])

    def _order(self) -> Order:
        shuffled = self.y[self.draw(np.random.default_rng(0), DRAWS)]
        orders = np.vstack([self.y, shuffled])[:, self._by_stratum]
        return Order(orders, self.strata[self._by_stratum], self.targets.task.categorical)

    def draw(self, rng: np.random.Generator, count: int) -> Ints:
        """(count, units) random permutations: the unit whose target each unit takes."""
        orders = np.empty((count, len(self.y)), int)
        if len(self.y) > _LARGE_STRATUM * len(self._members):  # shuffling takes linear time, but a call for each
            for units in self._members:
                for order in orders:
                    order[units] = rng.permutation(units)
            return orders
        orders[:, self._by_stratum] = np.argsort(self.strata + rng.random(orders.shape), axis=1)
        return orders

    def arrangements(self, values: Array, most: int) -> Ints | None:
        """One permutation for each distinct arrangement of the units' `values`, or None if there are over `most`."""
        codes = np.unique(values, axis=0, return_inverse=True)[1].ravel()
        members = self._members
        count = math.prod(
            math.factorial(len(units)) // math.prod(map(math.factorial, Counter(codes[units]).values()))
            for units in members
        )
        if count > most:
            return None
        choices = [list(_distinct_orders(units, codes[units])) for units in members]
        orders = np.empty((count, len(codes)), int)
        orders[:, self._by_stratum] = [np.concatenate(parts) for parts in itertools.product(*choices)]
        return orders[np.argsort((codes[orders] != codes).any(axis=1), kind="stable")]  # the observed one first

    def permuted(self, rng: np.random.Generator) -> Targets:
        """Targets under the null. With confounds, they keep their tie to the confounds."""
        order = self._conditional(rng) if self.targets.confounds else self.draw(rng, 1)[0]
        return replace(self.targets, y=self.y[order][self.unit] + (self.targets.y - self.y[self.unit]))

    @property
    def lopsided(self) -> bool:
        """Whether one class's units hold more samples than another's, so that permuting changes the classes' sizes."""
        sizes = np.bincount(self.targets.y) / np.bincount(self.y)
        return bool(sizes.max() > 1.1 * sizes.min())

    @cached_property
    def balanced(self) -> bool:
        """Whether each group that holds both of two classes has as many units of one as of the other, and as long.

        Every unit then weighs the same in every permutation, so it does not matter which are the noisy ones.
        """
        if len(self.targets.classes) != 2 or self.targets.between or self.lopsided:
            return False
        first, second = sum_by(self.strata, self.coded).T
        return bool(((first == second) | (first * second == 0)).all())

    @cached_property
    def contributing(self) -> int:
        """How many groups hold more than one value of the target."""
        return sum(len(set(self.y[units])) > 1 for units in self._members)

    @cached_property
    def obstacle(self) -> str | None:
        """Why permutations would give false findings in this design, if they would."""
        targets, n_groups = self.targets, int(self.strata.max()) + 1
        if targets.between:
            return None
        if 2 * self.contributing < n_groups or self.contributing < 2:
            return (
                f"Only {self.contributing} of {n_groups} groups hold more than one value of the target, and the "
                "others cannot contribute. Analyse those groups alone, or keep one value per group so that "
                "the comparison is between subjects."
            )
        if self.smooth:
            return (
                "The target changes smoothly from scan to scan, and neighbouring scans are not independent, so "
                "there is nothing to exchange. Give one value per block, or use maps of separate trials."
            )
        if self.fixed_order:
            return (
                "The blocks come in the same or a patterned order in the runs, so a condition cannot be told from "
                "its place in time, and permuting blocks would give false findings. The accuracy may reflect "
                "timing too. Only an order that is randomised for each run allows this test."
            )
        return None

    @cached_property
    def _log_likelihood(self) -> tuple[Floats, Floats]:
        """A and T, both (units, k): ⟨A_i, T_j⟩ is that of unit i having unit j's target, up to terms that swaps cancel.

        The slopes come from a logistic fit to which of two units of a group has which target. Unlike a fit to
        single units, that is not biased by small groups, and it asks nothing of the target's distribution.
        """
        from sklearn.linear_model import LogisticRegression

        covariates = self._standardised(mean_by(self.unit, self.targets.covariates[:, 1:]))
        coded = self._standardised(self.coded)
        a, b = np.tile(np.arange(len(self.y)), _PARTNERS), self.draw(np.random.default_rng(0), _PARTNERS).ravel()
        gains = ((covariates[a] - covariates[b])[:, :, None] * (coded[a] - coded[b])[:, None]).reshape(len(a), -1)
        model = LogisticRegression(fit_intercept=False, max_iter=1000)
        model.fit(np.vstack([gains, -gains]), np.repeat([1, 0], len(gains)), np.full(2 * len(gains), 10 / _PARTNERS))
        return covariates @ model.coef_.reshape(covariates.shape[1], -1), coded

    def _standardised(self, values: Floats) -> Floats:
        """Centred within groups, with SD 1; a column that is constant within them becomes 0."""
        centred = values - mean_by(self.strata, values)[self.strata]
        spread = centred.std(axis=0)
        return divide(centred, spread * (spread > 1e-12 * np.abs(values).max(axis=0)))

    def _conditional(self, rng: np.random.Generator) -> Ints:
        """The conditional permutation test's sampler (Berrett et al. 2020): swap random pairs by their odds."""
        order, (leanings, coded) = np.arange(len(self.y)), self._log_likelihood
        for shuffled in self.draw(rng, _SWEEPS)[:, self._by_stratum]:
            start = rng.integers(2)
            a, b = shuffled[start:-1:2], shuffled[start + 1 :: 2]
            gain = np.vecdot(leanings[a] - leanings[b], coded[order[b]] - coded[order[a]])
            swap = (self.strata[a] == self.strata[b]) & (rng.logistic(size=len(a)) < gain)
            order[a[swap]], order[b[swap]] = order[b[swap]], order[a[swap]]
        return order


def _distinct_orders(units: Ints, codes: Ints) -> Iterator[Ints]:
    """Every way to deal out the units in which the codes differ, placing one code at a time."""
    if len(set(codes)) <= 1:
        yield units
        return
    own = codes == codes[0]
    for rest in _distinct_orders(units[~own], codes[~own]):
        for places in itertools.combinations(range(len(units)), int(own.sum())):
            order = np.full(len(units), -1)
            order[list(places)] = units[own]
            order[order < 0] = rest
            yield order
