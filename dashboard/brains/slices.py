"""Volumes, drawn as slices and glass brains. Regions that have a place in MNI space are drawn on its cortex too."""

import io
from functools import cached_property
from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd

from regionlens.core.base.arrays import Array, Floats
from regionlens.core.base.errors import InputError
from regionlens.core.data.formats.grid import Grid
from regionlens.core.data.spaces.atlas import named_atlas
from regionlens.core.data.spaces.volume import ALIGNMENT
from regionlens.core.results.comparison_summary import ComparisonSummary
from regionlens.core.results.group_summary import GroupSummary
from regionlens.core.results.summary import DataSummary
from regionlens.core.settings import BUNDLED_ATLASES

from .drawing import BY_NETWORK, FACES, MESH_ATLAS, POINTS, TEMPLATE, Drawing, Locate, OnBrain, paint, require_map
from .meshes import Brain
from .standard_brain import standard_brain


class Slices(Drawing):
    @cached_property
    def to_mni(self) -> Floats | None:
        """The affine from the data's space to MNI's. None if they are in native space, and were not aligned."""
        if self.result.summary.mni:
            return np.eye(4)
        alignment = self.result.files.texts.get(ALIGNMENT)
        return None if alignment is None else np.linalg.inv(np.loadtxt(io.StringIO(alignment)))

    @cached_property
    def atlas(self) -> nib.Nifti1Image:
        """The regions' labels in the data's space: a bundled atlas at its own resolution, or those stored."""
        summary, stored = self.result.summary, self.result.files.images["atlas"]
        name = summary.atlas if isinstance(summary, DataSummary | GroupSummary | ComparisonSummary) else None
        if name not in BUNDLED_ATLASES or self.to_mni is None or summary.kind == "preview":
            return stored
        bundled = named_atlas(name)
        regions = self.result.table("regions").query("label > 0")
        if not regions["label"].map(bundled.names).eq(regions["region"]).all():
            return stored  # whose labels are not the atlas's own
        all_labels = np.arange(bundled.labels.max() + 1, dtype=np.int32)
        labels = np.where(np.isin(all_labels, stored.dataobj), all_labels, 0)[bundled.labels]
        return nib.Nifti1Image(labels, np.linalg.inv(self.to_mni) @ bundled.grid.affine)

    @cached_property
    def brain(self) -> Brain:
        if self.to_mni is None or "atlas" not in self.result.files.images:
            return {}
        return standard_brain(np.asarray(self.atlas.dataobj), self.to_mni @ self.atlas.affine)

    def viewer_config(self, locate: Locate, regions: pd.DataFrame, config: dict[str, Any]) -> dict[str, Any]:
        on_template = self.result.summary.mni and not config.get("own_anatomy")
        shows_regions = config.get("mode") == "regions" or (config["arrangement"] != "row" and "mode" not in config)
        if shows_regions and "score" in regions and self.to_mni is not None and self.result.has_map("atlas"):
            atlas = (BY_NETWORK if self.result.summary.level == "network" else "") + MESH_ATLAS
            config = config | {
                "mesh": {"points": locate(POINTS, 0), "faces": locate(FACES, 0), "atlas": locate(atlas, 0)}
            }
        return config | {"anatomy": locate(TEMPLATE if on_template else "mean", 0), "mni": on_template}

    def viewer_values(self, name: str, index: int) -> tuple[Array, Grid]:
        image = self.atlas if name == "atlas" and self.result.has_map(name) else self.result.image(name)
        if image is None:
            raise InputError(f"This result has no image {name}.")
        volumes = np.asarray(image.dataobj).reshape((*image.shape[:3], -1))
        require_map(name, index, volumes.shape[3])
        return volumes[..., index], Grid(volumes.shape[:3], image.affine)

    def by_region(self, labels: pd.Series, values: pd.Series) -> OnBrain:
        image = nib.Nifti1Image(paint(np.asarray(self.atlas.dataobj), labels, values), self.atlas.affine)
        return OnBrain(image, self.brain, self.painted_vertices(labels, values))

    def by_feature(self, name: str) -> list[OnBrain]:
        image = self.result.files.images[name]
        volumes = nib.four_to_three(image) if image.ndim > 3 else [image]
        return [OnBrain(volume) for volume in volumes]
