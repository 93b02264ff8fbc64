"""The view of every kind of result that has a page."""

from typing import Any

from regionlens.core.base.errors import InputError
from regionlens.core.results.result import Result
from regionlens.core.results.summary import Summary

from . import analysis, bench, comparison, group, prediction, study
from .result_page import ResultPage

VIEWS: list[ResultPage[Any]] = [analysis.VIEW, prediction.VIEW, group.VIEW, comparison.VIEW, study.VIEW, bench.VIEW]


def view_of(result: Result[Summary]) -> ResultPage[Any]:
    for view in VIEWS:
        if type(result.summary) is view.summary:
            return view
    raise InputError(f"A {result.summary.kind} has no page or report.")
