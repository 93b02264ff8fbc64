"""Samples in memory: the one thing that models, evidence and simulations work on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from ..base.arrays import Bools, Floats, Ints, recode
from ..base.notes import Note
from .feature_groups import FeatureGroups
from .spaces.modalities import spaces_by_modality
from .spaces.space import Space
from .targets import Targets
from .task import Task

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Dataset:
    """The samples' features and targets, with the regions and the space that the features lie in."""

    X: Floats  # (samples, features), float32, with each region's features side by side
    targets: Targets
    regions: FeatureGroups
    space: Space
    sample_names: tuple[str, ...]
    group_names: tuple[str, ...]
    target_name: str = "condition"
    group_name: str = "group"
    atlas_name: str | None = None
    atlas_digest: str | None = None
    mask_source: str | None = None  # where the mask came from, in words
    notes: tuple[Note, ...] = ()
    files: tuple[Path, ...] = ()  # all that were read
    digests: dict[str, str] = field(default_factory=dict)  # checksums of whatever came from memory instead
    people: tuple[str | None, ...] = ()  # (samples,) from a table's IDs, whatever the groups are
    # column → (samples,), such as their sites
    subgroups: dict[str, tuple[str | None, ...]] = field(default_factory=dict)
    columns: pd.DataFrame = field(default_factory=pd.DataFrame)  # the table's other cells, with a row for each sample
    lookalikes: pd.DataFrame | None = None  # every pair of samples that look like one person's
    test_classes: tuple[str, ...] = ()  # in cross-decoding, what the tested samples' codes stand for
    gaps: Bools | None = None  # (samples, features) where new data had no value, and `X` holds the others' mean
    networks: dict[str, str] = field(default_factory=dict)  # by region, if the atlas has any

    @property
    def scored_task(self) -> Task:
        """The task, with the classes named as the tested samples have them."""
        return Task.of(self.test_classes or self.targets.classes)

    @property
    def has_atlas(self) -> bool:
        return len(self.regions.named) > 0

    @property
    def blocks_are_people(self) -> bool:
        """Whether each block is known to be another person, as it is where everyone has one sample."""
        return bool(self.people) and len(set(self.people)) == len(set(self.targets.blocks.tolist()))

    @property
    def steps(self) -> list[str]:
        """The processing steps, as sentences for a methods paragraph."""
        return [note.text for note in self.notes if note.level == "step"]

    @property
    def spaces(self) -> dict[str, Space]:
        """Each modality's space, by the modality's name."""
        return spaces_by_modality(self.space, self.regions)

    @property
    def persons(self) -> Ints:
        """Number the independent units that the samples are from: people where the table names them, else groups.

        The samples of a single group stand for themselves, or in a time series their blocks do.
        """
        if self.people and None not in self.people and len(set(self.people)) > 1:
            return recode(np.array(self.people))
        return self.targets.groups if self.targets.n_groups > 1 else self.targets.blocks

    def of_modalities(self, names: Iterable[str]) -> "Dataset":
        """Keep only the features of the named modalities."""
        wanted = np.isin(self.regions.modalities, list(names))
        return self.with_columns(np.flatnonzero(np.repeat(wanted, self.regions.sizes)))

    def with_notes(self, notes: list[Note]) -> "Dataset":
        """Return a copy with these notes added."""
        return replace(self, notes=(*self.notes, *notes))

    def with_rows(self, rows: Ints) -> "Dataset":
        """Keep only some samples, and the groups that they are in."""

        def at_rows(values: Sequence[T]) -> tuple[T, ...]:
            return tuple(values[row] for row in rows) if values else ()

        return replace(
            self,
            X=self.X[rows],
            gaps=None if self.gaps is None else self.gaps[rows],
            targets=self.targets.take(rows),
            sample_names=at_rows(self.sample_names),
            group_names=tuple(self.group_names[group] for group in np.unique(self.targets.groups[rows])),
            columns=self.columns.iloc[rows].reset_index(drop=True) if len(self.columns) else self.columns,
            people=at_rows(self.people),
            subgroups={column: at_rows(values) for column, values in self.subgroups.items()},
        )

    def with_columns(self, columns: Ints) -> "Dataset":
        """Keep only some features, given in rising order. Regions that are left with none are dropped."""
        regions = self.regions.take(columns).without_empty()
        gaps = None if self.gaps is None else self.gaps[:, columns]
        return replace(
            self, X=self.X[:, columns], gaps=gaps, regions=regions, space=self.space.select_features(columns)
        )
