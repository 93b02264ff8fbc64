"""Features that are a table's columns of one measure. FreeSurfer's regions among them can be drawn."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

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
from .space import Files, MatchedSamples, Space
from .volume import VolumeSpace

FIRST_OTHER_LABEL = 1001  # of the regions that the atlas lacks


def region_key(region: str) -> str:
    """Make a key that is the same for one region in any table, so that lh_insula matches L_insula."""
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

    def select_features(self, columns: Ints) -> Self:
        return replace(
            self, columns=tuple(self.columns[i] for i in columns), regions=tuple(self.regions[i] for i in columns)
        )

    def centres(self, regions: FeatureGroups) -> Floats:
        brain, drawn = _atlas_voxels(regions.labels)
        centres = np.full((len(regions), 3), np.nan)
        if len(drawn):
            centres[np.isin(regions.labels, drawn.labels)] = brain.centres(drawn)
        return centres

    def reference_files(self, regions: FeatureGroups) -> Files:
        """Make a table of the columns that were used, and images of those regions that the atlas has."""
        table = pd.DataFrame({"column": self.columns, "label": regions.column_labels, "region": self.regions})
        brain, drawn = _atlas_voxels(regions.labels)
        images = brain.reference_files(drawn).images if len(drawn) else {}
        return Files({"features": table}, {name: image for name, image in images.items() if name != "mean"})

    def map_files(self, maps: Mapping[str, Floats]) -> Files:
        """Make a table for each readout, with a row for each column."""
        tables = {}
        for name, readout_maps in maps.items():
            values = {f"map_{number}": row for number, row in enumerate(readout_maps, 1)}
            tables[name] = pd.DataFrame({"column": self.columns, "region": self.regions, **values})
        return Files(tables=tables)

    @staticmethod
    def read_maps(files: Files, readout: str) -> Floats:
        return np.asarray(files.tables[readout].filter(regex=r"^map_\d+$"), float).T

    @staticmethod
    def read_image(files: Files, name: str) -> nib.Nifti1Image | None:
        return _paint_regions(files, name) if name in _paintable_readouts(files) else files.images.get(name)

    @staticmethod
    def image_names(files: Files) -> set[str]:
        return {*files.images, *_paintable_readouts(files)}

    def match_features(self, other: Space, X: Floats) -> MatchedSamples:
        """Match columns by their regions, whatever their order or spelling."""
        if not isinstance(other, TableSpace):
            raise InputError("The model was trained on a table of features, so the new data need ⟦features⟧ too.")
        positions = pd.Index(map(region_key, other.regions)).get_indexer(list(map(region_key, self.regions)))
        return MatchedSamples(X[:, positions], positions >= 0, [])

    def as_record(self) -> dict[str, Any]:
        return {"columns": self.columns, "regions": self.regions, "mni": self.mni}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        return cls(tuple(record["columns"]), tuple(record["regions"]), mni=record["mni"])


def _paintable_readouts(files: Files) -> set[str]:
    """List the readouts whose tables can be drawn on the result's atlas."""
    if "atlas" not in files.images:
        return set()
    return {name for name, table in files.tables.items() if "map_1" in table}


def _paint_regions(files: Files, readout: str) -> nib.Nifti1Image:
    """Turn a readout's table into an image in which each region has its value, with a volume for each map."""
    atlas, labels = files.images["atlas"], files.tables["features"]["label"].to_numpy()
    maps = TableSpace.read_maps(files, readout)
    by_label = np.zeros((labels.max() + 1, len(maps)), np.float32)
    by_label[labels] = maps.T
    values = by_label[np.asarray(atlas.dataobj)]
    return nib.Nifti1Image(values if len(maps) > 1 else values[..., 0], atlas.affine)


def _atlas_voxels(labels: Ints) -> tuple[VolumeSpace, FeatureGroups]:
    """Find the atlas's voxels that have one of these labels, and group them into regions."""
    is_from_aseg = (labels > desikan.ASEG_OFFSET) & (labels < FIRST_OTHER_LABEL)
    volume, grid = _atlas_at_2_mm(needs_aseg=bool(is_from_aseg.any()))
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
    if needs_aseg:
        return desikan.with_aseg(volume, grid), grid
    return volume, grid
