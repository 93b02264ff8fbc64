"""Surface data, drawn on their own mesh."""

from functools import cached_property
from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd

from regionlens.core.base.arrays import Array, Floats
from regionlens.core.data.formats.grid import Grid
from regionlens.core.data.formats.surfaces import VOXELS
from regionlens.core.data.spaces.surface import stored_surface

from .drawing import FACES, POINTS, Drawing, Locate, OnBrain, as_rows, paint, require_map
from .meshes import Brain, as_drawn, brain_of_surface, has_mesh


class Cortex(Drawing):
    @property
    def obstacle(self) -> str | None:
        if has_mesh(self.result.files):
            return None
        return "No mesh came with these data, so the cortex cannot be drawn. Add both hemispheres' .surf.gii."

    @cached_property
    def brain(self) -> Brain:
        return brain_of_surface(self.result.files)

    def viewer_config(self, locate: Locate, regions: pd.DataFrame, config: dict[str, Any]) -> dict[str, Any]:
        return config | {"mesh": {"points": locate(POINTS, 0), "faces": locate(FACES, 0)}}

    def viewer_values(self, name: str, index: int) -> tuple[Array, Grid]:
        stored = stored_surface(self.result.files, name)
        maps = stored.values()
        require_map(name, index, len(maps))
        return as_rows(np.concatenate(list(as_drawn(maps[index], stored.places, self.brain).values())))

    def by_region(self, labels: pd.Series, values: pd.Series) -> OnBrain:
        atlas = stored_surface(self.result.files, "atlas").values()[0].astype(int)
        return self._placed(paint(atlas, labels, values))

    def by_feature(self, name: str) -> list[OnBrain]:
        return [self._placed(values) for values in stored_surface(self.result.files, name).values()]

    def _placed(self, values: Floats) -> OnBrain:
        """Split one map into its hemispheres and, for CIFTI, an image of the subcortex."""
        places, subcortex = stored_surface(self.result.files, "mask").places, None
        if places.grid:
            subcortex = nib.Nifti1Image(places.spread(values, VOXELS).reshape(places.grid.shape), places.grid.affine)
        return OnBrain(subcortex, self.brain, as_drawn(values, places, self.brain))
