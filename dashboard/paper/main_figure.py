"""The main figure of an analysis or a group, with lettered panels: scores, the brain, effects, and what models used."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from string import ascii_lowercase
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from regionlens.core.evidence import LEVEL
from regionlens.core.reporting import group_wording, wording
from regionlens.core.reporting.evidence import Strength, has_effects, rank_by_evidence
from regionlens.core.reporting.group_tables import mean_ranking
from regionlens.core.reporting.headline import headline
from regionlens.core.reporting.rankings import RankedRegions
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.group_summary import GroupSummary
from regionlens.core.results.result import Result

from ..figures.style import INK, MUTED
from .brain_figures import SupportedView, supported_view
from .brain_map import colour_bar
from .charts import COLOUR_KEY, draw_bars
from .figure import WIDTH, Box, PaperFigure, new_figure
from .scores import ScoreRows

_N_EFFECTS, _N_USED, _MOST_MODELS = 12, 5, 3
_ROW, _NAMES, _AXIS, _LETTER = 0.2, 1.85, 0.42, 0.2  # inches
_BRAIN_HEIGHT, _KEY = 3.7, 0.45


@dataclass(frozen=True)
class Used:
    """One model's ranking. `rows` are as `draw_bars` takes them, with a `score`."""

    title: str
    rows: pd.DataFrame


@dataclass(frozen=True)
class _Panel:
    left: float  # of its letter, in inches from the left
    top: float  # and from the top
    caption: str
    draw: Callable[[Figure], None]


def analysis_main_figure(result: Result[AnalysisSummary]) -> PaperFigure:
    summary = result.summary
    rankings = [RankedRegions(result, name) for name in summary.main_readouts if summary.n_regions]
    used = [Used(ranked.title, ranked.top(_N_USED)) for ranked in rankings]
    brain = supported_view(result, wording.question(summary))
    title = " ".join(filter(None, [headline(result)[0], wording.applied_sentence(summary)]))
    return _composed(title, ScoreRows.of(summary), brain, result.regions, summary.classes, used)


def group_main_figure(result: Result[GroupSummary]) -> PaperFigure:
    summary, regions = result.summary, result.regions
    names = summary.main_readouts if summary.n_regions else []
    used = [Used(summary.readouts[name].title, mean_ranking(result, name).query("score > 0")) for name in names]
    brain = supported_view(result, f"{group_wording.question(summary)} in some of {summary.n_subjects} subjects")
    return _composed(
        group_wording.headline(result)[0], ScoreRows.of_group(summary), brain, regions, summary.classes, used
    )


def _composed(
    title: str,
    scores: ScoreRows,
    brain: SupportedView | None,
    regions: pd.DataFrame,
    classes: list[str],
    used: list[Used],
) -> PaperFigure:
    """Compose whichever panels the result has. `regions` may be untested or empty."""
    tested = rank_by_evidence(regions) if len(regions) and "p_fwe" in regions else regions.head(0)
    used = [each for each in used[:_MOST_MODELS] if len(each.rows) and len(regions) > 1]
    top_height = _BRAIN_HEIGHT + _KEY if brain else _LETTER + 0.3 * len(scores.rows) + 0.25 + _AXIS
    panels = [_score_panel(scores, beside_brain=brain is not None)]
    if brain:
        panels.append(_Panel(2.25, 0, brain.caption, partial(_draw_brain, brain)))
    heights = [0.0]
    if len(tested) > 1:
        panels.append(_effects_panel(tested, classes, top_height))
        heights.append(_ROW * min(len(tested), _N_EFFECTS) + _AXIS)
    if used:
        panels.append(_used_panel(used, WIDTH / 2 if len(tested) > 1 else 0, top_height))
        heights.append(sum(_ROW * min(len(each.rows), _N_USED) + _AXIS for each in used))
    height = top_height + (max(heights) and max(heights) + _LETTER)

    def draw() -> Figure:
        figure = new_figure(height, arranged=False)
        for letter, panel in zip(ascii_lowercase, panels, strict=False):
            figure.text(
                (panel.left + 0.04) / WIDTH, 1 - (panel.top + 0.04) / height, letter, va="top", size=11, weight="bold"
            )
            panel.draw(figure)
        return figure

    captions = [f"({letter}) {panel.caption}" for letter, panel in zip(ascii_lowercase, panels, strict=False)]
    return PaperFigure("main", " ".join([title, *captions, COLOUR_KEY if len(tested) > 1 else ""]).strip(), draw)


def _box(figure: Figure, left: float, top: float, width: float, height: float) -> Box:
    """Turn inches from the top left into shares of the figure."""
    wide, high = figure.get_size_inches()
    return Box(left / wide, 1 - (top + height) / high, width / wide, height / high)


def _score_panel(scores: ScoreRows, beside_brain: bool) -> _Panel:
    def draw(figure: Figure) -> None:
        if beside_brain:
            scores.draw_upright(figure.add_axes(_box(figure, 0.6, 0.35, 1.5, 2.75)))
        else:
            scores.draw(figure.add_axes(_box(figure, _NAMES, _LETTER, 2.8, 0.3 * len(scores.rows) + 0.25)))

    return _Panel(0, 0, scores.caption, draw)


def _draw_brain(brain: SupportedView, figure: Figure) -> None:
    brain.draw(figure, _box(figure, 2.45, 0.08, WIDTH - 2.5, _BRAIN_HEIGHT - 0.12))
    colour_bar(figure, _box(figure, 3.75, _BRAIN_HEIGHT + 0.02, 2, 0.08), brain.scale)


def _effects_panel(tested: pd.DataFrame, classes: list[str], top: float) -> _Panel:
    rows, strength = tested.head(_N_EFFECTS), Strength.of(tested, classes)

    def draw(figure: Figure) -> None:
        axes = figure.add_axes(_box(figure, _NAMES + 0.05, top + _LETTER, 1.15, _ROW * len(rows)))
        draw_bars(axes, rows, rows["strength"], strength.title, wrap_at=38)
        if has_effects(rows):
            axes.hlines(range(len(rows)), rows["pattern_effect_low"], rows["pattern_effect_high"], INK, linewidth=0.7)
        _write_beside(axes, rows["p_text"])

    which = f"The first {len(rows)} of {len(tested)}" if len(rows) < len(tested) else "All"
    intervals = "its 95% interval and " if has_effects(rows) else ""
    caption = f"{which} regions by {strength.phrase}, with {intervals}the family-wise p (threshold {LEVEL:g})."
    return _Panel(0, top, caption, draw)


def _write_beside(axes: Axes, p_values: pd.Series) -> None:
    style: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "va": "center", "size": 6.5, "color": MUTED}
    axes.text(1.03, -0.95, "p", style="italic", **style)
    for row, text in enumerate(p_values):
        axes.text(1.03, row, text, **style)


def _used_panel(used: list[Used], left: float, top: float) -> _Panel:
    def draw(figure: Figure) -> None:
        start = top + _LETTER
        for each in used:
            rows = each.rows.head(_N_USED)
            axes = figure.add_axes(_box(figure, left + _NAMES + 0.15, start, 1.4, _ROW * len(rows)))
            draw_bars(axes, rows, rows["score"], f"{each.title}, %", wrap_at=38)
            start += _ROW * len(rows) + _AXIS

    caption = "The regions that each model used most, as shares of the whole. A region can be useful without informing."
    return _Panel(left, top, caption, draw)
