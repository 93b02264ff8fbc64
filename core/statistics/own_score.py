"""Each region's own score: that of the first method on the region's features alone, in the same folds."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..base.arrays import Floats
from ..base.progress import Progress
from ..data.dataset import Dataset
from ..data.feature_groups import FeatureGroups
from ..evidence.performance import Performance, assess_performance
from ..fitting.crossval import Pipeline, cross_validate
from ..fitting.features import Features
from ..fitting.folds import Fold
from ..settings import ModelSettings
from .statistic import RegionStatistic, StatisticInputs

if TYPE_CHECKING:
    from ..results.analysis_summary import AnalysisSummary

NOT_ABOVE_CHANCE = "†"  # ends a cell whose score is not shown to be above chance


class OwnScore(RegionStatistic):
    column = "own_score"
    relative_time = 15

    def is_wanted(self, settings: ModelSettings) -> bool:
        return settings.own_scores

    def compute(self, inputs: StatisticInputs, progress: Progress) -> dict[str, Floats]:
        regions, shared = inputs.dataset.regions, (inputs.dataset, inputs.methods[0].pipeline, inputs.folds)
        rows = inputs.refit_for_each(_score_region, shared, regions.named.tolist(), progress, "Own scores")
        table = pd.DataFrame(rows, index=regions.named).reindex(range(len(regions)))
        return {name: table[name].to_numpy() for name in table}

    def title(self, summary: "AnalysisSummary") -> str:
        return f"Own {summary.first_method.score_name} (95% interval)"

    def caption(self, summary: "AnalysisSummary") -> str:
        whose = " They are the tested samples'." if summary.is_transfer else ""
        return (
            f"Own scores are those of {summary.first_method.title} on the region alone, with no correction for their "
            f"number.{whose} {NOT_ABOVE_CHANCE} is not shown to be above chance."
        )

    def definition(self, summary: "AnalysisSummary") -> str:
        features = summary.nouns.features
        return f"Each region's own score is that of the first model on its {features} alone, in the same folds."

    def text(self, summary: "AnalysisSummary", region: pd.Series) -> str:
        score, low, high = map(summary.first_method.format, region[["own_score", "own_score_low", "own_score_high"]])
        return f"{score} ({low} to {high})"

    def cells(self, summary: "AnalysisSummary", region: pd.Series) -> dict[str, str]:
        """Mark the score that decides whether it is above chance, which is the forced choice where there is one."""
        cells = super().cells(summary, region)
        deciding = self.title(summary)
        if "own_forced_choice" in region:
            deciding = "Own forced choice"
            cells[deciding] = f"{region['own_forced_choice']:.1%}"
        if not region["own_above_chance"]:
            cells[deciding] += f" {NOT_ABOVE_CHANCE}"
        return cells

    def fact(self, summary: "AnalysisSummary", region: pd.Series) -> tuple[str, str]:
        verdict = "" if region["own_above_chance"] else ", not shown to be above chance"
        return "Alone", f"{summary.first_method.title} {self.text(summary, region)}{verdict}"


def _score_region(shared: tuple[Dataset, Pipeline, list[Fold]], position: int) -> dict[str, float]:
    """Cross-validate on one region's features, and give its row of the table."""
    dataset, pipeline, folds = shared
    features = region_features(dataset.X, dataset.regions, position)
    validation = cross_validate(features, dataset.targets, pipeline, folds)
    return own_score_row(assess_performance(validation, pipeline.seed))


def region_features(X: Floats, regions: FeatureGroups, position: int) -> Features:
    """Take one region's columns of (samples, features) as features of their own."""
    values = np.ascontiguousarray(X[:, regions.columns(position)])
    alone = FeatureGroups.single_group(values.shape[1], is_tabular=regions.tabular_groups[position])
    origins = None if regions.origins is None else regions.origins[regions.columns(position)]
    return Features(values, replace(alone, origins=origins))


def own_score_row(performance: Performance) -> dict[str, float]:
    """Give one region's cells of regions.tsv."""

    low, high = performance.interval
    row = {"own_score": performance.score, "own_score_low": low, "own_score_high": high}
    if performance.forced_choice:
        row["own_forced_choice"] = performance.forced_choice.score
    row["own_above_chance"] = float(performance.above_chance)
    return row
