"""A result by modality."""

from regionlens.core.reporting.breakdown import weight_readouts
from regionlens.core.reporting.rankings import RankedRegions
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result

from ..charts.breakdown import modality_scores, regions_by_modality
from . import style
from .render import interval_panel, matrix_panel
from .style import Panel, axis, figure, texts


def modality_panels(result: Result[AnalysisSummary]) -> list[Panel]:
    return [
        interval_panel(modality_scores(result), wide=False),
        *(_weights_panel(result, name) for name in weight_readouts(result.summary)[:1]),
        *(matrix_panel(chart, wide=False) for chart in regions_by_modality(result).values()),
    ]


def _weights_panel(result: Result[AnalysisSummary], readout: str) -> Panel:
    """Plot the share of a readout's weight that each modality has."""
    table, ranked = result.table("modalities"), RankedRegions(result, readout)
    bars = {
        "type": "bar",
        "x": texts(table["modality"]),
        "y": table[readout].tolist(),
        "marker": {"color": style.BLUE},
        "texttemplate": "%{y:.0f}%",
        "hovertemplate": "%{x}: %{y:.1f}%<extra></extra>",
    }
    caption = "The sum over its regions. Where the signal is weak, a modality of noise gets some too."
    plot = figure([bars], style.categories("Modality"), axis(ranked.share_name, range=[0, 100]))
    return Panel(f"{ranked.method.title}'s weight for each modality", caption, plot)
