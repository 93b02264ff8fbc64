"""The predicted samples in a table, and for one of them the regions that decided."""

import json
from typing import Any

import pandas as pd
from dash import html
from dash_ag_grid import AgGrid

from regionlens.core.base.target_words import question_of
from regionlens.core.reporting.contributions import Contributions
from regionlens.core.results.prediction_summary import PredictionSummary
from regionlens.core.results.result import Result

from ..brains.drawing import Locate
from .basics import Node, notice, table
from .brain import viewer

_LISTED_REGIONS = 8


def people_table(result: Result[PredictionSummary]) -> pd.DataFrame:
    """Make a row for each sample, with the methods side by side. The columns have their titles."""
    summary, predictions = result.summary, result.table("predictions")
    by_method = {name: rows.reset_index(drop=True) for name, rows in predictions.groupby("method", sort=False)}
    first = next(iter(by_method.values()))
    columns = {"Sample": first["sample"]}
    if first["true"].notna().any():
        columns["True"] = first["true"]
    for name, rows in by_method.items():
        columns |= _method_columns(summary, summary.titles[name], rows)
    if summary.n_outside:
        columns["Far outside"] = first["outside"].map({True: "⚠ yes", False: ""})
    return pd.DataFrame(columns)


def _method_columns(summary: PredictionSummary, title: str, rows: pd.DataFrame) -> dict[str, pd.Series]:
    if summary.weight_map:
        return {"Response": rows["decision"]}
    columns = {title: rows["predicted"]}
    classes = summary.scored_classes
    if "probability" in rows:
        columns[f"{title}: P({classes[0]})"] = rows["probability"]
    elif classes and f"probability_{classes[0]}" in rows:
        of_predicted = [row[f"probability_{row['predicted']}"] for _, row in rows.iterrows()]
        columns[f"{title}: probability"] = pd.Series(of_predicted)
    if "gap" in rows and rows["gap"].notna().any():
        columns[f"{title}: gap"] = rows["gap"]
    return columns


def people_grid(people: pd.DataFrame, chosen: int) -> AgGrid:
    """Make the sortable table, with the row at position `chosen` selected. A row's `id` is its position."""
    fields = [f"c{number}" for number in range(people.shape[1])]  # titles may hold dots, which the grid would follow
    rows = json.loads(people.set_axis(fields, axis=1).assign(id=people.index.map(str)).to_json(orient="records"))
    definitions = [_column(field, title, people[title]) for field, title in zip(fields, people, strict=True)]
    definitions[0] |= {"flex": 2, "minWidth": 170, "tooltipField": fields[0], "filter": True}
    return AgGrid(
        id="people",
        rowData=rows,
        columnDefs=definitions,
        getRowId="params.data.id",
        selectedRows=[rows[chosen]],
        scrollTo={"rowIndex": chosen, "rowPosition": "middle"},
        defaultColDef={"sortable": True, "resizable": False, "wrapHeaderText": True, "suppressMovable": True},
        dashGridOptions={
            "rowHeight": 28,
            "headerHeight": 44,
            "animateRows": False,
            "rowSelection": {"mode": "singleRow", "checkboxes": False, "enableClickSelection": "enableSelection"},
        },
        className="grid",
        style={"height": None},
    )


def _column(field: str, title: str, values: pd.Series) -> dict[str, Any]:
    longest_word = max(map(len, title.split()))
    definition = {"field": field, "headerName": title, "flex": 1, "minWidth": max(72, 20 + 7 * longest_word)}
    if values.dtype.kind != "f":
        return definition
    formatter = {"function": "params.value == null ? '' : d3.format('.3~r')(params.value)"}
    return definition | {"type": "numericColumn", "valueFormatter": formatter}


def static_people_table(people: pd.DataFrame) -> Node:
    def text(cell: object) -> str:
        if pd.isna(cell):
            return "n/a"
        return f"{cell:.3g}" if isinstance(cell, float) else str(cell)

    return table(list(people), people.map(text).itertuples(index=False), "numbers")


def person_view(locate: Locate, result: Result[PredictionSummary], method: str, position: int) -> Node:
    """Show which regions decided for the sample at this position: on the brain, and the largest in a list."""
    contributions = Contributions(result, method)
    row, regions = contributions.prediction(position), contributions.of_sample(position)
    lower, higher = contributions.directions(position)
    heading: list[Node] = [html.H3(f"{row['sample']}: {_verdict(result.summary, row)}")]
    if row.get("outside"):
        heading.append(notice("This sample lies far outside the training data, so distrust its prediction.", "warning"))
    if not result.summary.n_regions:
        return [*heading, html.P("There is no atlas, so there are no regions to credit.", className="caption")]

    brain = viewer(
        locate,
        result,
        regions.assign(score=regions["contribution"]),
        name="person",
        arrangement="square",
        mode="regions",
        signed=True,
        title=f"Contributions: {row['sample']}",
        legend=f"{lower} (−) to {higher} (+)",
        unit="contribution #",
    )
    largest = regions.head(_LISTED_REGIONS)
    rows = [
        (name, f"{value:+.3g}", higher if value > 0 else lower)
        for name, value in zip(largest["name"], largest["contribution"], strict=True)
        if value
    ]
    return [*heading, brain, table(["Region", "Contribution", "Towards"], rows, "numbers")]


def _verdict(summary: PredictionSummary, row: pd.Series) -> str:
    if summary.weight_map:
        return f"a response of {row['decision']:.3g}"
    if summary.classes:
        return f"predicted {question_of([row['predicted']], summary.target)}"
    return f"predicted {row['predicted']:.3g}"
