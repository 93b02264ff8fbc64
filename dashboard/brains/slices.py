"""Volumes, drawn as slices and glass brains."""

from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd

from regionlens.core.base.arrays import Array
from regionlens.core.base.errors import InputError
from regionlens.core.data.formats.grid import Grid

from .drawing import TEMPLATE, Drawing, Locate, OnBrain, paint, require_map


class Slices(Drawing):
    def viewer_config(self, locate: Locate, regions: pd.DataFrame, config: dict[str, Any]) -> dict[str, Any]:
        on_template = self.result.summary.mni and not config.get("own_anatomy")
        return config | {"anatomy": locate(TEMPLATE if on_template else "mean", 0), "mni": on_template}

    def viewer_values(self, name: str, index: int) -> tuple[Array, Grid]:
        image = self.result.image(name)
        if image is None:
            raise InputError(f"This result has no image {name}.")
        volumes = image.dataobj.reshape((*image.shape[:3], -1))
        require_map(name, index, volumes.shape[3])
        return volumes[..., index], Grid(volumes.shape[:3], image.affine)

    def by_region(self, labels: pd.Series, values: pd.Series) -> OnBrain:
        atlas = self.result.files.images["atlas"]
        return OnBrain(nib.Nifti1Image(paint(np.asarray(atlas.dataobj), labels, values), atlas.affine))

    def by_feature(self, name: str) -> list[OnBrain]:
        image = self.result.files.images[name]
        volumes = nib.four_to_three(image) if image.ndim > 3 else [image]
        return [OnBrain(volume) for volume in volumes]
