"""A result by modality and by site, in tables and sentences."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..base.arrays import Floats
from ..base.errors import joined
from ..evidence import LEVEL
from ..results.analysis_summary import AnalysisSummary, MethodSummary
from ..results.result import Result

_FIRST_REGIONS = 20


@dataclass(frozen=True)
class ScoreSet:
    """The scores of some parts, and last that of the whole."""

    labels: list[str]
    points: dict[str, Floats]  # a method's title → (labels, 3) its scores, with the ends of their intervals


def modality_set(result: Result[AnalysisSummary]) -> ScoreSet:
    table, methods = result.table("modalities"), result.summary.methods
    alone = {name: table[[f"{name}_score", f"{name}_score_low", f"{name}_score_high"]] for name in methods}
    return _score_set([*table["modality"], "All together"], alone, methods)


def subgroup_sets(result: Result[AnalysisSummary]) -> dict[str, ScoreSet]:
    """By column."""
    sets, methods = {}, result.summary.methods
    for column, scores in result.table("subgroups").groupby("column", sort=False) if result.has("subgroups") else ():
        labels = [f"{row.subgroup} ({row.n_samples})" for row in scores.drop_duplicates("subgroup").itertuples()]
        within = {name: own[["score", "interval_low", "interval_high"]] for name, own in scores.groupby("method")}
        sets[column] = _score_set([*labels, "Pooled"], within, methods)
    return sets


def matrix_legends(result: Result[AnalysisSummary]) -> dict[str, str]:
    """The columns that are worth showing by region and modality."""
    legends = {name: f"{result.summary.readouts[name].title}, %" for name in weight_readouts(result.summary)[:1]}
    return legends | ({"z": "Region test, z"} if result.summary.has_test else {})


def modality_sentences(result: Result[AnalysisSummary]) -> list[str]:
    summary = result.summary
    sentences = [combination_sentence(method) for method in summary.methods.values()]
    for name in weight_readouts(summary):
        shares = result.table("modalities").sort_values(name, ascending=False)
        weights = joined(f"{row[name]:.0f}% to {row['modality']}" for _, row in shares.iterrows())
        sentences.append(f"{summary.methods[summary.readouts[name].method].title} gave {weights}.")
    return list(filter(None, sentences))


def weight_readouts(summary: AnalysisSummary) -> list[str]:
    """Those that weigh kernels, and so modalities."""
    return [name for name, own in summary.readouts.items() if own.sparse and summary.modalities]


def combination_sentence(method: MethodSummary) -> str | None:
    if not (best := method.best_modality):
        return None
    low, high = best.interval
    verdict = "beat" if low > 0 else "did worse than" if high < 0 else "did not clearly differ from"
    value, *ends = map(method.format_difference, (best.difference, low, high))
    return (
        f"For {method.title}, the combination {verdict} the best single modality, {best.name} "
        f"({method.format(method.score)} against {method.format(best.score)}; paired difference {value}, 95% interval "
        f"{' to '.join(ends)})."
    )


def subgroup_sentences(summary: AnalysisSummary) -> dict[str, str]:
    """By column."""
    methods, sentences = list(summary.methods.values()), {}
    for column in dict.fromkeys(column for method in methods for column in method.within):
        scores = joined(
            f"{own.format(own.within[column])} for {own.title} (pooled {own.format(own.score)})" for own in methods
        )
        sentences[column] = f"Within each {column}, the mean {methods[0].score_name} was {scores}."
    return sentences


def region_by_modality(result: Result[AnalysisSummary], column: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """(regions, modalities) of one column of the regions' table, and which are supported. The largest come first."""
    regions = result.table("regions").query("label > 0")
    values, p = (
        regions.pivot_table(own, "name", "modality", "max", dropna=False, sort=False) for own in (column, "p_fwe")
    )
    first = values.max(axis=1).sort_values(ascending=False, kind="stable").index[:_FIRST_REGIONS]
    return values.loc[first], p.reindex(first) <= LEVEL


def _score_set(labels: list[str], parts: dict[str, pd.DataFrame], methods: Mapping[str, MethodSummary]) -> ScoreSet:
    return ScoreSet(
        labels, {own.title: np.vstack([parts[name], [own.score, *own.interval]]) for name, own in methods.items()}
    )
