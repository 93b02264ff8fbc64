"""Checks that a mask or atlas lies where the scans do. One that is misplaced may still overlap them a little."""

import itertools

import numpy as np
from nibabel.affines import apply_affine

from ...base.arrays import Bools, Floats, Ints
from ...base.errors import InputError
from ...base.notes import Note
from ...settings import DataSettings
from ..confirmations import require_confirmation
from ..formats.grid import Grid, resample
from ..formats.images import Image
from ..formats.orientation import require_sides

_MIN_OVERLAP = 0.05
_USUAL_OVERLAP = 0.5
_HEAD_MOVEMENT_MM = 15  # between two runs, at the corners of the field of view
_MAX_POINTS = 100_000


def check_header(image: Image, scan: Image, role: str, settings: DataSettings) -> list[Note]:
    """Stop if the image's affine was lost or replaced, as when an array is saved without the scans' header."""
    notes = []
    if fault := _position_fault(image, scan):
        finding = f"The {role} {image.path.name} {fault}"
        remedy = f"Save it again with the affine of {scan.path.name}, or resample it to that image."
        notes.append(require_confirmation(settings, "position", finding, remedy))
    return notes + require_sides([(image.path, image.sides)], settings.orientation)


def check_overlap(
    inside: Bools, source: Grid, grid: Grid, voxels: Ints, name: str, settings: DataSettings
) -> list[Note]:
    """Stop if a mask or atlas lies beside the scans rather than on them.

    `inside` marks its voxels on the grid `source`, and `voxels` are the data's flat positions in `grid`. A small region
    lies within the scans' field of view, and a slab of scans within an atlas's extent. Where neither holds, they lie
    side by side.
    """
    covered = float(resample(inside.astype(np.uint8), source, grid).ravel()[voxels].mean())
    in_view = _share_within(source, np.flatnonzero(inside), grid, np.array([(0, 0, 0), np.array(grid.shape) - 1]))
    in_extent = _share_within(grid, voxels, source, _extent(inside))

    finding = f"it covers {covered:.0%} of their voxels, and {in_view:.0%} of it is in their field of view."
    remedy = "They are probably in different spaces."
    if not covered or max(covered, in_view) < _MIN_OVERLAP:
        raise InputError(f"{name} barely overlaps the scans: {finding} {remedy}")
    if max(in_extent, in_view) < _USUAL_OVERLAP:
        return [require_confirmation(settings, "position", f"{name} lies mostly beside the scans: {finding}", remedy)]
    return []


def _extent(inside: Bools) -> Ints:
    """Find the (2, 3) corner voxels of the smallest box around the marked voxels."""
    along_axes = [np.flatnonzero(inside.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    return np.array([(along.min(), along.max()) for along in along_axes]).T


def _share_within(grid: Grid, voxels: Ints, other: Grid, box: Ints) -> float:
    """Compute the share of some voxels of `grid` that lie in a box of `other`, given by its (2, 3) corner voxels."""
    stride = 1 + len(voxels) // _MAX_POINTS
    points = apply_affine(np.linalg.inv(other.affine), grid.world(voxels[::stride]))
    is_in_box = ((points > box[0] - 0.5) & (points < box[1] + 0.5)).all(axis=1)
    return float(is_in_box.mean())


def _position_fault(image: Image, scan: Image) -> str | None:
    """Say what is wrong with the image's affine, as the end of a sentence. None if nothing is."""
    if image.grid.same_as(scan.grid):
        return None
    same_shape = image.stored.shape == scan.stored.shape
    if _has_no_position(image) and (same_shape or not _has_no_position(scan)):
        return "has lost its position in space: its affine is a default one, and not that of the scans."
    if not same_shape:
        return None
    distance = _displacement(image.grid, scan.grid)
    if distance > _HEAD_MOVEMENT_MM:
        return f"has the shape of the scans, but its affine puts it up to {distance:.0f} mm from them."
    return None


def _has_no_position(image: Image) -> bool:
    """Say whether the first voxel lies at the origin with no rotation, as np.eye(4) or a bare voxel size puts it."""
    affine = image.stored.affine
    return bool(np.allclose(affine, np.diag(affine.diagonal())))


def _displacement(first: Grid, second: Grid) -> float:
    """Measure the largest distance in mm between like corners of two grids."""

    def corners(grid: Grid) -> Floats:
        return np.asarray(apply_affine(grid.affine, list(itertools.product(*[(0, n - 1) for n in grid.shape]))))

    return float(np.linalg.norm(corners(first) - corners(second), axis=1).max())
