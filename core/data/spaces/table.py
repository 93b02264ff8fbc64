"""Features that are a table's columns of one measure. FreeSurfer's regions among them can be drawn."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import nibabel as nib
import numpy as np
import pandas as pd

from ...base.arrays import Floats, Ints
from ...base.errors import InputError, counted
from ..feature_groups import FeatureGroups
from ..formats.cells import name_key
from ..formats.grid import Grid
from . import desikan
from .atlas import named_atlas
from .space import Carried, Files, Space
from .volume import VolumeSpace

FIRST_OTHER_LABEL = 1001  # of the regions that the atlas lacks


def region_key(region: str) -> str:
    """What is the same for one region in any table: lh_insula is L_insula."""
    return str(desikan.label_of(region) or f"name {name_key(region)}")


@dataclass(frozen=True, eq=False)
class TableSpace(Space):
    kind = "table"
    drawing = "atlas regions"
    features_are_regions = True
    is_standard = True

    columns: tuple[str, ...]  # as the user's tables name them
    regions: tuple[str, ...]

    def describe(self) -> str:
        return f"{counted(len(self.columns), 'column')} of a table"

    def take(self, columns: Ints) -> Self:
        return replace(
            self, columns=tuple(self.columns[i] for i in columns), regions=tuple(self.regions[i] for i in columns)
        )

    def centres(self, regions: FeatureGroups) -> Floats:
        brain, drawn = _brain(regions.labels)
        centres = np.full((len(regions), 3), np.nan)
        if len(drawn):
            centres[np.isin(regions.labels, drawn.labels)] = brain.centres(drawn)
        return centres

    def reference_files(self, regions: FeatureGroups) -> Files:
        """The columns that were used, and where those lie that the atlas has."""
        table = pd.DataFrame({"column": self.columns, "label": regions.column_labels, "region": self.regions})
        brain, drawn = _brain(regions.labels)
        images = brain.reference_files(drawn).images if len(drawn) else {}
        return Files({"features": table}, {name: image for name, image in images.items() if name != "mean"})

    def map_files(self, maps: Mapping[str, Floats]) -> Files:
        """A table for each readout, with a row for each column."""
        tables = {}
        for name, own in maps.items():
            values = {f"map_{number}": row for number, row in enumerate(own, 1)}
            tables[name] = pd.DataFrame({"column": self.columns, "region": self.regions, **values})
        return Files(tables=tables)

    @staticmethod
    def read_maps(files: Files, readout: str) -> Floats:
        return np.asarray(files.tables[readout].filter(regex=r"^map_\d+$"), float).T

    @staticmethod
    def read_image(files: Files, name: str) -> nib.Nifti1Image | None:
        return _painted(files, name) if name in _paintable_readouts(files) else files.images.get(name)

    @staticmethod
    def image_names(files: Files) -> set[str]:
        return {*files.images, *_paintable_readouts(files)}

    def carry(self, other: Space, X: Floats) -> Carried:
        """By region, whatever the order or spelling of the columns."""
        if not isinstance(other, TableSpace):
            raise InputError("The model was trained on a table of features, so the new data need ⟦features⟧ too.")
        found = pd.Index(map(region_key, other.regions)).get_indexer(list(map(region_key, self.regions)))
        return Carried(X[:, found], found >= 0, [])


def _paintable_readouts(files: Files) -> set[str]:
    if "atlas" not in files.images:
        return set()
    return {name for name, table in files.tables.items() if "map_1" in table}


def _painted(files: Files, readout: str) -> nib.Nifti1Image:
    """Turn a readout's table into an image in which each region has its value, with a volume for each map."""
    atlas, labels = files.images["atlas"], files.tables["features"]["label"].to_numpy()
    maps = TableSpace.read_maps(files, readout)
    by_label = np.zeros((labels.max() + 1, len(maps)), np.float32)
    by_label[labels] = maps.T
    values = by_label[np.asarray(atlas.dataobj)]
    return nib.Nifti1Image(values if len(maps) > 1 else values[..., 0], atlas.affine)


def _brain(labels: Ints) -> tuple[VolumeSpace, FeatureGroups]:
    """The atlas's voxels that have one of these labels, and their regions."""
    volume, grid = _atlas_at_2_mm(
        needs_aseg=bool(((labels > desikan.ASEG_OFFSET) & (labels < FIRST_OTHER_LABEL)).any())
    )
    voxels = np.flatnonzero(np.isin(volume, labels))
    if not len(voxels):
        return VolumeSpace(grid, voxels, grid, np.zeros(grid.shape)), FeatureGroups(voxels, (), (), np.zeros(1, int))
    regions, order = FeatureGroups.sort(volume.ravel()[voxels], dict.fromkeys(labels.tolist(), ""))
    return VolumeSpace(grid, voxels[order], grid, np.zeros(grid.shape), mni=True), regions


@cache
def _atlas_at_2_mm(needs_aseg: bool) -> tuple[Ints, Grid]:
    atlas = named_atlas(desikan.NAME)
    volume = np.ascontiguousarray(atlas.labels[::2, ::2, ::2])
    grid = Grid(volume.shape, atlas.grid.affine @ np.diag([2, 2, 2, 1]))
    return desikan.with_aseg(volume, grid) if needs_aseg else volume, grid
