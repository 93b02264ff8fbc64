"""`y`, `groups`, confounds and a table from Python, joined as the one sample table that `core` reads."""

import itertools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np
import pandas as pd

from regionlens.core.base.errors import InputError, listed
from regionlens.core.data.formats.tables import columns_named
from regionlens.core.data.layouts.people import id_key, split_id, subject_columns
from regionlens.core.data.layouts.table_design import read_sample_table
from regionlens.core.data.layouts.vocabulary import freesurfer_ids
from regionlens.core.settings import in_memory

_NO_GROUPS = (
    "Give each sample's subject or run as ⟦groups⟧, so that no fold splits one. If every sample is another person, say "
    "so with ⟦group none⟧."
)


def sample_table(
    data: Any, y: Any, groups: Any, options: Mapping[str, Any]
) -> tuple[pd.DataFrame | None, dict[str, Any]]:
    """The table, or None if all is to be read from files; and the settings that name its columns."""
    settings: dict[str, Any] = {}
    parts: dict[str, pd.DataFrame] = {}
    for keyword, setting, values in (("y", "target", y), ("groups", "group", groups)):
        if values is not None and setting in options:
            raise InputError(f"⟦{keyword}⟧ and ⟦{setting}⟧ say the same thing. Give one of them.")
        if isinstance(values, str):
            settings[setting] = values
        elif values is not None:
            parts[keyword] = _column(values, keyword, default_name=setting)
            settings[setting] = parts[keyword].columns[0]
    if (values := _confounds(options.get("confounds"))) is not None:
        parts["confounds"], settings["confounds"] = values, list(values.columns)
    if (table := _table(data, options, is_needed=bool(parts))) is not None:
        parts = {"table": table, **parts}
    if not parts:
        return None, settings

    if "y" not in parts and "table" not in parts:
        raise InputError(f"⟦{next(iter(parts))}⟧ has values for each sample, so it needs ⟦y⟧ or a ⟦table⟧ too.")
    if "table" not in parts and groups is None and "group" not in options:
        raise InputError(_NO_GROUPS)
    given = options.get("confounds")
    confounds = (
        {f"confounds[{name!r}]": values for name, values in given.items()}
        if isinstance(given, Mapping)
        else {"confounds": given}
    )
    _require_same_rows({"data": data, "table": table, "y": y, "groups": groups, **confounds})
    return _joined(parts), settings | {"table": in_memory("table")}


def cohort_tables(
    data: pd.DataFrame, y: Any, groups: Any, options: Mapping[str, Any]
) -> tuple[pd.DataFrame, pd.DataFrame | None, dict[str, Any]]:
    """For a DataFrame of brain measures: the sample table, the features if they are joined to it by ID, and settings.

    Otherwise the sample table holds the features too, with all that the other arguments say of their rows.
    """
    table, given = _with_ids(data), options.get("table")
    if given is not None and not isinstance(given, pd.DataFrame):
        raise InputError("With a DataFrame of features, ⟦table⟧ should be a DataFrame too.")
    if given is not None:
        phenotypes = _with_ids(given)
        has_values = _confounds(options.get("confounds")) is not None or any(map(np.ndim, (y, groups)))
        if not has_values and _has_ids(table, options) and _has_ids(phenotypes, options):
            return phenotypes, table, sample_table(None, y, groups, options)[1]
        _require_same_rows({"data": data, "table": given})
        table = _joined({"data": table, "table": phenotypes}).set_axis(data.index)
    if not _has_ids(table, options):
        if not is_labelled(data.index) and groups is None and "group" not in options:
            raise InputError(_NO_GROUPS)
        table = table.assign(id=data.index.map(str))
    joined, settings = sample_table(data, y, groups, {**options, "table": table})
    assert joined is not None
    return joined, None, settings


def _with_ids(frame: pd.DataFrame) -> pd.DataFrame:
    """With the levels of its index as columns too, if they have names or hold words."""
    table, index = frame.rename(columns=str), frame.index
    if index.nlevels > 1 and None in index.names:
        raise InputError("Name the levels of the index, such as 'subject' and 'visit', to say who each row is.")
    levels = {str(name): index.get_level_values(name) for name in index.names if name is not None}
    table = pd.concat([pd.DataFrame(levels, index).drop(columns=list(table), errors="ignore"), table], axis=1)
    is_named_by_index = index.dtype.kind == "O" and _id_column(table) is None
    return table.assign(id=index.get_level_values(0).map(str)) if is_named_by_index else table


def _id_column(table: pd.DataFrame) -> str | None:
    return next(iter([*freesurfer_ids(list(table)), *subject_columns(table)]), None)


def _has_ids(table: pd.DataFrame, options: Mapping[str, Any]) -> bool:
    return _id_column(table) is not None or bool(columns_named(table, [options.get("id", "")]))


def is_labelled(index: pd.Index | None) -> TypeGuard[pd.Index]:
    """Whether an index says more than each row's or column's position."""
    return index is not None and not index.equals(pd.RangeIndex(len(index)))


def by_column(values: Any, columns: pd.Index | None, keyword: str) -> Any:
    """A labelled Series in the order of a DataFrame's columns. Anything else goes by position."""
    if (
        not (isinstance(values, pd.Series) and is_labelled(values.index))
        or columns is None
        or values.index.equals(columns)
    ):
        return values
    if values.index.has_duplicates or len(absent := columns.difference(values.index)):
        problem = "has a label twice" if values.index.has_duplicates else f"lacks the columns {listed(absent)}"
        raise InputError(f"The index of ⟦{keyword}⟧ {problem}, so it cannot be matched to the data.")
    return values[columns]


def _column(values: Any, keyword: str, default_name: str) -> pd.DataFrame:
    if np.ndim(values) == 2 and np.shape(values)[1] == 1:
        values = values.iloc[:, 0] if isinstance(values, pd.DataFrame) else np.ravel(values)
    if np.ndim(values) != 1:
        raise InputError(f"⟦{keyword}⟧ should have one value for each sample, but its shape is {np.shape(values)}.")
    name = getattr(values, "name", None)
    return pd.DataFrame({name if isinstance(name, str) and name else default_name: list(values)}, dtype=object)


def _confounds(given: Any) -> pd.DataFrame | None:
    """None if they are the names of a table's columns."""
    if given is not None and not np.iterable(given):
        raise InputError(f"⟦confounds⟧ should name columns or hold a value for each sample, but it is {given!r}.")
    if isinstance(given, pd.DataFrame | Mapping):
        columns = [_column(values, "confounds", "").set_axis([str(name)], axis=1) for name, values in given.items()]
    elif given is None or (not isinstance(given, pd.Series) and all(isinstance(item, str) for item in given)):
        return None
    elif (array := np.asarray(given, object)).ndim == 2:
        columns = [_column(values, "confounds", f"confound_{n}") for n, values in enumerate(array.T, 1)]
    else:
        columns = [_column(given, "confounds", "confound")]
    if len({len(column) for column in columns}) != 1:
        raise InputError("⟦confounds⟧ should have one or more columns, each with a value for every sample.")
    return pd.concat(columns, axis=1)


def _table(data: Any, options: Mapping[str, Any], is_needed: bool) -> pd.DataFrame | None:
    """A table on disk is left for `core` to read, unless it must be joined to something in memory."""
    table = options.get("table")
    if table is None or isinstance(table, pd.DataFrame):
        return table
    if not isinstance(table, str | os.PathLike):
        raise InputError("⟦table⟧ should be a DataFrame or a path.")
    if isinstance(data, str | os.PathLike) and not is_needed:
        return None
    return read_sample_table(Path(table).expanduser(), options.get("target"), options.get("group"))


def _require_same_rows(given: dict[str, Any]) -> None:
    """Rows go by position, so indexes must agree. A plain count of rows says nothing against an index of names."""
    indexes = {name: value.index for name, value in given.items() if isinstance(value, pd.Series | pd.DataFrame)}
    for (name, index), (other_name, other) in itertools.combinations(indexes.items(), 2):
        are_comparable = (is_labelled(index) and is_labelled(other)) or (
            index.dtype.kind in "iu" and other.dtype.kind in "iu"
        )
        if are_comparable and len(index) == len(other) and not index.equals(other):
            fault = "the same rows in different orders" if set(index) == set(other) else "different rows"
            raise InputError(
                f"The indexes of `{name}` and `{other_name}` list {fault}. Rows are matched by position, so give both "
                "one index, as `reindex` or `align` does."
            )
    for (name, ids), (other_name, others) in itertools.combinations(((own, _ids(given[own])) for own in indexes), 2):
        if len(ids) == len(others) and ids != others and not set(ids).isdisjoint(others):
            raise InputError(
                f"The IDs of `{name}` and `{other_name}` are in different orders. Rows are matched by position, so "
                "sort both alike."
            )


def _ids(values: pd.Series | pd.DataFrame) -> list[str]:
    """The person of each row, by a column or an index of words. Empty if neither says."""
    table = values.rename(columns=str) if isinstance(values, pd.DataFrame) else pd.DataFrame()
    column = _id_column(table)
    ids = table[column] if column else values.index if values.index.dtype.kind == "O" else []
    return [id_key(split_id(str(cell)).person) for cell in ids]


def _joined(parts: dict[str, pd.DataFrame]) -> pd.DataFrame:
    if len({len(part) for part in parts.values()}) > 1:
        lengths = ", ".join(f"⟦{name}⟧ has {len(part)}" for name, part in parts.items())
        raise InputError(f"Each needs one value for every sample, but {lengths}.")
    columns: dict[str, pd.Series] = {}
    for keyword, part in parts.items():
        for name, values in part.reset_index(drop=True).astype(object).items():
            if not columns.setdefault(str(name), values).equals(values):
                raise InputError(f"⟦{keyword}⟧ has a column '{name}', and so has another argument. Rename one.")
    return pd.DataFrame(columns)
