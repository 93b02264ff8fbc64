"""Volumes in the form that assets/brain/volumes.js reads.

Gzipped little-endian float32: the shape (3), the affine's and its inverse's first three rows (12 each), then
the values in C order. A surface's maps and mesh take the same form, as plain arrays.
"""

import gzip
from functools import cache

import numpy as np

from regionlens.core.base.arrays import Array
from regionlens.core.base.errors import InputError
from regionlens.core.data.formats.grid import Grid
from regionlens.core.data.spaces.modalities import file_mark
from regionlens.core.data.spaces.surface import stored_surface
from regionlens.core.data.spaces.table import painted
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result
from regionlens.core.results.summary import Summary

from .cortex import as_drawn, hemispheres, points_and_faces

TEMPLATE = "template"
POINTS, FACES = "mesh_points", "mesh_faces"
LOG_P, ACCURACY_ABOVE_CHANCE = "searchlight_log_p", "searchlight_gain"  # made for the viewer, where 0 is not drawn


def packed_volume(result: Result[Summary], name: str, index: int = 0) -> bytes:
    for modality in result.summary.modalities or ():
        if name.endswith(file_mark(modality)):
            return packed_volume(result.of_modality(modality), name.removesuffix(file_mark(modality)), index)
    return _pack(*_shown(result, name, index))


def _shown(result: Result[Summary], name: str, index: int = 0) -> tuple[Array, Grid]:
    if name == LOG_P:
        p, grid = _shown(result, "searchlight_p_fwe")
        return -np.log10(np.where(p > 0, p, 1)), grid  # a mesh's vertices that the data lack are 0
    if name == ACCURACY_ABOVE_CHANCE:
        (accuracy, grid), (mask, _) = _shown(result, "searchlight_accuracy"), _shown(result, "mask")
        sizes = next(iter(result.members.values()), result).of_kind(AnalysisSummary).summary.class_sizes
        return 100 * (accuracy - max(sizes) / sum(sizes)) * mask, grid  # against always guessing the commonest
    if result.summary.space == "surface":
        values = _of_surface(result, name, index)[..., None]
        return values, Grid(values.shape, np.eye(4))
    return _volume(result, name, index)


def _volume(result: Result[Summary], name: str, index: int = 0) -> tuple[Array, Grid]:
    if name in result.files.images:
        image = result.files.images[name]
    elif result.summary.space == "table" and result.has(name):
        image = painted(result.files, name)
    else:
        raise InputError(f"This result has no image {name}.")
    volumes = image.dataobj.reshape((*image.shape[:3], -1))  # type: ignore[attr-defined]
    if not 0 <= index < volumes.shape[3]:
        raise InputError(f"{name} has no map {index + 1}.")
    return volumes[..., index], Grid(volumes.shape[:3], image.affine)


def _of_surface(result: Result[Summary], name: str, index: int) -> Array:
    """A row for each drawn vertex and voxel, or each triangle."""
    places, drawn = stored_surface(result.files, "mask").places, hemispheres(result.files)
    if name in (POINTS, FACES):
        return points_and_faces(places, drawn)[name == FACES]
    maps = stored_surface(result.files, name).values()
    if not 0 <= index < len(maps):
        raise InputError(f"{name} has no map {index + 1}.")
    return np.concatenate(list(as_drawn(maps[index], places, drawn).values()))[:, None]


@cache
def packed_template() -> bytes:
    """nilearn's MNI template at 2 mm."""
    from nilearn.datasets import load_mni152_template

    image = load_mni152_template()
    volume = np.rint(255 * np.asarray(image.dataobj)[::2, ::2, ::2])
    return _pack(volume, Grid(volume.shape, image.affine @ np.diag([2, 2, 2, 1])))


def _pack(volume: Array, grid: Grid) -> bytes:
    parts = [grid.shape, grid.affine[:3], np.linalg.inv(grid.affine)[:3], volume]
    return gzip.compress(b"".join(np.ascontiguousarray(part, "<f4").tobytes() for part in parts), 1)
