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
    empty_state,
    link_button,
    name_entered,
    name_input,
    page_head,
    table,
    when,
)
from ..components.navigation import go_to
from ..components.progress import progress_bar, state_badge
from ..components.setting_labels import in_dashboard_words
from ..storage.job import Job, Status
from ..storage.records import clean_name
from ..storage.workspace import Workspace
from .compare import analysis_of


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

    @app.callback(
        Input("compare-runs", "n_clicks"), State({"type": "tick", "run": ALL}, "value"), prevent_initial_call=True
    )
    def compare(clicks: int | None, ticks: list[list[str]]) -> None:
        if clicks and not any(ticks):
            raise InputError("Tick the finished analyses that you want to compare.")
        if clicks:
            go_to(links.compare_url(run for tick in ticks[::-1] for run in tick))

    @app.callback(
        Input("combine-runs", "n_clicks"), State({"type": "tick", "run": ALL}, "value"), prevent_initial_call=True
    )
    def combine(clicks: int | None, ticks: list[list[str]]) -> None:
        if not clicks:
            return
        jobs = [workspace.run(run) for tick in ticks[::-1] for run in tick]
        if len(jobs) < 2:
            raise InputError("Tick one finished analysis for each subject of the group.")
        names = [job.record().name for job in jobs]
        check_members(named_members([job.result() for job in jobs], names))  # so that a wrong tick leaves no failed run
        request = CombineRequest(results=[job.result_folder for job in jobs], names=names)
        group = workspace.add_run_once(f"Group of {len(jobs)} runs", request)
        go_to(links.run_url(group.id))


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
        actions += [] if status.state == "failed" else [run_actions.again_button(job)]
    elif analysis_of(job):
        option: Node = {"value": job.id, "label": html.Span(f"Compare {record.name}", className="hidden-label")}
        tick = dcc.Checklist(
            [option], [], id={"type": "tick", "run": job.id}, persistence=True, persistence_type="memory"
        )
    state = html.Div([state_badge(status), html.Span(_outcome(job, status))], className="row small")
    return [tick, name, state, html.Div([*actions, run_actions.delete_button(job)], className="row")]


def _outcome(job: Job, status: Status) -> str:
    if status.state != "done":
        return in_dashboard_words(status.message)
    try:
        result = job.result()
    except InputError as error:  # one edited summary must not take the whole list down
        return in_dashboard_words(error.text)
    kind = kind_of(result)
    return (kind.outcome or kind.subtitle)(result.summary)
