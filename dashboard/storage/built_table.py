"""The sample table that is built in the page. It follows the data set's scans as they come and go."""

from collections.abc import Mapping

import pandas as pd

from regionlens.core.base.errors import InputError
from regionlens.core.data.layouts.folder import Folder
from regionlens.core.data.layouts.name_table import table_from_names

from .data import OWN, StoredData

Edits = Mapping[str, Mapping[str, str | None]]  # file → column → value


def built_table(data: StoredData, folder: Folder) -> pd.DataFrame:
    """The stored one, with a row for each scan that is there now; or else a first draft."""
    draft, name = table_from_names(folder), data.record().built_table
    if name is None:
        table = draft
    else:
        stored = pd.read_csv(data.path(name), sep="\t", dtype=str, keep_default_na=False)
        present = stored[stored["file"].isin(map(folder.name, folder.images))]
        new = _edited(_new_rows(draft, stored), data.record().row_edits)
        table = pd.concat([present, new], ignore_index=True).fillna("")
    return table if {"subject", "run", "session"} & set(table) else table.assign(subject="")


def save_edits(data: StoredData, folder: Folder, edits: Edits) -> str:
    """Apply the edits to the table as it is stored now, whatever the page showed, and give the table's name."""
    with data.lock():
        table = _edited(built_table(data, folder), edits)
        table = table.loc[:, (table != "").any()]
        if "condition" not in table:
            raise InputError("Every condition is empty. Fill in what each image shows.")
        text, name = table.to_csv(sep="\t", index=False, lineterminator="\n"), data.record().built_table
        if name is None or data.path(name).read_text(encoding="utf-8") != text:
            name = data.keep("table.tsv", text)
            earlier = data.record().row_edits
            latest = {
                file: earlier.get(file, {}) | {column: value or "" for column, value in cells.items()}
                for file, cells in edits.items()
            }
            data.describe(built_table=name, row_edits=earlier | latest)
        return name


def follow_scans(data: StoredData) -> None:
    """If the built table is in use, give it rows for new scans, and drop those of scans that are gone."""
    if not data.record().answers.get("table", "").startswith(OWN):
        return
    folder = Folder.scan(data.files)
    if folder.scans and built_table(data, folder)["condition"].any():
        data.answer(table=save_edits(data, folder, {}))


def _edited(table: pd.DataFrame, edits: Edits) -> pd.DataFrame:
    table = table.set_index("file")
    for file in table.index.intersection(list(edits)):
        for column, value in edits[file].items():
            table.loc[file, column] = value or ""
    return table.fillna("").reset_index()


def _new_rows(draft: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
    """Where the user has corrected a drafted value in the same way throughout, new rows are corrected too."""
    is_new = ~draft["file"].isin(stored["file"])
    new, known = draft[is_new].copy(), draft[~is_new].merge(stored, on="file", suffixes=("", " typed"))
    for column in draft.columns.intersection(stored.columns).drop("file"):
        typed = known[known[f"{column} typed"] != ""].groupby(column)[f"{column} typed"].unique()
        corrections = {drafted: values[0] for drafted, values in typed.items() if len(values) == 1 and drafted}
        new[column] = new[column].replace(corrections)
    return new
