"""The result of an analysis. One selected region links the lists, the table, the brains and the heat map."""

from collections.abc import Callable
from functools import partial
from typing import Any

from dash import ClientsideFunction, Dash, Input, Output, State, dcc, html

from regionlens.core.reporting import wording
from regionlens.core.reporting.breakdown import has_modality_scores
from regionlens.core.reporting.follow_up_wording import has_lesions
from regionlens.core.reporting.rankings import RankedRegions
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result

from .. import links
from ..charts import connections as charts
from ..components import connections
from ..components.address import Query, choice_in_address, keep_in_address
from ..components.basics import Node, card, flatten, graph, link_button, notice, panels
from ..components.brain import alignment_card, ranking_viewer, server_locator, was_aligned
from ..components.breakdown import modality_cards, subgroup_cards
from ..components.classes import DISTANCES, class_cards, distance_view
from ..components.findings import findings_card, findings_table
from ..components.forms import dropdown, options_of, switch, with_label
from ..components.gaps import gap_card
from ..components.headline import analysis_lead
from ..components.lesions import LESIONS, lesion_card
from ..components.method_cards import chance_notice, method_cards
from ..components.region_details import details_place, region_details
from ..components.region_grid import grid_columns, grid_rows, region_grid
from ..components.searchlight import searchlight_card
from ..components.tabs import Tabs
from ..figures.performance import performance_panels
from ..figures.stability import FIRST_ROWS, MAX_ROWS, fold_panel, overlap_panel
from ..storage.job import Job
from ..storage.workspace import Workspace
from . import next_steps
from .analysis_report import report
from .level import SHOWN, Shown, open_shown, shown_result
from .result_page import ResultPage

_ALL_CLASSES = "(all)"  # assets/callbacks.js leaves this value out of the address
_ONLY_SUPPORTED = Input("only-supported", "value")


def page(workspace: Workspace, job: Job, result: Result[AnalysisSummary], query: Query) -> Tabs:
    """List the tabs. Callbacks fill whatever depends on a choice."""
    summary, locate = result.summary, server_locator(workspace, job)
    by_region = shown_result(job).of_kind(AnalysisSummary)
    details = details_place(query, "region-details")

    def finding() -> Node:
        own_scores = next_steps.own_scores_button(workspace, summary)
        return [analysis_lead(locate, result, details), findings_card(result, own_scores, fill_later=True)]

    def with_details(content: Callable[..., Node], *arguments: Any) -> Callable[[], Node]:
        return lambda: [content(*arguments), html.Div(details, className="dock away")]

    has_connections = charts.has_tested_connections(by_region)
    has_searchlight, has_gap = summary.searchlight is not None, result.has("gaps")
    return {
        "Finding": finding,
        "Connections": with_details(connections.connection_cards, by_region, True) if has_connections else None,
        "Classes": with_details(class_cards, result, True) if len(summary.classes) > 2 else None,
        "Models": with_details(_models, summary, query),
        "Maps": with_details(_maps, summary, query),
        "ROC" if summary.classes else "Predictions": partial(_performance_view, result),
        "Lesions": with_details(lesion_card, result) if has_lesions(result) else None,
        "Modalities": partial(modality_cards, result) if has_modality_scores(summary) else None,
        "Subgroups": partial(subgroup_cards, result) if result.has("subgroups") else None,
        "Gap": partial(gap_card, result, summary.titles) if has_gap else None,
        "Searchlight": with_details(searchlight_card, locate, result) if has_searchlight else None,
        "Alignment": partial(alignment_card, locate, result) if was_aligned(result) else None,
        "Next steps": lambda: next_steps.cards(workspace, job, job.result().of_kind(AnalysisSummary)),
    }


def _only_supported(summary: AnalysisSummary, query: Query) -> Node:
    is_offered = summary.has_test and summary.n_regions > 1
    tick = switch("only-supported", f"Only supported {summary.level}s", is_offered and "supported" in query)
    return html.Div(tick, className="" if is_offered else "absent")


def _models(summary: AnalysisSummary, query: Query) -> Node:
    heading = [html.H2("What did each model use?"), html.P(wording.USEFUL_OR_INFORMATIVE, className="caption")]
    row = [html.Div(heading, className="grow"), _only_supported(summary, query)]
    return [
        html.Div(row, className="row section-head" if summary.n_regions > 1 else "absent"),
        html.Div(id="method-cards"),
    ]


def _maps(summary: AnalysisSummary, query: Query) -> Node:
    has_folds = summary.n_regions > 1 and summary.n_folds > 1 and summary.level == "region"
    all_folds = switch("all-folds", "Show every region that recurs", "folds" in query)
    return [
        _explorer(summary, query),
        card(None, html.Div(id="fold-view"), all_folds) if has_folds else None,
        html.Div(id="class-overlap"),
    ]


def _explorer(summary: AnalysisSummary, query: Query) -> Node:
    """Lay out one readout on the brain and in a table. It opens on the first sparse readout, if there is one."""
    titles = {name: readout.title for name, readout in summary.readouts.items()}
    has_regions = summary.n_regions > 1
    sparse_readouts = [name for name in summary.main_readouts if summary.readouts[name].sparse]
    first = (sparse_readouts or summary.main_readouts)[0]
    classes = dropdown("map", query.get("class", [])[:1], query.get("class", [None])[0])
    search = dcc.Input(id="search", type="search", placeholder="left insula", value=query.get("search", [""])[0])
    controls = [
        with_label(
            "Readout", dropdown("readout", titles, choice_in_address(query, "readout", titles, first)), className="grow"
        ),
        html.Div(with_label("Class", classes), id="map-field", className="absent"),
        with_label("Search all regions", search, className="search" if has_regions else "absent"),
    ]
    beside = [
        html.Div(controls, className="row bottom"),
        _only_supported(summary, query),
        dcc.Store(id="is-searching", data="search" in query),
        html.Div(id="readout-note"),
        html.Div(region_grid("regions"), className="" if has_regions else "absent"),
    ]
    return card(None, html.Div([html.Div(id="brain"), html.Div(beside)], className="explorer"))


def register(app: Dash, workspace: Workspace) -> None:
    keep_in_address(
        app, readout="readout", supported="only-supported", search="search", folds="all-folds", **{"class": "map"}
    )
    _register_readout(app, workspace)
    _register_regions(app, workspace)
    _register_connections(app, workspace)
    next_steps.register(app, workspace)


def _register_readout(app: Dash, workspace: Workspace) -> None:
    """Add the callbacks that follow the chosen readout and class."""

    @app.callback(
        Output("map", "options"),
        Output("map", "value"),
        Output("map-field", "className"),
        Output("regions", "columnDefs"),
        Output("brain", "children"),
        Output("readout-note", "children"),
        Input("readout", "value"),
        Input("map", "value"),
        _ONLY_SUPPORTED,
        SHOWN,
    )
    def show_readout(readout: str, class_name: str | None, only_supported: list[str], shown: Shown) -> tuple[Any, ...]:
        job, result = workspace.run(shown["run"]), _open_analysis(workspace, shown)
        map_names = RankedRegions(result, readout).map_names
        options = _class_options(map_names, bool(result.summary.n_regions))
        if class_name not in options:
            class_name = next(iter(options))
        ranked = _rank_for_class(result, readout, class_name)
        return (
            options_of(options),
            class_name,
            "grow" if len(map_names) > 1 else "absent",
            grid_columns(ranked),
            ranking_viewer(
                server_locator(workspace, job), ranked, bool(only_supported), name="result", arrangement="square"
            ),
            _readout_notes(ranked),
        )

    @app.callback(
        Output("regions", "rowData"),
        Input("readout", "value"),
        Input("map", "value"),
        _ONLY_SUPPORTED,
        Input("is-searching", "data"),
        SHOWN,
    )
    def show_rows(readout: str, class_name: str | None, only_supported: list[str], search: bool, shown: Shown) -> Node:
        """Fill the table. A search looks among all regions, also those that are not supported."""
        ranked = _rank_for_class(_open_analysis(workspace, shown), readout, class_name)
        return grid_rows(ranked, bool(only_supported) and not search)

    @app.callback(
        Output("fold-view", "children"),
        Input("readout", "value"),
        Input("map", "value"),
        _ONLY_SUPPORTED,
        Input("all-folds", "value"),
        SHOWN,
    )
    def show_folds(
        readout: str, class_name: str | None, only_supported: list[str], all_rows: list[str], shown: Shown
    ) -> Node:
        ranked = _rank_for_class(_open_analysis(workspace, shown), readout, class_name)
        return _fold_view(ranked, bool(only_supported), MAX_ROWS if all_rows else FIRST_ROWS)

    @app.callback(Output("class-overlap", "children"), Input("readout", "value"), SHOWN)
    def show_overlap(readout: str, shown: Shown) -> Node:
        ranked = RankedRegions(_open_analysis(workspace, shown), readout)
        return panels([overlap_panel(ranked)]) if len(ranked.map_names) > 1 else None


def _register_regions(app: Dash, workspace: Workspace) -> None:
    """Add the callbacks that list regions, search them, and follow the selected one."""

    @app.callback(Output("method-cards", "children"), _ONLY_SUPPORTED, SHOWN)
    def show_methods(only_supported: list[str], shown: Shown) -> Node:
        return method_cards(_open_analysis(workspace, shown), bool(only_supported))

    @app.callback(Output("region-details", "children"), Input("chosen-region", "data"), SHOWN)
    def show_region(code: str | None, shown: Shown) -> Node:
        return region_details(_open_analysis(workspace, shown), code)

    @app.callback(Output(DISTANCES, "children"), Input("chosen-region", "data"), Input(DISTANCES, "id"), SHOWN)
    def show_distances(code: str | None, _: str, shown: Shown) -> Node:
        return flatten(distance_view(open_shown(workspace, shown), code))  # of an analysis or a group

    app.clientside_callback(
        "(click) => { if (click) regionSelection.select(click.points[0].customdata, 'plot'); }",
        Input(LESIONS, "clickData"),
        prevent_initial_call=True,
    )

    @app.callback(Output("findings", "children"), Input("open-findings", "n_clicks"), SHOWN, prevent_initial_call=True)
    def show_findings(_: int, shown: Shown) -> Node:
        return findings_table(_open_analysis(workspace, shown))

    app.clientside_callback(ClientsideFunction("pages", "detailsShown"), Input("region-details", "children"))
    app.clientside_callback(
        ClientsideFunction("pages", "tableFilled"), Input("regions", "rowData"), State("search", "value")
    )
    app.clientside_callback(
        ClientsideFunction("pages", "searched"),
        Output("is-searching", "data"),
        Input("search", "value"),
        State("is-searching", "data"),
        prevent_initial_call=True,
    )
    app.clientside_callback(
        ClientsideFunction("pages", "foldClicked"),
        Input("folds", "clickData"),
        State("folds", "figure"),
        prevent_initial_call=True,
    )


def _register_connections(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Output(connections.CONNECTIONS, "children"),
        Output(connections.STRONGEST, "children"),
        Input("chosen-region", "data"),
        Input(connections.CONNECTIONS, "id"),
        SHOWN,
    )
    def show_connections(code: str | None, _: str, shown: Shown) -> tuple[Node, Node]:
        return connections.connection_views(shown_result(workspace.run(shown["run"])).of_kind(AnalysisSummary), code)

    for figure in (connections.BRAIN, connections.MATRIX):
        app.clientside_callback(
            ClientsideFunction("pages", "connectionClicked"),
            Input(figure, "clickData"),
            State(figure, "figure"),
            prevent_initial_call=True,
        )


def _open_analysis(workspace: Workspace, shown: Shown) -> Result[AnalysisSummary]:
    return open_shown(workspace, shown).of_kind(AnalysisSummary)


def _class_options(map_names: list[str], has_regions: bool) -> dict[str, str]:
    """Offer each class's map if there are several, and their mean, which only regions have."""
    options = {}
    if has_regions or len(map_names) == 1:
        options[_ALL_CLASSES] = "Mean of classes"
    if len(map_names) > 1:
        options |= {name: name for name in map_names}
    return options


def _readout_notes(ranked: RankedRegions) -> Node:
    return [
        chance_notice(ranked.method),
        html.P(ranked.readout.meaning, className="caption") if ranked.result.summary.n_regions else None,
        ranked.class_caveat and notice(ranked.class_caveat),
    ]


def _fold_view(ranked: RankedRegions, only_supported: bool, n_rows: int) -> Node:
    panel = fold_panel(ranked, only_supported, n_rows)
    if panel is None:
        text = f"No supported region was {ranked.selected_heading.lower()} in any fold."
        return [
            html.H2(f"{ranked.title}: fold by fold"),
            html.P(f"{text} Untick “Only supported regions” to see the others."),
        ]
    return [html.H2(panel.title), html.P(panel.caption, className="caption"), graph(panel.figure, "folds")]


def _rank_for_class(result: Result[AnalysisSummary], readout: str, class_name: str | None) -> RankedRegions:
    """Rank the regions for one class, or for the mean of classes if the readout has no map of that name."""
    maps = RankedRegions(result, readout).map_names
    return RankedRegions(result, readout, maps.index(class_name) if class_name in maps else None)


def _performance_view(result: Result[AnalysisSummary]) -> Node:
    return panels(panel for name in result.summary.methods for panel in performance_panels(result, name))


def _actions(job: Job) -> Node:
    return link_button("Compare", links.compare_url([job.id]))


VIEW = ResultPage(AnalysisSummary, page, report, register, _actions)
