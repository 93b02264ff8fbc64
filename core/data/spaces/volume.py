"""Features that are voxels of a grid."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import nibabel as nib
import numpy as np

from ...base.arrays import Array, Floats, Ints
from ...base.errors import InputError
from ...base.notes import Note
from ..feature_groups import FeatureGroups
from ..formats.grid import Grid, resample
from ..formats.images import as_nifti
from .neighbours import Neighbours, touching_voxels
from .space import Carried, Files, Nouns, Space

ALIGNMENT = "alignment.txt"


@dataclass(frozen=True, eq=False)
class VolumeSpace(Space):
    kind = "volume"
    nouns = Nouns("voxel", "voxels", "maps")
    drawing = "slices"
    introduction = "The data were on a grid of"
    has_neighbours = True
    has_world_space = True

    grid: Grid  # canonical
    voxels: Ints  # (features,) flat positions in `grid`
    stored: Grid  # as the user's files store it; maps are written on this one
    mean: Floats  # the mean image, on `grid`
    alignment: Floats | None = None  # MNI mm → the data's mm

    @property
    def positions(self) -> Ints:
        """The name that a surface has for `voxels`."""
        return self.voxels

    def describe(self) -> str:
        return self.grid.describe()

    def take(self, columns: Ints) -> Self:
        return replace(self, voxels=self.voxels[columns])

    def volume(self, values: Array, outside: float = 0) -> Array:
        """One value per column of X, as a volume on `grid`."""
        volume = np.full(self.grid.size, outside, values.dtype)
        volume[self.voxels] = values
        return volume.reshape(self.grid.shape)

    def image(self, volumes: list[Array]) -> nib.Nifti1Image:
        """One volume on `grid` as a 3D image on the user's own, or several as a 4D one."""
        moved = [resample(volume, self.grid, self.stored) for volume in volumes]
        return as_nifti(moved[0] if len(moved) == 1 else np.stack(moved, axis=-1), self.stored, self.mni)

    def centres(self, regions: FeatureGroups) -> Floats:
        """Each region's voxel nearest to its centre of mass, which may itself lie outside a curved region."""
        centres = np.empty((len(regions), 3))
        for position in range(len(regions)):
            points = self.grid.world(self.voxels[regions.columns(position)])
            distances = ((points - points.mean(axis=0)) ** 2).sum(axis=1)
            centres[position] = points[distances.argmin()]
        return centres.round(2)

    def neighbours(self) -> Neighbours:
        return Neighbours(self.grid.world(self.voxels), touching_voxels(self.voxels, self.grid.shape))

    def reference_files(self, regions: FeatureGroups) -> Files:
        """The mean image, the voxels used, their labels, and any alignment."""
        volumes = {"mean": self.mean.astype(np.float32), "mask": self.volume(np.ones(len(self.voxels), np.uint8))}
        if len(regions.named):
            volumes["atlas"] = self.volume(regions.column_labels.astype(np.int32))
        texts = {}
        if self.alignment is not None:
            text = io.StringIO()
            np.savetxt(text, self.alignment, header="From MNI mm to the data's mm")
            texts[ALIGNMENT] = text.getvalue()
        return Files(images={name: self.image([volume]) for name, volume in volumes.items()}, texts=texts)

    def map_files(self, maps: Mapping[str, Floats], outside: float = 0) -> Files:
        images = {
            name: self.image([self.volume(row.astype(np.float32), outside) for row in own])
            for name, own in maps.items()
        }
        return Files(images=images)

    @staticmethod
    def read_maps(files: Files, readout: str) -> Floats:
        """The voxels are those of the image `mask`, in the order in which a nilearn masker takes them."""
        mask = np.asarray(files.images["mask"].dataobj) > 0
        values = np.asarray(files.images[readout].dataobj)[mask]
        return np.atleast_2d(values.T)

    def matches(self, other: Space) -> bool:
        return isinstance(other, VolumeSpace) and self.grid.shares_lattice(other.grid)

    def carry(self, other: Space, X: Floats) -> Carried:
        """Interpolated from voxels that have data."""
        if not isinstance(other, VolumeSpace):
            raise InputError("The model was trained on images, so the new data must be images too.")
        linear = not self.matches(other)

        def moved(values: Floats) -> Floats:
            return resample(other.volume(values), other.grid, self.grid, linear=linear).ravel()[self.voxels]

        weight = moved(np.ones(X.shape[1], np.float32))
        values = np.array([moved(sample) / np.maximum(weight, 0.5) for sample in X])
        text = f"The new data were resampled linearly from {other.describe()} to {self.describe()}."
        return Carried(values, np.asarray(weight >= 0.5), [Note("resampled", text)] if linear else [])
