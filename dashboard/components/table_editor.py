"""Building the sample table in the page, from the names of files and folders."""

from dash import html

from regionlens.core.base.errors import NoTableError
from regionlens.core.data.layouts.folder import Folder

from ..storage.built_table import built_table
from ..storage.data import StoredData
from ..storage.records import is_made_here
from .basics import Node, card
from .data_form import save_button
from .editable_grid import editable_grid


def table_editor(data: StoredData, folder: Folder) -> Node:
    """Show the table for editing, if the built one is in use or there is no other."""
    is_chosen = is_made_here(data.record().answers.get("table", ""))
    if not folder.scans or not (is_chosen or data.preview.status().code == NoTableError.code):
        return None
    table = built_table(data, folder)
    grid = editable_grid(
        id="draft",
        rowData=[row | {"shown_as": row} for row in table.to_dict("records")],
        columnDefs=[
            {"field": name, "headerName": name, "editable": name != "file", "flex": 2 if name == "file" else 1}
            for name in table
        ],
    )
    caption = "Drafted from the names of the files. Click a cell to correct it; an image with no condition is left out."
    save = html.Div(save_button("Save the table", primary=True), className="row")
    return card("The table", grid, save, caption=caption)
