"""Connectomes. Each region's features are its connections, so every connection is in two regions."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from ...base.arrays import Bools, Floats, Ints, one_hot
from ...base.errors import InputError, counted, listed
from ...base.limits import MAX_NODES, require_memory
from ...base.notes import Note
from ...base.progress import Progress
from ...base.workers import one_blas_thread
from ..connectomes import connections
from ..connectomes.measures import regions_of_matrix, regions_of_series, usable_scans
from ..connectomes.naming import match_columns
from ..coverage import fill_with_means
from ..feature_groups import FeatureGroups
from ..layouts.connectome_design import connectome_design
from ..layouts.design import RestingScan, StoredBlock
from ..sampling.odd_maps import offer_to_drop
from ..sampling.selection import Selection
from ..spaces.connectome import ConnectomeSpace, Nodes
from .connectome_readers import BlockReader, Reader, ScanReader
from .kind import ChosenSamples, InputKind
from .modality import Modality, varying_features

MIN_SCANS = 20
_LENGTH_LEVEL = 0.01

_STEPS = {
    "correlation": "A connection was the Fisher z of the correlation between two regions' series.",
    "partial": "A connection was the partial correlation of two regions, from the covariance of z-scored series.",
    "tangent": "Connections were the tangent embedding of the covariance of each sample's z-scored series.",
    "as-given": "The matrices' values were used as they were given.",
}


@dataclass(frozen=True)
class ConnectomePlan:
    """Connectomes whose regions are known, from the atlas or from their first few files."""

    samples: ChosenSamples
    reader: Reader

    @property
    def region_names(self) -> list[str]:
        return list(self.reader.regions.nodes.names)

    def read(self, progress: Progress) -> Modality:
        reader, settings, names = self.reader, self.samples.settings, self.reader.sample_names
        blocks = self._read_all(progress.part(0, 0.7))
        progress(0.7, "Computing the connections")
        measure: str = settings.connectivity or "correlation"
        if reader.are_matrices:
            is_fixed = self.samples.trained_space is not None
            measure = connections.measure_of_matrices(blocks, names, settings.connectivity, is_fixed)
        with one_blas_thread():
            trained = self.samples.trained_space
            if isinstance(trained, ConnectomeSpace):
                modality = self._as_trained(blocks, trained)
            else:
                modality = self._for_training(blocks, measure)
        notes = [
            *reader.regions.notes,
            *reader.notes(blocks),
            *modality.notes,
            Note("processing", _STEPS[measure], "step"),
        ]
        return replace(
            modality, notes=notes, files=[*reader.files, *reader.regions.files], digests=reader.digests(blocks)
        )

    def _read_all(self, progress: Progress) -> list[Floats]:
        names, blocks = self.reader.sample_names, []
        for number in range(len(names)):
            progress(number / len(names), f"Reading file {number + 1} of {len(names)}")
            blocks.append(self.reader.read(number))
            if not number:
                _require_room(len(names), blocks[0], self.samples.settings.connectivity == "tangent")
        if self.reader.are_matrices:
            return blocks
        blocks = list(map(usable_scans, blocks))
        if short := {name: len(series) for name, series in zip(names, blocks, strict=True) if len(series) < MIN_SCANS}:
            remedy, leave_out = offer_to_drop(list(short))
            counts = listed((f"{name} has {count}" for name, count in short.items()), 4)
            raise InputError(
                f"A series needs {MIN_SCANS} usable scans to estimate connections, and {counts}. {remedy}", leave_out
            )
        return blocks

    def _for_training(self, blocks: list[Floats], measure: str) -> Modality:
        reader, settings, nodes = self.reader, self.samples.settings, self.reader.regions.nodes
        is_present = np.array(list(map(regions_of_matrix if reader.are_matrices else regions_of_series, blocks)))
        coverage = connections.cover(is_present, nodes.names, reader.sample_names, settings)
        found = self._connections([blocks[row] for row in coverage.samples], coverage.regions, measure)

        is_used, notes = np.ones(found.values.shape[1], bool), list(coverage.notes)
        if found.covariances is None and not self.samples.keep_constant:
            names = [reader.sample_names[row] for row in coverage.samples]
            is_complete, gap_notes = connections.complete_connections(found.values, names, settings)
            is_used = varying_features(found.values, is_complete)
            notes += gap_notes if reader.are_matrices else []
        if n_unused := int((~is_used).sum()):
            notes.append(Note("voxels", f"Left out {counted(n_unused, 'connection')} that are constant or incomplete."))
        if measure in ("partial", "tangent"):
            notes += _length_warning(np.array(list(map(len, blocks))), self.samples.selection, measure)
        fill_with_means(found.values)
        modality = _as_modality(found, nodes, coverage.regions, is_used, measure)
        return replace(modality, atlas_name=reader.regions.source, notes=notes, kept_samples=coverage.samples)

    def _as_trained(self, blocks: list[Floats], trained: ConnectomeSpace) -> Modality:
        """Compute connections among a model's own regions, since partial and tangent ones depend on all the others."""
        nodes = self.reader.regions.nodes
        headings = nodes.names if nodes.are_named and trained.nodes.are_named else tuple(map(str, nodes.labels))
        positions, notes = match_columns(headings, len(headings), trained.nodes, "the model")
        column_of = np.full(len(trained.nodes.names) + 1, -1)
        column_of[positions] = np.arange(len(positions))
        if empty := self._without_connections(blocks, column_of[trained.used]):
            remedy, leave_out = offer_to_drop(empty)
            raise InputError(f"{listed(empty, 4)} has no values for the model's regions. {remedy}", leave_out)
        found = self._connections(blocks, column_of[trained.used], trained.measure, trained.reference)
        is_missing = np.isnan(found.values)
        fill_with_means(found.values)
        modality = _as_modality(found, trained.nodes, trained.used, np.ones(is_missing.shape[1], bool), trained.measure)
        return replace(modality, gaps=is_missing[:, modality.regions.origins], notes=notes)

    def _without_connections(self, blocks: list[Floats], columns: Ints) -> list[str]:
        regions_of = regions_of_matrix if self.reader.are_matrices else regions_of_series
        counts = [regions_of(block)[columns[columns >= 0]].sum() for block in blocks]
        return [name for name, count in zip(self.reader.sample_names, counts, strict=True) if count < 2]

    def _connections(
        self, blocks: list[Floats], regions: Ints, measure: str, reference: Floats | None = None
    ) -> connections.Connections:
        if self.reader.are_matrices:
            return connections.of_matrices(blocks, regions, measure)
        return connections.of_series(blocks, regions, measure, reference, self.samples.workers)


def _as_modality(found: connections.Connections, nodes: Nodes, used: Ints, is_used: Bools, measure: str) -> Modality:
    """Give each region a column for each of its connections that `is_used`."""
    kept = np.flatnonzero(is_used)
    pairs = used[np.column_stack(np.triu_indices(len(used), 1))[kept]]
    ends, connection = np.vstack([pairs[:, ::-1], pairs]), np.tile(kept, 2)
    names = dict(zip(nodes.labels.tolist(), nodes.names, strict=True))
    regions, order = FeatureGroups.sort(nodes.labels[ends[:, 0]], names)
    is_placed = not np.isnan(nodes.centres[used]).all()
    return Modality(
        X=found.values.take(connection[order], axis=1),
        regions=replace(regions, origins=connection[order]),
        space=ConnectomeSpace(nodes, used, ends[order], measure, found.reference, mni=is_placed),
        atlas_name=None,
        atlas_digest=hashlib.sha256(repr(sorted(names.items())).encode()).hexdigest(),
        networks=nodes.networks,
        covariances=found.covariances,
    )


def _length_warning(lengths: Ints, selection: Selection, measure: str) -> list[Note]:
    """Warn if the series' lengths go with the target, by an F test. A shorter series is shrunk more."""
    coded = one_hot(selection.y) if selection.classes else selection.y[:, None]
    design = np.column_stack([np.ones(len(lengths)), coded])
    slopes, _, rank, _ = np.linalg.lstsq(design, lengths)
    if not np.ptp(lengths) or not 1 < rank < len(lengths):
        return []
    unexplained = min(np.var(lengths - design @ slopes) / np.var(lengths), 1)
    if special.betainc((len(lengths) - rank) / 2, (rank - 1) / 2, unexplained) > _LENGTH_LEVEL:
        return []
    text = (
        f"the number of usable scans goes with the target, and the {measure} measure depends on it, so that may be "
        "what the models see. Cut the series to one length, or use ⟦connectivity correlation⟧."
    )
    return [Note("series-length", text, "warning")]


def _require_room(n_samples: int, first: Floats, is_tangent: bool) -> None:
    n_regions = first.shape[1]
    if n_regions > MAX_NODES:
        raise InputError(f"The files have {n_regions:,} regions, and the limit for a connectome is {MAX_NODES:,}.")
    per_sample = first.nbytes + (14 if is_tangent else 8) * n_regions**2
    require_memory({"use an atlas of fewer regions, or fewer samples": float(n_samples * per_sample)})


def _plan_connectomes(samples: ChosenSamples) -> dict[str, ConnectomePlan]:
    if samples.design.connectomes is None:
        return {}
    recordings = [samples.design.connectomes.recordings[row] for row in samples.selection.first_row]
    scans = [each for each in recordings if isinstance(each, RestingScan)]
    blocks = [each for each in recordings if isinstance(each, StoredBlock)]
    return {"": ConnectomePlan(samples, ScanReader.of(scans, samples) if scans else BlockReader.of(blocks, samples))}


CONNECTOMES = InputKind((connectome_design,), _plan_connectomes, spaces=(ConnectomeSpace,))
