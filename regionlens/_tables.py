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
    """Join all that the arguments say of the samples into one table, and make the settings that name its columns.

    The table is None if all is to be read from files.
    """
    frames, settings = _value_columns(y, groups, options)
    table = _read_user_table(data, options, is_needed=bool(frames))
    if table is not None:
        frames = {"table": table, **frames}
    if not frames:
        return None, settings

    if "y" not in frames and table is None:
        raise InputError(f"⟦{next(iter(frames))}⟧ has values for each sample, so it needs ⟦y⟧ or a ⟦table⟧ too.")
    if table is None and groups is None and "group" not in options:
        raise InputError(_NO_GROUPS)
    arguments = {"data": data, "table": table, "y": y, "groups": groups}
    confounds = options.get("confounds")
    if isinstance(confounds, Mapping):
        arguments |= {f"confounds[{name!r}]": values for name, values in confounds.items()}
    else:
        arguments["confounds"] = confounds
    _require_same_rows(arguments)
    return _join_by_position(frames), settings | {"table": in_memory("table")}


def _value_columns(y: Any, groups: Any, options: Mapping[str, Any]) -> tuple[dict[str, pd.DataFrame], dict[str, Any]]:
    """Make columns of `y`, `groups` and the confounds, by keyword, and the settings that name those columns.

    A string names a column that a table has already, and so gives only a setting.
    """
    frames: dict[str, pd.DataFrame] = {}
    settings: dict[str, Any] = {}
    for keyword, setting, values in (("y", "target", y), ("groups", "group", groups)):
        if values is not None and setting in options:
            raise InputError(f"⟦{keyword}⟧ and ⟦{setting}⟧ say the same thing. Give one of them.")
        if isinstance(values, str):
            settings[setting] = values
        elif values is not None:
            frames[keyword] = _as_column(values, keyword, default_name=setting)
            settings[setting] = frames[keyword].columns[0]
    confounds = _confound_columns(options.get("confounds"))
    if confounds is not None:
        frames["confounds"] = confounds
        settings["confounds"] = list(confounds.columns)
    return frames, settings


def cohort_tables(
    data: pd.DataFrame, y: Any, groups: Any, options: Mapping[str, Any], needs_groups: bool
) -> tuple[pd.DataFrame, pd.DataFrame | None, dict[str, Any]]:
    """Make the sample table, the features and the settings for a DataFrame of brain measures.

    The features stay apart only if they can be joined to the caller's table by ID. Otherwise they are None, and the
    sample table holds them too, with all that the other arguments say of their rows.
    """
    table, user_table = _with_ids(data), options.get("table")
    if user_table is not None and not isinstance(user_table, pd.DataFrame):
        raise InputError("With a DataFrame of features, ⟦table⟧ should be a DataFrame too.")
    if user_table is not None:
        phenotypes = _with_ids(user_table)
        has_values = _confound_columns(options.get("confounds")) is not None or any(map(np.ndim, (y, groups)))
        if not has_values and _has_ids(table, options) and _has_ids(phenotypes, options):
            _, settings = sample_table(None, y, groups, options)
            return phenotypes, table, settings
        # `sample_table` checks the other arguments. It sees only the joined table, which has the data's index.
        _require_same_rows({"data": data, "table": user_table})
        table = _join_by_position({"data": table, "table": phenotypes}).set_axis(data.index)
    if not _has_ids(table, options):
        if needs_groups and not is_labelled(data.index) and groups is None and "group" not in options:
            raise InputError(_NO_GROUPS)
        table = table.assign(id=data.index.map(str if is_labelled(data.index) or needs_groups else "#{}".format))
    joined, settings = sample_table(data, y, groups, {**options, "table": table})
    assert joined is not None
    return joined, None, settings


def _with_ids(frame: pd.DataFrame) -> pd.DataFrame:
    """Add the levels of a DataFrame's index as columns, if they have names or hold words."""
    table, index = frame.rename(columns=str), frame.index
    if index.nlevels > 1 and None in index.names:
        raise InputError("Name the levels of the index, such as 'subject' and 'visit', to say who each row is.")
    levels = {str(name): index.get_level_values(name) for name in index.names if name is not None}
    index_columns = pd.DataFrame(levels, index).drop(columns=list(table), errors="ignore")
    table = pd.concat([index_columns, table], axis=1)
    is_named_by_index = index.dtype.kind == "O" and _id_column(table) is None
    return table.assign(id=index.get_level_values(0).map(str)) if is_named_by_index else table


def _id_column(table: pd.DataFrame) -> str | None:
    """Find the column of people's IDs: FreeSurfer's first column, or else one with a usual name for them."""
    return next(iter([*freesurfer_ids(list(table)), *subject_columns(table)]), None)


def _has_ids(table: pd.DataFrame, options: Mapping[str, Any]) -> bool:
    return _id_column(table) is not None or bool(columns_named(table, [options.get("id", "")]))


def is_labelled(index: pd.Index | None) -> TypeGuard[pd.Index]:
    """Say whether an index holds more than each row's or column's position."""
    return index is not None and not index.equals(pd.RangeIndex(len(index)))


def align_to_columns(values: Any, columns: pd.Index | None, keyword: str) -> Any:
    """Put a labelled Series in the order of a DataFrame's columns. Anything else goes by position, as it is."""
    is_labelled_series = isinstance(values, pd.Series) and is_labelled(values.index)
    if not is_labelled_series or columns is None or values.index.equals(columns):
        return values
    if values.index.has_duplicates:
        raise InputError(f"The index of ⟦{keyword}⟧ has a label twice, so it cannot be matched to the data.")
    absent = columns.difference(values.index)
    if len(absent):
        raise InputError(
            f"The index of ⟦{keyword}⟧ lacks the columns {listed(absent)}, so it cannot be matched to the data."
        )
    return values[columns]


def _as_column(values: Any, keyword: str, default_name: str) -> pd.DataFrame:
    """Turn a value for each sample into a DataFrame of one column, which keeps the name of a Series."""
    if np.ndim(values) == 2 and np.shape(values)[1] == 1:
        values = values.iloc[:, 0] if isinstance(values, pd.DataFrame) else np.ravel(values)
    if np.ndim(values) != 1:
        raise InputError(f"⟦{keyword}⟧ should have one value for each sample, but its shape is {np.shape(values)}.")
    name = getattr(values, "name", None)
    if not (isinstance(name, str) and name):
        name = default_name
    return pd.DataFrame({name: list(values)}, dtype=object)


def _confound_columns(confounds: Any) -> pd.DataFrame | None:
    """Turn confounds that were given as values into a DataFrame. None if they are the names of a table's columns."""
    if confounds is not None and not np.iterable(confounds):
        raise InputError(f"⟦confounds⟧ should name columns or hold a value for each sample, but it is {confounds!r}.")
    if isinstance(confounds, pd.DataFrame | Mapping):
        columns = [
            _as_column(values, "confounds", "").set_axis([str(name)], axis=1) for name, values in confounds.items()
        ]
    elif confounds is None or (
        not isinstance(confounds, pd.Series) and all(isinstance(item, str) for item in confounds)
    ):
        return None
    elif np.asarray(confounds, object).ndim == 2:
        by_confound = np.asarray(confounds, object).T
        columns = [
            _as_column(values, "confounds", f"confound_{number}") for number, values in enumerate(by_confound, 1)
        ]
    else:
        columns = [_as_column(confounds, "confounds", "confound")]
    if len({len(column) for column in columns}) != 1:
        raise InputError("⟦confounds⟧ should have one or more columns, each with a value for every sample.")
    return pd.concat(columns, axis=1)


def _read_user_table(data: Any, options: Mapping[str, Any], is_needed: bool) -> pd.DataFrame | None:
    """Return the caller's table.

    One on disk is left for `core` to read, unless it must be joined to values in memory.
    """
    table = options.get("table")
    if table is None or isinstance(table, pd.DataFrame):
        return table
    if not isinstance(table, str | os.PathLike):
        raise InputError("⟦table⟧ should be a DataFrame or a path.")
    if isinstance(data, str | os.PathLike) and not is_needed:
        return None
    return read_sample_table(Path(table).expanduser(), options.get("target"), options.get("group"))


def _require_same_rows(arguments: Mapping[str, Any]) -> None:
    """Refuse Series and DataFrames that list their rows differently, since rows are matched by position."""
    indexed = {name: value for name, value in arguments.items() if isinstance(value, pd.Series | pd.DataFrame)}
    _require_same_indexes({name: value.index for name, value in indexed.items()})
    _require_same_ids({name: _person_ids(value) for name, value in indexed.items()})


def _require_same_indexes(indexes: Mapping[str, pd.Index]) -> None:
    """Refuse two indexes that differ. A plain count of rows says nothing against an index of names."""
    for (name, index), (other_name, other) in itertools.combinations(indexes.items(), 2):
        are_labelled = is_labelled(index) and is_labelled(other)
        are_integers = index.dtype.kind in "iu" and other.dtype.kind in "iu"
        if (are_labelled or are_integers) and len(index) == len(other) and not index.equals(other):
            fault = "the same rows in different orders" if set(index) == set(other) else "different rows"
            raise InputError(
                f"The indexes of `{name}` and `{other_name}` list {fault}. Rows are matched by position, so give both "
                "one index, as `reindex` or `align` does."
            )


def _require_same_ids(ids_by_argument: Mapping[str, list[str]]) -> None:
    """Refuse two lists of people's IDs that share some, but are not the same."""
    for (name, ids), (other_name, other_ids) in itertools.combinations(ids_by_argument.items(), 2):
        if len(ids) == len(other_ids) and ids != other_ids and not set(ids).isdisjoint(other_ids):
            raise InputError(
                f"The IDs of `{name}` and `{other_name}` are in different orders. Rows are matched by position, so "
                "sort both alike."
            )


def _person_ids(values: pd.Series | pd.DataFrame) -> list[str]:
    """List the person of each row, from a column of IDs or an index of words. Empty if there is neither."""
    table = values.rename(columns=str) if isinstance(values, pd.DataFrame) else pd.DataFrame()
    column = _id_column(table)
    if column:
        ids = table[column]
    elif values.index.dtype.kind == "O":
        ids = values.index
    else:
        return []
    return [id_key(split_id(str(cell)).person) for cell in ids]


def _join_by_position(frames: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Put the arguments' columns side by side, by position. Two may share a column only if its values are the same."""
    if len({len(frame) for frame in frames.values()}) > 1:
        lengths = ", ".join(f"⟦{name}⟧ has {len(frame)}" for name, frame in frames.items())
        raise InputError(f"Each needs one value for every sample, but {lengths}.")
    columns: dict[str, pd.Series] = {}
    for keyword, frame in frames.items():
        for name, values in frame.reset_index(drop=True).astype(object).items():
            if not columns.setdefault(str(name), values).equals(values):
                raise InputError(f"⟦{keyword}⟧ has a column '{name}', and so has another argument. Rename one.")
    return pd.DataFrame(columns)
