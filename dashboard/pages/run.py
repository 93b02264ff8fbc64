"""One run: its progress, why it failed, or its result."""

from functools import partial

from dash import Dash, dcc, html

from regionlens.core.results.result import Result
from regionlens.core.results.store import SUMMARY
from regionlens.core.results.summary import Summary

from .. import links
from ..components import run_actions
from ..components.address import Query
from ..components.basics import Node, card, name_input, page_head, warnings_of
from ..components.progress import progress_bar, state_badge
from ..components.provenance import provenance, subtitle
from ..components.tabs import bar_and_tab
from ..links import ALL_FIGURES, EVERYTHING, FIGURES, REPORT
from ..storage.job import Job, MemberJob
from ..storage.workspace import Workspace
from ..views import level, names, remedies
from ..views.registry import VIEWS, view_of


def layout(workspace: Workspace, job: Job, query: Query | None = None) -> Node:
    status = job.status()
    title: Node = name_input(job.record().name, {"type": "run-name", "run": job.id})
    if isinstance(job, MemberJob):
        title = html.H1([dcc.Link(job.group.record().name, href=links.run_url(job.group.id)), f" › {job.folder.name}"])
    if status.active:
        head = page_head(title, "You can leave this page: the run goes on.")
        return [head, card(None, progress_bar(workspace, job, status))]
    if status.state != "done":
        return [page_head(title, state_badge(status)), run_actions.ways_forward(workspace, job, status)]

    return _result_page(workspace, job, title, query or {})


def _result_page(workspace: Workspace, job: Job, title: Node, query: Query) -> Node:
    result = level.shown_result(job)
    view, shown = view_of(result), level.at_level(result, query)
    downloads = [
        _download_link("Figures", job, FIGURES, "button", "Up to eight, as PDF, SVG and PNG, with captions"),
        _download_link("Report", job, REPORT, "button", "One HTML file that opens offline, and prints to PDF"),
        _download_link("Download all", job, EVERYTHING, "button", "Every table and map"),
    ]
    tabs = {**view.page(workspace, job, shown, query), "Write-up": partial(_write_up, job, result)}
    warnings = remedies.warnings_with_remedies(job, result.summary.notes)
    bar, content = bar_and_tab(tabs, query, level.level_switch(shown), warnings)
    return [
        dcc.Store(id="run", data=job.id),
        level.shown_store(job, query),
        page_head(title, subtitle(result), [run_actions.change_link(workspace, job), view.actions(job), *downloads]),
        bar,
        *warnings_of(note for note in result.summary.notes if note.code == "simulated"),  # on every tab
        content,
    ]


def _write_up(job: Job, result: Result[Summary]) -> Node:
    files = html.Div([_download_link(name, job, name) for name in [SUMMARY, *result.file_names]], className="row files")
    every_figure = html.Div(_download_link("Every figure", job, ALL_FIGURES, "button"), className="row")
    caption = "Tables are TSV. Any maps are in the space of your files. Every figure can take a minute to draw."
    return [names.names_card(job), provenance(result, files=card("Files", files, every_figure, caption=caption))]


def register(app: Dash, workspace: Workspace) -> None:
    names.register(app, workspace)
    remedies.register(app, workspace)
    for view in VIEWS:
        view.register(app, workspace)


def _download_link(text: str, job: Job, file: str, className: str = "", tip: str | None = None) -> html.A:
    return html.A(text, href=links.download_url(job.id, file), download="", className=className, title=tip)
