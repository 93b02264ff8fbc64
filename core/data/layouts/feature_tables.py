"""Join a cohort's tables into one, by the IDs of their people and visits and never by the order of rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...base.errors import InputError, counted, listed
from ...base.notes import Note
from ..formats.cells import parse_numbers
from ..formats.tables import columns_named
from ..spaces.table import region_key
from .feature_columns import Column
from .missing_codes import ask_about_codes, blank_codes, ends_on_a_code
from .people import VISIT_NAMES, ScanId, id_key, split_id

_ZERO_IS_MISSING = ("thickness", "area")
_LEVELS = list(ScanId._fields)  # person, visit and run: what rows are joined by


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
    def from_table(
        cls, table: pd.DataFrame, columns: list[Column], missing_codes: Sequence[str]
    ) -> tuple["Sheet", list[Note]]:
        """Read a table's features as numbers, and its IDs as keys. The notes say which codes were read as missing."""
        file = columns[0].file
        id_column = next(column.name for column in columns if column.role == "id")
        features = _index_features(columns)
        names = [column.name for column in features.values()]
        cells, notes = blank_codes(table[names], missing_codes, spared=[])
        values = {
            feature: _read_numbers(cells[column.name], column, missing_codes) for feature, column in features.items()
        }
        scans = _scan_keys(table, id_column).assign(file=file, row=np.arange(1, len(table) + 1))
        sheet = cls(file, scans, table.drop(columns=names), pd.DataFrame(values, table.index), features, id_column)
        return sheet, notes


@dataclass(frozen=True, eq=False)
class Cohort:
    """The joined rows. Each is made of one row of every sheet."""

    sheets: list[Sheet]
    rows: pd.DataFrame  # a column for each sheet, with positions in it
    notes: list[Note]

    @property
    def cells(self) -> pd.DataFrame:
        """The columns that are no features. Where two sheets have a column of one name, the first counts."""
        table = self._align(0, self.sheets[0].cells)
        for number, sheet in enumerate(self.sheets[1:], 1):
            repeated = [sheet.id_column, *columns_named(sheet.cells, table.columns)]
            table = table.join(self._align(number, sheet.cells.drop(columns=repeated)))
        return table

    @property
    def values(self) -> pd.DataFrame:
        """The features of all sheets, side by side."""
        return pd.concat([self._align(number, sheet.values) for number, sheet in enumerate(self.sheets)], axis=1)

    @property
    def names(self) -> pd.Series:
        """A name for each row: its ID, followed by its visit or its row in the file if the ID is not enough.

        The IDs are those of the sheet whose IDs tell the most rows apart.
        """
        scans_by_sheet = [self._align(number, sheet.scans) for number, sheet in enumerate(self.sheets)]
        scans = max(scans_by_sheet, key=lambda scans: (scans["id"].nunique(), scans["row"].nunique()))
        names = scans["id"]
        for suffix in (scans["visit"], "row " + scans["row"].astype(str)):
            is_unique = ~names.duplicated(keep=False)
            names = names.where(is_unique, (names + " " + suffix).str.strip())
        return names

    def require_used_once(self, rows: list[int]) -> None:
        """Refuse if a row of features has been joined to several of these rows, since one scan is one sample."""
        used = self.rows.iloc[rows]
        for number, sheet in enumerate(self.sheets):
            positions = used[number]
            repeated = positions[positions.duplicated()]
            if not sheet.features or repeated.empty:
                continue
            # The fault lies in the sheet that has several rows for this one.
            clashing = used[positions == repeated.iloc[0]]
            at_fault = next(other for other in clashing if clashing[other].nunique() > 1)
            scans = self.sheets[at_fault].scans.iloc[clashing[at_fault].unique()]
            raise InputError(
                f"{scans['file'].iloc[0]} has the ID '{scans['id'].iloc[0]}' more than once, in rows "
                f"{listed(scans['row'])}, and nothing says which goes with which row of "
                f"{sheet.name}. Give both tables a column 'visit', or choose rows with ⟦keep⟧."
            )

    def _align(self, number: int, frame: pd.DataFrame) -> pd.DataFrame:
        """Put a frame of the sheet with this number into the order of the joined rows."""
        return frame.iloc[self.rows[number]].reset_index(drop=True)


def join_sheets(sheets: list[Sheet]) -> Cohort:
    """Join the sheets by person, visit and run, in the order of the first. The notes count everyone who is lost."""
    sheets = _stack_same_features(sheets)
    joined = _keys_with_positions(sheets[0], 0).dropna()
    for number, sheet in enumerate(sheets[1:], 1):
        has_features = sheet.values.notna().any(axis=1)
        keys = _keys_with_positions(sheet, number)[has_features]
        joined = joined.merge(keys.dropna(), on=_shared_levels(joined, keys), suffixes=("", " there"))
        # Keep a visit or run that only this sheet names, since a later sheet may be joined by it.
        for level in _LEVELS:
            if f"{level} there" in joined:
                in_this_sheet = joined.pop(f"{level} there")
                joined[level] = joined[level].where(joined[level] != "", in_this_sheet)
        if joined.empty:
            raise InputError(
                f"{sheet.name} and {sheets[0].name} have nobody in common. The first has IDs such as "
                f"{listed(sheet.scans['id'].head(3))}, and the second {listed(sheets[0].scans['id'].head(3))}. Write "
                "them and any visits alike, or check ⟦id⟧."
            )
    rows = joined.drop(columns=_LEVELS).rename(columns=int).reset_index(drop=True)
    return Cohort(sheets, rows, _joining_notes(sheets, rows))


def _keys_with_positions(sheet: Sheet, number: int) -> pd.DataFrame:
    """Return each row's person, visit and run, and its position in a column that is named by the sheet's number."""
    return sheet.scans[_LEVELS].assign(**{str(number): range(len(sheet.scans))})


def _index_features(columns: list[Column]) -> dict[str, Column]:
    """Key the features by their measure and region, and refuse two columns with the same."""
    features: dict[str, Column] = {}
    for column in columns:
        if column.role != "region":
            continue
        feature = f"{column.measure} {region_key(column.region)}"
        if feature in features:
            raise _measured_twice_error(features[feature], column)
        features[feature] = column
    return features


def _scan_keys(table: pd.DataFrame, id_column: str) -> pd.DataFrame:
    """Split each row's ID into the keys of its person, visit and run. If no ID names a visit, a column may."""
    ids = table[id_column]
    keys_of_id = {cell: list(map(id_key, split_id(cell))) for cell in ids.dropna().unique()}
    keys = [keys_of_id.get(cell, [None, "", ""]) for cell in ids]
    scans = pd.DataFrame(keys, index=table.index, columns=_LEVELS, dtype=object)
    visit_columns = columns_named(table, VISIT_NAMES)
    if visit_columns and not scans["visit"].any():
        scans["visit"] = table[visit_columns[0]].map(id_key, na_action="ignore").fillna("")
    return scans.assign(id=ids.fillna("no ID"))


def _shared_levels(first: pd.DataFrame, second: pd.DataFrame) -> list[str]:
    """Choose what to join by: the person, and the visit and run where both tables name them.

    If both have one row for each person, and no visit or run in common, they just name them differently.
    """
    has_repeats = first["person"].duplicated().any() or second["person"].duplicated().any()
    named_in_both = [level for level in _LEVELS[1:] if first[level].any() and second[level].any()]
    return ["person", *(level for level in named_in_both if has_repeats or first[level].isin(second[level]).any())]


def _stack_same_features(sheets: list[Sheet]) -> list[Sheet]:
    """Put sheets that share a feature under each other, as where each site has a file."""
    stacked: list[Sheet] = []
    for sheet in sheets:
        for position, earlier in enumerate(stacked):
            if earlier.features.keys() & sheet.features.keys():
                stacked[position] = _concatenate(earlier, sheet)
                break
        else:
            stacked.append(sheet)
    return stacked


def _concatenate(upper: Sheet, lower: Sheet) -> Sheet:
    """Make one sheet of two that share a feature. Refuse if they share a scan too."""
    shared_scans = upper.scans.dropna().merge(lower.scans, on=_LEVELS)
    if len(shared_scans):
        feature = next(feature for feature in upper.features if feature in lower.features)
        raise _measured_twice_error(upper.features[feature], lower.features[feature])
    cells = pd.concat([upper.cells, lower.cells.rename(columns={lower.id_column: upper.id_column})])
    return Sheet(
        name=f"{upper.name} and {lower.name}",
        scans=pd.concat([upper.scans, lower.scans], ignore_index=True),
        cells=cells.astype(object).where(cells.notna(), None).reset_index(drop=True),
        values=pd.concat([upper.values, lower.values], ignore_index=True),
        features=lower.features | upper.features,
        id_column=upper.id_column,
    )


def _joining_notes(sheets: list[Sheet], rows: pd.DataFrame) -> list[Note]:
    """Say how the sheets were joined, and which rows of either side found no partner."""
    first = sheets[0]
    notes = []
    if len(sheets) > 1:
        text = f"Features were joined to {first.name} by {first.id_column}, which gave {counted(len(rows), 'row')}."
        notes.append(Note("joined", text))
    persons_in_first = set(first.scans["person"])
    unmatched = [sheet.scans[~sheet.scans["person"].isin(persons_in_first)] for sheet in sheets]
    dropped_by_reason = {
        f"of {first.name} with no features or no ID": first.scans["id"].drop(first.scans.index[rows[0]]),
        f"of the features that {first.name} lacks": pd.concat(unmatched).drop_duplicates(_LEVELS)["id"],
    }
    for reason, ids in dropped_by_reason.items():
        if len(ids):
            text = f"Dropped {counted(len(ids), 'row')} {reason}."
            notes.append(Note("dropped", text, "step", listed(dict.fromkeys(ids), 5)))
    return notes


def _read_numbers(cells: pd.Series, column: Column, missing_codes: Sequence[str]) -> np.ndarray:
    """Read a feature's cells, and ask about any that look like codes. A thickness or area of 0 becomes NaN."""
    values = parse_numbers(cells.tolist(), f"{column.file}, column {column.name}")
    if ends_on_a_code(values):
        ask_about_codes(cells, column.name, missing_codes)
    return np.where(values == 0, np.nan, values) if column.measure in _ZERO_IS_MISSING else values


def _measured_twice_error(first: Column, second: Column) -> InputError:
    return InputError(
        f"{first.name} in {first.file} and {second.name} in {second.file} are both the {first.measure} of "
        f"{first.region}, for the same people. Leave one file out of ⟦features⟧, or tell them apart with "
        "⟦feature_columns⟧."
    )
