"""All that a result knows of one region."""

from collections.abc import Iterable

import pandas as pd
from dash import html

from regionlens.core.base.arrays import Floats, divide
from regionlens.core.base.target_words import effect_symbol
from regionlens.core.evidence import LEVEL
from regionlens.core.reporting import wording
from regionlens.core.reporting.evidence import effect_text, informs_by, rank_text
from regionlens.core.reporting.rankings import RankedRegions
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result
from regionlens.core.statistics.registry import statistics_in

from .basics import Node, flat, labelled

_MAX_FOLD_BARS = 120


def region_details(result: Result[AnalysisSummary], code: str | None) -> Node:
    found = result.regions.query("region == @code", local_dict={"code": code})
    if found.empty:
        return None
    summary, region = result.summary, found.iloc[0]
    facts = evidence_facts(region, summary.classes)
    facts.update(statistic.fact(summary, region) for statistic in statistics_in(found))
    size = f"{region['voxels']:,} {summary.nouns.features}" if region["voxels"] > 1 else None
    rankings = [RankedRegions(result, name) for name in summary.main_readouts]
    return details_panel(
        region, facts, {ranked.title: _place(ranked, found.index[0]) for ranked in rankings}, size=size
    )


def details_panel(region: pd.Series, *groups: dict[str, Node], size: str | None = None) -> Node:
    """Each group of facts is kept together."""
    small = " · ".join(filter(None, [region["region"] if region["region"] != region["name"] else None, size]))
    close = html.Button("×", className="dismiss", title="Close", **labelled("Close the region's details"))
    lists = [
        html.Dl(flat([[html.Dt(name), html.Dd(flat(fact))] for name, fact in own.items() if fact])) for own in groups
    ]
    return [html.Div([html.H3(region["name"]), html.Small(small)]), *lists, close]


def evidence_facts(region: pd.Series, classes: list[str]) -> dict[str, Node]:
    facts = {"Evidence": _verdict(region)}
    if pd.notna(region["pattern_effect"]):
        facts["Effect"] = f"{effect_symbol(classes)} = {effect_text(region)}; rank {rank_text(region)}"
    if pd.notna(region["p_pattern"]):
        both = f"level p = {wording.p_text(region['p_level'])}, pattern p = {wording.p_text(region['p_pattern'])}"
        kind = informs_by(region)
        facts["Informs by"] = f"{kind.capitalize()}: {both}" if kind else both.capitalize()
    return facts


def _verdict(region: pd.Series) -> Node:
    if pd.isna(p := region["p_fwe"]):
        return "Not tested"
    verdict = html.Span("✓ Supported", className="supported-mark") if p <= LEVEL else "Not supported"
    more = ""
    if pd.notna(region["z"]):
        more = f", z = {region['z']:z.1f}; uncorrected p = {wording.p_text(region['p_uncorrected'])}"
    return [verdict, f": p = {wording.p_text(p)}{more}"]


def bars(values: Floats, titles: Iterable[str]) -> Node:
    """A small bar for each value, from 0."""
    heights = 100 * divide(values.clip(min=0), values.max())
    own = [
        html.I(style={"height": f"{height:.0f}%"}, title=title) for height, title in zip(heights, titles, strict=True)
    ]
    return html.Span(own, className="small-bars")


def _place(ranked: RankedRegions, row: int) -> Node:
    if row not in ranked.table.index:
        return "Not used"
    own, n_folds = ranked.table.loc[row], ranked.result.summary.n_folds
    rank = f"Rank {own['rank']:.0f}, {own['score']:.2f}%" if own["score"] >= 0.005 else "No weight"
    if n_folds == 1:
        return rank
    shares = ranked.by_fold[:, row]
    titles = (f"Fold {number}: {share:.2f}%" for number, share in enumerate(shares, 1))
    often = f"; {ranked.selected_means.lower()} in {own['selected']} of {n_folds} folds"
    return [
        rank + often,
        bars(shares, titles) if n_folds <= _MAX_FOLD_BARS and own["selected"] + own["score"] >= 0.005 else None,
    ]
