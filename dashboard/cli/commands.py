"""One function for each command. Imports are local, so that a command starts only what it needs."""

import sys
import time
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from regionlens.core.base.errors import InputError, listed, short_paths
from regionlens.core.base.messages import as_flag, phrase
from regionlens.core.base.notes import Note
from regionlens.core.base.progress import Progress
from regionlens.core.base.workers import Workers
from regionlens.core.reporting import FIGURE_FORMATS
from regionlens.core.reporting.command import as_options
from regionlens.core.settings import (
    ApplySettings,
    CompareSettings,
    DataSettings,
    GroupSettings,
    HaxbySettings,
    for_subjects,
)
from regionlens.core.simulation.settings import BenchSettings, StudySettings

from .options import from_options

if TYPE_CHECKING:
    from regionlens.core.kinds.kind import Request
    from regionlens.core.results.result import Result
    from regionlens.core.results.summary import Summary


def serve(arguments: Namespace) -> None:
    from ..config import ServerSettings
    from ..server.app import serve_forever

    Workers.of(arguments.jobs)  # to refuse a bad --jobs now, and not in the first run
    if missing := [root for root in arguments.root if not root.is_dir()]:
        raise InputError(f"--root {missing[0]} is not a folder.")
    settings = ServerSettings(
        arguments.workspace.expanduser().resolve(),
        arguments.host,
        arguments.port,
        tuple(root.resolve() for root in arguments.root),
        tuple(arguments.allow_host),
        arguments.jobs,
        arguments.scheduler,
    )
    serve_forever(settings, open_browser=not arguments.no_browser)


def run(arguments: Namespace) -> None:
    from regionlens.core.kinds.analysis import AnalysisRequest

    subjects = arguments.subject or []
    arguments.subject = None  # the option takes several, and the setting only one
    settings = for_subjects(from_options(GroupSettings, arguments), subjects)
    if isinstance(settings, GroupSettings):
        from regionlens.core.kinds.group import GroupRequest

        _compute(arguments, GroupRequest(settings=settings))
    else:
        _compute(arguments, AnalysisRequest(settings=settings))


def group(arguments: Namespace) -> None:
    from regionlens.core.kinds.group import CombineRequest

    arguments.jobs, arguments.scheduler = 1, None  # this command has neither option
    _compute(arguments, CombineRequest(results=arguments.results, names=short_paths(arguments.results)))


def apply(arguments: Namespace) -> None:
    from regionlens.core.data.formats.images import is_image
    from regionlens.core.kinds.apply import ApplyRequest
    from regionlens.core.kinds.new_data import refuse_fixed_settings
    from regionlens.core.kinds.registry import open_result
    from regionlens.core.kinds.weight_map import WeightMapRequest
    from regionlens.core.results.store import SUMMARY

    model, settings = arguments.model.absolute(), from_options(ApplySettings, arguments)
    if is_image(model):
        _compute(arguments, WeightMapRequest(settings=settings, model=model))
        return
    refuse_fixed_settings(settings.model_fields_set)
    if (model / SUMMARY).is_file():
        _compute(arguments, ApplyRequest.of(open_result(model), settings))
    else:
        _compute(arguments, ApplyRequest.of_export(model, settings))


def export(arguments: Namespace) -> None:
    from regionlens.core.kinds.model_source import export_model
    from regionlens.core.kinds.registry import open_result

    result = open_result(arguments.result)
    print(export_model(result, arguments.out, arguments.overwrite, arguments.training_data), end="")
    print(f"\nWrote {arguments.out}")


def simulate(arguments: Namespace) -> None:
    from regionlens.core.kinds.study import StudyRequest

    _compute(arguments, StudyRequest(settings=from_options(StudySettings, arguments)))


def bench(arguments: Namespace) -> None:
    from regionlens.core.kinds.bench import BenchRequest

    data_arguments = vars(arguments) | {"data": arguments.data or "."}
    data = from_options(DataSettings, Namespace(**data_arguments))
    unused = [] if arguments.data else as_options(data)
    if unused:
        raise InputError(f"{unused[0]} says how DATA is read, but no DATA was given.")
    settings = from_options(BenchSettings, arguments)
    _compute(arguments, BenchRequest(settings=settings, data=data if arguments.data else None))


def haxby(arguments: Namespace) -> None:
    from regionlens.core.kinds.analysis import HaxbyRequest

    _compute(arguments, HaxbyRequest(settings=from_options(HaxbySettings, arguments)))


def compare(arguments: Namespace) -> None:
    from regionlens.core.kinds.comparison import CompareRequest
    from regionlens.core.kinds.registry import kind_of
    from regionlens.core.reporting.contrasts import SUPPORT
    from regionlens.core.results.tsv import table_text

    settings, results = from_options(CompareSettings, arguments), arguments.results
    request = CompareRequest(settings=settings, results=results, names=short_paths(results))
    if not arguments.out.suffix and not arguments.out.is_file():
        _compute(arguments, request)
        return
    _require_writable(arguments)
    result = request.compute(Workers.of(arguments.jobs, arguments.scheduler), _progress(), must_test=False)
    regions = result.table("regions")
    for note in result.summary.notes:
        print(f"Note: {note.sentence()}", file=sys.stderr)
    _write_file(arguments, table_text(regions))
    counts = ", ".join(f"{support} {(regions['supported_in'] == support).sum()}" for support in SUPPORT)
    print(f"Supported in: {counts}.", *map(_as_flags, kind_of(result).all_findings(result)), sep="\n")


def report(arguments: Namespace) -> None:
    from ..views.report import report_html

    _write_file(arguments, report_html(_open_named(arguments)))


def figures(arguments: Namespace) -> None:
    from ..paper.export import CAPTIONS, Choice, write_figures

    result = _open_named(arguments)
    workers = Workers.of(arguments.jobs, arguments.scheduler)
    choice = Choice(arguments.format or FIGURE_FORMATS, arguments.all, arguments.only or ())
    write_figures(result, arguments.out, choice, arguments.overwrite, workers, _progress())
    print(f"Wrote {arguments.out}. The captions are in {CAPTIONS}.")


def example(arguments: Namespace) -> None:
    from regionlens.core.simulation.example import write_example_folder

    write_example_folder(arguments.out, arguments.seed, _progress(), arguments.group)
    subject_option = " --subject all" if arguments.group else ""
    print(f"Wrote simulated scans. Next: regionlens run {arguments.out}{subject_option} --out result")


def table(arguments: Namespace) -> None:
    from regionlens.core.data.layouts.folder import Folder
    from regionlens.core.data.layouts.name_table import table_from_names
    from regionlens.core.results.tsv import table_text

    folder = Folder.scan(arguments.data)
    _write_file(arguments, table_text(table_from_names(folder)))
    if others := sorted(set(folder.images) - set(folder.scans)):
        print(f"Left out as masks, atlases or anatomy: {listed(map(folder.name, others))}.")
    print("Check every row, and fill in what the names do not say.")


def _compute(arguments: Namespace, request: "Request") -> None:
    """Compute a request, write its result to --out, and print its notes and findings."""
    from regionlens.core.kinds.registry import kind_of
    from regionlens.core.results.store import Destination

    destination = Destination.of(arguments.out, arguments.overwrite)
    destination.require_apart_from([getattr(arguments, "model", None), *getattr(arguments, "results", ())])
    progress = _progress()
    printed_notes: set[Note] = set()

    def print_note_once(note: Note) -> None:
        if note not in printed_notes:
            print(f"Note: {note.sentence()}", file=sys.stderr, flush=True)
        printed_notes.add(note)

    progress.announce = print_note_once
    result = request.with_checkpoints(destination.unfinished).compute(
        Workers.of(arguments.jobs, arguments.scheduler), progress
    )
    destination.write(result)
    for note in result.summary.notes:
        print_note_once(note)
    print(*map(_as_flags, kind_of(result).all_findings(result)), f"Wrote {arguments.out}", sep="\n")


def _open_named(arguments: Namespace) -> "Result[Summary]":
    from regionlens.core.kinds.registry import open_result
    from regionlens.core.reporting.names import as_named, check_names, nameable

    result = open_result(arguments.result)
    check_names(arguments.names or (), getattr(result.summary, "classes", ()), nameable(result.summary))
    return as_named(result, arguments.names)


def _as_flags(sentence: str) -> str:
    return phrase(sentence, as_flag)


def _require_writable(arguments: Namespace) -> None:
    if arguments.out.exists() and not arguments.overwrite:
        raise InputError(f"{arguments.out} exists already. Choose another --out, or add --overwrite.")


def _write_file(arguments: Namespace, text: str) -> None:
    out: Path = arguments.out
    _require_writable(arguments)
    out.write_text(text, encoding="utf-8")
    print(f"Wrote {out}")


def _progress() -> Progress:
    """Make a Progress that prints to stderr when the kind of work changes, and every two seconds within it."""
    last_time, last_stage = 0.0, ""

    def show(fraction: float, message: str) -> None:
        nonlocal last_time, last_stage
        stage = "".join(character for character in message if not character.isdigit())
        if stage != last_stage or time.monotonic() - last_time > 2:
            print(f"[{fraction:4.0%}] {message}", file=sys.stderr, flush=True)
            last_time, last_stage = time.monotonic(), stage

    return Progress(show)
