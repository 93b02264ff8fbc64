"""Charts of a result by modality and by site."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from regionlens.core.evidence import LEVEL
from regionlens.core.reporting import breakdown
from regionlens.core.reporting.breakdown import ScoreSet
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result

from ..figures.style import MUTED, colour
from .brains import WARM_FROM_ZERO
from .figure import PaperFigure, new_figure


def breakdown_plates(result: Result[AnalysisSummary]) -> Iterator[PaperFigure]:
    summary, sentences = result.summary, breakdown.subgroup_sentences(result.summary)
    for column, scores in breakdown.subgroup_sets(result).items():
        caption = (
            f"The held-out score within each {column}, with 95% intervals and the number of samples. The dotted line "
            "is chance."
        )
        name = re.sub(r"\W+", "-", column)
        yield PaperFigure(
            f"scores_by_{name}", f"{caption} {sentences.get(column, '')}", partial(_forest, summary, scores)
        )
    if not summary.modalities:
        return
    caption = (
        "The held-out score of each modality alone and of all together, with 95% intervals. The dotted line is chance."
    )
    caption = " ".join([caption, *breakdown.modality_sentences(result)])
    yield PaperFigure("modalities", caption, partial(_forest, summary, breakdown.modality_set(result)))
    for column, legend in breakdown.matrix_legends(result).items():
        values, supported = breakdown.region_by_modality(result, column)
        caption = (
            f"{legend}, for the first {len(values)} regions in each modality. A dot marks a family-wise p ≤ {LEVEL:g} "
            "over all modalities, and grey a region that the modality lacks."
        )
        yield PaperFigure(f"{column}_by_modality", caption, partial(_matrix, values, supported, legend))


def _forest(summary: AnalysisSummary, scores: ScoreSet) -> Figure:
    figure = new_figure(1.1 + 0.11 * (1 + len(scores.points)) * len(scores.labels), width=4.8)
    axes, places = figure.subplots(), np.arange(len(scores.labels))
    for index, (title, points) in enumerate(scores.points.items()):
        rows = places + 0.6 * ((index + 0.5) / len(scores.points) - 0.5)
        axes.hlines(rows, points[:, 1], points[:, 2], colour(index), linewidth=0.8)
        axes.plot(points[:-1, 0], rows[:-1], "o", color=colour(index), markersize=3.5, label=title)
        axes.plot(points[-1, 0], rows[-1], "D", color=colour(index), markersize=5)
    method = next(iter(summary.methods.values()))
    axes.axvline(method.chance, color=MUTED, linestyle=":", linewidth=1, label="Chance")
    axes.set_yticks(places, scores.labels, size=7)
    axes.set(xlabel=f"{method.score_title.capitalize()}, with 95% interval", ylim=(len(places) - 0.4, -0.6))
    if summary.classes:
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside upper right", ncols=4)
    return figure


def _matrix(values: pd.DataFrame, supported: pd.DataFrame, legend: str) -> Figure:
    figure = new_figure(1 + 0.17 * max(len(values), 5), width=min(4 + 0.5 * values.shape[1], 7.1))
    axes = figure.subplots()
    cells = axes.pcolormesh(
        values, cmap=WARM_FROM_ZERO.with_extremes(bad="#d3dae1"), vmin=0, edgecolors="white", linewidth=0.4
    )
    rows, columns = np.nonzero(supported.to_numpy())
    axes.plot(
        columns + 0.5, rows + 0.5, "o", color="black", markeredgecolor="white", markersize=3.5, markeredgewidth=0.5
    )
    axes.set_xticks(np.arange(values.shape[1]) + 0.5, values.columns, rotation=45, ha="right", size=7)
    axes.set_yticks(np.arange(len(values)) + 0.5, values.index, size=7)
    axes.set(xlabel="Modality (dots: supported)", ylim=(len(values), 0))
    figure.colorbar(cells, label=legend)
    return figure
