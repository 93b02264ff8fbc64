"""Every kind of result."""

from pathlib import Path
from typing import Any

from ..results.result import Result
from ..results.store import PREDICTION, read_result
from ..results.summary import Summary
from . import analysis, bench, group, prediction, preview, study
from .kind import Kind, Request

KINDS: dict[str, Kind[Any]] = {
    "analysis": analysis.KIND,
    PREDICTION: prediction.KIND,
    "group": group.KIND,
    "study": study.KIND,
    "bench": bench.KIND,
    "preview": preview.KIND,
}


def kind_of(result: Result[Summary]) -> Kind[Any]:
    return next(kind for kind in KINDS.values() if kind.summary is type(result.summary))


def open_result(folder: Path) -> Result[Summary]:
    """Open a result's folder, of whatever kind."""
    return read_result(folder, {name: kind.summary for name, kind in KINDS.items()})


def request_type(task: str) -> type[Request] | None:
    """Look up the class of request that a stored job names. None if there is no such task."""
    return next((request for kind in KINDS.values() for request in kind.requests if request.task == task), None)
