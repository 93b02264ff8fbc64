"""The result of the ground-truth bench."""

from collections.abc import Callable
from functools import partial

from dash import Dash, Input, Output, State, html

from regionlens.core.results.result import Result
from regionlens.core.simulation.summaries import BenchSummary

from ..brains.drawing import Locate
from ..components import bench
from ..components.address import Query, choice_in_address, keep_in_address
from ..components.basics import Node, card, panels, titled_graph
from ..components.brain import server_locator
from ..components.forms import dropdown, with_label
from ..components.tabs import Tabs
from ..storage.job import Job
from ..storage.workspace import Workspace
from .result_page import ResultPage


def page(workspace: Workspace, job: Job, result: Result[BenchSummary], query: Query) -> Tabs:
    scenarios = {name: scenario.title for name, scenario in result.summary.scenarios.items()}
    readouts = result.summary.readouts
    strengths = {repr(value): f"{value:g}" for value in bench.strengths(result)}
    first_strength = choice_in_address(query, "strength", strengths, None) or repr(bench.middle_strength(result))
    first_scenario = choice_in_address(query, "scenario", scenarios, None) or next(iter(scenarios))
    first_readout = choice_in_address(
        query, "readout", readouts, bench.best_readout(result, first_scenario, float(first_strength))
    )
    controls = [
        with_label("Strength", dropdown("bench-strength", strengths, first_strength), className="grow"),
        with_label("Scenario", dropdown("bench-scenario", scenarios, first_scenario), className="grow"),
        with_label("Readout", dropdown("bench-readout", readouts, first_readout), className="grow"),
    ]

    def tab(n_controls: int, *content: Node) -> Callable[[], Node]:
        return partial(card, None, html.Div(controls[:n_controls], className="row"), *content, className="lead")

    return {
        "Finding": tab(3, html.Div(id="bench-view")),
        "ROC": tab(2, html.Div(id="bench-curves")),
        "Power": (lambda: [bench.tests_card(result), panels(bench.power_panels(result))])
        if result.has("detection")
        else None,
        "Numbers": tab(1, html.Div(id="bench-numbers")),
    }


def report(result: Result[BenchSummary], locate: Locate) -> Node:
    """Show each scenario for its best readout at the middle strength, and then the numbers for every strength."""
    strength = bench.middle_strength(result)
    cases = [
        card(
            scenario.title,
            bench.case_view(result, locate, name, strength, bench.best_readout(result, name, strength)),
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

    scenario_input, strength_input = Input("bench-scenario", "value"), Input("bench-strength", "value")
    run = State("run", "data")

    def bench_of(run_id: str) -> Result[BenchSummary]:
        return workspace.run(run_id).result().of_kind(BenchSummary)

    @app.callback(
        Output("bench-view", "children"), scenario_input, strength_input, Input("bench-readout", "value"), run
    )
    def show_case(scenario: str, strength: str, readout: str, run_id: str) -> Node:
        locate = server_locator(workspace, workspace.run(run_id))
        return bench.case_view(bench_of(run_id), locate, scenario, float(strength), readout)

    @app.callback(Output("bench-curves", "children"), scenario_input, strength_input, run)
    def show_curves(scenario: str, strength: str, run_id: str) -> Node:
        return titled_graph(bench.curves_panel(bench_of(run_id), scenario, float(strength)))

    @app.callback(Output("bench-numbers", "children"), strength_input, run)
    def show_numbers(strength: str, run_id: str) -> Node:
        return bench.auc_card(bench_of(run_id), float(strength))


VIEW = ResultPage(BenchSummary, page, report, register)
