"""The ROC curves of the two kinds of simulation."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from regionlens.core.base.errors import counted
from regionlens.core.results.result import Result
from regionlens.core.simulation.conclusions import study_headline
from regionlens.core.simulation.summaries import BenchSummary, StudySummary

from ..figures.style import colour
from .charts import as_roc, square_panes
from .figure import PaperFigure

_BANDS = "Lines are means over {}, and bands hold 90% of them."


def study_plates(result: Result[StudySummary]) -> Iterator[PaperFigure]:
    summary = result.summary
    for network in summary.networks:
        for layer in summary.output_layers:
            titles = summary.readouts_of(network, layer)
            caption = (
                f"Simulated voxels found against false alarms. {study_headline(result.table('auc'), titles)} "
                + _BANDS.format(counted(summary.settings.repeats, "repeat"))
            )
            panes = {f"{summary.networks[network]}, {layer}": result.table("roc")}
            yield PaperFigure(f"roc_{network}_{layer}", caption, partial(_curves, panes, titles))


def bench_plates(result: Result[BenchSummary]) -> Iterator[PaperFigure]:
    summary = result.summary
    for name, curves in result.table("roc").groupby("scenario", sort=False):
        scenario = summary.scenarios[name]
        panes = {f"{scenario.title}, strength {strength:g}": own for strength, own in curves.groupby("strength")}
        caption = f"Regions with a simulated signal found against false alarms. {scenario.meaning} "
        caption += _BANDS.format(counted(summary.settings.repeats, "repeat"))
        yield PaperFigure(f"roc_{name}", caption, partial(_curves, panes, summary.readouts))


def _curves(panes: dict[str, pd.DataFrame], titles: dict[str, str]) -> Figure:
    figure, places = square_panes(len(panes))
    for axes, (title, curves) in zip(places, panes.items(), strict=True):
        for index, (name, label) in enumerate(titles.items()):
            own = curves[curves["readout"] == name]
            axes.fill_between(
                own["false_alarms"], own["low"], own["high"], color=colour(index), alpha=0.13, linewidth=0
            )
            axes.plot(own["false_alarms"], own["hits"], color=colour(index), label=label)
        as_roc(axes, title)
    return figure
