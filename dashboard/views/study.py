"""The result of a synthetic voxel study."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from dash import ClientsideFunction, Dash, Input, Output, State, dcc, html

from regionlens.core.results.result import Result
from regionlens.core.simulation.summaries import StudySummary

from ..brains.drawing import Locate
from ..components.address import Query, choice_in_address, keep_in_address
from ..components.basics import Node, card, graph, panels, titled_graph
from ..components.forms import dropdown, segments, with_label
from ..components.study import auc_card, overlap_card, poster_view
from ..components.tabs import Tabs
from ..figures.study import missed_panel, sweep_panels, threshold_figures
from ..storage.job import Job
from ..storage.workspace import Workspace
from .result_page import ResultPage


def page(workspace: Workspace, job: Job, result: Result[StudySummary], query: Query) -> Tabs:
    networks = result.summary.networks
    layers = {layer: layer.capitalize() for layer in result.summary.output_layers}
    first_network = choice_in_address(query, "network", networks, next(iter(networks)))
    first_layer = choice_in_address(query, "layer", layers, next(iter(layers)))
    switches = [
        with_label("Network", segments("study-network", networks, first_network)),
        with_label("Output layer", segments("study-layer", layers, first_layer)),
    ]
    sweep = sweep_panels(result)

    def tab(id: str) -> Callable[[], Node]:
        return partial(card, None, html.Div(switches, className="row switches"), html.Div(id=id), className="lead")

    return {
        "Sweep": partial(panels, sweep) if sweep else None,
        "Finding": tab("poster"),
        "Overlap": tab("study-overlap"),
        "Threshold": partial(_threshold_card, result, query),
        "Numbers": lambda: [auc_card(result), tab("study-missed")()],
    }


def _threshold_card(result: Result[StudySummary], query: Query) -> Node:
    titles = result.summary.readouts
    first = choice_in_address(query, "readout", titles, None) or next(iter(titles))
    histograms, curve, steps = threshold_figures(result, first)
    slider = dcc.Slider(
        0, len(steps["cuts"]) - 1, 1, value=55, id="threshold", marks=None, updatemode="drag", allow_direct_input=False
    )
    return card(
        "Move the threshold",
        html.Div(
            [
                with_label("Readout", dropdown("study-readout", titles, first), className="grow"),
                with_label("Threshold, from low to high", slider, className="grow"),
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
    network_cards = [
        [card(f"{title}, {layer}", poster_view(result, network, layer)), overlap_card(result, network, layer)]
        for network, title in summary.networks.items()
        for layer in summary.output_layers
    ]
    missed = replace(missed_panel(result, summary.readouts), wide=True)
    return [panels(sweep_panels(result)), network_cards, auc_card(result), panels([missed])]


def register(app: Dash, workspace: Workspace) -> None:
    keep_in_address(app, network="study-network", layer="study-layer", readout="study-readout")

    def missed_view(result: Result[StudySummary], network: str, layer: str) -> Node:
        return titled_graph(missed_panel(result, result.summary.readouts_of(network, layer)))

    def show_network(view: Callable[..., Node], network: str, layer: str, run_id: str) -> Node:
        return view(workspace.run(run_id).result().of_kind(StudySummary), network, layer)

    choices = Input("study-network", "value"), Input("study-layer", "value"), State("run", "data")
    for id, view in {"poster": poster_view, "study-overlap": overlap_card, "study-missed": missed_view}.items():
        app.callback(Output(id, "children"), *choices)(partial(show_network, view))

    @app.callback(Output("threshold-steps", "data"), Input("study-readout", "value"), State("run", "data"))
    def show_readout(readout: str, run_id: str) -> dict[str, Any]:
        histograms, curve, steps = threshold_figures(workspace.run(run_id).result().of_kind(StudySummary), readout)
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
