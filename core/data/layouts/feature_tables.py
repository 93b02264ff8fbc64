"""Join a cohort's tables into one, by the IDs of their people and visits and never by the order of rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...base.errors import InputError, counted, listed
from ...base.notes import Note
from ..formats.cells import numbers
from ..formats.tables import matching
from ..spaces.table import region_key
from .feature_columns import Column
from .missing_codes import ask_about_codes, blank_codes, ends_on_a_code
from .people import VISIT_NAMES, ScanId, id_key, split_id

_ZERO_IS_MISSING = ("thickness", "area")
_LEVELS = list(ScanId._fields)


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows of one file, or of several files with the same features for other people. All frames share an index."""

    name: str
    scans: pd.DataFrame  # the keys of each row's person, visit and run, its `id` as written, its `file` and its `row`
    cells: pd.DataFrame  # the columns that are no features
    values: pd.DataFrame  # numbers, under each feature's measure and region
    features: dict[str, Column]  # by their columns in `values`
    id_column: str

    @classmethod
    def of(cls, table: pd.DataFrame, columns: list[Column], missing: Sequence[str]) -> tuple["Sheet", list[Note]]:
        """`missing` is the setting with the codes for 'not measured'."""
        file, id_column = columns[0].file, next(column.name for column in columns if column.role == "id")
        features: dict[str, Column] = {}
        for column in (column for column in columns if column.role == "region"):
            other = features.setdefault(f"{column.measure} {region_key(column.region)}", column)
            if other is not column:
                raise _measured_twice(other, column)
        names = [column.name for column in features.values()]
        measured, notes = blank_codes(table[names], missing, spared=[])
        values = {place: _numbers(measured[column.name], column, missing) for place, column in features.items()}
        scans = _scans(table, id_column).assign(file=file, row=np.arange(1, len(table) + 1))
        return cls(
            file, scans, table.drop(columns=names), pd.DataFrame(values, table.index), features, id_column
        ), notes


@dataclass(frozen=True, eq=False)
class Cohort:
    """The joined rows. Each is made of one row of every sheet."""

    sheets: list[Sheet]
    rows: pd.DataFrame  # a column for each sheet, with positions in it
    notes: list[Note]

    @property
    def cells(self) -> pd.DataFrame:
        """Where two sheets have a column of one name, the first counts."""
        table = self._joined(0, self.sheets[0].cells)
        for number, sheet in enumerate(self.sheets[1:], 1):
            repeated = [sheet.id_column, *matching(sheet.cells, table.columns)]
            table = table.join(self._joined(number, sheet.cells.drop(columns=repeated)))
        return table

    @property
    def values(self) -> pd.DataFrame:
        return pd.concat([self._joined(number, sheet.values) for number, sheet in enumerate(self.sheets)], axis=1)

    @property
    def names(self) -> pd.Series:
        """Each row's ID in the sheet whose IDs tell most rows apart, with its visit or row where they do not."""
        scans = max(
            (self._joined(number, sheet.scans) for number, sheet in enumerate(self.sheets)),
            key=lambda scans: (scans["id"].nunique(), scans["row"].nunique()),
        )
        names = scans["id"]
        for suffix in (scans["visit"], "row " + scans["row"].astype(str)):
            names = names.where(~names.duplicated(keep=False), (names + " " + suffix).str.strip())
        return names

    def require_used_once(self, rows: list[int]) -> None:
        """Refuse if a row of features has been joined to several of these rows, since one scan is one sample."""
        used = self.rows.iloc[rows]
        for number in (number for number, sheet in enumerate(self.sheets) if sheet.features):
            if (is_again := used[number].duplicated()).any():
                twins = used[used[number] == used[number][is_again].iloc[0]]
                other = next(other for other in twins if twins[other].nunique() > 1)
                scans = self.sheets[other].scans.iloc[twins[other].unique()]
                raise InputError(
                    f"{scans['file'].iloc[0]} has the ID '{scans['id'].iloc[0]}' more than once, in rows "
                    f"{listed(scans['row'])}, and nothing says which goes with which row of "
                    f"{self.sheets[number].name}. Give both tables a column 'visit', or choose rows with ⟦keep⟧."
                )

    def _joined(self, number: int, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.iloc[self.rows[number]].reset_index(drop=True)


def join_sheets(sheets: list[Sheet]) -> Cohort:
    """Rows come in the order of the first sheet. Everyone who is lost is counted."""
    sheets = _stacked(sheets)
    joined = sheets[0].scans[_LEVELS].assign(**{"0": range(len(sheets[0].scans))}).dropna()
    for number, sheet in enumerate(sheets[1:], 1):
        scans = sheet.scans[_LEVELS].assign(**{str(number): range(len(sheet.scans))})[sheet.values.notna().any(axis=1)]
        joined = joined.merge(scans.dropna(), on=_shared_levels(joined, scans), suffixes=("", " there"))
        for level in _LEVELS:  # a later sheet may be joined by what only this one says
            if f"{level} there" in joined:
                joined[level] = joined[level].where(joined[level] != "", joined.pop(f"{level} there"))
        if joined.empty:
            raise InputError(
                f"{sheet.name} and {sheets[0].name} have nobody in common. The first has IDs such as "
                f"{listed(sheet.scans['id'].head(3))}, and the second {listed(sheets[0].scans['id'].head(3))}. Write "
                "them and any visits alike, or check ⟦id⟧."
            )
    rows = joined.drop(columns=_LEVELS).rename(columns=int).reset_index(drop=True)
    return Cohort(sheets, rows, _joining_notes(sheets, rows))


def _scans(table: pd.DataFrame, id_column: str) -> pd.DataFrame:
    ids = table[id_column]
    keys = {cell: [id_key(part) for part in split_id(cell)] for cell in ids.dropna().unique()}
    scans = pd.DataFrame([keys.get(cell, [None, "", ""]) for cell in ids], table.index, _LEVELS, object)
    if (visits := matching(table, VISIT_NAMES)) and not scans["visit"].any():
        scans["visit"] = table[visits[0]].map(id_key, na_action="ignore").fillna("")
    return scans.assign(id=ids.fillna("no ID"))


def _shared_levels(first: pd.DataFrame, second: pd.DataFrame) -> list[str]:
    """The person, and the visit and run where both name them. With one row each, visits may be named apart."""
    has_repeats = first["person"].duplicated().any() or second["person"].duplicated().any()
    named = [level for level in _LEVELS[1:] if first[level].any() and second[level].any()]
    return ["person", *(level for level in named if has_repeats or first[level].isin(second[level]).any())]


def _stacked(sheets: list[Sheet]) -> list[Sheet]:
    """Put sheets that share a feature under each other, as where each site has a file."""
    stacks: list[Sheet] = []
    for sheet in sheets:
        place = next((n for n, stack in enumerate(stacks) if stack.features.keys() & sheet.features.keys()), None)
        if place is None:
            stacks.append(sheet)
            continue
        upper = stacks[place]
        if len(upper.scans.dropna().merge(sheet.scans, on=_LEVELS)):
            feature = next(feature for feature in upper.features if feature in sheet.features)
            raise _measured_twice(upper.features[feature], sheet.features[feature])
        cells = pd.concat([upper.cells, sheet.cells.rename(columns={sheet.id_column: upper.id_column})])
        stacks[place] = Sheet(
            f"{upper.name} and {sheet.name}",
            pd.concat([upper.scans, sheet.scans], ignore_index=True),
            cells.astype(object).where(cells.notna(), None).reset_index(drop=True),
            pd.concat([upper.values, sheet.values], ignore_index=True),
            sheet.features | upper.features,
            upper.id_column,
        )
    return stacks


def _joining_notes(sheets: list[Sheet], rows: pd.DataFrame) -> list[Note]:
    first, notes = sheets[0], []
    if len(sheets) > 1:
        text = f"Features were joined to {first.name} by {first.id_column}, which gave {counted(len(rows), 'row')}."
        notes.append(Note("joined", text))
    known = set(first.scans["person"])
    unmatched = [sheet.scans[~sheet.scans["person"].isin(known)] for sheet in sheets]
    lost = {
        f"of {first.name} with no features or no ID": first.scans["id"].drop(first.scans.index[rows[0]]),
        f"of the features that {first.name} lacks": pd.concat(unmatched).drop_duplicates(_LEVELS)["id"],
    }
    return notes + [
        Note("dropped", f"Dropped {counted(len(ids), 'row')} {why}.", "step", listed(dict.fromkeys(ids), 5))
        for why, ids in lost.items()
        if len(ids)
    ]


def _numbers(cells: pd.Series, column: Column, missing: Sequence[str]) -> np.ndarray:
    values = numbers(cells.tolist(), f"{column.file}, column {column.name}")
    if ends_on_a_code(values):
        ask_about_codes(cells, column.name, missing)
    return np.where(values == 0, np.nan, values) if column.measure in _ZERO_IS_MISSING else values


def _measured_twice(first: Column, second: Column) -> InputError:
    return InputError(
        f"{first.name} in {first.file} and {second.name} in {second.file} are both the {first.measure} of "
        f"{first.region}, for the same people. Leave one file out of ⟦features⟧, or tell them apart with "
        "⟦feature_columns⟧."
    )
