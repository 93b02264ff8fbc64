"""The findings table: each region's evidence, and the other statistics that were computed for it."""

import pandas as pd
from dash import html

from regionlens.core.evidence import LEVEL
from regionlens.core.reporting import wording
from regionlens.core.reporting.evidence import Strength, effect_text, has_effects, rank_by_evidence, rank_text
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result
from regionlens.core.statistics.own_score import NOT_ABOVE_CHANCE
from regionlens.core.statistics.registry import statistics_in
from regionlens.core.statistics.statistic import RegionStatistic

from .basics import Node, card, notice, table
from .ranking_list import region_label

_MISSING = "n/a"


def findings_card(result: Result[AnalysisSummary], action: Node = None, *, fill_later: bool = False) -> Node:
    """Show the table, folded unless it has own scores. `action` is the button that offers those.

    The table is half of a page's elements, so with `fill_later` the page fills it only once it is opened.
    """
    regions = result.regions.query("label > 0")
    if regions.empty or (len(regions) == 1 and not result.summary.has_test):
        return None
    if "own_score" in regions:
        return card(
            f"Findings by {result.summary.level}", _weak_notice(regions, result.summary), findings_table(result)
        )
    title = html.Summary(f"Findings by {result.summary.level}, as a table", id="open-findings")
    details = html.Details([title, html.Div(None if fill_later else findings_table(result), id="findings")])
    row = html.Div([html.Div(details, className="grow"), action], className="row from-top")
    return card(None, row, className="slim")


def findings_table(result: Result[AnalysisSummary]) -> Node:
    summary, regions = result.summary, result.regions.query("label > 0")
    if summary.has_test:
        regions = rank_by_evidence(regions)
    elif "own_score" in regions:
        regions = regions.sort_values("own_score", ascending=False)
    statistics = statistics_in(regions)
    effect_title = Strength.of(regions, summary.classes).title if has_effects(regions) else None
    rows = [
        _evidence_cells(summary, region, effect_title) | _statistic_cells(summary, region, statistics)
        for _, region in regions.iterrows()
    ]
    header = list(dict.fromkeys(title for row in rows for title in row))
    body = [[row.get(title, _MISSING) for title in header] for row in rows]
    caption = " ".join([summary.test.order_caption, *(statistic.caption(summary) for statistic in statistics)])
    return [html.P(caption, className="caption"), html.Div(table(header, body, "numbers"), className="tall")]


def _weak_notice(regions: pd.DataFrame, summary: AnalysisSummary) -> Node:
    """Point out the supported regions whose own scores are not above chance."""
    is_weak = (regions["p_fwe"] <= LEVEL) & (regions["own_above_chance"] == 0)
    weak = regions[is_weak].sort_values("z", ascending=False)["name"].tolist()
    return notice(wording.supported_but_weak(weak, summary)) if weak else None


def _evidence_cells(summary: AnalysisSummary, region: pd.Series, effect_title: str | None) -> dict[str, Node]:
    """Fill a region's cells for the region test, by their titles. `effect_title` is None if it gave no effects."""
    cells: dict[str, Node] = {
        summary.level.title(): region_label(region["name"], region["region"]),
        summary.nouns.features.capitalize(): f"{region['voxels']:,}",
    }
    if effect_title:
        cells |= {effect_title: effect_text(region), "Rank": rank_text(region)}
    cells["z"] = f"{region['z']:z.1f}" if pd.notna(region["z"]) else _MISSING
    cells["p, family-wise"] = _family_wise(region["p_fwe"])
    cells["p, uncorrected"] = _p_text(region["p_uncorrected"])
    if effect_title:
        cells |= {"p, level": _p_text(region["p_level"]), "p, pattern": _p_text(region["p_pattern"])}
    return cells


def _statistic_cells(summary: AnalysisSummary, region: pd.Series, statistics: list[RegionStatistic]) -> dict[str, Node]:
    cells: dict[str, str] = {}
    for statistic in statistics:
        if pd.notna(region[statistic.column]):
            cells |= statistic.cells(summary, region)
    return {
        title: html.Span(text, className="faint") if text.endswith(NOT_ABOVE_CHANCE) else text
        for title, text in cells.items()
    }


def _family_wise(p: float) -> Node:
    if pd.isna(p):
        return _MISSING
    return html.Span(wording.evidence_text(p), className="supported-mark" if p <= LEVEL else "")


def _p_text(p: float) -> str:
    return wording.p_text(p) if pd.notna(p) else _MISSING
