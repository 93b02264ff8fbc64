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
_MOST_TO_ARRANGE = 1000  # units


@dataclass(frozen=True)
class Batch:
    first: int  # the number of its first draw
    targets: Callable[[], Floats]  # makes a (contrasts, rows, draws) stack


@dataclass(frozen=True)
class Draws:
    """One kind of draw, in random order and without the observed target."""

    name: str
    observed: Floats  # the real target in the form of these draws, as a stack of one
    batches: list[Batch]
    n_others: int
    are_all: bool  # that there are

    @property
    def count(self) -> int:
        """As it is reported: all arrangements include the observed one, and random draws do not."""
        return self.n_others + 1 if self.are_all else self.n_others


@dataclass(frozen=True)
class _Source:
    """Orders of the units, or signs of the groups."""

    observed: Ints
    draw: Callable[[np.random.Generator, int], Ints]  # so many at random
    every: Ints | None  # all that there are, with the observed one first, if they are few enough


def null_draws(contrasts: Contrasts, count: int, seed: int) -> list[Draws]:
    """Permutations, and sign flips if the design needs them: `count` of each, or all if there are no more."""
    if contrasts.swaps_classes:
        return [_sign_flips("permutations", contrasts, _as_stack, count, seed)]
    draws = [permutations(contrasts, count, seed)]
    if contrasts.flips_signs:
        draws.append(_sign_flips("sign flips", contrasts, contrasts.flipped, count, seed))
    return draws


def permutations(contrasts: Contrasts, count: int, seed: int) -> Draws:
    exchange, every = contrasts.exchange, None
    if len(exchange.y) <= _MOST_TO_ARRANGE:
        every = exchange.arrangements(contrasts.unit_target.round(10), count)
    units = _Source(np.arange(len(exchange.y)), exchange.draw, every)
    return _in_batches("permutations", units, contrasts.permuted, count, [seed, 0])


def _as_stack(signs: Ints) -> Floats:
    """A target with one row for each group, for kernels that were summed by group."""
    return np.ascontiguousarray(signs.T[None], np.float32)


def _sign_flips(name: str, contrasts: Contrasts, targets_of: Callable[[Ints], Floats], count: int, seed: int) -> Draws:
    n_groups, every = len(contrasts.groups.sizes), None
    if n_groups - 1 <= np.log2(count):  # turning every group changes nothing, so the last can keep its sign
        bits = (np.arange(2 ** (n_groups - 1))[:, None] >> np.arange(n_groups)) & 1
        every = (1 - 2 * bits).astype(np.int8)

    def draw(rng: np.random.Generator, size: int) -> Ints:
        return 1 - 2 * rng.integers(2, size=(size, n_groups), dtype=bool).view(np.int8)

    return _in_batches(name, _Source(np.ones(n_groups, np.int8), draw, every), targets_of, count, [seed, 1])


def _in_batches(name: str, source: _Source, targets_of: Callable[[Ints], Floats], count: int, seed: list[int]) -> Draws:
    others = None if source.every is None else np.random.default_rng(seed).permutation(source.every[1:])
    count = count if others is None else len(others)

    def targets(first: int) -> Floats:
        if others is not None:
            return targets_of(others[first : first + DRAWS_AT_ONCE])
        return targets_of(source.draw(np.random.default_rng([*seed, first]), min(DRAWS_AT_ONCE, count - first)))

    observed = targets_of(source.observed[None])
    make = cache(targets) if observed.size <= MAX_CACHED_VALUES else targets
    batches = [Batch(first, partial(make, first)) for first in range(0, count, DRAWS_AT_ONCE)]
    return Draws(name, observed, batches, count, are_all=others is not None)
