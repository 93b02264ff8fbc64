"""Two contrasts tested against each other: where they share a pattern, and where they differ."""

from functools import partial

import pandas as pd
from dash import Dash, html

from regionlens.core.evidence import LEVEL
from regionlens.core.reporting import comparison_wording, wording
from regionlens.core.reporting.region_findings import RegionFinding
from regionlens.core.results.comparison_summary import ComparisonSummary
from regionlens.core.results.result import Result

from ..brains.drawing import Locate
from ..components.address import Query
from ..components.basics import Node, card, table
from ..components.brain import server_locator
from ..components.headline import finding_view, lead_card
from ..components.ranking_list import region_label
from ..components.setting_labels import in_dashboard_words
from ..components.tabs import Tabs
from ..storage.job import Job
from ..storage.workspace import Workspace
from .result_page import ResultPage

_MISSING = "n/a"


def page(workspace: Workspace, job: Job, result: Result[ComparisonSummary], query: Query) -> Tabs:
    return _tabs(result, server_locator(workspace, job))


def report(result: Result[ComparisonSummary], locate: Locate) -> Node:
    return [content() for content in _tabs(result, locate).values() if content]


def _tabs(result: Result[ComparisonSummary], locate: Locate) -> Tabs:
    """Open with the sentences, and with a test that found something."""
    sentences = list(map(in_dashboard_words, comparison_wording.headline(result)))
    caveat = html.P(comparison_wording.NO_EVIDENCE_OF_ABSENCE, className="caption")
    findings = sorted(comparison_wording.region_findings(result), key=lambda finding: finding.supported.empty)

    def finding_card(finding: RegionFinding) -> Node:
        return card(finding.title, finding_view(locate, result, finding), caption=finding.meaning)

    return {
        "Finding": lambda: [lead_card(sentences, caveat), *map(finding_card, findings[:1])],
        **{"Shared" if each.name == "shared" else "Different": partial(finding_card, each) for each in findings[1:]},
        "Table": partial(_table_card, result),
    }


def _table_card(result: Result[ComparisonSummary]) -> Node:
    names = comparison_wording.contrast_names(result.summary)
    regions = result.regions
    smallest = regions[["p_shared", "p_differ"]].min(axis=1)
    rows = [
        (
            region_label(row["name"], row["region"]),
            _p_cell(row["p_shared"]),
            f"{row['similarity']:z.2f}" if pd.notna(row["similarity"]) else _MISSING,
            *(_p_cell(row[column]) for column in ("p_differ", "p_fwe_first", "p_fwe_second")),
        )
        for _, row in regions.loc[smallest.sort_values(kind="stable").index].iterrows()
    ]
    header = ["Region", "Shared, p", "Similarity", "Different, p", *(f"{name} alone, p" for name in names)]
    caption = "Each p is corrected over the regions. The last two are each result's own region test."
    return card("Every region", html.Div(table(header, rows, "numbers"), className="tall"), caption=caption)


def _p_cell(p: float) -> Node:
    return (
        html.Span(wording.evidence_text(p), className="supported-mark" if p <= LEVEL else "")
        if pd.notna(p)
        else _MISSING
    )


def register(app: Dash, workspace: Workspace) -> None:
    """Add no callbacks: the page has no choices."""


VIEW = ResultPage(ComparisonSummary, page, report, register)
