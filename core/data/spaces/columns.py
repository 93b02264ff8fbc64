"""Features that are the columns of an array, and have no place in the brain."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ...base.arrays import Floats, Ints
from ...base.errors import InputError, listed
from ..feature_groups import FeatureGroups
from .space import Files, MatchedSamples, Nouns, Space


@dataclass(frozen=True, eq=False)
class ColumnSpace(Space):
    kind = "columns"
    nouns = Nouns("voxel", "voxels", "maps")  # an array is read as a line of voxels

    columns: Ints  # (features,) positions in the user's array
    width: int  # of that array, some of whose columns may have been left out
    names: tuple[str, ...] | None = None  # (width,) if it was a DataFrame with named columns

    def describe(self) -> str:
        return f"an array of {self.width:,} columns"

    def select_features(self, columns: Ints) -> Self:
        return replace(self, columns=self.columns[columns])

    def centres(self, regions: FeatureGroups) -> Floats:
        return np.full((len(regions), 3), np.nan)

    def reference_files(self, regions: FeatureGroups) -> Files:
        table = pd.DataFrame({"feature": self.columns, "label": regions.column_labels})
        return Files(tables={"features": table.sort_values("feature", ignore_index=True)})

    def map_files(self, maps: Mapping[str, Floats]) -> Files:
        """Make a table for each readout, with a row for each of the array's columns. Those left out are 0."""
        tables = {}
        for name, readout_maps in maps.items():
            at_full_width = self._at_full_width(readout_maps)
            columns = {f"map_{number}": values for number, values in enumerate(at_full_width, 1)}
            tables[name] = pd.DataFrame({"feature": np.arange(self.width), **columns})
        return Files(tables=tables)

    @staticmethod
    def read_maps(files: Files, readout: str) -> Floats:
        return np.asarray(files.tables[readout].drop(columns="feature"), float).T

    def match_features(self, other: Space, X: Floats) -> MatchedSamples:
        """Match columns by name where both arrays have named columns, and else by position."""
        if not isinstance(other, ColumnSpace):
            raise InputError(f"The model was trained on {self.describe()}, so the new data must be one too.")
        positions = self.columns
        if self.names and other.names and self.names != other.names:
            positions = _find_columns([self.names[column] for column in self.columns], other.names)
        elif other.width != self.width:
            raise InputError(f"The model was trained on {self.describe()}, so the new data must be one too.")
        return MatchedSamples(other._at_full_width(X)[:, positions], np.isin(positions, other.columns), [])

    def as_record(self) -> dict[str, Any]:
        return {"columns": self.columns, "width": self.width, "names": self.names}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        return cls(record["columns"], record["width"], record["names"] and tuple(record["names"]))

    def _at_full_width(self, values: Floats) -> Floats:
        """Widen (rows, features) to (rows, width), with 0 in the columns that were left out."""
        widened = np.zeros((len(values), self.width), np.float32)
        widened[:, self.columns] = values
        return widened


def _find_columns(trained_names: list[str], new_names: tuple[str, ...]) -> Ints:
    """Find the position of each of the model's columns among the new data's."""
    if len(set(new_names)) < len(new_names) or len(set(trained_names)) < len(trained_names):
        raise InputError("The columns' names differ from the model's, and some occur twice. Make them distinct.")
    positions: Ints = pd.Index(new_names).get_indexer(trained_names)
    if absent := [name for name, position in zip(trained_names, positions, strict=True) if position < 0]:
        raise InputError(f"The new data lack columns that the model was trained on: {listed(absent)}.")
    return positions
