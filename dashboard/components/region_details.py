"""All that a result knows of one region."""

from collections.abc import Iterable

import pandas as pd
from dash import dcc, html

from regionlens.core.base.arrays import Floats, divide
from regionlens.core.base.target_words import effect_symbol
from regionlens.core.data.spaces.plain_names import plain_network
from regionlens.core.evidence import LEVEL
from regionlens.core.reporting import wording
from regionlens.core.reporting.evidence import effect_text, informs_by, rank_text
from regionlens.core.reporting.rankings import RankedRegions
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result
from regionlens.core.statistics.registry import statistics_in

from .address import Query
from .basics import Node, aria_label, flatten

_MAX_FOLD_BARS = 120
_LEAST_SHARE = 0.005  # in percent; any less would be shown as 0.00


def details_place(query: Query, id: str) -> Node:
    """Make the store of the selected region, and the place where a callback describes it."""
    chosen = dcc.Store(id="chosen-region", data=query.get("region", [None])[0])
    return [chosen, html.Div(id=id, className="region-details", role="status")]


def region_details(result: Result[AnalysisSummary], code: str | None) -> Node:
    """Describe the region with this code: its evidence, its statistics and its place in each ranking."""
    matches = result.regions.query("region == @code", local_dict={"code": code})
    if matches.empty:
        return None
    summary, region = result.summary, matches.iloc[0]
    facts = evidence_facts(region, summary.classes)
    facts.update(statistic.fact(summary, region) for statistic in statistics_in(matches))
    size = f"{region['voxels']:,} {summary.nouns.features}" if region["voxels"] > 1 else None
    if pd.notna(region.get("network")):
        facts["Network"] = plain_network(region["network"])
    rankings = [RankedRegions(result, name) for name in summary.main_readouts]
    ranks = {ranked.title: _rank_details(ranked, matches.index[0]) for ranked in rankings}
    return details_panel(region, facts, ranks, size=size)


def details_panel(region: pd.Series, *groups: dict[str, Node], size: str | None = None) -> Node:
    """Lay out a region's name and facts. Each group has facts by their titles, and is kept together."""
    code = region["region"] if region["region"] != region["name"] else None
    heading = html.Div([html.H3(region["name"]), html.Small(" · ".join(filter(None, [code, size])))])
    close = html.Button("×", className="dismiss", title="Close", **aria_label("Close the region's details"))
    return [heading, *map(_fact_list, groups), close]


def _fact_list(facts: dict[str, Node]) -> Node:
    entries = [[html.Dt(title), html.Dd(flatten(fact))] for title, fact in facts.items() if fact]
    return html.Dl(flatten(entries))


def evidence_facts(region: pd.Series, classes: list[str]) -> dict[str, Node]:
    """Word what the region test found in one region, by the facts' titles."""
    facts = {"Evidence": _verdict(region)}
    if pd.notna(region["pattern_effect"]):
        facts["Effect"] = f"{effect_symbol(classes)} = {effect_text(region)}; rank {rank_text(region)}"
    if pd.notna(region["p_pattern"]):
        p_values = f"level p = {wording.p_text(region['p_level'])}, pattern p = {wording.p_text(region['p_pattern'])}"
        kind = informs_by(region)
        facts["Informs by"] = f"{kind.capitalize()}: {p_values}" if kind else p_values.capitalize()
    if pd.notna(region.get("p_shared")):
        similarity = f", similarity {region['similarity']:z.2f}" if pd.notna(region["similarity"]) else ""
        facts["Shared pattern"] = f"p = {wording.evidence_text(region['p_shared'])}{similarity}"
    return facts


def _verdict(region: pd.Series) -> Node:
    p = region["p_fwe"]
    if pd.isna(p):
        return "Not tested"
    verdict = html.Span("✓ Supported", className="supported-mark") if p <= LEVEL else "Not supported"
    more = ""
    if pd.notna(region["z"]):
        more = f", z = {region['z']:z.1f}; uncorrected p = {wording.p_text(region['p_uncorrected'])}"
    return [verdict, f": p = {wording.p_text(p)}{more}"]


def small_bars(values: Floats, titles: Iterable[str]) -> Node:
    """Draw a small bar for each value, from 0. `titles` are their tooltips."""
    heights = 100 * divide(values.clip(min=0), values.max())
    marks = [
        html.I(style={"height": f"{height:.0f}%"}, title=title) for height, title in zip(heights, titles, strict=True)
    ]
    return html.Span(marks, className="small-bars")


def _rank_details(ranked: RankedRegions, row: int) -> Node:
    """Describe the rank and share of the region in this row of the result's regions, and how it varied over folds."""
    if row not in ranked.table.index:
        return "Not used"
    region, n_folds = ranked.table.loc[row], ranked.result.summary.n_folds
    rank = f"Rank {region['rank']:.0f}, {region['score']:.2f}%" if region["score"] >= _LEAST_SHARE else "No weight"
    if n_folds == 1:
        return rank
    shares = ranked.by_fold[:, row]
    titles = (f"Fold {number}: {share:.2f}%" for number, share in enumerate(shares, 1))
    frequency = f"; {ranked.selected_heading.lower()} in {region['selected']} of {n_folds} folds"
    if ranked.result.summary.level == "network":
        frequency = ""
    was_ever_used = region["selected"] + region["score"] >= _LEAST_SHARE
    has_bars = was_ever_used and n_folds <= _MAX_FOLD_BARS
    return [rank + frequency, small_bars(shares, titles) if has_bars else None]
