"""One function for each command. Imports are local, so that a command starts only what it needs."""

import sys
import time
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from core.errors import InputError, listed
from core.options import as_options, from_options
from core.progress import Progress
from core.results.store import Content, Stored, check_destination, is_empty, replacing, table_text, write_result
from core.settings import ApplySettings, DataSettings, HaxbySettings, RunSettings
from core.simulation.settings import BenchSettings, StudySettings
from core.workers import Workers


def serve(arguments: Namespace) -> None:
    from dashboard.config import ServerSettings
    from dashboard.server import serve_forever

    Workers.of(arguments.jobs)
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
    from core.tasks import run_analysis

    _compute(arguments, run_analysis, from_options(RunSettings, arguments))


def apply(arguments: Namespace) -> None:
    from core.apply import apply_analysis

    _compute(arguments, apply_analysis, arguments.result, from_options(ApplySettings, arguments))


def simulate(arguments: Namespace) -> None:
    from core.tasks import simulate_study

    _compute(arguments, simulate_study, from_options(StudySettings, arguments))


def bench(arguments: Namespace) -> None:
    from core.tasks import bench_rankings

    data = from_options(DataSettings, Namespace(**{**vars(arguments), "data": arguments.data or "."}))
    if not arguments.data and (unused := as_options(data)):
        raise InputError(f"{unused[0]} says how DATA is read, but no DATA was given.")
    _compute(arguments, bench_rankings, from_options(BenchSettings, arguments), data if arguments.data else None)


def haxby(arguments: Namespace) -> None:
    from core.tasks import run_haxby

    _compute(arguments, run_haxby, from_options(HaxbySettings, arguments))


def report(arguments: Namespace) -> None:
    from dashboard.report import report_html

    _write_file(arguments, report_html(Stored(arguments.result)))


def example(arguments: Namespace) -> None:
    from core.simulation.example import write_example

    if arguments.seed < 0:
        raise InputError(f"--seed should be 0 or more, but it is {arguments.seed}.")
    if arguments.out.exists() and not is_empty(arguments.out):
        raise InputError(f"{arguments.out} exists already. Choose a new folder with --out.")
    with replacing(arguments.out) as folder:
        write_example(folder, arguments.seed, _progress())
    print(f"Wrote simulated scans. Next: regionlens run {arguments.out} --out result")


def table(arguments: Namespace) -> None:
    from core.data.folder import Folder
    from core.data.name_table import table_from_names

    folder = Folder.scan(arguments.data)
    _write_file(arguments, table_text(table_from_names(folder)))
    if others := sorted(set(folder.images) - set(folder.scans)):
        print(f"Left out as masks, atlases or anatomy: {listed(map(folder.name, others))}.")
    print("Check every row, and fill in what the names do not say.")


def _compute(arguments: Namespace, task: Callable[..., Content], *settings: object) -> None:
    check_destination(arguments.out, arguments.overwrite)
    content = task(*settings, Workers.of(arguments.jobs, arguments.scheduler), _progress())
    write_result(content, arguments.out, arguments.overwrite)
    for note in content.summary["notes"]:
        print(f"Note: {note}", file=sys.stderr)
    print(*_findings(content.summary), f"Wrote {arguments.out}", sep="\n")


def _findings(summary: dict[str, Any]) -> list[str]:
    from dashboard.wording import method_sentence, region_test_sentence

    if summary["kind"] == "study":
        other = summary["auc_other_category"]
        return [
            f"{name}: AUC {auc:.2f}; against other categories {other[name]:.2f}" for name, auc in summary["auc"].items()
        ]
    if summary["kind"] == "bench":
        return [
            f"{scenario}, strength {strength}: AUC " + ", ".join(f"{name} {auc:.2f}" for name, auc in areas.items())
            for scenario, strengths in summary["auc"].items()
            for strength, areas in strengths.items()
        ]
    return [
        *map(method_sentence, summary["methods"].values()),
        *filter(None, [region_test_sentence(summary)]),
    ]


def _write_file(arguments: Namespace, text: str) -> None:
    out: Path = arguments.out
    if out.exists() and not arguments.overwrite:
        raise InputError(f"{out} exists already. Choose another --out, or add --overwrite.")
    out.write_text(text, encoding="utf-8")
    print(f"Wrote {out}")


def _progress() -> Progress:
    """A line on stderr when the kind of work changes, and every two seconds within it."""
    last_time, last_stage = 0.0, ""

    def show(fraction: float, message: str) -> None:
        nonlocal last_time, last_stage
        stage = "".join(character for character in message if not character.isdigit())
        if stage != last_stage or time.monotonic() - last_time > 2:
            print(f"[{fraction:4.0%}] {message}", file=sys.stderr, flush=True)
            last_time, last_stage = time.monotonic(), stage

    return Progress(show)
