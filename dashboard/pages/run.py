"""One run: its progress, why it failed, or its result."""

from dash import Dash, dcc, html

from core.errors import Question
from dashboard import links
from dashboard.components.basics import Node, card, link_button, name_input, notice, page_head, warnings_of
from dashboard.components.forms import in_dashboard_words
from dashboard.components.progress import progress_bar, state_badge
from dashboard.components.provenance import provenance, subtitle
from dashboard.components.questions import ANSWERABLE, question_card
from dashboard.pages import bench_result, result, study_result
from dashboard.pages.runs import again_button, delete_button
from dashboard.routes import EVERYTHING, REPORT
from dashboard.storage.job import Job
from dashboard.storage.workspace import Workspace

_VIEWS = {"analysis": result, "study": study_result, "bench": bench_result}


def layout(workspace: Workspace, job: Job) -> Node:
    record, status = job.record(), job.status()
    title = name_input(record["name"], {"type": "run-name", "run": job.id})
    if status.active:
        return [
            page_head(title, "You can leave this page: the run goes on."),
            card(None, progress_bar(workspace, job, status)),
        ]
    known, failed = workspace.has_dataset(record["dataset"]), status.state == "failed"
    editable = known and record["task"] == "analysis"
    change = editable and link_button("Change settings", links.analysis_url(record["dataset"], job.id), primary=failed)
    if status.state != "done":
        actions = [
            change,
            again_button(job, primary=not (failed and editable)),
            known and link_button("Open the data set", links.data_url(record["dataset"])),
            delete_button(job),
        ]
        message = notice(in_dashboard_words(status.message), "info" if status.state == "cancelled" else "error")
        if status.answers and record["task"] in ANSWERABLE:
            asked = question_card(Question(status.message, status.answers), workspace.key(job))
            return [page_head(title, state_badge(status), [change, delete_button(job)]), asked]
        hint = html.P(
            "Run again keeps every setting. After changing the data set's answers, use Change settings.",
            className="caption",
        )
        return [
            page_head(title, state_badge(status)),
            card(None, message, html.Div(actions, className="row"), editable and hint),
        ]

    stored = job.result()
    actions = [_download("Report", job, REPORT, "button"), _download("Download all", job, EVERYTHING, "button")]
    if stored.kind == "analysis":
        actions = [change, link_button("Compare", links.compare_url([job.id])), *actions]
    files = html.Div(
        [_download(name, job, name) for name in ["summary.json", *stored.summary["files"]]], className="row files"
    )
    return [
        dcc.Store(id="run", data=job.id),
        page_head(title, subtitle(stored), actions),
        *warnings_of(map(in_dashboard_words, stored.summary["notes"])),
        *_VIEWS[stored.kind].layout(workspace, job, stored),
        card(
            "Tables and maps",
            files,
            caption="Tables are TSV. Any maps are NIfTI on the data's grid, ready for FSLeyes.",
        ),
        *provenance(stored),
    ]


def register(app: Dash, workspace: Workspace) -> None:
    for view in _VIEWS.values():
        view.register(app, workspace)


def _download(text: str, job: Job, file: str, className: str = "") -> html.A:
    return html.A(text, href=links.download_url(job.id, file), download="", className=className)
