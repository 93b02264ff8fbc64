"""What each region holds, against what the model loses without it."""

from typing import Any

from regionlens.core.reporting.evidence import Strength
from regionlens.core.reporting.follow_up_wording import lesion_sentence
from regionlens.core.results.result import Result
from regionlens.core.statistics.lesion import CASES, COLUMNS, lesion_cases

from .chart import RegionScatter


def lesion_chart(result: Result[Any]) -> RegionScatter | None:
    """Chart an analysis or a group. None without both lesions and a region test."""
    summary, regions = result.summary, result.regions
    if "lesion_drop" not in regions or not summary.has_test:
        return None
    regions = regions.dropna(subset=["lesion_drop", "pattern_effect"])
    title = next(iter(summary.methods.values())).title
    drops = regions[COLUMNS].set_axis(["y", "low", "high"], axis=1) * (100 if summary.classes else 1)
    points = regions[["region", "name"]].join(drops).assign(x=regions["pattern_effect"], case=lesion_cases(regions))
    return RegionScatter(
        title=f"Does the model need each {summary.level}?",
        caption=f"{title} was fitted again without each {summary.level}. One is needed if the region test supports "
        "it and the 95% interval of the loss is above 0, and redundant if it is supported but no loss is shown. "
        "One that is missed without being supported is used only to cancel noise. Intervals above 0 are drawn.",
        finding=lesion_sentence(result) or "",
        points=points,
        cases=CASES,
        x_name=f"What it holds: {Strength.of(regions, summary.classes).phrase}",
        y_name=f"Lost without it: {'points of balanced accuracy' if summary.classes else 'r'}",
    )
