"""What a result opens with: a sentence, the supported regions on the brain, and those regions in order of evidence."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from dash import html

from regionlens.core.base.target_words import direction, question_of
from regionlens.core.evidence import LEVEL
from regionlens.core.reporting import wording
from regionlens.core.reporting.evidence import Strength, has_effects, informs_by, rank_by_evidence
from regionlens.core.reporting.follow_up_wording import transfer_finding, transfer_sentence
from regionlens.core.reporting.headline import headline
from regionlens.core.reporting.network_wording import networks_sentence
from regionlens.core.reporting.region_findings import RegionFinding
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.group_summary import GroupSummary
from regionlens.core.results.network_files import by_network
from regionlens.core.results.result import Result
from regionlens.core.results.summary import Summary

from ..brains.drawing import Locate
from .basics import Node, card, notice
from .brain import viewer
from .method_cards import score_strip
from .ranking_list import evidence_list


def analysis_lead(locate: Locate, result: Result[AnalysisSummary], details: Node = None) -> Node:
    """Open an analysis's page or report with its finding. `details` is where the chosen region is described."""
    summary = result.summary
    if not summary.has_test:
        why = (
            wording.region_test_sentence(summary) or "There is no atlas, so this result has voxel maps and no regions."
        )
        return lead_card(headline(result), notice(why), score_strip(summary), html.Div(details, className="dock away"))
    regions = result.regions
    is_transfer = transfer_finding(result) is not None
    scores = score_strip(summary)
    view = [
        evidence_view(
            locate, result, regions, wording.question(summary), None, None if is_transfer else details, scores
        ),
        reading_guide(
            None if is_transfer else transfer_sentence(result),
            wording.region_test_sentence(summary),
            evidence_key(summary, regions),
            wording.spill_caveat(summary),
        ),
    ]
    if is_transfer:
        return transfer_lead(locate, result, headline(result), details, view)
    return lead_card(headline(result), view)


def reading_guide(*sentences: str | None) -> Node:
    return html.P(" ".join(filter(None, sentences)), className="caption")


def network_card(locate: Locate, result: Result[Any]) -> Node:
    """Show the test of any networks in a report, which has no switch."""
    sentence = networks_sentence(result)
    if sentence is None:
        return None
    view = by_network(result)
    question = question_of(view.summary.classes, view.summary.target)
    return card(
        "Networks", html.P(html.Strong(sentence)), evidence_view(locate, view, view.regions, question, None, None)
    )


def lead_card(sentences: list[str], *content: Node) -> Node:
    """Make a result's first card, with its finding in large type above the content."""
    finding = html.P([html.Span(f"{sentence} ") for sentence in sentences], className="headline")
    return card(None, finding, *content, className="lead")


def evidence_view(
    locate: Locate,
    result: Result[AnalysisSummary] | Result[GroupSummary],
    regions: pd.DataFrame,
    question: str,
    extra: pd.Series | None,
    details: Node,
    scores: Node = None,
) -> Node:
    """Show the supported regions on the brain, beside the list of all tested regions.

    `extra` is a named column of texts for the list, with the index of `regions`. `scores` go above the list.
    """
    tested, strength = rank_by_evidence(regions), Strength.of(regions, result.summary.classes)
    columns = [_informs_by_column(tested)] if has_effects(regions) else []
    if extra is not None:
        columns.append(extra)
    level = result.summary.level
    finding = RegionFinding(f"evidence-{level}", f"Supported {level}s: {question}", "", tested, strength)
    return finding_view(locate, result, finding, columns, details, scores)


def finding_view(
    locate: Locate,
    result: Result[Summary],
    finding: RegionFinding,
    columns: Sequence[pd.Series] = (),
    details: Node = None,
    scores: Node = None,
) -> Node:
    """Show the regions that pass a test on the brain, beside the list of all, which has any further `columns`."""
    tested, strength = finding.tested, finding.strength
    low, high = strength.colour_range(tested)
    key: dict[str, object] = {"note": f"Coloured: family-wise p ≤ {LEVEL:g}."}
    if finding.supported.empty:
        key = {"note": f"No {result.summary.level} is supported, so none is coloured.", "regionKeys": []}
    brain = viewer(
        locate,
        result,
        tested.assign(score=tested["strength"]),
        name=finding.name,
        arrangement="large",
        title=finding.title,
        legend=strength.title,
        unit=f"{strength.symbol} = #",
        low=low,
        high=high,
        onlySupported=True,
        **key,
    )
    beside = [scores, evidence_list(tested, strength, list(columns)), html.Div(details, className="dock")]
    return html.Div([brain, html.Div(beside, className="beside")], className="evidence")


def transfer_lead(locate: Locate, result: Result[Any], sentences: list[str], details: Node, training: Node) -> Node:
    """Open a cross-decoding with where the transfer holds, and then show the `training` contrast's own regions."""
    finding = transfer_finding(result)
    assert finding is not None
    view = finding_view(locate, result, finding, details=details)
    return [
        lead_card(sentences, view, html.P(finding.meaning, className="caption")),
        card("The regions of the training contrast", training) if training else None,
    ]


def evidence_key(summary: AnalysisSummary | GroupSummary, regions: pd.DataFrame) -> str | None:
    """Explain the list's effect, and its word for how each region informs."""
    if not has_effects(regions):
        return None
    size = "d is how far apart the classes lie" if summary.classes else f"r is how well {summary.target} is followed"
    sentences = [f"{size} in held-out data, from the {summary.level} alone."]
    if regions["p_pattern"].notna().any():
        mean = "connection" if summary.space_kind.has_connections else "signal"
        sentences.append(
            f"“Informs by” says what passes when tested alone: the {summary.level}'s level (its mean {mean}), the "
            "pattern within it, both, or neither (unclear)."
        )
    if regions["mean_effect"].notna().any():
        rising = direction(summary.classes, summary.target, 1)
        sentences.append(f"↑ is a level that is {rising}." if summary.classes else f"↑ is a level that {rising}.")
    return " ".join(sentences)


def _informs_by_column(tested: pd.DataFrame) -> pd.Series:
    """Give each region a word for how it informs, with an arrow for the direction of a level that does."""

    def describe(region: pd.Series) -> str:
        word = informs_by(region)
        if word in ("level", "both") and pd.notna(region["mean_effect"]):
            return f"{word} {'↑' if region['mean_effect'] > 0 else '↓'}"
        return word

    return pd.Series([describe(region) for _, region in tested.iterrows()], tested.index, name="Informs by")
