"""Features that are the columns of an array, and have no place in the brain."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ...base.arrays import Floats, Ints
from ...base.errors import InputError, listed
from ..feature_groups import FeatureGroups
from .space import Carried, Files, Nouns, Space


@dataclass(frozen=True, eq=False)
class ColumnSpace(Space):
    kind = "columns"
    nouns = Nouns("voxel", "voxels", "maps")  # an array is read as a line of voxels

    columns: Ints  # (features,) positions in the user's array
    width: int  # of that array, some of whose columns may have been left out
    names: tuple[str, ...] | None = None  # (width,) if it was a DataFrame with named columns

    def describe(self) -> str:
        return f"an array of {self.width:,} columns"

    def take(self, columns: Ints) -> Self:
        return replace(self, columns=self.columns[columns])

    def centres(self, regions: FeatureGroups) -> Floats:
        return np.full((len(regions), 3), np.nan)

    def reference_files(self, regions: FeatureGroups) -> Files:
        table = pd.DataFrame({"feature": self.columns, "label": regions.column_labels})
        return Files(tables={"features": table.sort_values("feature", ignore_index=True)})

    def map_files(self, maps: Mapping[str, Floats]) -> Files:
        """A table for each readout, with a row for each of the array's columns. Those left out are 0."""
        tables = {}
        for name, own in maps.items():
            columns = {f"map_{number}": values for number, values in enumerate(self._in_place(own), 1)}
            tables[name] = pd.DataFrame({"feature": np.arange(self.width), **columns})
        return Files(tables=tables)

    @staticmethod
    def read_maps(files: Files, readout: str) -> Floats:
        return np.asarray(files.tables[readout].drop(columns="feature"), float).T

    def carry(self, other: Space, X: Floats) -> Carried:
        """By name where both have named columns, and else by position."""
        if not isinstance(other, ColumnSpace):
            raise InputError(f"The model was trained on {self.describe()}, so the new data must be one too.")
        wanted = self.columns
        if self.names and other.names and self.names != other.names:
            names = [self.names[column] for column in self.columns]
            if len(set(other.names)) < other.width or len(set(names)) < len(names):
                raise InputError(
                    "The columns' names differ from the model's, and some occur twice. Make them distinct."
                )
            wanted = pd.Index(other.names).get_indexer(names)
            if absent := [name for name, found in zip(names, wanted, strict=True) if found < 0]:
                raise InputError(f"The new data lack columns that the model was trained on: {listed(absent)}.")
        elif other.width != self.width:
            raise InputError(f"The model was trained on {self.describe()}, so the new data must be one too.")
        return Carried(other._in_place(X)[:, wanted], np.isin(wanted, other.columns), [])

    def _in_place(self, values: Floats) -> Floats:
        """(rows, features) as (rows, width)."""
        whole = np.zeros((len(values), self.width), np.float32)
        whole[:, self.columns] = values
        return whole
