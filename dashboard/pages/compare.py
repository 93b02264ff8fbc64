"""Compare: rankings side by side, from one run or several. The address holds every choice."""

from typing import NamedTuple

from dash import MATCH, Dash, Input, Output, State, html

from regionlens.core.base.errors import InputError
from regionlens.core.kinds.comparison import CompareRequest
from regionlens.core.reporting.contrasts import Compared, as_compared
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.group_summary import GroupSummary
from regionlens.core.settings import CompareSettings

from .. import links
from ..components.address import Query, choice_in_address, keep_in_address
from ..components.basics import Node, empty_state, flatten, notice, page_head
from ..components.brain import server_locator
from ..components.comparison import Choices, ComparedRun, comparison_view
from ..components.forms import dropdown, options_of, switch, with_label
from ..components.navigation import go_to
from ..components.shared_regions import STANDS_FOR, TEST
from ..storage.job import Job, member_id
from ..storage.workspace import Workspace

_ROWS = {"5": 5, "13": 13, "20": 20, "40": 40, "all": 10**6}


class _Offered(NamedTuple):
    name: str
    summary: AnalysisSummary | GroupSummary


def comparable_result(job: Job) -> Compared | None:
    """Open a run's result if it is an analysis or a group with rankings, and so can be compared."""
    try:
        result = as_compared(job.result())
    except InputError:
        return None
    return result if result.summary.readouts else None


def layout(workspace: Workspace, query: Query) -> Node:
    """Lay out the controls, for a callback to draw the comparison.

    Each `r` in the address is 'RUN/READOUT', or 'RUN' for the main ranking of each of its methods.
    """
    offered = _offered_runs(workspace)
    head = page_head("Compare", "Rankings and scores side by side, from one run or several.")
    if not offered:
        ways = ("New analysis", "/new"), ("Go to Data", "/data")
        return [head, empty_state("Nothing to compare yet", "Run an analysis first.", *ways)]
    options = _ranking_titles(offered)
    asked = _asked_rankings(offered, query)
    keys = [key for key in dict.fromkeys(asked) if key in options]
    classes = _classes_with_maps(workspace, keys)
    class_choice = dropdown(
        "compare-class", classes, choice_in_address(query, "class", classes, None), clearable=True, placeholder="All"
    )
    rows = dropdown("compare-rows", list(_ROWS), choice_in_address(query, "rows", _ROWS, "13"), searchable=False)
    controls = [
        with_label("Rankings", dropdown("compared", options, keys, multi=True), className="grow"),
        with_label("Rows", rows, className="short"),
        html.Div(with_label("Class", class_choice), id="class-field", className="search" if classes else "absent"),
        switch("compare-supported", "Only supported regions", "supported" in query),
    ]
    return [
        head,
        notice("Some rankings in this address are no longer stored.", "warning") if set(asked) - set(options) else None,
        html.Div(controls, className="row bottom"),
        html.Div(id="comparison"),
    ]


def _offered_runs(workspace: Workspace) -> dict[str, _Offered]:
    """List what can be compared, by its id. A group's subjects follow it, and have its readouts."""
    offered = {}
    for job in workspace.runs():
        if result := comparable_result(job):
            name = job.record().name
            offered[job.id] = _Offered(name, result.summary)
            offered |= {
                member_id(job.id, subject): _Offered(f"{subject} of {name}", result.summary)
                for subject in result.members
            }
    return offered


def _ranking_titles(runs: dict[str, _Offered]) -> dict[str, str]:
    """Title every ranking of every run, by its key 'RUN/READOUT'."""
    return {
        f"{run_id}/{name}": f"{readout.title} · {run.name}"
        for run_id, run in runs.items()
        for name, readout in run.summary.readouts.items()
    }


def _asked_rankings(runs: dict[str, _Offered], query: Query) -> list[str]:
    """List the keys of the rankings that the address names, or else of the newest run's main rankings."""
    main_keys = {run_id: [f"{run_id}/{name}" for name in run.summary.main_readouts] for run_id, run in runs.items()}
    newest_run = next(iter(main_keys))
    keys = []
    for run_or_key in query.get("r") or [newest_run]:
        keys += main_keys.get(run_or_key, [run_or_key])
    return keys


def register(app: Dash, workspace: Workspace) -> None:
    keep_in_address(app, r="compared", rows="compare-rows", supported="compare-supported", **{"class": "compare-class"})

    @app.callback(
        Output("compare-class", "options"),
        Output("compare-class", "value"),
        Output("class-field", "className"),
        Input("compared", "value"),
        State("compare-class", "value"),
    )
    def offer_classes(keys: list[str] | None, name: str | None) -> tuple[list[object], str | None, str]:
        classes = _classes_with_maps(workspace, keys or [])
        still_chosen = name if name in classes else None
        return options_of(classes), still_chosen, "search" if classes else "absent"

    @app.callback(
        Output("comparison", "children"),
        Input("compared", "value"),
        Input("compare-rows", "value"),
        Input("compare-supported", "value"),
        Input("compare-class", "value"),
    )
    def show(keys: list[str], rows: str, only_supported: list[str], class_name: str | None) -> Node:
        if not keys:
            return empty_state("Choose two or more rankings", "They may come from one run or from several.")
        choices = Choices(_ROWS[rows], bool(only_supported), class_name)
        return flatten(comparison_view(_open_rankings(workspace, keys), choices))

    pair = {"first": MATCH, "second": MATCH}

    @app.callback(
        Input({"type": TEST, **pair}, "n_clicks"),
        State({"type": TEST, **pair}, "id"),
        State({"type": STANDS_FOR, **pair}, "value"),
        prevent_initial_call=True,
    )
    def test(clicks: int | None, ids: dict[str, str], first_class: str | None) -> None:
        if clicks and first_class is None:
            raise InputError(
                "Choose which class stands for which. The other way round, the contrast has the other sign."
            )
        if clicks:
            jobs = [workspace.run(ids[side]) for side in ("first", "second")]
            go_to(links.run_url(_submit_tests(workspace, jobs, first_class).id))


def _submit_tests(workspace: Workspace, jobs: list[Job], first_class: str | None) -> Job:
    """Queue the tests of two runs. `first_class` is the second run's class that stands for the first run's first."""
    classes = as_compared(jobs[1].result()).summary.classes
    order = sorted(classes, key=lambda name: name != first_class) if first_class else None
    names = [job.record().name for job in jobs]
    request = CompareRequest(
        settings=CompareSettings.of(test_classes=order), results=[job.result_folder for job in jobs], names=names
    )
    return workspace.add_run_once(" against ".join(names), request)


def _open_rankings(workspace: Workspace, keys: list[str]) -> list[tuple[ComparedRun, str]]:
    """Open the run of each key 'RUN/READOUT', and pair it with the readout's name."""
    pairs = [key.rsplit("/", 1) for key in keys]
    jobs = [workspace.run(run_id) for run_id in dict.fromkeys(run_id for run_id, _ in pairs)]
    runs = {
        job.id: ComparedRun(
            job.id,
            f"[{number}]" if len(jobs) > 1 else "",
            job.record().name,
            as_compared(job.result()),
            server_locator(workspace, job),
        )
        for number, job in enumerate(jobs, 1)
    }
    return [(runs[run_id], readout) for run_id, readout in pairs]


def _classes_with_maps(workspace: Workspace, keys: list[str]) -> list[str]:
    """List the classes that have a map to themselves in some ranking."""
    maps = [
        run.result.summary.readouts[readout].maps
        for run, readout in _open_rankings(workspace, keys)
        if not run.result.members
    ]
    return list(dict.fromkeys(name for names in maps if len(names) > 1 for name in names))
