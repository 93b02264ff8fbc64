"""The result of a group. A click on a subject leads to that subject's own result."""

from typing import Any

from dash import ALL, ClientsideFunction, Dash, Input, Output, State, ctx, dcc, html

from regionlens.core.reporting import group_wording
from regionlens.core.results.group_summary import GroupSummary
from regionlens.core.results.result import Result

from .. import links
from ..brains.drawing import Locate
from ..charts.group import regions_by_subject, scores_by_subject
from ..components import group
from ..components.address import Query, chosen, keep_in_address
from ..components.basics import Node, bullets, card, graph, panels
from ..components.brain import served
from ..components.forms import captioned, dropdown, folded
from ..components.navigation import go_to
from ..figures.render import interval_panel, matrix_panel
from ..figures.style import Panel
from ..storage.job import Job, member_id
from ..storage.workspace import Workspace
from .result_page import ResultPage

_MEAN_MAPS = (
    "Subjects' patterns need not resemble each other, so a mean voxel map can be flat where every subject has "
    "information."
)


def page(workspace: Workspace, job: Job, result: Result[GroupSummary], query: Query) -> dict[str, Node]:
    summary, locate = result.summary, served(workspace, job)
    details = [
        dcc.Store(id="chosen-region", data=query.get("region", [None])[0]),
        html.Div(id="group-details", className="region-details", role="status"),
    ]

    def link(subject: str) -> Node:
        return dcc.Link(subject, href=links.run_url(member_id(job.id, subject)))

    maps = _map_choices(summary)
    choice = dropdown("group-map", maps, chosen(query, "map", maps, next(iter(maps), None)))
    caveat = html.P(_MEAN_MAPS, className="caption") if summary.common_space else None
    beside = [captioned("Readout", choice), caveat, html.Div(id="group-ranking")]
    return {
        "Finding": group.group_lead(locate, result, details),
        "Subjects": [
            _clickable(
                interval_panel(scores_by_subject(result)),
                _sentences(summary),
                folded("Each subject's result", *group.subjects_table(result, link)),
            ),
            _clickable(matrix_panel(regions_by_subject(result))) if summary.region_test else None,
        ],
        "Models": group.ranking_cards(result),
        "Maps": card(None, html.Div([html.Div(id="group-brain"), html.Div(beside)], className="explorer"))
        if maps
        else None,
        "Searchlight": group.group_searchlight_card(locate, result),
    }


def report(result: Result[GroupSummary], locate: Locate) -> Node:
    summary, brains = result.summary, []
    for name, readout in summary.readouts.items():
        shown: list[tuple[str, int | None, str]] = [(readout.title, None, "regions")] * bool(summary.n_regions)
        shown += [
            (f"{readout.title} by voxel: {own}", i, "voxels")
            for i, own in enumerate(readout.maps)
            if summary.common_space
        ]
        brains += [
            html.Div([html.H3(title), group.mean_maps(locate, result, name, index, mode=mode)], className="titled")
            for title, index, mode in shown
        ]
    return [
        group.group_lead(locate, result),
        panels(
            [
                interval_panel(scores_by_subject(result)),
                *([matrix_panel(regions_by_subject(result))] if summary.region_test else []),
            ]
        ),
        card("Subjects", _sentences(summary), group.subjects_table(result, str)),
        group.ranking_cards(result),
        card(
            "Means over subjects",
            html.Div(brains, className="columns"),
            caption=_MEAN_MAPS if summary.common_space else None,
        )
        if brains
        else None,
        group.group_searchlight_card(locate, result),
    ]


def register(app: Dash, workspace: Workspace) -> None:
    keep_in_address(app, map="group-map")
    run = State("run", "data")

    @app.callback(
        Output("group-brain", "children"), Output("group-ranking", "children"), Input("group-map", "value"), run
    )
    def show_map(choice: str, name: str) -> tuple[Node, Node]:
        job, (readout, _, index) = workspace.run(name), choice.partition("/")
        result = job.result().of_kind(GroupSummary)
        brain = group.mean_maps(
            served(workspace, job), result, readout, int(index) if index else None, name="group", arrangement="square"
        )
        return brain, group.mean_ranking_list(result, readout)

    @app.callback(Output("group-details", "children"), Input("chosen-region", "data"), run)
    def show_region(code: str | None, name: str) -> Node:
        return group.group_region_details(workspace.run(name).result().of_kind(GroupSummary), code)

    app.clientside_callback(ClientsideFunction("pages", "detailsShown"), Input("group-details", "children"))

    @app.callback(Input({"of-subjects": ALL}, "clickData"), run, prevent_initial_call=True)
    def open_subject(_: list[Any], name: str) -> None:
        click = ctx.triggered[0]["value"] if ctx.triggered else None
        point = click["points"][0] if click else {}
        subject = str(point.get("customdata") or point.get("x"))
        if subject in workspace.run(name).result().members:
            go_to(links.run_url(member_id(name, subject)))


def _map_choices(summary: GroupSummary) -> dict[str, str]:
    """'READOUT/MAP', or 'READOUT' for regions alone."""
    choices = {}
    for name, readout in summary.readouts.items():
        has_one_map = len(readout.maps) == 1 and summary.common_space
        if summary.n_regions and not has_one_map:
            choices[name] = readout.title
        for index, own in enumerate(readout.maps if summary.common_space else ()):
            choices[f"{name}/{index}"] = readout.title if has_one_map else f"{readout.title}, voxels of {own}"
    return choices


def _sentences(summary: GroupSummary) -> Node:
    return bullets(group_wording.score_sentence(summary, own) for own in summary.methods.values())


def _clickable(panel: Panel, *more: Node) -> Node:
    caption = f"{panel.caption} Click a subject's mark to open their own result."
    return card(panel.title, graph(panel.figure, {"of-subjects": panel.title}), *more, caption=caption)


VIEW = ResultPage(GroupSummary, page, report, register)
