"""Networks, pairs of networks and single connections, as parts of a result; and a result as seen by its networks."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.analyse import Analysis
from ..analysis.connections import FeatureEffects, Motion
from ..analysis.networks import PAIR_MARK, Wholes
from ..base.messages import option
from ..base.notes import Note
from ..data.formats.cells import name_key
from ..data.spaces.connectome import ConnectomeSpace
from ..data.spaces.plain_names import plain_network
from ..data.spaces.space import Files
from ..evidence import LEVEL
from .analysis_summary import AnalysisSummary, MotionSummary, PairsSummary
from .null_files import NETWORK_NULLS, REGION_NULLS, null_image
from .result import Result, S
from .summarise import summarise_method
from .tables import PLACE_COLUMNS, evidence_columns, fold_tables, map_names, readout_columns, region_columns


def with_networks(result: Result[AnalysisSummary], analysis: Analysis, networks: Wholes) -> Result[AnalysisSummary]:
    dataset = replace(analysis.dataset, regions=networks.groups)
    scores, expected_ranks = readout_columns(_by_method(analysis, networks), networks.groups)
    table = region_columns(dataset).assign(name=list(map(plain_network, networks.groups.names)))
    keys = ["network", *table.columns.intersection(["modality"])]
    table = table.rename(columns={"region": "network"})
    table = table.join(result.table("regions").groupby(keys).size().rename("n_regions"), on=keys)
    table = table.assign(
        voxels=networks.groups.sizes, **scores, **evidence_columns(networks.test) | networks.statistics
    )
    table = table.assign(**expected_ranks)[["network", *table.columns.drop("network"), *expected_ranks]]
    folds = pd.concat(
        each for name, ranking in networks.rankings.items() for each in fold_tables(dataset, name, ranking)
    )
    tables = {"networks": table, "network_folds": folds.rename(columns={"region": "network"}).reset_index(drop=True)}
    nulls = {NETWORK_NULLS[column]: null_image(null) for column, null in networks.test.nulls.items()}
    return replace(result, files=result.files | Files(tables, nulls))


def with_pairs(result: Result[AnalysisSummary], analysis: Analysis, pairs: Wholes) -> Result[AnalysisSummary]:
    first, _, second = zip(*(name.partition(PAIR_MARK) for name in pairs.groups.names), strict=True)
    scores, _ = readout_columns(_by_method(analysis, pairs), pairs.groups)
    table = pd.DataFrame({"network_a": first, "network_b": second, "connections": pairs.groups.sizes})
    table = table.assign(**scores, **evidence_columns(pairs.test) | pairs.statistics)
    dataset = replace(analysis.dataset, regions=pairs.groups)
    methods = {each.method.name: summarise_method(dataset, each, result.summary.is_transfer) for each in pairs.refitted}
    result = replace(result, files=result.files | Files({"network_pairs": table}))
    return result.with_summary(network_pairs=PairsSummary(methods=methods))


def with_connections(result: Result[S], analysis: Analysis, effects: FeatureEffects) -> Result[S]:
    """Add connections.tsv. A readout with a map for each class has a column for each."""
    dataset, space = analysis.dataset, analysis.dataset.space
    assert isinstance(space, ConnectomeSpace)
    table = space.connection_names().assign(mean_effect=effects.mean_effect, t=effects.t, p_fwe=effects.p)
    for method in analysis.methods:
        for readout, maps in method.maps.items():
            names = [f"{readout}_{name}" for name in map_names(dataset, len(maps))] if len(maps) > 1 else [readout]
            table = table.assign(**dict(zip(names, space.by_connection(maps), strict=True)))
    return replace(result, files=result.files | Files({"connections": table}))


def with_motion(result: Result[AnalysisSummary], motion: Motion) -> Result[AnalysisSummary]:
    """Record how head motion goes with the target, and warn if it follows it and was not taken off."""
    summary = result.summary
    is_confound = name_key(motion.column) in map(name_key, summary.settings.confounds)
    recorded, notes = MotionSummary(**asdict(motion), is_confound=is_confound), list(summary.notes)
    if recorded.needs_attention:
        text = (
            f"head motion ({motion.column}) goes with {summary.target}, and may be what the connections show. Take it "
            f"off with {option('confounds', motion.column)}."
        )
        notes.append(Note("motion", text, "warning"))
    return result.with_summary(motion=recorded, notes=notes)


def by_network(result: Result[S]) -> Result[S]:
    """View an analysis or a group with its networks in the place of its regions. Maps stay as they are."""
    summary: Any = result.summary
    tables = {"regions": _as_regions(result.table("networks"))}
    for name, of_networks in (("folds", "network_folds"), ("subject_regions", "subject_networks")):
        if result.has(of_networks):
            tables[name] = result.table(of_networks).rename(columns={"network": "region"})
    images = {
        REGION_NULLS[column]: result.files.images[name]
        for column, name in NETWORK_NULLS.items()
        if name in result.files.images
    }
    files = result.files.overlaid(Files(tables, images), hidden=("null_regions", "weight_path", "class_pairs"))
    changes = {"level": "network", "n_regions": len(tables["regions"]), "transfer": None, "published": None}
    if summary.region_test and summary.region_test.n_supported is not None:
        n_supported = int((tables["regions"]["p_fwe"] <= LEVEL).sum())
        changes["region_test"] = summary.region_test.model_copy(update={"n_supported": n_supported})
    return replace(result, files=files).with_summary(**changes)


def _as_regions(networks: pd.DataFrame) -> pd.DataFrame:
    return networks.rename(columns={"network": "region"}).assign(**dict.fromkeys(PLACE_COLUMNS, np.nan))


def _by_method(analysis: Analysis, wholes: Wholes) -> dict[str, dict[str, Any]]:
    return {each.method.name: {name: wholes.rankings[name] for name in each.rankings} for each in analysis.methods}
