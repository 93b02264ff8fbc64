"""Runs: queued, running, done and failed."""

from dash import ALL, MATCH, Dash, Input, State, ctx, dcc, html

from regionlens.core.base.errors import InputError
from regionlens.core.kinds.registry import kind_of
from regionlens.dashboard import links
from regionlens.dashboard.components.basics import (
    Node,
    button,
    card,
    confirmed,
    empty_state,
    link_button,
    name_input,
    page_head,
    table,
    when,
)
from regionlens.dashboard.components.progress import progress_bar, state_badge
from regionlens.dashboard.components.words import in_dashboard_words
from regionlens.dashboard.jobs.launch import go_to, launch, redraw
from regionlens.dashboard.pages.compare import analysis_of
from regionlens.dashboard.storage.job import Job, Status
from regionlens.dashboard.storage.records import clean_name
from regionlens.dashboard.storage.workspace import Workspace


def layout(workspace: Workspace) -> Node:
    jobs, head = workspace.runs(), "Runs take turns, and go on if you close this page. Click a name to change it."
    if not jobs:
        return [
            page_head("Runs"),
            empty_state(
                "Nothing has been run yet", "Start with the example, or with your own scans.", ("Go to Data", "/data")
            ),
        ]
    rows = [_row(workspace, job) for job in jobs]
    return [
        page_head(
            "Runs",
            head,
            [button("Compare ticked runs", "compare-runs"), link_button("New analysis", "/new", primary=True)],
        ),
        card(None, table(["", "Name", "State", ""], rows, "listing runs")),
    ]


def delete_button(job: Job) -> Node:
    return confirmed(
        "Delete", {"type": "delete-run", "run": job.id}, "Delete this run and its result? This cannot be undone."
    )


def again_button(job: Job, primary: bool = False) -> Node:
    return job.record().task and button("Run again", {"type": "again", "run": job.id}, primary)


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Input({"type": "run-name", "run": MATCH}, "value"),
        State({"type": "run-name", "run": MATCH}, "id"),
        prevent_initial_call=True,
    )
    def rename(text: str, id: dict[str, str]) -> None:
        job = workspace.run(id["run"])
        if clean_name(text) != job.record().name:
            job.write(job.record().but(name=clean_name(text)))

    @app.callback(Input({"type": "delete-run", "run": ALL}, "submit_n_clicks"), prevent_initial_call=True)
    def delete(_: object) -> None:
        if job := _clicked(workspace):
            workspace.delete_run(job)
            go_to("/runs")
            redraw()

    @app.callback(Input({"type": "again", "run": ALL}, "n_clicks"), prevent_initial_call=True)
    def again(_: object) -> None:
        if job := _clicked(workspace):
            status = job.status()
            if status.state == "damaged":  # what is left of its result is kept
                job = workspace.queue(job.record())
            elif not status.active and status.state != "done":
                job.submit()
            launch(workspace, job, then=links.run_url(job.id))
            redraw()

    @app.callback(
        Input("compare-runs", "n_clicks"), State({"type": "tick", "run": ALL}, "value"), prevent_initial_call=True
    )
    def compare(clicks: int | None, ticks: list[list[str]]) -> None:
        if clicks and not any(ticks):
            raise InputError("Tick the finished analyses that you want to compare.")
        if clicks:
            go_to(links.compare_url(run for tick in ticks[::-1] for run in tick))


def _clicked(workspace: Workspace) -> Job | None:
    """A button that merely appeared also triggers its callback, with no click."""
    clicked = len(ctx.triggered) == 1 and ctx.triggered[0]["value"] and ctx.triggered_id
    return workspace.run(clicked["run"]) if clicked else None


def _row(workspace: Workspace, job: Job) -> list[Node]:
    record, status = job.record(), job.status()
    name = [
        name_input(record.name, {"type": "run-name", "run": job.id}, "name-input"),
        html.Small(when(record.created)),
    ]
    tick, actions = None, [link_button("Open", links.run_url(job.id))]
    if status.active:
        return [None, name, progress_bar(workspace, job, status, 1000), html.Div(actions, className="row")]
    if status.state != "done":
        actions = [again_button(job)]
    elif analysis_of(job):
        option: Node = {"value": job.id, "label": html.Span(f"Compare {record.name}", className="hidden-label")}
        tick = dcc.Checklist(
            [option], [], id={"type": "tick", "run": job.id}, persistence=True, persistence_type="memory"
        )
    state = html.Div([state_badge(status), html.Span(_outcome(job, status))], className="row small")
    return [tick, name, state, html.Div([*actions, delete_button(job)], className="row")]


def _outcome(job: Job, status: Status) -> str:
    if status.state != "done":
        return in_dashboard_words(status.message)
    try:
        result = job.result()
    except InputError as error:  # one edited summary must not take the whole list down
        return in_dashboard_words(error.text)
    kind = kind_of(result)
    return (kind.outcome or kind.subtitle)(result.summary)
