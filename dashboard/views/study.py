"""The result of a synthetic voxel study."""

from dataclasses import replace
from typing import Any

from dash import ClientsideFunction, Dash, Input, Output, State, dcc, html

from regionlens.core.results.result import Result
from regionlens.core.simulation.summaries import StudySummary

from ..brains.drawing import Locate
from ..components.address import Query, chosen, keep_in_address
from ..components.basics import Node, card, graph, panels
from ..components.forms import captioned, dropdown, folded, segments
from ..components.study import auc_card, overlap_card, poster_view
from ..figures.study import missed_panel, sweep_panels, threshold_figures
from ..storage.job import Job
from ..storage.workspace import Workspace
from .result_page import ResultPage


def page(workspace: Workspace, job: Job, result: Result[StudySummary], query: Query) -> dict[str, Node]:
    networks, layers = result.summary.networks, {own: own.capitalize() for own in result.summary.output_layers}
    switches = [
        captioned(
            "Network", segments("study-network", networks, chosen(query, "network", networks, next(iter(networks))))
        ),
        captioned("Output layer", segments("study-layer", layers, chosen(query, "layer", layers, next(iter(layers))))),
    ]
    return {
        "Sweep": panels(sweep) if (sweep := sweep_panels(result)) else None,
        "Finding": card(None, html.Div(switches, className="row switches"), html.Div(id="poster"), className="lead"),
        "Overlap": html.Div(id="study-overlap"),
        "Threshold": _threshold_card(result, query),
        "Numbers": card(
            None,
            folded("Every readout, and the voxels that are missed", auc_card(result), html.Div(id="study-missed")),
            className="slim",
        ),
    }


def _threshold_card(result: Result[StudySummary], query: Query) -> Node:
    titles = result.summary.readouts
    first = chosen(query, "readout", titles, None) or next(iter(titles))
    histograms, curve, steps = threshold_figures(result, first)
    slider = dcc.Slider(
        0, len(steps["cuts"]) - 1, 1, value=55, id="threshold", marks=None, updatemode="drag", allow_direct_input=False
    )
    return card(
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


def report(result: Result[StudySummary], _: Locate) -> Node:
    summary = result.summary
    stories = [
        [card(f"{title}, {layer}", poster_view(result, network, layer)), overlap_card(result, network, layer)]
        for network, title in summary.networks.items()
        for layer in summary.output_layers
    ]
    missed = replace(missed_panel(result, summary.readouts), wide=True)
    return [panels(sweep_panels(result)), stories, auc_card(result), panels([missed])]


def register(app: Dash, workspace: Workspace) -> None:
    keep_in_address(app, network="study-network", layer="study-layer", readout="study-readout")

    @app.callback(
        Output("poster", "children"),
        Output("study-overlap", "children"),
        Output("study-missed", "children"),
        Input("study-network", "value"),
        Input("study-layer", "value"),
        State("run", "data"),
    )
    def show(network: str, layer: str, name: str) -> tuple[Node, Node, Node]:
        result = workspace.run(name).result().of_kind(StudySummary)
        missed = missed_panel(result, result.summary.readouts_of(network, layer))
        return poster_view(result, network, layer), overlap_card(result, network, layer), panels([missed])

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


VIEW = ResultPage(StudySummary, page, report, register)
