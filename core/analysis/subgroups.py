"""The held-out score within each site, or each value of another column.

A model that only recognises the site can score well over all samples, and at chance within every site.
"""

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..data.dataset import Dataset
from ..data.formats.cells import natural_sort_key
from ..evidence.intervals import score_interval
from ..fitting.crossval import Validation

_MIN_SAMPLES = 4
_COLUMNS = ["column", "subgroup", "n_samples", "score", "interval_low", "interval_high", "chance"]


def subgroup_scores(dataset: Dataset, validation: Validation) -> pd.DataFrame:
    """A row for each column and value. One that holds a single value of the target has no score."""
    targets, rows = dataset.targets, []
    for column, values in dataset.subgroups.items():
        tested = np.array(values, object)[validation.tested]
        for value in sorted(set(tested) - {None}, key=natural_sort_key):
            own = tested == value
            samples = validation.tested[own]
            y, groups = targets.y[samples], targets.groups[samples]
            units = groups if np.ptp(groups) else targets.blocks[samples]  # where the site is the group, its people
            rows.append((column, value, len(y), *_scored(validation, y, validation.guesses[own], units)))
    return pd.DataFrame(rows, columns=_COLUMNS)


def mean_within(scores: pd.DataFrame) -> dict[str, float]:
    """By column, the mean of its subgroups' scores, weighted by their sizes."""
    scored = scores.dropna(subset="score").groupby("column", sort=False)
    return {column: float(np.average(own["score"], weights=own["n_samples"])) for column, own in scored}


def _scored(validation: Validation, y: Array, guesses: Array, units: Array) -> tuple[float, float, float, float]:
    task = validation.targets.task
    if len(y) < _MIN_SAMPLES or not np.ptp(y):
        return np.nan, np.nan, np.nan, np.nan
    chance = 1 / len(np.unique(y)) if task.categorical else task.chance
    return float(task.score(y, guesses)[0]), *score_interval(y, guesses, units, task, validation.pipeline.seed), chance
