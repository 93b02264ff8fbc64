"""The charts of an analysis: evidence, rankings, scores, selection and ROC curves."""

import re
import textwrap
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from regionlens.core.evidence import LEVEL
from regionlens.core.reporting import wording
from regionlens.core.reporting.breakdown import has_modality_scores
from regionlens.core.reporting.evidence import Strength, has_effects, rank_by_evidence
from regionlens.core.reporting.rankings import RankedRegions
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.result import Result

from ..charts.breakdown import modality_scores, regions_by_modality, subgroup_scores
from ..charts.performance import has_roc, held_out_roc, predicted_against_true
from ..figures.style import GREY, INK, MUTED, SUPPORTED
from .figure import PaperFigure, new_figure
from .render import interval_figure, matrix_figure, prediction_figure, roc_figure
from .scores import ScoreRows

_MAX_ROWS, _RANKED_ROWS = 45, 20
_ROW = 0.15  # inches
COLOUR_KEY = f"Red regions are supported by the region test (family-wise p ≤ {LEVEL:g}), and grey ones are not."


def analysis_charts(result: Result[AnalysisSummary]) -> Iterator[PaperFigure]:
    summary, scores = result.summary, ScoreRows.of(result.summary)
    yield PaperFigure("scores", f"{wording.experiment(summary)}. {scores.caption}", scores.figure)
    yield from _held_out_figures(result)
    if summary.n_regions > 1:
        if summary.has_test:
            yield evidence_figure(result.regions, summary.classes, wording.question(summary))
        for name in summary.readouts:
            yield from _readout_figures(RankedRegions(result, name))


def breakdown_figures(result: Result[AnalysisSummary]) -> Iterator[PaperFigure]:
    for column, chart in subgroup_scores(result).items():
        yield interval_figure("scores_by_" + re.sub(r"\W+", "-", column), chart)
    if has_modality_scores(result.summary):
        yield interval_figure("modalities", modality_scores(result))
        for column, matrix in regions_by_modality(result).items():
            yield matrix_figure(f"{column}_by_modality", matrix)


def _held_out_figures(result: Result[AnalysisSummary]) -> Iterator[PaperFigure]:
    """Give each method a pane, except that the ROC curves of two classes share one."""
    summary, methods = result.summary, list(result.summary.methods)
    if not summary.classes:
        panes = [predicted_against_true(result, name) for name in methods]
        yield prediction_figure("predictions", panes, f"Predicted against true {summary.target}")
    elif has_roc(result):
        by_pane = [methods] if len(summary.classes) == 2 else [[name] for name in methods]
        yield roc_figure("roc", [held_out_roc(result, names) for names in by_pane], "ROC curves")


def evidence_figure(regions: pd.DataFrame, classes: list[str], question: str) -> PaperFigure:
    """Chart the strength of the supported regions, and of the next five."""
    tested, strength = rank_by_evidence(regions), Strength.of(regions, classes)
    n_wanted = max(tested["supported"].sum() + 5, 12)
    rows = tested.head(min(_MAX_ROWS, n_wanted))
    caption = (
        f"The first {len(rows)} of {len(tested)} regions by their information about {question}, as {strength.phrase} "
        f"measures it, with family-wise p-values. {COLOUR_KEY}"
    )
    bounds = None
    if has_effects(rows):
        bounds = rows["pattern_effect_low"].clip(lower=0).rename("95% lower bound")
        caption += " Black ticks are the lower ends of 95% intervals, cut at 0."
    return PaperFigure("evidence", caption, partial(ranked_bars, rows, rows["strength"], strength.title, bounds))


def _readout_figures(ranked: RankedRegions) -> Iterator[PaperFigure]:
    summary, rows = ranked.result.summary, ranked.top(_RANKED_ROWS)
    if rows.empty:
        return
    key = f" {COLOUR_KEY}" if summary.has_test else ""
    warning = f" {wording.chance_warning(ranked.method) or ''}".rstrip()
    caption = (
        f"The first {len(rows)} regions by {ranked.title}, for {wording.question(summary)}. "
        f"{ranked.readout.meaning}{key}"
    )
    limits = None
    if "score_high" in rows:
        limits = rows["score_high"].rename("Chance limit")
        caption += " Black ticks mark the share that 95% of permutations stayed under."
    draw = partial(ranked_bars, rows, rows["score"], ranked.share_name, limits)
    yield PaperFigure(f"{ranked.name}_ranking", caption + warning, draw)
    if summary.n_folds > 1 and ranked.name in summary.main_readouts:
        rows = ranked.ever_selected().head(_MAX_ROWS)
        caption = (
            f"How often regions recur over folds, by {ranked.title}. {ranked.selection_sentence()} The {len(rows)} "
            f"most frequent are drawn.{key} Folds share most of their data, so frequency alone is not evidence."
        )
        label = f"{ranked.selected_heading}, % of {summary.n_folds} folds"
        limits = None
        if "frequency_high" in rows:
            limits = 100 * rows["frequency_high"].rename("Chance limit")
            caption += " Black ticks mark the frequency that 95% of permutations stayed under."
        draw = partial(ranked_bars, rows, 100 * rows["selected"] / summary.n_folds, label, limits)
        yield PaperFigure(f"{ranked.name}_selection", caption + warning, draw)


def draw_bars(axes: Axes, rows: pd.DataFrame, values: pd.Series, label: str, wrap_at: int = 64) -> None:
    """Draw a bar for each region. `rows` has `name`, `supported` and `p_text`, which is missing if untested."""
    places, is_tested = np.arange(len(rows)), rows["p_text"].notna().any()
    axes.barh(places, values, 0.68, color=np.where(rows["supported"], SUPPORTED, GREY if is_tested else MUTED))
    names = [textwrap.fill(name, wrap_at, max_lines=2, placeholder="…") for name in rows["name"]]
    axes.set_yticks(places, names, size=6.5, linespacing=0.9)
    axes.set(xlabel=label, ylim=(len(rows) - 0.4, -0.6))
    axes.tick_params(axis="y", length=0)
    for name, is_supported in zip(axes.get_yticklabels(), rows["supported"], strict=True):
        name.set_color(INK if is_supported or not is_tested else MUTED)


def ranked_bars(rows: pd.DataFrame, values: pd.Series, label: str, ticks: pd.Series | None = None) -> Figure:
    """Make a figure of such bars, with p-values beside them. `ticks` are marks on them, and its name is their key."""
    figure = new_figure(0.95 + _ROW * max(len(rows), 4), width=5.6)
    axes, places, is_tested = figure.subplots(), np.arange(len(rows)), rows["p_text"].notna().any()
    draw_bars(axes, rows, values, label)
    key: list[object] = []
    if is_tested:
        key += [
            Patch(color=SUPPORTED, label=f"Supported, p ≤ {LEVEL:g}"),
            Patch(color=GREY, label="Not supported"),
        ]
        beside = axes.secondary_yaxis("right")
        beside.set_ticks(places, rows["p_text"].fillna("n/a"), size=7)
        beside.set_ylabel("Family-wise p")
        beside.tick_params(length=0)
        beside.spines["right"].set_visible(False)
    if ticks is not None:
        key += axes.plot(ticks, places, "|", color=INK, label=ticks.name)
    if key:
        figure.legend(handles=key, loc="outside lower center", ncols=3)
    return figure
