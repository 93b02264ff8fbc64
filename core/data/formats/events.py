"""Reading timing: BIDS events files, and FSL's three-column files."""

from pathlib import Path

import pandas as pd

from ...base.errors import InputError, listed
from .cells import MISSING, is_number, parse_numbers
from .tables import Rows, columns_named, read_rows, read_table, read_words

TARGET_NAMES = ("condition", "label", "labels", "trial_type")
THREE_COLUMN_SUFFIXES = (".txt", ".tsv", ".csv", ".ev", ".1d", ".dat", "")
_TIMING_BYTES = 2**16  # thousands of events; larger files, such as DICOMs with no suffix, are not opened


def read_events(path: Path) -> pd.DataFrame:
    """Read a BIDS events file: `onset` and `duration` as seconds, and its other columns as text."""
    table = read_table(path, ["onset", "duration"])
    for name in ("onset", "duration"):
        columns = [name] if name in table else columns_named(table, [name])
        if len(columns) != 1:
            raise InputError(
                f"{path.name} needs the columns onset and duration, once each and in seconds. "
                f"Its columns are {listed(table.columns, 20)}."
            )
        seconds = parse_numbers(table[columns[0]], f"{path.name}, {name}", takes_codes=False)
        table = table.drop(columns=columns).assign(**{name: seconds})
    return table


def is_three_column(path: Path) -> bool:
    """Tell whether a file is meant as FSL's onset, duration and weight, even if a few rows are bad."""
    if path.suffix.lower() not in THREE_COLUMN_SUFFIXES or not path.is_file() or path.stat().st_size > _TIMING_BYTES:
        return False
    try:
        rows = _read_timing_rows(path)
    except InputError:  # not text, so not timing
        return False
    if not rows or any(map(_is_header, rows)):
        return False
    return _n_timing_rows(rows) >= len(rows) / 2


def read_three_column(path: Path, condition: str) -> pd.DataFrame:
    """Read one condition's events, with their `weight`. Rows of weight 0, FSL's 'no events', are dropped."""
    rows = _read_timing_rows(path)
    for number, row in enumerate(rows, 1):
        if not _is_timing(row):
            raise InputError(
                f"{path.name}: row {number} holds {listed(row)}, where onset, duration and weight are expected "
                "as three numbers. Correct or delete the row."
            )
    cells = [[None if cell.casefold() in MISSING else cell for cell in row] for row in rows]
    onset, duration, weight = (parse_numbers([row[i] for row in cells], path.name) for i in range(3))
    events = pd.DataFrame({"onset": onset, "duration": duration, "condition": condition, "weight": weight})
    return events[weight != 0]


def _is_timing(row: list[str]) -> bool:
    return len(row) == 3 and all(is_number(cell) or cell.casefold() in MISSING for cell in row)


def _is_header(row: list[str]) -> bool:
    return len(row) > 2 and not any(map(is_number, row)) and not _is_timing(row)


def _n_timing_rows(rows: Rows) -> int:
    return sum(1 for row in rows if _is_timing(row))


def _read_timing_rows(path: Path) -> Rows:
    """Split a file into cells in whichever way gives more rows of three numbers.

    FSL splits at any mixture of tabs and spaces, and a spreadsheet saves one separator.
    """
    split_at_spaces = read_words(path)
    return max(read_rows(path), split_at_spaces, key=_n_timing_rows)
