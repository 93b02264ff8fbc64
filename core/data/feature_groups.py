"""The groups into which the columns of X fall. Each is one row of a ranking, and one of MKL's kernels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..base.arrays import Array, Bools, Floats, Ints, first_positions, recode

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
    table_modalities: frozenset[str] = frozenset()  # those whose features are columns, each in units of its own

    def __post_init__(self) -> None:
        sizes_agree = len(self.labels) == len(self.names) == len(self.modalities) == len(self.bounds) - 1
        keys = list(zip(self.modalities, self.labels.tolist(), strict=False))
        if not sizes_agree or self.bounds[0] != 0 or (self.sizes < 0).any() or keys != sorted(set(keys)):
            raise ValueError("Feature groups must be distinct, in order of modality and label, and cover the columns.")

    @classmethod
    def sort(
        cls, labels: Ints, names: Mapping[int, str], modalities: Array | None = None
    ) -> tuple["FeatureGroups", Ints]:
        """Group columns by modality and label. Also return the order of columns that puts each group together."""
        modalities = np.full(len(labels), "") if modalities is None else modalities
        order = np.lexsort((labels, modalities))
        labels, modalities = labels[order], modalities[order]
        is_new_group = (labels[1:] != labels[:-1]) | (modalities[1:] != modalities[:-1])
        starts = np.flatnonzero(np.r_[True, is_new_group])
        group_names = tuple(names[label] if label else UNLABELLED for label in labels[starts].tolist())
        return cls(
            labels[starts], group_names, tuple(modalities[starts].tolist()), np.append(starts, len(labels))
        ), order

    @classmethod
    def single_group(cls, n_columns: int, is_tabular: bool = False) -> "FeatureGroups":
        """Make a single group that holds all the columns."""
        tables = frozenset({""} if is_tabular else ())
        return cls(np.array([1]), ("All",), ("",), np.array([0, n_columns]), table_modalities=tables)

    @classmethod
    def concatenate(cls, by_modality: Mapping[str, "FeatureGroups"]) -> "FeatureGroups":
        """Put several modalities' groups side by side. The modalities' names must be in sorted order."""
        names: list[str] = []
        modalities: list[str] = []
        origins, n_columns = [], 0
        for modality, groups in by_modality.items():
            names += groups.names
            modalities += [modality] * len(groups)
            local_origins = np.arange(groups.bounds[-1]) if groups.origins is None else recode(groups.origins)
            origins.append(n_columns + local_origins)
            n_columns += groups.bounds[-1]
        sizes = [size for groups in by_modality.values() for size in groups.sizes]
        has_overlap = any(groups.origins is not None for groups in by_modality.values())
        return cls(
            labels=np.concatenate([groups.labels for groups in by_modality.values()]),
            names=tuple(names),
            modalities=tuple(modalities),
            bounds=np.cumsum([0, *sizes]),
            origins=np.concatenate(origins) if has_overlap else None,
            table_modalities=frozenset(modality for modality, groups in by_modality.items() if groups.table_modalities),
        )

    @cached_property
    def by_modality(self) -> dict[str, slice]:
        """The columns of each modality that has any."""
        spans: dict[str, slice] = {}
        for position in np.flatnonzero(self.sizes).tolist():
            modality, columns = self.modalities[position], self.columns(position)
            start = spans[modality].start if modality in spans else columns.start
            spans[modality] = slice(start, columns.stop)
        return spans

    @cached_property
    def tabular_groups(self) -> Bools:
        """(groups,) whether each group comes from a table."""
        return np.array([modality in self.table_modalities for modality in self.modalities])

    @property
    def is_tabular(self) -> Bools:
        """(columns,) whether each column comes from a table."""
        return np.repeat(self.tabular_groups, self.sizes)

    @property
    def shares_units(self) -> bool:
        """Whether all columns are in the same units, as the voxels of one kind of image are."""
        return not self.table_modalities and len(self.by_modality) == 1

    @cached_property
    def copies(self) -> Ints:
        """(columns,) how many columns hold the same feature."""
        return np.ones(self.bounds[-1], int) if self.origins is None else np.bincount(self.origins)[self.origins]

    @cached_property
    def is_first_copy(self) -> Bools:
        """(columns,) whether no earlier column holds the same feature."""
        columns = np.arange(self.bounds[-1])
        return np.isin(columns, columns if self.origins is None else first_positions(self.origins))

    @cached_property
    def n_distinct(self) -> int:
        """The number of features, counting each once however many groups hold it."""
        return int(self.bounds[-1]) if self.origins is None else len(np.unique(self.origins))

    @property
    def n_labelled(self) -> int:
        """The number of distinct features that lie in a region."""
        return self.n_distinct - int(self.sizes[self.labels == 0].sum())

    def sum_over_copies(self, maps: Floats) -> Floats:
        """Give every copy of a feature the sum of all its copies' values, in each of (maps, columns)."""
        origins = self.origins
        return maps if origins is None else np.array([np.bincount(origins, values)[origins] for values in maps])

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.bounds)

    @property
    def named(self) -> Ints:
        """The positions of the groups that are regions: all but the unlabelled ones."""
        return np.flatnonzero(self.labels)

    @property
    def column_labels(self) -> Ints:
        return np.repeat(self.labels, self.sizes)

    def columns(self, position: int) -> slice:
        return slice(int(self.bounds[position]), int(self.bounds[position + 1]))

    def take(self, columns: Ints) -> "FeatureGroups":
        """Keep some columns, given in rising order. Groups keep their positions, and may become empty."""
        origins = None if self.origins is None else self.origins[columns]
        return replace(self, bounds=np.searchsorted(columns, self.bounds), origins=origins)

    def within(self, columns: slice) -> "FeatureGroups":
        """Keep only the groups in a span of columns, such as one modality's."""
        return self.take(np.arange(columns.start, columns.stop)).without_empty()

    def without_empty(self) -> "FeatureGroups":
        """Drop the groups that have no column."""
        positions = np.flatnonzero(self.sizes)
        modalities = tuple(self.modalities[position] for position in positions)
        return FeatureGroups(
            labels=self.labels[positions],
            names=tuple(self.names[position] for position in positions),
            modalities=modalities,
            bounds=np.append(self.bounds[positions], self.bounds[-1]),
            origins=self.origins,
            table_modalities=self.table_modalities & set(modalities),
        )
