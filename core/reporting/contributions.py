"""One method's contributions of regions to the predictions for new samples, as pages and figures show them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..base.arrays import Floats
from ..base.target_words import question_of
from ..results.prediction_summary import PredictionSummary
from ..results.result import Result

MEANING = (
    "A region's contribution is its part of that sample's decision value. It says what the model used, which need not "
    "be where the information is."
)


@dataclass(frozen=True)
class Contributions:
    """The contributions of the method with this name. Samples go by their positions among its predictions."""

    result: Result[PredictionSummary]
    method: str

    def prediction(self, position: int) -> pd.Series:
        return self._predictions.iloc[position]

    def of_sample(self, position: int) -> pd.DataFrame:
        """List the regions with their `contribution` to one sample, the largest in size first."""
        return self._ranked(self._values[position])

    def typical(self) -> pd.DataFrame:
        """List the regions with the mean size of their `contribution` over all samples, the largest first."""
        return self._ranked(np.abs(self._values).mean(axis=0))

    def directions(self, position: int) -> tuple[str, str]:
        """Say what a negative and a positive contribution to one sample speak for."""
        summary = self.result.summary
        if summary.weight_map or not summary.classes:
            quantity = "response" if summary.weight_map else summary.target
            return f"lower {quantity}", f"higher {quantity}"
        if len(summary.classes) == 2:
            first, second = (question_of([name], summary.target) for name in summary.scored_classes)
            return second, first
        return "other classes", self.prediction(position)["predicted"]

    @cached_property
    def _predictions(self) -> pd.DataFrame:
        table = self.result.table("predictions")
        return table[table["method"] == self.method]

    @cached_property
    def _values(self) -> Floats:
        """The contributions as (samples, regions), with the regions in the order of the result's."""
        table = self.result.table("contributions")
        values = table.loc[table["method"] == self.method, "contribution"].to_numpy(float)
        return np.asarray(values.reshape(len(self._predictions), -1))

    def _ranked(self, values: Floats) -> pd.DataFrame:
        regions = self.result.regions.filter(["label", "region", "name", "modality", "x_mm", "y_mm", "z_mm"])
        if regions.empty:
            return regions.assign(contribution=0.0)
        return regions.assign(contribution=values).sort_values("contribution", key=abs, ascending=False, kind="stable")
