"""An atlas in MNI space as a brain: its cortical regions on the cortex of fsLR, and each other region as a solid."""

import threading
from functools import cache, lru_cache

import nibabel as nib
import numpy as np
import pandas as pd
from scipy import ndimage

from regionlens.core.base.arrays import Array, Bools, Floats, Ints, mean_by
from regionlens.core.data.formats.grid import Grid
from regionlens.core.data.formats.hemispheres import SIDES
from regionlens.core.data.spaces.schaefer import FSLR, Schaefer, fslr_meshes

from . import geometry
from .meshes import Brain, deep_pieces, fslr

# A cortical region has so many vertices for each cm³. The nuclei within the box touch the cortex, and need more.
_DENSITY, _DENSITY_IN_BOX = 10, 18
_BASAL_BOX = np.array([(-35, -45, -30), (35, 25, 25)])
_SOLID_VOXEL_MM = 2
_VOTING_STEPS = 14
_DRAWING_UP = threading.Lock()


def standard_brain(labels: Ints, affine: Floats) -> Brain:
    """Draw up a volume of labels. The last few are remembered, since a page asks several times."""
    content = np.ascontiguousarray(labels, np.int32).tobytes()
    with _DRAWING_UP:  # those requests come at once
        return _brain_of(content, labels.shape, tuple(affine.ravel()))


def at_cortex(image: nib.Nifti1Image) -> dict[str, Floats]:
    """Interpolate a volume in MNI space at each side's vertices. The medial wall gets 0."""
    volume = np.nan_to_num(image.get_fdata(dtype=np.float32))
    return {side: _sampled(volume, image.affine, side, order=1) * _is_cortex(side) for side in SIDES}


@lru_cache(maxsize=4)
def _brain_of(content: bytes, shape: tuple[int, ...], affine_entries: tuple[float, ...]) -> Brain:
    labels, grid = np.frombuffer(content, np.int32).reshape(shape), Grid(shape, np.reshape(affine_entries, (4, 4)))
    steps = np.maximum(np.floor(_SOLID_VOXEL_MM / grid.voxel_mm + 0.01), 1).astype(int)
    coarse = labels[:: steps[0], :: steps[1], :: steps[2]]
    coarse_grid = Grid(coarse.shape, grid.affine @ np.diag([*steps, 1]))

    by_side = {side: _sampled(labels, grid.affine, side, order=0) * _is_cortex(side) for side in SIDES}
    cortical, brain = _cortical_labels(coarse, coarse_grid, np.concatenate(list(by_side.values()))), {}
    for side, sampled in by_side.items():
        voted = geometry.voted_labels(sampled * np.isin(sampled, cortical), fslr(side).faces, _VOTING_STEPS)
        brain[side] = fslr(side).labelled(voted * _is_cortex(side))
    on_cortex = np.concatenate([piece.labels for piece in brain.values()])
    return brain | deep_pieces(coarse * ~np.isin(coarse, on_cortex), coarse_grid)


def _cortical_labels(labels: Ints, grid: Grid, at_vertices: Ints) -> Ints:
    voxels = np.flatnonzero(labels)
    distinct, codes, sizes = np.unique(labels.flat[voxels], return_inverse=True, return_counts=True)
    centres = mean_by(codes, grid.world(voxels))
    is_in_box = ((centres > _BASAL_BOX[0]) & (centres < _BASAL_BOX[1])).all(axis=1)
    n_vertices = pd.Series(at_vertices).value_counts().reindex(distinct, fill_value=0).to_numpy()
    density = 1000 * n_vertices / (sizes * grid.voxel_mm.prod())
    return np.asarray(distinct[density >= np.where(is_in_box, _DENSITY_IN_BOX, _DENSITY)])


def _sampled(volume: Array, affine: Floats, side: str, order: int) -> Array:
    indices = nib.affines.apply_affine(np.linalg.inv(affine), _folded(side))
    return np.asarray(ndimage.map_coordinates(volume, indices.T, order=order, mode="grid-constant"))


def _folded(side: str) -> Floats:
    return np.asarray(fslr_meshes()[side].agg_data("pointset"))


@cache
def _is_cortex(side: str) -> Bools:
    """Mark the vertices outside the medial wall, which are those that have a parcel of Schaefer's."""
    return Schaefer(100, has_subcortex=False).on_mesh(side, FSLR) > 0
