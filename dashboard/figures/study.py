"""The synthetic voxel study."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from regionlens.core.base.arrays import Floats
from regionlens.core.reporting.rankings import map_correlations
from regionlens.core.results.result import Result
from regionlens.core.simulation.summaries import StudySummary
from regionlens.core.simulation.voxel_study import FALSE_ALARM_RATE

from . import style
from .stability import overlap_figure
from .style import Panel, axis, figure, line, rule


def missed_panel(result: Result[StudySummary], titles: dict[str, str]) -> Panel:
    """Plot each readout's hit rate against the size of a voxel's true value. `titles` are the readouts', by name."""
    hits = result.table("hits_by_value")
    plot = figure(
        _readout_lines(hits, "size", "hits", titles),
        axis("Size of the voxel's characteristic value"),
        axis("Hit rate", range=[0, 1.02]),
        340,
    )
    caption = (
        f"The share of coding voxels found at {FALSE_ALARM_RATE:.0%} false alarms. A voxel whose value is near 0 "
        "looks like noise to any readout."
    )
    return Panel("Which voxels are missed", caption, plot)


def sweep_panels(result: Result[StudySummary]) -> list[Panel]:
    swept = result.summary.settings.sweep
    if not swept:
        return []
    setting, usual = swept.replace("_", " "), getattr(result.summary.settings, swept)
    means = result.table("sweep").groupby(["readout", "value"], as_index=False)["auc"].mean()
    lines = _readout_lines(means, "value", "auc", result.summary.readouts)
    plot = figure(
        lines, axis(setting.capitalize()), axis("AUC against all other voxels"), 340, shapes=[rule(y=(0.5, 0.5))]
    )
    caption = f"The mean over repeats. The dotted line is chance. Everything below is for {setting} = {usual:g}."
    return [Panel(f"The sweep: AUC against {setting}", caption, plot, wide=True)]


def maps_panel(result: Result[StudySummary], titles: dict[str, str]) -> Panel:
    """Plot the truth above each readout's scores, in the first repeat."""
    rows = {"value": "The truth", **titles}
    traces, axes, labels = [], {}, []
    for index, (name, title) in enumerate(rows.items()):
        scores = _score_matrices(result, name)[0]
        scale = np.quantile(np.abs(scores), 0.995) or 1
        shares = (scores / scale).clip(-1, 1).round(3)
        trace = style.matrix(
            shares.tolist(), [], [], "Share of the map's largest value", None, colorscale=style.SIGNED, zmin=-1, zmax=1
        )
        suffix = "" if index == 0 else str(index + 1)  # Plotly's axes are y, y2, y3 and so on
        top = 1 - index / len(rows) - 0.05
        trace |= {"x": list(range(1, scores.shape[1] + 1)), "y": list(range(1, len(scores) + 1)), "xgap": 0, "ygap": 0}
        traces.append(trace | {"yaxis": f"y{suffix}", "showscale": index == 0})
        domain = [max(top - 1 / len(rows) + 0.06, 0), top]
        axes[f"yaxis{suffix}"] = axis(
            "Category", domain=domain, autorange="reversed", showgrid=False, tickvals=[1, len(scores)]
        )
        place = {"xref": "paper", "yref": "paper", "x": 0, "y": top, "xanchor": "left", "yanchor": "bottom"}
        labels.append({"text": f"<b>{title}</b>", "showarrow": False, **place})
    plot = figure(
        traces,
        axis("Voxel", showgrid=False, anchor=f"y{len(rows)}"),
        axes.pop("yaxis"),
        440,
        annotations=labels,
        **axes,
    )
    caption = (
        "One simulated data set. Each category has its own block of voxels. A good readout marks those blocks, and "
        "nothing else."
    )
    return Panel("The truth, and what each readout sees", caption, plot)


def overlap_panels(result: Result[StudySummary], titles: dict[str, str]) -> list[Panel]:
    """Plot the correlations between the categories' maps, averaged over repeats, for the truth and each readout."""
    panels = []
    for name, title in {"codes": "The truth", **titles}.items():
        mean = np.mean([map_correlations(values) for values in _score_matrices(result, name)], axis=0)
        square = overlap_figure(mean, [str(i + 1) for i in range(len(mean))], "Category", 230)
        square["data"][0] |= {"showscale": False, "textfont": {"size": 9}}
        off_diagonal = mean[~np.eye(len(mean), dtype=bool)]
        panels.append(Panel(f"{title}: {off_diagonal.mean():z.2f}", "", square))
    return panels


class ThresholdFigures(NamedTuple):
    """What the page needs to move a threshold through one readout's scores. assets/callbacks.js does the moving."""

    histograms: style.Figure  # of the coding pairs' scores, and of the others'
    curve: style.Figure  # the pooled ROC
    steps: dict[str, list[float]]  # the slider's thresholds, the rates at each, and the two counts of pairs


def threshold_figures(result: Result[StudySummary], name: str) -> ThresholdFigures:
    table = result.table("scores")
    coding = np.sort(table.loc[table["codes"] == 1, name].to_numpy(float))
    other = np.sort(table.loc[table["codes"] == 0, name].to_numpy(float))
    # The two kinds of pair count equally, so that the slider resolves both distributions.
    balanced = np.concatenate([np.quantile(scores, np.linspace(0, 1, 500)) for scores in (coding, other)])
    cuts = np.quantile(balanced, np.linspace(0, 1, 101), method="nearest")
    hits = 1 - np.searchsorted(coding, cuts, side="right") / len(coding)
    false_alarms = 1 - np.searchsorted(other, cuts, side="right") / len(other)
    curve = style.roc_figure([line([1, *false_alarms], [1, *hits], "ROC")], 320)
    curve["layout"]["showlegend"] = False
    steps = {
        "cuts": cuts.tolist(),
        "hits": hits.tolist(),
        "falseAlarms": false_alarms.tolist(),
        "sizes": [len(coding), len(other)],
    }
    return ThresholdFigures(_score_histograms(coding, other, _bin_edges(table[name])), curve, steps)


def _bin_edges(scores: pd.Series) -> Floats:
    """Make about 50 bins that leave out the extremes. Counts of errors get bins that lie around whole numbers."""
    low, high = np.quantile(scores, [0.002, 0.998])
    if (scores % 1 == 0).all():
        width = max(1, (high - low) // 50)
        return np.asarray(np.arange(np.floor(low), np.ceil(high) + 2, width) - 0.5)
    return np.asarray(np.linspace(low, high if high > low else low + 1, 51))


def _score_histograms(coding: Floats, other: Floats, edges: Floats) -> style.Figure:
    def bars(scores: Floats, name: str, colour: str) -> style.Trace:
        counts, _ = np.histogram(scores.clip(edges[0], edges[-1]), edges)
        return {
            "type": "bar",
            "name": name,
            "x": ((edges[:-1] + edges[1:]) / 2).tolist(),
            "opacity": 0.65,
            "y": (counts / len(scores)).tolist(),
            "marker": {"color": colour},
        }

    return figure(
        [bars(other, "Does not code the category", style.GREY), bars(coding, "Codes it", style.BLUE)],
        axis("Score", range=[edges[0], edges[-1]]),
        axis("Share of pairs", tickformat=".0%"),
        barmode="overlay",
        bargap=0,
        legend={"x": 1, "xanchor": "right", "y": 1},
    )


def _score_matrices(result: Result[StudySummary], column: str) -> Floats:
    """Reshape a column of the table `scores` to (repeats, categories, voxels)."""
    settings = result.summary.settings
    return np.asarray(result.table("scores")[column], float).reshape(settings.repeats, settings.categories, -1)


def _readout_lines(table: pd.DataFrame, x: str, y: str, titles: dict[str, str]) -> list[style.Trace]:
    rows_by_readout = dict(list(table.groupby("readout")))
    return [
        line(rows_by_readout[name][x], rows_by_readout[name][y], title, index, mode="lines+markers")
        for index, (name, title) in enumerate(titles.items())
    ]
