"""A group's tables, in the shapes that pages and figures show."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from ..evidence import LEVEL
from ..results.group_summary import GroupSummary
from ..results.result import Result
from .rankings import share_name
from .wording import evidence_text, p_text


def subject_scores(result: Result[GroupSummary], method: str) -> pd.DataFrame:
    """Select one method's row for each subject, and add its headline score as `score`."""
    rows = result.table("subjects").query("method == @method", local_dict={"method": method})
    return rows.assign(score=rows["balanced_accuracy" if result.summary.classes else "r"])


@dataclass(frozen=True)
class MeanRanking:
    """A group's readout, with as much of `RankedRegions` as it takes to set it beside others."""

    result: Result[GroupSummary]
    name: str

    @property
    def title(self) -> str:
        return f"{self.result.summary.readouts[self.name].title}, mean over subjects"

    @property
    def share_name(self) -> str:
        readout = self.result.summary.readouts[self.name]
        return share_name(readout, self.result.summary.methods[readout.method].title)

    @cached_property
    def table(self) -> pd.DataFrame:
        return mean_ranking(self.result, self.name)

    def top(self, count: int, only_supported: bool = False) -> pd.DataFrame:
        return self.table[(self.table["score"] > 0) & (self.table["supported"] | (not only_supported))].head(count)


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
