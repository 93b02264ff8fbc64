"""How well methods predicted their held-out samples, and how well readouts found a simulated truth."""

import pandas as pd
from sklearn.metrics import auc, roc_curve

from regionlens.core.reporting import wording
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result

from .chart import Curve, PredictionChart, RocChart


def has_roc(result: Result[AnalysisSummary]) -> bool:
    """Say whether at least two classes were tested."""
    return bool(result.summary.classes) and result.table("predictions")["true"].nunique() > 1


def held_out_roc(result: Result[AnalysisSummary], methods: list[str]) -> RocChart:
    """Chart a curve for each method. With more than two classes, each method has one for each class."""
    summary, curves = result.summary, []
    classes = summary.scored_classes
    for name in methods:
        rows = _predictions_of(result, name)
        if len(classes) == 2:
            curves.append(_curve(summary.methods[name].title, rows["true"] == classes[0], rows["decision"]))
        else:
            tested = [label for label in classes if (rows["true"] == label).any()]
            curves += [_curve(label, rows["true"] == label, rows[f"decision_{label}"]) for label in tested]
    each = ", for each class against the rest" if len(classes) > 2 else ""
    return RocChart(
        title=f"{summary.methods[methods[0]].title}: ROC" if len(methods) == 1 else "ROC curves",
        caption=f"Pooled held-out decision values for {wording.experiment(summary)}, against a moving threshold{each}. "
        "The dotted line is chance.",
        curves=curves,
    )


def predicted_against_true(result: Result[AnalysisSummary], name: str) -> PredictionChart:
    summary, rows = result.summary, _predictions_of(result, name)
    method = summary.methods[name]
    caption = "Each point is a held-out sample. On the dotted line it is exact."
    finding = f"For {method.title}, {method.full_score()}"
    if rows["fold"].nunique() > 1:
        caption += (
            " The reported r first takes each fold's training mean off the predictions, which would bias it downward."
        )
        finding += f"; as drawn, the points correlate {rows['true'].corr(rows['predicted']):.2f}"
    return PredictionChart(
        title=f"{method.title}: predicted against true",
        caption=caption,
        finding=f"{finding}.",
        samples=rows["sample"].tolist(),
        true=rows["true"].to_numpy(),
        predicted=rows["predicted"].to_numpy(),
        true_name=f"True {summary.target}",
        predicted_name=f"Predicted {summary.target}",
    )


def simulated_roc(table: pd.DataFrame, readouts: dict[str, str], sought: str, title: str = "ROC curves") -> RocChart:
    """Chart rows of a simulation's table `roc`. `readouts` are titles by name, and `sought` is what was to be found."""
    curves = []
    for name, label in readouts.items():
        rows = table[table["readout"] == name]
        if len(rows):
            band = rows["low"].to_numpy(), rows["high"].to_numpy()
            curves.append(Curve(label, rows["false_alarms"].to_numpy(), rows["hits"].to_numpy(), band))
    return RocChart(
        title=title,
        caption=f"{sought} found against false alarms, as the threshold moves. Lines are means over the repeats, and "
        "bands hold 90% of them.",
        curves=curves,
    )


def _predictions_of(result: Result[AnalysisSummary], method: str) -> pd.DataFrame:
    predictions = result.table("predictions")
    return predictions[predictions["method"] == method].dropna(subset="true")


def _curve(name: str, is_positive: pd.Series, decisions: pd.Series) -> Curve:
    false_alarms, hits, _ = roc_curve(is_positive, decisions)
    return Curve(f"{name}, AUC {auc(false_alarms, hits):.2f}", false_alarms, hits)
