"""The columns by which a score is broken down, since a pooled score can hide an effect of site."""

from ...base.arrays import Ints
from ...base.errors import InputError
from ...settings import DataSettings
from ..formats.cells import unify_spellings
from ..formats.tables import find_column
from ..layouts.design import Design
from .confounds import is_named_as_code

MAX_SUBGROUPS = 100


def subgroups_of(design: Design, rows: Ints, settings: DataSettings) -> dict[str, tuple[str | None, ...]]:
    """Return each sample's value in the columns that the user chose, or else in any that are named as sites are.

    `rows` has the design's row for each sample.
    """
    if settings.score_by:
        requested = [name for name in settings.score_by if name != "none"]
        columns = [find_column(design.columns, name, (), "score_by", "The table") for name in requested]
    else:
        columns = [name for name in design.columns if is_named_as_code(name)]
    subgroups = {}
    for name in columns:
        values = tuple(unify_spellings(design.columns[name].iloc[rows]))
        count = len(set(values) - {None})
        if settings.score_by and count > MAX_SUBGROUPS:
            raise InputError(
                f"⟦score_by⟧ names {name}, which has {count} different values. The limit is {MAX_SUBGROUPS}."
            )
        if settings.score_by or 1 < count <= MAX_SUBGROUPS:
            subgroups[name] = values
    return subgroups
