"""What can be done with a run: change its settings, mend its data, run it again, or delete it."""

from dash import ALL, Dash, Input, ctx, html

from regionlens.core.base.errors import Question, StaleResultError
from regionlens.core.base.messages import options_in
from regionlens.core.kinds.analysis import AnalysisRequest
from regionlens.core.kinds.apply import ApplyRequest
from regionlens.core.kinds.bench import BenchRequest
from regionlens.core.kinds.group import GroupRequest
from regionlens.core.kinds.study import StudyRequest
from regionlens.core.settings import DataSettings

from .. import links
from ..jobs.requests import with_present_answers
from ..storage.job import Job, Status
from ..storage.workspace import Workspace
from .basics import Node, button, card, confirmed, link_button, notice
from .navigation import go_to, redraw
from .questions import question_card
from .setting_labels import in_dashboard_words

_CHOSEN_FOR_EACH_RUN = ("classes", "confounds", "atlas", "atlas_labels")  # the other data settings are a data set's


def change_link(workspace: Workspace, job: Job, primary: bool = False) -> Node:
    """To the form that made the run, filled in as it was."""
    record = job.record()
    if record.task in (StudyRequest.task, BenchRequest.task):
        return link_button("Change settings", links.simulate_url(job.id), primary)
    if (
        record.task in (AnalysisRequest.task, GroupRequest.task)
        and record.dataset
        and workspace.has_dataset(record.dataset)
    ):
        return link_button("Change settings", links.analysis_url(record.dataset, job.id), primary)
    return None


def again_button(job: Job, primary: bool = False) -> Node:
    return job.record().task and button("Run again", {"type": "again", "run": job.id, "answers": "own"}, primary)


def delete_button(job: Job) -> Node:
    question = "Delete this run and its result? This cannot be undone."
    return confirmed("Delete", {"type": "delete-run", "run": job.id}, question)


def ways_forward(workspace: Workspace, job: Job, status: Status) -> Node:
    """For a run that gave no result."""
    if status.state != "failed":
        message = notice(in_dashboard_words(status.message), "info" if status.state == "cancelled" else "error")
        return card(None, message, _row(again_button(job, True), change_link(workspace, job), delete_button(job)))
    if status.code == StaleResultError.code:
        return _stale(workspace, job, status)

    record = job.record()
    at_fault = record.new_dataset or record.dataset
    name = _name_of(workspace, at_fault)
    named = {option.name for option in options_in(status.message)}
    is_on_data_page = name is not None and (
        record.task == ApplyRequest.task or bool(named & set(DataSettings.model_fields) - set(_CHOSEN_FOR_EACH_RUN))
    )
    change = change_link(workspace, job, primary=not (is_on_data_page or status.answers))
    data = name and link_button(
        f"Open “{name}”", links.data_url(at_fault or "", job.id), is_on_data_page and not status.answers
    )
    if name and record.task == ApplyRequest.task:
        change = button("Apply again, with its present answers", {"type": "again", "run": job.id, "answers": "present"})
    text = f"In the data set “{name}”: {status.message}" if is_on_data_page else status.message
    if status.answers:
        return [
            question_card(Question(text, status.answers), workspace.key(job)),
            _row(data, change, record.task == GroupRequest.task and again_button(job), delete_button(job)),
        ]
    hint = "Run again keeps every setting as it was, whatever you have changed on the data set's page since."
    return card(
        None,
        notice(in_dashboard_words(text), "error"),
        _row(data, change, again_button(job, primary=change is None and not data), delete_button(job)),
        name and html.P(hint, className="caption"),
    )


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(Input({"type": "delete-run", "run": ALL}, "submit_n_clicks"), prevent_initial_call=True)
    def delete(_: object) -> None:
        if clicked := _clicked():
            workspace.delete_run(workspace.run(clicked["run"]))
            go_to("/runs")
            redraw()

    @app.callback(Input({"type": "again", "run": ALL, "answers": ALL}, "n_clicks"), prevent_initial_call=True)
    def again(_: object) -> None:
        if not (clicked := _clicked()):
            return
        job = workspace.run(clicked["run"])
        status = job.status()
        if status.state == "damaged":  # what is left of its result is kept
            job = workspace.queue(job.record())
        elif not status.active and status.state != "done":
            if clicked["answers"] == "present":
                job.write(job.record().asking(with_present_answers(workspace, job)))
            job.submit()
        go_to(links.run_url(job.id))
        redraw()


def _stale(workspace: Workspace, job: Job, status: Status) -> Node:
    """Running it again could only fail again, unless the files are restored."""
    dataset = job.record().dataset
    name = _name_of(workspace, dataset)
    afresh = name and link_button(f"Analyse “{name}” afresh", links.analysis_url(dataset or "", job.id), primary=True)
    text = in_dashboard_words(f"In the data set “{name}”: {status.message}" if name else status.message)
    restored = button("They are restored: run again", {"type": "again", "run": job.id, "answers": "own"})
    return card(None, notice(text, "error"), _row(afresh, restored, delete_button(job)))


def _name_of(workspace: Workspace, dataset: str | None) -> str | None:
    if workspace.has_dataset(dataset) and workspace.dataset(dataset).is_whole():
        return workspace.dataset(dataset).record().name
    return None


def _row(*buttons: Node) -> Node:
    return html.Div(list(buttons), className="row")


def _clicked() -> dict[str, str] | None:
    """A button that merely appeared also triggers its callback, with no click."""
    return (
        dict(ctx.triggered_id) if len(ctx.triggered) == 1 and ctx.triggered[0]["value"] and ctx.triggered_id else None
    )
