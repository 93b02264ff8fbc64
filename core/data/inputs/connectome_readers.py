"""The two ways to a sample's series or matrix: from a file that holds it, or from a resting scan and an atlas."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, Self

import numpy as np

from ...base.arrays import Floats, divide
from ...base.errors import Answer, InputError, counted, listed
from ...base.notes import Note
from ...base.progress import SILENT
from ...settings import DataSettings, in_memory, names_a_file
from ..confirmations import require_confirmation
from ..connectomes.extraction import cleaned, region_means
from ..connectomes.naming import NamedRegions, name_columns, stated_regions
from ..connectomes.nuisance import nuisance_notes, without_nuisance
from ..connectomes.places import centres_of_parcels, placed_by, placed_by_names
from ..connectomes.shapes import Shape, are_like_bold
from ..feature_groups import FeatureGroups
from ..formats.fmriprep import load_nuisance
from ..formats.images import Image
from ..formats.orientation import require_sides
from ..layouts.connectome_files import NAMED_AS_SERIES
from ..layouts.design import RestingScan, StoredBlock
from ..spaces.connectome import ConnectomeSpace, Parcellation
from ..spaces.schaefer import N_SUBCORTICAL
from .anatomy import Anatomy, choose_anatomy
from .kind import ChosenSamples
from .surface_anatomy import SurfaceAnatomy, choose_surface_anatomy, match_to_scan

_FILES_TO_JUDGE = 16
_IN_MNI = Answer("The scans are in MNI space", {"space": "mni"})


class Reader(Protocol):
    @property
    def regions(self) -> NamedRegions: ...

    @property
    def sample_names(self) -> list[str]: ...

    @property
    def are_matrices(self) -> bool: ...

    @property
    def files(self) -> list[Path]: ...

    def read(self, number: int) -> Floats:
        """Read one sample's (scans, regions) series, or its matrix."""

    def notes(self, blocks: list[Floats]) -> list[Note]:
        """Say what was read and done, given all that `read` gave."""

    def digests(self, blocks: list[Floats]) -> dict[str, str]:
        """Give the checksums of whatever came from memory."""


@dataclass(frozen=True)
class BlockReader:
    """A reader of series or matrices, whose shape was judged by a few of them."""

    stored: list[StoredBlock]
    shape: Shape
    regions: NamedRegions
    settings: DataSettings

    @classmethod
    def of(cls, stored: list[StoredBlock], samples: ChosenSamples) -> Self:
        assert samples.design.connectomes is not None
        settings, trained = samples.settings, samples.trained_space
        atlas = samples.source.image(Path(settings.atlas or ""), settings) if names_a_file(settings.atlas) else None
        stated = stated_regions(settings, atlas, samples.source.region_names())
        known = stated.nodes if stated else trained.nodes if isinstance(trained, ConnectomeSpace) else None

        whole_blocks = {each.name: each.read() for each in stored[:: 1 + len(stored) // _FILES_TO_JUDGE]}
        blocks = {name: without_nuisance(block) for name, block in whole_blocks.items()}
        shape = Shape.of(blocks, len(known.names) if known else None)
        if not shape.are_matrices:
            _require_series({name: shape.conform(block, name) for name, block in blocks.items()}, settings)
        tables = [] if settings.atlas_labels else samples.design.connectomes.name_tables
        regions = name_columns(shape.headings, shape.n_regions, stated, tables)
        regions = replace(regions, notes=[*nuisance_notes(next(iter(whole_blocks.values()))), *regions.notes])
        parcels = next(iter(blocks.values())).parcels
        if parcels is not None and np.isnan(regions.nodes.centres).all():
            regions = replace(regions, nodes=replace(regions.nodes, centres=centres_of_parcels(parcels)))
        return cls(stored, shape, regions, settings)

    @property
    def sample_names(self) -> list[str]:
        return [each.name for each in self.stored]

    @property
    def are_matrices(self) -> bool:
        return self.shape.are_matrices

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(each.path for each in self.stored if each.path))

    def read(self, number: int) -> Floats:
        return self.shape.conform(without_nuisance(self.stored[number].read()), self.stored[number].name)

    def notes(self, blocks: list[Floats]) -> list[Note]:
        notes = []
        if self.regions.source.endswith("+tian") and not self.shape.headings:
            notes += _order_notes(blocks, self.are_matrices, self.settings)
        if not self.regions.nodes.are_named:
            text = (
                "The regions go by number. To name and draw them, give their ⟦atlas⟧, or a table with ⟦atlas_labels⟧."
            )
            notes.append(Note("region-names", text, "info" if self.settings.predicts_unlabelled else "notice"))
        if self.are_matrices:
            return notes
        return [*notes, _length_note(blocks, "The series were not cleaned any further.")]

    def digests(self, blocks: list[Floats]) -> dict[str, str]:
        if self.files:
            return {}
        digest = hashlib.sha256()
        for block in blocks:
            digest.update(np.ascontiguousarray(block).data)
        return {in_memory("data"): digest.hexdigest()}


@dataclass(frozen=True)
class ScanReader:
    """A reader of resting scans, which averages each region and cleans its series."""

    scans: list[RestingScan]
    regions: NamedRegions
    strategy: str
    samples: ChosenSamples
    are_matrices = False

    @classmethod
    def of(cls, scans: list[RestingScan], samples: ChosenSamples) -> Self:
        settings, images = samples.settings, [scan.image for scan in scans]
        if settings.connectivity == "as-given":
            raise InputError("⟦connectivity as-given⟧ is for matrices, and these are scans. Choose another.")
        if len({bool(image.surface) for image in images}) > 1:
            raise InputError("Some scans are volumes and some are on a surface. Choose one kind with ⟦files⟧.")
        strategy = settings.denoise or ("simple" if any(scan.confounds for scan in scans) else "none")
        if strategy != "none" and (lacking := [scan.name for scan in scans if not scan.confounds]):
            raise InputError(
                f"{listed(lacking, 4)} has no fMRIPrep confounds file (desc-confounds_timeseries.tsv), which the "
                f"'{strategy}' strategy needs. Put it beside the image, or use ⟦denoise none⟧."
            )
        trained = samples.trained_space
        regions = (
            _regions_of_model(trained, images, settings)
            if isinstance(trained, ConnectomeSpace)
            else _regions_of_atlas(images, samples)
        )
        notes = require_sides([(image.path, image.sides) for image in images], settings.orientation)
        return cls(scans, replace(regions, notes=regions.notes + notes), strategy, samples)

    @property
    def sample_names(self) -> list[str]:
        return [scan.name for scan in self.scans]

    @property
    def files(self) -> list[Path]:
        confounds = [scan.confounds for scan in self.scans if self.strategy != "none"]
        others = dict.fromkeys(filter(None, [*confounds, *map(self._mask_path, self.scans)]))
        return [*(file for scan in self.scans for file in scan.image.files), *filter(Path.is_file, others)]

    def read(self, number: int) -> Floats:
        scan, nodes = self.scans[number], self.regions.nodes
        assert nodes.parcellation is not None
        if scan.image.n_volumes == 1:
            raise InputError(f"{scan.name} is one volume, and ⟦connectivity⟧ needs a 4D scan of each person.")
        path = self._mask_path(scan)
        mask = self.samples.source.image(path, self.samples.settings) if path else None
        if mask and scan.image.surface:
            mask = match_to_scan(mask, scan.image, "mask")
        means = region_means(scan.image, mask, nodes.parcellation)
        series = np.full((len(means), len(nodes.labels)), np.nan)
        column_of = {label: column for column, label in enumerate(nodes.parcellation.regions.labels.tolist())}
        for position, label in enumerate(nodes.labels.tolist()):
            series[:, position] = means[:, column_of[label]] if label in column_of else np.nan
        if scan.confounds is None or self.strategy == "none":
            return cleaned(series, scan.name, None)
        return cleaned(series, scan.name, load_nuisance(scan.confounds, len(series), self.strategy))

    def notes(self, blocks: list[Floats]) -> list[Note]:
        cleaning = "Each was the mean of its region, detrended and z-scored."
        if self.strategy != "none":
            n_dropped = sum(scan.image.n_volumes for scan in self.scans) - sum(map(len, blocks))
            cleaning += (
                f" fMRIPrep's confounds were taken off by nilearn's '{self.strategy}' strategy, which dropped "
                f"{counted(n_dropped, 'scan')}."
            )
        return [_length_note(blocks, cleaning)]

    def digests(self, blocks: list[Floats]) -> dict[str, str]:
        return {scan.name: scan.image.digest for scan in self.scans if scan.image.digest}

    def _mask_path(self, scan: RestingScan) -> Path | None:
        chosen = self.samples.settings.mask
        if chosen is not None:
            return None if chosen.lower() == "none" else Path(chosen)
        return None if scan.image.surface else scan.mask or next(iter(self.samples.design.masks), None)


def _regions_of_atlas(images: list[Image], samples: ChosenSamples) -> NamedRegions:
    """Lay the settings' atlas on the first scan's grid or mesh."""
    first, settings = images[0], samples.settings
    anatomy: Anatomy | SurfaceAnatomy
    anatomy = (
        choose_surface_anatomy(first, settings)
        if first.surface
        else choose_anatomy(images, None, settings, samples.source)
    )
    if not anatomy.region_names:
        raise InputError(
            "Connections between regions need an ⟦atlas⟧. If the scans are volumes in MNI space, ⟦space mni⟧ gives "
            "AAL, and ⟦atlas schaefer-100⟧ suits those, fsaverage5 and fsLR.",
            *([Answer("Use Schaefer's 100 parcels", {"atlas": "schaefer-100"})] if first.surface else [_IN_MNI]),
        )
    in_mni = isinstance(anatomy, Anatomy) and anatomy.mni
    if not (in_mni or first.surface or all(image.grid.same_as(first.grid) for image in images)):
        raise InputError("The scans have different grids, so one atlas cannot fit them all. Bring them to MNI space.")
    labelled = anatomy.label_features(np.zeros(first.grid.shape, np.float32), first, np.arange(first.grid.size), SILENT)
    in_region = np.flatnonzero(labelled.labels > 0)
    groups, order = FeatureGroups.sort(labelled.labels[in_region], labelled.names)
    parcellation = Parcellation(labelled.space.select_features(in_region[order]), groups)
    nodes = placed_by(parcellation, dict(sorted(labelled.names.items())), anatomy.networks)
    notes: list[Note] = []
    if np.isnan(nodes.centres).all():
        placed, notes = placed_by_names(nodes)
        nodes = replace(nodes, centres=placed.centres)
    files = [*(file for image in anatomy.images for file in image.files), *anatomy.files]
    notes += [note for note in anatomy.notes + labelled.notes if note.code != "mesh"]
    return NamedRegions(nodes, anatomy.atlas_name or "", files, notes)


def _regions_of_model(trained: ConnectomeSpace, images: list[Image], settings: DataSettings) -> NamedRegions:
    parcellation = trained.nodes.parcellation
    if parcellation is None:
        raise InputError(
            "The model was trained with no atlas, so it cannot read scans. Give the series of its regions."
        )
    if parcellation.space.mni and not (settings.space == "mni" or all(image.says_mni for image in images)):
        raise InputError(
            "The model's atlas is in MNI space. If the new scans are too, say so with ⟦space mni⟧.", _IN_MNI
        )
    return NamedRegions(trained.nodes, "the model")


def _require_series(series: dict[str, Floats], settings: DataSettings) -> None:
    """Ask before any table of numbers is taken for a series, unless its name or its values show that it is one."""
    name, first = next(iter(series.items()))
    if settings.connectivity == "as-given":
        raise InputError(f"Only square matrices can be used as they are given, and {name} has the shape {first.shape}.")
    if not (settings.connectivity or NAMED_AS_SERIES.search(name) or are_like_bold(list(series.values()))):
        raise InputError(
            f"{name} is no square matrix, and its rows do not follow each other as scans do. If each file is a series "
            f"of {first.shape[1]} regions, say so with ⟦connectivity correlation⟧.",
            Answer("They are series of regions", {"connectivity": "correlation"}),
        )


def _length_note(series: list[Floats], cleaning: str) -> Note:
    shortest, longest = min(map(len, series)), max(map(len, series))
    lengths = f"{shortest:,}" if shortest == longest else f"{shortest:,} to {longest:,}"
    return Note("processing", f"Each region's series had {lengths} usable scans. {cleaning}", "step")


def _order_notes(blocks: list[Floats], are_matrices: bool, settings: DataSettings) -> list[Note]:
    """Ask if Tian's regions seem to come last, as people often put them, and not first as the atlas has them.

    They are eight on the right and then the same on the left, and each goes with its twin more than with the others.
    """
    n_twins = N_SUBCORTICAL // 2

    def twins_excess(columns: slice) -> float:
        excesses = []
        for block in blocks[:: 1 + len(blocks) // _FILES_TO_JUDGE]:
            values = np.nan_to_num(block[columns, columns] if are_matrices else block[:, columns])
            if not are_matrices:
                standardised = divide(values - values.mean(axis=0), values.std(axis=0))
                values = standardised.T @ standardised
            across = values[:n_twins, n_twins:]
            excesses.append((across.diagonal().mean() - across.mean()) / (across.std() or 1))
        return float(np.mean(excesses))

    if twins_excess(slice(-N_SUBCORTICAL, None)) < max(twins_excess(slice(N_SUBCORTICAL)), 0) + 0.5:
        return []
    finding = f"The atlas has its {N_SUBCORTICAL} subcortical regions first, but in these files they seem to come last."
    return [
        require_confirmation(settings, "names", finding, "List the names in the files' order, with ⟦atlas_labels⟧.")
    ]
