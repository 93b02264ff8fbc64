"""Timing of calls, and of `regionlens run` in a fresh process."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from regionlens.core.kinds.registry import open_result
from regionlens.core.results.analysis_summary import AnalysisSummary

T = TypeVar("T")
# A process inherits its parent's peak memory, so the command is started by a small one in between.
_WATCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20)
"""


@dataclass(frozen=True)
class Run:
    """One whole command's time, peak memory and result."""

    seconds: float
    peak_gib: float
    summary: AnalysisSummary


def timed(work: Callable[[], T]) -> tuple[float, T]:
    """Call `work`, and return the seconds that it took and its answer."""
    started = time.perf_counter()
    answer = work()
    return time.perf_counter() - started, answer


def run_command(arguments: list[str], release: Path | None = None) -> Run:
    """Time `regionlens run`, from start-up to the written files. `release` is a copy of 0.1.0 to run instead."""
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-m",
            "dashboard" if release else "regionlens",
            "run",
            *arguments,
            "--out",
            f"{folder}/out",
        ]
        process = subprocess.run(
            [sys.executable, "-c", _WATCHER, *command], capture_output=True, text=True, cwd=release
        )
        if process.returncode:
            sys.exit(process.stderr[-3000:])
        summary = open_result(Path(folder, "out")).summary
    assert isinstance(summary, AnalysisSummary)
    seconds, peak = map(float, process.stdout.split())
    return Run(seconds, peak, summary)
