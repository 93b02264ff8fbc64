"""The meshes that a brain is drawn on: each side's cortex, and the structures that lie below it."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from regionlens.core.base.arrays import Floats, Ints
from regionlens.core.data.formats.grid import Grid
from regionlens.core.data.formats.hemispheres import SIDES
from regionlens.core.data.formats.surfaces import PARTS, VOXELS, Greyordinates
from regionlens.core.data.spaces.schaefer import FSLR, fslr_meshes
from regionlens.core.data.spaces.space import Files
from regionlens.core.data.spaces.surface import FSAVERAGE5, ON_FSAVERAGE, stored_images, stored_surface

from . import geometry

PIECES = ("left", "right", "left deep", "right deep")  # assets/brain/mesh.js has the same order
_INFLATING_STEPS = 70
_SULCUS_MM = 3.5


@dataclass(frozen=True, eq=False)
class Piece:
    """One of the `PIECES` of a brain."""

    points: Floats  # (vertices, 3)
    faces: Ints  # (triangles, 3)
    depth: Floats  # (vertices,) from −1 on a gyrus to 1 in a sulcus; 0 if it is not known
    source: Ints  # (vertices,) the data's vertex or voxel that each one shows
    labels: Ints  # (vertices,) 0 for no region
    certainty: Floats  # (vertices,) of those labels, which says where their borders run

    @classmethod
    def plain(cls, points: Floats, faces: Ints, depth: Floats | None = None) -> "Piece":
        count = len(points)
        depth = np.zeros(count) if depth is None else depth
        return cls(points, faces, depth, np.arange(count), np.zeros(count, int), np.ones(count))

    def labelled(self, labels: Ints) -> "Piece":
        return replace(self, labels=labels, certainty=geometry.label_certainty(labels, self.faces))


Brain = dict[str, Piece]


def has_mesh(files: Files) -> bool:
    """Say whether the data came with a mesh, or can be drawn on fsaverage5.

    A stored result may call fsaverage3 or 4 fsaverage too, whose vertices cannot be found on fsaverage5.
    """
    if any(name.startswith("mesh.") for name in files.surfaces):
        return True
    return ON_FSAVERAGE in files.texts and min(stored_surface(files, "mask").places.n_vertices.values()) >= FSAVERAGE5


def brain_of_surface(files: Files) -> Brain:
    """Make the pieces for each side of a result's surface data, and for any of its voxels."""
    places, meshes = stored_surface(files, "mask").places, stored_images(files, "mesh")
    has_atlas = any(name.startswith("atlas.") for name in files.surfaces)
    atlas = stored_surface(files, "atlas").values()[0].astype(int) if has_atlas else np.zeros(len(places.part), int)
    brain = {}
    for side in places.n_vertices:
        piece = _own_cortex(side, *meshes[side].agg_data(("pointset", "triangle"))) if meshes else fsaverage(side)
        brain[side] = piece.labelled(places.spread(atlas, side)[piece.source].astype(int))
    if places.grid:
        is_voxel = places.part == PARTS.index(VOXELS)
        labels = np.zeros(places.grid.size, int)
        labels[places.index[is_voxel]] = atlas[is_voxel] + 1  # so that unlabelled voxels are drawn too
        deep = deep_pieces(labels.reshape(places.grid.shape), places.grid)
        brain |= {name: replace(piece, labels=piece.labels - 1) for name, piece in deep.items()}
    return brain


def deep_pieces(labels: Ints, grid: Grid) -> Brain:
    """Wrap each label of a volume in a mesh. Whatever crosses the midline is cut there."""
    voxels = np.flatnonzero(labels)
    is_left, brain = grid.world(voxels)[:, 0] < 0, {}
    for side, of_side in zip(SIDES, (voxels[is_left], voxels[~is_left]), strict=True):
        if not len(of_side):
            continue
        half = np.zeros(labels.shape, np.int32)
        half.flat[of_side] = labels.flat[of_side]
        points, faces, source = geometry.wrap_voxels(half, grid.affine)
        brain[f"{side} deep"] = replace(Piece.plain(points, faces), source=source, labels=labels.flat[source])
    return brain


def _own_cortex(side: str, points: Floats, faces: Ints) -> Piece:
    is_bundled = len(points) == FSLR and np.allclose(points, fslr_meshes()[side].agg_data("pointset"), atol=0.1)
    return fslr(side) if is_bundled else Piece.plain(points, faces)


@cache
def fslr(side: str) -> Piece:
    """Inflate the bundled mesh of fsLR until its sulci and the insula lie open."""
    folded, faces = fslr_meshes()[side].agg_data(("pointset", "triangle"))
    points = geometry.smoothed(folded, geometry.averaging(faces, FSLR), _INFLATING_STEPS)
    normals = geometry.vertex_normals(points, faces)
    outwards = np.sign(np.vecdot(normals, points - points.mean(axis=0)).mean())
    return Piece.plain(points, faces, np.tanh(outwards * np.vecdot(normals, points - folded) / _SULCUS_MM))


@cache
def fsaverage(side: str) -> Piece:
    """Load fsaverage5, half inflated. It can show fsaverage6 and 7 too, which begin with its vertices."""
    from nilearn import datasets

    meshes, sulci = datasets.load_fsaverage(), datasets.load_fsaverage_data(data_type="sulcal").data.parts[side]
    inflated, pial = (meshes[name].parts[side] for name in ("inflated", "pial"))
    return Piece.plain(0.6 * inflated.coordinates + 0.4 * pial.coordinates, pial.faces, np.tanh(1.5 * sulci))


def as_drawn(values: Floats, places: Greyordinates, brain: Brain) -> dict[str, Floats]:
    """Give one map of surface data at each piece's vertices."""
    return {
        name: places.spread(values, name if name in SIDES else VOXELS)[piece.source] for name, piece in brain.items()
    }


def points_and_faces(brain: Brain) -> tuple[Floats, Ints]:
    """Join the pieces into one mesh. A point is its x, y, z, position in `PIECES`, depth and certainty."""
    points = [
        np.column_stack([piece.points, np.full(len(piece.points), PIECES.index(name)), piece.depth, piece.certainty])
        for name, piece in brain.items()
    ]
    starts = np.cumsum([0, *map(len, points)])
    return np.vstack(points), np.vstack(
        [piece.faces + start for piece, start in zip(brain.values(), starts, strict=False)]
    )
