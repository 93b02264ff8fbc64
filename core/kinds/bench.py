"""The ground-truth bench."""

from typing import Self

from ..base.errors import Answer, counted
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..data.sources.checksums import checksums
from ..data.sources.load import load_dataset
from ..data.sources.source import FILES, Source, unpacked
from ..reporting.command import as_options, command, run_command
from ..results.result import Result
from ..settings import DataSettings
from ..simulation.conclusions import detection_sentences
from ..simulation.settings import BenchSettings
from ..simulation.summaries import BenchSummary
from .kind import Kind, Request


class BenchRequest(Request):
    """A request to score the rankings against a planted signal."""

    task = "bench"

    settings: BenchSettings = BenchSettings()
    data: DataSettings | None = None  # to plant the signal in; by default, simulated noise

    def compute(
        self, workers: Workers = SERIAL, progress: Progress = SILENT, source: Source = FILES
    ) -> Result[BenchSummary]:
        from ..simulation.bench import run_bench  # scipy.signal is slow to start

        options = as_options(self.settings)
        if self.data is None:
            return run_bench(self.settings, None, workers, progress).with_summary(command=command("bench", *options))
        data = self.data.absolute()
        with unpacked(data) as unpacked_settings:
            dataset = load_dataset(unpacked_settings, progress.part(0, 0.05), source=source)
            inputs = checksums(dataset, unpacked_settings.data)
        result = run_bench(self.settings, dataset, workers, progress.part(0.05, 1))
        return result.with_summary(data_settings=data, inputs=inputs, command=run_command("bench", data, *options))

    def answered(self, answer: Answer) -> Self:
        """Apply the answer to the settings of the data, since only those raise questions."""
        return self.with_data(lambda data: data.answered(answer))


def _subtitle(summary: BenchSummary) -> str:
    where = "your data" if summary.inputs else "simulated noise"
    return f"A simulated signal in {where}, {counted(summary.settings.repeats, 'repeat')}"


def _findings(summary: BenchSummary) -> list[str]:
    lines = []
    for scenario, strengths in summary.auc.items():
        for strength, areas in strengths.items():
            by_readout = ", ".join(f"{name} {auc:.2f}" for name, auc in areas.items())
            lines.append(f"{scenario}, strength {strength}: AUC {by_readout}")
    return [*lines, *detection_sentences(summary)]


KIND = Kind(BenchSummary, (BenchRequest,), _subtitle, _findings)
