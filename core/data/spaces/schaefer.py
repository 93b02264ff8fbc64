"""The bundled parcels of Schaefer, with or without Tian's subcortex, and the mesh of fsLR that they are drawn on."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ...base.arrays import Ints
from ...settings import BUNDLED_ATLASES
from ..formats.grid import Grid, resample
from ..formats.images import Image, open_image
from ..formats.meshes import open_meshes
from ..formats.surfaces import PARTS, VOXELS

FSLR = 32_492  # vertices in a hemisphere
N_SUBCORTICAL = 16  # Tian's regions, whose labels come first
_FOLDER = Path(__file__).parents[1] / "schaefer"


@dataclass(frozen=True)
class Schaefer:
    """One of these atlases. Its labels are the published ones, so Tian's regions move the parcels' labels up."""

    n_parcels: int
    has_subcortex: bool

    @classmethod
    def named(cls, name: str) -> Self | None:
        """Look one up by its name in the setting `atlas`. None for any other atlas."""
        if name not in BUNDLED_ATLASES or not name.startswith("schaefer-"):
            return None
        return cls(int(name.removeprefix("schaefer-").removesuffix("+tian")), name.endswith("+tian"))

    @property
    def name(self) -> str:
        return f"schaefer-{self.n_parcels}{'+tian' if self.has_subcortex else ''}"

    @property
    def names(self) -> dict[int, str]:
        table = pd.read_csv(_FOLDER / f"schaefer-{self.n_parcels}-tian.tsv", sep="\t")
        labels = self._own_labels(table["index"].to_numpy()).tolist()
        return {label: name for label, name in zip(labels, table["name"], strict=True) if label}

    def volume(self) -> tuple[Ints, Grid]:
        """Load its labels in MNI space."""
        stored, grid = self._stored_volume()
        return self._own_labels(stored), grid

    def on_mesh(self, side: str, n_vertices: int) -> Ints:
        """Load the label of each vertex of one side of fsaverage5 or fsLR."""
        with np.load(_FOLDER / "vertices.npz") as by_mesh:
            return self._own_labels(by_mesh[f"{self.n_parcels}_{side}_{n_vertices}"])

    def on_surface_of(self, scan: Image) -> Image:
        """Label the vertices of a scan on fsaverage5 or fsLR, and any of its voxels that lie in Tian's regions."""
        places, names = scan.surface, self.names
        assert places is not None
        labels, medial_wall = np.zeros(len(places.part), np.int32), max(names) + 1
        for side, count in places.n_vertices.items():
            of_mesh, is_on_side = self.on_mesh(side, count), places.part == PARTS.index(side)
            labels[is_on_side] = np.where(of_mesh, of_mesh, medial_wall)[places.index[is_on_side]]
        if places.grid and self.has_subcortex:
            is_voxel = places.part == PARTS.index(VOXELS)
            of_voxels = resample(*self._stored_volume(), places.grid).ravel()[places.index[is_voxel]]
            labels[is_voxel] = np.where(of_voxels <= N_SUBCORTICAL, of_voxels, 0)
        return replace(
            scan,
            path=Path(self.name),
            files=(),
            digest=None,
            n_volumes=1,
            picked=None,
            names=names | {medial_wall: "medial wall"},
            read=lambda: iter([labels.reshape(scan.stored.shape)]),
        )

    def _stored_volume(self) -> tuple[Ints, Grid]:
        image = open_image(_FOLDER / f"schaefer-{self.n_parcels}-tian.nii.gz")
        return next(image.volumes()).astype(np.int32), image.grid

    def _own_labels(self, stored: Ints) -> Ints:
        """Turn the files' labels, which include the subcortex, into this atlas's."""
        return stored if self.has_subcortex else np.maximum(stored - N_SUBCORTICAL, 0)


@cache
def fslr_meshes() -> dict[str, Any]:
    """Load the Conte69 mesh as GIFTI images, by side. It runs through the middle of the cortex, in MNI space."""
    return open_meshes(_FOLDER / "conte69.L.surf.gii")[0]
