"""All of a result's figures as files. The command, the Download button and Python each come here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from regionlens.core.base.errors import InputError, listed
from regionlens.core.base.progress import SILENT, Progress
from regionlens.core.base.workers import SERIAL, Workers
from regionlens.core.reporting import FIGURE_FORMATS
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.comparison_summary import ComparisonSummary
from regionlens.core.results.folders import content_entries, is_empty, replace_atomically
from regionlens.core.results.group_summary import GroupSummary
from regionlens.core.results.prediction_summary import PredictionSummary
from regionlens.core.results.result import Result
from regionlens.core.results.summary import Summary
from regionlens.core.simulation.summaries import BenchSummary, StudySummary

from .brain_figures import analysis_brains
from .charts import analysis_charts, breakdown_figures
from .figure import PaperFigure
from .follow_ups import comparison_figures, follow_up_figures
from .groups import group_figures
from .predictions import contribution_figures
from .simulations import bench_figures, study_figures

CAPTIONS = "captions.txt"


def _analysis_figures(result: Result[AnalysisSummary]) -> Iterator[PaperFigure]:
    yield from analysis_charts(result)
    yield from breakdown_figures(result)
    yield from follow_up_figures(result)
    yield from analysis_brains(result)


def _prediction_figures(result: Result[PredictionSummary]) -> Iterator[PaperFigure]:
    if result.summary.methods:
        yield from _analysis_figures(result)
    yield from contribution_figures(result)


FIGURES: dict[type[Summary], Callable[[Any], Iterable[PaperFigure]]] = {
    AnalysisSummary: _analysis_figures,
    PredictionSummary: _prediction_figures,
    GroupSummary: group_figures,
    ComparisonSummary: comparison_figures,
    StudySummary: study_figures,
    BenchSummary: bench_figures,
}


def figures_of(result: Result[Summary]) -> list[PaperFigure]:
    if type(result.summary) not in FIGURES:
        raise InputError(f"A {result.summary.kind} has no figures.")
    return list(FIGURES[type(result.summary)](result))


def figure_files(
    result: Result[Summary],
    formats: Sequence[str] = FIGURE_FORMATS,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
) -> Iterator[tuple[str, bytes]]:
    """Yield each file's name and content as it is drawn. The captions come first."""
    if not formats or set(formats) - set(FIGURE_FORMATS):
        raise InputError(f"⟦format⟧ should be among {listed(FIGURE_FORMATS)}, but it is '{listed(formats)}'.")
    figures = figures_of(result)
    simulated = " ".join(note.sentence() for note in result.summary.notes if note.code == "simulated")
    earlier_test = result.summary.test.caveat

    def caption(figure: PaperFigure) -> str:
        """Add the caveat of an earlier region test where the figure shows that test, and any note of simulation."""
        sentences = [figure.caption]
        shows_test = "supported" in figure.caption or "family-wise" in figure.caption
        if shows_test and earlier_test not in figure.caption:
            sentences.append(earlier_test)
        sentences.append(simulated)
        return " ".join(filter(None, sentences))

    yield CAPTIONS, "\n".join(f"{figure.name}\n{caption(figure)}\n" for figure in figures).encode()
    for count, files in enumerate(workers.map_shared(_draw, tuple(formats), figures), 1):
        progress(count / len(figures), f"Figure {count} of {len(figures)}")
        yield from files.items()


def write_figures(
    result: Result[Summary],
    out: Path,
    formats: Sequence[str] = FIGURE_FORMATS,
    overwrite: bool = False,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
) -> list[Path]:
    """Write the figures and their captions into a folder, which appears whole or not at all."""
    _check_destination(out, overwrite)
    files = dict(figure_files(result, formats, workers, progress))
    with replace_atomically(out, lambda: _check_destination(out, overwrite)) as folder:
        for name, content in files.items():
            (folder / name).write_bytes(content)
    return [out / name for name in files]


def _draw(formats: Sequence[str], figure: PaperFigure) -> dict[str, bytes]:
    return figure.files(formats)


def _check_destination(out: Path, overwrite: bool) -> None:
    """Refuse a folder that holds anything but figures that were written here: those that its captions name."""
    if not out.exists() or is_empty(out):
        return
    if not (out / CAPTIONS).is_file():
        raise InputError(f"{out} exists and is not a folder of figures. Choose a new folder with ⟦out⟧.")
    if not overwrite:
        raise InputError(f"{out} holds figures already. Choose another ⟦out⟧, or add ⟦overwrite⟧.")
    lines = (out / CAPTIONS).read_text(encoding="utf-8", errors="replace").splitlines()
    ours = {CAPTIONS, *(f"{line}.{format}" for line in lines for format in FIGURE_FORMATS)}
    if others := sorted({path.name for path in content_entries(out)} - ours):
        raise InputError(f"{out} holds other files too, such as {others[0]}. Move them, or choose another ⟦out⟧.")
