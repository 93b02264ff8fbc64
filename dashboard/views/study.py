"""The result of a synthetic voxel study."""

from typing import Any

from dash import ClientsideFunction, Dash, Input, Output, State, dcc, html

from regionlens.core.results.result import Result
from regionlens.core.simulation.summaries import StudySummary
from regionlens.dashboard.components.address import Query, chosen, keep_in_address
from regionlens.dashboard.components.basics import Node, card, graph, panels
from regionlens.dashboard.components.brain import Locate
from regionlens.dashboard.components.forms import captioned, dropdown
from regionlens.dashboard.components.study import auc_card, truth_card
from regionlens.dashboard.figures.study import study_panels, sweep_panels, threshold_figures
from regionlens.dashboard.storage.job import Job
from regionlens.dashboard.storage.workspace import Workspace
from regionlens.dashboard.views.view import View


def page(workspace: Workspace, job: Job, result: Result[StudySummary], query: Query) -> list[Node]:
    titles = result.summary.readouts
    first = chosen(query, "readout", titles, None) or next(iter(titles))
    histograms, curve, steps = threshold_figures(result, first)
    slider = dcc.Slider(
        0, len(steps["cuts"]) - 1, 1, value=55, id="threshold", marks=None, updatemode="drag", allow_direct_input=False
    )
    threshold = card(
        "Move the threshold",
        html.Div(
            [
                captioned("Readout", dropdown("study-readout", titles, first), className="grow"),
                captioned("Threshold, from low to high", slider, className="grow"),
            ],
            className="row",
        ),
        html.P(id="threshold-counts", role="status"),
        html.Div([graph(histograms, "distributions"), graph(curve, "moving-roc")], className="columns"),
        dcc.Store(id="threshold-steps"),
        caption="Every category and voxel makes a pair, pooled over repeats. Pairs above the threshold are hits if the "
        "voxel codes the category, and false alarms if not.",
    )
    return [panels(sweep_panels(result)), auc_card(result), truth_card(result), threshold, panels(study_panels(result))]


def report(result: Result[StudySummary], _: Locate) -> Node:
    return [panels(sweep_panels(result)), auc_card(result), panels(study_panels(result)), truth_card(result)]


def register(app: Dash, workspace: Workspace) -> None:
    keep_in_address(app, readout="study-readout")

    @app.callback(Output("threshold-steps", "data"), Input("study-readout", "value"), State("run", "data"))
    def choose(readout: str, name: str) -> dict[str, Any]:
        histograms, curve, steps = threshold_figures(workspace.run(name).result().of_kind(StudySummary), readout)
        return {"histograms": histograms, "curve": curve, **steps}

    app.clientside_callback(
        ClientsideFunction("pages", "threshold"),
        Output("distributions", "figure"),
        Output("moving-roc", "figure"),
        Output("threshold-counts", "children"),
        Input("threshold", "value"),
        Input("threshold-steps", "data"),
    )


VIEW = View(StudySummary, page, report, register)
