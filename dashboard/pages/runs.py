"""Runs: queued, running, done and failed."""

from dash import ALL, MATCH, Dash, Input, State, dcc, html

from regionlens.core.base.errors import InputError
from regionlens.core.groups.members import check_members, named_members
from regionlens.core.kinds.group import CombineRequest
from regionlens.core.kinds.registry import kind_of

from .. import links
from ..components import run_actions
from ..components.basics import (
    Node,
    button,
    card,
    date_text,
    empty_state,
    link_button,
    name_entered,
    name_input,
    page_head,
    table,
)
from ..components.navigation import go_to
from ..components.progress import progress_bar, state_badge
from ..components.setting_labels import in_dashboard_words
from ..storage.job import Job, Status
from ..storage.records import clean_name
from ..storage.workspace import Workspace
from .compare import comparable_result


def layout(workspace: Workspace) -> Node:
    jobs = workspace.runs()
    if not jobs:
        return [
            page_head("Runs"),
            empty_state(
                "Nothing has been run yet", "Start with the example, or with your own scans.", ("Go to Data", "/data")
            ),
        ]
    rows = [_run_row(workspace, job) for job in jobs]
    return [
        page_head(
            "Runs",
            "Runs take turns, and go on if you close this page. Click a name to change it.",
            [
                button("Compare ticked runs", "compare-runs"),
                button("Combine as a group", "combine-runs"),
                link_button("New analysis", "/new", primary=True),
            ],
        ),
        card(None, table(["", "Name", "State", ""], rows, "listing runs")),
    ]


def register(app: Dash, workspace: Workspace) -> None:
    run_actions.register(app, workspace)

    @app.callback(
        *name_entered({"type": "run-name", "run": MATCH}),
        State({"type": "run-name", "run": MATCH}, "id"),
        prevent_initial_call=True,
    )
    def rename(_entered: object, _left: object, text: str, id: dict[str, str]) -> None:
        job = workspace.run(id["run"])
        if clean_name(text) != job.record().name:
            job.write(job.record().but(name=clean_name(text)))

    ticks_state = State({"type": "tick", "run": ALL}, "value")

    @app.callback(Input("compare-runs", "n_clicks"), ticks_state, prevent_initial_call=True)
    def compare(clicks: int | None, ticks: list[list[str]]) -> None:
        if not clicks:
            return
        if not any(ticks):
            raise InputError("Tick the finished analyses that you want to compare.")
        go_to(links.compare_url(_ticked_runs(ticks)))

    @app.callback(Input("combine-runs", "n_clicks"), ticks_state, prevent_initial_call=True)
    def combine(clicks: int | None, ticks: list[list[str]]) -> None:
        if clicks:
            group = _submit_group(workspace, _ticked_runs(ticks))
            go_to(links.run_url(group.id))


def _ticked_runs(ticks: list[list[str]]) -> list[str]:
    """List the ids of the ticked runs, the oldest first. Each row's box holds its run's id, or nothing."""
    return [run_id for tick in reversed(ticks) for run_id in tick]


def _submit_group(workspace: Workspace, run_ids: list[str]) -> Job:
    """Queue a run that combines finished analyses, one for each subject."""
    jobs = [workspace.run(run_id) for run_id in run_ids]
    if len(jobs) < 2:
        raise InputError("Tick one finished analysis for each subject of the group.")
    names = [job.record().name for job in jobs]
    check_members(named_members([job.result() for job in jobs], names))  # so that a wrong tick leaves no failed run
    request = CombineRequest(results=[job.result_folder for job in jobs], names=names)
    return workspace.add_run_once(f"Group of {len(jobs)} runs", request)


def _run_row(workspace: Workspace, job: Job) -> list[Node]:
    record, status = job.record(), job.status()
    name = [
        name_input(record.name, {"type": "run-name", "run": job.id}, "name-input"),
        html.Small(date_text(record.created)),
    ]
    tick = None
    actions = [link_button("Open", links.run_url(job.id))]
    if status.active:
        return [None, name, progress_bar(workspace, job, status, 1000), html.Div(actions, className="row")]
    if status.state not in ("done", "failed"):
        actions.append(run_actions.again_button(job))
    if status.state == "done" and comparable_result(job):
        option: Node = {"value": job.id, "label": html.Span(f"Compare {record.name}", className="hidden-label")}
        tick = dcc.Checklist(
            [option], [], id={"type": "tick", "run": job.id}, persistence=True, persistence_type="memory"
        )
    state = html.Div([state_badge(status), html.Span(_outcome(job, status))], className="row small")
    return [tick, name, state, html.Div([*actions, run_actions.delete_button(job)], className="row")]


def _outcome(job: Job, status: Status) -> str:
    """Sum up a run in a line: its scores, or why it has none."""
    if status.state != "done":
        return in_dashboard_words(status.message)
    try:
        result = job.result()
    except InputError as error:  # one edited summary must not take the whole list down
        return in_dashboard_words(error.text)
    kind = kind_of(result)
    return (kind.outcome or kind.subtitle)(result.summary)
