"""Starting jobs as Dash background callbacks.

Each job gets a launcher with an id of its own, so that a second run never ends the first. The callback
only hosts the process; pages learn of its progress from the workspace, and so survive a reload.
"""

import contextlib

from dash import MATCH, ClientsideFunction, Dash, Input, Output, dcc, html, set_props

from ..config import ServerSettings
from ..storage.job import Job
from ..storage.records import new_id
from ..storage.workspace import Workspace
from .host import host


def launchers(workspace: Workspace) -> html.Div:
    """Part of the shell. A page load picks up any job that was submitted and never started."""
    waiting = {"keys": [workspace.key(job) for job in workspace.unclaimed()]}
    return html.Div(
        [dcc.Store(id="launch", data=waiting), dcc.Interval(id="launch-tick", disabled=True), html.Div(id="launchers")]
    )


def launch(workspace: Workspace, *jobs: Job, then: str | None = None) -> None:
    """From any callback: start the jobs, and go to the address `then`."""
    set_props("launch", {"data": {"keys": [workspace.key(job) for job in jobs], "nonce": new_id()}})
    if then:
        go_to(then)


def go_to(url: str) -> None:
    set_props("go-to", {"data": {"url": url, "nonce": new_id()}})


def redraw() -> None:
    """From any callback: draw the present page again."""
    set_props("redraw", {"data": new_id()})


def register(app: Dash, settings: ServerSettings) -> None:
    app.clientside_callback(
        ClientsideFunction("shell", "launch"),
        Output("launchers", "children"),
        Output("launch-tick", "disabled"),
        Input("launch", "data"),
        Input("launch-tick", "n_intervals"),
    )

    def run_job(key: str) -> bool:
        with contextlib.suppress(KeyboardInterrupt):  # Ctrl+C on the server reaches its jobs too
            host(settings, key)
        return True

    app.callback(
        Output({"type": "hosted", "job": MATCH}, "data"),
        Input({"type": "launcher", "job": MATCH}, "data"),
        background=True,
        interval=5000,
    )(run_job)
