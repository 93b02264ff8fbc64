"""Computing a Python caller's request: behind a progress bar, into any folder, and with its warnings issued."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tqdm import tqdm

from regionlens._inputs import path_from
from regionlens.core.base.messages import as_keyword
from regionlens.core.base.notes import Note
from regionlens.core.base.progress import Progress
from regionlens.core.base.workers import Workers
from regionlens.core.results import result as core
from regionlens.core.results.store import Destination
from regionlens.core.results.summary import Summary

# The options that say how a result is computed and kept, and not what it is.
_RUN_OPTIONS = ("out", "overwrite", "jobs", "scheduler", "progress")


def take_run_options(options: dict[str, Any]) -> dict[str, Any]:
    """Remove from `options` those that `compute_result` takes, and return them."""
    return {name: options.pop(name) for name in _RUN_OPTIONS if name in options}


def unfinished_folder(run_options: dict[str, Any]) -> Path | None:
    """Find where finished parts of the work wait for the whole, if it is to be written."""
    if run_options.get("out") is None:
        return None
    return Destination.of(path_from(run_options["out"], "out"), run_options.get("overwrite", False)).unfinished


def compute_result(
    compute: Callable[[Workers, Progress], core.Result[Summary]],
    sources: Iterable[Path | None] = (),
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> core.Result[Summary]:
    """Compute a result behind a progress bar, write it to any `out`, and issue its warnings.

    `sources` are the results that it is made from.
    """
    destination = None if out is None else Destination.of(path_from(out, "out"), overwrite)
    if destination:
        destination.require_apart_from(sources)
    with progress_bar(progress) as report:
        result = compute(Workers.of(jobs, scheduler), report)
    if destination:
        destination.write(result)
    issue_warnings(result.summary.notes, stacklevel=4)
    return result


def issue_warnings(notes: Iterable[Note], stacklevel: int) -> None:
    for note in notes:
        if note.level == "warning":
            warnings.warn(note.plain(as_keyword), stacklevel=stacklevel)


@contextmanager
def progress_bar(shown: bool) -> Iterator[Progress]:
    """Yield a progress bar that appears only if the work takes a while."""
    layout = "{percentage:3.0f}% |{bar:24}| {elapsed} {desc}"
    with tqdm(total=1.0, bar_format=layout, delay=0.5, miniters=0, leave=False, disable=not shown) as bar:

        def show(fraction: float, message: str) -> None:
            bar.set_description_str(message, refresh=False)
            bar.update(min(fraction, 1) - bar.n)

        def announce(note: Note) -> None:
            if shown:
                bar.write(note.sentence(as_keyword), file=sys.stderr)

        yield Progress(show, announce=announce)
