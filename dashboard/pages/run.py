"""One run: its progress, why it failed, or its result."""

from dash import Dash, dcc, html

from regionlens.core.base.errors import Question
from regionlens.core.kinds.analysis import AnalysisRequest
from regionlens.core.results.store import SUMMARY
from regionlens.dashboard import links
from regionlens.dashboard.components.basics import Node, card, link_button, name_input, notice, page_head, warnings_of
from regionlens.dashboard.components.progress import progress_bar, state_badge
from regionlens.dashboard.components.provenance import provenance, subtitle
from regionlens.dashboard.components.questions import question_card
from regionlens.dashboard.components.words import in_dashboard_words
from regionlens.dashboard.links import EVERYTHING, REPORT
from regionlens.dashboard.pages.runs import again_button, delete_button
from regionlens.dashboard.storage.job import Job
from regionlens.dashboard.storage.workspace import Workspace
from regionlens.dashboard.views.registry import VIEWS, view_of


def layout(workspace: Workspace, job: Job) -> Node:
    record, status = job.record(), job.status()
    title = name_input(record.name, {"type": "run-name", "run": job.id})
    if status.active:
        return [
            page_head(title, "You can leave this page: the run goes on."),
            card(None, progress_bar(workspace, job, status)),
        ]
    data = record.dataset if workspace.has_dataset(record.dataset) else None
    change = None
    if data and record.task == AnalysisRequest.task:
        change = link_button("Change settings", links.analysis_url(data, job.id), primary=status.state == "failed")
    if status.state == "done":
        return _finished(workspace, job, title, change)
    if status.answers:
        asked = question_card(Question(status.message, status.answers), workspace.key(job))
        return [page_head(title, state_badge(status), [change, delete_button(job)]), asked]

    actions = [
        change,
        again_button(job, primary=not (change is not None and status.state == "failed")),
        data and link_button("Open the data set", links.data_url(data)),
        delete_button(job),
    ]
    message = notice(in_dashboard_words(status.message), "info" if status.state == "cancelled" else "error")
    hint = change is not None and html.P(
        "Run again keeps every setting. After changing the data set's answers, use Change settings.",
        className="caption",
    )
    return [page_head(title, state_badge(status)), card(None, message, html.Div(actions, className="row"), hint)]


def _finished(workspace: Workspace, job: Job, title: Node, change: Node) -> Node:
    result = job.result()
    view = view_of(result)
    downloads = [_download("Report", job, REPORT, "button"), _download("Download all", job, EVERYTHING, "button")]
    files = html.Div([_download(name, job, name) for name in [SUMMARY, *result.file_names]], className="row files")
    return [
        dcc.Store(id="run", data=job.id),
        page_head(title, subtitle(result), [change, view.actions(job), *downloads]),
        *warnings_of(result.summary.notes),
        *view.page(workspace, job, result),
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
