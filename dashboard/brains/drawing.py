"""What a way of drawing must supply. Each kind of space names its way in `Space.drawing`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import nibabel as nib
import numpy as np
import pandas as pd

from regionlens.core.base.arrays import Array, Floats
from regionlens.core.base.errors import InputError
from regionlens.core.data.formats.grid import Grid
from regionlens.core.results.result import Result
from regionlens.core.results.summary import Summary

from .meshes import Hemisphere

Locate = Callable[[str, int], str]  # from an image's name and the index of a map to the address of its packed values
TEMPLATE = "template"  # the name under which the MNI template is located
NETWORK_ATLAS = "network_atlas"  # and the atlas with each region's label replaced by its network's


@dataclass(frozen=True)
class OnBrain:
    """One map's values where a figure can draw them: in a volume, on the cortex, or both."""

    image: nib.Nifti1Image | None
    cortex: dict[str, tuple[Hemisphere, Floats]] = field(default_factory=dict)  # by side; else sampled from `image`

    def moved(self, affine: Floats) -> "OnBrain":
        assert self.image is not None
        return OnBrain(nib.Nifti1Image(self.image.dataobj, affine @ self.image.affine))

    def thresholded(self, p: "OnBrain", level: np.float32) -> "OnBrain":
        """Set the values to 0 wherever the map `p` is above `level`."""
        cortex = {side: (mesh, values * (p.cortex[side][1] <= level)) for side, (mesh, values) in self.cortex.items()}
        if self.image is None or p.image is None:
            return OnBrain(None, cortex)
        volume = self.image.get_fdata() * (p.image.get_fdata() <= level)
        return OnBrain(nib.Nifti1Image(volume, self.image.affine), cortex)

    @property
    def largest(self) -> float:
        arrays: list[Array] = [values for _, values in self.cortex.values()]
        if self.image is not None:
            arrays.append(self.image.get_fdata())
        return float(max(values.max() for values in arrays))


@dataclass(frozen=True)
class Drawing(ABC):
    """Puts one result's values on a brain. The result has a single modality."""

    on_mesh: ClassVar[bool] = False  # whether figures show the data's own cortex, and not slices and glass brains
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
    def reaches_cortex(self) -> bool:
        """Whether a view of the cortical surface would show anything."""
        return True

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


def paint(atlas: Array, labels: pd.Series, values: pd.Series) -> Floats:
    """Replace each label in `atlas` by its value, or by 0 if it has none."""
    by_label = pd.Series(values.to_numpy(float), labels.to_numpy())
    painted = by_label.reindex(atlas.ravel(), fill_value=0)
    return np.asarray(painted.to_numpy(np.float32).reshape(atlas.shape))


def require_map(name: str, index: int, n_maps: int) -> None:
    if not 0 <= index < n_maps:
        raise InputError(f"{name} has no map {index + 1}.")
