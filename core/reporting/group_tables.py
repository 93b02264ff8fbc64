"""A group's tables, in the shapes that pages and figures show."""

import pandas as pd

from ..evidence import LEVEL
from ..results.group_summary import GroupSummary
from ..results.result import Result
from .wording import evidence_text, p_text


def subject_scores(result: Result[GroupSummary], method: str) -> pd.DataFrame:
    """Select one method's row for each subject, and add its headline score as `score`."""
    rows = result.table("subjects").query("method == @method", local_dict={"method": method})
    return rows.assign(score=rows["balanced_accuracy" if result.summary.classes else "r"])


def mean_ranking(result: Result[GroupSummary], readout: str) -> pd.DataFrame:
    """Rank the regions by their mean share of a readout, with the columns that `RankedRegions.table` has.

    `selected` is the number of subjects whose model kept the region in at least half of their folds, if it is sparse.
    """
    regions, readout_summary = result.regions, result.summary.readouts[readout]
    table = regions.assign(
        score=regions[readout],
        supported=regions["p_fwe"] <= LEVEL,
        p_text=regions["p_fwe"].map(p_text, na_action="ignore"),
        evidence=regions["p_fwe"].map(evidence_text, na_action="ignore"),
    )
    if readout_summary.sparse:
        table["selected"] = regions[f"{readout_summary.method}_selected_subjects"]
    table = table.dropna(subset="score").sort_values("score", ascending=False, kind="stable")
    return table.assign(rank=table["score"].rank(method="min", ascending=False))
