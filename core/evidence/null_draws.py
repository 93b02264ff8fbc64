"""Draws from the null: what the target might as well have been, if the images had nothing to do with it.

Permuting units is exact if they are alike in noise, however skewed it is. Unless there are two equal classes, one may
be so much noisier that standardising does not quite make up for it. Flipping the signs of whole runs or subjects allows
for that, if the noise is symmetric. So there a set must pass both, if there are enough groups to flip.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from ..base.arrays import Floats, Ints
from .contrasts import Contrasts

DRAWS_AT_ONCE = 256
MAX_CACHED_VALUES = 1000  # rows times contrasts; for more, each batch is drawn again whenever it is needed
_MAX_UNITS_TO_ENUMERATE = 1000  # units


@dataclass(frozen=True)
class Batch:
    """Some consecutive draws, which are made when they are needed."""

    first: int  # the number of its first draw
    targets: Callable[[], Floats]  # makes them, as (contrasts, rows, draws)


@dataclass(frozen=True)
class Draws:
    """One kind of draw, in random order and without the observed target."""

    name: str
    observed: Floats  # the real target in the form of these draws, as (contrasts, rows, 1)
    batches: list[Batch]
    n_others: int  # the number of draws in all batches
    are_all: bool  # whether they are all the draws that there are

    @property
    def count(self) -> int:
        """The number to report: all arrangements include the observed one, and random draws do not."""
        return self.n_others + 1 if self.are_all else self.n_others


@dataclass(frozen=True)
class _Arrangements:
    """The ways to rearrange the target: as orders of the units, or as signs of the groups."""

    observed: Ints
    draw: Callable[[np.random.Generator, int], Ints]  # so many at random
    exhaustive: Ints | None  # all that there are, with the observed one first, if they are few enough


def null_draws(contrasts: Contrasts, count: int, seed: int) -> list[Draws]:
    """Draw permutations, and sign flips if the design needs them: `count` of each, or all if there are no more."""
    if contrasts.swaps_classes:
        return [_sign_flips("permutations", contrasts, _signs_as_targets, count, seed)]
    draws = [draw_permutations(contrasts, count, seed)]
    if contrasts.flips_signs:
        draws.append(_sign_flips("sign flips", contrasts, contrasts.flipped_targets, count, seed))
    return draws


def draws_of_rows(contrasts: Contrasts, count: int, seed: int) -> list[Draws]:
    """Draw the same kinds for a test that needs a target for every row, even where classes could only be swapped."""
    return (
        [draw_permutations(contrasts, count, seed)] if contrasts.swaps_classes else null_draws(contrasts, count, seed)
    )


def draw_permutations(contrasts: Contrasts, count: int, seed: int) -> Draws:
    """Draw `count` permutations of the units, or all if there are no more."""
    exchangeability, exhaustive = contrasts.exchangeability, None
    if len(exchangeability.y) <= _MAX_UNITS_TO_ENUMERATE:
        exhaustive = exchangeability.arrangements(contrasts.unit_target.round(10), count)
    units = _Arrangements(np.arange(len(exchangeability.y)), exchangeability.draw, exhaustive)
    return _in_batches("permutations", units, contrasts.permuted_targets, count, [seed, 0])


def _signs_as_targets(signs: Ints) -> Floats:
    """Turn (draws, groups) signs into targets with one row for each group, for kernels that were summed by group."""
    return np.ascontiguousarray(signs.T[None], np.float32)


def _sign_flips(name: str, contrasts: Contrasts, targets_of: Callable[[Ints], Floats], count: int, seed: int) -> Draws:
    """Draw `count` patterns of the groups' signs, or all if there are no more."""
    return _in_batches(name, _signs(len(contrasts.groups.sizes), count), targets_of, count, [seed, 1])


def sign_patterns(n_groups: int, count: int, seed: int) -> Ints:
    """List (draws, groups) signs, the observed ones first: `count` more, or in random order all that there are."""
    signs, rng = _signs(n_groups, count), np.random.default_rng([seed, 1])
    others = signs.draw(rng, count) if signs.exhaustive is None else rng.permutation(signs.exhaustive[1:])
    return np.vstack([signs.observed, others])


def _signs(n_groups: int, count: int) -> _Arrangements:
    exhaustive = None
    if n_groups - 1 <= np.log2(count):  # turning every group changes nothing, so the last can keep its sign
        bits = (np.arange(2 ** (n_groups - 1))[:, None] >> np.arange(n_groups)) & 1
        exhaustive = (1 - 2 * bits).astype(np.int8)

    def draw(rng: np.random.Generator, size: int) -> Ints:
        return 1 - 2 * rng.integers(2, size=(size, n_groups), dtype=bool).view(np.int8)

    return _Arrangements(np.ones(n_groups, np.int8), draw, exhaustive)


def _in_batches(
    name: str, arrangements: _Arrangements, targets_of: Callable[[Ints], Floats], count: int, seed: list[int]
) -> Draws:
    """Divide the draws into batches. Each has its own seed, so it can be made again, and in any order."""
    others = None
    if arrangements.exhaustive is not None:
        others = np.random.default_rng(seed).permutation(arrangements.exhaustive[1:])
        count = len(others)

    def batch_targets(first: int) -> Floats:
        if others is not None:
            return targets_of(others[first : first + DRAWS_AT_ONCE])
        rng = np.random.default_rng([*seed, first])
        return targets_of(arrangements.draw(rng, min(DRAWS_AT_ONCE, count - first)))

    observed = targets_of(arrangements.observed[None])
    make_targets = cache(batch_targets) if observed.size <= MAX_CACHED_VALUES else batch_targets
    batches = [Batch(first, partial(make_targets, first)) for first in range(0, count, DRAWS_AT_ONCE)]
    return Draws(name, observed, batches, count, are_all=others is not None)
