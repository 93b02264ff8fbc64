"""Which site each sample is from, where a column says so."""

from dataclasses import replace

import numpy as np

from ...base.errors import Answer, InputError, counted, listed
from ...base.messages import option
from ..dataset import Dataset
from ..formats.cells import unify_spellings, value_key
from ..formats.tables import columns_named
from ..targets import Sites, Targets
from .confounds import is_named_as_code

_MIN_SITE_SIZE = 3  # samples: one is held out, and a site's scale needs two


def site_column_of(dataset: Dataset) -> str | None:
    """Find the column of sites: the one that is harmonised, or else the first that is named as sites are."""
    sites = dataset.targets.sites
    return sites.column if sites else next(filter(is_named_as_code, dataset.columns), None)


def values_in(dataset: Dataset, column: str | None) -> list[str]:
    """List each sample's value in a column, in one spelling. Empty if there is no such column."""
    found = columns_named(dataset.columns, [column]) if column else []
    return list(map(str, unify_spellings(dataset.columns[found[0]].fillna("n/a").astype(str)))) if found else []


def training_sites(dataset: Dataset) -> list[str]:
    """List each sample's site. Empty if no column gives it."""
    return values_in(dataset, site_column_of(dataset))


def final_targets(dataset: Dataset) -> Targets:
    """Give the targets for a model that is kept. It must not need the other people at a new person's site."""
    has_groups_of_people = len(set(dataset.people)) > dataset.targets.n_groups or is_named_as_code(dataset.group_name)
    return replace(dataset.targets, has_one_slope=has_groups_of_people)


def code_sites(cells: list[str], column: str) -> Sites:
    """Code each sample's site for harmonising. Refuse a column that cannot hold sites, and ask about tiny ones."""
    names, codes, sizes = np.unique(list(map(value_key, cells)), return_inverse=True, return_counts=True)
    small = names[sizes < _MIN_SITE_SIZE].tolist()
    if len(names) < 2 or 2 * len(small) > len(names):
        raise InputError(
            f"⟦harmonise⟧ needs a column with two or more sites, each of several samples. {column} has "
            f"{counted(len(names), 'value')} in {counted(len(cells), 'sample')}."
        )
    if small:
        rules = [f"{column}={name}" for name in small]
        raise InputError(
            f"A site needs {_MIN_SITE_SIZE} samples to be harmonised, and {listed(small)} has fewer. Leave those out "
            f"with {option('drop', *rules)}, or merge small sites.",
            Answer("Leave those samples out", {"drop": rules}),
        )
    return Sites(column, tuple(names.tolist()), codes)
