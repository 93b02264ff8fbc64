"""An analysis in a report: every readout in turn, where its page has one at a time."""

from dash import html

from regionlens.core.reporting import wording
from regionlens.core.reporting.rankings import RankedRegions
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result
from regionlens.dashboard.components.basics import Node, card, panels, table
from regionlens.dashboard.components.brain import Locate, alignment_card, ranking_viewer
from regionlens.dashboard.components.findings import findings_card
from regionlens.dashboard.components.forms import folded
from regionlens.dashboard.components.method_cards import chance_notice, method_cards
from regionlens.dashboard.components.searchlight import searchlight_card
from regionlens.dashboard.figures.performance import performance_panels
from regionlens.dashboard.figures.stability import fold_panel, overlap_panel


def report(result: Result[AnalysisSummary], locate: Locate) -> Node:
    evidence = wording.region_test_sentence(result.summary)
    return [
        evidence and html.P(f"{evidence} {wording.USEFUL_OR_INFORMATIVE}"),
        method_cards(result),
        findings_card(locate, result),
        searchlight_card(locate, result),
        alignment_card(locate, result),
        [_readout(RankedRegions(result, name), locate) for name in result.summary.readouts],
    ]


def _readout(ranked: RankedRegions, locate: Locate) -> Node:
    result, summary, n_maps = ranked.result, ranked.result.summary, len(ranked.map_names)
    shown = [ranked]
    if n_maps > 1 and not summary.n_regions:  # only regions have a mean over classes
        shown = [RankedRegions(result, ranked.name, index) for index in range(n_maps)]
    figures = [overlap_panel(ranked)] if n_maps > 1 else []
    if ranked.name in summary.main_readouts:
        figures += performance_panels(result, ranked.readout.method)
        figures += [fold_panel(ranked)] if summary.n_regions and summary.n_folds > 1 else []
    return [[_ranking(own, locate) for own in shown], panels(figures)]


def _ranking(ranked: RankedRegions, locate: Locate) -> Node:
    brain = ranking_viewer(locate, ranked, compact=True)
    return card(ranked.title, chance_notice(ranked.method), brain, _regions(ranked), caption=ranked.readout.meaning)


def _regions(ranked: RankedRegions) -> Node:
    rows = [
        (
            row.region,
            f"{row.rank:.0f}" if row.score else "",
            f"{row.score:.2f}",
            f"{row.expected_rank:.1f}",
            row.selected,
            row.voxels,
            row.evidence if isinstance(row.evidence, str) else "n/a",
        )
        for row in ranked.table.itertuples()
    ]
    header = [
        "Region",
        "Rank",
        "Score, %",
        "Expected rank",
        f"{ranked.selected_means}, folds",
        "Voxels",
        "Region test, p",
    ]
    return folded("All regions", table(header, rows, "numbers")) if rows else None
