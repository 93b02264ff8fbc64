"""A group's subjects, one by one."""

import numpy as np
import pandas as pd

from regionlens.core.evidence import LEVEL
from regionlens.core.reporting import group_wording
from regionlens.core.reporting.evidence import rank_by_evidence
from regionlens.core.reporting.group_tables import subject_scores
from regionlens.core.results.group_summary import GroupSummary
from regionlens.core.results.result import Result

from .chart import IntervalChart, MarkedMatrix

_FIRST_REGIONS = 20


def scores_by_subject(result: Result[GroupSummary]) -> IntervalChart:
    summary, points = result.summary, {}
    for name, method in summary.methods.items():
        by_subject = subject_scores(result, name)[["score", "interval_low", "interval_high"]]
        points[method.title] = np.vstack([by_subject, [method.mean, *method.interval]])
    return IntervalChart(
        title="Each subject's score",
        caption=f"Held-out scores for {group_wording.question(summary)}, and their mean, with 95% intervals. The "
        "dotted line is chance.",
        finding=" ".join(group_wording.score_sentence(summary, method) for method in summary.methods.values()),
        labels=[*summary.subjects, "Mean"],
        points=points,
        part_name="Subject",
        score_name=summary.score_kind.score_title.capitalize(),
        in_percent=bool(summary.classes),
        chance=next(iter(summary.methods.values())).chance,
    )


def regions_by_subject(result: Result[GroupSummary]) -> MarkedMatrix:
    first = rank_by_evidence(result.regions).head(_FIRST_REGIONS)

    def by_region_and_subject(column: str) -> pd.DataFrame:
        table = result.table("subject_regions").pivot(index="label", columns="subject", values=column).astype(float)
        return table.reindex(index=first["label"], columns=result.summary.subjects).set_axis(first["name"])

    return MarkedMatrix(
        title="Who has the information?",
        caption=f"Each subject's own z, with regions in order of evidence. A dot marks an uncorrected p ≤ {LEVEL:g} in "
        "that subject, which chance gives in one cell of 20. An empty cell is a region that the subject lacks.",
        values=by_region_and_subject("z"),
        is_marked=by_region_and_subject("p_uncorrected") <= LEVEL,
        column_name="Subject",
        value_name="Region test, z",
    )
