"""The results paragraph of an analysis or a group. The prose is in templates/."""

from typing import Any

import pandas as pd

from ..base.target_words import aim, effect_symbol
from ..data.spaces.plain_names import in_a_sentence
from ..results.analysis_summary import AnalysisSummary
from ..results.group_summary import GroupSummary
from ..results.prediction_summary import PredictionSummary
from ..results.result import Result
from . import group_wording, prediction_wording, wording
from .breakdown import baseline_sentences, gap_sentences, modality_sentences, subgroup_sentences
from .class_pairs import class_sentences
from .evidence import MOST_NAMED, N_LEADERS, Strength, informs_by, name_top_regions, rank_by_evidence
from .follow_up_wording import lesion_sentence, own_score_sentence, peaks_sentence, transfer_sentence
from .network_wording import network_sentences
from .prose import render
from .rankings import RankedRegions

_PASSED_BY = {
    "level": "for the level only",
    "pattern": "for the pattern only",
    "both": "for both",
    "unclear": "for neither",
}


def results_paragraph(result: Result[AnalysisSummary]) -> str:
    summary = result.summary
    tested = rank_by_evidence(result.regions)
    supported = tested.query("supported")
    rankings = []
    if summary.n_regions > 1:
        for name in summary.main_readouts:
            ranking = RankedRegions(result, name)
            top_regions = ranking.top(N_LEADERS + 1).query("label > 0").head(N_LEADERS)  # less any row Unlabelled
            rankings.append((ranking, top_regions))
    return render(
        "results.jinja",
        summary=summary,
        wording=wording,
        tested=tested,
        supported=supported,
        strength=Strength.of(tested, summary.classes),
        described=[_describe_region(region, summary.classes) for _, region in supported.head(MOST_NAMED).iterrows()],
        passed_by=_count_by_kind(supported),
        rankings=rankings,
        name_top_regions=name_top_regions,
        after_scores=[*baseline_sentences(summary), transfer_sentence(result)],
        other_sentences=[
            *network_sentences(result),
            own_score_sentence(result),
            lesion_sentence(result),
            *class_sentences(result),
            *modality_sentences(result),
            *subgroup_sentences(summary).values(),
            *gap_sentences(summary),
            wording.searchlight_sentence(summary),
            peaks_sentence(result),
        ],
    )


def prediction_results_paragraph(result: Result[PredictionSummary]) -> str:
    summary = result.summary
    opening = prediction_wording.headline(summary)[:1] if summary.methods and summary.weight_map else []
    if not summary.weight_map:
        opening = [f"Models that were trained to {aim(summary.classes, summary.target)} were applied to the new data."]
    return " ".join([*opening, *prediction_wording.findings(summary), *further_findings(result)])


def group_results_paragraph(result: Result[GroupSummary]) -> str:
    leading = pd.DataFrame()
    if result.summary.region_test:
        leading = rank_by_evidence(result.regions).query("supported").head(MOST_NAMED)
    return render(
        "group_results.jinja",
        summary=result.summary,
        wording=group_wording,
        leading=leading,
        further=[peaks_sentence(result), *further_findings(result)],
    )


def further_findings(result: Result[Any]) -> list[str]:
    """List the sentences on transfer, networks, lesions and pairs of classes, which need a result's tables."""
    sentences = [
        transfer_sentence(result),
        *network_sentences(result),
        lesion_sentence(result),
        *class_sentences(result),
    ]
    return list(filter(None, sentences))


def _describe_region(region: pd.Series, classes: list[str]) -> str:
    """Name a region, with each of its statistics that has a value in brackets."""
    symbol, facts = effect_symbol(classes), []
    effect, low, high = region[["pattern_effect", "pattern_effect_low", "pattern_effect_high"]]
    if pd.notna(effect):
        facts.append(f"{symbol} = {effect:z.2f}, 95% interval {low:z.2f} to {high:z.2f}")
    if pd.notna(region["z"]):
        facts.append(f"z = {region['z']:.1f}")
    facts.append(f"p = {region['p_text']}")
    if pd.notna(region["mean_effect"]):
        facts.append(f"mean effect {symbol} = {region['mean_effect']:z.2f}")
    return f"{in_a_sentence(region['name'])} ({', '.join(facts)})"


def _count_by_kind(supported: pd.DataFrame) -> list[str]:
    """Count the regions that pass by their level, by their pattern, by both and by neither, if both were tested."""
    if supported["p_pattern"].isna().all():
        return []
    counts = supported.apply(informs_by, axis=1).value_counts()
    return [f"{counts[kind]} passed {words}" for kind, words in _PASSED_BY.items() if kind in counts]
