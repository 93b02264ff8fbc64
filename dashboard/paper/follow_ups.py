"""The figures on pairs of classes, on lesions, and on two contrasts."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from regionlens.core.evidence import LEVEL
from regionlens.core.reporting import comparison_wording
from regionlens.core.reporting.class_pairs import region_with_pairs
from regionlens.core.reporting.follow_up_wording import transfer_finding
from regionlens.core.reporting.region_findings import RegionFinding
from regionlens.core.results.comparison_summary import ComparisonSummary
from regionlens.core.results.result import Result

from ..charts.classes import confusions, distances
from ..charts.lesions import lesion_chart
from .brain_figures import finding_brains
from .charts import ranked_bars
from .connections import network_figures
from .figure import PaperFigure
from .render import class_matrix_figure, scatter_figure

_ROWS = 20


def follow_up_figures(result: Result[Any]) -> Iterator[PaperFigure]:
    """Yield those of an analysis, a prediction or a group."""
    summary = result.summary
    if summary.classes and not getattr(summary, "weight_map", None):
        yield class_matrix_figure(
            "confusion", [confusions(result, name) for name in summary.methods], "Confusion matrices"
        )
    if result.has("class_pairs"):
        chart = distances(result, region_with_pairs(result))
        yield class_matrix_figure("class_distances", [chart], chart.title)
    yield from network_figures(result)
    if lesions := lesion_chart(result):
        yield scatter_figure("lesions", lesions)
    if finding := transfer_finding(result):
        yield from _finding_figures(result, finding)


def comparison_figures(result: Result[ComparisonSummary]) -> Iterator[PaperFigure]:
    for finding in comparison_wording.region_findings(result):
        yield from _finding_figures(result, finding)


def _finding_figures(result: Result[Any], finding: RegionFinding) -> Iterator[PaperFigure]:
    """Chart the first regions of one test between two contrasts, and draw those that pass on the brain."""
    n_passed = len(finding.supported)
    caption = (
        f"{finding.title}: {n_passed} of {len(finding.tested)} regions at a family-wise p ≤ {LEVEL:g}"
        f"{finding.strongest}. {finding.meaning}"
    )
    rows = finding.tested.dropna(subset="strength").head(_ROWS)
    if rows.empty:
        return
    draw = partial(ranked_bars, rows, rows["strength"], finding.strength.title)
    yield PaperFigure(
        finding.name,
        f"{caption} The {len(rows)} that have a value and the smallest p are drawn, in red if they pass.",
        draw,
    )
    if n_passed:
        yield from finding_brains(result, finding, caption)
