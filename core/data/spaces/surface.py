"""Features that are vertices of the cortex, and with CIFTI any subcortical voxels."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...base.arrays import Array, Floats, Ints
from ...base.errors import InputError
from ..feature_groups import FeatureGroups
from ..formats.cifti import cifti_image, from_cifti_image, places_from_xml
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
from .space import Files, MatchedSamples, Nouns, Space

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

    def select_features(self, columns: Ints) -> Self:
        return replace(self, positions=self.positions[columns])

    def centres(self, regions: FeatureGroups) -> Floats:
        """Give NaN for every region: a mesh may be inflated, so its coordinates are no places in the brain."""
        return np.full((len(regions), 3), np.nan)

    def neighbours(self) -> Neighbours | None:
        """Find neighbours along each hemisphere's mesh, and among any subcortical voxels. None if a mesh is lacking."""
        part_of_feature, index_of_feature = self.places.part[self.positions], self.places.index[self.positions]
        points, edges = np.empty((len(self.positions), 3)), []
        for part_number in np.unique(part_of_feature):
            features = np.flatnonzero(part_of_feature == part_number)
            indices, grid = index_of_feature[features], self.places.grid
            if PARTS[part_number] == VOXELS and grid:
                coordinates, pairs = grid.world(indices), touching_voxels(indices, grid.shape)
            elif mesh := self._mesh_for_distances(PARTS[part_number]):
                mesh_points, triangles = mesh
                coordinates, pairs = mesh_points[indices], _edges_among(indices, mesh_points, triangles)
            else:
                return None
            points[features] = coordinates + part_number * _FAR_APART
            edges.append(features[pairs])
        return Neighbours(points, np.vstack(edges), is_folded=True)

    def _mesh_for_distances(self, side: str) -> tuple[Floats, Ints] | None:
        """Find a hemisphere's points and triangles.

        For fsaverage5, use the mid-cortex, which no inflation has stretched.
        """
        if self.is_fsaverage and self.places.n_vertices[side] == FSAVERAGE5:
            from nilearn.datasets import load_fsaverage  # slow to start

            pial, white = (load_fsaverage()[name].parts[side] for name in ("pial", "white_matter"))
            return (pial.coordinates + white.coordinates) / 2, pial.faces
        return self.meshes[side].agg_data(("pointset", "triangle")) if side in self.meshes else None

    def reference_files(self, regions: FeatureGroups) -> Files:
        """Make files of the vertices used, their labels, and the meshes to draw them on."""
        maps: dict[str, Array] = {"mask": np.ones((1, len(self.positions)))}
        if len(regions.named):
            maps["atlas"] = regions.column_labels[None]
        meshes = {f"mesh.{side[0].upper()}{MESH}": mesh for side, mesh in self.meshes.items()}
        texts = {ON_FSAVERAGE: "These vertices are fsaverage's.\n"} if self.is_fsaverage else {}
        return self.map_files(maps) | Files(surfaces=meshes, texts=texts)

    def map_files(self, maps: Mapping[str, Floats], outside: float = 0) -> Files:
        surfaces: dict[str, Any] = {}
        for name, readout_maps in maps.items():
            values = self._on_all_places(readout_maps, outside)
            if self.places.format == "cifti":
                surfaces[f"{name}.dscalar.nii"] = cifti_image(name, self.places, values)
            else:
                surfaces |= hemisphere_images(name, self.places, values)
        return Files(surfaces=surfaces)

    @staticmethod
    def read_maps(files: Files, readout: str) -> Floats:
        """Read (maps, features) at the places of the stored `mask`, in the order of the user's files."""
        values = stored_surface(files, readout).values()
        is_used = stored_surface(files, "mask").values()[0] > 0
        return np.asarray(values[:, is_used])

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

    def match_features(self, other: Space, X: Floats) -> MatchedSamples:
        if not isinstance(other, SurfaceSpace) or not self.places.fits(other.places):
            raise InputError(
                f"The model was trained on {self.describe()}, and the new data are on {other.describe()}. "
                "Resample them to the model's mesh."
            )
        positions = self.places.positions_in(other.places)[self.positions]
        covered = np.isin(positions, other.positions)
        return MatchedSamples(other._on_all_places(X)[:, positions], covered, [])

    def as_record(self) -> dict[str, Any]:
        record = {"positions": self.positions, "is_fsaverage": self.is_fsaverage, "format": self.places.format}
        if self.places.format == "cifti":
            return record | {"brain_models": self.places.brain_models.to_xml().decode()}
        return record | {"n_vertices": self.places.n_vertices, "part": self.places.part, "index": self.places.index}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        if record["format"] == "cifti":
            places = places_from_xml(record["brain_models"].encode())
        else:
            places = Greyordinates(record["format"], record["n_vertices"], record["part"], record["index"])
        return cls(places, record["positions"], is_fsaverage=record["is_fsaverage"])

    def with_anatomy_of(self, other: Space) -> Space:
        assert isinstance(other, SurfaceSpace)
        return replace(self, meshes=other.meshes)

    def _on_all_places(self, values: Array, outside: float = 0) -> Floats:
        """Widen (rows, features) to (rows, places), with `outside` where there is no feature."""
        widened = np.full((len(values), len(self.places.part)), outside, np.float32)
        widened[:, self.positions] = values
        return widened


def _edges_among(vertices: Ints, points: Floats, triangles: Ints) -> Ints:
    """List the mesh's edges between some of its vertices, as (pairs, 2) positions among those."""
    position = np.full(len(points), -1)
    position[vertices] = np.arange(len(vertices))
    pairs = position[triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)]
    return np.asarray(pairs[(pairs >= 0).all(axis=1)])


def stored_images(files: Files, name: str) -> dict[str, Any]:
    """Find a result's images of one name: a CIFTI under its file's name, or hemispheres by their sides."""
    file_names = sorted(file for file in files.surfaces if file.partition(".")[0] == name)
    return {side_of(Path(file.removeprefix(name))) or file: files.surfaces[file] for file in file_names}


def stored_surface(files: Files, name: str) -> SurfaceData:
    """Read a result's surface map of this name, from CIFTI or from its hemispheres."""
    if not (images := stored_images(files, name)):
        raise InputError(f"This result has no map {name}.")
    first = next(iter(images))
    return from_cifti_image(images[first]) if first.endswith(CIFTI) else from_hemispheres(images, name)
