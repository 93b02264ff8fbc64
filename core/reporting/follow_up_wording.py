"""Sentences on own scores, lesions and peaks, and on where a cross-decoding holds."""

from typing import Any

import pandas as pd

from ..base.errors import counted, joined
from ..base.target_words import question_of
from ..data.spaces.plain_names import in_a_sentence
from ..results.clusters import peaks_of
from ..results.result import Result
from ..results.tables import PLACE_COLUMNS
from ..statistics.lesion import CANCELS, NEEDED, REDUNDANT, lesion_cases
from .evidence import MOST_NAMED, N_LEADERS, name_top_regions
from .region_findings import RegionFinding, where_shared


def has_lesions(result: Result[Any]) -> bool:
    return "lesion_drop" in result.regions and bool(result.regions["lesion_drop"].notna().any())


def lesion_sentence(result: Result[Any]) -> str | None:
    """Say which regions the first method needs, and how many it can do without. None without lesions."""
    if not has_lesions(result):
        return None
    regions = result.regions.dropna(subset="lesion_drop").sort_values("lesion_drop", ascending=False)
    cases, method = lesion_cases(regions), next(iter(result.summary.methods.values()))
    title, noun = method.title, result.summary.level

    def named(case: str) -> str:
        rows = regions[cases == case]
        if len(rows) > MOST_NAMED:
            return f"{len(rows)} {noun}s, above all {name_top_regions(rows)}"
        return name_top_regions(rows, MOST_NAMED)

    if not result.summary.has_test:  # so every region that is missed counts as unsupported
        return (
            f"{title} loses score without {named(CANCELS)}."
            if named(CANCELS)
            else f"{title} is not shown to need any one {noun}."
        )
    needed = (
        f"{title} needs {named(NEEDED)}."
        if named(NEEDED)
        else f"{title} is not shown to need any one supported {noun}."
    )
    sentences, n_redundant = [needed], (cases == REDUNDANT).sum()
    if named(CANCELS):
        sentences.append(f"It loses score without {named(CANCELS)}, which it seems to use only to cancel noise.")
    if not method.above_chance:
        sentences.append("It is not shown to be above chance, so it may have little to lose.")
    elif n_redundant:
        verb = "is" if n_redundant == 1 else "are"
        sentences.append(
            f"{counted(n_redundant, f'supported {noun}')} {verb} redundant: no loss is shown without any one."
        )
    return " ".join(sentences)


def own_score_sentence(result: Result[Any]) -> str | None:
    """Count the regions that predict by themselves, and name the best. None without own scores."""
    if "own_above_chance" not in result.regions:
        return None
    regions = result.regions.dropna(subset="own_score").sort_values("own_score", ascending=False)
    if regions.empty:
        return None
    method = next(iter(result.summary.methods.values()))
    best = []
    for _, region in regions.head(N_LEADERS).iterrows():
        score, low, high = map(method.format, region[["own_score", "own_score_low", "own_score_high"]])
        best.append(f"{in_a_sentence(region['name'])} ({score}, 95% interval {low} to {high})")
    return (
        f"On each {result.summary.level} alone, {method.title} was above chance in "
        f"{regions['own_above_chance'].sum():.0f} of {len(regions)}, uncorrected. It did best on {joined(best)}."
    )


def peaks_sentence(result: Result[Any]) -> str | None:
    """Name a searchlight's highest peaks. None if it has none."""
    if not result.has("clusters") or result.table("clusters").empty:
        return None
    peaks = peaks_of(result)
    described = [_describe_peak(peak) for _, peak in peaks.head(N_LEADERS).iterrows()]
    counts = f"{counted(len(result.table('clusters')), 'cluster')} with {counted(len(peaks), 'peak')}"
    return f"They form {counts}{', led by' if len(peaks) > len(described) else ':'} {joined(described)}."


def peak_place(peak: pd.Series) -> str:
    return "n/a" if pd.isna(peak["x_mm"]) else ", ".join(f"{peak[axis]:z.0f}" for axis in PLACE_COLUMNS)


def _describe_peak(peak: pd.Series) -> str:
    where = f"in {in_a_sentence(peak['name'])}" if pd.notna(peak["name"]) and peak["name"] else "in no region"
    place = f"at {peak_place(peak)} mm " if pd.notna(peak["x_mm"]) else ""
    return f"z = {peak['peak_z']:.1f} {place}{where}"


def transfer_finding(result: Result[Any]) -> RegionFinding | None:
    """Find the regions in which a cross-decoding holds. None if there is no such test."""
    summary = result.summary
    if summary.transfer is None or summary.transfer.withheld:
        return None
    return where_shared(result.regions, " and ".join(_both_contrasts(summary)))


def transfer_sentence(result: Result[Any]) -> str | None:
    """Count and name the regions in which a cross-decoding holds. None for any other result."""
    summary, finding = result.summary, transfer_finding(result)
    if finding is None:
        return summary.transfer and f"Where the transfer holds was not tested. {summary.transfer.withheld}"
    regions = counted(len(finding.tested), summary.row_name)
    opposite = f" In {summary.transfer.n_opposite} they are opposite." if summary.transfer.n_opposite else ""
    if finding.supported.empty:
        return f"In none of {regions} is the transfer shown to hold by itself.{opposite}"
    return f"The two contrasts share a pattern in {len(finding.supported)} of {regions}{finding.strongest}.{opposite}"


def _both_contrasts(summary: Any) -> list[str]:
    return [question_of(classes, summary.target) for classes in (summary.classes, summary.test_classes)]
