"""The groups into which the columns of X fall. Each is one row of a ranking, and one of MKL's kernels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..base.arrays import Array, Bools, Floats, Ints, recode

UNLABELLED = "Unlabelled"


@dataclass(frozen=True, eq=False)
class FeatureGroups:
    """Group m is one region in one modality, and holds the columns from `bounds[m]` to `bounds[m + 1]`.

    Label 0 stands for columns that are in no region. Build these with `sort`, which also says how to order X.
    """

    labels: Ints  # (groups,) each region's value in the atlas
    names: tuple[str, ...]
    modalities: tuple[str, ...]  # empty text for images of only one kind
    bounds: Ints  # (groups + 1,)
    origins: Ints | None = None  # (columns,) where groups overlap, a number that the copies of one feature share
    measures: frozenset[str] = frozenset()  # the modalities that are columns of tables, each in units of its own

    def __post_init__(self) -> None:
        sizes_agree = len(self.labels) == len(self.names) == len(self.modalities) == len(self.bounds) - 1
        keys = list(zip(self.modalities, self.labels.tolist(), strict=False))
        if not sizes_agree or self.bounds[0] != 0 or (self.sizes < 0).any() or keys != sorted(set(keys)):
            raise ValueError("Feature groups must be distinct, in order of modality and label, and cover the columns.")

    @classmethod
    def sort(
        cls, labels: Ints, names: Mapping[int, str], modalities: Array | None = None
    ) -> tuple["FeatureGroups", Ints]:
        """The groups of columns that have these labels, and the order of columns that puts each group together."""
        modalities = np.full(len(labels), "") if modalities is None else modalities
        order = np.lexsort((labels, modalities))
        labels, modalities = labels[order], modalities[order]
        changes = (labels[1:] != labels[:-1]) | (modalities[1:] != modalities[:-1])
        starts = np.flatnonzero(np.r_[True, changes])
        named = tuple(names[label] if label else UNLABELLED for label in labels[starts].tolist())
        return cls(labels[starts], named, tuple(modalities[starts].tolist()), np.append(starts, len(labels))), order

    @classmethod
    def one(cls, n_columns: int, is_tabular: bool = False) -> "FeatureGroups":
        measures = frozenset({""} if is_tabular else ())
        return cls(np.array([1]), ("All",), ("",), np.array([0, n_columns]), measures=measures)

    @classmethod
    def joined(cls, parts: Mapping[str, "FeatureGroups"]) -> "FeatureGroups":
        """Side by side, by their modalities' names, which must be in sorted order."""
        starts = np.cumsum([0, *(own.bounds[-1] for own in parts.values())])
        origins = [
            start + (np.arange(own.bounds[-1]) if own.origins is None else recode(own.origins))
            for start, own in zip(starts, parts.values(), strict=False)
        ]
        return cls(
            np.concatenate([own.labels for own in parts.values()]),
            tuple(name for own in parts.values() for name in own.names),
            tuple(modality for modality, own in parts.items() for _ in own.names),
            np.cumsum([0, *(size for own in parts.values() for size in own.sizes)]),
            np.concatenate(origins) if any(own.origins is not None for own in parts.values()) else None,
            frozenset(modality for modality, own in parts.items() if own.measures),
        )

    @cached_property
    def by_modality(self) -> dict[str, slice]:
        """Each one's columns, if it has any."""
        spans: dict[str, slice] = {}
        for position in np.flatnonzero(self.sizes).tolist():
            own = self.columns(position)
            spans[self.modalities[position]] = slice(spans.get(self.modalities[position], own).start, own.stop)
        return spans

    @cached_property
    def tabular_groups(self) -> Bools:
        return np.array([modality in self.measures for modality in self.modalities])

    @property
    def is_tabular(self) -> Bools:
        """(columns,)"""
        return np.repeat(self.tabular_groups, self.sizes)

    @property
    def shares_units(self) -> bool:
        return not self.measures and len(self.by_modality) == 1

    @cached_property
    def copies(self) -> Ints:
        """(columns,) how many columns hold the same feature."""
        return np.ones(self.bounds[-1], int) if self.origins is None else np.bincount(self.origins)[self.origins]

    @cached_property
    def n_distinct(self) -> int:
        """Features, counting each once."""
        return int(self.bounds[-1]) if self.origins is None else len(np.unique(self.origins))

    @property
    def n_labelled(self) -> int:
        """Of those, the ones that lie in a region."""
        return self.n_distinct - int(self.sizes[self.labels == 0].sum())

    def summed_over_copies(self, maps: Floats) -> Floats:
        """(maps, columns) in which every copy of a feature has the sum of all its copies."""
        origins = self.origins
        return maps if origins is None else np.array([np.bincount(origins, values)[origins] for values in maps])

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.bounds)

    @property
    def named(self) -> Ints:
        """Positions of the groups that are regions."""
        return np.flatnonzero(self.labels)

    @property
    def column_labels(self) -> Ints:
        return np.repeat(self.labels, self.sizes)

    def columns(self, position: int) -> slice:
        return slice(int(self.bounds[position]), int(self.bounds[position + 1]))

    def take(self, columns: Ints) -> "FeatureGroups":
        """The groups of some columns, given in rising order. Groups keep their positions, and may become empty."""
        origins = None if self.origins is None else self.origins[columns]
        return replace(self, bounds=np.searchsorted(columns, self.bounds), origins=origins)

    def within(self, columns: slice) -> "FeatureGroups":
        return self.take(np.arange(columns.start, columns.stop)).without_empty()

    def without_empty(self) -> "FeatureGroups":
        kept = np.flatnonzero(self.sizes)
        names, modalities = (tuple(values[m] for m in kept) for values in (self.names, self.modalities))
        bounds = np.append(self.bounds[kept], self.bounds[-1])
        return FeatureGroups(self.labels[kept], names, modalities, bounds, self.origins, self.measures & {*modalities})
