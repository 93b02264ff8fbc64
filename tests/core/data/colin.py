"""Colin27, which is not the template, moved by known transforms to stand in for a subject."""

from functools import cache

import numpy as np
from nibabel.affines import from_matvec
from scipy import ndimage
from scipy.spatial.transform import Rotation

from regionlens.core.data.formats.grid import Grid, resample
from regionlens.core.data.formats.images import open_image


def transform(degrees=(0, 0, 0), shift=(0, 0, 0), scale=(1, 1, 1)):
    return from_matvec(Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() @ np.diag(scale), shift)


@cache
def _source(mricron, contrast):
    image = open_image(mricron / ("ch2.nii.gz" if contrast == "t1" else "ch2bet.nii.gz"))
    volume = image.single_volume("it")
    if contrast == "epi":  # bright fluid, then grey matter, then white
        volume = np.interp(volume, [0, 10, 35, 85, 115, 140], [0, 1000, 1000, 800, 620, 600])
    return volume, image.grid


def scan(mricron, contrast, matrix, mm):
    """A volume and its grid. 't1' has skull and scalp; 'epi' has shading and noise."""
    volume, own = _source(mricron, contrast)
    mm = np.array(mm, float)
    shape = tuple(int(n) for n in np.array([190, 230, 200]) / mm)
    grid = Grid(shape, from_matvec(np.diag(mm), matrix[:3, 3] - [95, 130, 90]))
    moved = resample(
        ndimage.gaussian_filter(volume, mm / 2.355), Grid(own.shape, matrix @ own.affine), grid, linear=True
    )
    if contrast == "epi":
        shading = np.linspace(0.8, 1.2, shape[1])[:, None]
        moved = np.abs(moved * shading + np.random.default_rng(0).normal(0, 25, shape))
    return moved, grid
