"""The findings table: each region's evidence, its direction, and what it predicts alone."""

import pandas as pd
from dash import html

from regionlens.core.evidence import LEVEL
from regionlens.core.reporting import wording
from regionlens.core.reporting.findings import Strength, by_evidence, effect_text, has_effects, rank_text
from regionlens.core.results.analysis_summary import AnalysisSummary, MethodSummary
from regionlens.core.results.result import Result

from .basics import Node, card, notice, table
from .ranking_list import named


def findings_card(result: Result[AnalysisSummary], action: Node = None, *, fill_later: bool = False) -> Node:
    """`action` offers the own scores. A result of 0.1.0 has nothing to show here.

    Without own scores the table is folded. It is half of a page's elements, so a page may fill it once it is opened.
    """
    regions = result.regions.query("label > 0")
    if regions.empty or "z" not in regions:
        return None
    if "own_score" in regions:
        return card("Findings by region", _weak_notice(regions, result.summary), findings_table(result))
    title = html.Summary("Findings by region, as a table", id="open-findings")
    folded = html.Details([title, html.Div(None if fill_later else findings_table(result), id="findings")])
    return card(
        None, html.Div([html.Div(folded, className="grow"), action], className="row from-top"), className="slim"
    )


def findings_table(result: Result[AnalysisSummary]) -> Node:
    summary, regions = result.summary, result.regions.query("label > 0")
    method, has_own = next(iter(summary.methods.values())), "own_score" in regions
    if summary.has_test:
        regions = by_evidence(regions)
    elif has_own:
        regions = regions.sort_values("own_score", ascending=False)
    header = [
        "Region",
        summary.features.capitalize(),
        "z",
        "p, family-wise",
        "p, uncorrected",
        wording.effect_name(summary),
    ]
    rows = [_evidence(row) for _, row in regions.iterrows()]
    if summary.has_test and has_effects(regions):
        header[2:2] = [Strength.of(regions, summary.classes).title, "Rank"]
        header += ["p, level", "p, pattern"]
        for row, (_, region) in zip(rows, regions.iterrows(), strict=True):
            row[2:2] = effect_text(region), rank_text(region)
            row += [wording.p_text(p) if pd.notna(p) else "n/a" for p in region[["p_level", "p_pattern"]]]
    if has_own:
        header += [f"Own {method.score_name} (95% interval)", *["Own forced choice"] * ("own_forced_choice" in regions)]
        rows = [row + _own(region, method) for row, (_, region) in zip(rows, regions.iterrows(), strict=True)]
    return [
        html.P(wording.findings_caption(summary, has_own), className="caption"),
        html.Div(table(header, rows, "numbers"), className="tall"),
    ]


def _weak_notice(regions: pd.DataFrame, summary: AnalysisSummary) -> Node:
    is_weak = (regions["p_fwe"] <= LEVEL) & (regions["own_above_chance"] == 0)
    weak = regions[is_weak].sort_values("z", ascending=False)["name"].tolist()
    return notice(wording.supported_but_weak(weak, summary)) if weak else None


def _evidence(region: pd.Series) -> list[Node]:
    is_tested = pd.notna(region["p_fwe"])
    return [
        named(region["name"], region["region"]),
        f"{region['voxels']:,}",
        f"{region['z']:z.1f}" if is_tested else "n/a",
        html.Span(
            wording.evidence_text(region["p_fwe"]), className="supported-mark" if region["p_fwe"] <= LEVEL else ""
        )
        if is_tested
        else "n/a",
        wording.p_text(region["p_uncorrected"]) if is_tested else "n/a",
        f"{region['mean_effect']:+z.2f}" if pd.notna(region["mean_effect"]) else "n/a",
    ]


def _own(region: pd.Series, method: MethodSummary) -> list[Node]:
    """The score that decides is faint where it is not shown to be above chance."""
    score, low, high = map(method.format, region[["own_score", "own_score_low", "own_score_high"]])
    cells = [f"{score} ({low} to {high})"]
    if "own_forced_choice" in region:
        cells.append(f"{region['own_forced_choice']:.1%}")
    return [*cells[:-1], cells[-1] if region["own_above_chance"] else html.Span(f"{cells[-1]} †", className="faint")]
