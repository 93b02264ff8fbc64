"""What the files leave open, asked with a button for each answer."""

import hashlib
import json
from dataclasses import asdict

from dash import ALL, Dash, Input, ctx, html

from regionlens.core.base.errors import Answer, InputError, Question, listed
from regionlens.core.base.messages import options_in
from regionlens.core.base.notes import Note
from regionlens.core.kinds.preview import PreviewSummary
from regionlens.core.results.result import Result

from ..jobs import requests
from ..storage.data import preview_of
from ..storage.job import Job
from ..storage.workspace import Workspace
from .basics import Node, button, card, notice, warnings_of
from .forms import collapsible
from .navigation import redraw
from .setting_labels import as_field, in_dashboard_words

_SHOWN_AT_ONCE = 3


def question_card(question: Question, job_key: str) -> Node:
    """Ask a question that stopped a job."""
    return card("This needs your answer", _question_with_buttons(question, job_key), className="asked")


def column_questions(preview: Result[PreviewSummary], job_key: str) -> Node:
    """Ask the questions about columns that stopped nothing, since they matter only for confounds."""
    asked = [_question_with_buttons(question, job_key) for question in preview.summary.questions]
    if not asked:
        return None
    first, more = asked[:_SHOWN_AT_ONCE], asked[_SHOWN_AT_ONCE:]
    caption = "These matter only if you choose the column as a confound."
    rest = collapsible(f"{len(more)} more", *more) if more else None
    return card("Questions about other columns", *first, rest, caption=caption)


def preview_warnings(preview: Result[PreviewSummary], job_key: str) -> list[Node]:
    """Show a data set's warnings, with a button wherever one answer would settle the warning."""
    shown = []
    for note in preview.summary.notes:
        if remedy := remedy_for(note):
            settle = button(f"Count them {remedy.label}", _button_id(remedy, job_key))
            shown.append(notice([html.Span(note.sentence(as_field), className="grow"), settle], "warning row"))
        else:
            shown += warnings_of([note])
    return shown


def remedy_for(note: Note) -> Answer | None:
    """Read the setting that a warning proposes, if it is one that users can simply agree to."""
    for option in options_in(note.text) if note.level in ("warning", "notice") else ():
        if option.name == "confounds" and note.code == "motion":
            return Answer(f"free of {option.values[0]}", {"confounds": list(option.values)})
        if option.name == "confirm" and option.values == ("different-people",):
            return Answer("as different people", {"confirm": list(option.values)})
        if option.name == "test_classes" and note.code == "order":
            return Answer("the other way round", {"test_classes": list(option.values)})
        if option.name == "new_subjects":
            return Answer("as other people", {"new_subjects": True})
    return None


def require_answered(preview: Result[PreviewSummary], confounds: list[str]) -> None:
    """Refuse confounds about which a question is still open."""
    if asked := [question.column for question in preview.summary.questions if question.column in confounds]:
        raise InputError(
            f"There is a question about the column {listed(asked)}. Answer it on the data set's page first."
        )


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(Input({"type": "answer", "job": ALL, "answer": ALL}, "n_clicks"), prevent_initial_call=True)
    def answer(clicks: list[int | None]) -> None:
        if not any(clicks) or not ctx.triggered_id:
            return
        job = workspace.job(ctx.triggered_id["job"])
        # The button is matched to a question that is still open, so a second click or an old tab changes nothing.
        for open_answer in _open_answers(workspace, job):
            if _answer_id(open_answer) == ctx.triggered_id["answer"]:
                requests.answer_question(workspace, job, open_answer)
                break
        redraw()


def _question_with_buttons(question: Question, job_key: str) -> Node:
    buttons = [button(answer.label, _button_id(answer, job_key)) for answer in question.answers]
    return html.Div(
        [html.P(in_dashboard_words(question.text)), html.Div(buttons, className="row")], className="question"
    )


def _button_id(answer: Answer, job_key: str) -> dict[str, str]:
    return {"type": "answer", "job": job_key, "answer": _answer_id(answer)}


def _answer_id(answer: Answer) -> str:
    """Identify an answer by a hash of its content."""
    return hashlib.sha256(json.dumps(asdict(answer)).encode()).hexdigest()[:16]


def _open_answers(workspace: Workspace, job: Job) -> list[Answer]:
    """List the answers to a finished preview's questions, or to the question that a job failed with."""
    status = job.status()
    if status.state == "done" and workspace.dataset_of(job):
        summary = preview_of(job).summary
        remedies = filter(None, map(remedy_for, summary.notes))
        return [*(answer for question in summary.questions for answer in question.answers), *remedies]
    return list(status.answers)
