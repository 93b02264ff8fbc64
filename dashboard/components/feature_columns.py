"""What each column of a data set's tables of features was taken for, for the user to correct."""

from collections.abc import Iterable
from typing import Any

from dash import html

from regionlens.core.base.errors import InputError, counted, joined
from regionlens.core.data.layouts.feature_columns import ROLES
from regionlens.core.kinds.preview import PreviewSummary
from regionlens.core.results.result import Result

from .basics import Node, card
from .data_form import save_button
from .editable_grid import editable_grid


def columns_card(preview: Result[PreviewSummary]) -> Node:
    if not preview.has("columns"):
        return None
    columns = preview.table("columns").copy()
    totals = columns.loc[columns["role"] == "total", "column"].unique()
    sizes = columns.query("role == 'region'").groupby("measure")["region"].nunique()
    measures = joined(f"{name} in {counted(size, 'region')}" for name, size in sizes.items())
    join = " ".join(note.text for note in preview.summary.notes if note.code == "joined")
    taken = f"{join} The features are {measures}, beside {counted(len(totals), 'total')}."
    is_unknown = columns.pop("is_unknown") if "is_unknown" in columns else False
    place = (columns["role"] == "region").astype(int) - is_unknown  # the unknown first, and the features last
    rows = columns.loc[place.sort_values(kind="stable").index].fillna("").to_dict("records")
    grid = editable_grid(
        id="feature-columns",
        rowData=[row | {"shown_as": row} for row in rows],
        defaultColDef={"flex": 2, "filter": True, "editable": True},
        columnDefs=[
            {"field": "file", "headerName": "File", "editable": False},
            {"field": "column", "headerName": "Column", "editable": False},
            {
                "field": "role",
                "headerName": "Taken for",
                "flex": 1,
                "cellEditor": "agSelectCellEditor",
                "cellEditorParams": {"values": ROLES},
            },
            {"field": "region", "headerName": "Region"},
            {"field": "measure", "headerName": "Measure", "flex": 1},
        ],
    )
    caption = (
        "Click a cell to correct it. Only regions are features. Totals can be confounds, and other columns are not "
        "used."
    )
    save = html.Div(save_button("Save the columns", primary=False), className="row")
    return card("Tables of features", html.P(taken), grid, save, caption=caption)


def with_corrections(entries: list[str], rows: Iterable[dict[str, Any]]) -> list[str]:
    """The setting `feature_columns`, with the grid's corrected rows in place of any earlier word on their columns."""
    earlier = dict(entry.rpartition("=")[::2] for entry in entries)
    return [
        f"{column}={meaning}" for column, meaning in (earlier | {row["column"]: _meaning(row) for row in rows}).items()
    ]


def _meaning(row: dict[str, Any]) -> str:
    """As the setting `feature_columns` has it."""
    if row["role"] != "region" or not (row["region"] or row["measure"]):
        return str(row["role"])
    if not (row["region"] and row["measure"]):
        raise InputError(f"Give {row['column']} both a region and a measure.")
    return f"{row['region']}:{row['measure']}"
