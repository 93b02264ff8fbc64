"""Affine registration of the template to an image, by correlation within small patches.

Each patch has its own mean and spread, so shading and dropout cost only the patches that they touch, and faint inner
structure has a say beside the brain's bright outline. Every matrix is a 4 × 4 affine from MNI mm to the image's mm.
Nothing here is random, and nothing here decides whether a fit is good enough.
"""

from dataclasses import dataclass

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy import ndimage

from ...base.arrays import Array, Bools, Floats
from ..formats.grid import Grid
from .template import BRAIN_CENTRE, FWHM_PER_SIGMA, Patches

# The least spread of a patch, on a brightness scale of 0 to 1. It keeps a flat patch from being blown up to noise.
_IMAGE_FLOOR = 0.01
_TEMPLATE_FLOOR = 0.02

# What is expected of a brain's shape. It settles what a partial view leaves open, and yields to a full one.
_USUAL_SCALE = 0.94  # the template is larger than most brains
_SIZE_SD = 0.08  # of the log of the scale, averaged over the axes
_SHAPE_SD = 0.05  # of the log of each stretch and shear beyond that
_PRIOR_WEIGHT = 0.002  # in units of the mean correlation

_RADIUS_MM = 60  # a step's linear part is counted in mm at this distance from the centre, to compare with its shift
_CURVATURE = 0.4  # the correlation assumed in sizing a step; it sets the speed of the ascent, not where it ends
_DAMPING = 1e-5  # keeps the step finite when nothing is in view
_TOLERANCE_MM = 0.03


@dataclass(frozen=True, eq=False)
class Picture:
    """An image to be aligned, with its brightness scaled to run from 0 to 1."""

    volume: Floats
    grid: Grid

    @classmethod
    def of(cls, volume: Array, grid: Grid) -> "Picture":
        """Scale a volume's brightness. Missing values count as 0, and an image without contrast becomes all zeros."""
        dark, bright = brightness_range(volume)
        clipped = np.clip(_zero_where_missing(volume), dark, bright)
        return cls((clipped - dark) / (bright - dark or 1), grid)

    def blur(self, fwhm_mm: float) -> "Picture":
        """Blur the image to a resolution of `fwhm_mm`. The size of its voxels counts as blur already there."""
        lacking_mm = np.sqrt(np.maximum(fwhm_mm**2 - self.grid.voxel_mm**2, 0))
        sigma = lacking_mm / FWHM_PER_SIGMA / self.grid.voxel_mm
        return Picture(ndimage.gaussian_filter(self.volume, sigma), self.grid)

    def sample(self, matrix: Floats, patches: Patches) -> tuple[Floats, Bools]:
        """Read the image where `matrix` puts the patches' points.

        Returns their brightness, and which of them are both in use and in view, each as (patch, point).
        """
        voxels = apply_affine(np.linalg.solve(self.grid.affine, matrix), patches.points[patches.used])
        values = np.full(patches.used.shape, np.nan)
        values[patches.used] = ndimage.map_coordinates(self.volume, voxels.T, order=1, cval=np.nan)
        return np.nan_to_num(values), np.isfinite(values)


def brightness_range(volume: Array) -> tuple[float, float]:
    """Return the darkest and brightest values, outliers aside."""
    dark, bright = np.percentile(_zero_where_missing(volume), [0.5, 99.5])
    return float(dark), float(bright)


def patch_correlation(picture: Picture, matrix: Floats, patches: Patches, contrast: Floats) -> tuple[float, float]:
    """Return the mean correlation of image and template within patches, and the share of the points in view."""
    values, in_view = picture.sample(matrix, patches)
    observed, _ = _standardise_patches(values, in_view, _IMAGE_FLOOR)
    predicted, _ = _standardise_patches(patches.tissues @ contrast, in_view, _TEMPLATE_FLOOR)
    mean_correlation = (observed * predicted).sum() / max(in_view.sum(), 1)
    share_in_view = in_view.sum() / patches.used.sum()
    return float(mean_correlation), float(share_in_view)


def maximise_correlation(
    picture: Picture, matrix: Floats, patches: Patches, contrast: Floats, max_iter: int, learn_contrast: bool = False
) -> Floats:
    """Raise the correlation by Gauss-Newton steps from `matrix`, until the brain stops moving.

    With `learn_contrast`, the tissues' brightness is estimated from the image before each step.
    """
    for _ in range(max_iter):
        values, in_view = picture.sample(matrix, patches)
        observed, _ = _standardise_patches(values, in_view, _IMAGE_FLOOR)
        if not observed.any():
            break
        if learn_contrast:
            contrast = _estimate_contrast(observed, in_view, patches, contrast)
        jacobian = _jacobian(in_view, patches, contrast)
        gradient = -jacobian.T @ observed[in_view] / patches.used.sum()
        curvature = _CURVATURE * jacobian.T @ jacobian / patches.used.sum()
        prior_gradient, prior_curvature = _shape_prior(matrix)
        step = np.linalg.solve(curvature + prior_curvature + _DAMPING * np.eye(12), gradient + prior_gradient)
        matrix = matrix @ _step_to_affine(step)
        if np.abs(step).max() < _TOLERANCE_MM:
            break
    return matrix


def _zero_where_missing(volume: Array) -> Floats:
    return np.where(np.isfinite(volume), volume, 0).astype(float)


def _centre_patches(values: Floats, in_view: Bools) -> Floats:
    """Subtract each patch's mean from values (patch, point, column), and set those out of view to 0."""
    weights = in_view[..., None].astype(float)
    means = weights.transpose(0, 2, 1) @ values / np.maximum(weights.sum(axis=1, keepdims=True), 1)
    return np.asarray((values - means) * weights)


def _standardise_patches(values: Floats, in_view: Bools, floor: float) -> tuple[Floats, Floats]:
    """Z-score values (patch, point) within each patch. Also return the spread (patch, 1) that divided them."""
    centred = _centre_patches(values[..., None], in_view)[..., 0]
    variance = (centred**2).sum(axis=1) / np.maximum(in_view.sum(axis=1), 1)
    spread = np.sqrt(variance + floor**2)[:, None]
    return centred / spread, spread


def _estimate_contrast(observed: Floats, in_view: Bools, patches: Patches, previous: Floats) -> Floats:
    """Regress the image on the tissues, with each patch scaled as the previous contrast scales it."""
    _, spread = _standardise_patches(patches.tissues @ previous, in_view, _TEMPLATE_FLOOR)
    design = _centre_patches(patches.tissues, in_view) / spread[..., None]
    contrast = np.linalg.lstsq(design[in_view], observed[in_view])[0]
    return contrast / np.abs(contrast).max() if contrast.any() else previous


def _jacobian(in_view: Bools, patches: Patches, contrast: Floats) -> Floats:
    """Differentiate the standardised template by each of a step's numbers, as (point in view, 12).

    The slopes are the template's, since the image's are noisy.
    """
    predicted, spread = _standardise_patches(patches.tissues @ contrast, in_view, _TEMPLATE_FLOOR)
    levers = np.concatenate([(patches.points - BRAIN_CENTRE) / _RADIUS_MM, np.ones((*in_view.shape, 1))], axis=-1)
    slopes = patches.slopes @ contrast / spread[..., None]
    raw_change = (slopes[..., :, None] * levers[..., None, :]).reshape(*in_view.shape, 12)
    change = _centre_patches(raw_change, in_view)
    # A change that only rescales a patch is undone by standardising it.
    rescaling = predicted[:, None, :] @ change / np.maximum(in_view.sum(axis=1), 1)[:, None, None]
    return np.asarray((change - predicted[..., None] * rescaling)[in_view])


def _step_to_affine(step: Floats) -> Floats:
    """Turn a step into an affine. Its 12 numbers are three rows of (linear part, shift), about the brain's centre."""
    rows = step.reshape(3, 4)
    linear, shift = rows[:, :3] / _RADIUS_MM, rows[:, 3]
    return np.asarray(from_matvec(np.eye(3) + linear, shift - linear @ BRAIN_CENTRE))


def _shape_prior(matrix: Floats) -> tuple[Floats, Floats]:
    """Return the gradient (12,) and curvature (12, 12) of a Gaussian prior on size and shape.

    Position and rotation are free.
    """
    _, scales, axes = np.linalg.svd(matrix[:3, :3])
    strain = axes.T @ np.diag(np.log(scales / _USUAL_SCALE)) @ axes
    unit_steps = [_step_to_affine(step)[:3, :3] - np.eye(3) for step in np.eye(12)]
    effects = np.array([_strain_in_sds((linear + linear.T) / 2) for linear in unit_steps])
    return -_PRIOR_WEIGHT * effects @ _strain_in_sds(strain), _PRIOR_WEIGHT * effects @ effects.T


def _strain_in_sds(strain: Floats) -> Floats:
    """Split a 3 × 3 log strain into shape (9 numbers) and size (1), each in SDs of its prior."""
    size = np.trace(strain) / 3
    shape = strain - size * np.eye(3)
    return np.append(shape / _SHAPE_SD, size / _SIZE_SD)
