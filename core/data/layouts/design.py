"""What every volume is, known from tables and headers before any voxel is read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from ...base.arrays import Floats, Ints
from ...base.notes import Note
from ..formats.images import Image
from .feature_columns import Column

REST = "rest"  # a condition that is no class unless it is named as one
RUN_NAMES = ("run", "runs", "chunks", "chunk", "session")
SAMPLE = "sample"  # in a rule, the name that results give a row: its file, with its volume's number if it has several
MIN_SCANS = 4  # in a run


@dataclass(frozen=True)
class Run:
    """One stretch of a time series, cleaned by itself."""

    name: str
    times: Floats  # (scans,) seconds; without events, the scans' numbers
    events: pd.DataFrame | None = None  # as `regionlens.core.data.layouts.event_choice` describes them
    nuisance: Floats | None = None  # (scans, regressors) fMRIPrep's, less its cosines
    cosines: Floats | None = None  # (scans, regressors) its high-pass filter, the slowest first
    unscrubbed: Ints | None = None  # the scans that are left, if any were dropped

    @property
    def usable(self) -> Ints:
        return np.arange(len(self.times)) if self.unscrubbed is None else self.unscrubbed

    @property
    def seconds(self) -> float:
        """From the first scan's start to the last one's end."""
        return float(np.ptp(self.times) * len(self.times) / max(len(self.times) - 1, 1))

    @property
    def regressors(self) -> Floats:
        """(scans, regressors) all that cleaning removes but a constant and a linear trend."""
        parts = [part for part in (self.cosines, self.nuisance) if part is not None]
        return np.hstack([np.empty((len(self.times), 0)), *parts])


@dataclass(frozen=True)
class TableFeatures:
    values: Floats  # (the design's rows, features)
    regions: list[Column]  # what each feature is
    columns: list[Column]  # every one of every file, for the user to check


@dataclass(frozen=True)
class OtherImages:
    """One more kind of image of the same samples."""

    modality: str
    design: "Design"
    rows: pd.Series  # of that design, indexed by the rows of the first modality's


@dataclass(frozen=True)
class Design:
    """`rows` has one row per volume of `images`, in order; or with only a table of features, per person.

    Its columns are `name`, `target` (None if there is none) and `group`; a time series adds `run`
    (a position in `runs`) and `block`, and a table its own `row` and any `person`.
    `columns` has the user's other columns for them.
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

    @property
    def has_events(self) -> bool:
        return bool(self.runs) and self.runs[0].events is not None

    @property
    def all_images(self) -> list[Image]:
        return [*self.images, *(image for other in self.other_images for image in other.design.images)]

    @property
    def image_of_row(self) -> Ints:
        """(rows,) positions in `images`."""
        return np.repeat(np.arange(len(self.images)), [image.n_volumes for image in self.images])
