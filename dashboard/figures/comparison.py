"""Scores and rankings of several methods together."""

import numpy as np

from regionlens.core.base.arrays import Floats
from regionlens.core.base.errors import joined
from regionlens.core.methods import WITH_ANOVA
from regionlens.core.reporting import wording
from regionlens.core.reporting.comparison import ComparedMethod

from . import style
from .style import Panel, axis, categories, figure, rule, texts


def score_panel(entries: list[ComparedMethod]) -> Panel:
    """Plot a bar for each model, with and without ANOVA selection: the mean over runs, with each run as a point."""
    first = entries[0].method
    models = list(dict.fromkeys(_model_title(entry) for entry in entries))
    variants = sorted({bool(entry.method.anova) for entry in entries})
    width = 0.7 / len(variants)
    traces = []
    for index, has_anova in enumerate(variants):
        offset = (index - (len(variants) - 1) / 2) * width
        entries_by_x: dict[float, list[ComparedMethod]] = {}
        for entry in sorted(entries, key=lambda entry: models.index(_model_title(entry))):
            if bool(entry.method.anova) == has_anova:
                entries_by_x.setdefault(models.index(_model_title(entry)) + offset, []).append(entry)
        traces += _variant_traces(entries_by_x, has_anova, style.colour(index), width)
    from_zero = {"range": [0, 1.02]} if first.lowest_score == 0 else {}
    y = axis(first.score_title.capitalize(), tickformat=first.tick_format, **from_zero)
    chances = [rule(y=(chance, chance)) for chance in {entry.method.chance for entry in entries}]
    x_axis = axis("Model", tickvals=list(range(len(models))), ticktext=texts(models), showgrid=False)
    plot = figure(
        traces,
        x_axis,
        y,
        barmode="overlay",
        shapes=chances,
        showlegend=len(variants) > 1,
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
    )
    caption = "Each point is a run, with its 95% interval; bars are the means over runs. The dotted line is chance."
    if runs := dict.fromkeys(entry.run for entry in entries if entry.run):
        caption += f" From the left, they are {joined(runs)}."
    summary = entries[0].result.summary
    where = " in new data" if summary.applied_to else ""
    return Panel(f"{first.score_title.capitalize()}{where}: {wording.experiment(summary)}", caption, plot)


def _variant_traces(
    entries_by_x: dict[float, list[ComparedMethod]], has_anova: bool, colour: str, width: float
) -> list[style.Trace]:
    """Draw the bars with ANOVA selection, or those without, and the runs' points on each."""
    name = "With ANOVA" if has_anova else "All voxels"
    bars = {
        "type": "bar",
        "x": list(entries_by_x),
        "y": [np.mean([entry.method.score for entry in entries]) for entries in entries_by_x.values()],
        "name": name,
        "width": 0.92 * width,
        "hovertemplate": "%{y:.3f}",
        "marker": {"color": colour, "opacity": 0.45, "pattern": {"shape": "/" if has_anova else ""}},
    }
    return [bars, *(_run_points(entries, name, centre, width) for centre, entries in entries_by_x.items())]


def _run_points(entries: list[ComparedMethod], name: str, centre: float, width: float) -> style.Trace:
    """Draw each run's score and interval, spread evenly across one bar."""
    scores = np.array([entry.method.score for entry in entries])
    low, high = np.array([entry.method.interval for entry in entries]).T
    errors = {
        "type": "data",
        "array": (high - scores).tolist(),
        "arrayminus": (scores - low).tolist(),
        "thickness": 1,
        "width": 2,
        "color": style.INK,
    }
    spread = (np.arange(len(entries)) + 0.5) / len(entries) - 0.5
    return style.line(
        centre + 0.7 * width * spread,
        scores,
        name,
        mode="markers",
        marker={"color": style.INK, "size": 6},
        error_y=errors,
        showlegend=False,
        text=texts(entry.title for entry in entries),
        hovertemplate="%{text}: %{y:.3f}<extra></extra>",
    )


def agreement_panel(matrix: Floats, titles: list[str]) -> Panel:
    """Plot Kendall's τ between rankings, (rankings, rankings). They get letters, since the runs have the numbers."""
    letters = [_letters(index) for index in range(len(titles))]
    rows = [f"{title} ({letter})" for letter, title in zip(letters, titles, strict=True)]
    trace = style.matrix(
        matrix.tolist(),
        letters,
        rows,
        "Kendall's τ",
        ".2f" if len(titles) <= 10 else None,
        zmin=-1,
        zmax=1,
        colorscale=style.SIGNED,
    )
    plot = figure(
        [trace], categories("Ranking"), categories("Ranking", autorange="reversed"), max(320, 80 + 20 * len(titles))
    )
    caption = (
        "Kendall's τ between the regions' scores: 1 is the same order, and unrelated rankings are near 0, sparse or "
        "not. Rankings of different atlases cannot be compared this way, and are left blank."
    )
    return Panel("Rank agreement", caption, plot)


def _letters(index: int) -> str:
    """Count A to Z, and then AA, BB and so on."""
    n_rounds, position = divmod(index, 26)
    return chr(ord("A") + position) * (1 + n_rounds)


def _model_title(entry: ComparedMethod) -> str:
    return entry.method.title.removesuffix(WITH_ANOVA)
