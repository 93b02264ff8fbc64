"""The figures on networks and on a connectome's connections. nilearn draws the brain and the matrix."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from regionlens.core.reporting.evidence import Strength, rank_by_evidence
from regionlens.core.reporting.network_wording import networks_sentence
from regionlens.core.results.network_files import by_network
from regionlens.core.results.result import Result
from regionlens.core.results.tables import PLACE_COLUMNS

from ..charts import connections as charts
from ..figures.style import GREY, INK, MUTED
from .brain_map import SIGNED, Scale, colour_bar
from .charts import COLOUR_KEY, ranked_bars
from .figure import Box, PaperFigure, new_figure
from .render import caption_of, class_matrix_figure


def network_figures(result: Result[Any]) -> Iterator[PaperFigure]:
    """Yield those of an analysis or a group."""
    if sentence := networks_sentence(result):
        rows = rank_by_evidence(by_network(result).regions)
        strength = Strength.of(rows, result.summary.classes)
        caption = f"Each network was tested as one region. {sentence} {COLOUR_KEY}"
        yield PaperFigure("networks", caption, partial(ranked_bars, rows, rows["strength"], strength.title))
    if not charts.has_tested_connections(result):
        return
    on_brain, matrix = charts.on_brain(result), charts.as_matrix(result)
    if on_brain and len(on_brain.connections):
        yield PaperFigure("connections", caption_of([on_brain], on_brain.title), partial(_draw_on_brain, on_brain))
    yield PaperFigure("connection_matrix", caption_of([matrix], matrix.title), partial(_draw_matrix, matrix))
    if pairs := charts.pair_matrices(result):
        yield class_matrix_figure("network_pairs", pairs, pairs[0].title)


def _draw_on_brain(chart: charts.ConnectionChart) -> Figure:
    from nilearn import plotting  # slow to start

    figure = new_figure(2.9, arranged=False)
    degrees = chart.degrees.to_numpy()
    display = plotting.plot_connectome(
        np.nan_to_num(chart.matrix),
        chart.nodes[list(PLACE_COLUMNS)].to_numpy(float),
        node_color=np.where(degrees > 0, INK, GREY),
        node_size=2 + 3 * degrees.clip(max=20),
        edge_cmap=SIGNED,
        edge_vmin=-chart.largest,
        edge_vmax=chart.largest,
        edge_kwargs={"linewidth": 0.9},
        node_kwargs={"linewidths": 0},
        display_mode="lzr",
        figure=figure,
        axes=(0.01, 0.2, 0.98, 0.79),
        annotate=False,
        colorbar=False,
    )
    display.annotate(size=8)
    colour_bar(figure, Box(0.33, 0.14, 0.34, 0.03), Scale(chart.value_name, SIGNED, -chart.largest, chart.largest))
    return figure


def _draw_matrix(chart: charts.ConnectionChart) -> Figure:
    from nilearn import plotting  # slow to start

    figure = new_figure(4.6, width=5.4)
    axes, blocks = figure.subplots(), chart.blocks
    limits = {"vmin": -chart.largest, "vmax": chart.largest}
    cells = plotting.plot_matrix(np.nan_to_num(chart.halved_matrix), axes=axes, cmap=SIGNED, colorbar=False, **limits)
    centres = (blocks["start"] + blocks["stop"] - 1) / 2
    axes.set_xticks(centres, blocks.index, rotation=45, ha="right", rotation_mode="anchor", size=7)
    axes.set_yticks(centres, blocks.index, size=7)
    for edge in blocks["stop"].iloc[:-1] - 0.5:
        axes.axhline(edge, color=MUTED, linewidth=0.4)
        axes.axvline(edge, color=MUTED, linewidth=0.4)
    axes.spines[:].set_visible(True)
    figure.colorbar(cells, label=chart.value_name, shrink=0.6)
    return figure
