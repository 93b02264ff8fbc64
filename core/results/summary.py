"""What the summary of every kind of result holds. It is stored as summary.json, which docs/results.md describes."""

import platform
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from .. import __version__
from ..base.notes import Note
from ..data.dataset import Dataset
from ..data.task import Task

_PACKAGES = ("numpy", "scipy", "scikit-learn", "nibabel", "nilearn", "pandas", "numba")
_FEATURES: dict[str | None, str] = {"surface": "vertex", "table": "feature"}
PLAIN_TEST, WHITENED_TEST = 1, 2  # the region test up to Regionlens 0.2.0, and since
Record = dict[str, Any]  # as JSON has it


def _versions() -> dict[str, str]:
    own = {"regionlens": __version__, "python": platform.python_version()}
    return own | {name: metadata.version(name) for name in _PACKAGES}


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, validate_by_name=True)


class ModalitySummary(Part):
    space: str
    mni: bool
    grid: str
    n_features: int


def space_fields(dataset: Dataset) -> dict[str, Any]:
    """Those of a `Summary` that say where its maps are."""
    spans = dataset.regions.by_modality
    modalities = {
        name: ModalitySummary(
            space=own.kind, mni=own.mni, grid=own.describe(), n_features=dataset.regions.within(spans[name]).n_distinct
        )
        for name, own in dataset.spaces.items()
    }
    named = {"modalities": modalities} if len(spans) > 1 else {"modality": next(iter(spans)) or None}
    return {"space": dataset.space.kind, "mni": dataset.space.mni, **named}


class Summary(Part):
    kind: str
    created: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    versions: dict[str, str] = Field(default_factory=_versions)
    notes: list[Note] = Field(default=[], alias="note_records")  # the file's `notes` are their sentences
    command: str | None = None  # the one that repeats it; None if its data came from memory
    test_version: int = WHITENED_TEST  # of the test behind any p-values of regions and spheres
    space: str | None = None  # the kind of space that its maps are in, if it has any
    mni: bool = False
    modalities: dict[str, ModalitySummary] | None = None  # if there are several
    modality: str | None = None  # if there is one, and it has a name

    @classmethod
    def upgrade(cls, record: Record, version: int) -> Record:
        """The fields that are this kind's own, from an earlier format."""
        return record

    @classmethod
    def upgrade_table(cls, name: str, table: pd.DataFrame, version: int) -> pd.DataFrame:
        return table

    @property
    def spaces(self) -> set[str | None]:
        return {own.space for own in self.modalities.values()} if self.modalities else {self.space}

    @property
    def feature(self) -> str:
        """What one of its features is called."""
        return _FEATURES.get(next(iter(self.spaces)), "voxel") if len(self.spaces) == 1 else "feature"

    @property
    def row_name(self) -> str:
        """What a row of its table of regions is."""
        return "regional measure" if self.modalities else "region"

    @property
    def features(self) -> str:
        return "vertices" if self.feature == "vertex" else f"{self.feature}s"

    @property
    def text_columns(self) -> tuple[str, ...]:
        """Those of its tables that hold names, even where they look like numbers."""
        return (
            "region",
            "like",
            "name",
            "column",
            "class",
            "sample",
            "group",
            "file",
            "role",
            "scenario",
            "modality",
            "regions",
            "peak_region",
            "subgroup",
            "measure",
        )


class DataSummary(Summary):
    """Of a result that rests on one data set."""

    space: str = "volume"
    n_samples: int
    n_voxels: int
    n_groups: int
    n_regions: int
    classes: list[str]
    class_sizes: list[int]
    target: str
    group: str
    between_subjects: bool
    time_series: bool
    atlas: str | None
    atlas_digest: str | None = None  # the SHA-256 of its labels and their places
    mask: str | None  # where it came from, in words
    grid: str

    @property
    def task(self) -> Task:
        return Task.of(tuple(self.classes))

    @property
    def text_columns(self) -> tuple[str, ...]:
        return (*super().text_columns, "true", "predicted") if self.task.categorical else super().text_columns
