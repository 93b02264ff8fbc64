"""The result of an analysis. One selected region links the lists, the table, the slices and the heat map."""

from typing import Any

from dash import ClientsideFunction, Dash, Input, Output, State, dcc, html

from regionlens.core.reporting import wording
from regionlens.core.reporting.rankings import RankedRegions
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result
from regionlens.dashboard import links
from regionlens.dashboard.components.address import Query, chosen, keep_in_address
from regionlens.dashboard.components.basics import Node, card, graph, link_button, notice, panels
from regionlens.dashboard.components.brain import alignment_card, ranking_viewer, served
from regionlens.dashboard.components.findings import findings_card
from regionlens.dashboard.components.forms import captioned, dropdown, options_of, switch
from regionlens.dashboard.components.method_cards import chance_notice, method_cards
from regionlens.dashboard.components.region_grid import grid_columns, grid_rows, region_grid
from regionlens.dashboard.components.searchlight import searchlight_card
from regionlens.dashboard.figures.performance import performance_panels
from regionlens.dashboard.figures.stability import fold_panel, overlap_panel
from regionlens.dashboard.storage.job import Job
from regionlens.dashboard.storage.workspace import Workspace
from regionlens.dashboard.views import next_steps
from regionlens.dashboard.views.analysis_report import report
from regionlens.dashboard.views.view import View

_ALL = "(all)"


def page(workspace: Workspace, job: Job, result: Result[AnalysisSummary], query: Query) -> list[Node]:
    summary, has_regions = result.summary, bool(result.summary.n_regions)
    readouts = summary.readouts
    first = next(
        (name for name in result.summary.main_readouts if readouts[name].sparse), result.summary.main_readouts[0]
    )
    tested = summary.has_test
    evidence = html.Div(
        [
            html.P(
                [html.Strong(wording.region_test_sentence(summary)), " ", tested and wording.USEFUL_OR_INFORMATIVE],
                className="grow",
            ),
            html.Div(
                switch("only-supported", "Only supported regions", tested and "supported" in query),
                className="" if tested else "absent",
            ),
        ],
        className="row evidence" if has_regions else "absent",
    )
    controls = [
        captioned(
            "Readout",
            dropdown(
                "readout",
                {name: readout.title for name, readout in readouts.items()},
                chosen(query, "readout", readouts, first),
            ),
            className="grow",
        ),
        html.Div(
            captioned("Class", dropdown("map", query.get("class", [])[:1], query.get("class", [None])[0])),
            id="map-field",
            className="absent",
        ),
        captioned(
            "Search",
            dcc.Input(id="search", type="search", placeholder="Region"),
            className="search" if has_regions else "absent",
        ),
    ]
    table = html.Div(
        [
            html.Div(controls, className="row bottom"),
            html.Div(id="readout-note"),
            html.Div(region_grid("regions"), className="" if has_regions else "absent"),
        ]
    )
    return [
        evidence
        if has_regions
        else html.Div([evidence, notice("There is no atlas, so this result has voxel maps and no regions.")]),
        html.Div(id="method-cards"),
        card(None, html.Div([table, html.Div(id="brain")], className="explorer" if has_regions else "explorer voxels")),
        findings_card(served(workspace, job), result, next_steps.own_scores_button(workspace, summary)),
        searchlight_card(served(workspace, job), result),
        html.Div(id="readout-figures"),
        alignment_card(served(workspace, job), result),
        None if summary.applied_to else next_steps.cards(workspace, job, summary),
    ]


def register(app: Dash, workspace: Workspace) -> None:
    keep_in_address(app, readout="readout", supported="only-supported", **{"class": "map"})
    run, only = State("run", "data"), Input("only-supported", "value")

    @app.callback(Output("method-cards", "children"), only, run)
    def show_methods(only_supported: list[str], name: str) -> Node:
        return method_cards(workspace.run(name).result().of_kind(AnalysisSummary), bool(only_supported))

    @app.callback(
        Output("map", "options"),
        Output("map", "value"),
        Output("map-field", "className"),
        Output("regions", "columnDefs"),
        Output("regions", "rowData"),
        Output("brain", "children"),
        Output("readout-note", "children"),
        Output("readout-figures", "children"),
        Input("readout", "value"),
        Input("map", "value"),
        only,
        run,
    )
    def show_readout(readout: str, shown: str | None, only_supported: list[str], name: str) -> tuple[Any, ...]:
        job = workspace.run(name)
        result, hide = job.result().of_kind(AnalysisSummary), bool(only_supported)
        maps = RankedRegions(result, readout).map_names
        options = {_ALL: "Mean of classes"} if result.summary.n_regions or len(maps) == 1 else {}
        options |= {label: label for label in maps if len(maps) > 1}
        shown = shown if shown in options else next(iter(options))
        ranked = RankedRegions(result, readout, maps.index(shown) if shown in maps else None)
        return (
            options_of(options),
            shown,
            "grow" if len(maps) > 1 else "absent",
            grid_columns(ranked),
            grid_rows(ranked, hide),
            ranking_viewer(served(workspace, job), ranked, hide, name="result", compact=not result.summary.n_regions),
            [
                chance_notice(ranked.method),
                html.P(ranked.readout.meaning, className="caption") if result.summary.n_regions else None,
                ranked.class_caveat and notice(ranked.class_caveat),
            ],
            _figures(ranked, hide),
        )

    app.clientside_callback(ClientsideFunction("pages", "search"), Input("search", "value"), prevent_initial_call=True)
    app.clientside_callback(
        ClientsideFunction("pages", "rowChosen"), Input("regions", "selectedRows"), prevent_initial_call=True
    )
    app.clientside_callback(
        ClientsideFunction("pages", "foldClicked"),
        Input("folds", "clickData"),
        State("folds", "figure"),
        prevent_initial_call=True,
    )

    next_steps.register(app, workspace)


def _figures(ranked: RankedRegions, only_supported: bool) -> Node:
    summary, folds = ranked.result.summary, None
    if summary.n_regions and summary.n_folds > 1:
        panel = fold_panel(ranked, only_supported)
        folds = card(panel.title, graph(panel.figure, "folds"), caption=panel.caption)
    overlap = [overlap_panel(ranked)] if len(ranked.map_names) > 1 else []
    others = len(summary.methods) > 1 and html.P(
        f"The figures below are for {ranked.method.title}. Choose another method's readout above to see its own.",
        className="caption",
    )
    return [others, folds, panels([*performance_panels(ranked.result, ranked.readout.method), *overlap])]


def _actions(job: Job) -> Node:
    return link_button("Compare", links.compare_url([job.id]))


VIEW = View(AnalysisSummary, page, report, register, _actions)
