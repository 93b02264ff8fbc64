"""Features that are vertices of the cortex, and with CIFTI any subcortical voxels."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...base.arrays import Array, Floats, Ints
from ...base.errors import InputError
from ..feature_groups import FeatureGroups
from ..formats.cifti import cifti_image, from_cifti_image
from ..formats.hemispheres import CIFTI, MESH, SIDES, side_of
from ..formats.surfaces import (
    PARTS,
    VOXELS,
    Greyordinates,
    SurfaceData,
    from_hemispheres,
    hemisphere_images,
)
from .neighbours import Neighbours, touching_voxels
from .space import Carried, Files, Nouns, Space

ON_FSAVERAGE = "fsaverage.txt"  # in a result, says that its vertices are fsaverage's
FSAVERAGE5 = 10242  # vertices in a hemisphere
_FAR_APART = 1e4  # mm


@dataclass(frozen=True, eq=False)
class SurfaceSpace(Space):
    kind = "surface"
    nouns = Nouns("vertex", "vertices", "maps")
    drawing = "cortex"
    introduction = "The data were on"
    has_neighbours = True
    has_mesh = True
    is_standard = True

    places: Greyordinates
    positions: Ints  # (features,) among `places`
    meshes: Mapping[str, Any] = field(default_factory=dict)  # GIFTI images by side, if they came with the data
    is_fsaverage: bool = False

    def describe(self) -> str:
        return f"a surface of {self.places.describe()}"

    def take(self, columns: Ints) -> Self:
        return replace(self, positions=self.positions[columns])

    def centres(self, regions: FeatureGroups) -> Floats:
        """A mesh may be inflated, so its coordinates are no places in the brain."""
        return np.full((len(regions), 3), np.nan)

    def neighbours(self) -> Neighbours | None:
        """Along each hemisphere's mesh, and among any subcortical voxels."""
        part, index = self.places.part[self.positions], self.places.index[self.positions]
        points, edges = np.empty((len(part), 3)), []
        for number in np.unique(part):
            features = np.flatnonzero(part == number)
            if PARTS[number] == VOXELS and (grid := self.places.grid):
                places, pairs = grid.world(index[features]), touching_voxels(index[features], grid.shape)
            elif mesh := self._mesh_for_distances(PARTS[number]):
                places, pairs = mesh[0][index[features]], _edges_among(index[features], *mesh)
            else:
                return None
            points[features] = places + number * _FAR_APART
            edges.append(features[pairs])
        return Neighbours(points, np.vstack(edges), is_folded=True)

    def _mesh_for_distances(self, side: str) -> tuple[Floats, Ints] | None:
        """Points and triangles. For fsaverage5 they are those of the mid-cortex, which no inflation has stretched."""
        if self.is_fsaverage and self.places.n_vertices[side] == FSAVERAGE5:
            from nilearn.datasets import load_fsaverage  # slow to start

            pial, white = (load_fsaverage()[name].parts[side] for name in ("pial", "white_matter"))
            return (pial.coordinates + white.coordinates) / 2, pial.faces
        return self.meshes[side].agg_data(("pointset", "triangle")) if side in self.meshes else None

    def reference_files(self, regions: FeatureGroups) -> Files:
        """The vertices used, their labels, and the meshes to draw them on."""
        maps: dict[str, Array] = {"mask": np.ones((1, len(self.positions)))}
        if len(regions.named):
            maps["atlas"] = regions.column_labels[None]
        meshes = {f"mesh.{side[0].upper()}{MESH}": mesh for side, mesh in self.meshes.items()}
        texts = {ON_FSAVERAGE: "These vertices are fsaverage's.\n"} if self.is_fsaverage else {}
        return self.map_files(maps) | Files(surfaces=meshes, texts=texts)

    def map_files(self, maps: Mapping[str, Floats], outside: float = 0) -> Files:
        surfaces: dict[str, Any] = {}
        for name, own in maps.items():
            if self.places.format == "cifti":
                surfaces[f"{name}.dscalar.nii"] = cifti_image(name, self.places, self._in_place(own, outside))
            else:
                surfaces |= hemisphere_images(name, self.places, self._in_place(own, outside))
        return Files(surfaces=surfaces)

    @staticmethod
    def read_maps(files: Files, readout: str) -> Floats:
        """The features are those of `mask`, in the order of the user's files."""
        return np.asarray(stored_surface(files, readout).values()[:, stored_surface(files, "mask").values()[0] > 0])

    @staticmethod
    def read_image(files: Files, name: str) -> Any:
        images = stored_images(files, name)
        if images.keys() <= set(SIDES):
            return images or None
        (cifti,) = images.values()
        return cifti

    @staticmethod
    def image_names(files: Files) -> set[str]:
        return {file.partition(".")[0] for file in files.surfaces}

    def carry(self, other: Space, X: Floats) -> Carried:
        if not isinstance(other, SurfaceSpace) or not self.places.fits(other.places):
            raise InputError(
                f"The model was trained on {self.describe()}, and the new data are on {other.describe()}. "
                "Resample them to the model's mesh."
            )
        found = self.places.positions_in(other.places)[self.positions]
        covered = np.isin(found, other.positions)
        return Carried(other._in_place(X)[:, found], covered, [])

    def _in_place(self, values: Array, outside: float = 0) -> Floats:
        """(rows, features) as (rows, places), with `outside` where there is no feature."""
        whole = np.full((len(values), len(self.places.part)), outside, np.float32)
        whole[:, self.positions] = values
        return whole


def _edges_among(vertices: Ints, points: Floats, triangles: Ints) -> Ints:
    """(pairs, 2) the mesh's edges between some of its vertices, as positions among those."""
    position = np.full(len(points), -1)
    position[vertices] = np.arange(len(vertices))
    pairs = position[triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)]
    return np.asarray(pairs[(pairs >= 0).all(axis=1)])


def stored_images(files: Files, name: str) -> dict[str, Any]:
    """A result's images of one name: a CIFTI under its file's name, or hemispheres by their sides."""
    found = sorted(file for file in files.surfaces if file.partition(".")[0] == name)
    return {side_of(Path(file.removeprefix(name))) or file: files.surfaces[file] for file in found}


def stored_surface(files: Files, name: str) -> SurfaceData:
    if not (images := stored_images(files, name)):
        raise InputError(f"This result has no map {name}.")
    first = next(iter(images))
    return from_cifti_image(images[first]) if first.endswith(CIFTI) else from_hemispheres(images, name)
