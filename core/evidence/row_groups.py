"""Which rows of the region test belong to one run or subject. Groups of one size adjoin, to be worked on at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..base.arrays import Array, Floats, Ints

MAX_SMALL_GROUP = 16  # units; in a small group each pair of rows is kept, and in a large one each row alone


@dataclass(frozen=True)
class Pairs:
    """Pairs of rows, each listed once."""

    first: Ints
    second: Ints

    def __len__(self) -> int:
        return len(self.first)

    @cached_property
    def counts(self) -> Floats:
        """How often each pair occurs in a symmetric matrix."""
        return np.where(self.first == self.second, 1.0, 2.0)

    def products(self, values: Floats, batch: slice = slice(None)) -> Floats:
        """Multiply the two rows of each pair, which gives (k, pairs, draws) from (k, rows, draws)."""
        first, second = self.first[batch], self.second[batch]
        if len(first) == values.shape[1] and np.array_equal(first, second):
            return np.square(values)
        return np.asarray(values.take(first, axis=1) * values.take(second, axis=1))


@dataclass(frozen=True)
class EqualGroups:
    """Adjoining groups that have one number of rows."""

    start: int
    n_groups: int
    n_rows: int  # of each

    @property
    def rows(self) -> slice:
        return slice(self.start, self.start + self.n_groups * self.n_rows)

    @property
    def is_large(self) -> bool:
        return self.n_rows > MAX_SMALL_GROUP

    def split(self, values: Array) -> Array:
        """View these groups' part of (sets, rows, k) values as (sets, groups, a group's rows, k)."""
        return values[:, self.rows].reshape(len(values), self.n_groups, self.n_rows, values.shape[2])


class RowGroups:
    """The groups that the rows fall into. `sizes` has each group's number of rows, in rising order."""

    def __init__(self, sizes: Ints) -> None:
        self.sizes = sizes
        self.of_row = np.repeat(np.arange(len(sizes)), sizes)
        self.starts = np.cumsum(sizes) - sizes
        distinct, first, counts = np.unique(sizes, return_index=True, return_counts=True)
        self.by_size = [
            EqualGroups(int(self.starts[group]), int(count), int(size))
            for size, group, count in zip(distinct, first, counts, strict=True)
        ]
        self.n_rows = len(self.of_row)

    def sums(self, values: Floats) -> Floats:
        """Sum (sets, rows) values within each group, as (sets, groups)."""
        return values if len(self.sizes) == self.n_rows else np.add.reduceat(values, self.starts, axis=1)

    @cached_property
    def as_single_rows(self) -> "RowGroups":
        """The same groups with one row each."""
        return RowGroups(np.ones(len(self.sizes), int))

    @cached_property
    def pairs_across(self) -> Pairs:
        """The pairs of rows in different groups."""
        return Pairs(*np.nonzero(self.of_row[:, None] > self.of_row))

    @cached_property
    def pairs_within(self) -> Pairs:
        """The pairs of each row with itself, and with the others of its group if that is small.

        Those of the large groups come last.
        """
        firsts, seconds = [], []
        for groups in self.by_size:
            first, second = np.diag_indices(groups.n_rows) if groups.is_large else np.tril_indices(groups.n_rows)
            starts = groups.start + groups.n_rows * np.arange(groups.n_groups)[:, None]
            firsts.append((starts + first).ravel())
            seconds.append((starts + second).ravel())
        return Pairs(np.concatenate(firsts), np.concatenate(seconds))

    def dot_products_within(self, left: Floats, right: Floats) -> Floats:
        """Compute the dot products of two (sets, rows, k) arrays' rows for `pairs_within`, as (sets, pairs)."""
        by_size = []
        for groups in self.by_size:
            if groups.is_large or groups.n_rows == 1:
                by_size.append(np.vecdot(left[:, groups.rows], right[:, groups.rows]))
            else:
                first, second = np.tril_indices(groups.n_rows)
                products = groups.split(left) @ groups.split(right).mT
                by_size.append(products[:, :, first, second].reshape(len(left), -1))
        return np.hstack(by_size)
