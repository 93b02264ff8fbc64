"""Which classes are confused, and how far apart they lie in a region."""

from typing import Any

import pandas as pd

from regionlens.core.evidence import LEVEL
from regionlens.core.reporting.class_pairs import (
    as_matrix,
    confusion_matrix,
    confusion_sentence,
    distance_sentence,
    pairs_in,
)
from regionlens.core.results.result import Result

from .chart import ClassMatrix


def confusions(result: Result[Any], method: str) -> ClassMatrix:
    """Chart one method of an analysis or a group."""
    summed = f", summed over {len(result.members)} subjects" if result.members else ""
    return ClassMatrix(
        title=f"{result.summary.methods[method].title}: confusion matrix",
        caption=f"Held-out samples{summed}. Those on the diagonal were classified rightly.",
        finding=confusion_sentence(result, method) or "",
        values=confusion_matrix(result, method),
        row_name="True class",
        column_name="Predicted class",
        value_name="Samples",
        number_format=".0f",
    )


def distances(result: Result[Any], region: pd.Series) -> ClassMatrix:
    pairs = pairs_in(result, region)
    averaged = ", averaged over subjects" if result.members else ""
    return ClassMatrix(
        title=f"{region['name']}: distances between classes",
        caption=f"Crossnobis distances{averaged}, which are 0 in noise. A star marks a p ≤ {LEVEL:g}, corrected "
        "over all regions and pairs.",
        finding=distance_sentence(result, region) or "",
        values=as_matrix(pairs, "distance"),
        is_marked=as_matrix(pairs, "p_fwe") <= LEVEL,
        value_name="Crossnobis distance",
        number_format="z.2f" if pairs["distance"].max() >= 0.1 else "z.3f",
    )
