"""Features that are the columns of an array, and have no place in the brain."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from regionlens.core.base.arrays import Floats, Ints
from regionlens.core.base.errors import InputError
from regionlens.core.data.feature_groups import FeatureGroups
from regionlens.core.data.spaces.space import Carried, Files, Space


@dataclass(frozen=True, eq=False)
class ColumnSpace(Space):
    kind = "columns"

    columns: Ints  # (features,) positions in the user's array
    width: int  # of that array, some of whose columns may have been left out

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

    def matches(self, other: Space) -> bool:
        return True  # `carry` refuses any that does not

    def carry(self, other: Space, X: Floats) -> Carried:
        if not isinstance(other, ColumnSpace) or other.width != self.width:
            raise InputError(f"The model was trained on {self.describe()}, so the new data must be one too.")
        return Carried(other._in_place(X)[:, self.columns], np.isin(self.columns, other.columns), [])

    def _in_place(self, values: Floats) -> Floats:
        """(rows, features) as (rows, width)."""
        whole = np.zeros((len(values), self.width), np.float32)
        whole[:, self.columns] = values
        return whole
