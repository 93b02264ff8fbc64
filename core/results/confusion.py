"""The table of confusions: how often each method predicted each class for the samples of each."""

from typing import Any

import pandas as pd

from .result import Result
from .tables import count_confusions


def confusion_of(result: Result[Any]) -> pd.DataFrame:
    """Give an analysis's or a group's table, counting it afresh if it is not stored. A group's is its subjects' sum."""
    if result.has("confusion"):
        return result.table("confusion")
    if result.members:
        stacked = pd.concat(map(confusion_of, result.members.values()))
        return stacked.groupby(["method", "true", "predicted"], sort=False)["n"].sum().reset_index()
    return count_confusions(result.table("predictions"), result.summary.scored_classes)
