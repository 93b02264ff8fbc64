"""How well one method predicted, and how it was fitted."""

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix

from regionlens.core.base.errors import counted
from regionlens.core.reporting import wording
from regionlens.core.results.analysis_summary import AnalysisSummary, MethodSummary
from regionlens.core.results.result import Result

from ..charts.performance import has_roc, held_out_roc, predicted_against_true
from . import style
from .render import prediction_panel, roc_panel
from .style import Panel, axis, categories, figure, line, rule

_PATH_NAMED = 10


def performance_panels(result: Result[AnalysisSummary], name: str) -> list[Panel]:
    method, summary = result.summary.methods[name], result.summary

    def own(table: str) -> pd.DataFrame:
        return (
            result.table(table).query("method == @name", local_dict={"name": name})
            if result.has(table)
            else pd.DataFrame()
        )

    title, predictions = method.title, own("predictions")
    if summary.task.categorical:
        panels = [roc_panel(held_out_roc(result, [name]))] if has_roc(result) else []
        panels.append(_confusion(predictions, summary.scored_classes, title))
    else:
        panels = [prediction_panel(predicted_against_true(result, name))]
    if len(null := own("null_scores")):
        panels.append(_null(null["score"], method))
    if len(training := own("training")):
        panels.append(_training(training, title))
    if len(tuning := own("tuning")):
        panels.append(_tuning(tuning, own("fits")["parameter"], title, not summary.task.categorical))
    if len(path := own("weight_path")):
        panels.append(_path(path, summary.settings.mu))
    return panels


def _confusion(predictions: pd.DataFrame, classes: list[str], title: str) -> Panel:
    counts = confusion_matrix(predictions["true"], predictions["predicted"], labels=classes)
    trace = style.matrix(counts.tolist(), classes, classes, "Samples", "d", zmin=0)
    plot = figure([trace], categories("Predicted class"), categories("True class", autorange="reversed"))
    return Panel(f"{title}: confusion matrix", "Held-out samples. Those on the diagonal were classified rightly.", plot)


def _null(scores: pd.Series, method: MethodSummary) -> Panel:
    observed = method.score
    bars = {"type": "histogram", "x": scores.tolist(), "nbinsx": 30, "marker": {"color": style.GREY}}
    x = axis(method.score_title.capitalize(), tickformat=method.tick_format)
    label = {
        "x": observed,
        "y": 1,
        "yref": "paper",
        "text": "observed",
        "showarrow": False,
        "xanchor": "right",
        "font": {"color": style.ORANGE},
    }
    plot = figure(
        [bars],
        x,
        axis("Permutations"),
        bargap=0.05,
        shapes=[rule((observed, observed), color=style.ORANGE)],
        annotations=[label],
    )
    caption = (
        f"Scores of {len(scores):,} whole cross-validations with permuted targets: "
        f"{wording.permutation_p(method)}. "
        f"{'The p also allows for the standard error of each score. ' * method.studentised}"
        "This tests for information anywhere, not in any one region."
    )
    return Panel(f"{method.title}: against chance", caption, plot)


def _by_fold(table: pd.DataFrame, x: str, y: str, color: str) -> list[style.Trace]:
    thin: style.Trace = {"line": {"color": color, "width": 1}, "opacity": 0.6, "showlegend": False}
    return [line(own[x], own[y], f"fold {fold}", **thin) for fold, own in table.groupby("fold")]


def _training(training: pd.DataFrame, title: str) -> Panel:
    plot = figure(
        _by_fold(training, "step", "loss", style.BLUE),
        axis("Conjugate-gradient step"),
        axis("Cross-entropy per sample", rangemode="tozero"),
    )
    return Panel(f"{title}: training curves", "One line for each fold, on its training samples.", plot)


def _tuning(tuning: pd.DataFrame, chosen: pd.Series, title: str, regression: bool) -> Panel:
    mean, name = tuning.groupby("value")["score"].mean(), "penalty" if regression else "C"
    traces = [
        *_by_fold(tuning, "value", "score", style.GREY),
        line(mean.index, mean, "mean", mode="lines+markers", showlegend=False),
    ]
    plot = figure(
        traces,
        axis(name.capitalize(), type="log", exponentformat="power", dtick=1),
        axis("Inner R²" if regression else "Inner balanced accuracy"),
    )
    counts = ", ".join(
        f"{name} = {value:g} in {counted(count, 'fold')}" for value, count in chosen.value_counts().items()
    )
    return Panel(f"{title}: tuning", f"Each outer fold (grey) chose its own value on inner folds: {counts}.", plot)


def _path(path: pd.DataFrame, mu: float) -> Panel:
    weights = path.pivot_table(index="mu", columns="region", values="weight")
    weights = weights[weights.max().sort_values(ascending=False).index]
    rest = {"line": {"color": style.GREY, "width": 1}, "showlegend": False}
    traces = [
        line(weights.index, weights[region], region, i, **(rest if i >= _PATH_NAMED else {}))
        for i, region in enumerate(weights.columns[:200])
    ]
    x = axis("μ, from sparse to dense", type="log", autorange="reversed", tickvals=weights.index.tolist())
    plot = figure(traces[::-1], x, axis("Region weight, %"), shapes=[rule((mu, mu))], legend={"traceorder": "reversed"})
    kept = np.count_nonzero(weights, axis=1)
    caption = (
        f"Fitted on all samples: μ = 1 gives weight to {counted(kept[-1], 'region')}, and "
        f"μ = {weights.index[0]:g} to {kept[0]}. This analysis used the dotted value."
    )
    return Panel("Path of the region weights", caption, plot, wide=True)
