"""Voxel grids in world space (RAS, mm), and moving volumes between them."""

from dataclasses import dataclass

import numpy as np
from nibabel.affines import apply_affine, voxel_sizes
from nibabel.orientations import inv_ornt_aff, io_orientation
from scipy import ndimage

from ...base.arrays import Array, Floats

# In voxels. Header rounding must not decide which of two equally near neighbours is taken.
_TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class Grid:
    shape: tuple[int, ...]
    affine: Floats

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    @property
    def voxel_mm(self) -> Floats:
        return np.asarray(voxel_sizes(self.affine))

    def canonical(self) -> "Grid":
        """The same voxels, with the axes nearest to right, anterior, superior."""
        orientation = io_orientation(self.affine)
        shape = tuple(self.shape[axis] for axis in np.argsort(orientation[:, 0]))
        return Grid(shape, self.affine @ inv_ornt_aff(orientation, self.shape))

    def same_as(self, other: "Grid") -> bool:
        return self.shape == other.shape and self._differs_by(other, np.eye(4)) < _TOLERANCE

    def shares_lattice(self, other: "Grid") -> bool:
        """Whether the grids differ only by cropping or padding."""
        shift = np.eye(4)
        shift[:3, 3] = np.round(np.linalg.solve(self.affine, other.affine)[:3, 3])
        return self._differs_by(other, shift) < _TOLERANCE

    def world(self, voxels: Array) -> Floats:
        """Coordinates (n, 3) in mm of voxels given by flat index."""
        return np.asarray(apply_affine(self.affine, np.column_stack(np.unravel_index(voxels, self.shape))))

    def describe(self) -> str:
        sizes = " × ".join(f"{size:.3g}" for size in self.voxel_mm)
        return f"{' × '.join(map(str, self.shape))} voxels of {sizes} mm"

    def _differs_by(self, other: "Grid", expected: Floats) -> float:
        difference = np.abs(np.linalg.solve(self.affine, other.affine) - expected)
        return float((difference[:3] @ [*other.shape, 1]).max())


def resample(volume: Array, source: Grid, target: Grid, *, linear: bool = False, fill: float = 0) -> Array:
    """The volume's values at the target's voxel centres, by nearest neighbour unless `linear`."""
    if source.same_as(target):
        return volume
    matrix = np.linalg.solve(source.affine, target.affine)
    if not linear:
        matrix[:3, 3] += _TOLERANCE
    moved: Array = ndimage.affine_transform(
        volume, matrix, output_shape=target.shape, order=int(linear), mode="grid-constant", cval=fill
    )
    return moved
