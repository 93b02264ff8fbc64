"""Images, be they volumes or surfaces. Each kind of image is a modality."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...base.errors import InputError, listed
from ...base.notes import Note
from ...base.progress import Progress
from ...settings import DataSettings
from ..feature_groups import FeatureGroups
from ..formats.images import Image
from ..formats.orientation import require_sides
from ..layouts.design import Design
from ..layouts.detect import IMAGE_LAYOUTS
from ..sampling.voxels import check_grids, images_to_read, nouns_of, read_voxels
from ..spaces.surface import SurfaceSpace
from ..spaces.volume import VolumeSpace
from .anatomy import Anatomy, choose_anatomy
from .kind import ChosenSamples, InputKind
from .modality import Modality, varying_features
from .surface_anatomy import SurfaceAnatomy, choose_surface_anatomy, match_to_scan

_UNNAMED = "images"  # their modality beside a table's measures, where nothing names it


@dataclass(frozen=True)
class ImagePlan:
    """All that is known of one modality's images from their headers."""

    samples: ChosenSamples
    scans: list[Image]
    masks: list[Image]
    anatomy: Anatomy | SurfaceAnatomy
    notes: list[Note]

    @classmethod
    def of(cls, samples: ChosenSamples) -> "ImagePlan":
        """Check the images' headers, and open their masks and atlas."""
        settings, design = samples.settings, samples.design
        scans = images_to_read(design, samples.selection)
        notes = require_sides([(scan.path, scan.sides) for scan in scans], settings.orientation) + check_grids(scans)
        anatomy: Anatomy | SurfaceAnatomy
        if scans[0].surface:
            _refuse_volume_settings(settings, "on a surface")
            anatomy = choose_surface_anatomy(scans[0], settings)
        else:
            anatomy = choose_anatomy(scans, settings.anatomy or design.anatomy, settings, samples.source)
        return cls(samples, scans, _open_masks(samples, scans[0]), anatomy, notes + anatomy.notes)

    @property
    def region_names(self) -> list[str]:
        return self.anatomy.region_names

    def read(self, progress: Progress) -> Modality:
        """Read the voxels or vertices, drop those that cannot be used, and sort the rest by region."""
        samples, scan = self.samples, self.scans[0]
        nouns = nouns_of(scan)
        reading = progress.part(0, 0.5 if samples.settings.align else 1)
        voxels = read_voxels(samples.design, samples.selection, self.masks, samples.settings, reading)
        gaps, notes = voxels.gaps, self.notes + voxels.notes
        is_usable = gaps.usual if samples.keep_constant else varying_features(voxels.X, gaps.usual)
        if n_constant := int((gaps.kept & ~is_usable).sum()):
            notes.append(Note("voxels", f"Left out {n_constant:,} {nouns.features} that are constant."))

        usable_voxels = np.flatnonzero(voxels.mask)[is_usable]
        labelled = self.anatomy.label_features(voxels.mean, scan, usable_voxels, progress.part(0.5, 1))
        columns = np.flatnonzero(is_usable)[labelled.positions]  # of X; repeated for a voxel in several masks
        notes += gaps.check_regions(columns, labelled.labels, labelled.names)
        complete = np.flatnonzero(gaps.kept[columns])
        regions, order = FeatureGroups.sort(labelled.labels[complete], labelled.names)
        order = complete[order]
        if len(np.unique(columns[order])) < len(order):
            regions = replace(regions, origins=labelled.positions[order])
        images = [*self.scans, *self.masks, *self.anatomy.images]
        return Modality(
            X=voxels.X.take(columns[order], axis=1),
            gaps=gaps.missing.take(columns[order], axis=1) if gaps.are_kept else None,
            regions=regions,
            space=labelled.space.select_features(order),
            atlas_name=self.anatomy.atlas_name,
            atlas_digest=self.anatomy.atlas_digest,
            notes=notes + _region_notes(regions, labelled.names, nouns.features) + labelled.notes,
            mask_source=voxels.source,
            files=[*(file for image in images for file in image.files), *self.anatomy.files],
            digests={image.path.name: image.digest for image in images if image.digest},
            networks={
                name: self.anatomy.networks[label]
                for label, name in labelled.names.items()
                if label in self.anatomy.networks
            },
        )


def _plan_modalities(samples: ChosenSamples) -> dict[str, ImagePlan]:
    """Plan each kind of image in the design, by the name of its modality."""
    design, selection = samples.design, samples.selection
    if not design.images:
        _refuse_volume_settings(
            samples.settings, "tables" if design.features else "connectomes" if design.connectomes else "not images"
        )
        return {}
    default_name = _UNNAMED if design.other_images or design.features else ""
    plans = {design.modality or default_name: ImagePlan.of(samples)}
    for other in design.other_images:
        rows = other.rows[selection.first_row].to_numpy()
        sample_of_row = np.full(len(other.design.rows), -1)
        sample_of_row[rows] = np.arange(len(rows))
        other_design = replace(other.design, masks=design.masks, anatomy=design.anatomy)
        other_selection = replace(selection, sample_of_row=sample_of_row, first_row=rows)
        plans[other.modality] = ImagePlan.of(replace(samples, design=other_design, selection=other_selection))
    return plans


def _refuse_volume_settings(settings: DataSettings, what_they_are: str) -> None:
    for name in ("align", "alignment", "anatomy", "smooth"):
        if getattr(settings, name):
            raise InputError(f"⟦{name}⟧ needs volumes, and these data are {what_they_are}. Leave it out.")


def _open_masks(samples: ChosenSamples, scan: Image) -> list[Image]:
    settings = samples.settings
    masks = [samples.source.image(path, settings) for path in _mask_paths(samples.design, settings)]
    if settings.mask is None:  # one that lies beside the data is for those of its own kind
        masks = [mask for mask in masks if bool(mask.surface) == bool(scan.surface)]
    if scan.surface:
        return [match_to_scan(mask, scan, "mask") for mask in masks]
    if masks and masks[0].surface:
        raise InputError(f"The mask {masks[0].path.name} is on a surface, and the scans are volumes.")
    return masks


def _mask_paths(design: Design, settings: DataSettings) -> list[Path]:
    if settings.mask is None:
        return design.masks
    return [] if settings.mask.lower() == "none" else [Path(settings.mask)]


def _region_notes(regions: FeatureGroups, names: dict[int, str], features: str) -> list[Note]:
    """Report the features that lie in no region, and the regions that have no features."""
    notes = []
    if names and regions.labels[0] == 0:
        text = (
            f"{regions.sizes[0]:,} of {regions.n_distinct:,} {features} lie in no region. They form the row "
            "Unlabelled, which MKL and the region test leave out."
        )
        notes.append(Note("unlabelled", text))
    if lost := [names[label] for label in sorted(names.keys() - set(regions.labels.tolist()))]:
        notes.append(Note("regions-lost", f"{len(lost)} regions have no data and were left out: {listed(lost, 200)}."))
    return notes


IMAGES = InputKind(IMAGE_LAYOUTS, _plan_modalities, spaces=(VolumeSpace, SurfaceSpace))
