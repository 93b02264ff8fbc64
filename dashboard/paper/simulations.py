"""The figures of the two kinds of simulation."""

from collections.abc import Iterator

from regionlens.core.base.errors import counted
from regionlens.core.results.result import Result
from regionlens.core.simulation.conclusions import study_headline
from regionlens.core.simulation.summaries import BenchSummary, StudySummary

from ..charts.performance import simulated_roc
from .figure import PaperFigure
from .render import roc_figure


def study_figures(result: Result[StudySummary]) -> Iterator[PaperFigure]:
    summary = result.summary
    for network, network_title in summary.networks.items():
        for layer in summary.output_layers:
            readouts = summary.readouts_of(network, layer)
            chart = simulated_roc(result.table("roc"), readouts, "Simulated voxels", f"{network_title}, {layer}")
            headline = study_headline(result.table("auc"), readouts)
            title = f"A simulation of {counted(summary.settings.repeats, 'repeat')}. {headline}"
            yield roc_figure(f"roc_{network}_{layer}", [chart], title)


def bench_figures(result: Result[BenchSummary]) -> Iterator[PaperFigure]:
    summary = result.summary
    for name, curves in result.table("roc").groupby("scenario", sort=False):
        scenario, sought = summary.scenarios[name], "Regions with a simulated signal"
        panes = [
            simulated_roc(rows, summary.readouts, sought, f"{scenario.title}, strength {strength:g}")
            for strength, rows in curves.groupby("strength")
        ]
        title = f"A simulation of {counted(summary.settings.repeats, 'repeat')}. {scenario.meaning}"
        yield roc_figure(f"roc_{name}", panes, title)
