"""Compare: rankings side by side, from one run or several. The address holds every choice."""

from dash import Dash, Input, Output, State, html

from regionlens.core.base.errors import InputError
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result

from ..components.address import Query, choice_in_address, keep_in_address
from ..components.basics import Node, empty_state, flatten, notice, page_head
from ..components.brain import server_locator
from ..components.comparison import Choices, ComparedRun, comparison_view
from ..components.forms import dropdown, options_of, switch, with_label
from ..storage.job import Job
from ..storage.workspace import Workspace

_ROWS = {"5": 5, "13": 13, "20": 20, "40": 40, "all": 10**6}


def analysis_of(job: Job) -> Result[AnalysisSummary] | None:
    """Open a run's result if it is an analysis with rankings, and so can be compared."""
    try:
        result = job.result().of_kind(AnalysisSummary)
    except InputError:
        return None
    return result if result.summary.readouts else None


def layout(workspace: Workspace, query: Query) -> Node:
    """Lay out the controls, for a callback to draw the comparison.

    Each `r` in the address is 'RUN/READOUT', or 'RUN' for the main ranking of each of its methods.
    """
    results = {job: analysis_of(job) for job in workspace.runs()}
    summaries = {job: result.summary for job, result in results.items() if result}
    head = page_head("Compare", "Rankings and scores side by side, from one run or several.")
    if not summaries:
        links = ("New analysis", "/new"), ("Go to Data", "/data")
        return [head, empty_state("Nothing to compare yet", "Run an analysis first.", *links)]
    options = _ranking_titles(summaries)
    asked = _asked_rankings(summaries, query)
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


def _ranking_titles(summaries: dict[Job, AnalysisSummary]) -> dict[str, str]:
    """Title every ranking of every run, by its key 'RUN/READOUT'."""
    titles = {}
    for job, summary in summaries.items():
        run_name = job.record().name
        for name, readout in summary.readouts.items():
            titles[f"{job.id}/{name}"] = f"{readout.title} · {run_name}"
    return titles


def _asked_rankings(summaries: dict[Job, AnalysisSummary], query: Query) -> list[str]:
    """List the keys of the rankings that the address names, or else of the newest run's main rankings."""
    main_keys = {job.id: [f"{job.id}/{name}" for name in summary.main_readouts] for job, summary in summaries.items()}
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


def _open_rankings(workspace: Workspace, keys: list[str]) -> list[tuple[ComparedRun, str]]:
    """Open the run of each key 'RUN/READOUT', and pair it with the readout's name."""
    pairs = [key.rsplit("/", 1) for key in keys]
    jobs = [workspace.run(run_id) for run_id in dict.fromkeys(run_id for run_id, _ in pairs)]
    runs = {
        job.id: ComparedRun(
            job.id,
            f"[{number}]" if len(jobs) > 1 else "",
            job.record().name,
            job.result().of_kind(AnalysisSummary),
            server_locator(workspace, job),
        )
        for number, job in enumerate(jobs, 1)
    }
    return [(runs[run_id], readout) for run_id, readout in pairs]


def _classes_with_maps(workspace: Workspace, keys: list[str]) -> list[str]:
    """List the classes that have a map to themselves in some ranking."""
    maps = [run.result.summary.readouts[readout].maps for run, readout in _open_rankings(workspace, keys)]
    return list(dict.fromkeys(name for names in maps if len(names) > 1 for name in names))
