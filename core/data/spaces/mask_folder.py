"""A folder of masks as the atlas. Each is one region, named by its file, and they may overlap."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...base.arrays import Array, Ints
from ...base.errors import InputError, counted, listed
from ...base.limits import MAX_REGIONS
from ...base.notes import Note
from ..formats.cells import natural_sort_key
from ..formats.grid import Grid
from ..formats.images import Image, is_image
from .atlas import Atlas


def mask_paths(folder: Path) -> list[Path]:
    """List a folder's masks, in the natural order of their names."""
    paths = sorted((path for path in folder.iterdir() if is_image(path) and path.name[0] != "."), key=natural_sort_key)
    if not 0 < len(paths) <= MAX_REGIONS:
        raise InputError(f"{folder.name} holds {len(paths)} images. As ⟦atlas⟧ it needs 1 to {MAX_REGIONS:,} masks.")
    return paths


def as_labels(mask: Image, label: int) -> Image:
    """Turn a binary mask into an atlas of one region, which has this label."""
    values = np.unique(mask.single_volume("a mask"))
    nonzero = values[np.abs(values) > 1e-3 * np.abs(values).max()]
    if len(nonzero) != 1:
        content = (
            f"{len(nonzero)} different values besides 0 ({listed(nonzero, 3)})" if len(nonzero) else "nothing but 0"
        )
        raise InputError(
            f"{mask.path.name} holds {content}. In a folder of masks each must be binary; threshold it first."
        )

    def read() -> Iterator[Array]:
        for volume in mask.read():
            yield label * np.isclose(volume, nonzero[0])

    return replace(mask, read=read, step=0)


def place_masks(masks: list[Atlas], grid: Grid, voxels: Ints) -> tuple[Ints, Ints, list[Note]]:
    """Find which of `voxels` lie in each mask. A voxel is listed once for each of its masks.

    Return positions in `voxels`, their labels, and notes. Labels count the masks from 1, with 0 for a voxel in none.
    """
    members = [np.flatnonzero(mask.on(grid).ravel()[voxels]) for mask in masks]
    if empty := [mask.name for mask, inside in zip(masks, members, strict=True) if not len(inside)]:
        raise InputError(f"The mask {listed(empty)} has no voxel in the data. Check its space, or take it out.")
    masks_per_voxel = np.bincount(np.concatenate(members), minlength=len(voxels))
    by_label = [np.flatnonzero(masks_per_voxel == 0), *members]
    labels = np.repeat(np.arange(len(by_label)), [len(positions) for positions in by_label])

    notes = []
    if not all(mask.grid.same_as(grid) for mask in masks):
        notes.append(Note("resampled", "Resampled the masks to the data's grid by nearest neighbour."))
    if n_shared := (masks_per_voxel > 1).sum():
        shared = counted(n_shared, "voxel")
        text = f"Masks overlap in {shared}, which count in each of them, and once in a model of voxels."
        notes.append(Note("overlap", text, "step"))
    return np.concatenate(by_label), labels, notes
