"""Every kind of result."""

from pathlib import Path
from typing import Any

from ..results.result import Result
from ..results.store import read_result
from ..results.summary import Summary
from . import analysis, bench, group, preview, study
from .kind import Kind, Request

_ALL: list[Kind[Any]] = [analysis.KIND, group.KIND, study.KIND, bench.KIND, preview.KIND]

KINDS: dict[str, Kind[Any]] = {kind.name: kind for kind in _ALL}


def kind_of(result: Result[Summary]) -> Kind[Any]:
    return KINDS[result.summary.kind]


def open_result(folder: Path) -> Result[Summary]:
    """Open a result's folder, of whatever kind."""
    return read_result(folder, {name: kind.summary for name, kind in KINDS.items()})


def request_type(task: str) -> type[Request] | None:
    """Look up the class of request that a stored job names. None if there is no such task."""
    return next((request for kind in KINDS.values() for request in kind.requests if request.task == task), None)
