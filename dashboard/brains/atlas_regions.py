"""A table's columns, each drawn as the whole Desikan-Killiany or aseg region that it names."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from regionlens.core.base.arrays import Ints
from regionlens.core.data.formats.hemispheres import SIDES
from regionlens.core.data.spaces import desikan
from regionlens.core.data.spaces.table import FIRST_OTHER_LABEL

from .drawing import Locate, OnBrain, paint
from .meshes import fsaverage
from .slices import Slices


class AtlasRegions(Slices):
    @property
    def caveat(self) -> str:
        return "Only the regions of Desikan-Killiany and aseg are drawn."

    @property
    def obstacle(self) -> str | None:
        if "atlas" in self.result.files.images:
            return None
        return "These columns name no Desikan-Killiany region, so there is no brain to draw."

    @property
    def reaches_cortex(self) -> bool:
        labels = self.result.regions.query("label > 0")["label"]
        return any(labels.isin(_vertex_labels(side)).any() for side in SIDES)

    def count_undrawn(self, labels: pd.Series) -> int:
        drawn = np.unique(self.result.files.images["atlas"].dataobj)
        return int((~labels.isin(drawn)).sum())

    def viewer_config(self, locate: Locate, regions: pd.DataFrame, config: dict[str, Any]) -> dict[str, Any]:
        """Show every feature with its sign, and no threshold, since there are so few."""
        config = config | {"threshold": 0, "voxelButton": "With signs", "own_anatomy": False}
        if (regions["label"] >= FIRST_OTHER_LABEL).any():
            config["note"] = f"{config.get('note', '')} {self.caveat}".strip()
        return super().viewer_config(locate, regions, config)

    def by_region(self, labels: pd.Series, values: pd.Series) -> OnBrain:
        cortex = {side: (fsaverage(side), paint(_vertex_labels(side), labels, values)) for side in SIDES}
        return OnBrain(super().by_region(labels, values).image, cortex)

    def by_feature(self, name: str) -> list[OnBrain]:
        if name in self.result.files.images:
            return super().by_feature(name)
        labels = self.result.table("features")["label"]
        return [self.by_region(labels, pd.Series(values)) for values in self.result.maps(name)]


@cache
def _vertex_labels(side: str) -> Ints:
    """Look up each vertex of fsaverage5 in the Desikan-Killiany atlas."""
    image = desikan.on_fsaverage5()
    assert image.surface is not None
    return image.surface.spread(next(image.volumes()).ravel(), side)
