"""Whole jobs, from settings to the content of a result folder. The command line and the dashboard call these."""

from functools import partial
from typing import Any

from core.analysis import analyse, check_design
from core.data import haxby
from core.data.checksums import checksums, load_unchanged
from core.data.load import load_dataset, unpacked
from core.options import absolute, as_options, command
from core.progress import SILENT, Progress
from core.results.store import Content
from core.results.summary import analysis_content
from core.settings import DataSettings, HaxbySettings, RunSettings
from core.simulation.settings import BenchSettings, StudySettings
from core.simulation.study import run_study
from core.workers import SERIAL, Workers


def run_analysis(
    settings: RunSettings,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
    earlier: dict[str, Any] | None = None,
) -> Content:
    """`earlier` is the summary of a run that this one repeats, whose files must be unchanged."""
    settings = absolute(settings)
    reading = 0.05 if settings.permutations else 0.3
    with unpacked(settings) as local:
        load = partial(load_dataset, local, progress.part(0, reading), partial(check_design, settings, workers=workers))
        if earlier:
            dataset, inputs = load_unchanged(load, earlier, local.data)
        else:
            dataset = load()
            inputs = checksums(dataset, local.data)
    analysis = analyse(dataset, settings, workers, progress.part(reading, 0.97))
    progress(0.97, "Writing the result")
    content = analysis_content(analysis, settings, inputs)
    return content.adding(command=command("run", settings.data, *as_options(settings)))


def run_haxby(settings: HaxbySettings, workers: Workers = SERIAL, progress: Progress = SILENT) -> Content:
    progress(0, "Fetching the Haxby data")
    analysis = haxby.haxby_analysis(settings)
    with haxby.explained(analysis, settings):
        content = run_analysis(analysis, workers, progress.part(0.1, 1))
    if content.summary["atlas"] != "aal":  # the published table is of AAL's regions
        return content
    published = {"source": haxby.SOURCE, "accuracy": haxby.PUBLISHED_ACCURACY, "rankings": haxby.PUBLISHED}
    return content.adding(published=published)


def simulate_study(settings: StudySettings, workers: Workers = SERIAL, progress: Progress = SILENT) -> Content:
    return run_study(settings, workers, progress).adding(command=command("simulate", *as_options(settings)))


def bench_rankings(
    settings: BenchSettings, data: DataSettings | None, workers: Workers = SERIAL, progress: Progress = SILENT
) -> Content:
    from core.simulation.bench import run_bench  # scipy.signal is slow to start

    if data is None:
        return run_bench(settings, None, workers, progress).adding(command=command("bench", *as_options(settings)))
    data = absolute(data)
    with unpacked(data) as local:
        dataset = load_dataset(local, progress.part(0, 0.05))
        inputs = checksums(dataset, local.data)
    return run_bench(settings, dataset, workers, progress.part(0.05, 1)).adding(
        data_settings=data.model_dump(mode="json"),
        inputs=inputs,
        command=command("bench", data.data, *as_options(data), *as_options(settings)),
    )
