"""The commands and their options. `commands` has a function of the same name for each."""

import argparse
from pathlib import Path
from typing import TypeAlias

from regionlens.core import __version__
from regionlens.core.reporting import FIGURE_FORMATS
from regionlens.core.settings import (
    APPLY_FIXES,
    MAP_SETTINGS,
    ApplySettings,
    CompareSettings,
    DataSettings,
    GroupSettings,
    HaxbySettings,
)
from regionlens.core.simulation.settings import BenchSettings, StudySettings

from .options import add_options

_Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
_DATA_HELP = DataSettings.model_fields["data"].description


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "regionlens", description="Which brain regions does a model use, and should you believe that?"
    )
    parser.add_argument("--version", action="version", version=f"regionlens {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    _add_serve(commands)
    _add_analyses(commands)
    _add_exports(commands)
    _add_simulations(commands)
    _add_data_commands(commands)
    return parser


def _add_command(
    commands: _Commands, name: str, text: str, out: str | None = None, computes: bool = True
) -> argparse.ArgumentParser:
    """Add a command. `out` is the help of its --out, if it has one; one that `computes` gets --jobs and --scheduler."""
    parser = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
    if out:
        parser.add_argument("--out", type=Path, required=True, help=out)
        parser.add_argument("--overwrite", action="store_true", help="replace an earlier result at --out")
    if computes:
        parser.add_argument("--jobs", type=int, metavar="N", help="cores to use; default: all")
        parser.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")
    return parser


def _add_serve(commands: _Commands) -> None:
    serve = _add_command(commands, "serve", "open the dashboard")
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


def _add_analyses(commands: _Commands) -> None:
    run = _add_command(commands, "run", "analyse a data set", "the result folder")
    run.add_argument("data", metavar="DATA", help=_DATA_HELP)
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

    group = _add_command(
        commands, "group", "combine the finished results of several subjects", "the result folder", computes=False
    )
    group.add_argument("results", type=Path, nargs="+", metavar="RESULT", help="folders written by 'regionlens run'")

    apply = _add_command(
        commands, "apply", "predict new data with a trained model or a weight map", "the result folder"
    )
    apply.add_argument("model", type=Path, metavar="MODEL", help="a result folder, an exported model, or a weight map")
    apply.add_argument("data", metavar="DATA", help=_DATA_HELP)
    add_options(apply, ApplySettings, skip=APPLY_FIXES)
    others = tuple(name for name in ApplySettings.model_fields if name not in MAP_SETTINGS)
    add_options(apply.add_argument_group("for a weight map, where a trained model decides"), ApplySettings, skip=others)

    export = _add_command(
        commands, "export", "write a result's model as one file to share", "the zip file", computes=False
    )
    export.add_argument("result", type=Path, metavar="RESULT", help="a folder written by 'regionlens run'")
    export.add_argument(
        "--training-data", type=Path, metavar="DATA", help="where its data are now, if the result holds no model"
    )


def _add_exports(commands: _Commands) -> None:
    compare = _add_command(
        commands,
        "compare",
        "test where two results' contrasts differ, and where they share a pattern",
        "a TSV file; or a folder, for a result with a report and figures",
    )
    compare.add_argument(
        "results", type=Path, nargs=2, metavar="RESULT", help="two analyses or two groups, with one atlas"
    )
    add_options(compare, CompareSettings)

    report = _add_command(
        commands, "report", "write a result as one HTML file that opens offline", "the HTML file", computes=False
    )

    figures = _add_command(commands, "figures", "draw a result's figures for a paper, with captions", "a new folder")
    for command in (report, figures):
        command.add_argument("result", type=Path, metavar="RESULT", help="a result folder")
        command.add_argument(
            "--names", nargs="+", action="extend", help="what to call classes and columns, as 1=autism"
        )
    figures.add_argument(
        "--format", choices=FIGURE_FORMATS, type=str.lower, nargs="+", action="extend", help="default: all three"
    )
    figures.add_argument(
        "--all", action="store_true", help="draw every figure; default: the main one and up to seven more"
    )
    figures.add_argument(
        "--only", metavar="NAME", nargs="+", action="extend", help="draw these, such as roc or 'svm_*'"
    )


def _add_simulations(commands: _Commands) -> None:
    simulate = _add_command(
        commands, "simulate", "score voxel readouts on simulated data with known truth", "the result folder"
    )
    add_options(simulate, StudySettings)

    bench = _add_command(
        commands, "bench", "score region rankings against a signal planted in known regions", "the result folder"
    )
    bench.add_argument("data", nargs="?", metavar="DATA", help="plant in these data; default: in simulated noise")
    add_options(bench, BenchSettings)
    add_options(bench.add_argument_group("how DATA is read"), DataSettings)


def _add_data_commands(commands: _Commands) -> None:
    example = _add_command(commands, "example", "write the simulated face/house example's files", computes=False)
    example.add_argument("--out", type=Path, required=True, help="a new folder")
    example.add_argument("--group", action="store_true", help="write a group of twelve subjects instead")
    example.add_argument("--seed", type=int, default=0, help="default: 0")

    table = _add_command(
        commands, "table", "draft a sample table from the names of a folder's images", "the TSV file", computes=False
    )
    table.add_argument("data", type=Path, metavar="FOLDER")

    haxby = _add_command(
        commands,
        "haxby",
        "download Haxby's data and run the published faces-against-houses comparison",
        "the result folder",
    )
    add_options(haxby, HaxbySettings)
