"""A result by modality, and by site or any other column."""

import numpy as np
import pandas as pd

from regionlens.core.evidence import LEVEL
from regionlens.core.reporting.breakdown import modality_sentences, subgroup_sentences, weight_readouts
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result

from .chart import IntervalChart, MarkedMatrix

_FIRST_REGIONS = 20


def modality_scores(result: Result[AnalysisSummary]) -> IntervalChart:
    table = result.table("modalities")
    alone = {
        name: table[[f"{name}_score", f"{name}_score_low", f"{name}_score_high"]] for name in result.summary.methods
    }
    return _beside_the_whole(
        result.summary,
        alone,
        labels=[*table["modality"], "All together"],
        title="Each modality alone",
        caption="Held-out scores in the same folds, with 95% intervals. The dotted line is chance.",
        finding=" ".join(modality_sentences(result)),
    )


def subgroup_scores(result: Result[AnalysisSummary]) -> dict[str, IntervalChart]:
    """Chart the score within each value of a column, for each such column."""
    if not result.has("subgroups"):
        return {}
    charts, sentences = {}, subgroup_sentences(result.summary)
    for column, rows in result.table("subgroups").groupby("column", sort=False):
        labels = [f"{row.subgroup} ({row.n_samples})" for row in rows.drop_duplicates("subgroup").itertuples()]
        within = {name: scores[["score", "interval_low", "interval_high"]] for name, scores in rows.groupby("method")}
        charts[column] = _beside_the_whole(
            result.summary,
            within,
            labels=[*labels, "Pooled"],
            title=f"The score in each {column}",
            caption="The same held-out predictions, scored within each value, with 95% intervals and the number of "
            f"samples. A model that only recognised the {column} would be at chance (dotted) in each, however high "
            "its pooled score.",
            finding=sentences.get(column, ""),
        )
    return charts


def regions_by_modality(result: Result[AnalysisSummary]) -> dict[str, MarkedMatrix]:
    """Chart the first kernel weights and the region test's z by region and modality, by their columns' names."""
    summary, charts = result.summary, {}
    for readout in weight_readouts(summary)[:1]:
        title = summary.readouts[readout].title
        charts[readout] = _by_modality(result, readout, title, value_name=f"{title}, %")
    if summary.has_test:
        charts["z"] = _by_modality(result, "z", "Region test, z", value_name="Region test, z")
    return charts


def _by_modality(result: Result[AnalysisSummary], column: str, title: str, value_name: str) -> MarkedMatrix:
    regions = result.table("regions").query("label > 0")
    values = regions.pivot_table(column, "name", "modality", "max", dropna=False, sort=False)
    p = regions.pivot_table("p_fwe", "name", "modality", "max", dropna=False, sort=False)
    first = values.max(axis=1).sort_values(ascending=False, kind="stable").index[:_FIRST_REGIONS]
    return MarkedMatrix(
        title=f"{title}, by modality",
        caption=f"The first {len(first)} regions. A dot marks a family-wise p ≤ {LEVEL:g} over all modalities. An "
        "empty cell is a region that the modality lacks.",
        values=values.loc[first],
        is_marked=p.reindex(first) <= LEVEL,
        column_name="Modality",
        value_name=value_name,
    )


def _beside_the_whole(
    summary: AnalysisSummary, parts: dict[str, pd.DataFrame], labels: list[str], title: str, caption: str, finding: str
) -> IntervalChart:
    """Chart each method's scores in `parts`, followed by its score over everything."""
    points = {
        method.title: np.vstack([parts[name], [method.score, *method.interval]])
        for name, method in summary.methods.items()
    }
    return IntervalChart(
        title=title,
        caption=caption,
        finding=finding,
        labels=labels,
        points=points,
        score_name=summary.first_method.score_title.capitalize(),
        in_percent=bool(summary.classes),
        chance=summary.first_method.chance,
    )
