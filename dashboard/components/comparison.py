"""The body of the Compare page."""

from collections.abc import Sequence
from dataclasses import dataclass

from dash import html

from regionlens.core.base.errors import listed
from regionlens.core.reporting import wording
from regionlens.core.reporting.agreement import agreement_matrix, atlas_numbers
from regionlens.core.reporting.command import value_text
from regionlens.core.reporting.comparison import ComparedMethod, differing_settings, paired_differences
from regionlens.core.reporting.contrasts import Compared, reference_of
from regionlens.core.reporting.group_tables import MeanRanking
from regionlens.core.reporting.rankings import RankedRegions
from regionlens.core.results.analysis_summary import ClassifierSummary, MethodSummary
from regionlens.core.results.region_test_versions import MIXED_TESTS

from ..brains.drawing import Locate
from ..figures.comparison import agreement_panel, score_panel
from ..figures.stability import overlap_panel
from .basics import Node, card, notice, panels, table
from .brain import ranking_viewer
from .group import mean_maps
from .method_cards import chance_notice, published_card
from .provenance import subtitle
from .ranking_list import published_top, ranking_key, ranking_list, shared_regions
from .setting_labels import LABELS
from .shared_regions import shared_region_cards

_MAX_BRAINS, _MAX_PAIRED, _MAX_COLUMNS = 8, 16, 8


@dataclass(frozen=True, eq=False)
class ComparedRun:
    """A run that is being compared."""

    id: str
    tag: str  # such as [2]; empty if only one run is compared
    name: str
    result: Compared
    locate: Locate


@dataclass(frozen=True)
class Choices:
    """What the page's controls are set to."""

    rows: int
    only_supported: bool
    class_name: str | None


@dataclass(frozen=True)
class _Ranking:
    """One ranking on the page, with its run."""

    run: ComparedRun
    ranked: RankedRegions | MeanRanking
    atlas: int  # the same number for the same atlas
    only_supported: bool

    @property
    def title(self) -> str:
        return f"{self.run.tag} {self.ranked.title}".strip()


def comparison_view(compared: list[tuple[ComparedRun, str]], choices: Choices) -> Node:
    """Lay out the runs' settings, rankings, brains and scores side by side.

    `compared` has each ranking's run and readout.
    """
    runs = list(dict.fromkeys(run for run, _ in compared))
    atlases = dict(zip(runs, atlas_numbers([reference_of(run.result) for run in runs]), strict=True))
    lacking = [run for run in runs if choices.class_name not in (None, *run.result.summary.classes)]
    shown = []
    for run, readout in compared:
        if run in lacking:
            continue
        only_supported = choices.only_supported and run.result.summary.has_test
        for ranked in _for_class(run.result, readout, choices.class_name):
            shown.append(_Ranking(run, ranked, atlases[run], only_supported))
    with_regions = [ranking for ranking in shown if ranking.run.result.summary.n_regions]
    analyses = [run for run in runs if not run.result.members]
    entries = [ComparedMethod(run.tag, run.result, name) for run in analyses for name in run.result.summary.methods]
    return [
        _runs_card(runs),
        notice(MIXED_TESTS) if len(_test_versions(runs)) > 1 else None,
        [notice(f"{run.tag} {run.name} has no class {choices.class_name}, so it is not drawn.") for run in lacking],
        shared_region_cards(runs),
        _ranking_lists(with_regions, choices),
        _brain_cards(shown),
        _overlap_panels(compared),
        _figures(entries, with_regions),
        _score_tables(entries, runs),
    ]


def _figures(entries: list[ComparedMethod], rankings: list[_Ranking]) -> Node:
    """Plot the scores for each thing that was predicted, and how far the rankings agree."""
    aims = dict.fromkeys(entry.aim for entry in entries)
    figures = [score_panel([entry for entry in entries if entry.aim == aim]) for aim in aims]
    if len(rankings) > 1:
        matrix = agreement_matrix([ranking.ranked for ranking in rankings], [ranking.atlas for ranking in rankings])
        figures.append(agreement_panel(matrix, [ranking.title for ranking in rankings]))
    return panels(figures)


def _for_class(result: Compared, readout: str, class_name: str | None) -> Sequence[RankedRegions | MeanRanking]:
    """Rank for the chosen class, or for all if it is None.

    Regions have a mean over classes and voxels have none, so without an atlas "All" is each class in turn. A group
    keeps only the mean.
    """
    if result.members:
        return [MeanRanking(result, readout)]
    ranked = RankedRegions(result, readout)
    names = ranked.map_names
    if len(names) == 1 or (class_name is None and ranked.result.summary.n_regions):
        return [ranked]
    return [
        RankedRegions(ranked.result, ranked.name, index)
        for index, name in enumerate(names)
        if class_name in (None, name)
    ]


def _test_versions(runs: list[ComparedRun]) -> set[int]:
    return {run.result.summary.test_version for run in runs if run.result.summary.has_test}


def _runs_card(runs: list[ComparedRun]) -> Node:
    rows = [(f"{run.tag} {run.name}", subtitle(run.result)) for run in runs]
    return card(None, table(["Run", "Data and settings"], rows), _differences_table(runs) if len(runs) > 1 else None)


def _differences_table(runs: list[ComparedRun]) -> Node:
    """Tabulate the settings, files and tests in which the runs differ."""
    summaries = [reference_of(run.result).summary for run in runs]
    differing = differing_settings(summaries)
    rows = {
        LABELS.get(name, name.capitalize()): [value_text(name, value) for value in values]
        for name, values in differing.items()
    }
    inputs = [frozenset((summary.applied_to or summary).inputs.values()) for summary in summaries]
    distinct_inputs = list(dict.fromkeys(inputs))
    if len(distinct_inputs) > 1:
        rows["Files read"] = [f"set {distinct_inputs.index(checksums) + 1}" for checksums in inputs]
    if len(_test_versions(runs)) > 1:
        rows["Region test"] = [run.result.summary.test.name for run in runs]
    if len({tuple(run.result.members) for run in runs}) > 1:
        rows["Subjects"] = [listed(run.result.members, 4) or "not a group" for run in runs]
    if not rows:
        return html.P("These runs have the same files and settings.", className="caption")
    if len(runs) > _MAX_COLUMNS:
        return table(["What differs", *rows], zip((run.tag for run in runs), *rows.values(), strict=True))
    return table(["What differs", *(run.tag for run in runs)], ([name, *values] for name, values in rows.items()))


def _ranking_lists(shown: list[_Ranking], choices: Choices) -> Node:
    """List each ranking's top regions, and any published ranking, with those that they share marked."""
    if not shown:
        return None
    lists = [(ranking, ranking.ranked.top(choices.rows, ranking.only_supported)) for ranking in shown]
    published_lists = {}  # by readout, so that each is shown once however many runs cite it
    for ranking in shown:
        published, readout = reference_of(ranking.run.result).summary.published, ranking.ranked.name
        if published and readout in published.rankings:
            published_lists[readout] = (ranking, published_top(published.rankings[readout]))
    every_list = [*lists, *published_lists.values()]
    shared_by_atlas = {}
    for atlas in {ranking.atlas for ranking in shown}:
        tops = [top for ranking, top in every_list if ranking.atlas == atlas]
        shared_by_atlas[atlas] = shared_regions(tops, len(every_list))

    cards = []
    for ranking, top in lists:
        rows = ranking_list(top, shared_by_atlas[ranking.atlas], ranking.ranked.share_name, ranking.atlas)
        cards.append(card(ranking.title, *_caveats(ranking, choices.only_supported), rows, caption=ranking.run.name))
    for readout, (ranking, _) in published_lists.items():
        cards.append(published_card(ranking.run.result, readout, shared_by_atlas[ranking.atlas], ranking.atlas))
    different_atlases = "These runs have different atlases. Regions are matched only within one atlas."
    return [
        notice(different_atlases) if len(shared_by_atlas) > 1 else None,
        html.Div(cards, className="columns" if len(cards) == 4 else "columns tight"),
        ranking_key(any(ranking.run.result.summary.has_test for ranking in shown), len(cards)),
        html.P(wording.USEFUL_OR_INFORMATIVE, className="caption"),
    ]


def _caveats(shown: _Ranking, wants_only_supported: bool = False) -> list[Node]:
    ranked = shown.ranked
    if isinstance(ranked, MeanRanking):
        return []
    applied = wording.applied_sentence(ranked.result.summary)
    is_unfiltered = wants_only_supported and not shown.only_supported
    return [
        chance_notice(ranked.method),
        applied and notice(applied, "warning"),
        notice("This run has no region test, so nothing is hidden.") if is_unfiltered else None,
        ranked.class_caveat and html.P(ranked.class_caveat, className="caption"),
    ]


def _brain_cards(shown: list[_Ranking]) -> Node:
    """Draw the first few rankings on the brain. One without regions has no list, so its caveats are given here."""
    cards = []
    for ranking in shown[:_MAX_BRAINS]:
        caveats = None if ranking.run.result.summary.n_regions else _caveats(ranking)
        ranked, locate = ranking.ranked, ranking.run.locate
        if isinstance(ranked, MeanRanking):
            index = 0 if len(ranked.result.summary.readouts[ranked.name].maps) == 1 else None
            config = {"onlySupported": ranking.only_supported, "atlasKey": ranking.atlas}
            brain = mean_maps(locate, ranked.result, ranked.name, index, **config)
        else:
            brain = ranking_viewer(locate, ranked, ranking.only_supported, atlasKey=ranking.atlas)
        cards.append(card(ranking.title, caveats, brain))
    warnings = []
    for ranking in shown[_MAX_BRAINS:]:
        warning = isinstance(ranking.ranked, RankedRegions) and wording.chance_warning(ranking.ranked.method)
        if warning and not ranking.run.result.summary.n_regions:
            warnings.append(f"{ranking.run.tag} {warning}")
    text = f"Slices are drawn for the first {_MAX_BRAINS} of {len(shown)} maps. Choose a class, or fewer rankings."
    return [
        html.Div(cards, className="columns"),
        notice(text) if len(shown) > _MAX_BRAINS else None,
        [notice(warning, "warning") for warning in dict.fromkeys(warnings)],
    ]


def _overlap_panels(compared: list[tuple[ComparedRun, str]]) -> Node:
    rankings = [(run, RankedRegions(run.result, readout)) for run, readout in compared if not run.result.members]
    return panels(overlap_panel(ranked, run.tag) for run, ranked in rankings if len(ranked.map_names) > 1)


def _above_chance(method: MethodSummary) -> str:
    """Say whether a method is above chance.

    A forced choice decides where there is one, so the score's interval beside the verdict may hold chance.
    """
    verdict = "Yes" if method.above_chance else "Not shown"
    if isinstance(method, ClassifierSummary) and method.forced_choice is not None:
        return f"{verdict} (forced choice {method.forced_choice:.1%})"
    return verdict


def _score_tables(entries: list[ComparedMethod], runs: list[ComparedRun]) -> Node:
    rows = [
        (
            entry.title,
            entry.method.full_score(),
            wording.interval_text(entry.method),
            _above_chance(entry.method),
        )
        for entry in entries
    ]
    for run in (run for run in runs if run.result.members):
        show = run.result.summary.score_kind.format
        for score in run.result.summary.methods.values():
            verdict = "Yes" if score.above_chance else "Not shown"
            title = f"{run.tag} {score.title}, mean over subjects"
            rows.append((title, show(score.mean), " to ".join(map(show, score.interval)), verdict))
    scores = card("Scores", table(["Method", "Score", "95% interval", "Above chance"], rows, "numbers"))
    return html.Div([scores, _paired_differences_card(entries, runs) if entries else None], className="columns")


def _paired_differences_card(entries: list[ComparedMethod], runs: list[ComparedRun]) -> Node:
    # With many runs, pairs are formed within each run only: every pair of all would be too many to read.
    groups = [entries]
    if len(entries) > _MAX_PAIRED:
        groups = [[entry for entry in entries if entry.result is run.result] for run in runs]
    paired = []
    for group in groups:
        for pair in paired_differences(group):
            value, low, high = map(pair.first.method.format_difference, (pair.value, pair.low, pair.high))
            paired.append((f"{pair.first.title} − {pair.second.title}", value, f"{low} to {high}", pair.verdict))
    caption = (
        "On the same held-out samples, in percentage points of balanced accuracy or in r. Intervals resample "
        "groups, and are not corrected for the number of pairs."
    )
    pairs: Node = html.P("No two of these methods predicted the same samples.")
    if paired:
        pairs = table(["Pair", "Difference", "95% interval", ""], paired, "numbers")
    return card("Paired differences", pairs, caption=caption)
