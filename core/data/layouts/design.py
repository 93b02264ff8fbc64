"""The `Design`: what every volume is, as tables and headers tell it before any voxel is read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from ...base.arrays import Bools, Floats, Ints
from ...base.notes import Note
from ..formats.arrays import Block
from ..formats.images import Image
from .feature_columns import Column

REST = "rest"  # a condition that is no class unless it is named as one
RUN_NAMES = ("run", "runs", "chunks", "chunk", "session")
SAMPLE = "sample"  # in a rule, the name that results give a row: its file, with its volume's number if it has several
UNKNOWN = "(unknown)"  # the target of a row that has none, and is kept to be predicted
NO_TARGET = "(no target)"  # the target's name where no column holds it
MIN_SCANS = 4  # in a run


@dataclass(frozen=True)
class Run:
    """One stretch of a time series, cleaned by itself."""

    name: str
    times: Floats  # (scans,) seconds; without events, the scans' numbers
    events: pd.DataFrame | None = None  # this run's rows of `event_choice.Events.timing`
    nuisance: Floats | None = None  # (scans, regressors) fMRIPrep's confounds, without its cosines
    cosines: Floats | None = None  # (scans, regressors) fMRIPrep's high-pass filter, the slowest first
    unscrubbed: Ints | None = None  # the scans that are left, if any were dropped

    @property
    def usable(self) -> Ints:
        """The positions of the scans that were not scrubbed."""
        return np.arange(len(self.times)) if self.unscrubbed is None else self.unscrubbed

    @property
    def seconds(self) -> float:
        """The run's length, from the first scan's start to the last one's end."""
        return float(np.ptp(self.times) * len(self.times) / max(len(self.times) - 1, 1))

    @property
    def regressors(self) -> Floats:
        """The (scans, regressors) matrix that cleaning removes, besides a constant and a linear trend."""
        matrices = [matrix for matrix in (self.cosines, self.nuisance) if matrix is not None]
        return np.hstack([np.empty((len(self.times), 0)), *matrices])


@dataclass(frozen=True)
class TableFeatures:
    """Features that were read from tables, such as FreeSurfer's thickness of each region."""

    values: Floats  # (the design's rows, features)
    regions: list[Column]  # what each feature is
    columns: list[Column]  # every column of every file, for the user to check
    gaps: Bools | None = None  # as in `Dataset`


@dataclass(frozen=True)
class StoredBlock:
    """One sample's series of regions, or its matrix."""

    name: str
    path: Path | None  # None if it is in memory
    read: Callable[[], Block]


@dataclass(frozen=True)
class RestingScan:
    """One sample's 4D scan, whose regions' series are yet to be taken."""

    name: str
    image: Image
    mask: Path | None = None
    confounds: Path | None = None  # fMRIPrep's


Recording = StoredBlock | RestingScan


@dataclass(frozen=True)
class Connectomes:
    recordings: list[Recording]  # one for each of the design's rows
    name_tables: list[Path] = field(default_factory=list)  # those of the folder that may name the regions


@dataclass(frozen=True)
class OtherImages:
    """A further modality: one more kind of image of the same samples."""

    modality: str
    design: "Design"
    rows: pd.Series  # each sample's row in `design`, indexed by its row in the first modality's design


@dataclass(frozen=True)
class Design:
    """The images of a data set, and the target and group of each volume.

    `rows` has one row for each volume of `images`, in order. With only tables of features, it has one for each person.
    Its columns are:

    - `name`, `target` (None if there is none) and `group`;
    - in a time series, `run` (a position in `runs`) and `block`;
    - if a table describes the samples, `row` (a position in that table) and, if it has IDs, `person`.

    `columns` has the same rows, with the user's other columns.
    """

    kind: Literal["maps", "timeseries"]
    images: list[Image]
    rows: pd.DataFrame
    columns: pd.DataFrame
    target_name: str
    group_name: str
    runs: list[Run] = field(default_factory=list)
    masks: list[Path] = field(default_factory=list)  # found beside the data; their intersection is the default
    anatomy: Path | None = None
    sources: list[Path] = field(default_factory=list)  # tables, sidecars and confounds, for checksums
    notes: list[Note] = field(default_factory=list)
    is_bids: bool = False
    has_trials: bool = False  # whether each labelled row stands for one event, whose index is its `block`
    modality: str = ""  # of `images`, if a table names it
    other_images: list[OtherImages] = field(default_factory=list)
    features: TableFeatures | None = None
    connectomes: Connectomes | None = None

    @property
    def has_events(self) -> bool:
        return bool(self.runs) and self.runs[0].events is not None

    @property
    def has_resting_scans(self) -> bool:
        return self.connectomes is not None and isinstance(self.connectomes.recordings[0], RestingScan)

    @property
    def all_images(self) -> list[Image]:
        return [*self.images, *(image for other in self.other_images for image in other.design.images)]

    @property
    def image_of_row(self) -> Ints:
        """The position in `images` of each row's image, with shape (rows,)."""
        return np.repeat(np.arange(len(self.images)), [image.n_volumes for image in self.images])
