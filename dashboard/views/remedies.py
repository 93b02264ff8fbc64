"""A result's warnings, with a button wherever one setting would settle the warning and the run can be repeated."""

from dash import ALL, Dash, Input, State, ctx, html

from regionlens.core.base.messages import as_flag
from regionlens.core.base.notes import Note
from regionlens.core.kinds.analysis import AnalysisRequest
from regionlens.core.kinds.apply import ApplyRequest
from regionlens.core.kinds.comparison import CompareRequest
from regionlens.core.kinds.group import GroupRequest

from .. import links
from ..components.basics import Node, button, notice, warnings_of
from ..components.navigation import go_to
from ..components.questions import remedy_for
from ..components.setting_labels import as_field
from ..jobs.requests import request_of
from ..storage.job import Job, MemberJob
from ..storage.workspace import Workspace

_REPEATABLE = {AnalysisRequest.task, GroupRequest.task, ApplyRequest.task, CompareRequest.task}


def warnings_with_remedies(job: Job, notes: list[Note]) -> list[Node]:
    can_repeat = not isinstance(job, MemberJob) and job.record().task in _REPEATABLE
    shown = []
    for number, note in enumerate(notes):
        if note.code == "simulated":  # the page says that itself
            continue
        remedy = remedy_for(note) if can_repeat else None
        if remedy is None:
            shown += warnings_of([note], as_field if job.record().task else as_flag)  # else it came from a command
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
        remedy = remedy_for(earlier.result().summary.notes[ctx.triggered_id["note"]])
        if remedy:
            request = request_of(workspace, earlier).answered(remedy)
            job = workspace.add_rerun(earlier, f", {remedy.label}", request)
            go_to(links.run_url(job.id))
