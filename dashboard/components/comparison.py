"""The body of the Compare page."""

from dataclasses import dataclass

from dash import html

from regionlens.core.reporting import wording
from regionlens.core.reporting.agreement import agreements, atlas_numbers
from regionlens.core.reporting.comparison import Entry, differences, differing_settings
from regionlens.core.reporting.rankings import RankedRegions
from regionlens.core.results.analysis_summary import AnalysisSummary, ClassifierSummary, MethodSummary
from regionlens.core.results.region_test_versions import MIXED_TESTS
from regionlens.core.results.result import Result

from ..brains.drawing import Locate
from ..figures.comparison import agreement_panel, score_panel
from ..figures.stability import overlap_panel
from .basics import Node, card, notice, panels, table
from .brain import ranking_viewer
from .method_cards import chance_notice, published_card
from .ranking_list import published_top, ranking_key, ranking_list, shared_regions
from .setting_labels import LABELS
from .shared_regions import shared_region_cards

_MAX_BRAINS, _MAX_PAIRED, _MAX_COLUMNS = 8, 16, 8


@dataclass(frozen=True, eq=False)
class ComparedRun:
    id: str
    tag: str  # such as [2]; empty if only one run is compared
    name: str
    result: Result[AnalysisSummary]
    locate: Locate


@dataclass(frozen=True)
class Choices:
    rows: int
    only_supported: bool
    class_name: str | None


@dataclass(frozen=True)
class _Shown:
    run: ComparedRun
    ranked: RankedRegions
    atlas: int  # the same number for the same atlas
    only_supported: bool

    @property
    def title(self) -> str:
        return f"{self.run.tag} {self.ranked.title}".strip()


def comparison(compared: list[tuple[ComparedRun, str]], choices: Choices) -> Node:
    """`compared` has each ranking's run and readout."""
    runs = list(dict.fromkeys(run for run, _ in compared))
    atlases = dict(zip(runs, atlas_numbers([run.result for run in runs]), strict=True))
    lacking = [run for run in runs if choices.class_name not in (None, *run.result.summary.classes)]
    shown = [
        _Shown(run, ranked, atlases[run], choices.only_supported and run.result.summary.has_test)
        for run, readout in compared
        if run not in lacking
        for ranked in _for_class(RankedRegions(run.result, readout), choices.class_name)
    ]
    ranked_regions = [own for own in shown if own.run.result.summary.n_regions]
    entries = [Entry(run.tag, run.result, name) for run in runs for name in run.result.summary.methods]
    aims = dict.fromkeys(entry.aim for entry in entries)
    figures = [score_panel([entry for entry in entries if entry.aim == aim]) for aim in aims]
    if len(ranked_regions) > 1:
        matrix = agreements([own.ranked for own in ranked_regions])
        figures.append(agreement_panel(matrix, [own.title for own in ranked_regions]))
    return [
        _runs_card(runs),
        notice(MIXED_TESTS) if len(_test_versions(runs)) > 1 else None,
        [notice(f"{run.tag} {run.name} has no class {choices.class_name}, so it is not drawn.") for run in lacking],
        shared_region_cards(runs),
        _lists(ranked_regions, choices),
        _brains(shown),
        _overlaps(compared),
        panels(figures),
        _scores(entries, runs),
    ]


def _for_class(ranked: RankedRegions, chosen: str | None) -> list[RankedRegions]:
    """Regions have a mean over classes and voxels have none, so without an atlas "All" is each class in turn."""
    names = ranked.map_names
    if len(names) == 1 or (chosen is None and ranked.result.summary.n_regions):
        return [ranked]
    return [RankedRegions(ranked.result, ranked.name, i) for i, name in enumerate(names) if chosen in (None, name)]


def _test_versions(runs: list[ComparedRun]) -> set[int]:
    return {run.result.summary.test_version for run in runs if run.result.summary.has_test}


def _runs_card(runs: list[ComparedRun]) -> Node:
    rows = [(f"{run.tag} {run.name}", wording.subtitle(run.result.summary)) for run in runs]
    return card(None, table(["Run", "Data and settings"], rows), _differences(runs) if len(runs) > 1 else None)


def _differences(runs: list[ComparedRun]) -> Node:
    differing = differing_settings([run.result.summary for run in runs])
    rows = {LABELS.get(name, name.capitalize()): list(map(_setting_text, values)) for name, values in differing.items()}
    inputs = [frozenset((run.result.summary.applied_to or run.result.summary).inputs.values()) for run in runs]
    if len(set(inputs)) > 1:
        rows["Files read"] = [f"set {list(dict.fromkeys(inputs)).index(own) + 1}" for own in inputs]
    if len(_test_versions(runs)) > 1:
        rows["Region test"] = [run.result.summary.test.name for run in runs]
    if not rows:
        return html.P("These runs have the same files and settings.", className="caption")
    if len(runs) > _MAX_COLUMNS:
        return table(["What differs", *rows], zip((run.tag for run in runs), *rows.values(), strict=True))
    return table(["What differs", *(run.tag for run in runs)], ([name, *values] for name, values in rows.items()))


def _setting_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (
        ", ".join(map(str, value)) or "none" if isinstance(value, list) else "not set" if value is None else str(value)
    )


def _lists(shown: list[_Shown], choices: Choices) -> Node:
    if not shown:
        return None
    tops = [own.ranked.top(choices.rows, own.only_supported) for own in shown]
    printed = {
        own.ranked.name: (own, published_top(published.rankings[own.ranked.name]))
        for own in shown
        if (published := own.run.result.summary.published) and own.ranked.name in published.rankings
    }
    every_list = [*zip(shown, tops, strict=True), *printed.values()]
    shared = {
        atlas: shared_regions([top for own, top in every_list if own.atlas == atlas], len(every_list))
        for atlas in {own.atlas for own in shown}
    }
    cards = [
        card(
            own.title,
            *_caveats(own, choices),
            ranking_list(top, shared[own.atlas], own.ranked.share_name, own.atlas),
            caption=own.run.name,
        )
        for own, top in zip(shown, tops, strict=True)
    ]
    cards += [published_card(own.run.result, name, shared[own.atlas], own.atlas) for name, (own, _) in printed.items()]
    return [
        len(shared) > 1 and notice("These runs have different atlases. Regions are matched only within one atlas."),
        html.Div(cards, className="columns" if len(cards) == 4 else "columns tight"),
        ranking_key(any(own.run.result.summary.has_test for own in shown), len(cards)),
        html.P(wording.USEFUL_OR_INFORMATIVE, className="caption"),
    ]


def _caveats(shown: _Shown, choices: Choices) -> list[Node]:
    ranked = shown.ranked
    applied = wording.applied_sentence(ranked.result.summary)
    is_unfiltered = choices.only_supported and not shown.only_supported
    return [
        chance_notice(ranked.method),
        applied and notice(applied, "warning"),
        is_unfiltered and notice("This run has no region test, so nothing is hidden."),
        ranked.class_caveat and html.P(ranked.class_caveat, className="caption"),
    ]


def _brains(shown: list[_Shown]) -> Node:
    cards = [
        card(
            own.title,
            None if own.run.result.summary.n_regions else _caveats(own, Choices(0, False, None)),  # it has no list
            ranking_viewer(own.run.locate, own.ranked, own.only_supported, atlasKey=own.atlas),
        )
        for own in shown[:_MAX_BRAINS]
    ]
    text = f"Slices are drawn for the first {_MAX_BRAINS} of {len(shown)} maps. Choose a class, or fewer rankings."
    undrawn = [own for own in shown[_MAX_BRAINS:] if not own.run.result.summary.n_regions]
    warnings = dict.fromkeys(
        f"{own.run.tag} {warning}" for own in undrawn if (warning := wording.chance_warning(own.ranked.method))
    )
    return [
        html.Div(cards, className="columns"),
        len(shown) > _MAX_BRAINS and notice(text),
        [notice(warning, "warning") for warning in warnings],
    ]


def _overlaps(compared: list[tuple[ComparedRun, str]]) -> Node:
    rankings = [(run, RankedRegions(run.result, readout)) for run, readout in compared]
    return panels(overlap_panel(ranked, run.tag) for run, ranked in rankings if len(ranked.map_names) > 1)


def _above_chance(method: MethodSummary) -> str:
    """A forced choice decides where there is one, so the score's interval beside it may hold chance."""
    verdict = "Yes" if method.above_chance else "Not shown"
    if isinstance(method, ClassifierSummary) and method.forced_choice is not None:
        return f"{verdict} (forced choice {method.forced_choice:.1%})"
    return verdict


def _scores(entries: list[Entry], runs: list[ComparedRun]) -> Node:
    rows = [
        (
            entry.title,
            entry.method.format(entry.method.score),
            wording.interval_text(entry.method),
            _above_chance(entry.method),
        )
        for entry in entries
    ]
    # With many runs, pairs are formed within each run only: every pair of all would be too many to read.
    by_run = [[entry for entry in entries if entry.result is run.result] for run in runs]
    paired = []
    for group in [entries] if len(entries) <= _MAX_PAIRED else by_run:
        for pair in differences(group):
            value, low, high = map(pair.first.method.format_difference, (pair.value, pair.low, pair.high))
            paired.append((f"{pair.first.title} − {pair.second.title}", value, f"{low} to {high}", pair.verdict))
    caption = (
        "On the same held-out samples, in percentage points of balanced accuracy or in r. Intervals resample "
        "groups, and are not corrected for the number of pairs."
    )
    pairs: Node = html.P("No two of these methods predicted the same samples.")
    if paired:
        pairs = table(["Pair", "Difference", "95% interval", ""], paired, "numbers")
    scores = card("Scores", table(["Method", "Score", "95% interval", "Above chance"], rows, "numbers"))
    return html.Div([scores, card("Paired differences", pairs, caption=caption)], className="columns")
