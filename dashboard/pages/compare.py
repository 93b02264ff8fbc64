"""Compare: rankings side by side, from one run or several. The address holds every choice."""

from dash import Dash, Input, Output, State, html

from regionlens.core.base.errors import InputError
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result

from ..components.address import Query, chosen, keep_in_address
from ..components.basics import Node, empty_state, flat, notice, page_head
from ..components.brain import served
from ..components.comparison import Choices, ComparedRun, comparison
from ..components.forms import captioned, dropdown, options_of, switch
from ..storage.job import Job
from ..storage.workspace import Workspace

_ROWS = {"5": 5, "13": 13, "20": 20, "40": 40, "all": 10**6}


def analysis_of(job: Job) -> Result[AnalysisSummary] | None:
    """A run's result, if it can be compared."""
    try:
        return job.result().of_kind(AnalysisSummary)
    except InputError:
        return None


def layout(workspace: Workspace, query: Query) -> Node:
    """Each `r` in the address is 'RUN/READOUT', or 'RUN' for the main ranking of each of its methods."""
    done = {job: result.summary for job in workspace.runs() if (result := analysis_of(job))}
    head = page_head("Compare", "Rankings and scores side by side, from one run or several.")
    if not done:
        links = ("New analysis", "/new"), ("Go to Data", "/data")
        return [head, empty_state("Nothing to compare yet", "Run an analysis first.", *links)]
    options: dict[str, str] = {}
    main = {}
    for job, summary in done.items():
        name = job.record().name
        options |= {f"{job.id}/{key}": f"{own.title} · {name}" for key, own in summary.readouts.items()}
        main[job.id] = [f"{job.id}/{key}" for key in summary.main_readouts]
    asked = [key for item in query.get("r") or [next(iter(main))] for key in main.get(item, [item])]
    keys = [key for key in dict.fromkeys(asked) if key in options]
    classes = _classes(workspace, keys)
    class_choice = dropdown(
        "compare-class", classes, chosen(query, "class", classes, None), clearable=True, placeholder="All"
    )
    rows = dropdown("compare-rows", list(_ROWS), chosen(query, "rows", _ROWS, "13"), searchable=False)
    controls = [
        captioned("Rankings", dropdown("compared", options, keys, multi=True), className="grow"),
        captioned("Rows", rows, className="short"),
        html.Div(captioned("Class", class_choice), id="class-field", className="search" if classes else "absent"),
        switch("compare-supported", "Only supported regions", "supported" in query),
    ]
    return [
        head,
        notice("Some rankings in this address are no longer stored.", "warning") if set(asked) - set(options) else None,
        html.Div(controls, className="row bottom"),
        html.Div(id="comparison"),
    ]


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
        classes = _classes(workspace, keys or [])
        return options_of(classes), name if name in classes else None, "search" if classes else "absent"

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
        return flat(comparison(compared(workspace, keys), Choices(_ROWS[rows], bool(only_supported), class_name)))


def compared(workspace: Workspace, keys: list[str]) -> list[tuple[ComparedRun, str]]:
    """Each key's run and readout."""
    pairs = [key.rsplit("/", 1) for key in keys]
    jobs = [workspace.run(name) for name in dict.fromkeys(name for name, _ in pairs)]
    runs = {
        job.id: ComparedRun(
            job.id,
            f"[{number}]" if len(jobs) > 1 else "",
            job.record().name,
            job.result().of_kind(AnalysisSummary),
            served(workspace, job),
        )
        for number, job in enumerate(jobs, 1)
    }
    return [(runs[name], readout) for name, readout in pairs]


def _classes(workspace: Workspace, keys: list[str]) -> list[str]:
    """Those that have a map of their own in some ranking."""
    maps = [run.result.summary.readouts[readout].maps for run, readout in compared(workspace, keys)]
    return list(dict.fromkeys(name for names in maps if len(names) > 1 for name in names))
