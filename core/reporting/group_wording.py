"""Sentences about a group. A supported region is in some of its people; "in most" needs prevalence to say so."""

from typing import Any

import numpy as np
import pandas as pd

from ..base.errors import counted, joined
from ..base.target_words import aim, question_of
from ..evidence import LEVEL
from ..results.group_summary import GroupScore, GroupSummary
from ..results.result import Result
from .evidence import N_LEADERS, name_top_regions, rank_by_evidence
from .follow_up_wording import transfer_finding, transfer_sentence

MOST = 0.5  # "in most people" is said only where prevalence's lower bound is above this
SOME_OR_MOST = (
    "Support says that some of these people have the information. Prevalence estimates the share of people like them "
    "who do."
)


def question(summary: GroupSummary) -> str:
    """Say what the models were trained to tell, and in cross-decoding what they were tested on."""
    trained = question_of(summary.classes, summary.target)
    return f"{trained}, tested on {question_of(summary.test_classes, '')}" if summary.test_classes else trained


def subtitle(summary: GroupSummary) -> str:
    phrases = [question(summary), f"{summary.n_subjects} subjects, each analysed alone"]
    if summary.n_regions:
        phrases.append(f"{counted(summary.n_regions, summary.row_name)} ({summary.atlas})")
    return " · ".join(phrases)


def scores_in_brief(summary: GroupSummary) -> str:
    scores = [f"{score.title} {summary.score_kind.format(score.mean)}" for score in summary.methods.values()]
    return " · ".join([f"{summary.n_subjects} subjects", *scores])


def findings(summary: GroupSummary) -> list[str]:
    """List a sentence for each method's score, the group's region test and any searchlight."""
    scores = [score_sentence(summary, score) for score in summary.methods.values()]
    return list(
        filter(None, [*scores, baseline_sentence(summary), test_sentence(summary), searchlight_sentence(summary)])
    )


def score_sentence(summary: GroupSummary, score: GroupScore) -> str:
    show = summary.score_kind.format
    low, high = map(show, score.interval)
    verdict = "" if score.above_chance else " The mean is not shown to be above chance."
    others = "" if score.mean_r2 is None else f", mean R² {score.mean_r2:z.2f}, mean MAE {score.mean_mae:.3g}"
    return (
        f"{score.title} had a mean {summary.score_kind.score_name} of {show(score.mean)} (95% interval over subjects "
        f"{low} to {high}; chance {show(score.chance)}){others}, and {score.n_above_chance} of {summary.n_subjects} "
        f"subjects are above chance by themselves.{verdict}"
    )


def baseline_sentence(summary: GroupSummary) -> str | None:
    if summary.baseline is None:
        return None
    kind = summary.score_kind
    return f"From the confounds alone, the mean {kind.score_name} is {kind.format(summary.baseline)}."


def test_sentence(summary: GroupSummary) -> str | None:
    """Say how many regions the group's test supports. None without an atlas."""
    if not summary.n_regions:
        return None
    test = summary.region_test
    if not test:
        return "No region can be called supported: fewer than two subjects have a region test."
    sentence = (
        f"{test.n_supported} of {counted(summary.n_regions, summary.row_name)} "
        f"{'is' if test.n_supported == 1 else 'are'} "
        f"supported over {test.n_subjects} subjects (family-wise p ≤ {LEVEL:g}, {test.n_draws:,} draws)."
    )
    return " ".join(filter(None, [sentence, summary.test.caveat]))


def searchlight_sentence(summary: GroupSummary) -> str | None:
    searchlight = summary.searchlight
    if not searchlight:
        return None
    sentence = (
        f"{searchlight.n_supported:,} of {searchlight.n_spheres:,} spheres of {searchlight.radius:g} mm are supported "
        f"over the subjects (family-wise p ≤ {LEVEL:g})."
    )
    if summary.test.caveat and not summary.region_test:  # or else the sentence on regions has it
        sentence += f" {summary.test.caveat}"
    return sentence


def headline(result: Result[GroupSummary]) -> list[str]:
    """Write the sentences that a group's page opens with: did it work, and where is the information?"""
    summary = result.summary
    sentences = [
        _performance_sentence(summary),
        _location_sentence(result) if summary.region_test else test_sentence(summary),
    ]
    if transfer_finding(result):
        sentences[1] = transfer_sentence(result)
    if not (summary.region_test and summary.region_test.n_supported):
        sentences.append(searchlight_sentence(summary))
    return list(filter(None, sentences))


def _performance_sentence(summary: GroupSummary) -> str:
    """Name the methods that are above chance, with their mean scores. If none is, give the scores of all."""
    successes = [score for score in summary.methods.values() if score.above_chance]
    task = aim(summary.test_classes or summary.classes, summary.target, singular=len(successes) == 1)
    if successes:
        scores, verdict = successes, f"{joined(score.title for score in successes)} {task}"
    else:
        scores, verdict = list(summary.methods.values()), f"no model is shown to {task}"
    show = summary.score_kind.format
    means = f"mean {summary.score_kind.score_name} {joined(show(score.mean) for score in scores)}"
    if scores[0].chance:
        means += f", where chance is {show(scores[0].chance)}"
    return f"In {summary.n_subjects} subjects, {verdict}: {means}."


def lower_bound(regions: Any) -> Any:
    """Give the lower bound of prevalence, for a row or a table. It is capped at the estimate, which may be 0."""
    return np.minimum(regions["prevalence_low"], regions["prevalence"])


def prevalence_text(region: pd.Series) -> str:
    if pd.isna(region["prevalence"]):
        return "not estimated"
    passed = f"{region['n_passed']} of {region['n_tested']} subjects"
    return f"{region['prevalence']:.0%}, at least {lower_bound(region):.0%} ({passed})"


def _location_sentence(result: Result[GroupSummary]) -> str:
    """Say how many regions carry information in some subjects, and name those that do so in most people."""
    supported = rank_by_evidence(result.regions).query("supported")
    of_all = f"of {counted(result.summary.n_regions, result.summary.row_name)}"
    if supported.empty:
        return f"None {of_all} is shown to carry information."
    start = f"{len(supported)} {of_all} {'carries' if len(supported) == 1 else 'carry'} information in some of them"
    in_most = supported[supported["prevalence_low"] > MOST]
    if in_most.empty:
        return f"{start}, led by {name_top_regions(supported)}; none is shown to do so in most people."
    names = name_top_regions(in_most)
    if len(in_most) > N_LEADERS:
        names = f"{names.replace(' and ', ', ')} and {len(in_most) - N_LEADERS} more"
    return f"{start}, and {names} {'does' if len(in_most) == 1 else 'do'} so in most people."
