"""Sentences about a result, computed from its summary, for the pages, the report and the terminal."""

import itertools
from typing import Any

from core.evidence.region_test import LEVEL

Summary = dict[str, Any]
_FEW_GROUPS = 6

USEFUL_OR_INFORMATIVE = (
    "A high score means that a region is useful to the model, if only to cancel noise; “supported” means that "
    "it carries information by itself."
)
ANY_CLASS = "Support means that a region tells some of the classes apart, not that it responds to any one of them."


def is_regression(method: Summary) -> bool:
    return "r" in method


def headline(method: Summary) -> float:
    return float(method["r"] if is_regression(method) else method["balanced_accuracy"])


def score_text(value: float, regression: bool) -> str:
    return f"{value:.2f}" if regression else f"{value:.1%}"


def p_text(p: float) -> str:
    """With digits enough that it neither reads as 0, nor seems to reach a level that it misses."""
    digits = next(n for n in itertools.count(3) if p >= 10**-n and (round(p, n) <= LEVEL) == (p <= LEVEL))
    return f"{p:.{digits}f}"


def permutation_p(method: Summary) -> str:
    p, count = method["p_value"], method["n_permutations"]
    floor = f", the smallest that {count:,} permutations allow" if round(p * (1 + count)) == 1 else ""
    return f"p = {p_text(p)}{floor}"


def sample_kind(summary: Summary) -> str:
    kinds = {"scans": "scans", "blocks": "block means", "betas": "beta maps"}
    return kinds[summary["settings"]["samples"]] if summary["time_series"] else "maps"


def applied_sentence(summary: Summary) -> str | None:
    if "applied_to" not in summary:
        return None
    return (
        f"The scores are on the {summary['n_samples']} new {sample_kind(summary)}. The rankings, maps and region test "
        f"come from the {summary['n_training']} that the model was trained on, and are not a replication."
    )


def interval_text(method: Summary) -> str:
    return " to ".join(score_text(end, is_regression(method)) for end in method["interval"])


def method_sentence(method: Summary) -> str:
    regression = is_regression(method)
    name = "r" if regression else "balanced accuracy"
    p = f"; {permutation_p(method)}" if method["p_value"] is not None else ""
    verdict = "" if method["above_chance"] else f" {_verdict(method, 'This', 'its ranking')}"
    return (
        f"{method['title']}: {name} {score_text(headline(method), regression)} (95% interval {interval_text(method)}; "
        f"chance {score_text(method['chance'], regression)}{p}).{verdict}"
    )


def chance_warning(method: Summary) -> str | None:
    return None if method["above_chance"] else _verdict(method, method["title"], "this ranking")


def _verdict(method: Summary, model: str, ranking: str) -> str:
    """For a model that is not shown to be above chance. With few groups, even a high score's interval reaches it."""
    count, high = method["resampled_groups"], headline(method) > (1 + method["chance"]) / 2
    if high and count < _FEW_GROUPS and method["p_value"] is None:
        return (
            f"{model} is not shown to be above chance: {count} groups are too few for a narrow interval. "
            f"Run refit permutations before you rely on {ranking}."
        )
    return f"{model} is not shown to be above chance, so {ranking} means nothing: a ranking has a winner even on noise."


def region_test_sentence(summary: Summary) -> str | None:
    test = summary["region_test"]
    if not test:
        return None
    if test["withheld"]:
        return f"No region can be called supported: the region test is withheld. {test['withheld']}"
    draws = f"{test['n_permutations']:,} permutations"
    if flips := test.get("n_flips"):  # results of version 0.1.0 have no such key
        draws += f" and {flips:,} sign flips"
    few = "groups" if flips else "permutations"
    limit = f" With so few {few} p cannot be under {test['smallest_p']:.2g}." if test["smallest_p"] > LEVEL else ""
    limit += f" {ANY_CLASS}" * (len(summary["classes"]) > 2)
    where, verb = "In the training data, " * ("applied_to" in summary), "is" if test["n_supported"] == 1 else "are"
    return (
        f"{where}{test['n_supported']} of {summary['n_regions']} regions {verb} supported by the region test "
        f"(family-wise p ≤ {LEVEL:g}, {draws}).{limit}"
    )


def question(summary: Summary) -> str:
    """What was predicted: 'heat vs warmth', '8 classes' or 'age'."""
    classes = summary["classes"]
    return (
        " vs ".join(classes) if 0 < len(classes) <= 3 else f"{len(classes)} classes" if classes else summary["target"]
    )
