"""Draws the charts of dashboard/charts with Plotly, for pages and reports."""

import numpy as np

from ..charts.chart import ClassMatrix, IntervalChart, MarkedMatrix, PredictionChart, RegionScatter, RocChart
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


def class_matrix_panel(chart: ClassMatrix) -> Panel:
    values = chart.values
    cells = values.astype(object).where(values.notna(), None).to_numpy().tolist()
    # Plotly ignores one end of a colour scale unless it has the other too.
    trace = style.matrix(cells, values.columns, values.index, chart.value_name, None, zmin=0, zmax=chart.largest)
    trace |= {"text": chart.cells, "texttemplate": "%{text}"}
    x, y = style.categories(chart.column_name), style.categories(chart.row_name, autorange="reversed")
    return Panel(
        chart.title,
        chart.caption,
        figure([trace], x, y, max(320, 120 + 32 * min(len(values), 8), 120 + 18 * len(values))),
    )


def scatter_panel(chart: RegionScatter) -> Panel:
    """Draw each case in its colour. A point's `customdata` is its region's code, for clicks."""
    traces = []
    for case, colour, symbol in zip(chart.cases, style.CASE_COLOURS, ("circle", "square", "diamond", "x"), strict=True):
        rows = chart.points[chart.points["case"] == case]
        shown = rows.where(rows["low"] > 0)  # only an interval that clears 0 is drawn
        errors = {"array": (shown["high"] - shown["y"]).fillna(0).tolist(), "thickness": 1, "width": 0, "color": colour}
        points = line(
            rows["x"],
            rows["y"],
            f"{case.capitalize()} ({len(rows)})",
            mode="markers",
            marker={"size": 8, "color": colour, "symbol": symbol, "opacity": 0.8},
            error_y={"type": "data", **errors},
            text=texts(rows["name"]),
            customdata=rows["region"].tolist(),
            hovertemplate="%{text}: holds %{x:.2f}, %{y:.3~g} lost<extra></extra>",
        )
        traces.append(points if len(rows) else points | {"x": [None], "y": [None]})  # the key names every case
    names = [
        {"x": row.x, "y": row.y, "text": text(row.name), "showarrow": False, "font": {"size": 11}}
        | ({"xanchor": "right", "xshift": -6} if chart.is_on_right(row.x) else {"xanchor": "left", "xshift": 6})
        for row in chart.named.itertuples()
    ]
    legend = {"orientation": "h", "y": 1, "yanchor": "bottom"}
    x, y = axis(chart.x_name), axis(chart.y_name)
    plot = figure(traces, x, y, 420, shapes=[rule(y=(0, 0))], annotations=names, showlegend=True, legend=legend)
    return Panel(chart.title, chart.caption, plot, wide=True)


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
