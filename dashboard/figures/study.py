"""The synthetic voxel study."""

import numpy as np
import pandas as pd

from regionlens.core.base.arrays import Floats
from regionlens.core.reporting.rankings import overlap
from regionlens.core.results.result import Result
from regionlens.core.simulation.summaries import StudySummary
from regionlens.core.simulation.voxel_study import FALSE_ALARM_RATE

from . import style
from .stability import overlap_figure
from .style import Panel, axis, figure, line, rule


def missed_panel(result: Result[StudySummary], titles: dict[str, str]) -> Panel:
    hits = result.table("hits_by_value")
    plot = figure(
        _lines(hits, "size", "hits", titles),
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
    if not (swept := result.summary.settings.sweep):
        return []
    setting, usual = swept.replace("_", " "), getattr(result.summary.settings, swept)
    means = result.table("sweep").groupby(["readout", "value"], as_index=False)["auc"].mean()
    lines = _lines(means, "value", "auc", result.summary.readouts)
    plot = figure(
        lines, axis(setting.capitalize()), axis("AUC against all other voxels"), 340, shapes=[rule(y=(0.5, 0.5))]
    )
    caption = f"The mean over repeats. The dotted line is chance. Everything below is for {setting} = {usual:g}."
    return [Panel(f"The sweep: AUC against {setting}", caption, plot, wide=True)]


def maps_panel(result: Result[StudySummary], titles: dict[str, str]) -> Panel:
    """The truth above each readout's scores, in the first repeat."""
    rows = {"value": "The truth", **titles}
    traces, axes, labels = [], {}, []
    for index, (name, title) in enumerate(rows.items()):
        scores = _matrices(result, name)[0]
        shares = (scores / (np.quantile(np.abs(scores), 0.995) or 1)).clip(-1, 1).round(3)
        trace = style.matrix(
            shares.tolist(), [], [], "Share of the map's largest value", None, colorscale=style.SIGNED, zmin=-1, zmax=1
        )
        suffix, top = str(index + 1) * bool(index), 1 - index / len(rows) - 0.05
        trace |= {"x": list(range(1, scores.shape[1] + 1)), "y": list(range(1, len(scores) + 1)), "xgap": 0, "ygap": 0}
        traces.append(trace | {"yaxis": f"y{suffix}", "showscale": not index})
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
    """Correlations between the categories' maps, averaged over repeats."""
    found = []
    for name, title in {"codes": "The truth", **titles}.items():
        mean = np.mean([overlap(values) for values in _matrices(result, name)], axis=0)
        square = overlap_figure(mean, [str(i + 1) for i in range(len(mean))], "Category", 230)
        square["data"][0] |= {"showscale": False, "textfont": {"size": 9}}
        found.append(Panel(f"{title}: {mean[~np.eye(len(mean), dtype=bool)].mean():z.2f}", "", square))
    return found


def threshold_figures(
    result: Result[StudySummary], name: str
) -> tuple[style.Figure, style.Figure, dict[str, list[float]]]:
    """The two score distributions, the pooled ROC, and the thresholds that the slider steps through."""
    table = result.table("scores")
    coding, other = (np.sort(table.loc[table["codes"] == flag, name].to_numpy(float)) for flag in (1, 0))
    low, high = np.quantile(table[name], [0.002, 0.998])
    edges = np.linspace(low, high if high > low else low + 1, 51)
    if (table[name] % 1 == 0).all():  # counts of errors
        edges = np.arange(np.floor(low), np.ceil(high) + 2, max(1, (high - low) // 50)) - 0.5
    traces = [
        {
            "type": "bar",
            "name": label,
            "x": ((edges[:-1] + edges[1:]) / 2).tolist(),
            "opacity": 0.65,
            "y": (np.histogram(values.clip(edges[0], edges[-1]), edges)[0] / len(values)).tolist(),
            "marker": {"color": colour},
        }
        for label, values, colour in (
            ("Does not code the category", other, style.GREY),
            ("Codes it", coding, style.BLUE),
        )
    ]
    legend = {"x": 1, "xanchor": "right", "y": 1}
    histograms = figure(
        traces, axis("Score"), axis("Share of pairs", tickformat=".0%"), barmode="overlay", bargap=0, legend=legend
    )
    cuts = np.quantile(
        np.concatenate([np.quantile(v, np.linspace(0, 1, 500)) for v in (coding, other)]),
        np.linspace(0, 1, 101),
        method="nearest",
    )
    hits, false_alarms = (1 - np.searchsorted(values, cuts, side="right") / len(values) for values in (coding, other))
    curve = style.roc_figure([line([1, *false_alarms], [1, *hits], "ROC")], 320)
    curve["layout"]["showlegend"] = False
    histograms["layout"]["xaxis"]["range"] = [edges[0], edges[-1]]
    steps = {
        "cuts": cuts.tolist(),
        "hits": hits.tolist(),
        "falseAlarms": false_alarms.tolist(),
        "sizes": [len(coding), len(other)],
    }
    return histograms, curve, steps


def _matrices(result: Result[StudySummary], column: str) -> Floats:
    """(repeats, categories, voxels)"""
    settings = result.summary.settings
    return np.asarray(result.table("scores")[column], float).reshape(settings.repeats, settings.categories, -1)


def _lines(table: pd.DataFrame, x: str, y: str, titles: dict[str, str]) -> list[style.Trace]:
    own = dict(list(table.groupby("readout")))
    return [
        line(own[name][x], own[name][y], title, i, mode="lines+markers")
        for i, (name, title) in enumerate(titles.items())
    ]
