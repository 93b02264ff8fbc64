"""The sentences that an analysis opens with: did it work, and where is the information?"""

import pandas as pd

from ..base.errors import counted, joined
from ..base.target_words import aim
from ..results.analysis_summary import AnalysisSummary, ClassifierSummary, MethodSummary, RegressorSummary
from ..results.result import Result
from . import wording
from .evidence import MOST_NAMED, name_top_regions, rank_by_evidence
from .follow_up_wording import transfer_finding, transfer_sentence

_FIRST_SHARE = 1 / 4  # of the regions: one whose rank is surely among these is clearly among the strongest
_WIDESPREAD = 1 / 4  # of the regions


def headline(result: Result[AnalysisSummary]) -> list[str]:
    """Write a sentence on the scores, and one on the regions or else on any searchlight."""
    summary = result.summary
    location = _location_sentence(result) if summary.n_regions else wording.searchlight_sentence(summary)
    if transfer_finding(result):
        location = transfer_sentence(result)
    return list(filter(None, [performance_sentence(summary), location]))


def performance_sentence(summary: AnalysisSummary) -> str:
    """Say which methods are above chance and which are not, with their scores."""
    methods: list[MethodSummary] = list(summary.methods.values())
    successes = [method for method in methods if method.above_chance]
    failures = [method for method in methods if not method.above_chance]
    task = aim(summary.scored_classes, summary.target, singular=len(successes) == 1)
    off = [method for method in successes if isinstance(method, RegressorSummary) and method.values_are_off]
    if off and off == successes:
        task = f"{'puts' if len(off) == 1 else 'put'} {summary.target} in the right order"
    if summary.applied_to:
        task += " in the new data"
    if summary.test_classes:
        task += f", after training on {wording.question(summary)}"
    if not successes:
        return f"No model is shown to {task}: {_scores_text(methods)}."
    if off == successes:
        task += ", but the values are off"
    sentence = f"{joined(method.title for method in successes)} {task}: {_scores_text(successes)}."
    if off and off != successes:
        sentence += f" The values of {joined(method.title for method in off)} are off, though their order is right."
    if not failures:
        return sentence
    failed = joined(f"{method.title} ({method.full_score()})" for method in failures)
    return f"{sentence} {failed} {'is' if len(failures) == 1 else 'are'} not shown to be above chance."


def _scores_text(methods: list[MethodSummary]) -> str:
    """List the methods' scores, and their forced choices too if only those show one to be above chance."""
    first = methods[0]
    scores = joined(method.format(method.score) for method in methods)
    if regressors := [method for method in methods if isinstance(method, RegressorSummary)]:
        explained = joined(f"{method.r2:z.2f}" for method in regressors)
        return f"r = {scores}, R² = {explained}, MAE = {joined(f'{method.mae:.3g}' for method in regressors)}"
    text = f"{first.score_name} {scores}"
    classifiers = [method for method in methods if isinstance(method, ClassifierSummary)]
    forced_choices = [method.forced_choice for method in classifiers if method.forced_choice]
    if forced_choices and any(method.above_chance and method.interval[0] <= method.chance for method in methods):
        text += f", forced choice {joined(map(first.format, forced_choices))}"
    return f"{text}, where chance is {first.format(first.chance)}"


def _location_sentence(result: Result[AnalysisSummary]) -> str:
    """Say how many regions carry information, and name the strongest."""
    summary = result.summary
    if not summary.has_test:
        return "No region can be called a finding, because the region test is withheld."
    if summary.unreachable_p:
        return (
            f"There are too few samples for any region to be a finding: p cannot be under {summary.unreachable_p:.2g}."
        )
    supported = rank_by_evidence(result.regions).query("supported")
    all_regions = counted(summary.n_regions, summary.row_name)
    if supported.empty:
        opening = "In the training data, none" if summary.is_transfer else "None"
        return f"{opening} of {all_regions} is shown to carry information."
    opening = "In the training data, " if summary.is_transfer else ""
    verb = "carries" if len(supported) == 1 else "carry"
    return f"{opening}{len(supported)} of {all_regions} {verb} information{_name_strongest(supported, summary)}"


def _name_strongest(supported: pd.DataFrame, summary: AnalysisSummary) -> str:
    """End the sentence on the supported regions. Of many, it singles out only those whose ranks are sure to be high."""
    if len(supported) <= MOST_NAMED:
        return f": {name_top_regions(supported, MOST_NAMED)}."
    if supported["rank_high"].isna().all():
        return f", led by {name_top_regions(supported)}."
    strongest = supported[supported["rank_high"] <= max(1, _FIRST_SHARE * summary.n_regions)]
    if strongest.empty and len(supported) >= _WIDESPREAD * summary.n_regions:
        return f". It is widespread, and no {summary.level} is clearly the strongest."
    if strongest.empty:
        return f", led by {name_top_regions(supported)}, but their order is uncertain."
    if len(strongest) > MOST_NAMED:
        return f". Of these, {len(strongest)} are clearly among the strongest, led by {name_top_regions(strongest)}."
    verb = "is" if len(strongest) == 1 else "are"
    return f". Clearly among the strongest {verb} {name_top_regions(strongest, MOST_NAMED)}."
