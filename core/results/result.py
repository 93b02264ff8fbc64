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
from ..data.spaces.modalities import modality_tag
from ..data.spaces.space import Files
from .migration import with_all_test_columns
from .summary import Summary

S = TypeVar("S", bound=Summary, covariant=True)
Other = TypeVar("Other", bound=Summary)
_TABLES_BY_REGION = ("regions", "folds", "null_regions", "weight_path", "networks")


def add_modality_to_names(table: pd.DataFrame) -> pd.DataFrame:
    """Add any modality to each region's code and name, as 'Left insula (thickness)', so that no two rows share them."""
    if "modality" not in table:
        return table
    suffix = " (" + table["modality"] + ")"
    return table.assign(**{column: table[column] + suffix for column in ("region", "name") if column in table})


@dataclass(frozen=True, eq=False)
class Result(Generic[S]):
    """A summary with its tables and maps. `S` is the type of the summary, which depends on the kind of result."""

    summary: S
    files: Files = field(default_factory=Files)
    folder: Path | None = None  # if it was read from one
    members: Mapping[str, "Result[Any]"] = field(default_factory=dict)  # a group's subjects, by name

    def has(self, table: str) -> bool:
        return table in self.files.tables

    def has_map(self, name: str) -> bool:
        """Say whether the result holds a volume or a surface of this name."""
        return name in self.files.images or any(file.partition(".")[0] == name for file in self.files.surfaces)

    def table(self, name: str) -> pd.DataFrame:
        """Return a table by its name. Treat it as read-only, since later calls get the same object."""
        return self.files.tables[name]

    @cached_property
    def regions(self) -> pd.DataFrame:
        """The table of regions as it is shown: with every column of the test, and names that tell modalities apart."""
        return add_modality_to_names(with_all_test_columns(self.table("regions")))

    def of_modality(self, name: str) -> "Result[S]":
        """Narrow the result to one modality's maps and regions. Scores and p-values remain those of the whole."""
        assert self.summary.modalities is not None
        modality = self.summary.modalities[name]
        tables = {}
        for table_name in filter(self.has, _TABLES_BY_REGION):
            table = self.table(table_name)
            tables[table_name] = table[table["modality"] == name].reset_index(drop=True)
        summary = self.summary.model_copy(update={"space": modality.space, "mni": modality.mni, "modalities": None})
        return replace(self, summary=summary, files=self.files.select_tagged(modality_tag(name)) | Files(tables))

    def maps(self, readout: str) -> Floats:
        """Read a readout's (maps, features), with any modalities side by side."""
        if self.summary.modalities:
            return np.hstack([self.of_modality(name).maps(readout) for name in self.summary.modalities])
        return self.summary.space_kind.read_maps(self.files, readout)

    def image(self, name: str) -> Any:
        """Find a map as a nibabel image, or as a dict of them by hemisphere. None if there is none."""
        return self.summary.space_kind.read_image(self.files, name)

    @property
    def file_names(self) -> list[str]:
        """The names of the files in its folder, without the summary."""
        tables = [f"{name}.tsv" for name in self.files.tables]
        images = [f"{name}.nii.gz" for name in self.files.images]
        return sorted([*tables, *images, *self.files.texts, *self.files.surfaces, *self.files.archives])

    def of_kind(self, kind: type[Other]) -> "Result[Other]":
        """Return this result typed by its kind of summary, or raise `InputError` if it is of another kind."""
        if not isinstance(self.summary, kind):
            wanted = kind.model_fields["kind"].default
            raise InputError(f"This is a result of the kind '{self.summary.kind}', where '{wanted}' is needed.")
        return cast("Result[Other]", self)

    def with_summary(self, **changes: object) -> "Result[S]":
        return replace(self, summary=self.summary.model_copy(update=changes))
