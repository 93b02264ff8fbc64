"""What a data set holds: its samples, its design in time, and possible confounds."""

import pandas as pd

from regionlens.core.kinds.preview import PreviewSummary
from regionlens.core.results.result import Result

from . import style
from .style import Panel, axis, categories, figure, text, texts

_MAX_RUNS = 60
_SYMBOLS = ("square", "circle", "diamond")


def data_panels(preview: Result[PreviewSummary]) -> list[Panel]:
    panels = [_samples_panel(preview)]
    ties = preview.table("ties")
    if len(ties):
        panels.append(_ties_panel(ties, preview.summary.target))
    if preview.has("scans"):
        panels.append(_design_panel(preview))
    return panels


def _samples_panel(preview: Result[PreviewSummary]) -> Panel:
    """Plot the target's spread; or count the samples by class, and by group too unless each of many has one class."""
    summary, samples = preview.summary, preview.table("samples")
    group, target = text(summary.group).capitalize(), text(summary.target)
    if not summary.classes:
        bars = {"type": "histogram", "x": samples["true"].tolist(), "marker": {"color": style.BLUE}}
        plot = figure([bars], axis(target), axis("Samples"), 240, bargap=0.05)
        return Panel("The target", "How its values are spread.", plot, wide=True)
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


def _ties_panel(ties: pd.DataFrame, target: str) -> Panel:
    """Plot how strongly the other columns correlate with the target."""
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


def _design_panel(preview: Result[PreviewSummary]) -> Panel:
    """Plot each run's scans along time, in the colours of their classes, with any events beside them."""
    scans, has_events = preview.table("scans"), preview.has("events")
    runs = {name: row for row, name in enumerate(scans["group"].unique()[:_MAX_RUNS])}
    scans = scans[scans["group"].isin(runs)]
    classes = preview.summary.classes
    # A scan that is not used has the label "". In a regression, all others share one label.
    if classes:
        labels = scans["class"].where(scans["class"].isin(classes), "")
    else:
        labels = scans["class"].where(scans["class"] == "", "labelled")
    traces = []
    for index, label in enumerate([*(classes or ["labelled"]), ""]):
        colour = style.colour(index) if label else "#dde2e7"
        marker = {"color": colour, "size": 7, "symbol": _SYMBOLS[index % len(_SYMBOLS)]}
        traces.append(_scan_markers(scans[labels == label], runs, text(label) or "not used", marker))
        if has_events and label:
            events = preview.table("events")
            events = events[events["group"].isin(runs)]
            if classes:
                events = events[events["class"] == label]
            traces.append(_event_bars(events, runs, colour))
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


def _scan_markers(scans: pd.DataFrame, runs: dict[str, int], name: str, marker: dict[str, object]) -> style.Trace:
    """Mark each scan at its time, in its run's row. `runs` has the rows by the runs' names."""
    return {
        "type": "scatter",
        "mode": "markers",
        "x": scans["time"].tolist(),
        "y": scans["group"].map(runs).tolist(),
        "name": name,
        "text": texts(scans["class"]),
        "hovertemplate": "%{x:g}: %{text}<extra></extra>",
        "marker": marker,
    }


def _event_bars(events: pd.DataFrame, runs: dict[str, int], colour: str) -> style.Trace:
    """Draw each event as a thin bar just above its run's row, and long enough to be seen."""
    return {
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
