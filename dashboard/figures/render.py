"""Draws the charts of dashboard/charts with Plotly, for pages and reports."""

import numpy as np

from ..charts.chart import IntervalChart, MarkedMatrix, PredictionChart, RocChart
from . import style
from .style import Panel, axis, figure, line, rule, text, texts


def interval_panel(chart: IntervalChart, wide: bool = True) -> Panel:
    """Draw the parts as circles and the whole as a diamond. A mark's `customdata` is its label, for clicks."""
    n_parts, traces = len(chart.labels) - 1, []
    for index, (method, points) in enumerate(chart.points.items()):
        scores, low, high = points.T
        errors = {"array": (high - scores).tolist(), "arrayminus": (scores - low).tolist(), "thickness": 1, "width": 0}
        marks = line(
            chart.positions(index).tolist(),
            scores.tolist(),
            method,
            index,
            mode="markers",
            marker={"size": [8] * n_parts + [13], "symbol": ["circle"] * n_parts + ["diamond"]},
            error_y={"type": "data", "color": style.colour(index), **errors},
            customdata=chart.labels,
            text=texts(chart.labels),
            hovertemplate=f"%{{text}}: %{{y:{'.1%' if chart.in_percent else '.2f'}}}<extra></extra>",
        )
        traces.append(marks)
    ticks = list(range(len(chart.labels)))
    x = axis(chart.part_name, tickvals=ticks, ticktext=texts(chart.labels), showgrid=False, range=[-0.5, n_parts + 0.5])
    y = axis(chart.score_name, tickformat=".0%" if chart.in_percent else "")
    legend = {"orientation": "h", "y": 1, "yanchor": "bottom"}
    plot = figure(traces, x, y, shapes=[rule(y=(chart.chance, chart.chance))], showlegend=True, legend=legend)
    return Panel(chart.title, chart.caption, plot, wide)


def matrix_panel(chart: MarkedMatrix, wide: bool = True) -> Panel:
    """Draw the heat map. A cell's `customdata` is its column's name, for clicks."""
    values = chart.values
    cells = values.astype(object).where(values.notna(), None).to_numpy().tolist()
    scale = {"colorscale": style.WARM, "zmin": 0, "zmax": float(values.max(axis=None))}
    rows = list(range(len(values)))  # by number, since two regions may share a name
    trace = style.matrix(cells, values.columns, [], text(chart.value_name), None, **scale) | {
        "y": rows,
        "customdata": [list(values.columns)] * len(values),
        "text": np.where(chart.is_marked, "●", "").tolist(),
        "texttemplate": "%{text}",
        "textfont": {"size": 8},
        "hovertemplate": "%{x}: %{z:.1f}<extra></extra>",
    }
    y = axis("Region", tickvals=rows, ticktext=texts(values.index), autorange="reversed", showgrid=False)
    plot = figure([trace], style.categories(chart.column_name), y, 110 + 17 * max(len(values), 5))
    return Panel(chart.title, chart.caption, plot, wide)


def roc_panel(chart: RocChart, height: int = 320) -> Panel:
    traces = []
    for index, curve in enumerate(chart.curves):
        if curve.band:
            traces.append(style.band(curve.false_alarms, *curve.band, index, legendgroup=str(index)))
        traces.append(line(curve.false_alarms, curve.hits, curve.label, index, legendgroup=str(index)))
    fits_inside = len(chart.curves) == 1 or any(curve.band for curve in chart.curves)
    legend = {"x": 1, "y": 0.02, "xanchor": "right"} if fits_inside else {"font": {"size": 11}}
    return Panel(chart.title, chart.caption, style.roc_figure(traces, height, legend=legend))


def prediction_panel(chart: PredictionChart) -> Panel:
    points = line(chart.true, chart.predicted, "", mode="markers", marker={"size": 7, "opacity": 0.7})
    points["text"] = texts(chart.samples)
    points["hovertemplate"] = "%{text}: true %{x:.4g}, predicted %{y:.4g}<extra></extra>"
    x, y = axis(text(chart.true_name)), axis(text(chart.predicted_name))
    plot = figure([points], x, y, shapes=[rule(chart.diagonal, chart.diagonal)])
    return Panel(chart.title, f"{chart.caption} {chart.finding}", plot)
