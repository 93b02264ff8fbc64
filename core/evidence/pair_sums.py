"""Σ H_ij ⟨y_i, y_j⟩ over pairs of rows in different groups, for many sets and many targets y at once.

With few rows it is quickest to list the pairs. With many, the same sum is the squared length of the whitened contrast
map, less what the pairs within groups add to it, and takes time in proportion to the rows.

Both ways have `terms`, which keeps what is needed of some sets' kernels. A list of such terms makes the object that is
called with a (contrasts, rows, draws) stack of targets, and returns (sets, draws).
"""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Floats, Ints
from .row_groups import Pairs, RowGroups
from .whitening import Kernels

_PRODUCTS_AT_ONCE = 2**18
_COST_OF_A_PASS = 50  # an operation on each element of an array takes as long as this many within a matrix product
_MANY_ROWS = 500  # from here, columns that `Kernels` does not need would move a z by about 0.01


def lists_pairs(n_rows: int, n_contrasts: int, widths: Ints) -> bool:
    """Whether that is the quicker way, for sets whose factors have these widths."""
    by_pairs = n_rows**2 / 2 * (len(widths) + 3 * _COST_OF_A_PASS * n_contrasts)
    by_maps = (n_rows + _COST_OF_A_PASS) * n_contrasts * float(widths.sum())
    return by_pairs < by_maps


def _weighted_sums(entries: Floats, pairs: Pairs, targets: Floats) -> Floats:
    """(sets, draws) Σ entry × ⟨y_i, y_j⟩, for (sets, pairs) entries."""
    sums = np.zeros((len(entries), targets.shape[2]), np.float32)
    step = max(256, _PRODUCTS_AT_ONCE // (targets.shape[0] * targets.shape[2]))
    for start in range(0, len(pairs), step):
        some = slice(start, start + step)
        products = pairs.products(targets, some)
        sums += entries[:, some] @ (products[0] if len(products) == 1 else products.sum(axis=0))
    return sums


class ByPairs:
    @staticmethod
    def terms(kernels: Kernels) -> Floats:
        pairs = kernels.groups.pairs_across
        matrices = kernels.signed @ kernels.factor.mT
        return np.multiply(matrices[:, pairs.first, pairs.second], 2, dtype=np.float32)

    def __init__(self, terms: list[Floats], groups: RowGroups) -> None:
        self.entries, self.pairs = np.vstack(terms), groups.pairs_across

    def __call__(self, targets: Floats) -> Floats:
        return _weighted_sums(self.entries, self.pairs, np.ascontiguousarray(targets))


@dataclass(frozen=True)
class MapTerms:
    columns: Floats  # (sets × columns, rows) the factors
    signs: Floats
    within: Floats  # (sets, pairs) H within the small groups

    def squared_lengths(self, maps: Floats) -> Floats:
        """(sets, draws) from (sets × columns, draws)."""
        squares = np.square(maps).reshape(-1, len(self.signs), maps.shape[1])
        return np.asarray(self.signs @ squares) if len(self.signs) > 1 else squares[:, 0]


class ByMaps:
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
        self.parts, self.pairs = terms, _pairs_in_small_groups(groups)
        self.within = np.vstack([part.within for part in terms])
        self.large = [
            slice(start, start + same.n_rows)
            for same in groups.by_size
            if same.is_large
            for start in range(same.rows.start, same.rows.stop, same.n_rows)
        ]
        self.small = slice(self.large[0].start if self.large else None)

    def __call__(self, targets: Floats) -> Floats:
        sums = np.vstack([sum(self._squared_maps(part, contrast) for contrast in targets) for part in self.parts])
        if len(self.pairs):
            sums -= self.within @ self.pairs.products(targets[:, self.small]).sum(axis=0)
        return sums

    def _squared_maps(self, part: MapTerms, contrast: Floats) -> Floats:
        """The squared length of the whole contrast map, less those of the large groups' own maps."""
        whole = part.columns[:, self.small] @ contrast[self.small]
        within: Floats | float = 0.0
        for rows in self.large:
            group_map = part.columns[:, rows] @ contrast[rows]
            within = within + part.squared_lengths(group_map)
            whole += group_map
        return part.squared_lengths(whole) - within


def _pairs_in_small_groups(groups: RowGroups) -> Pairs:
    n_large_rows = sum(same.n_groups * same.n_rows for same in groups.by_size if same.is_large)
    pairs = groups.pairs_within
    kept = slice(len(pairs) - n_large_rows)
    return Pairs(pairs.first[kept], pairs.second[kept])
