"""Surface data, drawn on their own mesh."""

from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd

from regionlens.core.base.arrays import Array, Floats
from regionlens.core.data.formats.grid import Grid
from regionlens.core.data.formats.surfaces import VOXELS
from regionlens.core.data.spaces.surface import stored_surface

from .drawing import Drawing, Locate, OnBrain, paint, require_map
from .meshes import as_drawn, has_mesh, hemispheres, points_and_faces

POINTS, FACES = "mesh_points", "mesh_faces"  # the names under which the mesh is located


class Cortex(Drawing):
    on_mesh = True

    @property
    def obstacle(self) -> str | None:
        if has_mesh(self.result.files):
            return None
        return "No mesh came with these data, so the cortex cannot be drawn. Add both hemispheres' .surf.gii."

    def viewer_config(self, locate: Locate, regions: pd.DataFrame, config: dict[str, Any]) -> dict[str, Any]:
        return config | {"points": locate(POINTS, 0), "faces": locate(FACES, 0)}

    def viewer_values(self, name: str, index: int) -> tuple[Array, Grid]:
        """Give a row for each drawn vertex and voxel, or for each triangle, shaped as a volume one voxel deep."""
        files = self.result.files
        places, meshes = stored_surface(files, "mask").places, hemispheres(files)
        rows: Array
        if name in (POINTS, FACES):
            points, faces = points_and_faces(places, meshes)
            rows = points if name == POINTS else faces
        else:
            maps = stored_surface(files, name).values()
            require_map(name, index, len(maps))
            rows = np.concatenate(list(as_drawn(maps[index], places, meshes).values()))[:, None]
        return rows[..., None], Grid((*rows.shape, 1), np.eye(4))

    def by_region(self, labels: pd.Series, values: pd.Series) -> OnBrain:
        atlas = stored_surface(self.result.files, "atlas").values()[0].astype(int)
        return self._placed(paint(atlas, labels, values))

    def by_feature(self, name: str) -> list[OnBrain]:
        return [self._placed(values) for values in stored_surface(self.result.files, name).values()]

    def _placed(self, values: Floats) -> OnBrain:
        """Split one map into its hemispheres and, for CIFTI, an image of the subcortex."""
        places, meshes = stored_surface(self.result.files, "mask").places, hemispheres(self.result.files)
        at_vertices = as_drawn(values, places, meshes)
        subcortex = None
        if places.grid:
            subcortex = nib.Nifti1Image(places.spread(values, VOXELS).reshape(places.grid.shape), places.grid.affine)
        return OnBrain(subcortex, {side: (mesh, at_vertices[side]) for side, mesh in meshes.items()})
