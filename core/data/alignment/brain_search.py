"""Finding the brain in an image: a scan of all positions, a short climb from the best few, and a fine one to finish.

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
from .registration import Picture, climb, correlation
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
    matrix: Floats
    contrast: Floats
    merit: float


def find_brain(picture: Picture, progress: Progress = SILENT) -> Floats:
    """The matrix that fits best among heads that lie roughly as the header says. It may still be a poor fit."""
    progress(0, "Aligning: finding the brain")
    coarse = picture.blurred(_BOX_VOXEL_MM)
    candidates = [_rough_fit(coarse, start, contrast) for start, contrast in _starts(coarse)]
    best = max(candidates, key=lambda candidate: candidate.merit)
    progress(0.7, "Aligning: refining the fit")
    return settle(picture, best.matrix, best.contrast)


def settle(picture: Picture, matrix: Floats, contrast: Floats) -> Floats:
    """The best fit near `matrix`, in fine detail. `contrast` is a first guess."""
    depths = (-_FINE_MARGIN_MM, _INNER_DEPTH_MM)
    cubes = patches(spacing_mm=4, patch_mm=24, least_depths_mm=depths, fwhm_mm=2)
    return climb(picture.blurred(FINE_FWHM_MM), matrix, cubes, contrast, max_iter=40, learn_contrast=True)


def turned_fits(picture: Picture, matrix: Floats, contrast: Floats) -> list[Floats]:
    """Rough fits that start from `matrix` laid in the 23 other ways that a cube can lie: upside down, and so on."""
    coarse = picture.blurred(_BOX_VOXEL_MM)
    turns = [turn.as_matrix() for turn in Rotation.create_group("O") if not turn.approx_equal(Rotation.identity())]
    starts = [matrix @ from_matvec(turn, BRAIN_CENTRE - turn @ BRAIN_CENTRE) for turn in turns]
    return [_rough_fit(coarse, start, contrast).matrix for start in starts]


def _rough_fit(coarse: Picture, start: Floats, contrast: Floats) -> _Candidate:
    cubes = patches(spacing_mm=6, patch_mm=36, least_depths_mm=(-_COARSE_MARGIN_MM,), fwhm_mm=6)
    matrix = climb(coarse, start, cubes, contrast, max_iter=15)
    match, in_view = correlation(coarse, matrix, cubes, contrast)
    # Like a z-score, so that a sliver of brain that happens to match does not win.
    return _Candidate(matrix, contrast, merit=match * np.sqrt(in_view))


def _starts(picture: Picture) -> Iterator[tuple[Floats, Floats]]:
    """For each contrast, the best few (matrix, contrast) of a set of turns and scales, each at its best shift.

    All shifts are tried, by FFT, since a neck or a partial view puts the centre of mass far from the brain's centre.
    """
    centre = apply_affine(picture.grid.affine, ndimage.center_of_mass(picture.volume > picture.volume.mean()))
    image_box, template_box = _box(centre), _box(BRAIN_CENTRE)
    boxed = resample(picture.volume, picture.grid, image_box, linear=True, fill=np.nan)
    detail = _detail(np.nan_to_num(boxed), np.isfinite(boxed))
    poses = [from_matvec(linear, centre - linear @ BRAIN_CENTRE) for linear in _turns_and_scales()]
    views = (Grid(template_box.shape, pose @ template_box.affine) for pose in poses)
    spectra = [fft.rfftn(resample(detail, image_box, view, linear=True)) for view in views]

    source = template(fwhm_mm=_BOX_VOXEL_MM)
    near_brain = resample(source.depth, source.grid, template_box, linear=True, fill=-np.inf) > -_COARSE_MARGIN_MM
    for contrast in CONTRASTS:
        predicted = resample(source.tissues @ contrast, source.grid, template_box, linear=True)
        wanted = fft.rfftn(_detail(predicted, near_brain)).conj()
        peaks = [_peak(fft.irfftn(spectrum * wanted)) for spectrum in spectra]
        ranking = np.argsort([-height for height, _ in peaks], kind="stable")
        for index in ranking[:_STARTS_PER_CONTRAST]:
            _, shift = peaks[index]
            yield poses[index] @ from_matvec(np.eye(3), shift), contrast


def _turns_and_scales() -> Iterator[Floats]:
    for *degrees, scale in itertools.product(_PITCHES, _ROLLS_AND_YAWS, _ROLLS_AND_YAWS, _SCALES):
        yield scale * Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()


def _box(centre: Floats) -> Grid:
    corner = centre - _BOX_VOXEL_MM * _BOX_SIDE / 2
    return Grid((_BOX_SIDE,) * 3, from_matvec(_BOX_VOXEL_MM * np.eye(3), corner))


def _detail(volume: Floats, seen: Bools) -> Floats:
    """Each voxel as a z-score within its neighbourhood, and 0 where not seen."""
    sigma = _NEIGHBOURHOOD_MM / _BOX_VOXEL_MM
    weight = np.maximum(ndimage.gaussian_filter(seen.astype(float), sigma), 1e-6)

    def local_mean(values: Floats) -> Floats:
        return np.asarray(ndimage.gaussian_filter(values * seen, sigma) / weight)

    centred = volume - local_mean(volume)
    return np.asarray(seen * centred / np.sqrt(local_mean(centred**2) + _MIN_SPREAD**2))


def _peak(cross_correlation: Floats) -> tuple[float, Floats]:
    """The height of a circular cross-correlation's peak, and the shift in mm at which it lies."""
    lags = np.unravel_index(fft.fftshift(cross_correlation).argmax(), cross_correlation.shape)
    return float(cross_correlation.max()), (np.array(lags) - _BOX_SIDE // 2) * float(_BOX_VOXEL_MM)
