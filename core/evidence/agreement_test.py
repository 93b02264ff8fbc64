"""The one test for sets of features, be they regions or spheres: does a set carry information that repeats?

Each run or subject gives a contrast map, the sum of its whitened images weighted by the target. The statistic sums the
dot products of different groups' maps, which cancel in noise. It is divided by its SD in noise, and compared with
permutations of the target, corrected over the sets. No model is fitted.

A set's z depends on its own features alone. So the same voxels get the same z as a region and as a sphere, and a signal
in one set cannot disturb the test of another.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from ..base.arrays import Floats, Ints, members_of
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from .contrasts import Contrasts
from .null_draws import Batch, Draws
from .null_spread import NullSpread, SpreadTerms, joined_terms
from .pair_sums import ByMaps, ByPairs, lists_pairs
from .step_down import Peaks, step_down
from .whitening import Kernels, Whitened, whiten

ROUND_BYTES = 2**29  # the sets are tested in rounds, whose terms fit in this
_SETS_IN_A_ROUND = 8192
_VALUES_IN_A_STACK = 2**18
_TIE = 1e-4  # z-scores that differ by less, times 1 + |z|, differ only by the rounding of float32


@dataclass(frozen=True)
class FeatureSets:
    images: Floats  # (features, rows) as `Contrasts.images` gives them
    members: sparse.csr_array  # (sets, features) with an entry for each member
    without_level: bool = False  # whether each row's mean over the set is taken off
    name: str = "regions"

    @property
    def sizes(self) -> Ints:
        return np.asarray(np.diff(self.members.indptr))

    def whitened(self, chosen: Ints, contrasts: Contrasts) -> Whitened:
        """Some sets that have one size."""
        starts = self.members.indptr[chosen]
        size = int(self.members.indptr[chosen[0] + 1] - starts[0])
        values = self.images[self.members.indices[starts[:, None] + np.arange(size)]].astype(float)
        if self.without_level:
            values -= values.mean(axis=1, keepdims=True)
        return whiten(values.mT, size - 1 if self.without_level else size, contrasts)


@dataclass(frozen=True)
class AgreementTest:
    z: Floats  # (sets,)
    p: Floats  # family-wise
    p_uncorrected: Floats
    smallest_p: float  # no set can have less, since so many draws tie for the largest z
    null: Floats  # (draws, sets) the observed z, and then that of some draws, for a group of subjects to be tested by


def agreement_test(
    sets: FeatureSets,
    contrasts: Contrasts,
    draws: Sequence[Draws],
    n_kept: int = 1,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
    also: Callable[[Ints, Kernels], None] | None = None,
) -> AgreementTest:
    """Test the sets against each kind of draw, and report the larger p.

    `null` gets up to `n_kept` rows, from the last kind. `also` is shown each stack of sets with its kernels.
    """
    groups = contrasts.groups.as_single_rows if contrasts.swaps_classes else contrasts.groups
    n_sets, n_rows, observed = len(sets.sizes), groups.n_rows, draws[0].observed
    widths = np.minimum(sets.sizes, contrasts.groups.n_rows) + 2 * contrasts.covariates.shape[1]
    by_pairs = lists_pairs(n_rows, contrasts.target.shape[1], widths)
    way: Any = ByPairs if by_pairs else ByMaps
    set_bytes = 4 * n_rows * (np.full(n_sets, n_rows / 2) if by_pairs else widths + 2.0)

    spread = NullSpread(contrasts)

    def terms_of(stack: Ints) -> tuple[object, SpreadTerms]:
        whitened = sets.whitened(stack, contrasts)
        if also:
            also(stack, whitened.kernels)
        kernels = whitened.kernels_of_groups if contrasts.swaps_classes else whitened.kernels
        return way.terms(kernels), spread.terms(kernels)

    z = np.empty(n_sets, np.float32)
    tallies = [_Tally(kind, n_sets, n_kept - 1 if kind is draws[-1] else 0) for kind in draws]
    n_steps, done = n_sets * sum(len(kind.batches) for kind in draws), 0
    for stacks in _rounds(_stacks(sets.sizes, widths, contrasts.groups.n_rows), set_bytes):
        chosen = np.concatenate(stacks)
        sum_terms, each_spread = zip(*workers.threads(terms_of, stacks), strict=True)
        spread_terms = joined_terms(each_spread)
        z_of = partial(_z_scores, way(sum_terms, groups), spread, spread_terms)
        z[chosen] = spread.marked_down(spread_terms, z_of(observed)[:, 0], observed)
        for tally in tallies:
            for outcome in workers.threads(partial(tally.draw, z_of, z[chosen]), tally.draws.batches):
                tally.add(chosen, outcome)
                done += len(chosen)
                progress(done / n_steps, f"Testing {sets.name}")

    corrected = [step_down(z, tally.peaks, tally.draws.n_others, _lowest_tie(z)) for tally in tallies]
    return AgreementTest(
        z.astype(float),
        p=np.max([each.p for each in corrected], axis=0),
        p_uncorrected=np.max([(1 + tally.reached) / (1 + tally.draws.n_others) for tally in tallies], axis=0),
        smallest_p=max(each.smallest_p for each in corrected),
        null=np.vstack([z, tallies[-1].kept]),
    )


@dataclass(frozen=True)
class _Outcome:
    """Of one round of sets in one batch of draws."""

    first_draw: int
    peaks: Peaks
    reached: Ints  # (sets,) how many of the draws reach the observed z
    kept: Floats  # (draws, sets)


class _Tally:
    """What is remembered of one kind of draw."""

    def __init__(self, draws: Draws, n_sets: int, n_kept: int) -> None:
        self.draws = draws
        self.peaks: list[Peaks] = []
        self.reached = np.zeros(n_sets, int)
        self.kept = np.empty((min(n_kept, draws.n_others), n_sets), np.float32)

    def draw(self, z_of: Callable[[Floats], Floats], observed: Floats, batch: Batch) -> _Outcome:
        z = z_of(batch.targets())
        reached = np.count_nonzero(z >= _lowest_tie(observed)[:, None], axis=1)
        kept = z[:, : max(0, len(self.kept) - batch.first)].T
        return _Outcome(batch.first, Peaks.of(observed, z, batch.first), reached, kept)

    def add(self, sets: Ints, outcome: _Outcome) -> None:
        self.peaks.append(outcome.peaks)
        self.reached[sets] += outcome.reached
        self.kept[outcome.first_draw : outcome.first_draw + len(outcome.kept), sets] = outcome.kept


def _z_scores(pair_sums: Callable[[Floats], Floats], spread: NullSpread, terms: SpreadTerms, targets: Floats) -> Floats:
    return spread.standardise(terms, pair_sums(targets), targets)


def _lowest_tie(z: Floats) -> Floats:
    return np.asarray(z - _TIE * (1 + np.abs(z)))


def _stacks(sizes: Ints, widths: Ints, n_rows: int) -> Iterator[Ints]:
    """Sets of one size, as many at a time as stay in the cache."""
    for of_each_size in members_of(sizes):
        for alike in of_each_size:
            n_values = n_rows * int(max(sizes[alike[0]], widths[alike[0]]))
            step = np.clip(_VALUES_IN_A_STACK // n_values, 1, _SETS_IN_A_ROUND)
            yield from np.split(alike, range(step, len(alike), step))


def _rounds(stacks: Iterator[Ints], set_bytes: Floats) -> Iterator[list[Ints]]:
    gathered: list[Ints] = []
    n_sets, n_bytes = 0, 0.0
    for stack in stacks:
        gathered.append(stack)
        n_sets, n_bytes = n_sets + len(stack), n_bytes + set_bytes[stack].sum()
        if n_sets >= _SETS_IN_A_ROUND or n_bytes >= ROUND_BYTES:
            yield gathered
            gathered, n_sets, n_bytes = [], 0, 0.0
    if gathered:
        yield gathered
