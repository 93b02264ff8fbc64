"""The result of the ground-truth bench."""

from dash import Dash, Input, Output, State, html

from regionlens.core.results.result import Result
from regionlens.core.simulation.summaries import BenchSummary

from ..brains.drawing import Locate
from ..components import bench
from ..components.address import Query, chosen, keep_in_address
from ..components.basics import Node, card, panels, titled
from ..components.brain import served
from ..components.forms import captioned, dropdown
from ..storage.job import Job
from ..storage.workspace import Workspace
from .result_page import ResultPage


def page(workspace: Workspace, job: Job, result: Result[BenchSummary], query: Query) -> dict[str, Node]:
    scenarios = {name: scenario.title for name, scenario in result.summary.scenarios.items()}
    readouts = result.summary.readouts
    strengths = {repr(value): f"{value:g}" for value in bench.strengths(result)}
    controls = [
        captioned(
            "Strength",
            dropdown(
                "bench-strength", strengths, chosen(query, "strength", strengths, repr(bench.middle_strength(result)))
            ),
            className="grow",
        ),
        captioned(
            "Scenario",
            dropdown("bench-scenario", scenarios, chosen(query, "scenario", scenarios, next(iter(scenarios)))),
            className="grow",
        ),
        captioned(
            "Readout",
            dropdown("bench-readout", readouts, chosen(query, "readout", readouts, next(iter(readouts)))),
            className="grow",
        ),
    ]
    return {
        "Finding": card(None, html.Div(controls, className="row"), html.Div(id="bench-view"), className="lead"),
        "ROC and power": [bench.tests_card(result), html.Div(id="bench-curves")],
        "Numbers": html.Div(id="bench-numbers"),
    }


def report(result: Result[BenchSummary], locate: Locate) -> Node:
    strength, readout = bench.middle_strength(result), next(iter(result.summary.readouts))
    cases = [
        card(
            scenario.title,
            bench.case_view(result, locate, name, strength, readout),
            titled(bench.curves_panel(result, name, strength)),
        )
        for name, scenario in result.summary.scenarios.items()
    ]
    return [
        cases,
        [bench.auc_card(result, value) for value in bench.strengths(result)],
        bench.tests_card(result),
        panels(bench.power_panels(result)),
    ]


def register(app: Dash, workspace: Workspace) -> None:
    keep_in_address(app, strength="bench-strength", scenario="bench-scenario", readout="bench-readout")

    @app.callback(
        Output("bench-view", "children"),
        Output("bench-curves", "children"),
        Output("bench-numbers", "children"),
        Input("bench-scenario", "value"),
        Input("bench-strength", "value"),
        Input("bench-readout", "value"),
        State("run", "data"),
    )
    def show(scenario: str, strength: str, readout: str, name: str) -> tuple[Node, Node, Node]:
        job = workspace.run(name)
        result = job.result().of_kind(BenchSummary)
        case = bench.case_view(result, served(workspace, job), scenario, float(strength), readout)
        curves = [panels(bench.power_panels(result)), panels([bench.curves_panel(result, scenario, float(strength))])]
        return case, curves, bench.auc_card(result, float(strength))


VIEW = ResultPage(BenchSummary, page, report, register)
