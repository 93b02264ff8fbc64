"""Building the sample table in the page, from the names of files and folders."""

from typing import Any

import pandas as pd
from dash import html
from dash_ag_grid import AgGrid

from regionlens.core.base.errors import InputError
from regionlens.core.data.layouts.folder import Folder
from regionlens.core.data.layouts.name_table import table_from_names
from regionlens.dashboard.components.basics import Node, card
from regionlens.dashboard.components.data_form import save_button
from regionlens.dashboard.storage.data import OWN, StoredData


def table_editor(data: StoredData, folder: Folder) -> Node:
    chosen = data.record().answers.get("table", "")
    if chosen.startswith(OWN):
        table = pd.read_csv(data.path(chosen), sep="\t", dtype=str, keep_default_na=False)
    else:
        table = table_from_names(folder)
    table = table if {"subject", "run", "session"} & set(table) else table.assign(subject="")
    grid = AgGrid(
        id="draft",
        rowData=table.to_dict("records"),
        columnDefs=[
            {"field": name, "headerName": name, "editable": name != "file", "flex": 2 if name == "file" else 1}
            for name in table
        ],
        dashGridOptions={
            "singleClickEdit": True,
            "stopEditingWhenCellsLoseFocus": True,
            "rowHeight": 28,
            "headerHeight": 32,
        },
        className="grid short",
        style={"height": None},
    )
    caption = "Drafted from the names of the files. Click a cell to correct it; an image with no condition is left out."
    save = html.Div(save_button("Save the table", primary=True), className="row")
    return card("The table", grid, save, caption=caption)


def kept_table(data: StoredData, rows: list[dict[str, Any]]) -> str:
    """Store the grid's rows, unless they are stored already, and give the table's name."""
    table = pd.DataFrame(rows).fillna("")
    table = table.loc[:, (table != "").any()]
    if "condition" not in table:
        raise InputError("Every condition is empty. Fill in what each image shows.")
    text, name = table.to_csv(sep="\t", index=False), data.record().answers.get("table", "")
    same = name.startswith(OWN) and data.path(name).read_text(encoding="utf-8") == text
    return str(name) if same else data.keep("table.tsv", text)
