"""A group's images. Voxels are averaged only where all subjects are in MNI space."""

from collections.abc import Iterable
from dataclasses import dataclass

import nibabel as nib
import numpy as np
import pandas as pd
from scipy import sparse

from ..base.arrays import Array, Bools, Floats, Ints
from ..data.formats.grid import Grid, resample
from ..data.formats.images import as_nifti
from ..data.spaces.neighbours import Neighbours, touching_voxels
from ..data.spaces.space import Files
from ..evidence import LEVEL
from ..evidence.group_test import GroupTest, group_test
from ..results.clusters import Centres, cluster_tables
from ..results.group_summary import GroupSearchlight
from ..results.null_files import SEARCHLIGHT_NULL, null_draws
from .members import Member

_SPHERE_DRAWS = 2000


@dataclass(frozen=True)
class CommonVoxels:
    """The voxels of the reference's grid that every subject has."""

    grid: Grid
    mask: Bools
    columns: list[Ints]  # for each subject, (voxels,) the position of the nearest among those of their own mask

    @classmethod
    def of(cls, members: Iterable[Member], reference: Member) -> "CommonVoxels":
        """Find them by resampling each subject's mask to the reference's grid."""
        grid, positions = _grid(reference), []
        for member in members:
            mask = np.asarray(member.files.images["mask"].dataobj) > 0
            numbered = np.where(mask, np.cumsum(mask).reshape(mask.shape), 0)  # from 1, with 0 outside
            positions.append(resample(numbered, _grid(member), grid) - 1)
        is_common = np.min(positions, axis=0) >= 0
        return cls(grid, is_common, [volume[is_common] for volume in positions])

    def values(self, members: Iterable[Member], name: str) -> Floats:
        """Read each subject's image of this name at the common voxels, as (subjects, maps, voxels)."""
        return np.array([member.maps(name)[:, columns] for member, columns in zip(members, self.columns, strict=True)])

    def image(self, maps: Array, outside: float = 0) -> nib.Nifti1Image:
        """Turn (maps, voxels) into a 3D image for one map, or a 4D image for several."""
        volumes = np.full((*self.grid.shape, len(maps)), outside, np.float32)
        volumes[self.mask] = maps.T
        return as_nifti(volumes[..., 0] if len(maps) == 1 else volumes, self.grid, mni=True)


def region_images(reference: Member, regions: pd.DataFrame) -> Files:
    """Copy the reference's anatomy and atlas, and paint the group's z and prevalence on that atlas."""
    stored = reference.files.images
    images = {name: stored[name] for name in ("mean", "mask", "atlas") if name in stored}
    if "atlas" in images and regions["z"].notna().any():
        labels, by_label = np.asarray(images["atlas"].dataobj), regions.set_index("label")
        for column in ("z", "prevalence"):
            painted = by_label[column].reindex(labels.ravel()).fillna(0).to_numpy(np.float32).reshape(labels.shape)
            images[f"region_{column}"] = as_nifti(painted, _grid(reference), reference.summary.mni)
    surfaces = {
        file: surface
        for file, surface in reference.files.surfaces.items()
        if file.startswith(("mask.", "atlas.", "mesh."))
    }
    return Files(images=images, texts=reference.files.texts, surfaces=surfaces)


def mean_maps(members: list[Member], common: CommonVoxels) -> Files:
    """Average each readout's map, and any searchlight's scores, over the subjects."""
    names = list(members[0].summary.readouts)
    names += [name for name in ("searchlight_accuracy", "searchlight_r") if name in members[0].files.images]
    images = {name: common.image(common.values(members, name).mean(axis=0)) for name in names}
    return Files(images=images | {"mask": as_nifti(common.mask.astype(np.uint8), common.grid, mni=True)})


def group_searchlight(
    members: list[Member], common: CommonVoxels, reference: Member, seed: int
) -> tuple[Files, GroupSearchlight]:
    """Run the group test on spheres, corrected over all of them. Every subject must have a searchlight's test."""
    nulls = [
        null_draws(member.files.images[SEARCHLIGHT_NULL])[:, columns]
        for member, columns in zip(members, common.columns, strict=True)
    ]
    test = group_test(common.values(members, "searchlight_z")[:, 0], nulls, _SPHERE_DRAWS, seed)
    images = {"searchlight_z": common.image(test.z[None]), "searchlight_p_fwe": common.image(test.p[None], outside=1)}
    summary = GroupSearchlight(
        n_subjects=len(members),
        n_draws=_SPHERE_DRAWS,
        n_supported=int((test.p <= LEVEL).sum()),
        radius=members[0].summary.settings.searchlight or 0,
        n_spheres=len(test.z),
    )
    is_accuracy = bool(members[0].summary.classes)
    name = "searchlight_accuracy" if is_accuracy else "searchlight_r"
    scores = common.values(members, name)[:, 0].mean(axis=0) if members[0].has_map(name) else np.nan * test.z
    return Files(cluster_tables(_centres(test, scores, common, reference)), images), summary


def _centres(test: GroupTest, scores: Floats, common: CommonVoxels, reference: Member) -> Centres:
    """Place the group's searchlight, and name its centres by the reference's atlas."""
    voxels = np.flatnonzero(common.mask)
    neighbours = Neighbours(common.grid.world(voxels).round(2), touching_voxels(voxels, common.grid.shape))
    regions = reference.table("regions")
    labels = np.asarray(reference.files.images["atlas"].dataobj)[common.mask] if len(regions) else np.zeros(len(voxels))
    in_region = sparse.csr_array(labels[:, None] == regions["label"].to_numpy())
    return Centres(
        test.z,
        test.p,
        scores,
        is_accuracy=bool(reference.summary.classes),
        radius=reference.summary.settings.searchlight or 0,
        neighbours=neighbours,
        in_region=in_region,
        region_codes=regions["region"].tolist(),
        mni=True,
    )


def _grid(member: Member) -> Grid:
    mask = member.files.images["mask"]
    return Grid(mask.shape[:3], mask.affine)
