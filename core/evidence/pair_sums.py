"""The region test's statistic, Σ H_ij ⟨y_i, y_j⟩ over pairs of rows in different groups, for many sets and targets y.

With few rows it is quickest to list the pairs (`ByPairs`). With many, the same sum is the squared length of the
whitened contrast map, less what the pairs within groups add to it, and takes time in proportion to the rows (`ByMaps`).

Both classes have `terms`, which keeps what is needed of a batch of sets' kernels. An instance is made from a list of
such terms. It is called with (contrasts, rows, draws) targets, and returns the (sets, draws) sums.
"""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Floats, Ints
from .row_groups import Pairs, RowGroups
from .whitening import Kernels

_PRODUCTS_AT_ONCE = 2**18
_COST_OF_A_PASS = 50  # an operation on each element of an array takes as long as this many within a matrix product
_MANY_ROWS = 500  # from here, columns that `Kernels` does not need would move a z by about 0.01


def pairs_are_quicker(n_rows: int, n_contrasts: int, widths: Ints) -> bool:
    """Tell whether `ByPairs` is quicker than `ByMaps`, for sets whose factors have these widths."""
    cost_by_pairs = n_rows**2 / 2 * (len(widths) + 3 * _COST_OF_A_PASS * n_contrasts)
    cost_by_maps = (n_rows + _COST_OF_A_PASS) * n_contrasts * float(widths.sum())
    return cost_by_pairs < cost_by_maps


def _weighted_sums(entries: Floats, pairs: Pairs, targets: Floats) -> Floats:
    """Compute Σ entry × ⟨y_i, y_j⟩ as (sets, draws), for (sets, pairs) entries."""
    sums = np.zeros((len(entries), targets.shape[2]), np.float32)
    step = max(256, _PRODUCTS_AT_ONCE // (targets.shape[0] * targets.shape[2]))
    for start in range(0, len(pairs), step):
        batch = slice(start, start + step)
        products = pairs.products(targets, batch)
        sums += entries[:, batch] @ (products[0] if len(products) == 1 else products.sum(axis=0))
    return sums


class ByPairs:
    """The sum, from a list of H's entries between groups."""

    @staticmethod
    def terms(kernels: Kernels) -> Floats:
        """List the (sets, pairs) entries, doubled since each pair is listed once."""
        pairs = kernels.groups.pairs_across
        matrices = kernels.signed @ kernels.factor.mT
        return np.multiply(matrices[:, pairs.first, pairs.second], 2, dtype=np.float32)

    def __init__(self, terms: list[Floats], groups: RowGroups) -> None:
        self.entries, self.pairs = np.vstack(terms), groups.pairs_across

    def __call__(self, targets: Floats) -> Floats:
        return _weighted_sums(self.entries, self.pairs, np.ascontiguousarray(targets))


@dataclass(frozen=True)
class MapTerms:
    """What `ByMaps` keeps of a batch of sets' kernels, in single precision."""

    columns: Floats  # (sets × columns, rows) the factors
    signs: Floats
    within: Floats  # (sets, pairs) H within the small groups

    def squared_lengths(self, maps: Floats) -> Floats:
        """Sum the signed squares of (sets × columns, draws) maps over each set's columns, as (sets, draws)."""
        squares = np.square(maps).reshape(-1, len(self.signs), maps.shape[1])
        return np.asarray(self.signs @ squares) if len(self.signs) > 1 else squares[:, 0]


class ByMaps:
    """The sum, from the squared lengths of contrast maps."""

    @staticmethod
    def terms(kernels: Kernels) -> MapTerms:
        groups, pairs = kernels.groups, _pairs_in_small_groups(kernels.groups)
        can_shorten = groups.n_rows >= _MANY_ROWS and not groups.by_size[-1].is_large
        needed = slice(kernels.n_needed if can_shorten else None)
        return MapTerms(
            np.ascontiguousarray(kernels.factor[..., needed].mT, np.float32).reshape(-1, groups.n_rows),
            kernels.signs[needed].astype(np.float32),
            (kernels.entries_within[:, : len(pairs)] * pairs.counts).astype(np.float32),
        )

    def __init__(self, terms: list[MapTerms], groups: RowGroups) -> None:
        self.batches, self.pairs = terms, _pairs_in_small_groups(groups)
        self.within = np.vstack([batch_terms.within for batch_terms in terms])
        self.large_groups: list[slice] = []  # the rows of each
        for equal in groups.by_size:
            if equal.is_large:
                starts = range(equal.rows.start, equal.rows.stop, equal.n_rows)
                self.large_groups += [slice(start, start + equal.n_rows) for start in starts]
        self.small_rows = slice(self.large_groups[0].start if self.large_groups else None)

    def __call__(self, targets: Floats) -> Floats:
        by_batch = [sum(self._squared_maps(terms, contrast) for contrast in targets) for terms in self.batches]
        sums = np.vstack(by_batch)
        if len(self.pairs):
            sums -= self.within @ self.pairs.products(targets[:, self.small_rows]).sum(axis=0)
        return sums

    def _squared_maps(self, terms: MapTerms, contrast: Floats) -> Floats:
        """Compute the squared length of the whole contrast map, less those of the large groups' own maps."""
        whole_map = terms.columns[:, self.small_rows] @ contrast[self.small_rows]
        within: Floats | float = 0.0
        for rows in self.large_groups:
            group_map = terms.columns[:, rows] @ contrast[rows]
            within = within + terms.squared_lengths(group_map)
            whole_map += group_map
        return terms.squared_lengths(whole_map) - within


def _pairs_in_small_groups(groups: RowGroups) -> Pairs:
    n_large_rows = sum(equal.n_groups * equal.n_rows for equal in groups.by_size if equal.is_large)
    pairs = groups.pairs_within
    in_small = slice(len(pairs) - n_large_rows)
    return Pairs(pairs.first[in_small], pairs.second[in_small])
