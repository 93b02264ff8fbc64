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
_PART = 2**32


@dataclass(frozen=True, eq=False)
class Greyordinates:
    """Where each value of the line lies."""

    format: Literal["cifti", "gifti", "mgh"]
    n_vertices: dict[str, int]  # of each side's whole mesh
    part: Ints  # (values,) a position in `PARTS`
    index: Ints  # (values,) the vertex, or the voxel's flat position in `grid`
    grid: Grid | None = None
    brain_models: Any = None  # CIFTI's own description of them, for writing

    def describe(self) -> str:
        counts = " and ".join(f"{count:,} {side}" for side, count in self.n_vertices.items())
        voxels = int((self.part == PARTS.index(VOXELS)).sum())
        return f"{counts} vertices" + f", with {voxels:,} subcortical voxels" * bool(voxels)

    def same_as(self, other: "Greyordinates") -> bool:
        return self.n_vertices == other.n_vertices and self.fits(other) and np.array_equal(self._keys, other._keys)

    def fits(self, other: "Greyordinates") -> bool:
        """Whether what both cover has one mesh and one grid."""
        sides = self.n_vertices.keys() & other.n_vertices.keys()
        same_grid = self.grid is None or other.grid is None or self.grid.same_as(other.grid)
        return bool(sides) and same_grid and all(self.n_vertices[side] == other.n_vertices[side] for side in sides)

    def positions_in(self, other: "Greyordinates") -> Ints:
        """(values,) each one's position in the other's line, or −1."""
        order = np.argsort(other._keys)
        nearest = order[np.searchsorted(other._keys, self._keys, sorter=order).clip(max=len(order) - 1)]
        return np.where(other._keys[nearest] == self._keys, nearest, -1)

    def spread(self, values: Array, part: str) -> Array:
        """One side's (vertices,) or the flat volume, from (values,), with 0 where there is none."""
        size = self.n_vertices[part] if part in SIDES else self.grid.size if self.grid else 0
        whole, own = np.zeros(size, values.dtype), self.part == PARTS.index(part)
        whole[self.index[own]] = values[own]
        return whole

    @property
    def _keys(self) -> Ints:
        return self.part * _PART + self.index


@dataclass(frozen=True, eq=False)
class SurfaceData:
    places: Greyordinates
    blocks: list[Any]  # (maps, values) arrays or proxies, side by side
    names: dict[int, str] | None = None  # if the values are labels
    seconds: float = 0  # between the maps, if the file says so

    @property
    def n_maps(self) -> int:
        return int(self.blocks[0].shape[0])

    def values(self) -> Array:
        """(maps, values)"""
        return np.hstack([np.asarray(block) for block in self.blocks])


def load_hemisphere(path: Path) -> Any:
    """A hemisphere as nibabel has it; an .annot becomes a GIFTI of labels."""
    if path.suffix.lower() != ".annot":
        return nib.load(path)
    labels, _, names = read_annot(path)
    image = gifti.GiftiImage(darrays=[gifti.GiftiDataArray((labels + 1).astype(np.int32), "label")])
    for key, name in enumerate([b"unknown", *names]):  # FreeSurfer gives −1 to a vertex with no label
        image.labeltable.labels.append(label := gifti.GiftiLabel(key))
        label.label = name.decode()  # type: ignore[attr-defined]
    return image


def from_hemispheres(images: Mapping[str, Any], name: str) -> SurfaceData:
    """GIFTI or MGH images by their sides, the left first."""
    blocks = {side: _maps_of(image, name) for side, image in images.items()}
    for side, image in images.items():
        if (stated := stated_side(image)) not in (None, side):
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
    tables = {side: image.labeltable.get_labels_as_dict() for side, image in images.items() if is_gifti}
    if any(len(table) > 1 for table in tables.values()):
        return SurfaceData(places, *labels_apart(blocks, tables))
    return SurfaceData(places, list(blocks.values()))


def sides_of(image: Any, name: str) -> dict[str, Any]:
    """For a file whose name says no side: the side that it states, or its halves, as CAT12 writes left and right."""
    maps = _maps_of(image, name)
    if maps.shape[1] / 2 in _TEMPLATE_SIZES and isinstance(image, gifti.GiftiImage):
        halves = np.split(maps.astype(np.float32), 2, axis=1)
        images = [gifti.GiftiImage(darrays=[gifti.GiftiDataArray(row) for row in half]) for half in halves]
        return dict(zip(SIDES, images, strict=True))
    if side := stated_side(image):
        return {side: image}
    raise InputError(f"{name} does not say which hemisphere it holds. Name each pair with lh and rh.")


def stated_side(image: Any) -> str | None:
    """What a GIFTI file says of itself."""
    holders = [image, *image.darrays[:1]] if isinstance(image, gifti.GiftiImage) else []
    stated = [own.meta.get("AnatomicalStructurePrimary") for own in holders]
    return next((side for side, structure in _STRUCTURES.items() if structure in stated), None)


def hemisphere_images(name: str, places: Greyordinates, maps: Floats) -> dict[str, Any]:
    """(maps, values) as GIFTI or MGH images, as `places` were read, by their file names."""
    maps = maps.astype(np.float32)
    files: dict[str, Any] = {}
    for side in places.n_vertices:
        own = maps[:, places.part == PARTS.index(side)]
        if places.format == "mgh":
            frames = own.T.reshape(-1, 1, 1, len(own))
            files[f"{name}.{side[0]}h.mgh"] = MGHImage(frames if len(own) > 1 else frames[..., 0], np.eye(4))
        else:
            meta = gifti.GiftiMetaData(AnatomicalStructurePrimary=_STRUCTURES[side])
            arrays = [gifti.GiftiDataArray(np.ascontiguousarray(row)) for row in own]
            files[f"{name}.{side[0].upper()}.func.gii"] = gifti.GiftiImage(meta=meta, darrays=arrays)
    return files


def _maps_of(image: Any, name: str) -> Array:
    """(maps, vertices)"""
    if not isinstance(image, gifti.GiftiImage):
        return np.asarray(image.dataobj).reshape(int(np.prod(image.shape[:3])), -1, order="F").T
    arrays = [own.data for own in image.darrays if own.intent not in _MESH_INTENTS]
    if len({len(own) for own in arrays}) != 1:
        raise InputError(f"{name} does not hold one value for each vertex. If it is a mesh, name it *.surf.gii.")
    return np.column_stack(arrays).T


def labels_apart(
    blocks: Mapping[str, Array], tables: Mapping[str, Mapping[int, str]]
) -> tuple[list[Array], dict[int, str]]:
    """The two files mostly use the same numbers and names, so the right's numbers go on from the left's."""
    used = {side: {int(key): tables[side].get(key) or "" for key in np.unique(blocks[side])} for side in blocks}
    shared = set.intersection(*(set(own.values()) for own in used.values()))
    needs_side = 2 * len(shared) > len(next(iter(used.values())))
    names: dict[int, str] = {}
    shifted, offset = [], 0
    for side, own in used.items():
        names |= {key + offset: f"{side[0]}h_{text}" if needs_side and text else text for key, text in own.items()}
        shifted.append(blocks[side] + offset)
        offset += max(own) + 1
    return shifted, names
