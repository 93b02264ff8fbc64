"""A time series' table that was sorted by something other than time, as a spreadsheet does at one click."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ...base.arrays import Floats, Ints
from ...base.errors import Answer, InputError
from ...base.notes import Note
from ...settings import DataSettings
from ..formats.cells import is_number, key, natural, numbers
from .table_images import TableImages

_COUNTER_NAME = re.compile(r"(volume|vol|scan|frame|time_?point|tr|time|onset|index)(_(index|number|num|no|s))?")
_AS_LISTED = Answer("The table's order is right", {"row_order": "listed"})


def in_order_of_time(
    found: TableImages, table: pd.DataFrame, runs: pd.DataFrame, settings: DataSettings
) -> TableImages:
    """`runs` has the columns that say which run each of the table's rows is in. Asks if the order is in doubt."""
    if settings.row_order == "listed":
        return found
    run_of_row = runs.groupby(list(runs.columns), sort=False).ngroup().to_numpy()
    if all(image.n_volumes == 1 for image in found.images):
        return _files_in_order(found, run_of_row[found.rows], settings)

    rows, start, notes = [], 0, []
    for image in found.images:
        own = np.array(found.rows[start : start + image.n_volumes])
        start += image.n_volumes
        ordered = _volumes_in_order(own, table, run_of_row, image.path.name, settings)
        if (ordered != own).any():
            notes = [Note("row-order", "The table's rows were sorted by time before they were given to the volumes.")]
        rows += ordered.tolist()
    return replace(found, rows=rows, notes=found.notes + notes)


def _files_in_order(found: TableImages, runs: Ints, settings: DataSettings) -> TableImages:
    """A file for each scan: the names say when it was taken."""
    order = np.arange(len(runs))
    for run in np.unique(runs):
        places = np.flatnonzero(runs == run)
        order[places] = sorted(places, key=lambda place: natural(found.names[place]))
    misplaced = np.flatnonzero(order != np.arange(len(runs)))
    if not len(misplaced):
        return found
    if settings.row_order is None:
        first = misplaced[0]
        raise InputError(
            f"The table's rows are not in the order of the file names: {found.names[first]} comes before "
            f"{found.names[order[first]]}. Cleaning and the tests need the order in which the scans were taken. Say "
            "which that is with ⟦row_order sorted⟧ (by name) or ⟦row_order listed⟧.",
            Answer("The names' order is right", {"row_order": "sorted"}),
            _AS_LISTED,
        )
    return TableImages(
        [found.images[i] for i in order], [found.rows[i] for i in order], [found.names[i] for i in order], found.notes
    )


def _volumes_in_order(rows: Ints, table: pd.DataFrame, run_of_row: Ints, image: str, settings: DataSettings) -> Ints:
    """One 4D file's rows, where only a column that counts the scans could say which volume each belongs to."""
    if (np.diff(rows) < 0).any():  # the table names each row's volume
        return rows
    runs = run_of_row[rows]
    for column in sorted(table.columns, key=lambda name: not _COUNTER_NAME.fullmatch(key(name))):
        cells = table[column].iloc[rows]
        if cells.isna().any() or not all(map(is_number, cells)):
            continue
        counter = numbers(cells, column)
        if len(set(zip(runs, counter, strict=True))) < len(rows):
            continue
        if not (_COUNTER_NAME.fullmatch(key(column)) or _counts_evenly(counter, runs)):
            continue
        restarts = len(set(counter)) < len(rows)  # in each run
        order = np.lexsort((counter, runs)) if restarts else np.argsort(counter)
        if (order == np.arange(len(rows))).all():
            return rows
        if settings.row_order == "sorted":
            return np.asarray(rows[order])
        raise InputError(
            f"The table's rows for {image} are not in the order of their {column}, so labels would go to the wrong "
            f"volumes. Say which order the volumes have with ⟦row_order sorted⟧ (by {column}) or ⟦row_order listed⟧.",
            Answer(f"The order of {column} is right", {"row_order": "sorted"}),
            _AS_LISTED,
        )
    if np.count_nonzero(np.diff(runs)) >= len(set(runs)):
        raise InputError(
            f"The table's rows for {image} are not in the order of time: they come back to a run after leaving it. "
            "Restore the order of the volumes. If the volumes are mixed in this way too, say ⟦row_order listed⟧.",
            _AS_LISTED,
        )
    return rows


def _counts_evenly(values: Floats, runs: Ints) -> bool:
    """Whether each run's values, once sorted, rise in equal steps, as a count of scans does under any name."""
    steps = np.concatenate([np.diff(np.sort(values[runs == run])) for run in np.unique(runs)])
    return len(steps) > 1 and bool(np.allclose(steps, steps[0], rtol=0.01))
