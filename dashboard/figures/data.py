"""What a data set holds: its samples, its design in time, and possible confounds."""

import pandas as pd

from regionlens.core.kinds.preview import PreviewSummary
from regionlens.core.results.result import Result

from . import style
from .style import Panel, axis, categories, figure, text, texts

_MAX_RUNS = 60


def data_panels(preview: Result[PreviewSummary]) -> list[Panel]:
    panels = [_samples(preview)]
    if len(ties := preview.table("ties")):
        panels.append(_ties(ties, preview.summary.target))
    if preview.has("scans"):
        panels.append(_design(preview))
    return panels


def _samples(preview: Result[PreviewSummary]) -> Panel:
    summary, samples = preview.summary, preview.table("samples")
    group, target = text(summary.group).capitalize(), text(summary.target)
    if not summary.classes:
        bars = {"type": "histogram", "x": samples["true"].tolist(), "marker": {"color": style.BLUE}}
        return Panel(
            "The target",
            "How its values are spread.",
            figure([bars], axis(target), axis("Samples"), 240, bargap=0.05),
            True,
        )
    if summary.between_subjects and summary.n_groups > _MAX_RUNS:
        bars = {"type": "bar", "x": texts(summary.classes), "y": summary.class_sizes, "texttemplate": "%{y:,}"}
        plot = figure([bars | {"marker": {"color": style.BLUE}}], categories(target), axis("Samples"), 240)
        return Panel("Samples by class", "Each group holds one class. Folds never split a group.", plot, wide=True)
    counts = pd.crosstab(samples["true"], samples["group"]).reindex(
        index=summary.classes, columns=samples["group"].unique()
    )
    names = [f"{name} ({total})" for name, total in counts.sum(axis=1).items()]
    trace = style.matrix(
        counts.to_numpy().tolist(),
        counts.columns,
        names,
        "Samples",
        "d" if counts.shape[1] <= 60 else None,
        zmin=0,
        zmax=2.5 * counts.max(axis=None),
        showscale=counts.shape[1] > 60,
    )
    plot = figure([trace], categories(group), categories("Class (total)", autorange="reversed"), 90 + 26 * len(counts))
    design = "Each group holds one class." if summary.between_subjects else "Classes are compared within each group."
    return Panel("Samples by class and group", f"{design} Folds never split a group.", plot, wide=True)


def _ties(ties: pd.DataFrame, target: str) -> Panel:
    ties = ties.nlargest(20, "tie")
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": ties["tie"].tolist(),
        "y": texts(ties["column"]),
        "marker": {"color": style.BLUE},
        "texttemplate": "%{x:.2f}",
        "textposition": "outside",
        "hoverinfo": "skip",
    }
    plot = figure(
        [bars],
        axis(f"Correlation with {text(target)}", range=[0, 1.06]),
        categories("Column", autorange="reversed"),
        80 + 26 * len(ties),
    )
    caption = (
        "A model may learn a column that is tied to the target in place of the target. Name such columns as confounds."
    )
    return Panel("Other columns and the target", caption, plot, wide=True)


def _design(preview: Result[PreviewSummary]) -> Panel:
    scans, has_events = preview.table("scans"), preview.has("events")
    runs = {name: row for row, name in enumerate(scans["group"].unique()[:_MAX_RUNS])}
    scans, traces = scans[scans["group"].isin(runs)], []
    classes = preview.summary.classes
    kinds = (
        scans["class"].where(scans["class"].isin(classes), "")
        if classes
        else scans["class"].where(scans["class"] == "", "labelled")
    )
    for index, name in enumerate([*(classes or ["labelled"]), ""]):
        own, colour = scans[kinds == name], style.colour(index) if name else "#dde2e7"
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "x": own["time"].tolist(),
                "y": own["group"].map(runs).tolist(),
                "name": text(name) or "not used",
                "text": texts(own["class"]),
                "hovertemplate": "%{x:g}: %{text}<extra></extra>",
                "marker": {"color": colour, "size": 7, "symbol": ("square", "circle", "diamond")[index % 3]},
            }
        )
        if has_events and name:
            events = preview.table("events")
            events = events[events["group"].isin(runs) & ((events["class"] == name) | (not classes))]
            traces.append(
                {
                    "type": "bar",
                    "orientation": "h",
                    "base": events["onset"].tolist(),
                    "width": 0.14,
                    "x": events["duration"].clip(lower=0.3).tolist(),
                    "y": (events["group"].map(runs) - 0.33).tolist(),
                    "marker": {"color": colour},
                    "showlegend": False,
                    "hoverinfo": "skip",
                }
            )
    y = axis("Run", tickvals=list(runs.values()), ticktext=texts(runs), autorange="reversed", showgrid=False)
    plot = figure(
        traces,
        axis("Time in the run, s" if has_events else "Scan, from 0"),
        y,
        max(220, 80 + 26 * len(runs)),
        barmode="overlay",
    )
    caption = "Each marker is a scan, in the colour of its label."
    if has_events:
        caption += f" Thin bars are the events; their scans follow {preview.summary.delay:g} s later."
    return Panel("The design", caption, plot, wide=True)
