"""Draws the charts of dashboard/charts with matplotlib, as figures for a paper."""

import textwrap
from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ..charts.chart import Chart, ClassMatrix, IntervalChart, MarkedMatrix, PredictionChart, RegionScatter, RocChart
from ..figures.style import BLUES, CASE_COLOURS, INK, MUTED, RULE, colour
from .brain_map import WARM_FROM_ZERO
from .figure import WIDTH, PaperFigure, new_figure


def interval_figure(name: str, chart: IntervalChart) -> PaperFigure:
    return PaperFigure(name, caption_of([chart], chart.title), partial(_draw_intervals, chart))


def matrix_figure(name: str, chart: MarkedMatrix) -> PaperFigure:
    return PaperFigure(name, caption_of([chart], chart.title), partial(_draw_matrix, chart))


def roc_figure(name: str, panes: Sequence[RocChart], title: str) -> PaperFigure:
    return PaperFigure(name, caption_of(panes, title), partial(_draw_roc, panes))


def prediction_figure(name: str, panes: Sequence[PredictionChart], title: str) -> PaperFigure:
    return PaperFigure(name, caption_of(panes, title), partial(_draw_predictions, panes))


def class_matrix_figure(name: str, panes: Sequence[ClassMatrix], title: str) -> PaperFigure:
    return PaperFigure(name, caption_of(panes, title), partial(_draw_class_matrices, panes))


def scatter_figure(name: str, chart: RegionScatter) -> PaperFigure:
    return PaperFigure(name, caption_of([chart], chart.title), partial(_draw_scatter, chart))


def caption_of(panes: Sequence[Chart], title: str) -> str:
    """Write a caption that stands alone: the title, how to read the panes, and what each shows."""
    sentences = [title if title.endswith((".", "?")) else f"{title}.", panes[0].caption]
    return " ".join(sentences + [pane.finding for pane in panes if pane.finding])


def _draw_intervals(chart: IntervalChart) -> Figure:
    figure = new_figure(1.1 + 0.11 * (1 + len(chart.points)) * len(chart.labels), width=4.8)
    axes = figure.subplots()
    for index, (method, points) in enumerate(chart.points.items()):
        rows = chart.positions(index)
        scores, low, high = points.T
        axes.hlines(rows, low, high, colour(index), linewidth=0.8)
        axes.plot(scores[:-1], rows[:-1], "o", color=colour(index), markersize=3.5, label=method)
        axes.plot(scores[-1], rows[-1], "D", color=colour(index), markersize=5)
    axes.axvline(chart.chance, color=MUTED, linestyle=":", linewidth=1, label="Chance")
    axes.set_yticks(range(len(chart.labels)), chart.labels, size=7)
    axes.set(xlabel=f"{chart.score_name}, with 95% interval", ylabel=chart.part_name)
    axes.set_ylim(len(chart.labels) - 0.4, -0.6)
    if chart.in_percent:
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside upper right", ncols=4)
    return figure


def _draw_matrix(chart: MarkedMatrix) -> Figure:
    n_rows, n_columns = chart.values.shape
    figure = new_figure(1.2 + 0.17 * max(n_rows, 5), width=min(4 + 0.5 * n_columns, WIDTH))
    axes = figure.subplots()
    cells = axes.pcolormesh(chart.values, cmap=WARM_FROM_ZERO, vmin=0, edgecolors="white", linewidth=0.4)
    rows, columns = np.nonzero(chart.is_marked.to_numpy())
    axes.plot(columns + 0.5, rows + 0.5, "ko", markeredgecolor="white", markersize=3.5, markeredgewidth=0.5)
    axes.set_xticks(np.arange(n_columns) + 0.5, chart.values.columns, rotation=90, size=7)
    axes.set_yticks(np.arange(n_rows) + 0.5, chart.values.index, size=7)
    axes.set(xlabel=chart.column_name, ylim=(n_rows, 0))
    figure.colorbar(cells, label=chart.value_name)
    return figure


def _draw_class_matrices(panes: Sequence[ClassMatrix]) -> Figure:
    figure, all_axes = _square_panes(panes, title_width=24)
    colours = LinearSegmentedColormap.from_list("blues", BLUES)
    for axes, chart in zip(all_axes, panes, strict=True):
        values, places = chart.values.to_numpy(float), np.arange(len(chart.values))
        cells = axes.imshow(values, colours, vmin=0, vmax=chart.largest)
        for (row, column), cell in np.ndenumerate(np.array(chart.cells)):
            ink = "white" if values[row, column] > 0.55 * chart.largest else INK
            axes.text(column, row, cell, ha="center", va="center", color=ink, size=min(7, 38 / len(places) + 0.5))
        axes.set_xticks(places, chart.values.columns, rotation=45, ha="right", rotation_mode="anchor", size=7)
        axes.set_yticks(places, chart.values.index, size=7)
        axes.set(xlabel=chart.column_name, ylabel=chart.row_name)
        axes.spines[:].set_visible(False)
        figure.colorbar(cells, cax=axes.inset_axes((1.05, 0, 0.05, 1)), label=chart.value_name)
    return figure


def _draw_scatter(chart: RegionScatter) -> Figure:
    figure = new_figure(3.8, width=5.6)
    axes = figure.subplots()
    for case, case_colour, marker in zip(chart.cases, CASE_COLOURS, "osDx", strict=True):
        rows = chart.points[chart.points["case"] == case]
        clear = rows[rows["low"] > 0]
        axes.vlines(clear["x"], clear["low"], clear["high"], case_colour, linewidth=0.8)
        label = f"{case.capitalize()} ({len(rows)})"
        axes.plot(rows["x"], rows["y"], marker, color=case_colour, markersize=3.5, alpha=0.8, label=label)
    for row in chart.named.itertuples():
        shift, side = (-5, "right") if chart.is_on_right(row.x) else (5, "left")
        axes.annotate(row.name, (row.x, row.y), (shift, 0), textcoords="offset points", ha=side, va="center", size=7)
    axes.axhline(0, color=MUTED, linestyle=":", linewidth=1)
    axes.set(xlabel=chart.x_name, ylabel=chart.y_name)
    figure.legend(loc="outside upper center", ncols=4, columnspacing=0.8, handletextpad=0.1, fontsize=7)
    return figure


def _draw_roc(panes: Sequence[RocChart]) -> Figure:
    figure, all_axes = _square_panes(panes)
    for axes, chart in zip(all_axes, panes, strict=True):
        for index, curve in enumerate(chart.curves):
            if curve.band:
                axes.fill_between(curve.false_alarms, *curve.band, color=colour(index), alpha=0.13, linewidth=0)
            # The space keeps a class whose name starts with _ in the legend.
            axes.plot(curve.false_alarms, curve.hits, color=colour(index), label=f" {curve.label}")
        axes.plot([0, 1], [0, 1], ":", color=MUTED, linewidth=1, label=" Chance")
        axes.set(xlabel="False-alarm rate", ylabel="Hit rate", xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), aspect="equal")
        axes.grid(color=RULE, linewidth=0.5)
        axes.legend(loc="lower right", fontsize=7)
    return figure


def _draw_predictions(panes: Sequence[PredictionChart]) -> Figure:
    figure, all_axes = _square_panes(panes)
    for axes, chart in zip(all_axes, panes, strict=True):
        axes.plot(chart.diagonal, chart.diagonal, ":", color=MUTED, linewidth=1)
        is_crowded = len(chart.true) > 5000
        axes.scatter(chart.true, chart.predicted, 12, colour(0), alpha=0.6, linewidths=0, rasterized=is_crowded)
        axes.set(xlabel=chart.true_name, ylabel=chart.predicted_name)
    return figure


def _square_panes(panes: Sequence[Chart], title_width: int = 40) -> tuple[Figure, list[Axes]]:
    """Make a figure with axes for each chart, two to a row. Several are named."""
    n_columns, n_rows = min(len(panes), 2), (len(panes) + 1) // 2
    figure = new_figure(n_rows * WIDTH / 2, width=n_columns * WIDTH / 2)
    all_axes = [figure.add_subplot(n_rows, n_columns, place + 1) for place in range(len(panes))]
    for axes, chart in zip(all_axes, panes if len(panes) > 1 else (), strict=False):
        axes.set_title(textwrap.fill(chart.title, title_width), loc="left", size=8)
    return figure, all_axes
