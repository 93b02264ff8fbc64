"""Pictures of a brain's pieces, pixel by pixel. assets/brain/mesh.js draws them alike in the browser."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from regionlens.core.base.arrays import Array, Bools, Floats, Ints

from ..brains.geometry import vertex_normals
from ..brains.meshes import Piece

_BARE = np.array([236, 240, 244]) / 255
_BORDER_SHADE = 0.8


@dataclass(frozen=True, eq=False)
class Projection:
    """What each pixel of a picture shows of one piece."""

    piece: Piece
    is_seen: Bools  # (rows, columns)
    corners: Ints  # (seen pixels, 3) the vertices of the nearest triangle
    nearness: Floats  # (seen pixels, 3) their barycentric weights
    light: Floats  # (seen pixels,)

    def blended(self, values: Floats) -> Floats:
        """Interpolate the vertices' values at each seen pixel."""
        return np.asarray(np.vecdot(values[self.corners], self.nearness))

    def by_label(self, values: Array) -> Array:
        """Give each seen pixel the value of the corner whose label weighs most there, so that borders are smooth."""
        labels, weights = self.piece.labels[self.corners], self.nearness * self.piece.certainty[self.corners]
        votes = np.einsum("pij,pj->pi", labels[:, :, None] == labels[:, None, :], weights)
        return np.asarray(values[self.corners[np.arange(len(votes)), votes.argmax(axis=1)]])

    def picture(self, colours: Floats, with_borders: bool) -> Floats:
        """Light the seen pixels' RGBA colours, over the bare surface, as a (rows, columns, 3) picture on white."""
        light, cover = self.light[:, None], colours[:, 3:]
        picture = np.ones((*self.is_seen.shape, 3))
        picture[self.is_seen] = (1 - cover) * _BARE * light + cover * colours[:, :3] * (0.5 + 0.55 * light)
        if with_borders:
            labels = np.full(self.is_seen.shape, np.nan)
            labels[self.is_seen] = self.by_label(self.piece.labels)
            steps = [np.abs(np.diff(labels, axis=axis, append=np.nan)) > 0 for axis in (0, 1)]
            picture[steps[0] | steps[1]] *= _BORDER_SHADE
        return picture.clip(0, 1)


@lru_cache(maxsize=16)
def project(piece: Piece, from_left: bool, width: int, height: int) -> Projection:
    """Look at a piece from the left or the right, as large as fits. A small structure is not blown up."""
    low, high = piece.points.min(axis=0), piece.points.max(axis=0)
    scale = 0.98 * min(width / max(high[1] - low[1], 50), height / max(high[2] - low[2], 50))
    into = 1 if from_left else -1
    depth, front, up = (piece.points - (low + high) / 2).T
    screen = np.column_stack([width / 2 - into * scale * front, height / 2 - scale * up])

    pixels, faces, nearness = _covered_pixels(screen[piece.faces], width, height)
    corners = piece.faces[faces]
    order = np.lexsort((np.vecdot(into * depth[corners], nearness), pixels))
    nearest = order[np.diff(pixels[order], prepend=-1) > 0]
    is_seen = np.zeros(height * width, bool)
    is_seen[pixels[nearest]] = True

    normals = vertex_normals(piece.points, piece.faces)
    away = into * normals[:, 0]
    light = 0.52 + 0.43 * np.abs(away) - 0.13 * np.sign(away) * normals[:, 2] - 0.08 * piece.depth
    corners, nearness = corners[nearest], nearness[nearest]
    return Projection(piece, is_seen.reshape(height, width), corners, nearness, np.vecdot(light[corners], nearness))


def _covered_pixels(triangles: Floats, width: int, height: int) -> tuple[Ints, Ints, Floats]:
    """List each pixel within each of (triangles, 3, 2): its flat index, its triangle, and its barycentric weights."""
    first = np.ceil(triangles.min(axis=1)).astype(int).clip(min=0)
    sizes = (np.minimum(triangles.max(axis=1), (width - 1, height - 1)) // 1 - first + 1).astype(int).clip(min=0)
    counts = sizes.prod(axis=1)
    face = np.repeat(np.arange(len(triangles)), counts)
    row, column = np.divmod(np.arange(len(face)) - np.repeat(counts.cumsum() - counts, counts), sizes[face, 0])
    column, row = column + first[face, 0], row + first[face, 1]

    (ax, ay), (bx, by), (cx, cy) = triangles[:, 0].T, *(triangles[:, 1:] - triangles[:, :1]).transpose(1, 2, 0)
    area = bx * cy - by * cx
    area = np.where(area == 0, np.nan, area)
    x, y = column - ax[face], row - ay[face]
    second, third = x * (cy / area)[face] - y * (cx / area)[face], y * (bx / area)[face] - x * (by / area)[face]
    weights = np.column_stack([1 - second - third, second, third])
    is_inside = (weights >= -1e-6).all(axis=1)
    return (row * width + column)[is_inside], face[is_inside], weights[is_inside]
