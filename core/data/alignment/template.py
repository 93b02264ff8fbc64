"""The MNI template as maps of tissue, from which an image of any contrast can be predicted.

The maps are nilearn's copy of the symmetric ICBM 152 template (2009a). Positions are in MNI mm.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from nibabel.affines import from_matvec
from scipy import ndimage

from ...base.arrays import Array, Bools, Floats
from ..formats.grid import Grid

FWHM_PER_SIGMA = 2.355
BRAIN_CENTRE = np.array([0.0, -20.0, 10.0])

# A contrast is the brightness of grey matter, white matter and fluid, against 0 for what lies outside the brain.
T1_CONTRAST = np.array([0.6, 1.0, 0.05])
EPI_CONTRAST = np.array([0.85, 0.65, 1.0])

_VOXEL_MM = 2
_PADDING_MM = 20  # nilearn's grid ends too near the brain to hold a margin around it
_MIN_PATCH_SHARE = 0.15  # a patch with fewer of its points in use is too small to give a correlation


@dataclass(frozen=True, eq=False)
class Template:
    """The brain's tissues and depth on a grid in MNI space."""

    grid: Grid
    tissues: Floats  # (x, y, z, tissue): each voxel's share of grey matter, white matter and fluid
    depth: Floats  # (x, y, z): mm below the brain's surface, negative outside


@dataclass(frozen=True, eq=False)
class Patches:
    """The template at the points of a lattice, grouped into cubes."""

    points: Floats  # (patch, point, axis)
    used: Bools  # (patch, point)
    tissues: Floats  # (patch, point, tissue)
    slopes: Floats  # (patch, point, axis, tissue): the change in each tissue per mm


@cache
def template(fwhm_mm: float) -> Template:
    """Return the template in 2 mm voxels, blurred by a Gaussian of this width."""
    sharp = _sharp_template()
    sigma = fwhm_mm / FWHM_PER_SIGMA / _VOXEL_MM
    return Template(sharp.grid, ndimage.gaussian_filter(sharp.tissues, sigma, axes=(0, 1, 2)), sharp.depth)


@cache
def patches(spacing_mm: int, patch_mm: int, least_depths_mm: tuple[float, ...], fwhm_mm: float) -> Patches:
    """Cut the template into cubes `patch_mm` wide, of points `spacing_mm` apart.

    There is one set of cubes for each of `least_depths_mm`, which uses only the points at least that deep.
    """
    blurred = template(fwhm_mm)
    stride = spacing_mm // _VOXEL_MM
    lattice = np.arange(blurred.grid.size).reshape(blurred.grid.shape)[::stride, ::stride, ::stride]
    cubes = _cut_into_cubes(lattice, patch_mm // spacing_mm)
    voxels = np.concatenate([cubes] * len(least_depths_mm))
    used = np.concatenate([blurred.depth.ravel()[cubes] >= depth for depth in least_depths_mm])
    is_large_enough = used.mean(axis=1) >= _MIN_PATCH_SHARE
    voxels, used = voxels[is_large_enough], used[is_large_enough]

    coordinates = np.unravel_index(voxels, blurred.grid.shape)
    slopes = [np.gradient(blurred.tissues, _VOXEL_MM, axis=axis)[coordinates] for axis in range(3)]
    points = blurred.grid.world(voxels.ravel()).reshape(*voxels.shape, 3)
    return Patches(points, used, blurred.tissues[coordinates], np.stack(slopes, axis=2))


def _cut_into_cubes(lattice: Array, side: int) -> Array:
    """Cut a 3-D array of flat indices into (cube, side³). Cubes that overhang are filled with 0, a far corner."""
    padded = np.pad(lattice, [(0, -length % side) for length in lattice.shape])
    nx, ny, nz = (length // side for length in padded.shape)
    return padded.reshape(nx, side, ny, side, nz, side).transpose(0, 2, 4, 1, 3, 5).reshape(-1, side**3)


@cache
def _sharp_template() -> Template:
    """Load nilearn's 1 mm tissue maps, pad them, and reduce them to 2 mm."""
    from nilearn import datasets

    mask = datasets.load_mni152_brain_mask(resolution=1)
    brain = ndimage.binary_fill_holes(np.asarray(mask.dataobj))
    grey = brain * np.asarray(datasets.load_mni152_gm_template(resolution=1).dataobj, np.float32)
    white = brain * np.asarray(datasets.load_mni152_wm_template(resolution=1).dataobj, np.float32)
    fluid = np.clip(brain - grey - white, 0, 1)

    def pad_and_subsample(volume: Array) -> Array:
        return np.pad(volume, _PADDING_MM)[::_VOXEL_MM, ::_VOXEL_MM, ::_VOXEL_MM]

    sigma = _VOXEL_MM / FWHM_PER_SIGMA
    coarse = [pad_and_subsample(ndimage.gaussian_filter(tissue, sigma)) for tissue in (grey, white, fluid)]
    tissues = np.stack(coarse, axis=-1)
    inside = pad_and_subsample(brain)
    depth = _VOXEL_MM * (ndimage.distance_transform_edt(inside) - ndimage.distance_transform_edt(~inside))
    affine = mask.affine @ from_matvec(_VOXEL_MM * np.eye(3), [-_PADDING_MM] * 3)
    return Template(Grid(inside.shape, affine), tissues, depth)
