"""An analysis in a report: every readout in turn, where its page has one at a time."""

from dash import html

from regionlens.core.reporting import wording
from regionlens.core.reporting.rankings import RankedRegions
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result

from ..brains.drawing import Locate
from ..components.basics import Node, card, panels, table
from ..components.brain import alignment_card, ranking_viewer
from ..components.breakdown import modality_cards, subgroup_cards
from ..components.classes import class_cards
from ..components.connections import connection_cards
from ..components.findings import findings_card
from ..components.forms import collapsible
from ..components.gaps import gap_card
from ..components.headline import analysis_lead, network_card
from ..components.lesions import lesion_card
from ..components.method_cards import chance_notice, method_cards
from ..components.ranking_list import region_label
from ..components.searchlight import searchlight_card
from ..figures.performance import performance_panels
from ..figures.stability import fold_panel, overlap_panel

_FOLD_ROWS = 50


def report(result: Result[AnalysisSummary], locate: Locate) -> Node:
    return [
        analysis_lead(locate, result),
        network_card(locate, result),
        connection_cards(result),
        html.P(wording.USEFUL_OR_INFORMATIVE) if result.summary.n_regions else None,
        method_cards(result),
        class_cards(result),
        lesion_card(result),
        modality_cards(result),
        subgroup_cards(result),
        gap_card(result, result.summary.titles),
        findings_card(result),
        searchlight_card(locate, result),
        alignment_card(locate, result),
        [readout_section(RankedRegions(result, name), locate) for name in result.summary.readouts],
    ]


def readout_section(ranked: RankedRegions, locate: Locate, with_performance: bool = True) -> Node:
    """Show one readout on the brain, in a table and over folds, with its method's figures if it is that one's first."""
    result, by_class = ranked.result, ranked.by_class()
    figures = [overlap_panel(ranked)] if by_class else []
    if with_performance and ranked.name in result.summary.main_readouts:
        figures += performance_panels(result, ranked.readout.method)
    folds = fold_panel(ranked, n_rows=_FOLD_ROWS) if result.summary.n_regions else None
    if folds:
        figures.append(folds)
    rankings = [ranked, *by_class]
    brains = [_brain_views(ranking, locate) for ranking in rankings]
    tables = [
        collapsible(f"{ranking.title}: all regions", _regions_table(ranking))
        for ranking in rankings
        if len(ranking.table)
    ]
    return [
        card(
            ranked.title,
            chance_notice(ranked.method),
            html.Div(brains, className="columns"),
            tables,
            caption=ranked.readout.meaning if result.summary.n_regions else None,
        ),
        panels(figures),
    ]


def _brain_views(ranked: RankedRegions, locate: Locate) -> Node:
    """Show the brain both by region and by voxel, since paper has no buttons. Only regions have a mean over classes."""
    titles = {"regions": ranked.title} if ranked.result.summary.n_regions else {}
    has_one_map = ranked.map_index is not None or len(ranked.map_names) == 1
    if has_one_map and not ranked.result.summary.space_kind.has_connections:
        titles["voxels"] = ranked.voxel_title
    return [
        html.Div([html.H3(title), ranking_viewer(locate, ranked, mode=mode)], className="titled")
        for mode, title in titles.items()
    ]


def _regions_table(ranked: RankedRegions) -> Node:
    regions = ranked.table
    columns = {
        "Region": map(region_label, regions["name"], regions["region"]),
        "Rank": regions["rank"].map("{:.0f}".format, na_action="ignore").fillna(""),
        ranked.share_name: regions["score"].map("{:.2f}".format),
        "Chance limit, %": regions["score_high"].map("{:.2f}".format) if "score_high" in regions else None,
        "Expected rank": regions["expected_rank"].map("{:.1f}".format),
        f"{ranked.selected_heading}, folds": regions["selected"],
        ranked.result.summary.nouns.features.capitalize(): regions["voxels"],
        "Region test, p": regions["evidence"].astype(object).fillna("n/a"),
    }
    shown = {title: cells for title, cells in columns.items() if cells is not None}
    limit_caption = "95% of permutations gave the region less than its chance limit. That is not a test of it."
    return [
        ranked.class_caveat and html.P(ranked.class_caveat, className="caption"),
        html.P(limit_caption, className="caption") if "score_high" in regions else None,
        table(list(shown), zip(*shown.values(), strict=True), "numbers"),
    ]
