"""Every kind of result."""

from pathlib import Path
from typing import Any

from ..data.formats.archive import is_zip
from ..results.result import Result
from ..results.store import PREDICTION, read_packed_result, read_result
from ..results.summary import Summary
from . import analysis, bench, comparison, group, prediction, preview, study
from .kind import Kind, Request

KINDS: dict[str, Kind[Any]] = {
    "analysis": analysis.KIND,
    PREDICTION: prediction.KIND,
    "group": group.KIND,
    "comparison": comparison.KIND,
    "study": study.KIND,
    "bench": bench.KIND,
    "preview": preview.KIND,
}


def kind_of(result: Result[Summary]) -> Kind[Any]:
    return next(kind for kind in KINDS.values() if kind.summary is type(result.summary))


def open_result(folder: Path) -> Result[Summary]:
    """Open a result of whatever kind, from its folder or from a zip of that."""
    summaries = {name: kind.summary for name, kind in KINDS.items()}
    return read_packed_result(folder, summaries) if is_zip(folder) else read_result(folder, summaries)


def request_type(task: str) -> type[Request] | None:
    """Look up the class of request that a stored job names. None if there is no such task."""
    return next((request for kind in KINDS.values() for request in kind.requests if request.task == task), None)
