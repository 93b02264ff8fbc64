"""What can be done with a run: change its settings, mend its data, run it again, or delete it."""

from dash import ALL, Dash, Input, ctx, html

from regionlens.core.base.errors import Question, StaleResultError
from regionlens.core.base.messages import options_in
from regionlens.core.kinds.analysis import AnalysisRequest
from regionlens.core.kinds.apply import ApplyRequest
from regionlens.core.kinds.bench import BenchRequest
from regionlens.core.kinds.group import GroupRequest
from regionlens.core.kinds.study import StudyRequest
from regionlens.core.kinds.weight_map import WeightMapRequest
from regionlens.core.settings import DataSettings

from .. import links
from ..storage.job import Job, Status
from ..storage.workspace import Workspace
from .basics import Node, button, card, confirm_button, link_button, notice
from .navigation import go_to, redraw
from .questions import question_card
from .setting_labels import in_dashboard_words

_CHOSEN_FOR_EACH_RUN = (
    "classes",
    "confounds",
    "harmonise",
    "atlas",
    "atlas_labels",
)  # the other data settings are a data set's


_APPLYING = (ApplyRequest.task, WeightMapRequest.task)


def change_link(workspace: Workspace, job: Job, primary: bool = False) -> Node:
    """Link to the form that made the run, filled in as it was. None if there is no such form any more."""
    record = job.record()
    if record.task in (StudyRequest.task, BenchRequest.task):
        return link_button("Change settings", links.simulate_url(job.id), primary)
    if record.task in _APPLYING:
        return link_button("Change settings", links.apply_url(like=job.id), primary)
    is_analysis = record.task in (AnalysisRequest.task, GroupRequest.task)
    if is_analysis and record.dataset and workspace.has_dataset(record.dataset):
        return link_button("Change settings", links.analysis_url(record.dataset, job.id), primary)
    return None


def again_button(job: Job, primary: bool = False) -> Node:
    if not job.record().task:  # an imported result has no request
        return None
    return button("Run again", {"type": "again", "run": job.id}, primary)


def delete_button(job: Job) -> Node:
    question = "Delete this run and its result? This cannot be undone."
    return confirm_button("Delete", {"type": "delete-run", "run": job.id}, question)


def ways_forward(workspace: Workspace, job: Job, status: Status) -> Node:
    """Say why a run gave no result, and offer what can be done about it."""
    if status.state != "failed":
        message = notice(in_dashboard_words(status.message), "info" if status.state == "cancelled" else "error")
        return card(
            None, message, _button_row(again_button(job, True), change_link(workspace, job), delete_button(job))
        )
    if status.code == StaleResultError.code:
        return _stale_card(workspace, job, status)
    return _failure_card(workspace, job, status)


def _failure_card(workspace: Workspace, job: Job, status: Status) -> Node:
    """Show a failed run's error or question. The main button leads to wherever it can be mended."""
    record = job.record()
    dataset_id = record.new_dataset or record.dataset
    name = _dataset_name(workspace, dataset_id)
    is_mended_on_data_page = (
        name is not None and record.task not in _APPLYING and _names_a_dataset_setting(status.message)
    )
    text = f"In the data set “{name}”: {status.message}" if is_mended_on_data_page else status.message

    data_link = None
    if name:
        url = links.data_url(dataset_id or "", job.id)
        data_link = link_button(f"Open “{name}”", url, primary=is_mended_on_data_page and not status.answers)
    change = change_link(workspace, job, primary=not (is_mended_on_data_page or status.answers))
    if status.answers:
        again = again_button(job) if record.task == GroupRequest.task else None
        return [
            question_card(Question(text, status.answers), workspace.key(job)),
            _button_row(data_link, change, again, delete_button(job)),
        ]
    again = again_button(job, primary=change is None and not data_link)
    hint = "Run again keeps every setting as it was, whatever you have changed on the data set's page since."
    return card(
        None,
        notice(in_dashboard_words(text), "error"),
        _button_row(data_link, change, again, delete_button(job)),
        html.P(hint, className="caption") if name else None,
    )


def _names_a_dataset_setting(message: str) -> bool:
    """Say whether an error names a setting that is changed on the data set's page."""
    dataset_settings = set(DataSettings.model_fields) - set(_CHOSEN_FOR_EACH_RUN)
    return any(option.name in dataset_settings for option in options_in(message))


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(Input({"type": "delete-run", "run": ALL}, "submit_n_clicks"), prevent_initial_call=True)
    def delete(_: object) -> None:
        if clicked := _clicked_button():
            workspace.delete_run(workspace.run(clicked["run"]))
            go_to("/runs")
            redraw()

    @app.callback(Input({"type": "again", "run": ALL}, "n_clicks"), prevent_initial_call=True)
    def again(_: object) -> None:
        clicked = _clicked_button()
        if not clicked:
            return
        job = workspace.run(clicked["run"])
        status = job.status()
        if status.state == "damaged":  # what is left of its result is kept
            job = workspace.queue(job.record())
        elif not status.active and status.state != "done":
            job.submit()
        go_to(links.run_url(job.id))
        redraw()


def _stale_card(workspace: Workspace, job: Job, status: Status) -> Node:
    """Offer a fresh analysis for a run whose files have changed. Run again, it would fail unless they are restored."""
    dataset = job.record().dataset
    name = _dataset_name(workspace, dataset)
    afresh = name and link_button(f"Analyse “{name}” afresh", links.analysis_url(dataset or "", job.id), primary=True)
    text = in_dashboard_words(f"In the data set “{name}”: {status.message}" if name else status.message)
    restored = button("They are restored: run again", {"type": "again", "run": job.id})
    return card(None, notice(text, "error"), _button_row(afresh, restored, delete_button(job)))


def _dataset_name(workspace: Workspace, dataset: str | None) -> str | None:
    if workspace.has_dataset(dataset) and workspace.dataset(dataset).is_whole():
        return workspace.dataset(dataset).record().name
    return None


def _button_row(*buttons: Node) -> Node:
    return html.Div(list(buttons), className="row")


def _clicked_button() -> dict[str, str] | None:
    """Return the id of the button that was clicked. One that merely appeared triggers its callback too, with none."""
    is_click = len(ctx.triggered) == 1 and ctx.triggered[0]["value"]
    return dict(ctx.triggered_id) if is_click and ctx.triggered_id else None
