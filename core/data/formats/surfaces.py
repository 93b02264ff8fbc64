"""Surface data as one line of values: the vertices, and any voxels. GIFTI and FreeSurfer's files are read here."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import nibabel as nib
import numpy as np
from nibabel import gifti
from nibabel.freesurfer import MGHImage, read_annot

from ...base.arrays import Array, Floats, Ints
from ...base.errors import InputError
from .grid import Grid
from .hemispheres import FSAVERAGE_SIZES, SIDES

VOXELS = "voxels"
PARTS = (*SIDES, VOXELS)
_STRUCTURES = {"left": "CortexLeft", "right": "CortexRight"}
_MESH_INTENTS = (1008, 1009)  # points and triangles
_TEMPLATE_SIZES = {*FSAVERAGE_SIZES, 32_492}  # of one hemisphere; the last is fsLR's
_KEYS_PER_PART = 2**32  # more than any part has vertices or voxels


@dataclass(frozen=True, eq=False)
class Greyordinates:
    """Where each value of the line lies: on which side's vertex, or in which voxel."""

    format: Literal["cifti", "gifti", "mgh"]
    n_vertices: dict[str, int]  # of each side's whole mesh
    part: Ints  # (values,) a position in `PARTS`
    index: Ints  # (values,) the vertex, or the voxel's flat position in `grid`
    grid: Grid | None = None
    brain_models: Any = None  # CIFTI's own description of them, for writing

    def describe(self) -> str:
        counts = " and ".join(f"{count:,} {side}" for side, count in self.n_vertices.items())
        n_voxels = int((self.part == PARTS.index(VOXELS)).sum())
        if n_voxels:
            return f"{counts} vertices, with {n_voxels:,} subcortical voxels"
        return f"{counts} vertices"

    def same_as(self, other: "Greyordinates") -> bool:
        """Tell whether both lines have the same vertices and voxels, in the same order."""
        return self.n_vertices == other.n_vertices and self.fits(other) and np.array_equal(self._keys, other._keys)

    def fits(self, other: "Greyordinates") -> bool:
        """Tell whether the two share a hemisphere, and have the same meshes and grid wherever both have any."""
        sides = self.n_vertices.keys() & other.n_vertices.keys()
        same_grid = self.grid is None or other.grid is None or self.grid.same_as(other.grid)
        return bool(sides) and same_grid and all(self.n_vertices[side] == other.n_vertices[side] for side in sides)

    def positions_in(self, other: "Greyordinates") -> Ints:
        """Find each value's position in the other's line, as (values,), with −1 where the other lacks it."""
        order = np.argsort(other._keys)
        ranks = np.searchsorted(other._keys, self._keys, sorter=order)
        nearest = order[ranks.clip(max=len(order) - 1)]
        return np.where(other._keys[nearest] == self._keys, nearest, -1)

    def _size_of(self, part: str) -> int:
        if part in SIDES:
            return self.n_vertices[part]
        return self.grid.size if self.grid else 0

    def spread(self, values: Array, part: str) -> Array:
        """Put (values,) on one side's whole mesh (vertices,), or in the flat volume, with 0 where there is no value."""
        in_part = self.part == PARTS.index(part)
        whole = np.zeros(self._size_of(part), values.dtype)
        whole[self.index[in_part]] = values[in_part]
        return whole

    @property
    def _keys(self) -> Ints:
        """Give each value one number that identifies its place."""
        return self.part * _KEYS_PER_PART + self.index


@dataclass(frozen=True, eq=False)
class SurfaceData:
    """One or more maps on the same greyordinates."""

    places: Greyordinates
    blocks: list[Any]  # (maps, values) arrays or proxies, side by side
    names: dict[int, str] | None = None  # if the values are labels
    seconds: float = 0  # between the maps, if the file says so

    @property
    def n_maps(self) -> int:
        return int(self.blocks[0].shape[0])

    def values(self) -> Array:
        """Read all blocks, as (maps, values)."""
        return np.hstack([np.asarray(block) for block in self.blocks])


def load_hemisphere(path: Path) -> Any:
    """Load a hemisphere's file with nibabel. An .annot becomes a GIFTI image of labels."""
    if path.suffix.lower() != ".annot":
        return nib.load(path)
    labels, _, names = read_annot(path)
    image = gifti.GiftiImage(darrays=[gifti.GiftiDataArray((labels + 1).astype(np.int32), "label")])
    for key, name in enumerate([b"unknown", *names]):  # FreeSurfer gives −1 to a vertex with no label
        label = gifti.GiftiLabel(key)
        label.label = name.decode()  # type: ignore[attr-defined]
        image.labeltable.labels.append(label)
    return image


def from_hemispheres(images: Mapping[str, Any], name: str) -> SurfaceData:
    """Join hemispheres into one line. `images` are GIFTI or MGH, by side, the left first; `name` is for messages."""
    blocks = {side: _maps_of(image, name) for side, image in images.items()}
    for side, image in images.items():
        stated = stated_side(image)
        if stated not in (None, side):
            raise InputError(f"{name}: the file named as {side} says inside that it is {stated}. Correct its name.")
    if len({len(block) for block in blocks.values()}) > 1:
        raise InputError(
            f"{name} has {len(blocks['left'])} maps on the left, and {len(blocks['right'])} on the right. "
            "Make both hemispheres again."
        )
    counts = {side: int(block.shape[1]) for side, block in blocks.items()}
    part = np.repeat([PARTS.index(side) for side in counts], list(counts.values()))
    index = np.concatenate([np.arange(count) for count in counts.values()])
    is_gifti = isinstance(next(iter(images.values())), gifti.GiftiImage)
    places = Greyordinates("gifti" if is_gifti else "mgh", counts, part, index)
    if is_gifti:
        tables = {side: image.labeltable.get_labels_as_dict() for side, image in images.items()}
        if any(len(table) > 1 for table in tables.values()):
            return SurfaceData(places, *renumber_labels(blocks, tables))
    return SurfaceData(places, list(blocks.values()))


def split_by_side(image: Any, name: str) -> dict[str, Any]:
    """Find the hemispheres in a file whose name says no side, by side.

    A file of twice a template's size holds the left and then the right, as CAT12 writes them. Any other must state its
    side inside.
    """
    maps = _maps_of(image, name)
    if maps.shape[1] / 2 in _TEMPLATE_SIZES and isinstance(image, gifti.GiftiImage):
        halves = np.split(maps.astype(np.float32), 2, axis=1)
        images = [gifti.GiftiImage(darrays=[gifti.GiftiDataArray(row) for row in half]) for half in halves]
        return dict(zip(SIDES, images, strict=True))
    if side := stated_side(image):
        return {side: image}
    raise InputError(f"{name} does not say which hemisphere it holds. Name each pair with lh and rh.")


def stated_side(image: Any) -> str | None:
    """Return the side that a GIFTI image states in its metadata, or in its first array's. Other images state none."""
    if not isinstance(image, gifti.GiftiImage):
        return None
    stated = [element.meta.get("AnatomicalStructurePrimary") for element in (image, *image.darrays[:1])]
    return next((side for side, structure in _STRUCTURES.items() if structure in stated), None)


def hemisphere_images(name: str, places: Greyordinates, maps: Floats) -> dict[str, Any]:
    """Make an image of (maps, values) for each side, in the format that `places` came in, by file name."""
    maps = maps.astype(np.float32)
    files: dict[str, Any] = {}
    for side in places.n_vertices:
        side_maps = maps[:, places.part == PARTS.index(side)]
        if places.format == "mgh":
            frames = side_maps.T.reshape(-1, 1, 1, len(side_maps))
            files[f"{name}.{side[0]}h.mgh"] = MGHImage(frames if len(side_maps) > 1 else frames[..., 0], np.eye(4))
        else:
            meta = gifti.GiftiMetaData(AnatomicalStructurePrimary=_STRUCTURES[side])
            arrays = [gifti.GiftiDataArray(np.ascontiguousarray(row)) for row in side_maps]
            files[f"{name}.{side[0].upper()}.func.gii"] = gifti.GiftiImage(meta=meta, darrays=arrays)
    return files


def _maps_of(image: Any, name: str) -> Array:
    """Take the values out of a GIFTI or MGH image, as (maps, vertices)."""
    if not isinstance(image, gifti.GiftiImage):
        n_vertices = int(np.prod(image.shape[:3]))
        return np.asarray(image.dataobj).reshape(n_vertices, -1, order="F").T
    arrays = [array.data for array in image.darrays if array.intent not in _MESH_INTENTS]
    if len({len(array) for array in arrays}) != 1:
        raise InputError(f"{name} does not hold one value for each vertex. If it is a mesh, name it *.surf.gii.")
    return np.column_stack(arrays).T


def renumber_labels(
    blocks: Mapping[str, Array], tables: Mapping[str, Mapping[int, str]]
) -> tuple[list[Array], dict[int, str]]:
    """Make the right side's labels count on from the left's. Return the new blocks, and one table of names.

    The two files mostly use the same numbers. If they mostly use the same names too, these get 'lh_' and 'rh_'.
    """
    names_by_side = {}
    for side, block in blocks.items():
        names_by_side[side] = {int(label): tables[side].get(label) or "" for label in np.unique(block)}
    shared_names = set.intersection(*(set(side_names.values()) for side_names in names_by_side.values()))
    first_side_names = next(iter(names_by_side.values()))
    needs_prefix = len(shared_names) > len(first_side_names) / 2

    names: dict[int, str] = {}
    renumbered = []
    offset = 0
    for side, side_names in names_by_side.items():
        for label, name in side_names.items():
            names[label + offset] = f"{side[0]}h_{name}" if needs_prefix and name else name
        renumbered.append(blocks[side] + offset)
        offset += max(side_names) + 1
    return renumbered, names
