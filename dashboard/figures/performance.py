"""How well one method predicted, and how it was fitted."""

import numpy as np
import pandas as pd

from regionlens.core.base.errors import counted
from regionlens.core.reporting import wording
from regionlens.core.results.analysis_summary import AnalysisSummary, ClassifierSummary, MethodSummary
from regionlens.core.results.result import Result

from ..charts.classes import confusions
from ..charts.performance import has_roc, held_out_roc, predicted_against_true
from . import style
from .render import class_matrix_panel, prediction_panel, roc_panel
from .style import Panel, axis, figure, line, rule

_PATH_NAMED = 10


def performance_panels(result: Result[AnalysisSummary], name: str) -> list[Panel]:
    """Plot the predictions of the method `name`, and whatever the result holds on its permutations and its fitting."""
    summary = result.summary
    method = summary.methods[name]
    if summary.task.categorical:
        panels = [roc_panel(held_out_roc(result, [name]))] if has_roc(result) else []
        has_own_section = len(summary.classes) > 2 and not summary.applied_to
        if isinstance(method, ClassifierSummary) and not has_own_section:  # a weight map has no threshold
            panels.append(class_matrix_panel(confusions(result, name)))
    else:
        panels = [prediction_panel(predicted_against_true(result, name))]
    null_scores = _method_rows(result, "null_scores", name)
    if len(null_scores):
        panels.append(_null_panel(null_scores["score"], method))
    training = _method_rows(result, "training", name)
    if len(training):
        panels.append(_training_panel(training, method.title))
    tuning = _method_rows(result, "tuning", name)
    if len(tuning):
        chosen_values = _method_rows(result, "fits", name)["parameter"]
        panels.append(_tuning_panel(tuning, chosen_values, method.title, regression=not summary.task.categorical))
    weight_path = _method_rows(result, "weight_path", name)
    if len(weight_path):
        panels.append(_weight_path_panel(weight_path, summary.settings.mu))
    return panels


def _method_rows(result: Result[AnalysisSummary], table: str, method: str) -> pd.DataFrame:
    """Select one method's rows of a table. There are none if the result lacks the table."""
    if not result.has(table):
        return pd.DataFrame()
    rows = result.table(table)
    return rows[rows["method"] == method]


def _null_panel(scores: pd.Series, method: MethodSummary) -> Panel:
    """Plot the scores of the refit permutations against the observed one."""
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
        f"Scores of {len(scores):,} whole cross-validations with permuted targets: {wording.permutation_p(method)}."
    )
    if method.studentised:
        caption += " The p also allows for the standard error of each score."
    caption += " This tests for information anywhere, not in any one region."
    return Panel(f"{method.title}: against chance", caption, plot)


def _fold_lines(table: pd.DataFrame, x: str, y: str, color: str) -> list[style.Trace]:
    thin: style.Trace = {"line": {"color": color, "width": 1}, "opacity": 0.6, "showlegend": False}
    return [line(rows[x], rows[y], f"fold {fold}", **thin) for fold, rows in table.groupby("fold")]


def _training_panel(training: pd.DataFrame, title: str) -> Panel:
    plot = figure(
        _fold_lines(training, "step", "loss", style.BLUE),
        axis("Conjugate-gradient step"),
        axis("Cross-entropy per sample", rangemode="tozero"),
    )
    return Panel(f"{title}: training curves", "One line for each fold, on its training samples.", plot)


def _tuning_panel(tuning: pd.DataFrame, chosen: pd.Series, title: str, regression: bool) -> Panel:
    """Plot the inner score against the tuned parameter. `chosen` has the value that each outer fold took."""
    mean = tuning.groupby("value")["score"].mean()
    name = "penalty" if regression else "C"
    traces = [
        *_fold_lines(tuning, "value", "score", style.GREY),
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


def _weight_path_panel(path: pd.DataFrame, mu: float) -> Panel:
    """Plot each region's weight against the elastic net's μ. Only the heaviest regions are named."""
    weights = path.pivot_table(index="mu", columns="region", values="weight")
    weights = weights[weights.max().sort_values(ascending=False).index]
    unnamed: style.Trace = {"line": {"color": style.GREY, "width": 1}, "showlegend": False}
    traces = []
    for index, region in enumerate(weights.columns[:200]):
        trace = line(weights.index, weights[region], region, index)
        traces.append(trace if index < _PATH_NAMED else trace | unnamed)
    x = axis("μ, from sparse to dense", type="log", autorange="reversed", tickvals=weights.index.tolist())
    plot = figure(traces[::-1], x, axis("Region weight, %"), shapes=[rule((mu, mu))], legend={"traceorder": "reversed"})
    n_weighted = np.count_nonzero(weights, axis=1)
    caption = (
        f"Fitted on all samples: μ = 1 gives weight to {counted(n_weighted[-1], 'region')}, and "
        f"μ = {weights.index[0]:g} to {n_weighted[0]}. This analysis used the dotted value."
    )
    return Panel("Path of the region weights", caption, plot, wide=True)
