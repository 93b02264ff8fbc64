"""The models' scores with their intervals, against chance."""

import textwrap
from dataclasses import dataclass
from typing import NamedTuple, Self

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from regionlens.core.reporting import group_wording, wording
from regionlens.core.reporting.breakdown import baseline_sentences
from regionlens.core.results.analysis_summary import AnalysisSummary, ClassifierSummary, OrderSummary
from regionlens.core.results.group_summary import GroupSummary

from ..figures.style import MUTED, colour
from .figure import new_figure


class _Row(NamedTuple):
    title: str
    score: float
    interval: tuple[float, float]
    marker: str
    text: str


@dataclass(frozen=True)
class ScoreRows:
    """Each method's score, any forced choice, and any score of the confounds alone."""

    rows: list[_Row]
    score_title: str
    chance: float
    in_percent: bool
    caption: str

    @classmethod
    def of(cls, summary: AnalysisSummary) -> Self:
        first, rows = summary.first_method, []
        for method in summary.methods.values():
            rows.append(_Row(method.title, method.score, method.interval, "o", method.format(method.score)))
            if isinstance(method, OrderSummary) and method.forced_choice is not None and method.forced_choice_interval:
                title, text = f"{method.title}, forced choice", method.format(method.forced_choice)
                rows.append(_Row(title, method.forced_choice, method.forced_choice_interval, "s", text))
        other = " or forced choice" if len(rows) > len(summary.methods) else ""
        if summary.baseline_details:
            alone = summary.baseline_details.alone
            rows.append(_Row(alone.title, alone.score, alone.interval, "D", alone.format(alone.score)))
        sentences = " ".join([*map(wording.method_sentence, summary.methods.values()), *baseline_sentences(summary)])
        caption = (
            f"Held-out scores with 95% intervals, from {summary.validation}. The dotted line is chance. {sentences}"
        )
        return cls(rows, first.score_title + other, first.chance, isinstance(first, ClassifierSummary), caption)

    @classmethod
    def of_group(cls, summary: GroupSummary) -> Self:
        methods, kind = list(summary.methods.values()), summary.score_kind
        rows = [_Row(each.title, each.mean, each.interval, "o", kind.format(each.mean)) for each in methods]
        sentences = " ".join(group_wording.score_sentence(summary, method) for method in methods)
        caption = f"The subjects' mean held-out scores, with 95% intervals. The dotted line is chance. {sentences}"
        title = "balanced accuracy" if summary.classes else "r"
        return cls(rows, title, methods[0].chance, bool(summary.classes), caption)

    @property
    def _limits(self) -> tuple[float, float]:
        lowest = min(self.chance - 0.1, *(row.interval[0] - 0.02 for row in self.rows))
        return max(lowest, 0 if self.in_percent else -1), 1.005

    @property
    def _axis_title(self) -> str:
        return self.score_title if self.score_title == "r" else self.score_title[0].upper() + self.score_title[1:]

    def figure(self) -> Figure:
        figure = new_figure(0.75 + 0.26 * len(self.rows), width=4.8)
        self.draw(figure.subplots())
        return figure

    def draw(self, axes: Axes) -> None:
        for place, (_, score, interval, marker, text) in enumerate(self.rows):
            axes.plot(interval, [place, place], color=colour(0), linewidth=1.2)
            axes.plot(score, place, marker, color=colour(0), markersize=5)
            axes.text(1.02, place, text, transform=axes.get_yaxis_transform(), va="center")
        axes.axvline(self.chance, color=MUTED, linestyle=":", linewidth=1)
        axes.annotate(
            "chance", (self.chance, -0.75), (3, -1), textcoords="offset points", va="top", size=7, color=MUTED
        )
        axes.set_yticks(range(len(self.rows)), [row.title for row in self.rows])
        axes.set(xlim=self._limits, ylim=(len(self.rows) - 0.4, -0.8), xlabel=self._axis_title)
        if self.in_percent:
            axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))

    def draw_upright(self, axes: Axes) -> None:
        for place, (_, score, interval, marker, _) in enumerate(self.rows):
            axes.plot([place, place], interval, color=colour(0), linewidth=1.2)
            axes.plot(place, score, marker, color=colour(0), markersize=5, clip_on=False)
        axes.axhline(self.chance, color=MUTED, linestyle=":", linewidth=1)
        axes.annotate("chance", (-0.6, self.chance), (2, -2), textcoords="offset points", va="top", size=7, color=MUTED)
        titles = [textwrap.fill(row.title, 20) for row in self.rows]
        axes.set_xticks(range(len(titles)), titles, rotation=50, ha="right", rotation_mode="anchor", size=7)
        axes.set(xlim=(-0.6, len(titles) - 0.4), ylim=self._limits, ylabel=self._axis_title)
        if self.in_percent:
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
