"""The result of a group. A click on a subject leads to that subject's own result."""

from collections.abc import Callable
from functools import partial
from typing import Any

from dash import ALL, ClientsideFunction, Dash, Input, Output, State, ctx, dcc, html

from regionlens.core.reporting import group_wording
from regionlens.core.reporting.follow_up_wording import has_lesions
from regionlens.core.results.group_summary import GroupSummary
from regionlens.core.results.result import Result

from .. import links
from ..brains.drawing import Locate
from ..charts.group import regions_by_subject, scores_by_subject
from ..components import group
from ..components.address import Query, choice_in_address, keep_in_address
from ..components.basics import Node, bullets, card, graph, link_button, panels
from ..components.brain import server_locator
from ..components.classes import class_cards
from ..components.forms import collapsible, dropdown, with_label
from ..components.headline import network_card
from ..components.lesions import lesion_card
from ..components.navigation import go_to
from ..components.region_details import details_place
from ..components.tabs import Tabs
from ..figures.render import interval_panel, matrix_panel
from ..figures.style import Panel
from ..storage.job import Job, member_id
from ..storage.workspace import Workspace
from . import next_steps
from .level import SHOWN, Shown, open_shown
from .result_page import ResultPage

_MEAN_MAPS_CAVEAT = (
    "Subjects' patterns need not resemble each other, so a mean voxel map can be flat where every subject has "
    "information."
)


def page(workspace: Workspace, job: Job, result: Result[GroupSummary], query: Query) -> Tabs:
    summary, locate = result.summary, server_locator(workspace, job)
    details = details_place(query, "group-details")

    def with_details(content: Callable[..., Node], *arguments: Any) -> Callable[[], Node]:
        return lambda: [content(*arguments), html.Div(details, className="dock away")]

    has_searchlight = group.has_searchlight(result)
    next_cards = next_steps.group_cards(workspace, job, job.result().of_kind(GroupSummary))

    def finding() -> Node:
        """Without a brain to show, the subjects' scores take its place."""
        return [group.group_lead(locate, result, details), None if summary.region_test else _subjects_tab(job, result)]

    return {
        "Finding": finding,
        "Subjects": partial(_subjects_tab, job, result) if summary.region_test else None,
        "Classes": with_details(class_cards, result, True) if len(summary.classes) > 2 else None,
        "Models": with_details(group.ranking_cards, result) if summary.n_regions > 1 else None,
        "Maps": with_details(_explorer, summary, query) if _map_choices(summary) else None,
        "Lesions": with_details(lesion_card, result) if has_lesions(result) else None,
        "Searchlight": with_details(group.group_searchlight_card, locate, result) if has_searchlight else None,
        "Next steps": (lambda: next_cards) if next_cards is not None else None,
    }


def _subjects_tab(job: Job, result: Result[GroupSummary]) -> Node:
    def link(subject: str) -> Node:
        return dcc.Link(subject, href=links.run_url(member_id(job.id, subject)))

    table = collapsible("Each subject's result", *group.subjects_table(result, link))
    return [
        _subjects_card(interval_panel(scores_by_subject(result)), _score_sentences(result.summary), table),
        _subjects_card(matrix_panel(regions_by_subject(result))) if result.summary.region_test else None,
    ]


def _explorer(summary: GroupSummary, query: Query) -> Node:
    maps = _map_choices(summary)
    choice = dropdown("group-map", maps, choice_in_address(query, "map", maps, next(iter(maps))))
    caveat = html.P(_MEAN_MAPS_CAVEAT, className="caption") if summary.common_space else None
    beside = [with_label("Readout", choice), caveat, html.Div(id="group-ranking")]
    return card(None, html.Div([html.Div(id="group-brain"), html.Div(beside)], className="explorer"))


def report(result: Result[GroupSummary], locate: Locate) -> Node:
    summary = result.summary
    figures = [interval_panel(scores_by_subject(result))]
    if summary.region_test:
        figures.append(matrix_panel(regions_by_subject(result)))
    return [
        group.group_lead(locate, result),
        network_card(locate, result),
        panels(figures),
        card("Subjects", _score_sentences(summary), group.subjects_table(result, str)),
        class_cards(result),
        lesion_card(result),
        group.ranking_cards(result),
        _mean_maps_card(result, locate),
        group.group_searchlight_card(locate, result),
    ]


def _mean_maps_card(result: Result[GroupSummary], locate: Locate) -> Node:
    """Show every readout's mean over subjects by region, and by voxel if the subjects share a space."""

    def brain(title: str, readout: str, index: int | None, mode: str) -> Node:
        maps = group.mean_maps(locate, result, readout, index, mode=mode)
        return html.Div([html.H3(title), maps], className="titled")

    summary = result.summary
    brains = []
    for name, readout in summary.readouts.items():
        if summary.n_regions:
            brains.append(brain(readout.title, name, None, "regions"))
        if summary.common_space:
            for index, map_name in enumerate(readout.maps):
                brains.append(brain(f"{readout.title} by voxel: {map_name}", name, index, "voxels"))
    if not brains:
        return None
    caption = _MEAN_MAPS_CAVEAT if summary.common_space else None
    return card("Means over subjects", html.Div(brains, className="columns"), caption=caption)


def register(app: Dash, workspace: Workspace) -> None:
    keep_in_address(app, map="group-map")
    run = State("run", "data")

    @app.callback(
        Output("group-brain", "children"), Output("group-ranking", "children"), Input("group-map", "value"), SHOWN
    )
    def show_map(choice: str, shown: Shown) -> tuple[Node, Node]:
        job = workspace.run(shown["run"])
        readout, _, index = choice.partition("/")
        result = open_shown(workspace, shown).of_kind(GroupSummary)
        brain = group.mean_maps(
            server_locator(workspace, job),
            result,
            readout,
            int(index) if index else None,
            name="group",
            arrangement="square",
        )
        return brain, group.mean_ranking_list(result, readout)

    @app.callback(Output("group-details", "children"), Input("chosen-region", "data"), SHOWN)
    def show_region(code: str | None, shown: Shown) -> Node:
        return group.group_region_details(open_shown(workspace, shown).of_kind(GroupSummary), code)

    app.clientside_callback(ClientsideFunction("pages", "detailsShown"), Input("group-details", "children"))

    @app.callback(Input({"of-subjects": ALL}, "clickData"), run, prevent_initial_call=True)
    def open_subject(_: list[Any], run_id: str) -> None:
        click = ctx.triggered[0]["value"] if ctx.triggered else None
        point = click["points"][0] if click else {}
        subject = str(point.get("customdata") or point.get("x"))
        if subject in workspace.run(run_id).result().members:
            go_to(links.run_url(member_id(run_id, subject)))


def _map_choices(summary: GroupSummary) -> dict[str, str]:
    """Title the maps that can be shown, by keys 'READOUT/MAP', or 'READOUT' for regions alone."""
    choices = {}
    for name, readout in summary.readouts.items():
        has_one_map = len(readout.maps) == 1 and summary.common_space
        if summary.n_regions and not has_one_map:
            choices[name] = readout.title
        for index, map_name in enumerate(readout.maps if summary.common_space else ()):
            choices[f"{name}/{index}"] = readout.title if has_one_map else f"{readout.title}, voxels of {map_name}"
    return choices


def _score_sentences(summary: GroupSummary) -> Node:
    scores = [group_wording.score_sentence(summary, method) for method in summary.methods.values()]
    return bullets(filter(None, [*scores, group_wording.baseline_sentence(summary)]))


def _subjects_card(panel: Panel, *more: Node) -> Node:
    """Show a figure whose marks lead to the subjects' results."""
    caption = f"{panel.caption} Click a subject's mark to open their own result."
    return card(panel.title, graph(panel.figure, {"of-subjects": panel.title}), *more, caption=caption)


VIEW = ResultPage(GroupSummary, page, report, register, lambda job: link_button("Compare", links.compare_url([job.id])))
