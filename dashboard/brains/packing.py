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
from regionlens.core.data.spaces.modalities import modality_tag
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result
from regionlens.core.results.summary import Summary

from .drawing import BY_NETWORK, FACES, MESH_ATLAS, POINTS, TEMPLATE, paint
from .registry import drawing_of

LOG_P, ACCURACY_ABOVE_CHANCE = "searchlight_log_p", "searchlight_gain"  # made for the viewer, where 0 is not drawn


def packed_volume(result: Result[Summary], name: str, index: int = 0) -> bytes:
    """Pack one map of a result's image or readout. With several modalities, `name` ends in the mark of one."""
    if name == TEMPLATE:
        return packed_template()
    for modality in result.summary.modalities or ():
        if name.endswith(modality_tag(modality)):
            return packed_volume(result.of_modality(modality), name.removesuffix(modality_tag(modality)), index)
    return _pack(*_viewer_values(result, name, index))


def _viewer_values(result: Result[Summary], name: str, index: int) -> tuple[Array, Grid]:
    drawing = drawing_of(result)
    if drawing is None:
        raise InputError(f"This result has no image {name}.")
    if name.startswith(BY_NETWORK) and result.has("networks"):
        atlas, grid = _viewer_values(result, name.removeprefix(BY_NETWORK), 0)
        regions, label_of = result.table("regions"), result.table("networks").set_index("network")["label"]
        return paint(np.asarray(atlas, int), regions["label"], regions["network"].map(label_of).fillna(0)), grid
    if name in (POINTS, FACES, MESH_ATLAS):
        return drawing.mesh_values(name)
    if name == LOG_P:
        p, grid = drawing.viewer_values("searchlight_p_fwe", 0)
        return -np.log10(np.where(p > 0, p, 1)), grid  # a mesh's vertices that the data lack are 0
    if name == ACCURACY_ABOVE_CHANCE:
        accuracy, grid = drawing.viewer_values("searchlight_accuracy", 0)
        mask, _ = drawing.viewer_values("mask", 0)
        analysis = next(iter(result.members.values()), result).of_kind(AnalysisSummary)
        class_sizes = analysis.summary.class_sizes
        chance = max(class_sizes) / sum(class_sizes)  # that of always guessing the commonest class
        return 100 * (accuracy - chance) * mask, grid
    return drawing.viewer_values(name, index)


@cache
def packed_template() -> bytes:
    """Pack nilearn's MNI template at 2 mm."""
    from nilearn.datasets import load_mni152_template

    image = load_mni152_template()
    volume = np.rint(255 * np.asarray(image.dataobj)[::2, ::2, ::2])
    return _pack(volume, Grid(volume.shape, image.affine @ np.diag([2, 2, 2, 1])))


def _pack(volume: Array, grid: Grid) -> bytes:
    parts = [grid.shape, grid.affine[:3], np.linalg.inv(grid.affine)[:3], volume]
    return gzip.compress(b"".join(np.ascontiguousarray(part, "<f4").tobytes() for part in parts), 1)
