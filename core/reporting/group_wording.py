"""Sentences about a group. A supported region is in some of its people; "in most" needs prevalence to say so."""

from typing import Any

import numpy as np
import pandas as pd

from ..base.errors import counted, joined
from ..base.target_words import aim, question_of
from ..evidence import LEVEL
from ..results.group_summary import GroupScore, GroupSummary
from ..results.result import Result
from .evidence import by_evidence
from .headline import leaders

MOST = 0.5  # "in most people" is said only where prevalence's lower bound is above this
SOME_OR_MOST = (
    "Support says that some of these people have the information. Prevalence estimates the share of people like them "
    "who do."
)


def question(summary: GroupSummary) -> str:
    trained = question_of(summary.classes, summary.target)
    return f"{trained}, tested on {question_of(summary.test_classes, '')}" if summary.test_classes else trained


def subtitle(summary: GroupSummary) -> str:
    regions = [f"{counted(summary.n_regions, 'region')} ({summary.atlas})"] if summary.n_regions else []
    return " · ".join([question(summary), f"{summary.n_subjects} subjects, each analysed alone", *regions])


def scores_in_brief(summary: GroupSummary) -> str:
    scores = [f"{own.title} {summary.score_kind.format(own.mean)}" for own in summary.methods.values()]
    return " · ".join([f"{summary.n_subjects} subjects", *scores])


def findings(summary: GroupSummary) -> list[str]:
    sentences = [*(score_sentence(summary, own) for own in summary.methods.values()), test_sentence(summary)]
    return list(filter(None, [*sentences, searchlight_sentence(summary)]))


def score_sentence(summary: GroupSummary, score: GroupScore) -> str:
    show = summary.score_kind.format
    low, high = map(show, score.interval)
    verdict = "" if score.above_chance else " The mean is not shown to be above chance."
    return (
        f"{score.title}: mean {summary.score_kind.score_name} {show(score.mean)} (95% interval over subjects {low} to "
        f"{high}; chance {show(score.chance)}); {score.n_above_chance} of {summary.n_subjects} subjects are above "
        f"chance by themselves.{verdict}"
    )


def test_sentence(summary: GroupSummary) -> str | None:
    if not summary.n_regions:
        return None
    if not (test := summary.region_test):
        return "No region can be called supported: fewer than two subjects have a region test."
    sentence = (
        f"{test.n_supported} of {counted(summary.n_regions, 'region')} {'is' if test.n_supported == 1 else 'are'} "
        f"supported over {test.n_subjects} subjects (family-wise p ≤ {LEVEL:g}, {test.n_draws:,} draws)."
    )
    return " ".join(filter(None, [sentence, summary.test.caveat]))


def searchlight_sentence(summary: GroupSummary) -> str | None:
    if not (own := summary.searchlight):
        return None
    sentence = (
        f"{own.n_supported:,} of {own.n_spheres:,} spheres of {own.radius:g} mm are supported over the subjects "
        f"(family-wise p ≤ {LEVEL:g})."
    )
    return " ".join(filter(None, [sentence, None if summary.region_test else summary.test.caveat]))


def headline(result: Result[GroupSummary]) -> list[str]:
    summary, show = result.summary, result.summary.score_kind.format
    good = [own for own in summary.methods.values() if own.above_chance]
    shown = good or list(summary.methods.values())
    task = aim(summary.test_classes or summary.classes, summary.target, singular=len(good) == 1)
    start = f"{joined(own.title for own in good)} {task}" if good else f"no model is shown to {task}"
    chance = f", where chance is {show(shown[0].chance)}" if shown[0].chance else ""
    scores = f"mean {summary.score_kind.score_name} {joined(show(own.mean) for own in shown)}{chance}"
    where = _where(result) if summary.region_test else test_sentence(summary)
    spheres = None if summary.region_test and summary.region_test.n_supported else searchlight_sentence(summary)
    return list(filter(None, [f"In {summary.n_subjects} subjects, {start}: {scores}.", where, spheres]))


def lower_bound(regions: Any) -> Any:
    """Of the prevalence, for a row or a table. Where that is estimated as 0, no bound above it is shown."""
    return np.minimum(regions["prevalence_low"], regions["prevalence"])


def prevalence_text(region: pd.Series) -> str:
    if pd.isna(region["prevalence"]):
        return "not estimated"
    passed = f"{region['n_passed']} of {region['n_tested']} subjects"
    return f"{region['prevalence']:.0%}, at least {lower_bound(region):.0%} ({passed})"


def _where(result: Result[GroupSummary]) -> str:
    supported = by_evidence(result.regions).query("supported")
    of_all = f"of {counted(result.summary.n_regions, 'region')}"
    if supported.empty:
        return f"None {of_all} is shown to carry information."
    start = f"{len(supported)} {of_all} {'carries' if len(supported) == 1 else 'carry'} information in some of them"
    general = supported[supported["prevalence_low"] > MOST]
    if general.empty:
        return f"{start}, led by {leaders(supported)}; none is shown to do so in most people."
    more = f" and {len(general) - 3} more" if len(general) > 3 else ""
    names = leaders(general).replace(" and ", ", ") + more if more else leaders(general)
    return f"{start}, and {names} {'does' if len(general) == 1 else 'do'} so in most people."
