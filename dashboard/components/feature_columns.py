"""What each column of a data set's tables of features was taken for, for the user to correct."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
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
    grid = editable_grid(
        id="feature-columns",
        rowData=[row | {"shown_as": row} for row in _sorted_rows(preview.table("columns"))],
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
    return card("Tables of features", html.P(_summary_sentence(preview)), grid, save, caption=caption)


def _summary_sentence(preview: Result[PreviewSummary]) -> str:
    """Say how the tables were joined, and how many regions each measure has."""
    columns = preview.table("columns")
    totals = columns.loc[columns["role"] == "total", "column"].unique()
    sizes = columns.query("role == 'region'").groupby("measure")["region"].nunique()
    measures = joined(f"{name} in {counted(size, 'region')}" for name, size in sizes.items())
    join = " ".join(note.text for note in preview.summary.notes if note.code == "joined")
    return f"{join} The features are {measures}, beside {counted(len(totals), 'total')}."


def _sorted_rows(columns: pd.DataFrame) -> list[dict[str, Any]]:
    """Order the grid's rows: columns that were not recognised first, and the features last."""
    position = (columns["role"] == "region").astype(int)
    if "is_unknown" in columns:
        position = position.mask(columns["is_unknown"].astype(bool), position - 1)
        columns = columns.drop(columns="is_unknown")
    order = position.sort_values(kind="stable").index
    return list(columns.loc[order].fillna("").to_dict("records"))


def with_corrections(entries: list[str], rows: Iterable[dict[str, Any]]) -> list[str]:
    """Update the 'COLUMN=MEANING' entries of the setting `feature_columns` with the grid's corrected rows."""
    meanings = {}
    for entry in entries:
        column, _, meaning = entry.rpartition("=")
        meanings[column] = meaning
    for row in rows:
        meanings[row["column"]] = _meaning(row)
    return [f"{column}={meaning}" for column, meaning in meanings.items()]


def _meaning(row: dict[str, Any]) -> str:
    """Word a row as the setting `feature_columns` does: its role, or 'REGION:MEASURE'."""
    if row["role"] != "region" or not (row["region"] or row["measure"]):
        return str(row["role"])
    if not (row["region"] and row["measure"]):
        raise InputError(f"Give {row['column']} both a region and a measure.")
    return f"{row['region']}:{row['measure']}"
