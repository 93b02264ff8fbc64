"""ROC curves of held-out predictions."""

from dataclasses import dataclass

import pandas as pd
from sklearn.metrics import auc, roc_curve

from ..base.arrays import Floats


@dataclass(frozen=True)
class Curve:
    false_alarms: Floats
    hits: Floats

    @property
    def area(self) -> float:
        return float(auc(self.false_alarms, self.hits))


def roc_curves(predictions: pd.DataFrame, classes: list[str]) -> dict[str, Curve]:
    """From one method's rows: for the first of two classes, or for each of more that occurs against the rest."""
    columns = {classes[0]: "decision"} if len(classes) == 2 else {name: f"decision_{name}" for name in classes}
    return {
        name: Curve(*roc_curve(truth, predictions[column])[:2])
        for name, column in columns.items()
        if (truth := predictions["true"] == name).any()
    }
