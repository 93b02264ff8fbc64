"""What may be exchanged under the null hypothesis, and designs in which nothing may.

A unit is a block of a time series or else a sample, and moves within its group. Where the target is
(nearly) constant within groups, the units are whole groups. Where runs are counterbalanced (ABBA, BAAB), all of a
run's blocks of one class are one unit, so that permutations keep the pattern. So are its trials of one class, whose
estimates are tied by the model that gave them.
"""

import copy
import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..base.arrays import Array, Floats, Ints, divide, first_positions, mean_by, positions_by_code, recode, sum_by
from ..data.targets import Targets
from .block_order import DRAWS, BlockOrder
from .merged_blocks import never_repeats, split_merged

_LARGE_STRATUM = 1000
_SWEEPS = 50
_PARTNERS = 20  # how many others each unit is compared with, to learn how the target follows the confounds


class Exchangeability:
    """A design's units, the strata within which they may be permuted, and those permutations.

    `unit` gives each sample's unit. `y` and `strata` give each unit's target and stratum.
    """

    def __init__(self, targets: Targets) -> None:
        self.targets = targets
        self._set_units(targets.units)
        self.fixed_order = False  # whether the runs share their order, so that a class is tied to its place in time
        self.smooth = False  # whether a continuous target changes little from scan to scan
        self.counterbalanced = False  # whether all of a run's samples of one class were made one unit
        self.split = False  # whether stretches of one label were split into the blocks that they seem to hold
        if targets.timed and not targets.is_between_groups:
            self._allow_for_order()

    def _set_units(self, units: Ints) -> None:
        """Adopt these (samples,) units, and work out their targets and strata."""
        targets = self.targets
        self.unit = recode(units)
        first_samples = first_positions(self.unit)
        self.y = targets.y[first_samples]
        if targets.is_between_groups and not targets.task.categorical:  # a subject's visits may differ a little
            self.y = self.y + mean_by(self.unit, targets.y - self.y[self.unit])
        self._set_strata(np.zeros(len(self.y), int) if targets.is_between_groups else targets.groups[first_samples])

    def _set_strata(self, strata: Ints) -> None:
        self.strata = recode(strata)
        self._members = positions_by_code(self.strata)
        self._by_stratum = np.concatenate(self._members)

    def within(self, parts: list[Ints]) -> "Exchangeability":
        """Restrict permutations between subjects to these parts of the samples, such as the folds."""
        strata = np.zeros(len(self.y), int)
        for number, samples in enumerate(parts):
            strata[self.unit[samples]] = number
        restricted = copy.copy(self)
        restricted._set_strata(strata)
        return restricted

    @property
    def coded(self) -> Floats:
        """The units' targets, as `Targets.coded` gives the samples'."""
        return replace(self.targets, y=self.y).coded

    def _allow_for_order(self) -> None:
        """Look for signs that a time series' blocks are not in random order, and choose the units accordingly."""
        targets, order = self.targets, self._block_order()
        if not targets.task.categorical:
            self.smooth = len(self.y) == len(targets.y) and order.follows_itself()
            self.fixed_order = order.is_fixed() or order.is_patterned()
            return
        if not order.is_identical():
            order = self._split_merged_blocks() or order

        still_merged = not self.split and never_repeats(self.y, self.strata) and order.varies_in_length()
        self.fixed_order = order.is_fixed_after_merging() if still_merged else order.is_fixed()
        if not self.fixed_order and (still_merged or targets.trials or order.is_patterned()):
            self.counterbalanced = True
            class_in_run = recode(targets.groups * len(targets.classes) + targets.y)
            self._set_units(first_positions(class_in_run)[class_in_run])

    def _split_merged_blocks(self) -> BlockOrder | None:
        """Split stretches of one label into blocks, if that gives a plausible order, and return that order."""
        blocks = split_merged(self.targets)
        if blocks is None:
            return None
        self._set_units(blocks)
        order = self._block_order()
        if order.follows_itself():  # longer stretches than chance makes, so they were whole blocks
            self._set_units(self.targets.units)
            return None
        self.split = True
        return order

    def _block_order(self) -> BlockOrder:
        shuffled = self.y[self.draw(np.random.default_rng(0), DRAWS)]
        orders = np.vstack([self.y, shuffled])[:, self._by_stratum]
        return BlockOrder(orders, self.strata[self._by_stratum], self.targets.task.categorical)

    def draw(self, rng: np.random.Generator, count: int) -> Ints:
        """Draw (count, units) random permutations. Each entry is the unit whose target that unit takes."""
        orders = np.empty((count, len(self.y)), int)
        if len(self.y) > _LARGE_STRATUM * len(self._members):  # shuffling takes linear time, but a call for each
            for units in self._members:
                for order in orders:
                    order[units] = rng.permutation(units)
            return orders
        orders[:, self._by_stratum] = np.argsort(self.strata + rng.random(orders.shape), axis=1)
        return orders

    def arrangements(self, values: Array, limit: int) -> Ints | None:
        """List a permutation for each distinct arrangement of the units' `values`, or None if over `limit`."""
        codes = np.unique(values, axis=0, return_inverse=True)[1].ravel()
        members = self._members
        count = math.prod(_count_distinct_orders(codes[units]) for units in members)
        if count > limit:
            return None
        choices = [list(_distinct_orders(units, codes[units])) for units in members]
        orders = np.empty((count, len(codes)), int)
        orders[:, self._by_stratum] = [np.concatenate(by_stratum) for by_stratum in itertools.product(*choices)]
        differs_from_observed = (codes[orders] != codes).any(axis=1)
        return orders[np.argsort(differs_from_observed, kind="stable")]  # the observed one first

    def permuted(self, rng: np.random.Generator) -> Targets:
        """Draw targets under the null. They keep their tie to any confounds and harmonised sites."""
        is_tied = bool(self.targets.confounds or self.targets.sites)
        order = self._draw_conditional(rng) if is_tied else self.draw(rng, 1)[0]
        within_unit = self.targets.y - self.y[self.unit]  # as between a subject's visits
        return replace(self.targets, y=self.y[order][self.unit] + within_unit)

    @property
    def has_unequal_lengths(self) -> bool:
        """Whether one class's units hold more samples than another's, so that permuting changes the classes' sizes."""
        sizes = np.bincount(self.targets.y) / np.bincount(self.y)
        return bool(sizes.max() > 1.1 * sizes.min())

    @cached_property
    def is_balanced(self) -> bool:
        """Whether each group that holds both of two classes has as many units of one as of the other, and as long.

        Every unit then weighs the same in every permutation, so it does not matter which are the noisy ones.
        """
        if len(self.targets.classes) != 2 or self.targets.is_between_groups or self.has_unequal_lengths:
            return False
        first, second = sum_by(self.strata, self.coded).T
        return bool(((first == second) | (first * second == 0)).all())

    @cached_property
    def n_contributing(self) -> int:
        """How many groups hold more than one value of the target."""
        return sum(len(set(self.y[units])) > 1 for units in self._members)

    @cached_property
    def obstacle(self) -> str | None:
        """Why permutations would give false findings in this design, if they would."""
        targets, n_groups = self.targets, int(self.strata.max()) + 1
        if targets.is_between_groups:
            return None
        if 2 * self.n_contributing < n_groups or self.n_contributing < 2:
            return (
                f"Only {self.n_contributing} of {n_groups} groups hold more than one value of the target, and the "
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
        """Factors A and T, both (units, k), of the log-likelihood that unit i has unit j's target: ⟨A_i, T_j⟩.

        Terms that cancel in a swap are left out. The slopes come from a logistic fit to which of two units of a group
        has which target. Unlike a fit to single units, that is not biased by small groups, and it asks nothing of the
        target's distribution.
        """
        from sklearn.linear_model import LogisticRegression

        covariates = self._standardise(mean_by(self.unit, self.targets.with_sites_as_confounds().covariates[:, 1:]))
        coded = self._standardise(self.coded)
        units = np.tile(np.arange(len(self.y)), _PARTNERS)
        partners = self.draw(np.random.default_rng(0), _PARTNERS).ravel()
        covariate_differences = covariates[units] - covariates[partners]
        target_differences = coded[units] - coded[partners]
        observed = (covariate_differences[:, :, None] * target_differences[:, None]).reshape(len(units), -1)
        # Each pair is shown once as it was observed, and once with its targets swapped.
        pairs, is_observed = np.vstack([observed, -observed]), np.repeat([1, 0], len(observed))
        model = LogisticRegression(fit_intercept=False, max_iter=1000)
        model.fit(pairs, is_observed, sample_weight=np.full(len(pairs), 10 / _PARTNERS))
        return covariates @ model.coef_.reshape(covariates.shape[1], -1), coded

    def _standardise(self, values: Floats) -> Floats:
        """Centre columns within groups, and scale them to SD 1. One that is constant within groups becomes 0."""
        centred = values - mean_by(self.strata, values)[self.strata]
        sds = centred.std(axis=0)
        varies = sds > 1e-12 * np.abs(values).max(axis=0)
        return divide(centred, np.where(varies, sds, 0))

    def _draw_conditional(self, rng: np.random.Generator) -> Ints:
        """Draw a conditional permutation (Berrett et al. 2020), by swapping random pairs according to their odds."""
        leanings, coded = self._log_likelihood
        order = np.arange(len(self.y))
        for shuffled in self.draw(rng, _SWEEPS)[:, self._by_stratum]:
            start = rng.integers(2)
            left, right = shuffled[start:-1:2], shuffled[start + 1 :: 2]
            log_odds = np.vecdot(leanings[left] - leanings[right], coded[order[right]] - coded[order[left]])
            swap = (self.strata[left] == self.strata[right]) & (rng.logistic(size=len(left)) < log_odds)
            order[left[swap]], order[right[swap]] = order[right[swap]], order[left[swap]]
        return order


def _distinct_orders(units: Ints, codes: Ints) -> Iterator[Ints]:
    """Yield every way to deal out the units in which the codes differ, placing one code at a time."""
    if len(set(codes)) <= 1:
        yield units
        return
    has_first_code = codes == codes[0]
    for rest in _distinct_orders(units[~has_first_code], codes[~has_first_code]):
        for places in itertools.combinations(range(len(units)), int(has_first_code.sum())):
            order = np.full(len(units), -1)
            order[list(places)] = units[has_first_code]
            order[order < 0] = rest
            yield order


def _count_distinct_orders(codes: Ints) -> int:
    """Count the distinct orders of these codes, which is their multinomial coefficient."""
    n_equivalent = math.prod(math.factorial(count) for count in Counter(codes).values())
    return math.factorial(len(codes)) // n_equivalent
