"""A result's warnings, with a button wherever one setting would settle the warning and the run can be repeated."""

from dash import ALL, Dash, Input, State, ctx, html

from regionlens.core.base.errors import Answer
from regionlens.core.base.messages import options_in
from regionlens.core.base.notes import Note
from regionlens.core.kinds.analysis import AnalysisRequest
from regionlens.core.kinds.apply import ApplyRequest
from regionlens.core.kinds.group import GroupRequest

from .. import links
from ..components.basics import Node, button, notice, warnings_of
from ..components.navigation import go_to
from ..components.setting_labels import as_field
from ..jobs.requests import request_of
from ..storage.job import Job, MemberJob
from ..storage.workspace import Workspace

_REPEATABLE = {AnalysisRequest.task, GroupRequest.task, ApplyRequest.task}


def warnings_with_remedies(job: Job, notes: list[Note]) -> list[Node]:
    can_repeat = not isinstance(job, MemberJob) and job.record().task in _REPEATABLE
    shown = []
    for number, note in enumerate(notes):
        remedy = _remedy_for(note) if can_repeat else None
        if remedy is None:
            shown += warnings_of([note])
        else:
            rerun = button(f"Run again {remedy.label}", {"type": "remedy", "note": number})
            shown.append(notice([html.Span(note.sentence(as_field), className="grow"), rerun], "warning row"))
    return shown


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(Input({"type": "remedy", "note": ALL}, "n_clicks"), State("run", "data"), prevent_initial_call=True)
    def run_again(clicks: list[int | None], run_id: str) -> None:
        if not any(clicks) or not ctx.triggered_id:
            return
        earlier = workspace.run(run_id)
        record, remedy = earlier.record(), _remedy_for(earlier.result().summary.notes[ctx.triggered_id["note"]])
        if remedy:
            request = request_of(workspace, earlier).answered(remedy)
            job = workspace.add_run_once(f"{record.name}, {remedy.label}", request, record.dataset, record.new_dataset)
            go_to(links.run_url(job.id))


def _remedy_for(note: Note) -> Answer | None:
    """Read the setting that a warning proposes, if it is one that users can simply agree to."""
    for option in options_in(note.text) if note.level in ("warning", "notice") else ():
        if option.name == "confounds" and note.code == "motion":
            return Answer(f"free of {option.values[0]}", {"confounds": list(option.values)})
        if option.name == "confirm" and option.values == ("different-people",):
            return Answer("as different people", {"confirm": list(option.values)})
        if option.name == "new_subjects":
            return Answer("as other people", {"new_subjects": True})
    return None
