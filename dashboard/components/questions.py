"""What the files leave open, asked with a button for each answer."""

import hashlib
import json
from dataclasses import asdict

from dash import ALL, Dash, Input, ctx, html

from regionlens.core.base.errors import Answer, InputError, Question, listed
from regionlens.core.kinds.preview import PreviewSummary
from regionlens.core.results.result import Result

from ..jobs import requests
from ..storage.data import preview_of
from ..storage.job import Job
from ..storage.workspace import Workspace
from .basics import Node, button, card
from .forms import collapsible
from .navigation import redraw
from .setting_labels import in_dashboard_words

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
    buttons = [
        button(answer.label, {"type": "answer", "job": job_key, "answer": _answer_id(answer)})
        for answer in question.answers
    ]
    return html.Div(
        [html.P(in_dashboard_words(question.text)), html.Div(buttons, className="row")], className="question"
    )


def _answer_id(answer: Answer) -> str:
    """Identify an answer by a hash of its content."""
    return hashlib.sha256(json.dumps(asdict(answer)).encode()).hexdigest()[:16]


def _open_answers(workspace: Workspace, job: Job) -> list[Answer]:
    """List the answers to a finished preview's questions, or to the question that a job failed with."""
    status = job.status()
    if status.state == "done" and workspace.dataset_of(job):
        return [answer for question in preview_of(job).summary.questions for answer in question.answers]
    return list(status.answers)
