"""All of a result's figures as files. The command, the Download button and Python each come here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from regionlens.core.base.errors import InputError, listed
from regionlens.core.base.progress import SILENT, Progress
from regionlens.core.base.workers import SERIAL, Workers
from regionlens.core.reporting import FIGURE_FORMATS
from regionlens.core.reporting.names import as_named
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.comparison_summary import ComparisonSummary
from regionlens.core.results.folders import content_entries, is_empty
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
from .main_figure import analysis_main_figure
from .predictions import contribution_figures
from .simulations import bench_figures, study_figures

CAPTIONS = "captions.txt"
_UNFINISHED = ".unfinished"
MOST_BY_DEFAULT = 8
# What is drawn by default, in order. Scores, effects, rankings and the cortex are panels of the main figure.
_FIRST_CHOICE = (
    "main", "shared", "differ", "shared_surface*", "differ_surface*", "connections", "connection_matrix",
    "network_pairs", "networks", "searchlight_surface", "searchlight_montage", "lesions", "*_contributions", "roc",
    "roc_*", "predictions", "prevalence", "regions_by_subject", "confusion", "class_distances", "modalities",
    "scores_by_*", "supported_montage", "shared_montage", "differ_montage",
)  # fmt: skip


@dataclass(frozen=True)
class Choice:
    """Which figures to draw, and as what."""

    formats: Sequence[str] = FIGURE_FORMATS
    all: bool = False
    only: Sequence[str] = ()  # names, which may hold * and ?

    def among(self, figures: list[PaperFigure]) -> list[PaperFigure]:
        if not self.formats or set(self.formats) - set(FIGURE_FORMATS):
            raise InputError(f"⟦format⟧ should be among {listed(FIGURE_FORMATS)}, but it is '{listed(self.formats)}'.")
        if self.all and self.only:
            raise InputError("⟦all⟧ and ⟦only⟧ contradict each other. Leave one out.")
        if self.all:
            return figures
        by_name = {figure.name: figure for figure in figures}
        matches = {
            pattern: [name for name in by_name if fnmatchcase(name.lower(), pattern.lower())]
            for pattern in self.only or _FIRST_CHOICE
        }
        if unknown := [pattern for pattern in self.only if not matches[pattern]]:
            raise InputError(f"This result has no figure {listed(unknown)}. It has {listed(by_name, 200)}.")
        chosen = [by_name[name] for name in dict.fromkeys(name for names in matches.values() for name in names)]
        return chosen if self.only else chosen[:MOST_BY_DEFAULT]


BY_DEFAULT = Choice()


def _analysis_figures(result: Result[AnalysisSummary]) -> Iterator[PaperFigure]:
    yield analysis_main_figure(result)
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
    choice: Choice = BY_DEFAULT,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
) -> Iterator[tuple[str, bytes]]:
    """Yield each file's name and content as it is drawn. The captions come first."""
    figures = choice.among(figures_of(as_named(result)))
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
    if len(figures) <= MOST_BY_DEFAULT and not (workers.scheduler or workers.start_at_once):
        workers = SERIAL  # so few are drawn before new processes have started
    for count, files in enumerate(workers.map_shared(_draw, tuple(choice.formats), figures), 1):
        progress(count / len(figures), f"Figure {count} of {len(figures)}")
        yield from files.items()


def write_figures(
    result: Result[Summary],
    out: Path,
    choice: Choice = BY_DEFAULT,
    overwrite: bool = False,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
) -> list[Path]:
    """Write the captions into a folder, and then each file as it is drawn. Those that are there are whole."""
    _check_destination(out, overwrite)
    written: list[Path] = []
    for name, content in figure_files(result, choice, workers, progress):
        if not written:  # only now, since the choice may have been refused
            out.mkdir(parents=True, exist_ok=True)
            for earlier in sorted(content_entries(out), key=lambda path: path.name == CAPTIONS):
                earlier.unlink()
        (out / _UNFINISHED).write_bytes(content)
        written.append((out / _UNFINISHED).replace(out / name))
    return written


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
    ours = {CAPTIONS, _UNFINISHED, *(f"{line}.{format}" for line in lines for format in FIGURE_FORMATS)}
    if others := sorted({path.name for path in content_entries(out)} - ours):
        raise InputError(f"{out} holds other files too, such as {others[0]}. Move them, or choose another ⟦out⟧.")
