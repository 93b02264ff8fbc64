"""A connectome's regions, drawn as its atlas has them or as spheres. Its connections have charts of their own."""

from typing import Any

import pandas as pd

from regionlens.core.data.spaces.connectome import AS_SPHERES

from .drawing import Locate
from .slices import Slices


class ConnectomeRegions(Slices):
    has_feature_maps = False

    @property
    def caveat(self) -> str:
        return "Each region is a sphere at its centre." if AS_SPHERES in self.result.files.texts else ""

    @property
    def obstacle(self) -> str | None:
        if "atlas" in self.result.files.images:
            return None
        return (
            "Nothing says where these regions lie. For a brain, give their atlas, or a table with x, y and z in MNI mm."
        )

    def viewer_config(self, locate: Locate, regions: pd.DataFrame, config: dict[str, Any]) -> dict[str, Any]:
        note = f"{config.get('note', '')} {self.caveat}".strip()
        return super().viewer_config(
            locate, regions, config | {"own_anatomy": False, "voxelButton": None, "note": note}
        )
