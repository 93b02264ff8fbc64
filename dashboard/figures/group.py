"""A group's subjects, one by one. Each mark's `customdata` is its subject, to which a click leads."""

import numpy as np

from regionlens.core.evidence import LEVEL
from regionlens.core.reporting.group_tables import regions_by_subject, subject_scores
from regionlens.core.results.group_summary import GroupSummary
from regionlens.core.results.result import Result

from . import style
from .style import Panel, axis, figure, line, rule, texts

_FIRST_REGIONS = 20


def scores_panel(result: Result[GroupSummary]) -> Panel:
    summary, traces = result.summary, []
    places = np.arange(summary.n_subjects)
    for index, (name, method) in enumerate(summary.methods.items()):
        own, shift = subject_scores(result, name), 0.5 * ((index + 0.5) / len(summary.methods) - 0.5)
        low, high = (
            np.append(own["interval_low"], method.interval[0]),
            np.append(own["interval_high"], method.interval[1]),
        )
        scores = np.append(own["score"], method.mean)
        errors = {"array": (high - scores).tolist(), "arrayminus": (scores - low).tolist(), "thickness": 1, "width": 0}
        traces.append(
            line(
                (np.append(places, len(places) + 0.5) + shift).tolist(),
                scores.tolist(),
                method.title,
                index,
                mode="markers",
                marker={"size": [8] * len(places) + [13], "symbol": ["circle"] * len(places) + ["diamond"]},
                error_y={"type": "data", "color": style.colour(index), **errors},
                customdata=[*summary.subjects, None],
                text=texts([*summary.subjects, "Mean"]),
                hovertemplate=f"%{{text}}: %{{y:{'.1%' if summary.classes else '.2f'}}}<extra></extra>",
            )
        )
    kind, chance = summary.score_kind, next(iter(summary.methods.values())).chance
    x = axis(
        "Subject",
        tickvals=[*places.tolist(), len(places) + 0.5],
        ticktext=texts([*summary.subjects, "Mean"]),
        showgrid=False,
    )
    y = axis(kind.score_title.capitalize(), tickformat=kind.tick_format)
    legend = {"orientation": "h", "y": 1, "yanchor": "bottom"}
    plot = figure(traces, x, y, shapes=[rule(y=(chance, chance))], showlegend=True, legend=legend)
    return Panel("Each subject's score", "With 95% intervals. The dotted line is chance.", plot, wide=True)


def subjects_heat_map(result: Result[GroupSummary]) -> Panel:
    z, passed = regions_by_subject(result, _FIRST_REGIONS)
    values = z.astype(object).where(z.notna(), None).to_numpy().tolist()
    scale = {"colorscale": style.WARM, "zmin": 0, "zmax": float(z.max(axis=None))}
    trace = style.matrix(values, z.columns, [], "Region test, z", None, **scale)
    trace |= {
        "y": list(range(len(z))),
        "customdata": [list(z.columns)] * len(z),
        "text": np.where(passed, "●", "").tolist(),
        "texttemplate": "%{text}",
        "textfont": {"size": 8},
        "hovertemplate": "%{x}: z = %{z:.1f}<extra></extra>",
    }
    y = axis("Region", tickvals=trace["y"], ticktext=texts(z.index), autorange="reversed", showgrid=False)
    caption = (
        f"Regions in order of evidence. A dot marks an uncorrected p ≤ {LEVEL:g} in that subject, which "
        "chance gives in one cell of 20. An empty cell is a region that the subject lacks."
    )
    plot = figure([trace], style.categories("Subject"), y, 110 + 17 * max(len(z), 5))
    return Panel("Who has the information?", caption, plot, wide=True)
