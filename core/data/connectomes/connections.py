"""All samples' connections as one array, once it is settled which regions and samples have too many gaps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...base.arrays import Bools, Floats, Ints
from ...base.errors import InputError, counted, listed
from ...base.notes import Note
from ...base.workers import Workers
from ...settings import DataSettings
from ..coverage import Gaps
from ..formats.arrays import MIN_REGIONS
from ..formats.cells import name_key
from ..layouts.design import SAMPLE
from ..tangent import Covariances
from .measures import fisher_z, from_series, holds_correlations, regions_of_matrix


@dataclass(frozen=True)
class Coverage:
    """The regions and samples that are used."""

    regions: Ints
    samples: Ints
    notes: list[Note]


@dataclass(frozen=True)
class Connections:
    values: Floats  # (samples, connections) the matrices' upper triangles, with NaN for a gap
    covariances: Covariances | None = None  # for the tangent embedding
    reference: Floats | None = None


def cover(is_present: Bools, names: Sequence[str], samples: Sequence[str], settings: DataSettings) -> Coverage:
    """Apply the rule of coverage to (samples, regions). A few regions that many lack go first, and then people."""
    set_aside = {name_key(entry.removesuffix("=other")) for entry in settings.feature_columns}
    if unknown := set_aside - set(map(name_key, names)):
        raise InputError(
            f"For connectomes, ⟦feature_columns⟧ only leaves out regions, as NAME=other. It has {listed(unknown)}."
        )
    is_used = np.array([name_key(name) not in set_aside for name in names])
    notes = []
    if not is_used.all():
        text = f"Left out {listed(np.array(names)[~is_used], 50)}, as was asked."
        notes.append(Note("regions-lost", text, "step"))

    def gaps_among(regions: Ints) -> Gaps:
        def leave_out(poor: list[str]) -> dict[str, list[str]]:
            return {"feature_columns": [f"{name}=other" for name in poor]}

        holders = [names[region] for region in regions]
        return Gaps(~is_present[:, regions].T, holders, "region", "sample", settings.confirm, leave_out)

    regions = np.flatnonzero(is_used)
    is_lost = gaps_among(regions).expendable | ~is_present[:, regions].any(axis=0)
    if is_lost.any():
        lost = [f"{names[region]} (in {(~is_present[:, region]).sum()})" for region in regions[is_lost]]
        text = f"Left out {counted(len(lost), 'region')} that many scans lack: {listed(lost, 50)}."
        notes.append(Note("regions-lost", text, "step"))
        regions = regions[~is_lost]
    if len(regions) < MIN_REGIONS:
        raise InputError(f"Only {counted(len(regions), 'region')} is left with values. Check the files and the atlas.")

    gaps = gaps_among(regions)
    notes += gaps.check()
    if dropped := [samples[row] for row in np.flatnonzero(~gaps.kept).tolist()]:
        text = f"Dropped {counted(len(dropped), 'sample')} in which a region lies outside the scan."
        notes.append(Note("dropped", text, "step", listed(dropped, 5)))
    return Coverage(regions, np.flatnonzero(gaps.kept), notes)


def measure_of_matrices(matrices: list[Floats], samples: Sequence[str], asked: str | None, is_fixed: bool) -> str:
    """Say whether matrices hold correlations, which become Fisher z, or are used as they are.

    `is_fixed` says that a trained model has asked for the measure, and not the user.
    """
    if asked in ("partial", "tangent"):
        otherwise = "" if is_fixed else ", or leave out ⟦connectivity⟧"
        raise InputError(
            f"The {asked} measure is computed from series, and {samples[0]} is a matrix. Give the series{otherwise}."
        )
    are_correlations = np.array([holds_correlations(matrix) for matrix in matrices])
    if asked == "as-given" or not (are_correlations.any() or asked):
        return "as-given"
    if not are_correlations.all():
        remedy = "Give matrices of one kind, or use them unchanged with ⟦connectivity as-given⟧."
        raise InputError(
            "Correlations lie within ±1 and have ones on the diagonal, but other values are in "
            f"{listed(np.array(samples)[~are_correlations], 4)}. "
            f"{'The model needs matrices of r, not of Fisher z, or else series.' if is_fixed else remedy}"
        )
    return "correlation"


def of_matrices(matrices: list[Floats], regions: Ints, measure: str) -> Connections:
    """Take the connections among some regions out of each matrix. Position −1 is a region that the files lack."""
    first, second = (regions[end] for end in np.triu_indices(len(regions), 1))
    values = np.empty((len(matrices), len(first)), np.float32)
    for row, matrix in enumerate(matrices):
        is_present = np.append(regions_of_matrix(matrix), False)
        values[row] = np.where(is_present[first] & is_present[second], matrix[first, second], np.nan)
    return Connections(fisher_z(values) if measure == "correlation" else values)


def of_series(
    series: list[Floats], regions: Ints, measure: str, reference: Floats | None, workers: Workers
) -> Connections:
    """Compute the connections among the same. A trained model brings the `reference` of its tangent embedding."""
    matrices = workers.map_in_threads(
        lambda each: from_series(np.where(regions >= 0, each[:, regions], 0), measure), series
    )
    first, second = np.triu_indices(len(regions), 1)
    if measure != "tangent":
        return Connections(
            np.fromiter((matrix[first, second] for matrix in matrices), (np.float32, len(first)), len(series))
        )

    covariances = Covariances.of(np.fromiter(matrices, (np.float32, (len(regions),) * 2), len(series)), workers)
    if reference is None:
        reference, values = covariances.learned_from(np.arange(len(series)), workers)
    else:
        values = covariances.embedded_at(reference)
    is_absent = np.isnan(covariances.matrices.diagonal(axis1=1, axis2=2))
    return Connections(np.where(is_absent[:, first] | is_absent[:, second], np.nan, values), covariances, reference)


def complete_connections(values: Floats, samples: Sequence[str], settings: DataSettings) -> tuple[Bools, list[Note]]:
    """Apply the rule of coverage to single connections, as a matrix may lack. Mark those that are kept."""

    def leave_out(poor: list[str]) -> dict[str, list[str]]:
        return {"drop": [f"{SAMPLE}={name}" for name in poor]}

    gaps = Gaps(np.isnan(values), samples, "matrix", "connection", settings.confirm, leave_out)
    return gaps.kept, gaps.check()
