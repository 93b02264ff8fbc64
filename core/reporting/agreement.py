"""Whether results share an atlas, and how far their rankings of its regions agree."""

import itertools
import re
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
import pandas as pd

from ..base.arrays import Floats
from ..data.spaces.table import region_key
from ..results.analysis_summary import AnalysisSummary
from ..results.result import Result
from ..results.summary import Summary
from ..settings import names_a_file
from .group_tables import MeanRanking
from .rankings import RankedRegions

_SHARED_NAMES = 0.9  # small regions drop out of some subjects' masks


def atlas_numbers(results: Sequence[Result[AnalysisSummary]]) -> list[int]:
    """Give each result the position of the first one that has the same atlas."""
    numbers: list[int] = []
    for position, result in enumerate(results):
        same = (numbers[earlier] for earlier in range(position) if same_atlas(results[earlier], result))
        numbers.append(next(same, position))
    return numbers


def same_atlas(first: Result[AnalysisSummary], second: Result[AnalysisSummary]) -> bool:
    """Say whether two results have one atlas: the same label image, or subjects' own copies of one.

    This goes by content. A file's name says nothing.
    """
    has_connectomes = first.summary.connectivity or second.summary.connectivity
    if has_connectomes and not (has_real_names(first) and has_real_names(second)):
        return first.summary.atlas_digest == second.summary.atlas_digest
    if has_connectomes or first.summary.has_named_features or second.summary.has_named_features:
        return _same_table_regions(first, second)
    if _fingerprints(first.summary) & _fingerprints(second.summary):
        return True
    if first.summary.mni and second.summary.mni:
        return False
    first_labels, second_labels = _named_labels(first), _named_labels(second)
    return bool(first_labels) and len(first_labels & second_labels) >= _SHARED_NAMES * max(
        len(first_labels), len(second_labels)
    )


def agreement_matrix(rankings: Sequence[RankedRegions | MeanRanking], atlases: Sequence[int]) -> Floats:
    """Compute `rank_agreement` for each pair, over the regions that both have. NaN where `atlases` differ."""
    matrix = np.full((len(rankings), len(rankings)), np.nan)
    for (row, first), (column, second) in itertools.product(enumerate(rankings), repeat=2):
        if atlases[row] == atlases[column]:
            both = merge_region_tables(first.result.summary, first.table, second.result.summary, second.table)
            matrix[row, column] = rank_agreement(both["score_first"].to_numpy(), both["score_second"].to_numpy())
    return matrix


def merge_region_tables(
    first: Summary, first_table: pd.DataFrame, second: Summary, second_table: pd.DataFrame
) -> pd.DataFrame:
    """Merge two results' tables of one atlas's regions, keeping the rows they share. Columns end in _first and _second.

    Where either has several modalities, a region is matched only with itself in the same one.
    """
    keys = ["label"]
    if first.modalities or second.modalities:
        keys.append("modality")
        if not first.modalities:
            first_table = first_table.assign(modality=first.modality or "")
        if not second.modalities:
            second_table = second_table.assign(modality=second.modality or "")
    return first_table.query("label > 0").merge(second_table, on=keys, suffixes=("_first", "_second"))


def rank_agreement(first: Floats, second: Floats) -> float:
    """Compute Kendall's τ-b: 1 for the same order and about 0 for unrelated ones, however many regions tie at 0."""
    from scipy.stats import kendalltau  # slow to start

    return float(kendalltau(first, second).statistic) if len(first) > 1 else float("nan")


def _same_table_regions(first: Result[AnalysisSummary], second: Result[AnalysisSummary]) -> bool:
    """Say whether two results share some regions by name, as tables do, and no label stands for two regions."""
    both = merge_region_tables(first.summary, first.table("regions"), second.summary, second.table("regions"))
    return bool(len(both)) and both["region_first"].map(region_key).equals(both["region_second"].map(region_key))


def _fingerprints(summary: AnalysisSummary) -> set[str]:
    """Collect all that identifies the atlas: its name or its file's checksum, and any digest of its labels."""
    if not summary.atlas:
        return set()
    if names_a_file(summary.settings.atlas):
        file = PurePath(summary.settings.atlas or "").name
        fingerprints = {checksum for name, checksum in summary.inputs.items() if PurePath(name).name == file}
    else:
        fingerprints = {summary.atlas}
    if summary.atlas_digest:
        fingerprints.add(summary.atlas_digest)
    return fingerprints


def has_real_names(result: Result[AnalysisSummary]) -> bool:
    """Say whether the regions have names, and not only numbers after one stem or one for each side, as in 'ROI_3'."""
    codes = result.table("regions").query("label > 0")["region"]
    stems = {re.sub(r"\d+", "", code) for code in codes}
    return len(stems) > 2


def _named_labels(result: Result[AnalysisSummary]) -> set[tuple[int, str]]:
    """Pair each region's label with its name. Empty if the regions are only numbered."""
    regions = result.table("regions").query("label > 0")
    return set(zip(regions["label"], regions["region"], strict=True)) if has_real_names(result) else set()
