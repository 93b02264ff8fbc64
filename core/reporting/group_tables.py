"""A group's tables, in the shapes that pages and figures show."""

import pandas as pd

from ..evidence import LEVEL
from ..results.group_summary import GroupSummary
from ..results.result import Result
from .findings import by_evidence
from .wording import evidence_text, p_text


def subject_scores(result: Result[GroupSummary], method: str) -> pd.DataFrame:
    """In the order of the subjects, with the headline as `score`."""
    rows = result.table("subjects").query("method == @method", local_dict={"method": method})
    return rows.assign(score=rows["balanced_accuracy" if result.summary.classes else "r"])


def regions_by_subject(result: Result[GroupSummary], count: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """(the first regions by evidence, subjects): each one's own z, and whether it passed without correction."""
    first, rows = by_evidence(result.table("regions")).head(count), result.table("subject_regions")

    def pivoted(column: str) -> pd.DataFrame:
        table = rows.pivot(index="label", columns="subject", values=column).astype(float)
        return table.reindex(index=first["label"], columns=result.summary.subjects).set_axis(first["name"])

    return pivoted("z"), pivoted("p_uncorrected") <= LEVEL


def mean_ranking(result: Result[GroupSummary], readout: str) -> pd.DataFrame:
    """The regions by their mean share, as `RankedRegions.table` has them.

    `selected` is the number of subjects whose model kept the region in at least half of their folds, if it is sparse.
    """
    regions, own = result.table("regions"), result.summary.readouts[readout]
    table = regions.assign(
        score=regions[readout],
        supported=regions["p_fwe"] <= LEVEL,
        p_text=regions["p_fwe"].map(p_text, na_action="ignore"),
        evidence=regions["p_fwe"].map(evidence_text, na_action="ignore"),
    )
    if own.sparse:
        table["selected"] = regions[f"{own.method}_selected_subjects"]
    table = table.dropna(subset="score").sort_values("score", ascending=False, kind="stable")
    return table.assign(rank=table["score"].rank(method="min", ascending=False))
