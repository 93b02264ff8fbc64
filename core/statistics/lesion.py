"""Lesions: how much of its score the first method loses when it is fitted again without a region, in the same folds."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..base.arrays import Array, Floats, Ints
from ..base.progress import Progress
from ..data.targets import Targets
from ..evidence import LEVEL
from ..evidence.intervals import paired_differences
from ..fitting.crossval import Pipeline, cross_validate
from ..fitting.features import Features
from ..fitting.folds import Fold
from ..fitting.lesioned import Lesioned
from ..settings import ModelSettings
from .statistic import RegionStatistic, StatisticInputs

if TYPE_CHECKING:
    from ..results.analysis_summary import AnalysisSummary

NEEDED, REDUNDANT, CANCELS, UNUSED = CASES = "needed", "redundant", "used only to cancel noise", "unused"
COLUMNS = ["lesion_drop", "lesion_drop_low", "lesion_drop_high"]


class Lesion(RegionStatistic):
    column = "lesion_drop"
    relative_time = 15

    def is_wanted(self, settings: ModelSettings) -> bool:
        return settings.lesions

    def compute(self, inputs: StatisticInputs, progress: Progress) -> dict[str, Floats]:
        regions = inputs.dataset.regions
        drops = pd.DataFrame(lesion_drops(inputs, list(regions.named[:, None]), progress), regions.named)
        return {name: column.to_numpy() for name, column in drops.reindex(range(len(regions))).items()}

    def title(self, summary: "AnalysisSummary") -> str:
        return f"Lost without it, {'points' if summary.classes else 'r'} (95% interval)"

    def caption(self, summary: "AnalysisSummary") -> str:
        return f"What is lost is {summary.first_method.title}'s score, less that of a refit without the region."

    def definition(self, summary: "AnalysisSummary") -> str:
        return (
            f"{summary.first_method.title} was fitted again without each region, in the same folds. The drop in its "
            "score has a paired interval over groups, which is not corrected for the number of regions."
        )

    def text(self, summary: "AnalysisSummary", region: pd.Series) -> str:
        drop, low, high = map(summary.first_method.format_difference, region[COLUMNS])
        return f"{drop} ({low} to {high})"

    def fact(self, summary: "AnalysisSummary", region: pd.Series) -> tuple[str, str]:
        case = f": {lesion_cases(region.to_frame().T).iloc[0]}" if pd.notna(region["p_fwe"]) else ""
        unit = " points" if summary.classes else " of r"
        return "Without it", f"{summary.first_method.title} loses {self.text(summary, region)}{unit}{case}"


def lesion_drops(inputs: StatisticInputs, parts: list[Ints], progress: Progress) -> dict[str, Floats]:
    """Compute the `COLUMNS` for each part, which is given by the positions of its regions."""
    dataset, targets, pipeline = inputs.dataset, inputs.dataset.targets, inputs.methods[0].pipeline
    features = Features(dataset.X, dataset.regions, inputs.workers)
    whole = cross_validate(features, targets, pipeline, inputs.folds, inputs.workers)
    shared = features.serial(), targets, pipeline, inputs.folds
    guesses = inputs.refit_for_each(_guess_without, shared, parts, progress, "Lesions")
    y, groups = targets.y[whole.tested], targets.groups[whole.tested]
    drops = paired_differences(y, whole.guesses, guesses, groups, targets.task, pipeline.seed)
    return dict(zip(COLUMNS, np.array(drops).T, strict=True))


def lesion_cases(regions: pd.DataFrame) -> pd.Series:
    """Name each row's case, by whether the region is supported and whether the model is shown to lose without it."""
    is_supported, is_missed = regions["p_fwe"] <= LEVEL, regions["lesion_drop_low"] > 0
    cases = np.select([is_supported & is_missed, is_supported, is_missed], CASES[:3], UNUSED)
    return pd.Series(cases, regions.index)


def _guess_without(shared: tuple[Features, Targets, Pipeline, list[Fold]], positions: Ints) -> Array:
    features, targets, pipeline, folds = shared
    return cross_validate(Lesioned(features, positions), targets, pipeline, folds).guesses
