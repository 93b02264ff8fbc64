"""The command line's options and exit codes. `commands` does the work."""

import argparse
import atexit
import gc
import io
import signal
import sys
import traceback
from pathlib import Path

from regionlens.core import __version__
from regionlens.core.base.errors import InputError, RegionlensError, explain
from regionlens.core.base.messages import as_flag, phrase
from regionlens.core.reporting import FIGURE_FORMATS
from regionlens.core.settings import APPLY_FIXES, ApplySettings, DataSettings, GroupSettings, HaxbySettings
from regionlens.core.simulation.settings import BenchSettings, StudySettings

from .options import add_options

BAD_INPUT, FAILED, INTERRUPTED = 2, 1, 130


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "regionlens", description="Which brain regions does a model use, and should you believe that?"
    )
    parser.add_argument("--version", action="version", version=f"regionlens {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    data_help = DataSettings.model_fields["data"].description

    def command(name: str, text: str, out: str | None = None, computes: bool = True) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        if out:
            own.add_argument("--out", type=Path, required=True, help=out)
            own.add_argument("--overwrite", action="store_true", help="replace an earlier result at --out")
        if computes:
            own.add_argument("--jobs", type=int, metavar="N", help="cores to use; default: all")
            own.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")
        return own

    serve = command("serve", "open the dashboard")
    serve.add_argument("--port", type=int, default=8050, help="default: 8050")
    serve.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1, this machine only")
    serve.add_argument(
        "--workspace",
        type=Path,
        default=Path.home() / "regionlens-workspace",
        metavar="DIR",
        help="where data sets and results are kept; default: ~/regionlens-workspace",
    )
    serve.add_argument("--no-browser", action="store_true", help="only print the link")
    serve.add_argument(
        "--root",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="let the dashboard open folders under this one; may be repeated",
    )
    serve.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="another name that browsers may reach the server by",
    )

    run = command("run", "analyse a data set", "the result folder")
    run.add_argument("data", metavar="DATA", help=data_help)
    run.add_argument(
        "--subject",
        nargs="+",
        action="extend",
        help=(
            "one subject of a BIDS folder, or of a folder for each; several, or all, give each one's result and the "
            "group's"
        ),
    )
    add_options(run, GroupSettings, skip=("subject", "subjects"))

    group = command("group", "combine the finished results of several subjects", "the result folder", computes=False)
    group.add_argument("results", type=Path, nargs="+", metavar="RESULT", help="folders written by 'regionlens run'")

    apply = command(
        "apply", "refit a finished analysis on all its data and predict another data set", "the result folder"
    )
    apply.add_argument("result", type=Path, metavar="RESULT", help="a folder written by 'regionlens run'")
    apply.add_argument("data", metavar="DATA", help=data_help)
    add_options(apply, ApplySettings, skip=APPLY_FIXES)

    compare = command(
        "compare", "list the regions that two results share, and those of one only", "the TSV file", computes=False
    )
    compare.add_argument("results", type=Path, nargs=2, metavar="RESULT", help="result folders with one atlas")

    report = command("report", "write a result as one HTML file that opens offline", "the HTML file", computes=False)
    report.add_argument("result", type=Path, metavar="RESULT", help="a result folder")

    figures = command("figures", "draw a result's figures for a paper, with captions", "a new folder")
    figures.add_argument("result", type=Path, metavar="RESULT", help="a result folder")
    figures.add_argument(
        "--format", choices=FIGURE_FORMATS, type=str.lower, nargs="+", action="extend", help="default: all three"
    )

    add_options(
        command("simulate", "score voxel readouts on simulated data with known truth", "the result folder"),
        StudySettings,
    )

    bench = command("bench", "score region rankings against a signal planted in known regions", "the result folder")
    bench.add_argument("data", nargs="?", metavar="DATA", help="plant in these data; default: in simulated noise")
    add_options(bench, BenchSettings)
    add_options(bench.add_argument_group("how DATA is read"), DataSettings)

    example = command("example", "write the simulated face/house example's files", computes=False)
    example.add_argument("--out", type=Path, required=True, help="a new folder")
    example.add_argument("--group", action="store_true", help="write a group of twelve subjects instead")
    example.add_argument("--seed", type=int, default=0, help="default: 0")

    table = command("table", "draft a sample table from the names of a folder's images", "the TSV file", computes=False)
    table.add_argument("data", type=Path, metavar="FOLDER")

    haxby = command(
        "haxby",
        "download Haxby's data and run the published faces-against-houses comparison",
        "the result folder",
    )
    add_options(haxby, HaxbySettings)
    return parser


def main(argv: list[str] | None = None) -> int:
    gc.set_threshold(50_000)  # the default spends a tenth of a short run collecting during imports
    atexit.register(gc.freeze)  # and as much on the way out
    _write_any_character()
    arguments = build_parser().parse_args(argv)
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that `scancel` leaves no partial folder
    try:
        from . import commands

        getattr(commands, arguments.command)(arguments)
    except KeyboardInterrupt:
        print("regionlens: interrupted.", file=sys.stderr)
        return INTERRUPTED
    except Exception as error:
        if not isinstance(error, RegionlensError | OSError | MemoryError):
            traceback.print_exc()
        print(f"regionlens: {phrase(explain(error), as_flag)}", file=sys.stderr)
        return BAD_INPUT if isinstance(error, InputError | FileNotFoundError | PermissionError) else FAILED
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def _write_any_character() -> None:
    """Output that is redirected on Windows would be in cp1252, which has no ≤."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
