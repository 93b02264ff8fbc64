"""Samples in memory: the one thing that models, evidence and simulations work on."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from core.arrays import Array, Floats, Ints, first_of, mean_by, one_hot, recode
from core.data.grid import Grid
from core.notes import Note

UNLABELLED = "Unlabelled"
_ENOUGH_GROUPS = 10  # fewer say too little about a difference between them


@dataclass(frozen=True, eq=False)
class Regions:
    """Columns `bounds[m]` to `bounds[m + 1]` of X belong to `labels[m]`. Label 0, if present, comes first."""

    labels: Ints
    names: tuple[str, ...]
    bounds: Ints

    @classmethod
    def of(cls, sorted_labels: Ints, names: dict[int, str]) -> "Regions":
        labels, starts = np.unique(sorted_labels, return_index=True)
        named = tuple(names[label] if label else UNLABELLED for label in labels)
        return cls(labels, named, np.append(starts, len(sorted_labels)))

    @property
    def sizes(self) -> Ints:
        return np.diff(self.bounds)

    @property
    def named(self) -> Ints:
        """Positions of the regions that have a label."""
        return np.flatnonzero(self.labels)

    @property
    def voxel_labels(self) -> Ints:
        return np.repeat(self.labels, self.sizes)


@dataclass(frozen=True, eq=False)
class Targets:
    """What is predicted for each sample, and how the samples hang together."""

    y: Array  # class codes that index `classes`, or a continuous target
    classes: tuple[str, ...]  # empty for regression
    groups: Ints  # run or subject, from 0
    blocks: Ints  # from 0 in order of time; each sample is its own block unless it is a scan
    timed: bool = False  # whether blocks follow each other in time
    confounds: dict[str, Floats] = field(default_factory=dict)

    @cached_property
    def between(self) -> bool:
        """Whether groups are what is compared: the target is constant within them, or varies mostly between them."""
        groups = recode(self.groups)
        if (self.y == self.y[first_of(groups)][groups]).all():
            return True
        if self.classes or self.timed or groups.max() + 1 < _ENOUGH_GROUPS:
            return False
        within = ((self.y - mean_by(groups, self.y)[groups]) ** 2).sum() / (len(groups) - groups.max() - 1)
        return bool(within < self.y.var(ddof=1) / 2)

    @property
    def units(self) -> Ints:
        """What may be exchanged under the null: whole groups between subjects, else blocks."""
        return self.groups if self.between else self.blocks

    @property
    def coded(self) -> Floats:
        """(samples, classes) indicators, or the continuous target as one column."""
        return one_hot(self.y, len(self.classes)) if self.classes else self.y[:, None].astype(float)

    @property
    def covariates(self) -> Floats:
        """(samples, 1 + confounds): a constant, then the confounds."""
        return np.column_stack([np.ones(len(self.y)), *self.confounds.values()])

    def take(self, rows: Ints) -> "Targets":
        confounds = {name: values[rows] for name, values in self.confounds.items()}
        return Targets(
            self.y[rows],
            self.classes,
            recode(self.groups[rows]),
            recode(self.blocks[rows]),
            self.timed,
            confounds,
        )


@dataclass(frozen=True, eq=False)
class Space:
    """Where the columns of X lie."""

    grid: Grid  # canonical
    voxels: Ints  # (voxels,) flat positions in `grid`
    stored: Grid  # as the user's files store it; maps are written on this one
    mean: Floats  # the mean image, on `grid`
    mni: bool = False
    atlas: str | None = None
    alignment: Floats | None = None  # MNI mm → the data's mm
    mask: str | None = None  # where the mask came from, in words

    def volume(self, values: Array) -> Array:
        """One value per column of X, as a volume on `grid` with 0 elsewhere."""
        volume = np.zeros(self.grid.size, values.dtype)
        volume[self.voxels] = values
        return volume.reshape(self.grid.shape)


@dataclass(frozen=True, eq=False)
class Dataset:
    X: Floats  # (samples, voxels), float32, with each region's voxels side by side
    targets: Targets
    regions: Regions
    space: Space
    sample_names: tuple[str, ...]
    group_names: tuple[str, ...]
    target_name: str = "condition"
    group_name: str = "group"
    notes: tuple[Note, ...] = ()
    files: tuple[Path, ...] = ()  # all that were read
    people: tuple[str | None, ...] = ()  # (samples,) from a table's column of subjects, whatever the groups are

    @property
    def has_atlas(self) -> bool:
        return len(self.regions.named) > 0

    @property
    def steps(self) -> list[str]:
        """Sentences for a methods paragraph."""
        return [note.text for note in self.notes if note.level == "step"]

    def noting(self, notes: list[Note]) -> "Dataset":
        return replace(self, notes=(*self.notes, *notes))
