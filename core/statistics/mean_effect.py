"""The mean effect: which way a region's mean signal goes, and how far."""

from typing import TYPE_CHECKING

import pandas as pd

from ..base.arrays import Floats
from ..base.progress import Progress
from ..base.target_words import direction, effect_symbol
from ..evidence.mean_effect import mean_effects
from .statistic import RegionStatistic, StatisticInputs

if TYPE_CHECKING:
    from ..results.analysis_summary import AnalysisSummary

_SMALL = {"d": 0.2, "r": 0.1}  # what Cohen calls a small effect


class MeanEffect(RegionStatistic):
    column = "mean_effect"

    def compute(self, inputs: StatisticInputs, progress: Progress) -> dict[str, Floats]:
        training = inputs.training
        are_people = inputs.dataset.blocks_are_people
        return {self.column: mean_effects(training.X, training.regions, training.targets, are_people)}

    def title(self, summary: "AnalysisSummary") -> str:
        return f"Mean effect, {effect_symbol(summary.classes)}"

    def caption(self, summary: "AnalysisSummary") -> str:
        positive = f"is higher for {summary.classes[0]}" if summary.classes else f"rises with {summary.target}"
        return (
            f"A positive mean effect says that the region's mean signal {positive}; a pattern can inform without one."
        )

    def text(self, summary: "AnalysisSummary", region: pd.Series) -> str:
        return f"{region[self.column]:+z.2f}"

    def fact(self, summary: "AnalysisSummary", region: pd.Series) -> tuple[str, str]:
        effect, symbol = region[self.column], effect_symbol(summary.classes)
        size = f"{symbol} = {self.text(summary, region)}"
        if abs(effect) < _SMALL[symbol]:
            return "Direction", f"Its mean signal hardly changes ({size})"
        return "Direction", f"Mean signal {direction(summary.classes, summary.target, effect)} ({size})"
