"""A table's columns, each drawn as the whole Desikan-Killiany or aseg region that it names."""

from typing import Any

import numpy as np
import pandas as pd

from regionlens.core.data.spaces.table import FIRST_OTHER_LABEL

from .drawing import Locate, OnBrain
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

    def count_undrawn(self, labels: pd.Series) -> int:
        drawn = np.unique(self.result.files.images["atlas"].dataobj)
        return int((~labels.isin(drawn)).sum())

    def viewer_config(self, locate: Locate, regions: pd.DataFrame, config: dict[str, Any]) -> dict[str, Any]:
        """Show every feature with its sign, and no threshold, since there are so few."""
        config = config | {"threshold": 0, "voxelButton": "With signs", "own_anatomy": False}
        if (regions["label"] >= FIRST_OTHER_LABEL).any():
            config["note"] = f"{config.get('note', '')} {self.caveat}".strip()
        return super().viewer_config(locate, regions, config)

    def by_feature(self, name: str) -> list[OnBrain]:
        if name in self.result.files.images:
            return super().by_feature(name)
        labels = self.result.table("features")["label"]
        return [self.by_region(labels, pd.Series(values)) for values in self.result.maps(name)]
