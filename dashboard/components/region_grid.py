"""The sortable, searchable table of ranked regions."""

import json
from typing import Any

from dash_ag_grid import AgGrid

from regionlens.core.reporting.rankings import RankedRegions


def region_grid(id: str) -> AgGrid:
    """Make the empty grid, which a callback fills with `grid_columns` and `grid_rows`."""
    return AgGrid(
        id=id,
        rowData=[],
        getRowId="params.data.region",
        defaultColDef={"sortable": True, "resizable": False, "wrapHeaderText": True, "suppressMovable": True},
        dashGridOptions={
            "rowHeight": 28,
            "headerHeight": 44,
            "animateRows": False,
            "includeHiddenColumnsInQuickFilter": True,
            "localeText": {"noRowsToShow": "No region to show", "noMatchingRows": "No region has this name"},
            # Tab leaves the table, and the arrow keys move within it.
            "tabToNextCell": {"function": "false"},
            "tabToNextHeader": {"function": "false"},
            "rowSelection": {"mode": "singleRow", "checkboxes": False, "enableClickSelection": True},
        },
        eventListeners={"selectionChanged": ["rowSelected(params)"]},
        rowClassRules={"faded": "params.data.p_fwe == null ? !params.data.rank : !params.data.supported"},
        className="grid",
        style={"height": None},
    )


def grid_rows(ranked: RankedRegions, only_supported: bool) -> list[dict[str, Any]]:
    return list(json.loads(ranked.shown(only_supported).to_json(orient="records")))


def grid_columns(ranked: RankedRegions) -> list[dict[str, Any]]:

    columns = [
        _number_column("rank", "#", 36, 0, "Rank"),
        {
            "field": "name",
            "headerName": ranked.result.summary.level.title(),
            "flex": 5,
            "minWidth": 150,
            "wrapText": True,
            "autoHeight": True,
            "cellClass": "name",
        },
        {
            "field": "region",
            "headerName": "Code",
            "hide": True,  # it is there for the search
        },
        _number_column("score", ranked.share_name, 82, 2, ranked.readout.meaning),
        _number_column("expected_rank", "Expected rank", 70, 1, "The mean of the region's ranks in the folds"),
        _number_column("selected", f"{ranked.selected_heading}, folds", 68, 0, "In how many folds"),
    ]
    if "score_high" in ranked.table:
        tip = "95% of permutations gave this region less. Not a test of it."
        columns.append(_number_column("score_high", "Chance limit", 64, 2, tip))
    needless = []
    if ranked.result.summary.level == "network":  # there are too few for a top ten
        needless.append("selected")
    if ranked.result.summary.n_folds == 1:
        needless += ["expected_rank", "selected"]
    columns = [column for column in columns if column["field"] not in needless]
    if ranked.result.summary.has_test:
        title = "Any class, p" if len(ranked.result.summary.classes) > 2 else "Region test, p"
        test = _number_column("p_fwe", title, 80, 4, "Family-wise p; ✓ marks a supported region")
        test["valueFormatter"] = {"function": "params.value == null ? '' : params.data.evidence"}
        columns.append(test | {"cellClassRules": {"supported-mark": "params.data.supported"}})
    return columns


def _number_column(field: str, title: str, width: int, digits: int, tip: str) -> dict[str, Any]:
    """Define a column of numbers, which the search ignores. `width` is in pixels."""
    return {
        "field": field,
        "headerName": title,
        "width": width,
        "type": "numericColumn",
        "headerTooltip": tip,
        "valueFormatter": {"function": f"params.value == null ? '' : params.value.toFixed({digits})"},
        "getQuickFilterText": {"function": "''"},
    }
