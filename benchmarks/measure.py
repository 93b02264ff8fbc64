"""Timing of calls, and of commands in a fresh process, from a package that is installed as a user's is."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from benchmarks.record import ROOT
from regionlens.core.kinds.registry import open_result
from regionlens.core.results.analysis_summary import AnalysisSummary

T = TypeVar("T")
RELEASE, _RELEASE_NEEDS = "a2e25e8", ["beautifulsoup4", "tenacity"]  # 0.2.0, and what it alone depends on
# A process inherits its parent's peak memory, so the command is started by a small one in between.
_WATCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
try:
    subprocess.run(sys.argv[2:], stdout=subprocess.DEVNULL, check=True, timeout=float(sys.argv[1]))
    seconds = time.perf_counter() - started
except subprocess.TimeoutExpired:
    seconds = float("inf")
print(seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20)
"""
_A_DAY = 86_400


class Cost(NamedTuple):
    """What a process took. One that was stopped at its limit took infinite seconds."""

    seconds: float
    peak_gib: float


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


@cache
def installed(commit: str | None = None) -> Path:
    """Install the checkout, or one of its commits, into a folder of its own, and let it compile its loops."""
    scratch = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, scratch)
    source, package = ROOT, scratch / "package"
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--target", package]
    if commit:
        source = scratch / "source"
        subprocess.run(["git", "archive", commit, "--output", scratch / "source.tar"], cwd=ROOT, check=True)
        shutil.unpack_archive(scratch / "source.tar", source)
        subprocess.run([*install, *_RELEASE_NEEDS], check=True)
    subprocess.run([*install, "--no-deps", source], check=True)
    loops = "region_kernels" if commit == RELEASE else "triangle_loops"
    python_cost(["-c", f"import regionlens.core.fitting.{loops}"], package)
    return package


def python_cost(words: Sequence[object], package: Path, limit: float = _A_DAY) -> Cost:
    """Run Python with these arguments, where `regionlens` is that package. Raise `CalledProcessError` if it fails."""
    command = [sys.executable, "-c", _WATCHER, limit, sys.executable, *words]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPYCACHEPREFIX"}
    printed = subprocess.run(list(map(str, command)), cwd=package, env=environment, capture_output=True, text=True)
    if printed.returncode:
        error = subprocess.CalledProcessError(printed.returncode, list(map(str, words)))
        error.add_note(printed.stderr[-3000:])
        raise error
    return Cost(*map(float, printed.stdout.split()))


def run_command(arguments: list[str]) -> Run:
    """Time `regionlens run`, from start-up to the written files."""
    with tempfile.TemporaryDirectory() as folder:
        cost = python_cost(["-m", "regionlens", "run", *arguments, "--out", f"{folder}/out"], installed())
        summary = open_result(Path(folder, "out")).summary
    assert isinstance(summary, AnalysisSummary)
    return Run(*cost, summary)
