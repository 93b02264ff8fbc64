"""One run: its progress, why it failed, or its result."""

from dash import Dash, dcc, html

from regionlens.core.results.store import SUMMARY
from regionlens.dashboard import links
from regionlens.dashboard.components import run_actions
from regionlens.dashboard.components.address import Query
from regionlens.dashboard.components.basics import Node, card, name_input, page_head, warnings_of
from regionlens.dashboard.components.progress import progress_bar, state_badge
from regionlens.dashboard.components.provenance import provenance, subtitle
from regionlens.dashboard.links import EVERYTHING, REPORT
from regionlens.dashboard.storage.job import Job
from regionlens.dashboard.storage.workspace import Workspace
from regionlens.dashboard.views.registry import VIEWS, view_of


def layout(workspace: Workspace, job: Job, query: Query | None = None) -> Node:
    status, title = job.status(), name_input(job.record().name, {"type": "run-name", "run": job.id})
    if status.active:
        head = page_head(title, "You can leave this page: the run goes on.")
        return [head, card(None, progress_bar(workspace, job, status))]
    if status.state != "done":
        return [page_head(title, state_badge(status)), run_actions.ways_forward(workspace, job, status)]

    result = job.result()
    view = view_of(result)
    downloads = [_download("Report", job, REPORT, "button"), _download("Download all", job, EVERYTHING, "button")]
    files = html.Div([_download(name, job, name) for name in [SUMMARY, *result.file_names]], className="row files")
    return [
        dcc.Store(id="run", data=job.id),
        page_head(title, subtitle(result), [run_actions.change_link(workspace, job), view.actions(job), *downloads]),
        *warnings_of(result.summary.notes),
        *view.page(workspace, job, result, query or {}),
        card(
            "Tables and maps",
            files,
            caption="Tables are TSV. Any maps are NIfTI on the data's grid, ready for FSLeyes.",
        ),
        *provenance(result),
    ]


def register(app: Dash, workspace: Workspace) -> None:
    for view in VIEWS:
        view.register(app, workspace)


def _download(text: str, job: Job, file: str, className: str = "") -> html.A:
    return html.A(text, href=links.download_url(job.id, file), download="", className=className)
