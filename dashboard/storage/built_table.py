"""The sample table that is built in the page. It follows the data set's scans as they come and go."""

from collections.abc import Mapping

import pandas as pd

from regionlens.core.base.errors import InputError
from regionlens.core.data.layouts.folder import Folder
from regionlens.core.data.layouts.name_table import table_from_names

from .data import StoredData
from .records import is_made_here

Edits = Mapping[str, Mapping[str, str | None]]  # file → column → value


def built_table(data: StoredData, folder: Folder) -> pd.DataFrame:
    """Return the stored table with a row for each scan that is there now, or a first draft if none is stored."""
    record = data.record()
    table = table_from_names(folder)
    if record.built_table is not None:
        stored = pd.read_csv(data.path(record.built_table), sep="\t", dtype=str, keep_default_na=False)
        remaining_rows = stored[stored["file"].isin(map(folder.name, folder.images))]
        new_rows = _apply_edits(_new_rows(table, stored), record.row_edits)
        table = pd.concat([remaining_rows, new_rows], ignore_index=True).fillna("")
    has_groups = bool({"subject", "run", "session"} & set(table))
    return table if has_groups else table.assign(subject="")


def save_edits(data: StoredData, folder: Folder, edits: Edits) -> str:
    """Apply the edits to the table as it is stored now, whatever the page showed, and give the table's name."""
    with data.lock():
        table = _apply_edits(built_table(data, folder), edits)
        table = table.loc[:, (table != "").any()]
        if "condition" not in table:
            raise InputError("Every condition is empty. Fill in what each image shows.")
        text = table.to_csv(sep="\t", index=False, lineterminator="\n")
        name = data.record().built_table
        if name is None or data.path(name).read_text(encoding="utf-8") != text:
            name = data.store_made_file("table.tsv", text)
            row_edits = data.record().row_edits
            for file, cells in edits.items():
                new_cells = {column: value or "" for column, value in cells.items()}
                row_edits[file] = row_edits.get(file, {}) | new_cells
            data.update_record(built_table=name, row_edits=row_edits)
        return name


def follow_scans(data: StoredData) -> None:
    """Add rows for new scans to the built table, if it is in use, and drop those of scans that are gone."""
    if not is_made_here(data.record().answers.get("table", "")):
        return
    folder = Folder.scan(data.files)
    if folder.scans and built_table(data, folder)["condition"].any():
        data.answer(table=save_edits(data, folder, {}))


def _apply_edits(table: pd.DataFrame, edits: Edits) -> pd.DataFrame:
    table = table.set_index("file")
    for file in table.index.intersection(list(edits)):
        for column, value in edits[file].items():
            table.loc[file, column] = value or ""
    return table.fillna("").reset_index()


def _new_rows(draft: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
    """Return the draft's rows for files that the stored table lacks.

    Where the user has corrected a drafted value in the same way throughout, these rows are corrected too.
    """
    is_new = ~draft["file"].isin(stored["file"])
    new_rows = draft[is_new].copy()
    old_rows = draft[~is_new].merge(stored, on="file", suffixes=("", " typed"))
    for column in draft.columns.intersection(stored.columns).drop("file"):
        filled_rows = old_rows[old_rows[f"{column} typed"] != ""]
        typed_values = filled_rows.groupby(column)[f"{column} typed"].unique()
        corrections = {drafted: typed[0] for drafted, typed in typed_values.items() if drafted and len(typed) == 1}
        new_rows[column] = new_rows[column].replace(corrections)
    return new_rows
