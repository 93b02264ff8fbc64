"""Triangle meshes: their normals, smoothing them, wrapping voxels in them, and where labels' borders run on them."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy import sparse

from regionlens.core.base.arrays import Floats, Ints, divide

_LEAST_CERTAINTY = 0.02
_UNLABELLED_WEIGHT = 0.3  # in a vote, so that labels close small gaps


class Wrapping(NamedTuple):
    """A closed mesh around each label's voxels."""

    points: Floats  # (vertices, 3) in mm
    faces: Ints
    voxels: Ints  # (vertices,) the flat index of a voxel that each touches


def averaging(faces: Ints, n_vertices: int) -> sparse.csr_array:
    """Make the matrix that gives each vertex the mean of itself and its neighbours."""
    edges = sparse.coo_array(
        (np.ones(faces.size), (faces.ravel(), np.roll(faces, 1, axis=1).ravel())), (n_vertices,) * 2
    )
    joined = sparse.csr_array((edges + edges.T + sparse.eye_array(n_vertices)) > 0, dtype=np.float32)
    return sparse.csr_array(sparse.diags_array(1 / joined.sum(axis=1)) @ joined)


def smoothed(values: Floats, mean_of_neighbours: sparse.csr_array, n_steps: int) -> Floats:
    for _ in range(n_steps):
        values = mean_of_neighbours @ values
    return values


def vertex_normals(points: Floats, faces: Ints) -> Floats:
    first, second, third = np.moveaxis(points[faces], 1, 0)
    of_faces = np.repeat(np.cross(second - first, third - first), 3, axis=0)
    normals = np.column_stack([np.bincount(faces.ravel(), part, len(points)) for part in of_faces.T])
    return divide(normals, np.linalg.norm(normals, axis=1, keepdims=True))


def voted_labels(labels: Ints, faces: Ints, n_steps: int) -> Ints:
    """Give each vertex the commonest label around it, which takes out specks."""
    distinct, shares = _label_shares(labels, faces, n_steps)
    weights = shares.data * np.where(distinct[shares.col] == 0, _UNLABELLED_WEIGHT, 1)
    order = np.lexsort((weights, shares.row))
    is_largest = np.diff(shares.row[order], append=-1) != 0
    return np.asarray(distinct[shares.col[order][is_largest]])


def label_certainty(labels: Ints, faces: Ints) -> Floats:
    """Measure by how much each vertex's label outvotes any other around it, from near 0 on a border to 1.

    Between two vertices, a border is drawn nearer to the less certain one. That makes it a smooth curve.
    """
    distinct, shares = _label_shares(labels, faces, n_steps=3)
    is_own = distinct[shares.col] == labels[shares.row]
    rivals = np.zeros(len(labels))
    np.maximum.at(rivals, shares.row[~is_own], shares.data[~is_own])
    return np.asarray((np.bincount(shares.row[is_own], shares.data[is_own]) - rivals).clip(min=_LEAST_CERTAINTY))


def _label_shares(labels: Ints, faces: Ints, n_steps: int) -> tuple[Ints, sparse.coo_array]:
    """Give the distinct labels, and as (vertices, those labels) the share of each around each vertex."""
    distinct, codes = np.unique(labels, return_inverse=True)
    shares = sparse.csr_array((np.ones(len(labels), np.float32), (np.arange(len(labels)), codes)))
    return distinct, sparse.coo_array(smoothed(shares, averaging(faces, len(labels)), n_steps))


def wrap_voxels(labels: Ints, affine: Floats) -> Wrapping:
    """Take the faces of the voxels that border on another label, and smooth away their steps."""
    padded, n_corners = np.pad(labels, 1), np.add(labels.shape, 1)
    corners, voxels = [], []
    for axis, side in itertools.product(range(3), (0, 1)):
        beyond = np.roll(padded, 1 - 2 * side, axis)[1:-1, 1:-1, 1:-1]
        outer = np.argwhere((labels > 0) & (labels != beyond))
        square = np.roll([(side, 0, 0), (side, 1, 0), (side, 1, 1), (side, 0, 1)], axis, axis=1)[:: 2 * side - 1]
        corners.append(np.ravel_multi_index(tuple((outer[:, None] + square).T), n_corners).T)
        voxels.append(np.ravel_multi_index(tuple(outer.T), labels.shape))
    corner, voxel = np.concatenate(corners).ravel(), np.repeat(np.concatenate(voxels), 4)
    keys = labels.ravel()[voxel].astype(np.int64) * n_corners.prod() + corner  # two labels share no vertex
    _, first, vertex = np.unique(keys, return_index=True, return_inverse=True)
    faces = vertex.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    points = (np.column_stack(np.unravel_index(corner[first], n_corners)) - 0.5) @ affine[:3, :3].T + affine[:3, 3]

    mean_of_neighbours = averaging(faces, len(points))
    once = smoothed(points, mean_of_neighbours, 6)
    return Wrapping(2 * once - smoothed(once, mean_of_neighbours, 6), faces, voxel[first])  # which undoes the shrinking
