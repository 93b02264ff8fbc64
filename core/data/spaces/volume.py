"""Features that are voxels of a grid."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import nibabel as nib
import numpy as np

from ...base.arrays import Array, Floats, Ints
from ...base.errors import InputError
from ...base.notes import Note
from ..feature_groups import FeatureGroups
from ..formats.grid import Grid, resample
from ..formats.images import as_nifti
from .neighbours import Neighbours, touching_voxels
from .space import Files, MatchedSamples, Nouns, Space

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
        """The features' `voxels`, under the name that `SurfaceSpace` uses, so that a searchlight can take either."""
        return self.voxels

    def describe(self) -> str:
        return self.grid.describe()

    def select_features(self, columns: Ints) -> Self:
        return replace(self, voxels=self.voxels[columns])

    def volume(self, values: Array, outside: float = 0) -> Array:
        """Put one value for each column of X into a volume on `grid`."""
        volume = np.full(self.grid.size, outside, values.dtype)
        volume[self.voxels] = values
        return volume.reshape(self.grid.shape)

    def image(self, volumes: list[Array]) -> nib.Nifti1Image:
        """Resample volumes on `grid` to the user's grid, as a 3D image for one and a 4D image for several."""
        resampled = [resample(volume, self.grid, self.stored) for volume in volumes]
        return as_nifti(resampled[0] if len(resampled) == 1 else np.stack(resampled, axis=-1), self.stored, self.mni)

    def centres(self, regions: FeatureGroups) -> Floats:
        """Find each region's voxel nearest to its centre of mass, which may itself lie outside a curved region."""
        centres = np.empty((len(regions), 3))
        for position in range(len(regions)):
            points = self.grid.world(self.voxels[regions.columns(position)])
            distances = ((points - points.mean(axis=0)) ** 2).sum(axis=1)
            centres[position] = points[distances.argmin()]
        return centres.round(2)

    def neighbours(self) -> Neighbours:
        return Neighbours(self.grid.world(self.voxels), touching_voxels(self.voxels, self.grid.shape))

    def reference_files(self, regions: FeatureGroups) -> Files:
        """Make files of the mean image, the voxels used, their labels, and any alignment."""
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
        images = {}
        for name, readout_maps in maps.items():
            volumes = [self.volume(values.astype(np.float32), outside) for values in readout_maps]
            images[name] = self.image(volumes)
        return Files(images=images)

    @staticmethod
    def read_maps(files: Files, readout: str) -> Floats:
        """Read (maps, features) at the voxels of the image `mask`, in the order of nilearn's maskers."""
        mask = np.asarray(files.images["mask"].dataobj) > 0
        values = np.asarray(files.images[readout].dataobj)[mask]
        return np.atleast_2d(values.T)

    def matches(self, other: Space) -> bool:
        return isinstance(other, VolumeSpace) and self.grid.shares_lattice(other.grid)

    def match_features(self, other: Space, X: Floats) -> MatchedSamples:
        """Resample the other's samples to these voxels, interpolating only from voxels that have data."""
        if not isinstance(other, VolumeSpace):
            raise InputError("The model was trained on images, so the new data must be images too.")
        linear = not self.matches(other)

        def resample_here(values: Floats) -> Floats:
            return resample(other.volume(values), other.grid, self.grid, linear=linear).ravel()[self.voxels]

        weight = resample_here(np.ones(X.shape[1], np.float32))
        values = np.array([resample_here(sample) / np.maximum(weight, 0.5) for sample in X])
        notes = []
        if linear:
            text = f"The new data were resampled linearly from {other.describe()} to {self.describe()}."
            notes.append(Note("resampled", text))
        return MatchedSamples(values, np.asarray(weight >= 0.5), notes)

    def as_record(self) -> dict[str, Any]:
        return {
            "grid": self.grid.as_record(),
            "voxels": self.voxels,
            "stored": self.stored.as_record(),
            "mni": self.mni,
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        grid, stored = Grid.from_record(record["grid"]), Grid.from_record(record["stored"])
        return cls(grid, record["voxels"], stored, np.zeros(grid.shape, np.float32), mni=record["mni"])

    def with_anatomy_of(self, other: Space) -> Space:
        assert isinstance(other, VolumeSpace)
        return replace(self, mean=resample(other.mean, other.grid, self.grid))
