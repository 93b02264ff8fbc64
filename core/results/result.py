"""A result: its typed summary and its files, whether just computed or read from a folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

import numpy as np
import pandas as pd

from ..base.arrays import Floats
from ..base.errors import InputError
from ..data.spaces.modalities import file_mark
from ..data.spaces.space import Files
from .migration import with_all_test_columns
from .summary import Summary

S = TypeVar("S", bound=Summary, covariant=True)
Other = TypeVar("Other", bound=Summary)
_BY_REGION = ("regions", "folds", "null_regions", "weight_path")


def told_apart(table: pd.DataFrame) -> pd.DataFrame:
    """A table of regions with any modality added to each one's code and name, so that no two rows share them."""
    if "modality" not in table:
        return table
    return table.assign(
        **{name: table[name] + " (" + table["modality"] + ")" for name in ("region", "name") if name in table}
    )


@dataclass(frozen=True, eq=False)
class Result(Generic[S]):
    summary: S
    files: Files = field(default_factory=Files)
    folder: Path | None = None  # if it was read from one
    members: Mapping[str, "Result[Any]"] = field(default_factory=dict)  # a group's subjects, by name

    def has(self, table: str) -> bool:
        return table in self.files.tables

    def has_map(self, name: str) -> bool:
        """Whether it holds a volume or a surface of this name."""
        return name in self.files.images or any(file.partition(".")[0] == name for file in self.files.surfaces)

    def table(self, name: str) -> pd.DataFrame:
        """Treat it as read-only: it is kept for the next call."""
        return self.files.tables[name]

    @cached_property
    def regions(self) -> pd.DataFrame:
        """The table of regions as it is shown: with every column of the test, and names that tell modalities apart."""
        return told_apart(with_all_test_columns(self.table("regions")))

    def of_modality(self, name: str) -> "Result[S]":
        """One modality's maps and regions, as if they were all. Scores and p-values remain those of the whole."""
        assert self.summary.modalities is not None
        own = self.summary.modalities[name]
        by_region = {table: self.table(table) for table in _BY_REGION if self.has(table)}
        tables = {key: table[table["modality"] == name].reset_index(drop=True) for key, table in by_region.items()}
        summary = self.summary.model_copy(update={"space": own.space, "mni": own.mni, "modalities": None})
        return replace(self, summary=summary, files=self.files.unmarked(file_mark(name)) | Files(tables))

    def maps(self, readout: str) -> Floats:
        """(maps, features), with any modalities side by side."""
        if self.summary.modalities:
            return np.hstack([self.of_modality(name).maps(readout) for name in self.summary.modalities])
        return self.summary.space_kind.read_maps(self.files, readout)

    def image(self, name: str) -> Any:
        """Find a map as a nibabel image, or as a dict of them by hemisphere. None if there is none."""
        return self.summary.space_kind.read_image(self.files, name)

    @property
    def file_names(self) -> list[str]:
        """As in its folder, without the summary."""
        tables, images = (f"{name}.tsv" for name in self.files.tables), (f"{name}.nii.gz" for name in self.files.images)
        return sorted([*tables, *images, *self.files.texts, *self.files.surfaces])

    def of_kind(self, kind: type[Other]) -> "Result[Other]":
        if not isinstance(self.summary, kind):
            wanted = kind.model_fields["kind"].default
            raise InputError(f"This is a result of the kind '{self.summary.kind}', where '{wanted}' is needed.")
        return cast("Result[Other]", self)

    def with_summary(self, **changes: object) -> "Result[S]":
        return replace(self, summary=self.summary.model_copy(update=changes))
