"""What a way of drawing must supply. Each kind of space names its way in `Space.drawing`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import nibabel as nib
import numpy as np
import pandas as pd

from regionlens.core.base.arrays import Array, Floats
from regionlens.core.base.errors import InputError
from regionlens.core.data.formats.grid import Grid
from regionlens.core.results.result import Result
from regionlens.core.results.summary import Summary

from .meshes import Brain, points_and_faces

Locate = Callable[[str, int], str]  # from an image's name and the index of a map to the address of its packed values
TEMPLATE = "template"  # the name under which the MNI template is located
POINTS, FACES, MESH_ATLAS = "mesh_points", "mesh_faces", "mesh_atlas"  # and the brain's mesh, with its labels
BY_NETWORK = "network_"  # before an atlas's name, replaces each region's label by its network's


@dataclass(frozen=True)
class OnBrain:
    """One map's values where a figure can draw them: in a volume, on the cortex, or both."""

    image: nib.Nifti1Image | None
    brain: Brain = field(default_factory=dict)  # if empty, `image` is sampled on the standard cortex
    at_vertices: dict[str, Floats] = field(default_factory=dict)  # of each of its pieces

    def moved(self, affine: Floats) -> "OnBrain":
        assert self.image is not None
        return replace(self, image=nib.Nifti1Image(self.image.dataobj, affine @ self.image.affine))

    def thresholded(self, p: "OnBrain", level: np.float32) -> "OnBrain":
        """Set the values to 0 wherever the map `p` is above `level`."""
        at_vertices = {name: values * (p.at_vertices[name] <= level) for name, values in self.at_vertices.items()}
        if self.image is None or p.image is None:
            return OnBrain(None, self.brain, at_vertices)
        volume = self.image.get_fdata() * (p.image.get_fdata() <= level)
        return OnBrain(nib.Nifti1Image(volume, self.image.affine), self.brain, at_vertices)

    @property
    def largest(self) -> float:
        arrays: list[Array] = list(self.at_vertices.values())
        if self.image is not None:
            arrays.append(self.image.get_fdata())
        return float(max(values.max() for values in arrays))


@dataclass(frozen=True)
class Drawing(ABC):
    """Puts one result's values on a brain. The result has a single modality."""

    has_feature_maps: ClassVar[bool] = True  # whether single features can be painted, as connections cannot

    result: Result[Summary]

    @property
    def caveat(self) -> str:
        """For captions, what the picture leaves out."""
        return ""

    @property
    def obstacle(self) -> str | None:
        """Why this result cannot be drawn after all."""
        return None

    @property
    def brain(self) -> Brain:
        """The meshes that show its regions. Empty if it has no regions, or they lie in no standard space."""
        return {}

    def count_undrawn(self, labels: pd.Series) -> int:
        """Count the regions, among these labels, that the picture has no place for."""
        return 0

    @abstractmethod
    def viewer_config(self, locate: Locate, regions: pd.DataFrame, config: dict[str, Any]) -> dict[str, Any]:
        """Add to `config` what assets/brain/ needs for this kind of picture."""

    @abstractmethod
    def viewer_values(self, name: str, index: int) -> tuple[Array, Grid]:
        """Give one map of an image or readout as the browser's viewer reads it."""

    @abstractmethod
    def by_region(self, labels: pd.Series, values: pd.Series) -> OnBrain:
        """Paint each of these regions with its value, and all else with 0."""

    @abstractmethod
    def by_feature(self, name: str) -> list[OnBrain]:
        """Place each map of an image or readout."""

    def mesh_values(self, name: str) -> tuple[Array, Grid]:
        """Give the `POINTS`, `FACES` or `MESH_ATLAS` of its brain as the browser's viewer reads them."""
        brain = self.brain
        if not brain:
            raise InputError("This result has no mesh.")
        if name == MESH_ATLAS:
            return as_rows(np.concatenate([piece.labels for piece in brain.values()]))
        points, faces = points_and_faces(brain)
        return as_rows(points if name == POINTS else faces)

    def painted_vertices(self, labels: pd.Series, values: pd.Series) -> dict[str, Floats]:
        return {name: paint(piece.labels, labels, values) for name, piece in self.brain.items()}


def as_rows(values: Array) -> tuple[Array, Grid]:
    """Shape a row for each vertex or triangle as a volume one voxel deep."""
    rows = values.reshape(len(values), -1, 1)
    return rows, Grid(rows.shape, np.eye(4))


def paint(atlas: Array, labels: pd.Series, values: pd.Series) -> Floats:
    """Replace each label in `atlas` by its value, or by 0 if it has none."""
    positions = pd.Index(labels).get_indexer(atlas.ravel())
    return np.asarray(np.append(values.to_numpy(np.float32), np.float32(0))[positions].reshape(atlas.shape))


def require_map(name: str, index: int, n_maps: int) -> None:
    if not 0 <= index < n_maps:
        raise InputError(f"{name} has no map {index + 1}.")
