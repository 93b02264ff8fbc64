"""One modality's share of a data set: from its images, or from a table's columns of one measure."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ...base.arrays import Bools, Floats
from ...base.errors import InputError, counted, joined, listed
from ...base.notes import Note
from ...base.progress import Progress
from ...settings import DataSettings
from ..feature_groups import FeatureGroups
from ..formats.images import Image
from ..formats.orientation import require_sides
from ..layouts.design import Design, TableFeatures
from ..sampling.selection import Selection
from ..sampling.voxels import check_grids, images_to_read, read_voxels
from ..spaces import desikan
from ..spaces.modalities import ModalitySpace
from ..spaces.space import Space
from ..spaces.table import FIRST_OTHER_LABEL, TableSpace, region_key
from .anatomy import Anatomy, choose_anatomy
from .source import Source
from .surface_anatomy import SurfaceAnatomy, choose_surface_anatomy, on_places_of

_ON_VOXELS = ("voxels", "mask-size", "unlabelled")  # codes of notes
OWN_COLUMNS = "the table's columns"  # stands for the atlas of a table that names no known region


@dataclass(frozen=True)
class Part:
    X: Floats  # (samples, features), in the order of `regions`
    regions: FeatureGroups
    space: Space
    atlas_name: str | None
    atlas_digest: str | None
    notes: list[Note]
    mask_source: str | None = None
    files: list[Path] = field(default_factory=list)
    digests: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ImagePlan:
    """All that is known of one modality's images from their headers."""

    settings: DataSettings
    design: Design
    selection: Selection
    scans: list[Image]
    masks: list[Image]
    anatomy: Anatomy | SurfaceAnatomy
    notes: list[Note]

    @classmethod
    def of(cls, settings: DataSettings, source: Source, design: Design, selection: Selection) -> "ImagePlan":
        scans = images_to_read(design, selection)
        notes = require_sides([(scan.path, scan.sides) for scan in scans], settings.orientation) + check_grids(scans)
        anatomy: Anatomy | SurfaceAnatomy
        if scans[0].surface:
            require_no_volume(settings, "on a surface")
            anatomy = choose_surface_anatomy(scans[0], settings)
        else:
            anatomy = choose_anatomy(scans, settings.anatomy or design.anatomy, settings, source)
        masks = [source.image(path, settings) for path in _mask_paths(design, settings)]
        if settings.mask is None:  # one that lies beside the data is for those of its own kind
            masks = [mask for mask in masks if bool(mask.surface) == bool(scans[0].surface)]
        if scans[0].surface:
            masks = [on_places_of(mask, scans[0], "mask") for mask in masks]
        elif masks and masks[0].surface:
            raise InputError(f"The mask {masks[0].path.name} is on a surface, and the scans are volumes.")
        return cls(settings, design, selection, scans, masks, anatomy, notes + anatomy.notes)

    def read(self, progress: Progress, keep_constant: bool) -> Part:
        reading = progress.part(0, 0.5 if self.settings.align else 1)
        found = read_voxels(self.design, self.selection, self.masks, self.settings, reading)
        gaps, notes = found.gaps, self.notes + found.notes
        usable = gaps.usual if keep_constant else _varying(found.X, gaps.usual)
        if constant := int((gaps.kept & ~usable).sum()):
            notes.append(Note("voxels", f"Left out {constant:,} voxels that are constant."))

        placed = self.anatomy.place(
            found.mean, self.scans[0], np.flatnonzero(found.mask)[usable], progress.part(0.5, 1)
        )
        columns = np.flatnonzero(usable)[placed.positions]  # of X; a voxel that is in several masks is there again
        notes += gaps.check_regions(columns, placed.labels, placed.names)
        complete = np.flatnonzero(gaps.kept[columns])
        regions, order = FeatureGroups.sort(placed.labels[complete], placed.names)
        order = complete[order]
        if len(np.unique(columns[order])) < len(order):
            regions = replace(regions, origins=placed.positions[order])
        notes += _region_notes(regions, placed.names)
        images = [*self.scans, *self.masks, *self.anatomy.images]
        return Part(
            X=found.X.take(columns[order], axis=1),
            regions=regions,
            space=placed.space.take(order),
            atlas_name=self.anatomy.atlas_name,
            atlas_digest=self.anatomy.atlas_digest,
            notes=[_for_vertices(note) if self.scans[0].surface else note for note in notes] + placed.notes,
            mask_source=found.source,
            files=[*(file for image in images for file in image.files), *self.anatomy.files],
            digests={image.path.name: image.digest for image in images if image.digest},
        )


def require_no_volume(settings: DataSettings, where: str) -> None:
    for name in ("align", "alignment", "anatomy", "smooth"):
        if getattr(settings, name):
            raise InputError(f"⟦{name}⟧ needs volumes, and these data are {where}. Leave it out.")


def table_parts(features: TableFeatures, selection: Selection, keep_constant: bool) -> dict[str, Part]:
    """By measure. A region has one label and one name in all of them."""
    X = features.values[selection.first]
    kept = np.ones(X.shape[1], bool) if keep_constant else _varying(X, np.ones(X.shape[1], bool))

    spelling = {region_key(column.region): column.region for column in reversed(features.regions)}
    others = itertools.count(FIRST_OTHER_LABEL)
    in_order = dict.fromkeys(region_key(column.region) for column in features.regions)
    label_of = {own: desikan.label_of(spelling[own]) or next(others) for own in in_order}
    names = {label: spelling[own] for own, label in label_of.items()}
    labels = np.array([label_of[region_key(column.region)] for column in features.regions])
    measures = np.array([column.measure for column in features.regions])

    parts = {}
    for measure in np.unique(measures[kept]).tolist():
        own = np.flatnonzero(kept & (measures == measure))
        regions, order = FeatureGroups.sort(labels[own], names)
        constant = [features.regions[i].name for i in np.flatnonzero(~kept & (measures == measure))]
        note = Note("voxels", f"Left out {counted(len(constant), 'constant column')}.", "info", listed(constant))
        is_drawn = bool(regions.labels[0] < FIRST_OTHER_LABEL)
        parts[measure] = Part(
            X[:, own[order]],
            replace(regions, measures=frozenset({""})),
            TableSpace(tuple(features.regions[i].name for i in own[order]), regions.names, mni=is_drawn),
            desikan.NAME if is_drawn else OWN_COLUMNS,
            None,
            [note] if constant else [],
        )
    return parts


def side_by_side(parts: Mapping[str, Part]) -> Part:
    """All modalities as one, in the order of their names."""
    if len(parts) == 1:
        (only,) = parts.values()
        return replace(only, regions=FeatureGroups.joined(dict.fromkeys(parts, only.regions)))
    parts = dict(sorted(parts.items()))
    each = list(parts.values())
    common = [note for note in each[0].notes if all(note in own.notes for own in each)]
    atlases = dict.fromkeys(own.atlas_name for own in each if own.atlas_name)
    digests = sorted({own.atlas_digest for own in each if own.atlas_digest})
    return Part(
        X=np.hstack([own.X for own in each]),
        regions=FeatureGroups.joined({name: own.regions for name, own in parts.items()}),
        space=ModalitySpace.of({name: own.space for name, own in parts.items()}, tuple(own.X.shape[1] for own in each)),
        atlas_name=joined(atlases) or None,
        atlas_digest="".join(digests) or None,
        notes=common
        + [note.prefixed(f"{name}: ") for name, own in parts.items() for note in own.notes if note not in common],
        mask_source=next((own.mask_source for own in each if own.mask_source), None),
        files=[file for own in each for file in own.files],
        digests={name: digest for own in each for name, digest in own.digests.items()},
    )


def _mask_paths(design: Design, settings: DataSettings) -> list[Path]:
    if settings.mask is None:
        return design.masks
    return [] if settings.mask.lower() == "none" else [Path(settings.mask)]


def _region_notes(regions: FeatureGroups, names: dict[int, str]) -> list[Note]:
    notes = []
    if names and regions.labels[0] == 0:
        text = (
            f"{regions.sizes[0]:,} of {regions.n_distinct:,} voxels lie in no region. They form the row Unlabelled, "
            "which MKL and the region test leave out."
        )
        notes.append(Note("unlabelled", text))
    if lost := [names[label] for label in sorted(names.keys() - set(regions.labels.tolist()))]:
        notes.append(Note("regions-lost", f"{len(lost)} regions have no data and were left out: {listed(lost, 200)}."))
    return notes


def _varying(X: Floats, among: Bools) -> Bools:
    varying: Bools = among & (np.fmax.reduce(X) > np.fmin.reduce(X))
    if not varying.any():
        raise InputError("No voxel varies between the samples, and no other feature. Check the data and any mask.")
    return varying


def _for_vertices(note: Note) -> Note:
    """Vertices are read as voxels are."""
    return replace(note, text=note.text.replace("voxels", "vertices")) if note.code in _ON_VOXELS else note
