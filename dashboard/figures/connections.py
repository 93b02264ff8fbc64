"""Draws a connectome's charts with Plotly."""

import base64
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from plotly.colors import sample_colorscale

from regionlens.core.base.arrays import Floats
from regionlens.core.results.tables import PLACE_COLUMNS

from ..charts.connections import ConnectionChart
from . import style
from .style import Figure, Trace, axis, figure, text, texts

_MIDLINE_MM = 2  # a region so near it shows on both sides
_SCALE = [[0, "#08519c"], [0.2, "#3f92c5"], [0.5, "#f7f7f7"], [0.8, "#ec6a2b"], [1, "#a3280c"]]


class _View(NamedTuple):
    """One projection of the brain, and where it lies on the sheet."""

    direction: str  # as nilearn names it
    title: str
    axes: Floats  # (3, 2) from MNI's x, y and z to the sheet's right and up
    origin: tuple[float, float]
    side: int  # the sign of x in the regions that it shows, or 0 for all

    def project(self, places: Floats) -> Floats:
        return np.asarray(places @ self.axes + self.origin)

    def shows(self, places: Floats) -> Any:
        return self.side * places[..., 0] >= -_MIDLINE_MM


_VIEWS = (
    _View("l", "Left", np.array([[0, 0], [-1, 0], [0, 1]]), (-190, -20), -1),
    _View("z", "From above", np.array([[1, 0], [0, 1], [0, 0]]), (0, 0), 0),
    _View("r", "Right", np.array([[0, 0], [1, 0], [0, 1]]), (190, -20), 1),
)


def brain_figure(chart: ConnectionChart, chosen: str | None = None) -> Figure:
    """Draw lines between dots in three views. A dot's `customdata` is its region's code, for clicks."""
    traces = [_outline_trace(), *_line_traces(chart), *(_node_trace(chart, view, chosen) for view in _VIEWS)]
    key = {"colorscale": _SCALE, "cmin": -chart.largest, "cmax": chart.largest, "color": [0], "showscale": True}
    key["colorbar"] = style.colour_bar(text(chart.value_name), len=0.8)
    traces.append({"type": "scatter", "mode": "markers", "x": [None], "y": [None], "marker": key})
    titles = [
        {"x": view.project(np.array([0, -17, 0]))[0], "y": -118, "text": view.title, "showarrow": False}
        for view in _VIEWS
    ]
    x = axis(visible=False, range=[-270, 270], constrain="domain")
    y = axis(visible=False, range=[-126, 78], scaleanchor="x", constrain="domain")
    return figure(traces, x, y, 400, showlegend=False, annotations=titles)


def matrix_figure(chart: ConnectionChart) -> Figure:
    """Draw the matrix, with a line between networks. The layout's `meta` has each row's region, for clicks."""
    values, blocks, names = chart.halved_matrix.astype("<f4"), chart.blocks, chart.nodes["name"]
    cells = {"dtype": "f4", "bdata": base64.b64encode(values.tobytes()).decode(), "shape": f"{len(names)},{len(names)}"}
    scale = {"colorscale": _SCALE, "zmin": -chart.largest, "zmax": chart.largest, "xgap": 0, "ygap": 0}
    trace = style.matrix(cells, names, names, text(chart.value_name), None, **scale)
    ticks = {"tickvals": ((blocks["start"] + blocks["stop"] - 1) // 2).tolist(), "ticktext": texts(blocks.index)}
    frame = {"showline": True, "mirror": True, "constrain": "domain", **ticks}
    borders = [
        rule | {"line": {"color": style.MUTED, "width": 0.6}}
        for edge in (blocks["stop"].iloc[:-1] - 0.5).tolist()
        for rule in (style.rule(x=(edge, edge)), style.rule(y=(edge, edge)))
    ]
    x, y = style.categories(**frame), style.categories(autorange="reversed", scaleanchor="x", **frame)
    return figure([trace], x, y, 500, shapes=borders, meta={"regions": chart.nodes.index.tolist()})


def _line_traces(chart: ConnectionChart) -> list[Trace]:
    """Make a trace for each connection, with the strongest on top."""
    connections, traces = chart.connections.iloc[::-1], []
    places = chart.nodes[list(PLACE_COLUMNS)]
    ends = np.stack([places.loc[connections[end]].to_numpy(float) for end in ("region_a", "region_b")], axis=1)
    colours = sample_colorscale(_SCALE, (0.5 + connections["t"] / chart.largest / 2).tolist())
    for pair, colour, is_supported in zip(ends, colours, connections["supported"], strict=True):
        x, y = _joined([view.project(pair) for view in _VIEWS if view.shows(pair).all()])
        line = {"color": colour, "width": 1.8, "dash": "solid" if is_supported else "dot"}
        traces.append({"type": "scatter", "mode": "lines", "x": x, "y": y, "line": line, "hoverinfo": "skip"})
    return traces


def _node_trace(chart: ConnectionChart, view: _View, chosen: str | None) -> Trace:
    nodes: pd.DataFrame = chart.nodes.assign(degree=chart.degrees)
    nodes = nodes[view.shows(nodes[list(PLACE_COLUMNS)].to_numpy(float))]
    x, y = view.project(nodes[list(PLACE_COLUMNS)].to_numpy(float)).T
    is_chosen = (nodes.index == chosen) | (nodes["network"] == chosen)
    colours = np.select([is_chosen, nodes["degree"] > 0], ["#00857a", style.INK], style.GREY)
    return {
        "type": "scatter",
        "mode": "markers",
        "x": x.tolist(),
        "y": y.tolist(),
        "marker": {"size": (4 + 2 * np.sqrt(nodes["degree"].clip(upper=30))).tolist(), "color": colours.tolist()},
        "text": texts(nodes["name"]),
        "customdata": nodes.index.tolist(),
        "hovertemplate": "%{text}<extra></extra>",
    }


@cache
def _outline_trace() -> Trace:
    """Trace the outlines of nilearn's glass brain, in every view."""
    from matplotlib.figure import Figure as Sheet  # slow to start, as nilearn is
    from nilearn import plotting

    display, curves = plotting.plot_glass_brain(None, display_mode="lzr", figure=Sheet(), annotate=False), []
    for view in _VIEWS:
        mirror = view.axes.sum(axis=0)  # nilearn turns its axes round for the left view, and not the points
        for patch in display.axes[view.direction].ax.patches:
            to_mm = patch.get_transform() - patch.axes.transData
            curves += [mirror * curve + view.origin for curve in patch.get_path().to_polygons(to_mm, closed_only=False)]
    x, y = _joined(curves)
    line = {"color": "#c5ced6", "width": 1, "shape": "spline"}
    return {"type": "scatter", "mode": "lines", "x": x, "y": y, "line": line, "hoverinfo": "skip"}


def _joined(curves: list[Floats]) -> tuple[list[float | None], list[float | None]]:
    """List the x and the y of curves of shape (points, 2), with a gap after each."""
    points = [point for curve in curves for point in [*curve.round(1).tolist(), (None, None)]]
    return [x for x, _ in points], [y for _, y in points]
