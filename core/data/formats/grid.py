"""Voxel grids in world space (RAS, mm), and moving volumes between them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from nibabel.affines import apply_affine, voxel_sizes
from nibabel.orientations import inv_ornt_aff, io_orientation
from scipy import ndimage

from ...base.arrays import Array, Floats
from ...base.limits import MAX_GRID_VOXELS

# In voxels. Header rounding must not decide which of two equally near neighbours is taken.
_TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class Grid:
    """A volume's shape, and the affine from its voxel indices to mm."""

    shape: tuple[int, ...]
    affine: Floats

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    @property
    def voxel_mm(self) -> Floats:
        return np.asarray(voxel_sizes(self.affine))

    def as_record(self) -> dict[str, Any]:
        return {"shape": list(map(int, self.shape)), "affine": self.affine.tolist()}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Grid":
        grid = cls(tuple(record["shape"]), np.array(record["affine"], float))
        if len(grid.shape) != 3 or grid.affine.shape != (4, 4) or grid.size > MAX_GRID_VOXELS:
            raise ValueError("it is no grid of voxels")
        return grid

    def canonical(self) -> "Grid":
        """Return the same voxels, with the axes reordered and flipped to lie nearest to right, anterior, superior."""
        orientation = io_orientation(self.affine)
        shape = tuple(self.shape[axis] for axis in np.argsort(orientation[:, 0]))
        return Grid(shape, self.affine @ inv_ornt_aff(orientation, self.shape))

    def same_as(self, other: "Grid") -> bool:
        """Tell whether the grids have the same voxels at the same places, up to rounding in their headers."""
        return self.shape == other.shape and self._largest_offset(other, np.eye(4)) < _TOLERANCE

    def shares_lattice(self, other: "Grid") -> bool:
        """Tell whether the grids differ only by cropping or padding."""
        shift = np.eye(4)
        shift[:3, 3] = np.round(np.linalg.solve(self.affine, other.affine)[:3, 3])
        return self._largest_offset(other, shift) < _TOLERANCE

    def world(self, voxels: Array) -> Floats:
        """Return the coordinates (n, 3), in mm, of voxels that are given by flat index."""
        indices = np.column_stack(np.unravel_index(voxels, self.shape))
        return np.asarray(apply_affine(self.affine, indices))

    def describe(self) -> str:
        sizes = " × ".join(f"{size:.3g}" for size in self.voxel_mm)
        return f"{' × '.join(map(str, self.shape))} voxels of {sizes} mm"

    def _largest_offset(self, other: "Grid", expected: Floats) -> float:
        """Bound how far, in voxels, the mapping from the other grid's indices to ours departs from `expected`."""
        difference = np.abs(np.linalg.solve(self.affine, other.affine) - expected)
        return float((difference[:3] @ [*other.shape, 1]).max())


def resample(volume: Array, source: Grid, target: Grid, *, linear: bool = False, fill: float = 0) -> Array:
    """Read a volume at the target's voxel centres, by nearest neighbour unless `linear`. Outside it lies `fill`."""
    if source.same_as(target):
        return volume
    matrix = np.linalg.solve(source.affine, target.affine)
    order = 1 if linear else 0
    if not linear:
        matrix[:3, 3] += _TOLERANCE
    moved: Array = ndimage.affine_transform(
        volume, matrix, output_shape=target.shape, order=order, mode="grid-constant", cval=fill
    )
    return moved
