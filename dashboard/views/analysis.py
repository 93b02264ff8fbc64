"""The result of an analysis. One selected region links the lists, the table, the brains and the heat map."""

from typing import Any

from dash import ClientsideFunction, Dash, Input, Output, State, dcc, html

from regionlens.core.reporting import wording
from regionlens.core.reporting.rankings import RankedRegions
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result

from .. import links
from ..components.address import Query, chosen, keep_in_address
from ..components.basics import Node, card, graph, link_button, notice, panels
from ..components.brain import alignment_card, ranking_viewer, served
from ..components.breakdown import modality_cards, subgroup_cards
from ..components.findings import findings_card, findings_table
from ..components.forms import captioned, dropdown, options_of, switch
from ..components.headline import analysis_lead
from ..components.method_cards import chance_notice, method_cards
from ..components.region_details import region_details
from ..components.region_grid import grid_columns, grid_rows, region_grid
from ..components.searchlight import searchlight_card
from ..figures.performance import performance_panels
from ..figures.stability import FIRST_ROWS, MAX_ROWS, fold_panel, overlap_panel
from ..storage.job import Job, MemberJob
from ..storage.workspace import Workspace
from . import next_steps
from .analysis_report import report
from .result_page import ResultPage

_ALL = "(all)"


def page(workspace: Workspace, job: Job, result: Result[AnalysisSummary], query: Query) -> dict[str, Node]:
    summary, locate = result.summary, served(workspace, job)
    region = query.get("region", [None])[0]
    details = [
        dcc.Store(id="chosen-region", data=region),
        html.Div(id="region-details", className="region-details", role="status"),
    ]
    only_supported = switch("only-supported", "Only supported regions", summary.has_test and "supported" in query)
    meaning = html.Div(
        [
            html.Div(
                [html.H2("What did each model use?"), html.P(wording.USEFUL_OR_INFORMATIVE, className="caption")],
                className="grow",
            ),
            html.Div(only_supported, className="" if summary.has_test else "absent"),
        ],
        className="row section-head" if summary.n_regions else "absent",
    )
    all_folds = switch("all-folds", "Show every region that recurs", "folds" in query)
    folds = card(None, html.Div(id="fold-view"), all_folds, className="" if summary.n_regions else "absent")
    has_folds = summary.n_regions and summary.n_folds > 1
    return {
        "Finding": [
            analysis_lead(locate, result, details),
            findings_card(result, next_steps.own_scores_button(workspace, summary), fill_later=True),
        ],
        "Models": [meaning, html.Div(id="method-cards")],
        "Modalities": modality_cards(result),
        "Subgroups": subgroup_cards(result),
        "Maps": [_explorer(summary, query), None if has_folds else html.Div(folds, className="absent")],
        "Folds": folds if has_folds else None,
        "ROC" if summary.classes else "Predictions": html.Div(id="readout-figures"),
        "Searchlight": searchlight_card(locate, result),
        "Alignment": alignment_card(locate, result),
        "Next steps": None if summary.applied_to else next_steps.cards(workspace, job, summary),
    }


def _explorer(summary: AnalysisSummary, query: Query) -> Node:
    """One readout, on the brain and in a table."""
    titles, has_regions = {name: own.title for name, own in summary.readouts.items()}, bool(summary.n_regions)
    first = next((name for name in summary.main_readouts if summary.readouts[name].sparse), summary.main_readouts[0])
    classes = dropdown("map", query.get("class", [])[:1], query.get("class", [None])[0])
    search = dcc.Input(id="search", type="search", placeholder="left insula", value=query.get("search", [""])[0])
    controls = [
        captioned("Readout", dropdown("readout", titles, chosen(query, "readout", titles, first)), className="grow"),
        html.Div(captioned("Class", classes), id="map-field", className="absent"),
        captioned("Search", search, className="search" if has_regions else "absent"),
    ]
    beside = [
        html.Div(controls, className="row bottom"),
        html.Div(id="readout-note"),
        html.Div(region_grid("regions"), className="" if has_regions else "absent"),
    ]
    return card(None, html.Div([html.Div(id="brain"), html.Div(beside)], className="explorer"))


def register(app: Dash, workspace: Workspace) -> None:
    keep_in_address(
        app, readout="readout", supported="only-supported", search="search", folds="all-folds", **{"class": "map"}
    )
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
        ranked = _ranked(result, readout, shown)
        return (
            options_of(options),
            shown,
            "grow" if len(maps) > 1 else "absent",
            grid_columns(ranked),
            grid_rows(ranked, hide),
            ranking_viewer(served(workspace, job), ranked, hide, name="result", arrangement="square"),
            [
                chance_notice(ranked.method),
                html.P(ranked.readout.meaning, className="caption") if result.summary.n_regions else None,
                ranked.class_caveat and notice(ranked.class_caveat),
            ],
        )

    @app.callback(
        Output("fold-view", "children"),
        Input("readout", "value"),
        Input("map", "value"),
        only,
        Input("all-folds", "value"),
        run,
    )
    def show_folds(readout: str, shown: str | None, only_supported: list[str], every: list[str], name: str) -> Node:
        ranked = _ranked(workspace.run(name).result().of_kind(AnalysisSummary), readout, shown)
        panel = fold_panel(ranked, bool(only_supported), MAX_ROWS if every else FIRST_ROWS)
        if panel is None:
            text = f"No supported region was {ranked.selected_means.lower()} in any fold."
            return [
                html.H2(f"{ranked.title}: fold by fold"),
                html.P(f"{text} Untick “Only supported regions” to see the others."),
            ]
        return [html.H2(panel.title), html.P(panel.caption, className="caption"), graph(panel.figure, "folds")]

    @app.callback(Output("readout-figures", "children"), Input("readout", "value"), run)
    def show_performance(readout: str, name: str) -> Node:
        return _performance(RankedRegions(workspace.run(name).result().of_kind(AnalysisSummary), readout))

    @app.callback(Output("region-details", "children"), Input("chosen-region", "data"), run)
    def show_region(code: str | None, name: str) -> Node:
        return region_details(workspace.run(name).result().of_kind(AnalysisSummary), code)

    @app.callback(Output("findings", "children"), Input("open-findings", "n_clicks"), run, prevent_initial_call=True)
    def show_findings(_: int, name: str) -> Node:
        return findings_table(workspace.run(name).result().of_kind(AnalysisSummary))

    app.clientside_callback(ClientsideFunction("pages", "search"), Input("search", "value"))
    app.clientside_callback(ClientsideFunction("pages", "detailsShown"), Input("region-details", "children"))
    app.clientside_callback(ClientsideFunction("pages", "tableFilled"), Input("regions", "rowData"))
    app.clientside_callback(
        ClientsideFunction("pages", "foldClicked"),
        Input("folds", "clickData"),
        State("folds", "figure"),
        prevent_initial_call=True,
    )

    next_steps.register(app, workspace)


def _ranked(result: Result[AnalysisSummary], readout: str, class_name: str | None) -> RankedRegions:
    maps = RankedRegions(result, readout).map_names
    return RankedRegions(result, readout, maps.index(class_name) if class_name in maps else None)


def _performance(ranked: RankedRegions) -> Node:
    overlap = [overlap_panel(ranked)] if len(ranked.map_names) > 1 else []
    others = len(ranked.result.summary.methods) > 1 and html.P(
        f"These figures are for {ranked.method.title}. Choose another method's readout under Maps to see its own.",
        className="caption",
    )
    return [others, panels([*performance_panels(ranked.result, ranked.readout.method), *overlap])]


def _actions(job: Job) -> Node:
    return None if isinstance(job, MemberJob) else link_button("Compare", links.compare_url([job.id]))


VIEW = ResultPage(AnalysisSummary, page, report, register, _actions)
