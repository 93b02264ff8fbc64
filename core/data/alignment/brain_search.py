"""Finding the brain in an image: a search of all positions, rough fits from the best few, and a fine fit to finish.

Every matrix is a 4 × 4 affine from MNI mm to the image's mm.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy import fft, ndimage
from scipy.spatial.transform import Rotation

from ...base.arrays import Bools, Floats
from ...base.progress import SILENT, Progress
from ..formats.grid import Grid, resample
from .registration import Picture, maximise_correlation, patch_correlation
from .template import BRAIN_CENTRE, EPI_CONTRAST, T1_CONTRAST, patches, template

CONTRASTS = (T1_CONTRAST, EPI_CONTRAST)
FINE_FWHM_MM = 4

_PITCHES = range(-45, 46, 15)  # degrees. Heads and slices are tilted mostly about the left-right axis.
_ROLLS_AND_YAWS = (-15, 0, 15)
_SCALES = (0.85, 0.97)
_STARTS_PER_CONTRAST = 6

_BOX_VOXEL_MM = 8
_BOX_SIDE = 40  # voxels: room for the head wherever the scan puts the brain
_NEIGHBOURHOOD_MM = 10  # the sigma over which brightness and spread are evened out
_MIN_SPREAD = 0.05
_COARSE_MARGIN_MM = 8
# A narrower margin cuts off the outline's outer half, and the fitted brain comes out too small.
_FINE_MARGIN_MM = 12
# A second set of patches starts this deep, since in any patch that holds the outline it drowns the cortex beneath.
_INNER_DEPTH_MM = 8


class _Candidate(NamedTuple):
    """A rough fit, with the contrast that it assumed and the merit by which fits are compared."""

    matrix: Floats
    contrast: Floats
    merit: float


def find_brain(picture: Picture, progress: Progress = SILENT) -> Floats:
    """Find the matrix that fits best, among heads that lie roughly as the header says. It may still fit poorly."""
    progress(0, "Aligning: finding the brain")
    coarse = picture.blur(_BOX_VOXEL_MM)
    candidates = [_rough_fit(coarse, start, contrast) for start, contrast in _starting_points(coarse)]
    best = max(candidates, key=lambda candidate: candidate.merit)
    progress(0.7, "Aligning: refining the fit")
    return refine_fit(picture, best.matrix, best.contrast)


def refine_fit(picture: Picture, matrix: Floats, contrast: Floats) -> Floats:
    """Find the best fit near `matrix`, in fine detail. `contrast` is a first guess."""
    depths = (-_FINE_MARGIN_MM, _INNER_DEPTH_MM)
    cubes = patches(spacing_mm=4, patch_mm=24, least_depths_mm=depths, fwhm_mm=2)
    return maximise_correlation(picture.blur(FINE_FWHM_MM), matrix, cubes, contrast, max_iter=40, learn_contrast=True)


def turned_fits(picture: Picture, matrix: Floats, contrast: Floats) -> list[Floats]:
    """Fit roughly from `matrix` turned in each of the 23 other ways that a cube can lie, such as upside down."""
    coarse = picture.blur(_BOX_VOXEL_MM)
    turns = [turn.as_matrix() for turn in Rotation.create_group("O") if not turn.approx_equal(Rotation.identity())]
    starts = [matrix @ from_matvec(turn, BRAIN_CENTRE - turn @ BRAIN_CENTRE) for turn in turns]
    return [_rough_fit(coarse, start, contrast).matrix for start in starts]


def _rough_fit(coarse: Picture, start: Floats, contrast: Floats) -> _Candidate:
    """Improve `start` by a few steps on the blurred image."""
    cubes = patches(spacing_mm=6, patch_mm=36, least_depths_mm=(-_COARSE_MARGIN_MM,), fwhm_mm=6)
    matrix = maximise_correlation(coarse, start, cubes, contrast, max_iter=15)
    correlation, share_in_view = patch_correlation(coarse, matrix, cubes, contrast)
    # Like a z-score, so that a sliver of brain that happens to match does not win.
    return _Candidate(matrix, contrast, merit=correlation * np.sqrt(share_in_view))


def _starting_points(picture: Picture) -> Iterator[tuple[Floats, Floats]]:
    """Yield (matrix, contrast) to start from: for each contrast, the best few poses, each at its best shift.

    A pose is a rotation and a scale. All shifts are tried, by FFT, since a neck or a partial view puts the centre of
    mass far from the brain's centre.
    """
    centre = apply_affine(picture.grid.affine, ndimage.center_of_mass(picture.volume > picture.volume.mean()))
    image_box, template_box = _search_box(centre), _search_box(BRAIN_CENTRE)
    boxed = resample(picture.volume, picture.grid, image_box, linear=True, fill=np.nan)
    detail = _local_z_scores(np.nan_to_num(boxed), np.isfinite(boxed))
    poses = [from_matvec(linear, centre - linear @ BRAIN_CENTRE) for linear in _turns_and_scales()]
    views = (Grid(template_box.shape, pose @ template_box.affine) for pose in poses)
    image_spectra = [fft.rfftn(resample(detail, image_box, view, linear=True)) for view in views]

    blurred = template(fwhm_mm=_BOX_VOXEL_MM)
    near_brain = resample(blurred.depth, blurred.grid, template_box, linear=True, fill=-np.inf) > -_COARSE_MARGIN_MM
    for contrast in CONTRASTS:
        predicted = resample(blurred.tissues @ contrast, blurred.grid, template_box, linear=True)
        template_spectrum = fft.rfftn(_local_z_scores(predicted, near_brain)).conj()
        peaks = [_peak(fft.irfftn(spectrum * template_spectrum)) for spectrum in image_spectra]
        ranking = np.argsort([-height for height, _ in peaks], kind="stable")
        for index in ranking[:_STARTS_PER_CONTRAST]:
            _, shift = peaks[index]
            yield poses[index] @ from_matvec(np.eye(3), shift), contrast


def _turns_and_scales() -> Iterator[Floats]:
    for *degrees, scale in itertools.product(_PITCHES, _ROLLS_AND_YAWS, _ROLLS_AND_YAWS, _SCALES):
        yield scale * Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()


def _search_box(centre: Floats) -> Grid:
    """Make the coarse cubic grid on which the search is done, around `centre` in mm."""
    corner = centre - _BOX_VOXEL_MM * _BOX_SIDE / 2
    return Grid((_BOX_SIDE,) * 3, from_matvec(_BOX_VOXEL_MM * np.eye(3), corner))


def _local_z_scores(volume: Floats, in_view: Bools) -> Floats:
    """Z-score each voxel within its neighbourhood. Voxels out of view get 0."""
    sigma = _NEIGHBOURHOOD_MM / _BOX_VOXEL_MM
    weight = np.maximum(ndimage.gaussian_filter(in_view.astype(float), sigma), 1e-6)

    def local_mean(values: Floats) -> Floats:
        return np.asarray(ndimage.gaussian_filter(values * in_view, sigma) / weight)

    centred = volume - local_mean(volume)
    return np.asarray(in_view * centred / np.sqrt(local_mean(centred**2) + _MIN_SPREAD**2))


def _peak(cross_correlation: Floats) -> tuple[float, Floats]:
    """Return the height of a circular cross-correlation's peak, and the shift in mm at which it lies."""
    lags = np.unravel_index(fft.fftshift(cross_correlation).argmax(), cross_correlation.shape)
    return float(cross_correlation.max()), (np.array(lags) - _BOX_SIDE // 2) * float(_BOX_VOXEL_MM)
