"""Scores and rankings of several methods together."""

import numpy as np

from regionlens.core.base.arrays import Floats
from regionlens.core.methods import WITH_ANOVA
from regionlens.core.reporting import wording
from regionlens.core.reporting.comparison import Entry

from . import style
from .style import Panel, axis, categories, figure, rule, texts


def score_panel(entries: list[Entry]) -> Panel:
    """A bar for each model, with and without ANOVA selection: the mean over runs, with each run as a point."""
    first = entries[0].method
    models = list(dict.fromkeys(_model(entry) for entry in entries))
    variants = sorted({bool(entry.method.anova) for entry in entries})
    traces, width = [], 0.7 / len(variants)
    for index, selected in enumerate(variants):
        name = "With ANOVA" if selected else "All voxels"
        bar: style.Trace = {
            "type": "bar",
            "x": [],
            "y": [],
            "name": name,
            "width": 0.92 * width,
            "hovertemplate": "%{y:.3f}",
        }
        traces.append(
            bar | {"marker": {"color": style.colour(index), "opacity": 0.45, "pattern": {"shape": "/" * selected}}}
        )
        for place, model in enumerate(models):
            own = [entry for entry in entries if _model(entry) == model and bool(entry.method.anova) == selected]
            if not own:
                continue
            centre = place + (index - (len(variants) - 1) / 2) * width
            scores = np.array([entry.method.score for entry in own])
            low, high = np.array([entry.method.interval for entry in own]).T
            bar["x"].append(centre)
            bar["y"].append(scores.mean())
            errors = {
                "type": "data",
                "array": (high - scores).tolist(),
                "arrayminus": (scores - low).tolist(),
                "thickness": 1,
                "width": 2,
            }
            x = centre + 0.7 * width * ((np.arange(len(own)) + 0.5) / len(own) - 0.5)
            traces.append(
                style.line(
                    x,
                    scores,
                    name,
                    mode="markers",
                    marker={"color": style.INK, "size": 6},
                    error_y=errors | {"color": style.INK},
                    showlegend=False,
                    text=texts(entry.title for entry in own),
                    hovertemplate="%{text}: %{y:.3f}<extra></extra>",
                )
            )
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
    caption += " Runs are in the order of their numbers." * any(entry.run for entry in entries)
    summary = entries[0].result.summary
    where = " in new data" if summary.applied_to else ""
    return Panel(f"{first.score_title.capitalize()}{where}: {wording.experiment(summary)}", caption, plot)


def agreement_panel(matrix: Floats, titles: list[str]) -> Panel:
    letters = [chr(ord("A") + i % 26) * (1 + i // 26) for i in range(len(titles))]  # the runs have the numbers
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


def _model(entry: Entry) -> str:
    return entry.method.title.removesuffix(WITH_ANOVA)
