"""Images, tables and arrays that a Python caller holds in memory. They are read by the same rules as files."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd

from ...base.arrays import Array, Bools, Ints
from ...base.errors import InputError
from ...settings import DataSettings, in_memory
from ..dataset import Dataset
from ..formats.images import Image, image_in_memory, stem
from ..formats.tables import as_cells
from ..layouts.connectome_design import connectome_design, design_of_recordings
from ..layouts.design import Design, Recording
from ..layouts.feature_design import design_of_features, feature_design
from ..layouts.folder import Folder
from ..layouts.modalities import design_by_modality
from ..layouts.table_design import FindImages
from ..layouts.table_images import TableImages, file_column, find_images
from ..spaces.columns import ColumnSpace
from ..spaces.volume import VolumeSpace
from .source import Source

_TABLE = "The table"
_NOTES_ON_SPACE = ("atlas-space", "no-atlas", "space")


@dataclass(frozen=True)
class MemorySource(Source):
    """A source that holds some inputs in memory. The others are read from the files that the settings name."""

    scans: list[Image] | None = None  # their volumes are in the order of the table's rows
    table: pd.DataFrame | None = None
    images: dict[str, Image] = field(default_factory=dict)  # by the name that a setting gives them
    names: dict[int, str] | None = None

    def design(self, settings: DataSettings) -> Design:
        if self.table is None:
            return super().design(settings)
        table = as_cells(self.table)
        design = None
        if not self.scans:
            folder, given = _folder_of(settings.data), (_TABLE, table)
            design = connectome_design(folder, settings, given) or feature_design(folder, settings, given)
        return design or design_by_modality(table, _TABLE, self._image_finder(settings), settings)

    def image(self, path: Path, settings: DataSettings) -> Image:
        return self.images.get(str(path)) or super().image(path, settings)

    def region_names(self) -> dict[int, str] | None:
        return self.names

    def finish(self, dataset: Dataset) -> Dataset:
        if self.table is None:
            return dataset
        return replace(dataset, digests={**dataset.digests, in_memory("table"): _table_digest(self.table)})

    def _image_finder(self, settings: DataSettings) -> FindImages:
        """Choose how the table's rows get their images: by position among `scans`, or by name in the data's folder."""
        if self.scans is not None:
            return partial(_pair_by_position, self.scans)
        folder = _folder_of(settings.data)
        return partial(find_images, folder, folder.root / _TABLE, settings=settings)


@dataclass(frozen=True)
class CohortSource(MemorySource):
    """A source of a cohort's tables. Without `features`, the sample table holds the features too."""

    features: pd.DataFrame | None = None

    def design(self, settings: DataSettings) -> Design:
        assert self.table is not None
        table = as_cells(self.table)
        tables = {_TABLE: table} if self.features is None else {"The data": as_cells(self.features)}
        return design_of_features(tables, (_TABLE, table), Folder(Path(), ()), settings)

    def finish(self, dataset: Dataset) -> Dataset:
        digests = {} if self.features is None else {in_memory("data"): _table_digest(self.features)}
        return super().finish(replace(dataset, digests={**dataset.digests, **digests}))


@dataclass(frozen=True)
class ConnectomeSource(MemorySource):
    """A source of a series, a matrix or a resting scan for each row of the table."""

    recordings: list[Recording] = field(default_factory=list)

    def design(self, settings: DataSettings) -> Design:
        assert self.table is not None
        _require_a_row_each(len(self.recordings), self.table)
        return design_of_recordings(list(enumerate(self.recordings)), (_TABLE, as_cells(self.table)), None, settings)


@dataclass(frozen=True)
class ArraySource(MemorySource):
    """A source of one array. Its columns are read as a line of voxels, which `finish` turns back into columns."""

    column_names: tuple[str, ...] | None = None

    @classmethod
    def of(
        cls,
        X: Array,
        table: pd.DataFrame,
        labels: Ints | None,
        names: dict[int, str] | None,
        columns: tuple[str, ...] | None,
    ) -> "ArraySource":
        """Wrap `X`, which is (samples, features). `labels` has each feature's region, or 0 for none."""
        lines = {in_memory("mask"): np.ones(X.shape[1], np.uint8)}
        if labels is not None:
            lines[in_memory("atlas")] = labels.astype(np.int32)
        images = {name: _as_line(values, name) for name, values in lines.items()}
        return cls([_as_line(X.T, in_memory("data"))], table, images, names, columns)

    def finish(self, dataset: Dataset) -> Dataset:
        line = dataset.space
        assert isinstance(line, VolumeSpace)
        notes = tuple(note for note in dataset.notes if note.code not in (*_NOTES_ON_SPACE, "mask-size"))
        space = ColumnSpace(line.voxels, line.grid.size, self.column_names)
        return super().finish(replace(dataset, space=space, mask_source=None, notes=notes))


def _table_digest(table: pd.DataFrame) -> str:
    return hashlib.sha256(table.to_csv(index=False).encode()).hexdigest()


def _folder_of(data: Path) -> Folder:
    return Folder.scan(data) if data.is_dir() else Folder(data.parent, (data,))


def _as_line(values: Array, name: str) -> Image:
    """Turn (features,) or (features, samples) into an image of one line of voxels.

    The line runs upward, so that no column is to the left of another.
    """
    line = values.reshape(1, 1, len(values), -1)
    return image_in_memory(nib.Nifti2Image(line, np.eye(4), dtype=line.dtype), name)


def _pair_by_position(scans: list[Image], table: pd.DataFrame, _: Bools) -> TableImages:
    """Pair the scans' volumes with the table's rows by position, and name each sample.

    Samples from memory are named by their position, counted from 0 as Python does; those from files by the files'
    names.
    """
    names: list[str] = []
    for image in scans:
        if image.files:
            numbered = [f"{image.path.name},{number + 1}" for number in range(image.n_volumes)]
            names += numbered if image.n_volumes > 1 else [image.path.name]
        else:
            names += [f"#{len(names) + number}" for number in range(image.n_volumes)]
    _require_a_row_each(len(names), table)
    _require_listed_order(scans, table)
    if len(set(names)) < len(names):  # as where each subject's folder has a con_0001.nii
        names = [f"#{row} {name}" for row, name in enumerate(names)]
    return TableImages(scans, list(range(len(names))), names, [])


def _require_a_row_each(n_samples: int, table: pd.DataFrame) -> None:
    if n_samples != len(table):
        raise InputError(f"There are {n_samples} samples in ⟦data⟧, and {len(table)} in ⟦y⟧ or ⟦table⟧.")


def _require_listed_order(scans: list[Image], table: pd.DataFrame) -> None:
    """Refuse a table that names the scans' files in another order, since rows are paired with them by position."""
    column = file_column(table, _TABLE)
    if column is None or len(scans) != len(table) or not all(scan.files for scan in scans):
        return
    for row, (scan, cell) in enumerate(zip(scans, table[column], strict=True)):
        if stem(Path(cell or "")) != stem(scan.path):
            raise InputError(
                f"Row {row} of ⟦table⟧ names {cell}, but that item of ⟦data⟧ is {scan.path.name}. Put them in one "
                "order, or give the folder as ⟦data⟧."
            )
