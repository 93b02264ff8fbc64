"""Reading timing: BIDS events files, and FSL's three-column files."""

from pathlib import Path

import pandas as pd

from ...base.errors import InputError, listed
from .cells import MISSING, is_number, numbers
from .tables import Rows, matching, read_rows, read_table, read_text

TARGET_NAMES = ("condition", "label", "labels", "trial_type")
THREE_COLUMN_SUFFIXES = (".txt", ".tsv", ".csv", ".ev", ".1d", ".dat", "")
_TIMING_BYTES = 2**16  # thousands of events; larger files, such as DICOMs with no suffix, are not opened


def read_events(path: Path) -> pd.DataFrame:
    """A BIDS events file as `onset` and `duration` in seconds, and its other columns as text."""
    table = read_table(path, ["onset", "duration"])
    for name in ("onset", "duration"):
        found = [name] if name in table else matching(table, [name])
        if len(found) != 1:
            raise InputError(
                f"{path.name} needs the columns onset and duration, once each and in seconds. "
                f"Its columns are {listed(table.columns, 20)}."
            )
        seconds = numbers(table[found[0]], f"{path.name}, {name}", takes_codes=False)
        table = table.drop(columns=found).assign(**{name: seconds})
    return table


def is_three_column(path: Path) -> bool:
    """Whether the file is meant as FSL's onset, duration and weight. One bad row does not hide it."""
    if path.suffix.lower() not in THREE_COLUMN_SUFFIXES or not path.is_file() or path.stat().st_size > _TIMING_BYTES:
        return False
    try:
        rows = _timing_rows(path)
    except InputError:  # not text, so not timing
        return False
    has_header = any(len(row) > 2 and not any(map(is_number, row)) and not _is_timing(row) for row in rows)
    return 2 * sum(map(_is_timing, rows)) >= max(len(rows), 1) and not has_header


def read_three_column(path: Path, condition: str) -> pd.DataFrame:
    """One condition's events, with their `weight`. Rows of weight 0 are FSL's way of saying that there are none."""
    rows = _timing_rows(path)
    for number, row in enumerate(rows, 1):
        if not _is_timing(row):
            raise InputError(
                f"{path.name}: row {number} holds {listed(row)}, where onset, duration and weight are expected "
                "as three numbers. Correct or delete the row."
            )
    cells = [[None if cell.casefold() in MISSING else cell for cell in row] for row in rows]
    onset, duration, weight = (numbers([row[i] for row in cells], path.name) for i in range(3))
    return pd.DataFrame({"onset": onset, "duration": duration, "condition": condition, "weight": weight})[weight != 0]


def _is_timing(row: list[str]) -> bool:
    return len(row) == 3 and all(is_number(cell) or cell.casefold() in MISSING for cell in row)


def _timing_rows(path: Path) -> Rows:
    """FSL splits at any mixture of tabs and spaces; a spreadsheet saves one separator."""
    spaced = [line.split() for line in read_text(path).splitlines() if line.strip() and line.lstrip()[0] != "#"]
    return max(read_rows(path), spaced, key=lambda rows: sum(map(_is_timing, rows)))
