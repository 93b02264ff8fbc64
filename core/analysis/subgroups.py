"""The held-out score within each site, or each value of another column.

A model that only recognises the site can score well over all samples, and at chance within every site.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..data.dataset import Dataset
from ..data.formats.cells import natural_sort_key
from ..evidence.intervals import score_interval
from ..fitting.crossval import Validation

_MIN_SAMPLES = 4


class _Score(NamedTuple):
    score: float = np.nan
    interval_low: float = np.nan
    interval_high: float = np.nan
    chance: float = np.nan


def subgroup_scores(dataset: Dataset, validation: Validation) -> pd.DataFrame:
    """Score the held-out predictions within each subgroup, with a row for each column and value.

    A subgroup has no score if it is very small, or holds a single value of the target.
    """
    targets, rows = dataset.targets, []
    for column, values in dataset.subgroups.items():
        subgroup_of_tested = np.array(values, object)[validation.tested]
        for value in sorted(set(subgroup_of_tested) - {None}, key=natural_sort_key):
            is_member = subgroup_of_tested == value
            samples = validation.tested[is_member]
            y, groups = targets.y[samples], targets.groups[samples]
            # Where the subgroup is a single group, as a site may be, its people are resampled.
            units = groups if np.ptp(groups) else targets.blocks[samples]
            rows.append((column, value, len(y), *_score_subgroup(validation, y, validation.guesses[is_member], units)))
    return pd.DataFrame(rows, columns=["column", "subgroup", "n_samples", *_Score._fields])


def mean_within(scores: pd.DataFrame) -> dict[str, float]:
    """Average each column's subgroups' scores, weighted by their sizes."""
    by_column = scores.dropna(subset="score").groupby("column", sort=False)
    return {column: float(np.average(rows["score"], weights=rows["n_samples"])) for column, rows in by_column}


def _score_subgroup(validation: Validation, y: Array, guesses: Array, units: Array) -> _Score:
    """Score one subgroup's predictions. Its interval resamples the `units`."""
    task = validation.targets.task
    if len(y) < _MIN_SAMPLES or not np.ptp(y):
        return _Score()
    low, high = score_interval(y, guesses, units, task, validation.pipeline.seed)
    chance = 1 / len(np.unique(y)) if task.categorical else task.chance
    return _Score(float(task.score(y, guesses)[0]), low, high, chance)
