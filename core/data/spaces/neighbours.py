"""Which features lie near each other, in a volume or along the cortex."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ...base.arrays import Floats, Ints
from ...base.limits import require_memory

_BYTES_PER_PAIR = 60
_PROBES = 200  # points whose neighbours are counted, to estimate the memory for all
_REACH = 1.5  # of a Gaussian, in its widths; there it has fallen to 0.2%


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The features' places, and which of them touch."""

    points: Floats  # (features, 3) in mm; pieces that are not joined, such as the hemispheres' meshes, lie far apart
    edges: Ints  # (pairs, 2) the features that touch
    is_folded: bool = False  # whether points can be close in space and far apart on the way, as across a sulcus

    @cached_property
    def touching(self) -> sparse.csr_array:
        """(features, features) with 1 for each feature itself and those that it touches."""
        return self._as_matrix(self.edges)

    def within(self, radius: float) -> sparse.csr_array:
        """Find each feature's neighbours within `radius` mm, as (features, features) with 1 for a neighbour.

        On the cortex, a neighbour must also be reachable along the mesh without leaving that sphere.
        """
        tree = KDTree(self.points)
        probes = self.points[:: max(1, len(self.points) // _PROBES)]
        n_pairs = len(self.points) * tree.query_ball_point(probes, radius, return_length=True).mean()
        require_memory({"use a smaller ⟦searchlight⟧ or mask": _BYTES_PER_PAIR * n_pairs})
        near = self._as_matrix(tree.query_pairs(radius + 1e-4, output_type="ndarray"))
        if not self.is_folded:
            return near
        reached = frontier = sparse.eye_array(len(self.points), dtype=np.float32, format="csr")
        while frontier.nnz:
            frontier = (frontier @ self.touching).sign() * (near - reached)
            reached = reached + frontier
        return sparse.csr_array(reached)

    def smoothed(self, maps: Floats, fwhm: float) -> Floats:
        """Smooth (maps, features) that are mostly 0, by a Gaussian with this FWHM in mm. Their scale is not kept."""
        sources = np.flatnonzero(maps.any(axis=0))
        source_tree, whole_tree = KDTree(self.points[sources]), KDTree(self.points)
        weights = source_tree.sparse_distance_matrix(whole_tree, _REACH * fwhm, output_type="coo_matrix")
        weights.data = 2.0 ** -np.square(2 * weights.data / fwhm)
        return np.asarray(maps[:, sources] @ weights)

    def _as_matrix(self, pairs: Ints) -> sparse.csr_array:
        """Turn (pairs, 2) into a symmetric matrix with 1 for each pair and on the diagonal."""
        n_features = len(self.points)
        rows, columns = pairs.astype(np.int32).T
        upper = sparse.csr_array((np.ones(len(pairs), np.float32), (rows, columns)), shape=(n_features, n_features))
        return sparse.csr_array(upper + upper.T + sparse.eye_array(n_features, dtype=np.float32)).sign()


def touching_voxels(flat_positions: Ints, shape: tuple[int, ...]) -> Ints:
    """List the (pairs, 2) of these voxels that touch, if only by a corner, as positions among them."""
    padded = tuple(size + 2 for size in shape)  # so that no step leaves the grid or wraps round it
    places = np.asarray(np.ravel_multi_index(np.add(np.unravel_index(flat_positions, shape), 1), padded))
    numbers = np.full(np.prod(padded), -1)
    numbers[places] = np.arange(len(places))
    cube = np.ravel_multi_index(np.indices((3, 3, 3)), padded).ravel()
    steps = cube[14:] - cube[13]  # from its middle to the later half, which finds each pair once
    neighbours = numbers[places[:, None] + steps]
    return np.column_stack([np.nonzero(neighbours >= 0)[0], neighbours[neighbours >= 0]])
