"""One run: its progress, why it failed, or its result."""

from dash import Dash, dcc, html

from regionlens.core.results.store import SUMMARY

from .. import links
from ..components import run_actions
from ..components.address import Query
from ..components.basics import Node, card, name_input, page_head
from ..components.progress import progress_bar, state_badge
from ..components.provenance import provenance, subtitle
from ..components.sections import sections
from ..links import ALL_FIGURES, EVERYTHING, FIGURES, REPORT
from ..storage.job import Job, MemberJob
from ..storage.workspace import Workspace
from ..views import level, remedies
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
    result = job.result()
    view = view_of(result)
    downloads = [
        _download_link("Figures", job, FIGURES, "button", "Up to eight, as PDF, SVG and PNG, with captions"),
        _download_link("Report", job, REPORT, "button", "One HTML file that opens offline, and prints to PDF"),
        _download_link("Download all", job, EVERYTHING, "button", "Every table and map"),
    ]
    names = [SUMMARY, *result.file_names, ALL_FIGURES]
    files = html.Div([_download_link(name, job, name) for name in names], className="row files")
    caption = "Tables are TSV. Any maps are in the space of your files. All figures can take a minute to draw."
    write_up = provenance(result, files=card("Tables and maps", files, caption=caption))
    shown = level.at_level(result, query)
    bar, *content = sections(
        view.page(workspace, job, shown, query) | {"Write-up": write_up}, level.level_switch(shown)
    )
    return [
        dcc.Store(id="run", data=job.id),
        level.shown_store(job, query),
        page_head(title, subtitle(result), [run_actions.change_link(workspace, job), view.actions(job), *downloads]),
        bar,
        *remedies.warnings_with_remedies(job, result.summary.notes),
        *content,
    ]


def register(app: Dash, workspace: Workspace) -> None:
    remedies.register(app, workspace)
    for view in VIEWS:
        view.register(app, workspace)


def _download_link(text: str, job: Job, file: str, className: str = "", tip: str | None = None) -> html.A:
    return html.A(text, href=links.download_url(job.id, file), download="", className=className, title=tip)
