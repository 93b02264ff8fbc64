"""Which classes are confused, and how far apart they lie in each region: as matrices and as sentences."""

from typing import Any

import numpy as np
import pandas as pd

from ..base.errors import counted
from ..data.spaces.plain_names import in_a_sentence
from ..evidence import LEVEL
from ..results.confusion import confusion_of
from ..results.result import Result, add_modality_to_names
from .evidence import rank_by_evidence
from .wording import p_text


def confusion_matrix(result: Result[Any], method: str) -> pd.DataFrame:
    """Arrange one method's counts with a row for each true class, and a column for each predicted one."""
    rows = confusion_of(result).query("method == @method", local_dict={"method": method})
    classes = rows["true"].unique()
    return rows.pivot(index="true", columns="predicted", values="n").loc[classes, classes]


def confusion_sentence(result: Result[Any], method: str) -> str | None:
    """Name the pair of classes that a method confuses most. None for two classes, where there is no other pair."""
    counts, title = confusion_matrix(result, method), result.summary.methods[method].title
    if len(counts) < 3:
        return None
    values, sizes = counts.to_numpy(), counts.sum(axis=1).to_numpy()
    first, second = np.triu_indices(len(counts), 1)
    n_swapped, n_samples = (values + values.T)[first, second], sizes[first] + sizes[second]
    if not n_swapped.any():
        return f"{title} confuses no classes."
    shares = n_swapped / n_samples.clip(min=1)
    worst, n_tied = shares.argmax(), np.isclose(shares, shares.max()).sum() - 1
    tie = f", and {counted(n_tied, 'other pair')} as often" if n_tied else ""
    return (
        f"{title} confuses {counts.index[first[worst]]} and {counts.index[second[worst]]} most: {n_swapped[worst]:,} "
        f"of their {n_samples[worst]:,} samples ({shares[worst]:.0%}) are taken for the other{tie}."
    )


def region_with_pairs(result: Result[Any], code: str | None = None) -> pd.Series:
    """Find the row of the region with this code, if it has distances, and otherwise that of the strongest one."""
    tested = rank_by_evidence(result.regions)
    chosen = tested[tested["region"] == code]
    return (chosen if len(chosen) else tested).iloc[0]


def pairs_in(result: Result[Any], region: pd.Series) -> pd.DataFrame:
    """Select one region's rows of class_pairs.tsv."""
    pairs = add_modality_to_names(result.table("class_pairs"))
    return pairs[pairs["region"] == region["region"]]


def as_matrix(pairs: pd.DataFrame, column: str) -> pd.DataFrame:
    """Arrange one region's values by both classes, with NaN on the diagonal."""
    classes = list(dict.fromkeys([*pairs["class_a"], *pairs["class_b"]]))
    upper = pairs.pivot(index="class_a", columns="class_b", values=column).reindex(index=classes, columns=classes)
    return upper.astype(float).fillna(upper.T)


def distance_sentence(result: Result[Any], region: pd.Series) -> str | None:
    """Count the pairs of classes that a region tells apart, and name the nearest and the farthest."""
    pairs = pairs_in(result, region).dropna(subset="distance").sort_values("distance")
    if pairs.empty:
        return None

    def describe(pair: pd.Series) -> str:
        return f"{pair['class_a']} and {pair['class_b']} ({pair['distance']:z.2g}, p = {p_text(pair['p_fwe'])})"

    n_apart, where = (pairs["p_fwe"] <= LEVEL).sum(), in_a_sentence(region["name"])
    if not n_apart:
        return f"In {where}, none of the {len(pairs)} pairs of classes is shown to lie apart by itself."
    return (
        f"In {where}, {n_apart} of {len(pairs)} pairs of classes {'lies' if n_apart == 1 else 'lie'} apart. By "
        f"crossnobis distance, the nearest are {describe(pairs.iloc[0])}, and the farthest {describe(pairs.iloc[-1])}."
    )


def class_sentences(result: Result[Any]) -> list[str]:
    """Say what the first method confuses, and what the strongest region tells apart. Empty for under three classes."""
    if len(result.summary.classes) < 3 or not result.summary.methods:
        return []
    distances = distance_sentence(result, region_with_pairs(result)) if result.has("class_pairs") else None
    return list(filter(None, [confusion_sentence(result, next(iter(result.summary.methods))), distances]))
