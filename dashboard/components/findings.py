"""The findings table: each region's evidence, its direction, and what it predicts alone."""

import pandas as pd
from dash import html

from regionlens.core.evidence import LEVEL
from regionlens.core.reporting import wording
from regionlens.core.results.analysis_summary import AnalysisSummary, MethodSummary
from regionlens.core.results.result import Result
from regionlens.dashboard.components.basics import Node, card, notice, table
from regionlens.dashboard.components.brain import Locate, viewer
from regionlens.dashboard.components.forms import folded

_SHOWN = 15


def findings_card(locate: Locate, result: Result[AnalysisSummary], action: Node = None) -> Node:
    """`action` offers the own scores. A result of 0.1.0 has nothing to show here."""
    regions = result.table("regions").query("label > 0")
    if regions.empty or "z" not in regions:
        return None
    summary, has_own = result.summary, "own_score" in regions
    method = next(iter(summary.methods.values()))
    regions = regions.sort_values(["z", "own_score"] if has_own else "z", ascending=False)
    header = ["Region", "Voxels", "z", "p, family-wise", "p, uncorrected", wording.effect_name(summary)]
    rows = [_evidence(row) for _, row in regions.iterrows()]
    if has_own:
        header += [f"Own {method.score_name} (95% interval)", *["Own forced choice"] * ("own_forced_choice" in regions)]
        rows = [row + _own(region, method) for row, (_, region) in zip(rows, regions.iterrows(), strict=True)]
    first, rest = rows[:_SHOWN], rows[_SHOWN:]
    others = folded(f"The other {len(rest)} regions", table(header, rest, "numbers")) if rest else None
    listed = html.Div([table(header, first, "numbers"), others])
    z_map = _z_map(locate, result, regions, compact=has_own)
    return card(
        "Findings by region",
        html.Div([listed, z_map], className="columns" if z_map and not has_own else ""),
        _weak_notice(regions, summary) if has_own else action,
        caption=wording.findings_caption(summary, has_own),
    )


def _weak_notice(regions: pd.DataFrame, summary: AnalysisSummary) -> Node:
    weak = regions.loc[(regions["p_fwe"] <= LEVEL) & (regions["own_above_chance"] == 0), "region"].tolist()
    return notice(wording.supported_but_weak(weak, summary)) if weak else None


def _z_map(locate: Locate, result: Result[AnalysisSummary], regions: pd.DataFrame, compact: bool) -> Node:
    if "region_z" not in result.files.images:
        return None
    names, title = regions[["label", "region"]], "z by region (the threshold is no test)"
    slices = viewer(locate, result, names, weights=("region_z", 0), title=title, mapTitle="z", compact=compact)
    return html.Div(slices, className="z-map")


def _evidence(region: pd.Series) -> list[Node]:
    is_tested = pd.notna(region["p_fwe"])
    return [
        region["region"],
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
