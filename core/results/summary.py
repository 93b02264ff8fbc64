"""What the summary of every kind of result holds. It is stored as summary.json, which docs/results.md describes."""

import platform
from datetime import UTC, datetime
from importlib import metadata
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from .. import __version__
from ..base.notes import Note
from ..data.dataset import Dataset
from ..data.inputs.registry import space_named
from ..data.spaces.space import Nouns, Space
from ..data.task import Task
from .region_test_versions import PRESENT_TEST, TEST_VERSIONS, RegionTestVersion

_PACKAGES = ("numpy", "scipy", "scikit-learn", "nibabel", "nilearn", "pandas", "numba")
_TEXT_COLUMNS = (
    "region", "like", "name", "column", "class", "sample", "group", "file", "role", "scenario", "modality", "regions",
    "peak_region", "subgroup", "measure", "class_a", "class_b", "network", "network_a", "network_b",
    "region_a", "region_b",
)  # fmt: skip
Record = dict[str, Any]  # as JSON has it


def _versions() -> dict[str, str]:
    versions = {"regionlens": __version__, "python": platform.python_version()}
    return versions | {name: metadata.version(name) for name in _PACKAGES}


class SummaryModel(BaseModel):
    """The base of every summary and of the records within one: frozen, validated, and stored as JSON."""

    model_config = ConfigDict(frozen=True, validate_by_name=True)


class ModalitySummary(SummaryModel):
    space: str
    mni: bool
    grid: str
    n_features: int


def space_fields(dataset: Dataset) -> dict[str, Any]:
    """Fill in the fields of a `Summary` that say where its maps are."""
    fields = {"space": dataset.space.kind, "mni": dataset.space.mni}
    spans = dataset.regions.by_modality
    if len(spans) == 1:
        (name,) = spans
        return {**fields, "modality": name or None}
    modalities = {}
    for name, space in dataset.spaces.items():
        n_features = dataset.regions.within(spans[name]).n_distinct
        modalities[name] = ModalitySummary(
            space=space.kind, mni=space.mni, grid=space.describe(), n_features=n_features
        )
    return {**fields, "modalities": modalities}


class Summary(SummaryModel):
    """The fields that the summary of every kind of result has."""

    kind: str
    created: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    versions: dict[str, str] = Field(default_factory=_versions)
    notes: list[Note] = Field(default=[], alias="note_records")  # the file's `notes` are their sentences
    command: str | None = None  # the one that repeats it; None if its data came from memory
    test_version: int = PRESENT_TEST  # of the test behind any p-values of regions and spheres
    space: str | None = None  # the kind of space that its maps are in, if it has any
    mni: bool = False
    modalities: dict[str, ModalitySummary] | None = None  # if there are several
    modality: str | None = None  # if there is one, and it has a name
    level: Literal["region", "network"] = Field("region", exclude=True)  # what the rows of its table of regions are

    @property
    def test(self) -> RegionTestVersion:
        """The version of the region test that the result had, with the words for it."""
        return TEST_VERSIONS[self.test_version]

    @property
    def space_kind(self) -> type[Space]:
        return space_named(self.space)

    @property
    def space_kinds(self) -> set[type[Space]]:
        """The kinds of space of all its modalities."""
        if self.modalities:
            return {space_named(modality.space) for modality in self.modalities.values()}
        return {self.space_kind}

    @property
    def nouns(self) -> Nouns:
        """The words for its features and samples: its space's, or general ones where its modalities differ."""
        kind, *others = self.space_kinds
        return Nouns() if others else kind.nouns

    @property
    def has_world_space(self) -> bool:
        """Whether any modality is made of volumes, which are in MNI space or else in the scanner's."""
        return any(kind.has_world_space for kind in self.space_kinds)

    @property
    def has_named_features(self) -> bool:
        """Whether any modality's features are whole regions, as a table's are."""
        return any(kind.features_are_regions for kind in self.space_kinds)

    @property
    def row_name(self) -> str:
        """The noun for a row of its table of regions."""
        if self.modalities:
            return "regional measure" if self.level == "region" else "network measure"
        return self.level

    @property
    def text_columns(self) -> tuple[str, ...]:
        """The columns of its tables that hold names, and are read as text even where they look like numbers."""
        return _TEXT_COLUMNS


class DataSummary(Summary):
    """The summary of a result that rests on one data set."""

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
    connectivity: str | None = None  # the measure, for connectomes

    @property
    def task(self) -> Task:
        return Task.of(tuple(self.classes))

    @property
    def text_columns(self) -> tuple[str, ...]:
        return (*super().text_columns, "true", "predicted") if self.task.categorical else super().text_columns
