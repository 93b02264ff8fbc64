"""Aligning the MNI template to a subject's image, and refusing a fit that would give regions the wrong names.

Every matrix is a 4 × 4 affine from MNI mm to the image's mm. docs/alignment.md has the measurements behind the limits.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from nibabel.affines import apply_affine

from ...base.arrays import Array, Floats
from ...base.errors import AlignmentError, InputError
from ...base.progress import SILENT, Progress
from ..formats.grid import Grid
from .brain_search import CONTRASTS, FINE_FWHM_MM, find_brain, refine_fit, turned_fits
from .registration import Picture, brightness_range, patch_correlation
from .template import patches

MIN_FIT = 0.2
MIN_LEAD = 1.4  # a fit must be this many times as good as any with the brain turned over
MAX_DRIFT_MM = 4
MAX_SLIP_MM = 6  # between where the anatomy and where the scans put the brain

_MIN_COVERAGE = 1 / 3
_MIN_SCALE, _MAX_SCALE = 0.7, 1.3  # of a human brain against the template, along any axis
_MIN_EXTENT_MM = 60
_MAX_VOXEL_MM = 8
_MAX_UNDERSHOOT = 0.1  # interpolation takes a scan a little below 0; a contrast map goes far below
_INNER_DEPTH_MM = 10  # the fit leaves out the brain's outline, which any blob of its size would match
_SAME_FIT_MM = 20  # a turned start that ends this near the fit has found it again, and is no rival


@dataclass(frozen=True)
class Verdict:
    """How well a matrix fits, and whether it is accepted."""

    fit: float  # the local correlation of the brain's inner structure with the template's: 0 is none, 1 is perfect
    fault: str | None  # why the matrix is refused, or None if it is accepted


def read_alignment(path: Path) -> Floats:
    """Read a 4 × 4 matrix from MNI mm to the data's mm, as the setting `align` writes it."""
    try:
        matrix = np.loadtxt(path)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path.name} is not an alignment.txt written by ⟦align⟧ ({error}). Check ⟦alignment⟧."
        ) from None
    if matrix.shape != (4, 4) or not np.isfinite(matrix).all() or np.linalg.det(matrix) <= 0:
        raise InputError(f"{path.name} must hold a 4 × 4 affine that does not mirror, as ⟦align⟧ writes it.")
    return matrix


def fit_alignment(volume: Array, grid: Grid, source: str, progress: Progress = SILENT) -> tuple[Floats, float]:
    """Fit the affine from MNI mm to the image's mm. Return it, and how well it fits, from 0 to 1.

    A poor fit is refused. `source` names the image in the refusal.
    """
    if fault := _image_fault(volume, grid):
        raise _refusal(source, fault)
    matrix = find_brain(Picture.of(volume, grid), progress.part(0, 0.6))
    progress(0.6, "Aligning: checking the fit")
    verdict = judge_alignment(volume, grid, matrix)
    if verdict.fault:
        raise _refusal(source, verdict.fault)
    return matrix, verdict.fit


def judge_alignment(volume: Array, grid: Grid, matrix: Floats) -> Verdict:
    """Judge whether `matrix`, from any source, puts the template on the brain in `volume`. Cheap checks come first."""
    picture = Picture.of(volume, grid)
    fit, contrast = inner_fit(picture, matrix)
    fault = _geometry_fault(picture, matrix) or _fit_fault(picture, matrix, fit, contrast)
    return Verdict(fit, fault)


def _geometry_fault(picture: Picture, matrix: Floats) -> str | None:
    """Say why the matrix gives the brain an impossible shape, or leaves too little in view. None if it does not."""
    if np.linalg.det(matrix) <= 0:
        return "the fit mirrors or flattens the brain"
    scales = np.linalg.svd(matrix[:3, :3], compute_uv=False)
    if scales.min() < _MIN_SCALE or scales.max() > _MAX_SCALE:
        return f"the fit scales the brain by {scales.min():.2f} to {scales.max():.2f}"
    _, coverage = _brain_in_view(picture, matrix)
    if coverage < _MIN_COVERAGE:
        return f"it covers only {coverage:.0%} of the brain, and {_MIN_COVERAGE:.0%} is needed"
    return None


def _fit_fault(picture: Picture, matrix: Floats, fit: float, contrast: Floats) -> str | None:
    """Say why the fit is weak, unsteady or no better than a turned one. None if it is sound."""
    if fit < MIN_FIT:
        return f"its inner structure fits the template at {fit:.2f}, and {MIN_FIT} is needed"
    drift = drift_mm(picture, matrix, contrast)
    if drift > MAX_DRIFT_MM:
        return f"the fit is unsteady, and moves by {drift:.0f} mm when it is refined"
    if lead_over_turned(picture, matrix, contrast) < MIN_LEAD:
        return "it fits about as well or better turned over, so its header's orientation may be wrong"
    return None


def check_register(mean: Floats, grid: Grid, matrix: Floats, source: str) -> None:
    """Refuse an alignment made on the anatomical image `source` if the scans' mean puts the brain elsewhere.

    A mean that cannot be aligned by itself, such as a thin slab or a contrast map, cannot tell, and passes.
    """
    if _image_fault(mean, grid):
        return
    picture = Picture.of(mean, grid)
    fit_by_anatomy, _ = inner_fit(picture, matrix)
    for scans_matrix in _fits_each_way_up(picture):
        slip = distance_mm(picture, scans_matrix, matrix)
        if slip <= MAX_SLIP_MM:
            return
        verdict = judge_alignment(mean, grid, scans_matrix)
        if verdict.fault is None and verdict.fit > fit_by_anatomy:
            raise AlignmentError(
                f"{source} is not in register with the scans: where it puts the brain, their mean fits "
                f"{fit_by_anatomy:.2f}, and {slip:.0f} mm away {verdict.fit:.2f}.",
                "Coregister them first, or align to the mean image: leave out ⟦anatomy⟧ and move the anatomical image "
                "out of the folder.",
            )


def inner_fit(picture: Picture, matrix: Floats) -> tuple[float, Floats]:
    """Measure how well the brain's inner structure matches the template's. Also return the best-fitting contrast."""
    fine = picture.blur(FINE_FWHM_MM)
    fits = [_inner_correlation(fine, matrix, contrast)[0] for contrast in CONTRASTS]
    return max(*fits, 0.0), CONTRASTS[np.argmax(fits)]


def drift_mm(picture: Picture, matrix: Floats, contrast: Floats) -> float:
    """Measure how far the brain moves when the fit is refined from `matrix`."""
    return distance_mm(picture, matrix, refine_fit(picture, matrix, contrast))


def lead_over_turned(picture: Picture, matrix: Floats, contrast: Floats) -> float:
    """Measure how many times better `matrix` fits than the best fit with the brain turned over.

    A brain lying the wrong way can fit a sharp image as well as one lying the right way fits a blurred image, so no
    fixed limit tells the two apart. The turned fits show what a wrong fit achieves in this very image.
    """
    fine = picture.blur(FINE_FWHM_MM)
    turned = turned_fits(picture, matrix, contrast)
    rivals = [other for other in turned if distance_mm(picture, matrix, other) > _SAME_FIT_MM]
    best_rival = max((_discounted_fit(fine, rival, contrast) for rival in rivals), default=0)
    return _discounted_fit(fine, matrix, contrast) / best_rival if best_rival > 0 else np.inf


def distance_mm(picture: Picture, matrix: Floats, other: Floats) -> float:
    """Measure how far apart two matrices put the brain, on average over the part that the first puts in view."""
    points, _ = _brain_in_view(picture, matrix)
    if not len(points):
        return np.inf
    return float(np.linalg.norm(apply_affine(matrix, points) - apply_affine(other, points), axis=1).mean())


def _inner_correlation(fine: Picture, matrix: Floats, contrast: Floats) -> tuple[float, float]:
    """Return the correlation with the template away from the brain's outline, and the share in view."""
    cubes = patches(spacing_mm=4, patch_mm=24, least_depths_mm=(_INNER_DEPTH_MM,), fwhm_mm=2)
    return patch_correlation(fine, matrix, cubes, contrast)


def _discounted_fit(fine: Picture, matrix: Floats, contrast: Floats) -> float:
    """Discount the inner fit by how little is in view, since a small part can match well by chance."""
    correlation, share_in_view = _inner_correlation(fine, matrix, contrast)
    return float(correlation * np.sqrt(share_in_view))


def _brain_in_view(picture: Picture, matrix: Floats) -> tuple[Floats, float]:
    """Find the brain's points (n, 3), in MNI mm, that the matrix puts inside the image, and their share of all."""
    brain = patches(spacing_mm=6, patch_mm=6, least_depths_mm=(0,), fwhm_mm=6)
    _, in_view = picture.sample(matrix, brain)
    return brain.points[in_view], float(in_view.sum() / brain.used.sum())


def _fits_each_way_up(picture: Picture) -> Iterator[Floats]:
    """Yield the image's fit; then, in case its header is wrong, the fits after half a turn about each axis."""
    for signs in ((1, 1, 1), (-1, -1, 1), (-1, 1, -1), (1, -1, -1)):
        half_turn = np.diag([*signs, 1.0])  # its own inverse
        turned = Grid(picture.grid.shape, half_turn @ picture.grid.affine)
        yield half_turn @ find_brain(Picture(picture.volume, turned))


def _image_fault(volume: Array, grid: Grid) -> str | None:
    """Say why no fit to this image is worth trying. None if one is."""
    if (grid.shape * grid.voxel_mm).min() < _MIN_EXTENT_MM or grid.voxel_mm.max() > _MAX_VOXEL_MM:
        return f"it has {grid.describe()}, too few or too coarse to show the brain"
    dark, bright = brightness_range(volume)
    if dark == bright:
        return "it is almost empty"
    if dark < -_MAX_UNDERSHOOT * bright:
        return "it has large negative values, so it seems to show effects and not anatomy"
    return None


def _refusal(source: str, reason: str) -> AlignmentError:
    return AlignmentError(
        f"The MNI template cannot be aligned to {source}: {reason}.",
        "Give a whole-brain anatomical image with ⟦anatomy⟧, register the scans with another tool, or give an atlas "
        "in their space with ⟦atlas⟧.",
    )
