"""ROC curves of scores against known truth, over repeats."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from ..base.arrays import Bools, Floats
from ..data.task import area_under_roc

FALSE_ALARMS = np.linspace(0, 1, 101)


def roc_auc(truth: Bools, scores: Floats) -> float:
    """Return the area under the ROC curve, over all entries of the arrays."""
    return area_under_roc(truth.ravel(), scores.ravel())


def hit_rates(truth: Bools, scores: Floats) -> Floats:
    """Return the hit rate at each of `FALSE_ALARMS`. Tied scores give a straight stretch."""
    false_alarms, hits, _ = roc_curve(truth.ravel(), scores.ravel())
    return np.asarray(np.interp(FALSE_ALARMS, false_alarms, hits))


def curve_table(curves: list[Floats]) -> pd.DataFrame:
    """Tabulate the mean of the repeats' curves, and the band that holds 90% of them."""
    low, high = np.quantile(curves, [0.05, 0.95], axis=0)
    return pd.DataFrame({"false_alarms": FALSE_ALARMS, "hits": np.mean(curves, axis=0), "low": low, "high": high})
