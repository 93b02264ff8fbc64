"""A result by modality and by site."""

import numpy as np
import pandas as pd

from regionlens.core.base.arrays import Floats
from regionlens.core.evidence import LEVEL
from regionlens.core.reporting import breakdown
from regionlens.core.reporting.rankings import RankedRegions
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result

from . import style
from .style import Panel, Trace, axis, figure, line, rule, texts


def modality_panels(result: Result[AnalysisSummary]) -> list[Panel]:
    caption = "In the same folds, with 95% intervals. The dotted line is chance."
    return [
        Panel("Each modality alone", caption, _forest(result.summary, breakdown.modality_set(result))),
        *(_weights(result, name) for name in breakdown.weight_readouts(result.summary)[:1]),
        *(_matrix(result, column, legend) for column, legend in breakdown.matrix_legends(result).items()),
    ]


def subgroup_panels(result: Result[AnalysisSummary]) -> dict[str, Panel]:
    """By column."""
    panels = {}
    for column, scores in breakdown.subgroup_sets(result).items():
        caption = (
            "The same held-out predictions, scored within each value, with 95% intervals and the number of samples. A "
            f"model that only recognised the {column} would be at chance (dotted) in each, however high its pooled "
            "score."
        )
        panels[column] = Panel(f"The score in each {column}", caption, _forest(result.summary, scores), wide=True)
    return panels


def _weights(result: Result[AnalysisSummary], readout: str) -> Panel:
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


def _matrix(result: Result[AnalysisSummary], column: str, legend: str) -> Panel:
    values, supported = breakdown.region_by_modality(result, column)
    scale = {"colorscale": style.WARM, "zmin": 0, "zmax": float(values.max(axis=None))}
    trace = style.matrix(_cells(values), values.columns, values.index, legend, None, **scale)
    trace |= {"text": np.where(supported, "✓", "").tolist(), "texttemplate": "%{text}"}
    caption = f"The first {len(values)} regions. ✓ is supported at a family-wise p ≤ {LEVEL:g} over all modalities."
    plot = figure([trace], style.categories("Modality"), style.categories(autorange="reversed"), 90 + 18 * len(values))
    return Panel(f"{legend.removesuffix(', %')}, by modality", caption, plot)


def _cells(values: pd.DataFrame) -> list[list[float | None]]:
    return list(values.astype(object).where(values.notna(), None).to_numpy().tolist())


def _points(points: Floats, labels: list[str], title: str, index: int, count: int) -> Trace:
    """From (places, 3) scores with their intervals. The last place is the whole."""
    scores, low, high = points.T
    errors = {"array": (high - scores).tolist(), "arrayminus": (scores - low).tolist(), "thickness": 1, "width": 0}
    return line(
        (np.arange(len(points)) + 0.5 * ((index + 0.5) / count - 0.5)).tolist(),
        scores.tolist(),
        title,
        index,
        mode="markers",
        marker={"size": [8] * (len(points) - 1) + [13], "symbol": ["circle"] * (len(points) - 1) + ["diamond"]},
        error_y={"type": "data", "color": style.colour(index), **errors},
        text=texts(labels),
        hovertemplate="%{text}: %{y:.3f}<extra></extra>",
    )


def _forest(summary: AnalysisSummary, scores: breakdown.ScoreSet) -> style.Figure:
    method, labels = next(iter(summary.methods.values())), scores.labels
    traces = [
        _points(own, labels, title, index, len(scores.points))
        for index, (title, own) in enumerate(scores.points.items())
    ]
    x = axis(tickvals=list(range(len(labels))), ticktext=texts(labels), showgrid=False, range=[-0.5, len(labels) - 0.5])
    y = axis(method.score_title.capitalize(), tickformat=method.tick_format)
    legend = {"orientation": "h", "y": 1, "yanchor": "bottom"}
    return figure(traces, x, y, shapes=[rule(y=(method.chance, method.chance))], showlegend=True, legend=legend)
