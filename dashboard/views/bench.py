"""The result of the ground-truth bench."""

from dash import Dash, Input, Output, State, html

from regionlens.core.results.result import Result
from regionlens.core.simulation.summaries import BenchSummary

from ..brains.drawing import Locate
from ..components import bench
from ..components.address import Query, choice_in_address, keep_in_address
from ..components.basics import Node, card, panels, titled_graph
from ..components.brain import server_locator
from ..components.forms import dropdown, with_label
from ..storage.job import Job
from ..storage.workspace import Workspace
from .result_page import ResultPage


def page(workspace: Workspace, job: Job, result: Result[BenchSummary], query: Query) -> dict[str, Node]:
    scenarios = {name: scenario.title for name, scenario in result.summary.scenarios.items()}
    readouts = result.summary.readouts
    strengths = {repr(value): f"{value:g}" for value in bench.strengths(result)}
    first_strength = choice_in_address(query, "strength", strengths, repr(bench.middle_strength(result)))
    first_scenario = choice_in_address(query, "scenario", scenarios, next(iter(scenarios)))
    first_readout = choice_in_address(query, "readout", readouts, next(iter(readouts)))
    controls = [
        with_label("Strength", dropdown("bench-strength", strengths, first_strength), className="grow"),
        with_label("Scenario", dropdown("bench-scenario", scenarios, first_scenario), className="grow"),
        with_label("Readout", dropdown("bench-readout", readouts, first_readout), className="grow"),
    ]
    return {
        "Finding": card(None, html.Div(controls, className="row"), html.Div(id="bench-view"), className="lead"),
        "ROC and power": [bench.tests_card(result), html.Div(id="bench-curves")],
        "Numbers": html.Div(id="bench-numbers"),
    }


def report(result: Result[BenchSummary], locate: Locate) -> Node:
    """Show each scenario for the first readout at the middle strength, and then the numbers for every strength."""
    strength, readout = bench.middle_strength(result), next(iter(result.summary.readouts))
    cases = [
        card(
            scenario.title,
            bench.case_view(result, locate, name, strength, readout),
            titled_graph(bench.curves_panel(result, name, strength)),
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
    def show(scenario: str, strength: str, readout: str, run_id: str) -> tuple[Node, Node, Node]:
        job = workspace.run(run_id)
        result = job.result().of_kind(BenchSummary)
        case = bench.case_view(result, server_locator(workspace, job), scenario, float(strength), readout)
        curves = [panels(bench.power_panels(result)), panels([bench.curves_panel(result, scenario, float(strength))])]
        return case, curves, bench.auc_card(result, float(strength))


VIEW = ResultPage(BenchSummary, page, report, register)
