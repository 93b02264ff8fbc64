"""The sections on a result's modalities and sites, for its page and its report."""

from regionlens.core.reporting.breakdown import has_modality_scores, modality_sentences
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result

from ..charts.breakdown import subgroup_scores
from ..figures.breakdown import modality_panels
from ..figures.render import interval_panel
from .basics import Node, bullets, card, graph, panels


def modality_cards(result: Result[AnalysisSummary]) -> Node:
    if not has_modality_scores(result.summary):
        return None
    return [
        card("Does combining the modalities help?", bullets(modality_sentences(result))),
        panels(modality_panels(result)),
    ]


def subgroup_cards(result: Result[AnalysisSummary]) -> Node:
    cards = []
    for chart in subgroup_scores(result).values():
        finding = bullets([chart.finding]) if chart.finding else None
        cards.append(card(chart.title, graph(interval_panel(chart).figure), finding, caption=chart.caption))
    return cards
