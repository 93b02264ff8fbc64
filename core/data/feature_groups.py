"""The groups into which the columns of X fall. Each is one row of a ranking, and one of MKL's kernels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regionlens.core.base.arrays import Array, Floats, Ints

UNLABELLED = "Unlabelled"


@dataclass(frozen=True, eq=False)
class FeatureGroups:
    """Group m is one region in one modality, and holds the columns from `bounds[m]` to `bounds[m + 1]`.

    Label 0 stands for columns that are in no region. Build these with `sort`, which also says how to order X.
    """

    labels: Ints  # (groups,) each region's value in the atlas
    names: tuple[str, ...]
    modalities: tuple[str, ...]  # empty text where the data have only one
    bounds: Ints  # (groups + 1,)
    origins: Ints | None = None  # (columns,) where groups overlap, a number that the copies of one feature share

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
    def one(cls, n_columns: int) -> "FeatureGroups":
        return cls(np.array([1]), ("All",), ("",), np.array([0, n_columns]))

    @cached_property
    def copies(self) -> Ints:
        """(columns,) how many columns hold the same feature."""
        return np.ones(self.bounds[-1], int) if self.origins is None else np.bincount(self.origins)[self.origins]

    @property
    def n_distinct(self) -> int:
        """Features, counting each once."""
        return int(self.bounds[-1]) if self.origins is None else len(np.unique(self.origins))

    def summed_over_copies(self, maps: Floats) -> Floats:
        """(maps, columns) in which every copy of a feature has the sum of all its copies."""
        origins = self.origins
        return maps if origins is None else np.array([np.bincount(origins, values)[origins] for values in maps])

    def __len__(self) -> int:
        return len(self.labels)

    @property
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

    def without_empty(self) -> "FeatureGroups":
        kept = np.flatnonzero(self.sizes)
        names, modalities = (tuple(values[m] for m in kept) for values in (self.names, self.modalities))
        return FeatureGroups(
            self.labels[kept], names, modalities, np.append(self.bounds[kept], self.bounds[-1]), self.origins
        )
