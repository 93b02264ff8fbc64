"""Put a time series' table into the order of time. A spreadsheet sorts it by something else at one click."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ...base.arrays import Floats, Ints
from ...base.errors import Answer, InputError
from ...base.notes import Note
from ..formats.cells import is_number, name_key, natural_sort_key, parse_numbers
from .table_images import TableImages

_COUNTER_NAME = re.compile(r"(volume|vol|scan|frame|time_?point|tr|time|onset|index)(_(index|number|num|no|s))?")
_AS_LISTED = Answer("The table's order is right", {"row_order": "listed"})


def in_order_of_time(
    scans: TableImages, table: pd.DataFrame, run_columns: pd.DataFrame, row_order: str | None
) -> TableImages:
    """Put the scans, and their rows of the table, into the order in which they were taken. Ask if that is in doubt.

    `run_columns` say which run each of the table's rows is in. `row_order` is the user's answer, if they gave one.
    """
    if row_order == "listed":
        return scans
    run_of_row = run_columns.groupby(list(run_columns.columns), sort=False).ngroup().to_numpy()
    if all(image.n_volumes == 1 for image in scans.images):
        return _order_files(scans, run_of_row[scans.rows], row_order)

    rows: list[int] = []
    for image in scans.images:
        start = len(rows)
        image_rows = np.array(scans.rows[start : start + image.n_volumes])
        rows += _order_volumes(image_rows, table, run_of_row, image.path.name, row_order).tolist()
    if rows == scans.rows:
        return scans
    note = Note("row-order", "The table's rows were sorted by time before they were given to the volumes.")
    return replace(scans, rows=rows, notes=[*scans.notes, note])


def _order_files(scans: TableImages, runs: Ints, row_order: str | None) -> TableImages:
    """Sort each run's files by name. Where each scan is a file, the names say when it was taken."""
    order = np.arange(len(runs))
    for run in np.unique(runs):
        positions = np.flatnonzero(runs == run)
        order[positions] = sorted(positions, key=lambda position: natural_sort_key(scans.names[position]))
    misplaced = np.flatnonzero(order != np.arange(len(runs)))
    if not len(misplaced):
        return scans
    if row_order is None:
        first = misplaced[0]
        raise InputError(
            f"The table's rows are not in the order of the file names: {scans.names[first]} comes before "
            f"{scans.names[order[first]]}. Cleaning and the tests need the order in which the scans were taken. Say "
            "which that is with ⟦row_order sorted⟧ (by name) or ⟦row_order listed⟧.",
            Answer("The names' order is right", {"row_order": "sorted"}),
            _AS_LISTED,
        )
    return TableImages(
        images=[scans.images[position] for position in order],
        rows=[scans.rows[position] for position in order],
        names=[scans.names[position] for position in order],
        notes=scans.notes,
    )


def _order_volumes(rows: Ints, table: pd.DataFrame, run_of_row: Ints, image: str, row_order: str | None) -> Ints:
    """Put one 4D file's rows into the order of its volumes, which only a column that counts the scans can tell."""
    if (np.diff(rows) < 0).any():  # the table names each row's volume
        return rows
    runs = run_of_row[rows]
    counter = _find_scan_counter(table.iloc[rows], runs)
    if counter is None:
        _require_unbroken_runs(runs, image)
        return rows

    column, counts = counter
    restarts_in_each_run = len(set(counts)) < len(rows)
    order = np.lexsort((counts, runs)) if restarts_in_each_run else np.argsort(counts)
    if (order == np.arange(len(rows))).all():
        return rows
    if row_order == "sorted":
        return np.asarray(rows[order])
    raise InputError(
        f"The table's rows for {image} are not in the order of their {column}, so labels would go to the wrong "
        f"volumes. Say which order the volumes have with ⟦row_order sorted⟧ (by {column}) or ⟦row_order listed⟧.",
        Answer(f"The order of {column} is right", {"row_order": "sorted"}),
        _AS_LISTED,
    )


def _find_scan_counter(table: pd.DataFrame, runs: Ints) -> tuple[str, Floats] | None:
    """Find a column that counts or times the scans, and return its name and numbers. Usual names are tried first."""
    for column in sorted(table.columns, key=lambda name: not _COUNTER_NAME.fullmatch(name_key(name))):
        cells = table[column]
        if cells.isna().any() or not all(map(is_number, cells)):
            continue
        counts = parse_numbers(cells, column)
        is_unique_in_run = len(set(zip(runs, counts, strict=True))) == len(table)
        if is_unique_in_run and (_COUNTER_NAME.fullmatch(name_key(column)) or _counts_evenly(counts, runs)):
            return column, counts
    return None


def _require_unbroken_runs(runs: Ints, image: str) -> None:
    n_changes_of_run = np.count_nonzero(np.diff(runs))
    if n_changes_of_run >= len(set(runs)):
        raise InputError(
            f"The table's rows for {image} are not in the order of time: they come back to a run after leaving it. "
            "Restore the order of the volumes. If the volumes are mixed in this way too, say ⟦row_order listed⟧.",
            _AS_LISTED,
        )


def _counts_evenly(values: Floats, runs: Ints) -> bool:
    """Return whether each run's sorted values rise in equal steps, as a count of scans does under any name."""
    steps = np.concatenate([np.diff(np.sort(values[runs == run])) for run in np.unique(runs)])
    return len(steps) > 1 and bool(np.allclose(steps, steps[0], rtol=0.01))
