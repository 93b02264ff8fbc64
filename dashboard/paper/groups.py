"""The figures of a group."""

from collections.abc import Iterator
from functools import partial

from regionlens.core.base.errors import counted
from regionlens.core.reporting import group_wording
from regionlens.core.reporting.evidence import rank_by_evidence
from regionlens.core.reporting.group_tables import mean_ranking
from regionlens.core.reporting.rankings import share_name
from regionlens.core.results.group_summary import GroupSummary
from regionlens.core.results.result import Result

from ..brains.registry import drawing_of
from ..charts.group import regions_by_subject, scores_by_subject
from .brain_figures import searchlight_figures, supported_region_figures
from .charts import COLOUR_KEY, evidence_figure, ranked_bars
from .figure import PaperFigure
from .follow_ups import follow_up_figures
from .main_figure import group_main_figure
from .render import interval_figure, matrix_figure

_ROWS = 20


def group_figures(result: Result[GroupSummary]) -> Iterator[PaperFigure]:
    summary, regions = result.summary, result.regions
    question = f"{group_wording.question(summary)} in {summary.n_subjects} subjects"
    yield group_main_figure(result)
    yield interval_figure("scores", scores_by_subject(result))
    if summary.region_test and summary.n_regions > 1:
        yield evidence_figure(regions, summary.classes, question)
        yield from _subject_figures(result, question)
    yield from follow_up_figures(result)
    if summary.n_regions > 1:
        for name in summary.readouts:
            yield from _readout_figures(result, name, question)
    drawing = drawing_of(result)
    if drawing is None or drawing.obstacle:
        return
    if summary.region_test:
        yield from supported_region_figures(drawing, regions, summary.classes, question)
    if sentence := group_wording.searchlight_sentence(summary):
        yield from searchlight_figures(drawing, question, sentence)


def _subject_figures(result: Result[GroupSummary], question: str) -> Iterator[PaperFigure]:
    rows = rank_by_evidence(result.regions).head(_ROWS)
    which_regions = f"the {counted(len(rows), 'region')} with the most evidence about {question}"
    if rows["prevalence"].notna().any():
        bounds = (100 * group_wording.lower_bound(rows)).rename("95% lower bound")
        draw = partial(ranked_bars, rows, 100 * rows["prevalence"], "Prevalence, % of people", bounds)
        caption = (
            f"Prevalence in {which_regions}. Black ticks are its 95% lower bound. {group_wording.SOME_OR_MOST} "
            f"{COLOUR_KEY}"
        )
        yield PaperFigure("prevalence", caption, draw)
    yield matrix_figure("regions_by_subject", regions_by_subject(result))


def _readout_figures(result: Result[GroupSummary], name: str, question: str) -> Iterator[PaperFigure]:
    summary, readout = result.summary, result.summary.readouts[name]
    ranking = mean_ranking(result, name)
    key = f" {COLOUR_KEY}" if summary.region_test else ""
    rows = ranking.head(_ROWS)
    label = share_name(readout, summary.methods[readout.method].title)
    caption = f"The first {len(rows)} regions by {readout.title}, averaged over subjects, for {question}.{key}"
    yield PaperFigure(f"{name}_ranking", caption, partial(ranked_bars, rows, rows["score"], label))
    if readout.sparse:
        rows = ranking.sort_values("selected", ascending=False, kind="stable").head(_ROWS)
        caption = (
            f"How many subjects' models selected each region in at least half of their folds, for {question}.{key}"
        )
        label = f"Subjects who selected it, of {summary.n_subjects}"
        yield PaperFigure(f"{name}_selection", caption, partial(ranked_bars, rows, rows["selected"], label))
