"""Samples in memory: the one thing that models, evidence and simulations work on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from ..base.arrays import Floats, Ints
from ..base.notes import Note
from .feature_groups import FeatureGroups
from .spaces.modalities import ModalitySpace
from .spaces.space import Space
from .targets import Targets
from .task import Task

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Dataset:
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
    subgroups: dict[str, tuple[str | None, ...]] = field(
        default_factory=dict
    )  # column → (samples,), such as their sites
    lookalikes: pd.DataFrame | None = None  # every pair of samples that look like one person's
    test_classes: tuple[str, ...] = ()  # in cross-decoding, what the tested samples' codes stand for

    @property
    def scored_task(self) -> Task:
        """With the classes as the tested samples have them."""
        return Task.of(self.test_classes or self.targets.classes)

    @property
    def has_atlas(self) -> bool:
        return len(self.regions.named) > 0

    @property
    def has_one_sample_each(self) -> bool:
        """Whether every sample is known to be another person's."""
        return bool(self.people) and len(set(self.people)) == len(self.people)

    @property
    def steps(self) -> list[str]:
        """Sentences for a methods paragraph."""
        return [note.text for note in self.notes if note.level == "step"]

    @property
    def spaces(self) -> dict[str, Space]:
        """By modality."""
        return (
            dict(self.space.parts)
            if isinstance(self.space, ModalitySpace)
            else {self.regions.modalities[0]: self.space}
        )

    def of_modalities(self, names: Iterable[str]) -> "Dataset":
        wanted = np.isin(self.regions.modalities, list(names))
        return self.with_columns(np.flatnonzero(np.repeat(wanted, self.regions.sizes)))

    def noting(self, notes: list[Note]) -> "Dataset":
        return replace(self, notes=(*self.notes, *notes))

    def with_rows(self, rows: Ints) -> "Dataset":
        """Keep only some samples, and the groups that they are in."""

        def taken(values: Sequence[T]) -> tuple[T, ...]:
            return tuple(values[row] for row in rows) if values else ()

        return replace(
            self,
            X=self.X[rows],
            targets=self.targets.take(rows),
            sample_names=taken(self.sample_names),
            group_names=tuple(self.group_names[group] for group in np.unique(self.targets.groups[rows])),
            people=taken(self.people),
            subgroups={column: taken(values) for column, values in self.subgroups.items()},
        )

    def with_columns(self, columns: Ints) -> "Dataset":
        """Only some features, given in rising order. Regions that keep none are gone."""
        regions = self.regions.take(columns).without_empty()
        return replace(self, X=self.X[:, columns], regions=regions, space=self.space.take(columns))
