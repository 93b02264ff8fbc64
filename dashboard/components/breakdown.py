"""The sections on a result's modalities and sites, for its page and its report."""

from regionlens.core.reporting.breakdown import modality_sentences, subgroup_sentences
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result

from ..figures.breakdown import modality_panels, subgroup_panels
from .basics import Node, bullets, card, graph, panels


def modality_cards(result: Result[AnalysisSummary]) -> Node:
    if not result.summary.modalities:
        return None
    return [
        card("Does combining the modalities help?", bullets(modality_sentences(result))),
        panels(modality_panels(result)),
    ]


def subgroup_cards(result: Result[AnalysisSummary]) -> Node:
    if not result.has("subgroups"):
        return None
    sentences = subgroup_sentences(result.summary)
    return [
        card(
            panel.title,
            graph(panel.figure),
            column in sentences and bullets([sentences[column]]),
            caption=panel.caption,
        )
        for column, panel in subgroup_panels(result).items()
    ]
