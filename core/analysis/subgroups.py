"""The held-out score within each site, or each value of another column.

A model that only recognises the site can score well over all samples, and at chance within every site.
"""

import numpy as np
import pandas as pd

from ..base.arrays import Bools
from ..data.dataset import Dataset
from ..data.formats.cells import natural_sort_key
from ..evidence.intervals import score_interval
from ..fitting.crossval import Tested

_MIN_SAMPLES = 4
_SCORE_COLUMNS = ["score", "interval_low", "interval_high", "chance"]


def subgroup_scores(dataset: Dataset, validation: Tested, seed: int) -> pd.DataFrame:
    """Score the held-out predictions within each subgroup, with a row for each column and value.

    A subgroup has no score if it is very small, or holds a single value of the target.
    """
    rows = []
    for column, values in dataset.subgroups.items():
        subgroup_of_tested = np.array(values, object)[validation.tested]
        for value in sorted(set(subgroup_of_tested) - {None}, key=natural_sort_key):
            is_member = subgroup_of_tested == value
            scores = _score_subgroup(validation, is_member, seed)
            rows.append({"column": column, "subgroup": value, "n_samples": is_member.sum(), **scores})
    score_columns = _SCORE_COLUMNS if dataset.targets.task.categorical else [*_SCORE_COLUMNS, "r2", "mae"]
    return pd.DataFrame(rows, columns=["column", "subgroup", "n_samples", *score_columns])


def mean_within(scores: pd.DataFrame) -> dict[str, float]:
    """Average each column's subgroups' scores, weighted by their sizes."""
    by_column = scores.dropna(subset="score").groupby("column", sort=False)
    return {column: float(np.average(rows["score"], weights=rows["n_samples"])) for column, rows in by_column}


def _score_subgroup(validation: Tested, is_member: Bools, seed: int) -> dict[str, float]:
    """Score the predictions of one subgroup, which `is_member` marks among the tested samples."""
    targets, samples = validation.targets, validation.tested[is_member]
    task, y, groups, guesses = targets.task, targets.y[samples], targets.groups[samples], validation.guesses[is_member]
    if len(y) < _MIN_SAMPLES or not np.ptp(y):
        return {}
    # Where the subgroup is a single group, as a site may be, its people are resampled.
    units = groups if np.ptp(groups) else targets.blocks[samples]
    low, high = score_interval(y, guesses, units, task, seed)
    chance = 1 / len(np.unique(y)) if task.categorical else task.chance
    scores = {"score": float(task.score(y, guesses)[0]), "interval_low": low, "interval_high": high, "chance": chance}
    return scores if task.categorical else scores | task.all_scores(y, validation.decisions[is_member], guesses)
