"""The one test for sets of features, be they regions or spheres: does a set carry information that repeats?

Each run or subject gives a contrast map, the sum of its whitened images weighted by the target. The statistic sums the
dot products of different groups' maps, which cancel in noise. It is divided by its SD in noise, and compared with
permutations of the target, corrected over the sets. No model is fitted.

A set's z depends on its own features alone. So the same voxels get the same z as a region and as a sphere, and a signal
in one set cannot disturb the test of another.

Sets of one size are whitened together as a *batch*. As many batches as fit in memory make a *round*, which is compared
with all the draws before the next round starts.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from ..base.arrays import Floats, Ints, positions_by_group_size
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from .contrasts import Contrasts
from .null_draws import Batch, Draws
from .null_spread import NullSpread, SpreadTerms, join_terms
from .pair_sums import ByMaps, ByPairs, pairs_are_quicker
from .step_down import Peaks, step_down
from .whitening import Kernels, Whitened, factor_widths, whiten

KernelsCallback = Callable[[Ints, Kernels], None]  # takes the positions of some sets, and their kernels

ROUND_BYTES = 2**29  # the sets are tested in rounds, whose terms fit in this
_SETS_IN_A_ROUND = 8192
_VALUES_IN_A_BATCH = 2**18
_TIE = 1e-4  # z-scores that differ by less, times 1 + |z|, differ only by the rounding of float32


@dataclass(frozen=True)
class FeatureSets:
    """The sets to be tested, with the images that their features index."""

    images: Floats  # (features, rows) as `Contrasts.images` gives them
    members: sparse.csr_array  # (sets, features) with an entry for each member
    without_level: bool = False  # whether each row's mean over the set is taken off
    name: str = "regions"

    @property
    def sizes(self) -> Ints:
        return np.asarray(np.diff(self.members.indptr))

    def whiten(self, batch: Ints, contrasts: Contrasts) -> Whitened:
        """Gather and whiten the images of a batch of sets, which must have one size."""
        starts = self.members.indptr[batch]
        size = int(self.members.indptr[batch[0] + 1] - starts[0])
        features = self.members.indices[starts[:, None] + np.arange(size)]  # (sets, size)
        values = self.images[features].astype(float)
        n_independent = size
        if self.without_level:
            values -= values.mean(axis=1, keepdims=True)
            n_independent -= 1
        return whiten(values.mT, n_independent, contrasts)


@dataclass(frozen=True)
class AgreementTest:
    """The test's result for each set."""

    z: Floats  # (sets,)
    p: Floats  # family-wise
    p_uncorrected: Floats
    smallest_p: float  # no set can have less, since so many draws tie for the largest z
    null: Floats  # (draws, sets) the observed z, and then that of some draws, for a group of subjects to be tested by


def agreement_test(
    sets: FeatureSets,
    contrasts: Contrasts,
    draws: Sequence[Draws],
    n_null_rows: int = 1,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
    on_kernels: KernelsCallback | None = None,
) -> AgreementTest:
    """Test the sets against each kind of draw, and report the larger p.

    `null` gets up to `n_null_rows` rows, from the last kind. `on_kernels` is called with each batch and its kernels.
    """
    statistic, n_sets = _Statistic(sets, contrasts, on_kernels), len(sets.sizes)
    observed_target = draws[0].observed
    tallies = [_Tally(kind, n_sets, n_stored=0) for kind in draws[:-1]]
    tallies.append(_Tally(draws[-1], n_sets, n_stored=n_null_rows - 1))
    n_steps, n_done = n_sets * sum(len(kind.batches) for kind in draws), 0

    z = np.empty(n_sets, np.float32)
    for batches in statistic.rounds():
        positions = np.concatenate(batches)
        this_round = statistic.prepare_round(batches, workers)
        z[positions] = this_round.observed_z(observed_target)
        for tally in tallies:
            compare = partial(tally.compare, this_round, z[positions])
            for comparison in workers.map_in_threads(compare, tally.draws.batches):
                tally.add(positions, comparison)
                n_done += len(positions)
                progress(n_done / n_steps, f"Testing {sets.name}")

    corrected = [step_down(z, tally.peaks, tally.draws.n_others, _lowest_tie(z)) for tally in tallies]
    return AgreementTest(
        z.astype(float),
        p=np.max([family_wise.p for family_wise in corrected], axis=0),
        p_uncorrected=np.max([tally.p_uncorrected for tally in tallies], axis=0),
        smallest_p=max(family_wise.smallest_p for family_wise in corrected),
        null=np.vstack([z, tallies[-1].stored_z]),
    )


def z_in_every_draw(sets: FeatureSets, contrasts: Contrasts, draws: Sequence[Draws]) -> list[Floats]:
    """Compute (1 + draws, sets) z for each kind of draw, with the observed z first."""
    return [agreement_test(sets, contrasts, [kind], n_null_rows=1 + kind.n_others).null for kind in draws]


def family_wise_p(z: Floats) -> Floats:
    """Correct over the sets of one of those."""
    return step_down(z[0], [Peaks.of(z[0], z[1:].T, 0)], len(z) - 1, _lowest_tie(z[0])).p


@dataclass(frozen=True)
class _Round:
    """All that is needed to compute z for one round of sets, from any (contrasts, rows, draws) targets."""

    pair_sums: Callable[[Floats], Floats]
    spread: NullSpread
    spread_terms: SpreadTerms

    def z_scores(self, targets: Floats) -> Floats:
        """Compute z as (sets, draws)."""
        return self.spread.standardise(self.spread_terms, self.pair_sums(targets), targets)

    def observed_z(self, target: Floats) -> Floats:
        """Compute the (sets,) z of the real target, marked down where its SD is in doubt."""
        return self.spread.mark_down(self.spread_terms, self.z_scores(target)[:, 0], target)


class _Statistic:
    """The plan for computing z in all sets: the way to sum over pairs, and the sets of each round."""

    def __init__(self, sets: FeatureSets, contrasts: Contrasts, on_kernels: KernelsCallback | None) -> None:
        self.sets, self.contrasts, self.on_kernels = sets, contrasts, on_kernels
        self.spread = NullSpread(contrasts)
        self.groups = contrasts.groups.as_single_rows if contrasts.swaps_classes else contrasts.groups
        self.widths = factor_widths(sets.sizes, contrasts)
        n_rows = self.groups.n_rows
        if pairs_are_quicker(n_rows, contrasts.target.shape[1], self.widths):
            self.summation: Any = ByPairs
            self.set_bytes: Floats = np.full(len(self.widths), 4 * n_rows * n_rows / 2)
        else:
            self.summation = ByMaps
            self.set_bytes = 4 * n_rows * (self.widths + 2.0)

    def rounds(self) -> Iterator[list[Ints]]:
        """Yield the batches of each round."""
        batches: list[Ints] = []
        n_sets, n_bytes = 0, 0.0
        for batch in self._batches():
            batches.append(batch)
            n_sets += len(batch)
            n_bytes += self.set_bytes[batch].sum()
            if n_sets >= _SETS_IN_A_ROUND or n_bytes >= ROUND_BYTES:
                yield batches
                batches, n_sets, n_bytes = [], 0, 0.0
        if batches:
            yield batches

    def prepare_round(self, batches: list[Ints], workers: Workers) -> _Round:
        """Whiten these batches of sets, and keep what is needed of their kernels."""
        sum_terms, spread_terms = zip(*workers.map_in_threads(self._terms, batches), strict=True)
        return _Round(self.summation(sum_terms, self.groups), self.spread, join_terms(spread_terms))

    def _batches(self) -> Iterator[Ints]:
        """Yield the positions of sets of one size, as many at a time as stay in the cache."""
        sizes = self.sets.sizes
        for same_size in itertools.chain.from_iterable(positions_by_group_size(sizes)):
            first = same_size[0]
            values_per_set = self.contrasts.groups.n_rows * int(max(sizes[first], self.widths[first]))
            batch_size = np.clip(_VALUES_IN_A_BATCH // values_per_set, 1, _SETS_IN_A_ROUND)
            yield from np.split(same_size, range(batch_size, len(same_size), batch_size))

    def _terms(self, batch: Ints) -> tuple[object, SpreadTerms]:
        whitened = self.sets.whiten(batch, self.contrasts)
        if self.on_kernels:
            self.on_kernels(batch, whitened.kernels)
        kernels = whitened.kernels_of_groups if self.contrasts.swaps_classes else whitened.kernels
        return self.summation.terms(kernels), self.spread.terms(kernels)


@dataclass(frozen=True)
class _Comparison:
    """How one round of sets compares with one batch of draws."""

    first_draw: int
    peaks: Peaks
    n_reached: Ints  # (sets,) how many of the draws reach the observed z
    stored_z: Floats  # (draws, sets) of those draws that the result keeps


class _Tally:
    """What is remembered of one kind of draw. Only the first `n_stored` draws are kept whole."""

    def __init__(self, draws: Draws, n_sets: int, n_stored: int) -> None:
        self.draws = draws
        self.peaks: list[Peaks] = []
        self.n_reached = np.zeros(n_sets, int)
        self.stored_z = np.empty((min(n_stored, draws.n_others), n_sets), np.float32)

    @property
    def p_uncorrected(self) -> Floats:
        return np.asarray((1 + self.n_reached) / (1 + self.draws.n_others))

    def compare(self, this_round: _Round, observed_z: Floats, batch: Batch) -> _Comparison:
        """Compare a round's observed z with a batch of draws. This changes nothing, so threads may call it."""
        z = this_round.z_scores(batch.targets())
        n_reached = np.count_nonzero(z >= _lowest_tie(observed_z)[:, None], axis=1)
        n_to_store = max(0, len(self.stored_z) - batch.first)
        return _Comparison(batch.first, Peaks.of(observed_z, z, batch.first), n_reached, z[:, :n_to_store].T)

    def add(self, positions: Ints, comparison: _Comparison) -> None:
        """Record a comparison of the sets at these positions."""
        self.peaks.append(comparison.peaks)
        self.n_reached[positions] += comparison.n_reached
        first = comparison.first_draw
        self.stored_z[first : first + len(comparison.stored_z), positions] = comparison.stored_z


def _lowest_tie(z: Floats) -> Floats:
    """Find the lowest value that counts as reaching each z."""
    return np.asarray(z - _TIE * (1 + np.abs(z)))
