"""Which voxels to read: the user's mask, the one found with the data, or one made from the images."""

import warnings
from dataclasses import dataclass

import numpy as np

from ...base.arrays import Array, Bools
from ...base.errors import InputError
from ...base.notes import Note
from ...settings import DataSettings
from ..confirmations import require_confirmation
from ..formats.grid import Grid, resample
from ..formats.images import Image, as_nifti
from .placement import check_header, check_overlap


@dataclass(frozen=True)
class Mask:
    voxels: Bools  # on the scans' grid
    notes: list[Note]


def read_mask(image: Image, scan: Image, settings: DataSettings) -> Mask:
    """Read a binary or probability mask, and resample it to the grid of `scan`."""
    path, grid = image.path, scan.grid
    values = image.single_volume("a mask")
    levels = np.unique(values[values != 0])
    if not len(levels):
        raise InputError(f"The mask {path.name} is empty. Choose another with ⟦mask⟧.")
    threshold = _choose_threshold(values, levels)
    inside = np.abs(values) > threshold
    if not inside.any():
        raise InputError(
            f"The mask {path.name} is a probability map with no value above {threshold:g}. Threshold it yourself."
        )

    mask: Bools = resample(inside.astype(np.uint8), image.grid, grid).astype(bool)
    notes = check_header(image, scan, "mask", settings)
    notes += check_overlap(inside, image.grid, grid, np.arange(grid.size), f"The mask {path.name}", settings)
    if threshold:
        text = f"{path.name} is a probability map: kept its {mask.sum():,} voxels above {threshold:g}."
        notes.append(Note("mask", text))
    elif len(levels) > 1:
        notes.append(Note("mask", f"{path.name} is not binary: kept its {mask.sum():,} voxels that are not 0."))
    if not image.grid.same_as(grid):
        text = f"Resampled the mask {path.name} from {image.grid.describe()} by nearest neighbour."
        notes.append(Note("resampled", text))
        if image.says_mni and settings.says_native:
            finding = f"The mask {path.name} says that it is in MNI space, and the scans are in native space."
            notes.append(require_confirmation(settings, "position", finding, "Give a ⟦mask⟧ in the scans' space."))
    return Mask(mask, notes)


def _choose_threshold(values: Array, levels: Array) -> float:
    """Choose half of the full scale for a map of probabilities or percentages, and 0 for any other mask.

    `levels` are the distinct values besides 0, in rising order.
    """
    if len(levels) > 1 and levels[-1] <= 1.001 and levels[0] >= -0.5:
        return 0.5
    if len(levels) > 50 and levels[-1] in (100, 255) and levels[0] > 0 and _is_graded(values):
        return float(levels[-1] / 2)
    return 0


def _is_graded(values: Array) -> bool:
    """Say whether values change from voxel to voxel, as percentages do and the labels of 100 parcels do not."""
    is_intermediate = (values > 0) & (values < values.max())
    equals_neighbour = values == np.roll(values, 1, axis=0)
    return bool(equals_neighbour[is_intermediate].mean() < 0.5)


def epi_mask(mean: Array, grid: Grid) -> Bools:
    """Compute nilearn's mask of the bright part of a mean functional image."""
    from nilearn.masking import compute_epi_mask

    with warnings.catch_warnings(action="ignore"):
        mask = np.asarray(compute_epi_mask(as_nifti(mean, grid)).dataobj).astype(bool)
    is_centred = (mean < 0).sum() > 0.2 * (mean != 0).sum()
    if is_centred or not mask.any():
        raise InputError(
            "No brain could be found in the mean of these scans: they may be centred already, or too few "
            "slices thick. Give a mask with ⟦mask⟧."
        )
    return mask
