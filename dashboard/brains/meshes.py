"""The meshes that a result's vertices are drawn on: those that came with the data, or nilearn's fsaverage5."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from regionlens.core.base.arrays import Floats, Ints
from regionlens.core.data.formats.surfaces import PARTS, VOXELS, Greyordinates
from regionlens.core.data.spaces.space import Files
from regionlens.core.data.spaces.surface import FSAVERAGE5, ON_FSAVERAGE, stored_images, stored_surface


@dataclass(frozen=True, eq=False)
class Hemisphere:
    points: Floats  # (vertices, 3)
    faces: Ints  # (triangles, 3)
    depth: Floats  # (vertices,) from −1 on a gyrus to 1 in a sulcus; 0 if it is not known
    source: Ints  # (vertices,) the data's vertex that each one shows


def has_mesh(files: Files) -> bool:
    """Say whether the data came with a mesh, or can be drawn on fsaverage5.

    A stored result may call fsaverage3 or 4 fsaverage too, whose vertices cannot be found on fsaverage5.
    """
    if any(name.startswith("mesh.") for name in files.surfaces):
        return True
    return ON_FSAVERAGE in files.texts and min(stored_surface(files, "mask").places.n_vertices.values()) >= FSAVERAGE5


def hemispheres(files: Files) -> dict[str, Hemisphere]:
    """Return the mesh of each side that has data. Empty if there is no mesh."""
    counts = stored_surface(files, "mask").places.n_vertices
    if meshes := stored_images(files, "mesh"):
        return {
            side: Hemisphere(
                meshes[side].agg_data("pointset"), meshes[side].agg_data("triangle"), np.zeros(count), np.arange(count)
            )
            for side, count in counts.items()
        }
    return {side: fsaverage(side) for side in counts} if has_mesh(files) else {}


@cache
def fsaverage(side: str) -> Hemisphere:
    """Load the inflated fsaverage5. It can show fsaverage6 and 7 too, which begin with its vertices."""
    from nilearn import datasets

    meshes, sulci = datasets.load_fsaverage(), datasets.load_fsaverage_data(data_type="sulcal").data.parts[side]
    inflated = meshes["inflated"].parts[side]
    return Hemisphere(inflated.coordinates, inflated.faces, np.tanh(1.5 * sulci), np.arange(FSAVERAGE5))


def as_drawn(values: Floats, places: Greyordinates, drawn: dict[str, Hemisphere]) -> dict[str, Floats]:
    """Return one map's values at each side's drawn vertices, and at any voxels."""
    sides = {side: places.spread(values, side)[mesh.source] for side, mesh in drawn.items()}
    return sides | {VOXELS: values[places.part == PARTS.index(VOXELS)]}


def points_and_faces(places: Greyordinates, drawn: dict[str, Hemisphere]) -> tuple[Floats, Ints]:
    """Join the hemispheres and any voxels into one mesh, in the order of `as_drawn`.

    A point is its x, y and z, its position in `PARTS`, and its depth.
    """
    points = [
        np.column_stack([mesh.points, np.full(len(mesh.points), PARTS.index(side)), mesh.depth])
        for side, mesh in drawn.items()
    ]
    starts = np.cumsum([0, *map(len, points)])
    faces = np.vstack([mesh.faces + start for mesh, start in zip(drawn.values(), starts, strict=False)])
    if places.grid:
        centres = places.grid.world(places.index[places.part == PARTS.index(VOXELS)])
        points.append(np.column_stack([centres, np.tile([PARTS.index(VOXELS), 0], (len(centres), 1))]))
    return np.vstack(points), faces
