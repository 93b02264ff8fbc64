"""A result's values where a figure can draw them: in a volume, on the cortex, or both."""

from dataclasses import dataclass, field
from functools import cache

import nibabel as nib
import numpy as np
import pandas as pd

from regionlens.core.base.arrays import Array, Floats, Ints
from regionlens.core.data.formats.hemispheres import SIDES
from regionlens.core.data.formats.surfaces import VOXELS
from regionlens.core.data.spaces import desikan
from regionlens.core.data.spaces.surface import stored_surface
from regionlens.core.results.result import Result
from regionlens.core.results.summary import Summary

from ..figures.cortex import Hemisphere, as_drawn, fsaverage, has_mesh, hemispheres


@dataclass(frozen=True)
class OnBrain:
    image: nib.Nifti1Image | None
    cortex: dict[str, tuple[Hemisphere, Floats]] = field(default_factory=dict)  # by side; else sampled from `image`

    def moved(self, affine: Floats) -> "OnBrain":
        assert self.image is not None
        return OnBrain(nib.Nifti1Image(self.image.dataobj, affine @ self.image.affine))

    def where(self, other: "OnBrain", at_most: np.float32) -> "OnBrain":
        """These values where the other's, which lie in the same places, are at most so large; and 0 elsewhere."""
        cortex = {side: (mesh, own * (other.cortex[side][1] <= at_most)) for side, (mesh, own) in self.cortex.items()}
        if self.image is None or other.image is None:
            return OnBrain(None, cortex)
        volume = self.image.get_fdata() * (other.image.get_fdata() <= at_most)
        return OnBrain(nib.Nifti1Image(volume, self.image.affine), cortex)

    @property
    def largest(self) -> float:
        parts = [own for _, own in self.cortex.values()] + ([] if self.image is None else [self.image.get_fdata()])
        return float(max(part.max() for part in parts))


def is_drawn(result: Result[Summary]) -> bool:
    return "mask" in result.files.images or has_mesh(result.files)


def reaches_cortex(result: Result[Summary]) -> bool:
    """A table may hold subcortical regions alone."""
    labels = result.regions.query("label > 0")["label"] if result.summary.space == "table" else None
    return labels is None or any(labels.isin(_desikan_labels(side)).any() for side in SIDES)


def count_undrawn(result: Result[Summary], labels: pd.Series) -> int:
    """Of a table's regions, those that the atlas lacks."""
    if result.summary.space != "table":
        return 0
    return int((~labels.isin(np.unique(result.files.images["atlas"].dataobj))).sum())


def by_region(result: Result[Summary], labels: pd.Series, values: pd.Series) -> OnBrain:
    by_label = pd.Series(values.to_numpy(float), labels.to_numpy())

    def painted(atlas: Array) -> Floats:
        return np.asarray(by_label.reindex(atlas.ravel(), fill_value=0).to_numpy(np.float32).reshape(atlas.shape))

    if result.summary.space == "surface":
        return _on_surface(result, painted(stored_surface(result.files, "atlas").values()[0].astype(int)))
    atlas = result.files.images["atlas"]
    image = nib.Nifti1Image(painted(np.asarray(atlas.dataobj)), atlas.affine)
    sides = SIDES if result.summary.space == "table" else ()
    return OnBrain(image, {side: (fsaverage(side), painted(_desikan_labels(side))) for side in sides})


def by_feature(result: Result[Summary], name: str) -> list[OnBrain]:
    """Each of an image's or a readout's maps."""
    if result.summary.space == "surface":
        return [_on_surface(result, values) for values in stored_surface(result.files, name).values()]
    if result.summary.space == "table" and name not in result.files.images:
        return [by_region(result, result.table("features")["label"], pd.Series(own)) for own in result.maps(name)]
    image = result.files.images[name]
    return list(map(OnBrain, nib.four_to_three(image) if image.ndim > 3 else [image]))


def _on_surface(result: Result[Summary], values: Floats) -> OnBrain:
    places, drawn = stored_surface(result.files, "mask").places, hemispheres(result.files)
    at_vertices, grid = as_drawn(values, places, drawn), places.grid
    image = nib.Nifti1Image(places.spread(values, VOXELS).reshape(grid.shape), grid.affine) if grid else None
    return OnBrain(image, {side: (own, at_vertices[side]) for side, own in drawn.items()})


@cache
def _desikan_labels(side: str) -> Ints:
    """(vertices,) on fsaverage5, as the volume and tables have them."""
    image = desikan.on_fsaverage5()
    assert image.surface is not None
    return image.surface.spread(next(image.volumes()).ravel(), side)
