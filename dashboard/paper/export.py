"""All of a result's figures as files. The command, the Download button and Python each come here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from regionlens.core.base.errors import InputError, listed
from regionlens.core.base.progress import SILENT, Progress
from regionlens.core.base.workers import SERIAL, Workers
from regionlens.core.reporting import FIGURE_FORMATS
from regionlens.core.reporting.wording import earlier_test_sentence
from regionlens.core.results.analysis_summary import AnalysisSummary
from regionlens.core.results.folders import is_empty, own_entries, replacing
from regionlens.core.results.group_summary import GroupSummary
from regionlens.core.results.result import Result
from regionlens.core.results.summary import Summary
from regionlens.core.simulation.summaries import BenchSummary, StudySummary

from .brain_figures import analysis_brains
from .breakdown import breakdown_plates
from .charts import analysis_charts
from .figure import PaperFigure
from .groups import group_plates
from .simulations import bench_plates, study_plates

CAPTIONS = "captions.txt"


def _analysis_plates(result: Result[AnalysisSummary]) -> Iterator[PaperFigure]:
    yield from analysis_charts(result)
    yield from breakdown_plates(result)
    yield from analysis_brains(result)


PLATES: dict[type[Summary], Callable[[Any], Iterable[PaperFigure]]] = {
    AnalysisSummary: _analysis_plates,
    GroupSummary: group_plates,
    StudySummary: study_plates,
    BenchSummary: bench_plates,
}


def plates_of(result: Result[Summary]) -> list[PaperFigure]:
    if type(result.summary) not in PLATES:
        raise InputError(f"A {result.summary.kind} has no figures.")
    return list(PLATES[type(result.summary)](result))


def figure_files(
    result: Result[Summary],
    formats: Sequence[str] = FIGURE_FORMATS,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
) -> Iterator[tuple[str, bytes]]:
    """Each file's name and content, as it is drawn. The captions come first."""
    if not formats or set(formats) - set(FIGURE_FORMATS):
        raise InputError(f"⟦format⟧ should be among {listed(FIGURE_FORMATS)}, but it is '{listed(formats)}'.")
    plates = plates_of(result)
    simulated = " ".join(note.sentence() for note in result.summary.notes if note.code == "simulated")
    earlier_test = earlier_test_sentence(result.summary) or ""

    def caption(plate: PaperFigure) -> str:
        needs_test = "supported" in plate.caption or "family-wise" in plate.caption
        added = [earlier_test if needs_test and earlier_test not in plate.caption else "", simulated]
        return " ".join(filter(None, [plate.caption, *added]))

    yield CAPTIONS, "\n".join(f"{plate.name}\n{caption(plate)}\n" for plate in plates).encode()
    for count, files in enumerate(workers.spread(_draw, tuple(formats), plates), 1):
        progress(count / len(plates), f"Figure {count} of {len(plates)}")
        yield from files.items()


def write_figures(
    result: Result[Summary],
    out: Path,
    formats: Sequence[str] = FIGURE_FORMATS,
    overwrite: bool = False,
    workers: Workers = SERIAL,
    progress: Progress = SILENT,
) -> list[Path]:
    """Into a folder that appears whole or not at all."""
    _check_destination(out, overwrite)
    files = dict(figure_files(result, formats, workers, progress))
    with replacing(out, lambda: _check_destination(out, overwrite)) as folder:
        for name, content in files.items():
            (folder / name).write_bytes(content)
    return [out / name for name in files]


def _draw(formats: Sequence[str], plate: PaperFigure) -> dict[str, bytes]:
    return plate.files(formats)


def _check_destination(out: Path, overwrite: bool) -> None:
    """Only figures that were written here are ever replaced: those that the captions name."""
    if not out.exists() or is_empty(out):
        return
    if not (out / CAPTIONS).is_file():
        raise InputError(f"{out} exists and is not a folder of figures. Choose a new folder with ⟦out⟧.")
    if not overwrite:
        raise InputError(f"{out} holds figures already. Choose another ⟦out⟧, or add ⟦overwrite⟧.")
    lines = (out / CAPTIONS).read_text(encoding="utf-8", errors="replace").splitlines()
    ours = {CAPTIONS, *(f"{line}.{format}" for line in lines for format in FIGURE_FORMATS)}
    if others := sorted({path.name for path in own_entries(out)} - ours):
        raise InputError(f"{out} holds other files too, such as {others[0]}. Move them, or choose another ⟦out⟧.")
