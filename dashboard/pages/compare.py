"""Compare: rankings side by side, from one run or several. The address holds the choice."""

from dash import ClientsideFunction, Dash, Input, Output, html

from regionlens.core.base.errors import InputError
from regionlens.core.reporting import wording
from regionlens.core.reporting.comparison import Entry, differences, distances
from regionlens.core.reporting.rankings import RankedRegions
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result
from regionlens.dashboard.components.basics import Node, card, empty_state, notice, page_head, panels, table
from regionlens.dashboard.components.brain import ranking_viewer, served
from regionlens.dashboard.components.forms import captioned, dropdown, options_of, remembered, switch
from regionlens.dashboard.components.method_cards import chance_notice, published_card
from regionlens.dashboard.components.provenance import subtitle
from regionlens.dashboard.components.ranking_list import published_top, ranking_key, ranking_list, shared_regions
from regionlens.dashboard.figures.comparison import distance_panel, score_panel
from regionlens.dashboard.storage.job import Job
from regionlens.dashboard.storage.workspace import Workspace

_MAX_BRAINS, _MAX_PAIRED = 6, 16


def analysis_of(job: Job) -> Result[AnalysisSummary] | None:
    """A run's result, if it can be compared."""
    try:
        return job.result().of_kind(AnalysisSummary)
    except InputError:
        return None


def layout(workspace: Workspace, wanted: list[str]) -> Node:
    done = {job: result for job in workspace.runs() if (result := analysis_of(job))}
    head = page_head("Compare", "Rankings and scores side by side, from one run or several.")
    if not done:
        return [
            head,
            empty_state(
                "Nothing to compare yet", "Run an analysis first.", ("New analysis", "/new"), ("Go to Data", "/data")
            ),
        ]
    options: dict[str, str] = {}
    main = {}
    for job, result in done.items():
        name = job.record().name
        options |= {f"{job.id}/{key}": f"{own.title} · {name}" for key, own in result.summary.readouts.items()}
        main[job.id] = [f"{job.id}/{key}" for key in result.summary.main_readouts]
    asked = [key for item in wanted or [next(iter(done)).id] for key in main.get(item, [item])]
    chosen = [key for key in dict.fromkeys(asked) if key in options]
    controls = [
        captioned("Rankings", dropdown("compared", options, chosen, multi=True), className="grow"),
        captioned(
            "Rows",
            dropdown("compare-rows", ["5", "13", "20", "40", "all"], "13", searchable=False, **remembered("compare")),
            className="short",
        ),
        html.Div(
            captioned("Class", dropdown("compare-class", [], None, clearable=True, placeholder="All")),
            id="class-field",
            className="absent",
        ),
        switch("compare-supported", "Only supported regions", **remembered("compare")),
    ]
    return [
        head,
        notice("Some rankings in this address are no longer stored.", "warning") if set(asked) - set(options) else None,
        html.Div(controls, className="row bottom"),
        html.Div(id="comparison"),
    ]


def register(app: Dash, workspace: Workspace) -> None:
    app.clientside_callback(ClientsideFunction("pages", "rememberComparison"), Input("compared", "value"))

    @app.callback(Output("compare-class", "options"), Output("class-field", "className"), Input("compared", "value"))
    def offer_classes(keys: list[str]) -> tuple[list[object], str]:
        maps = [RankedRegions(_analysis(workspace, run), name).map_names for run, name in _pairs(keys or [])]
        classes = dict.fromkeys(name for names in maps if len(names) > 1 for name in names)
        return options_of(list(classes)), "search" if classes else "absent"

    @app.callback(
        Output("comparison", "children"),
        Input("compared", "value"),
        Input("compare-rows", "value"),
        Input("compare-supported", "value"),
        Input("compare-class", "value"),
    )
    def show(keys: list[str], rows: str, only_supported: list[str], chosen: str | None) -> Node:
        if not keys:
            return empty_state("Choose two or more rankings", "They may come from one run or from several.")
        return _comparison(workspace, keys, 10**6 if rows == "all" else int(rows), bool(only_supported), chosen)


def _analysis(workspace: Workspace, run: str) -> Result[AnalysisSummary]:
    return workspace.run(run).result().of_kind(AnalysisSummary)


def _pairs(keys: list[str]) -> list[list[str]]:
    """Each key's run and readout."""
    return [key.rsplit("/", 1) for key in keys]


def _comparison(workspace: Workspace, keys: list[str], count: int, only_supported: bool, chosen: str | None) -> Node:
    pairs = _pairs(keys)
    results = {run: _analysis(workspace, run) for run, _ in pairs}
    tags = {run: f"[{i + 1}]" if len(results) > 1 else "" for i, run in enumerate(results)}
    names = {run: f"{tags[run]} {workspace.run(run).record().name}" for run in results}
    rankings = [(run, _for_class(RankedRegions(results[run], name), chosen)) for run, name in pairs]
    titles = [f"{tags[run]} {ranked.title}".strip() for run, ranked in rankings]

    tops = [ranked.top(count, only_supported) for _, ranked in rankings]
    printed = {
        name: (results[run], published.rankings[name])
        for run, name in pairs
        if (published := results[run].summary.published) and name in published.rankings
    }
    shared = shared_regions([*tops, *(published_top(scores) for _, scores in printed.values())])
    lists = [
        card(title, chance_notice(ranked.method), *_caveats(ranked), ranking_list(top, shared), caption=names[run])
        for title, top, (run, ranked) in zip(titles, tops, rankings, strict=True)
    ] + [published_card(result, name, shared) for name, (result, _) in printed.items()]
    brains = [
        card(
            title,
            ranking_viewer(served(workspace, workspace.run(run)), ranked, only_supported, mode="regions", compact=True),
        )
        for title, (run, ranked) in list(zip(titles, rankings, strict=True))[:_MAX_BRAINS]
    ]
    entries = [Entry(tags[run], result, name) for run, result in results.items() for name in result.summary.methods]
    aims = dict.fromkeys(entry.aim for entry in entries)
    figures = [score_panel([entry for entry in entries if entry.aim == aim]) for aim in aims]
    if any(result.summary.n_regions for result in results.values()):
        figures.append(distance_panel(distances([ranked for _, ranked in rankings]), titles))
        parts = [
            html.Div(lists, className="columns" if len(lists) == 4 else "columns tight"),
            ranking_key(any(result.summary.has_test for result in results.values()), len(lists)),
            html.P(wording.USEFUL_OR_INFORMATIVE, className="caption"),
        ]
    else:
        parts = []
    more = notice(f"Slices are drawn for the first {_MAX_BRAINS} rankings.") if len(rankings) > _MAX_BRAINS else None
    key = table(["Run", "Data and settings"], [(names[run], subtitle(result)) for run, result in results.items()])
    return [
        card(None, key),
        *parts,
        html.Div(brains, className="columns"),
        more,
        panels(figures),
        _scores(entries, list(results.values())),
    ]


def _for_class(ranked: RankedRegions, chosen: str | None) -> RankedRegions:
    """The chosen class's map, if it has one. Without regions there is no mean to draw, so the first stands in."""
    names = ranked.map_names
    if len(names) == 1 or (chosen not in names and ranked.result.summary.n_regions):
        return ranked
    return RankedRegions(ranked.result, ranked.name, names.index(chosen) if chosen in names else 0)


def _caveats(ranked: RankedRegions) -> list[Node]:
    applied = wording.applied_sentence(ranked.result.summary)
    return [
        applied and notice(applied, "warning"),
        ranked.class_caveat and html.P(ranked.class_caveat, className="caption"),
    ]


def _scores(entries: list[Entry], results: list[Result[AnalysisSummary]]) -> Node:
    rows = [
        (
            entry.title,
            entry.method.format(entry.method.score),
            wording.interval_text(entry.method),
        )
        for entry in entries
    ]
    # With many runs, pairs are formed within each run only: every pair of all would be too many to read.
    groups = (
        [entries] if len(entries) <= _MAX_PAIRED else [[e for e in entries if e.result is result] for result in results]
    )
    paired = []
    for pair in (pair for group in groups for pair in differences(group)):
        value, low, high = map(pair.first.method.format_difference, (pair.value, pair.low, pair.high))
        paired.append((f"{pair.first.title} − {pair.second.title}", value, f"{low} to {high}", pair.verdict))
    caption = (
        "On the same held-out samples, in percentage points of balanced accuracy or in r. Intervals resample "
        "groups, and are not corrected for the number of pairs."
    )
    pairs = (
        table(["Pair", "Difference", "95% interval", ""], paired, "numbers")
        if paired
        else html.P("No two of these methods predicted the same samples.")
    )
    return html.Div(
        [
            card("Scores", table(["Method", "Score", "95% interval"], rows, "numbers")),
            card("Paired differences", pairs, caption=caption),
        ],
        className="columns",
    )
