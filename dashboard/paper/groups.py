"""The figures of a group."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from regionlens.core.base.errors import counted
from regionlens.core.evidence import LEVEL
from regionlens.core.reporting import group_wording
from regionlens.core.reporting.findings import by_evidence
from regionlens.core.reporting.group_tables import mean_ranking, regions_by_subject, subject_scores
from regionlens.core.reporting.rankings import share_name
from regionlens.core.results.group_summary import GroupSummary
from regionlens.core.results.result import Result

from ..figures.style import MUTED, colour
from .brain_figures import searchlight, supported_regions
from .brains import WARM_FROM_ZERO
from .charts import KEY, evidence_plate, ranked_bars
from .figure import PaperFigure, new_figure
from .on_brain import is_drawn

_ROWS = 20


def group_plates(result: Result[GroupSummary]) -> Iterator[PaperFigure]:
    summary, regions = result.summary, result.table("regions")
    question = f"{group_wording.question(summary)} in {summary.n_subjects} subjects"
    sentences = " ".join(group_wording.score_sentence(summary, own) for own in summary.methods.values())
    caption = (
        f"Held-out scores for {question}, and their mean, with 95% intervals. The dotted line is chance. {sentences}"
    )
    yield PaperFigure("scores", caption, partial(_scores, result))
    if summary.region_test:
        yield evidence_plate(regions, summary.classes, question)
        yield from _subject_plates(result, question)
    for name in summary.readouts if summary.n_regions else ():
        yield from _readout_plates(result, name, question)
    if summary.region_test and is_drawn(result):
        yield from supported_regions(result, regions, question)
    if sentence := group_wording.searchlight_sentence(summary):
        yield from searchlight(result, question, sentence)


def _subject_plates(result: Result[GroupSummary], question: str) -> Iterator[PaperFigure]:
    rows = by_evidence(result.table("regions")).head(_ROWS)
    first = f"the {counted(len(rows), 'region')} with the most evidence about {question}"
    if rows["prevalence"].notna().any():
        bounds = (100 * group_wording.lower_bound(rows)).rename("95% lower bound")
        draw = partial(ranked_bars, rows, 100 * rows["prevalence"], "Prevalence, % of people", question, bounds)
        caption = f"Prevalence in {first}. Black ticks are its 95% lower bound. {group_wording.SOME_OR_MOST} {KEY}"
        yield PaperFigure("prevalence", caption, draw)
    caption = f"Each subject's own z in {first}. A dot marks an uncorrected p ≤ {LEVEL:g}, and grey a missing value."
    yield PaperFigure("regions_by_subject", caption, partial(_heat_map, result))


def _readout_plates(result: Result[GroupSummary], name: str, question: str) -> Iterator[PaperFigure]:
    summary, readout = result.summary, result.summary.readouts[name]
    ranking, key = mean_ranking(result, name), f" {KEY}" * bool(summary.region_test)
    rows, label = ranking.head(_ROWS), share_name(readout, summary.methods[readout.method].title)
    caption = f"The first {len(rows)} regions by {readout.title}, averaged over subjects, for {question}.{key}"
    yield PaperFigure(f"{name}_ranking", caption, partial(ranked_bars, rows, rows["score"], label, readout.title))
    if readout.sparse:
        rows = ranking.sort_values("selected", ascending=False, kind="stable").head(_ROWS)
        caption = (
            f"How many subjects' models selected each region in at least half of their folds, for {question}.{key}"
        )
        label = f"Subjects who selected it, of {summary.n_subjects}"
        yield PaperFigure(
            f"{name}_selection", caption, partial(ranked_bars, rows, rows["selected"], label, readout.title)
        )


def _scores(result: Result[GroupSummary]) -> Figure:
    summary, figure = result.summary, new_figure(2.8)
    axes, places = figure.subplots(), np.arange(summary.n_subjects)
    for index, (name, method) in enumerate(summary.methods.items()):
        own, shift = subject_scores(result, name), 0.5 * ((index + 0.5) / len(summary.methods) - 0.5)
        axes.vlines(places + shift, own["interval_low"], own["interval_high"], colour(index), linewidth=0.7)
        axes.plot(places + shift, own["score"], "o", color=colour(index), markersize=4, label=method.title)
        axes.vlines(len(places) + 0.5 + shift, *method.interval, colour(index), linewidth=1.5)
        axes.plot(len(places) + 0.5 + shift, method.mean, "D", color=colour(index), markersize=6)
    axes.axhline(next(iter(summary.methods.values())).chance, color=MUTED, linestyle=":", linewidth=1, label="Chance")
    axes.set_xticks(
        [*places, len(places) + 0.5], [*summary.subjects, "Mean"], rotation=90 if len(places) > 12 else 0, size=7
    )
    axes.set(xlabel="Subject", ylabel=summary.score_kind.score_title.capitalize())
    if summary.classes:
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside upper right", ncols=4)
    return figure


def _heat_map(result: Result[GroupSummary]) -> Figure:
    z, passed = regions_by_subject(result, _ROWS)
    figure = new_figure(1.2 + 0.17 * max(len(z), 5))
    axes = figure.subplots()
    cells = axes.pcolormesh(
        z, cmap=WARM_FROM_ZERO.with_extremes(bad="#d3dae1"), vmin=0, edgecolors="white", linewidth=0.4
    )
    rows, columns = np.nonzero(passed.to_numpy())
    axes.plot(
        columns + 0.5, rows + 0.5, "o", color="black", markeredgecolor="white", markersize=3.5, markeredgewidth=0.5
    )
    axes.set_xticks(np.arange(z.shape[1]) + 0.5, z.columns, rotation=90, size=7)
    axes.set_yticks(np.arange(len(z)) + 0.5, z.index, size=7)
    axes.set(xlabel=f"Subject (dots: uncorrected p ≤ {LEVEL:g})", ylim=(len(z), 0))
    figure.colorbar(cells, label="Region test, z")
    return figure
