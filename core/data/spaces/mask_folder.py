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
    paths = sorted((path for path in folder.iterdir() if is_image(path) and path.name[0] != "."), key=natural_sort_key)
    if not 0 < len(paths) <= MAX_REGIONS:
        raise InputError(f"{folder.name} holds {len(paths)} images. As ⟦atlas⟧ it needs 1 to {MAX_REGIONS:,} masks.")
    return paths


def as_labels(mask: Image, label: int) -> Image:
    """The mask as an atlas of one region."""
    values = np.unique(mask.single_volume("a mask"))
    if len(inside := values[np.abs(values) > 1e-3 * np.abs(values).max()]) != 1:
        found = f"{len(inside)} different values besides 0 ({listed(inside, 3)})" if len(inside) else "nothing but 0"
        raise InputError(
            f"{mask.path.name} holds {found}. In a folder of masks each must be binary; threshold it first."
        )

    def read() -> Iterator[Array]:
        for volume in mask.read():
            yield label * np.isclose(volume, inside[0])

    return replace(mask, read=read, step=0)


def place_masks(masks: list[Atlas], grid: Grid, voxels: Ints) -> tuple[Ints, Ints, dict[int, str], list[Note]]:
    """Positions in `voxels` with their labels, the names, and notes. A voxel is listed once for each of its masks."""
    members = [np.flatnonzero(mask.on(grid).ravel()[voxels]) for mask in masks]
    if empty := [mask.name for mask, own in zip(masks, members, strict=True) if not len(own)]:
        raise InputError(f"The mask {listed(empty)} has no voxel in the data. Check its space, or take it out.")
    counts = np.bincount(np.concatenate(members), minlength=len(voxels))
    positions = [np.flatnonzero(counts == 0), *members]
    labels = np.repeat(np.arange(len(positions)), [len(own) for own in positions])

    notes = []
    if not all(mask.grid.same_as(grid) for mask in masks):
        notes.append(Note("resampled", "Resampled the masks to the data's grid by nearest neighbour."))
    if shared := (counts > 1).sum():
        text = (
            f"Masks overlap in {counted(shared, 'voxel')}, which count in each of them, and once in a model of voxels."
        )
        notes.append(Note("overlap", text, "step"))
    return np.concatenate(positions), labels, {number: mask.name for number, mask in enumerate(masks, 1)}, notes
