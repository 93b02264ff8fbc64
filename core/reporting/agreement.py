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
from .rankings import RankedRegions

_SHARED_NAMES = 0.9  # small regions drop out of some subjects' masks


def atlas_numbers(results: Sequence[Result[AnalysisSummary]]) -> list[int]:
    """For each result, the position of the first one that has the same atlas."""
    numbers: list[int] = []
    for position, result in enumerate(results):
        same = (numbers[earlier] for earlier in range(position) if same_atlas(results[earlier], result))
        numbers.append(next(same, position))
    return numbers


def same_atlas(first: Result[AnalysisSummary], second: Result[AnalysisSummary]) -> bool:
    """By content: one label image, or subjects' own copies of one atlas. A file's name says nothing."""
    if first.summary.has_named_features or second.summary.has_named_features:
        return _same_table_regions(first, second)
    if _fingerprints(first.summary) & _fingerprints(second.summary):
        return True
    if first.summary.mni and second.summary.mni:
        return False
    ours, theirs = _named_labels(first), _named_labels(second)
    return bool(ours) and len(ours & theirs) >= _SHARED_NAMES * max(len(ours), len(theirs))


def agreements(rankings: list[RankedRegions]) -> Floats:
    """`rank_agreement` for each pair, over the regions that both have; NaN between different atlases."""
    atlases = atlas_numbers([ranked.result for ranked in rankings])
    matrix = np.full((len(rankings), len(rankings)), np.nan)
    for (i, a), (j, b) in itertools.product(enumerate(rankings), repeat=2):
        if atlases[i] == atlases[j]:
            both = side_by_side(a.result.summary, a.table, b.result.summary, b.table)
            matrix[i, j] = rank_agreement(both["score_first"].to_numpy(), both["score_second"].to_numpy())
    return matrix


def side_by_side(first: Summary, ours: pd.DataFrame, second: Summary, theirs: pd.DataFrame) -> pd.DataFrame:
    """The rows that two results' tables of one atlas's regions share. Columns end in _first and _second.

    Where either has several modalities, a region is matched only with itself in the same one.
    """
    keys = ["label"]
    if first.modalities or second.modalities:
        keys.append("modality")
        ours, theirs = (
            table if own.modalities else table.assign(modality=own.modality or "")
            for own, table in ((first, ours), (second, theirs))
        )
    return ours.query("label > 0").merge(theirs, on=keys, suffixes=("_first", "_second"))


def rank_agreement(first: Floats, second: Floats) -> float:
    """Kendall's τ-b: 1 for the same order and about 0 for unrelated ones, however many regions are tied at 0."""
    from scipy.stats import kendalltau  # slow to start

    return float(kendalltau(first, second).statistic) if len(first) > 1 else float("nan")


def _same_table_regions(first: Result[AnalysisSummary], second: Result[AnalysisSummary]) -> bool:
    """A table's regions go by their names. They must share some, and no label may stand for two."""
    both = side_by_side(first.summary, first.table("regions"), second.summary, second.table("regions"))
    return bool(len(both)) and both["region_first"].map(region_key).equals(both["region_second"].map(region_key))


def _fingerprints(summary: AnalysisSummary) -> set[str]:
    """Collect all that identifies the atlas: its name or its file's checksum, and any digest of its labels."""
    if not summary.atlas:
        return set()
    if names_a_file(summary.settings.atlas):
        file = PurePath(summary.settings.atlas or "").name
        known = {checksum for name, checksum in summary.inputs.items() if PurePath(name).name == file}
    else:
        known = {summary.atlas}
    return known | ({summary.atlas_digest} if summary.atlas_digest else set())


def has_real_names(result: Result[AnalysisSummary]) -> bool:
    """Not if its regions are only numbered, as 'Region 3' and 'ROI_3' are: with one stem, or one for each side."""
    return len({re.sub(r"\d+", "", name) for name in result.table("regions").query("label > 0")["region"]}) > 2


def _named_labels(result: Result[AnalysisSummary]) -> set[tuple[int, str]]:
    regions = result.table("regions").query("label > 0")
    return set(zip(regions["label"], regions["region"], strict=True)) if has_real_names(result) else set()
