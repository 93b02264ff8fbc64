"""What the files leave open, asked with a button for each answer."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

from dash import ALL, Dash, Input, ctx, html

from core.errors import Answer, Question
from core.results.store import Stored
from dashboard.components.basics import Node, button, card
from dashboard.components.forms import folded, in_dashboard_words
from dashboard.launch import launch, redraw
from dashboard.storage.job import Job
from dashboard.storage.workspace import Workspace

ANSWERABLE = ("analysis", "apply", "haxby")  # the tasks that take `answers`
_SHOWN_AT_ONCE = 3


def question_card(question: Question, job_key: str) -> Node:
    """For a question that stopped a job."""
    return card("This needs your answer", _asked(question, job_key), className="asked")


def column_questions(preview: Stored, job_key: str) -> Node:
    asked = [_asked(question, job_key) for question in questions_of(preview)]
    if not asked:
        return None
    first, more = asked[:_SHOWN_AT_ONCE], asked[_SHOWN_AT_ONCE:]
    caption = "These matter only if you choose the column as a confound."
    return card("Questions about other columns", *first, more and folded(f"{len(more)} more", *more), caption=caption)


def questions_of(preview: Stored) -> list[Question]:
    return [Question.of(record) for record in preview.summary.get("questions", [])]


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(Input({"type": "answer", "job": ALL, "answer": ALL}, "n_clicks"), prevent_initial_call=True)
    def answer(clicks: list[int | None]) -> None:
        if not any(clicks) or not ctx.triggered_id:
            return
        job = workspace.job(ctx.triggered_id["job"])
        # The button is matched to a question that is still open, so a second click or an old tab changes nothing.
        chosen = [own for own in _open_answers(job) if _name(own) == ctx.triggered_id["answer"]]
        if chosen:
            launch(workspace, *_answer(workspace, job, chosen[0]))
        redraw()


def _asked(question: Question, job_key: str) -> Node:
    buttons = [button(own.label, {"type": "answer", "job": job_key, "answer": _name(own)}) for own in question.answers]
    return html.Div(
        [html.P(in_dashboard_words(question.text)), html.Div(buttons, className="row")], className="question"
    )


def _name(answer: Answer) -> str:
    return hashlib.sha256(json.dumps(asdict(answer)).encode()).hexdigest()[:16]


def _open_answers(job: Job) -> list[Answer]:
    status = job.status()
    if status.state == "done":
        return [answer for question in questions_of(job.result()) for answer in question.answers]
    return list(status.answers)


def _answer(workspace: Workspace, job: Job, answer: Answer) -> list[Job]:
    """Record the answer, and give the jobs to start again."""
    record = job.record()
    if record["task"] == "preview":
        data = workspace.dataset(record["dataset"])
        data.answer(**answer.applied_to(data.record()["answers"]))
        return [data.inspect()]

    arguments = record["arguments"]
    given: dict[str, Any] = arguments.get("answers", {})
    of_data = workspace.dataset(arguments["new_dataset"]).record()["answers"] if "new_dataset" in arguments else {}
    job.describe(arguments={**arguments, "answers": given | answer.applied_to(of_data | given)})
    job.submit()
    return [job]
