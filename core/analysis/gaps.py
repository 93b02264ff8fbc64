"""The gap of a regression, such as brain age less age, compared between the groups of each of the table's columns."""

import numpy as np
import pandas as pd
from scipy import linalg, special

from ..base.arrays import Bools, Floats, Ints, one_hot
from ..data.dataset import Dataset
from ..data.formats.cells import natural_sort_key, unify_spellings
from ..evidence.contrasts import project_out

COLUMNS = ["column", "subgroup", "n_samples", "gap", "difference", "difference_low", "difference_high"]
_MAX_GROUPS = 20  # a column with more values is compared only if scores are broken down by it too
_MAX_COLUMNS = 200
_MIN_PERSONS = 3  # on each side of a comparison


def compare_gaps(dataset: Dataset, samples: Ints, gaps: Floats, sites: Ints | None = None) -> pd.DataFrame:
    """Compare each group's mean gap with that of its column's other groups, with a row for each column and group.

    `gaps` are those of the `samples`, and NaN where the target is not known. Groups are compared at equal values of
    the target, since the gap's line is only an estimate, and within any `sites` whose levels were set one by one.
    """
    rows, persons = [], dataset.persons[samples]
    levels = np.ones((len(samples), 1)) if sites is None else one_hot(sites[samples])
    covariates = np.column_stack([levels, dataset.targets.y[samples]])
    for column, all_values in _groupings(dataset).items():
        values = np.array(all_values, object)[samples]
        is_usable = pd.notna(values) & ~np.isnan(gaps)
        for value in sorted(set(values[is_usable]), key=natural_sort_key):
            is_member = values[is_usable] == value
            if difference := mean_difference(gaps[is_usable], is_member, persons[is_usable], covariates[is_usable]):
                rows.append((column, value, is_member.sum(), gaps[is_usable][is_member].mean(), *difference))
    return pd.DataFrame(rows, columns=COLUMNS)


def is_pair(rows: pd.DataFrame) -> bool:
    """Say whether one method's rows for one column compare just two groups, each with the other."""
    return len(rows) == 2 and bool(np.isclose(rows["difference"].iloc[0], -rows["difference"].iloc[1]))


def mean_difference(
    values: Floats, is_member: Bools, persons: Ints, covariates: Floats
) -> tuple[float, float, float] | None:
    """Estimate the members' mean less the others' at equal `covariates`, which span a constant, and its 95% interval.

    Errors are summed within persons, who may be on both sides. With one sample from each and only a constant, this is
    Welch's interval. None if either side has too few persons, or the covariates say who is a member.
    """
    sides = is_member, ~is_member
    counts = [len(np.unique(persons[side])) for side in sides]
    basis = linalg.orth(covariates)
    contrast, adjusted = project_out(np.column_stack([is_member, values]), basis).T
    n_free = len(np.unique(persons)) - 2
    if min(counts) < _MIN_PERSONS or contrast @ contrast < 1e-6 or n_free <= basis.shape[1]:
        return None
    weights = contrast / (contrast @ contrast)
    difference = float(weights @ adjusted)
    by_sample = weights * (adjusted - difference * contrast) * np.sqrt(n_free / (n_free + 1 - basis.shape[1]))
    errors = [
        np.bincount(persons[side], by_sample[side], minlength=persons.max() + 1) * np.sqrt(count / (count - 1))
        for side, count in zip(sides, counts, strict=True)
    ]

    variances = np.square(errors).sum(axis=1)
    freedom = variances.sum() ** 2 / ((variances**2 / (np.array(counts) - 1)).sum() or 1)
    freedom = np.clip(freedom, 1, len(np.unique(persons)) - 1)
    half_width = special.stdtrit(freedom, 0.975) * np.linalg.norm(errors[0] + errors[1])
    return difference, difference - float(half_width), difference + float(half_width)


def _groupings(dataset: Dataset) -> dict[str, tuple[str | None, ...]]:
    """Find each sample's value in the columns that divide the samples into a few groups."""
    groupings = {}
    for name in dataset.columns.columns[:_MAX_COLUMNS]:
        cells = dataset.columns[name]
        if 1 < cells.nunique() <= _MAX_GROUPS:
            groupings[str(name)] = tuple(unify_spellings(None if pd.isna(cell) else str(cell) for cell in cells))
    return groupings | dataset.subgroups
