"""A progress bar that follows a job, and has the page drawn again when the job's state changes."""

from dash import MATCH, Dash, Input, Output, State, dcc, html

from regionlens.core.base.errors import InputError

from ..storage.job import Job, Status
from ..storage.reading import undo_reading
from ..storage.workspace import Workspace
from .basics import Node, aria_label, button
from .navigation import redraw


def progress_bar(workspace: Workspace, job: Job, status: Status, interval: int = 400) -> html.Div:
    """Show a job's progress and a Cancel button. The page asks for news every `interval` ms."""
    key = workspace.key(job)
    return html.Div(
        [
            html.Div(_bar(status), id={"type": "progress", "job": key}, className="grow"),
            button("Cancel", {"type": "cancel", "job": key}),
            dcc.Interval(id={"type": "poll", "job": key}, interval=interval, max_intervals=1),
        ],
        className="row progress",
    )


def state_badge(status: Status) -> html.Span:
    return html.Span(status.state.capitalize(), className=f"badge {status.state}")


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Output({"type": "progress", "job": MATCH}, "children"),
        Output({"type": "poll", "job": MATCH}, "max_intervals"),
        Input({"type": "poll", "job": MATCH}, "n_intervals"),
        Input({"type": "cancel", "job": MATCH}, "n_clicks"),
        State({"type": "poll", "job": MATCH}, "id"),
        prevent_initial_call=True,
    )
    def follow(ticks: int | None, cancelled: int | None, id: dict[str, str]) -> tuple[Node, int]:
        """Update the bar, and allow one more tick if the job is still active.

        Ticks come one at a time because Dash drops an answer that a later tick overtakes, as on a slow link.
        """
        try:
            job = workspace.job(id["job"])
        except InputError:
            redraw()
            return None, 0
        if cancelled:
            job.cancel()
            if data := workspace.dataset_of(job):
                undo_reading(data)
        status = job.status()
        if not status.active:
            redraw()
            return _bar(status), 0
        return _bar(status), (ticks or 0) + 1


def _bar(status: Status) -> Node:
    bar = html.Progress(value=f"{status.fraction:.3f}", max="1", **aria_label("Progress"))
    return [bar, html.Div([state_badge(status), html.Span(status.message)], className="row small")]
