"""What a kind of result must supply to be shown. A new one is a module beside this, and a line in `registry.py`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from dash import Dash

from regionlens.core.results.result import Result
from regionlens.core.results.summary import Summary

from ..brains.drawing import Locate
from ..components.address import Query
from ..components.basics import Node
from ..components.tabs import Tabs
from ..storage.job import Job
from ..storage.workspace import Workspace

S = TypeVar("S", bound=Summary)


@dataclass(frozen=True)
class ResultPage(Generic[S]):
    summary: type[S]
    page: Callable[[Workspace, Job, Result[S], Query], Tabs]
    report: Callable[[Result[S], Locate], Node]  # the same without callbacks
    register: Callable[[Dash, Workspace], None]  # the page's callbacks
    actions: Callable[[Job], Node] = lambda job: None  # buttons beside the title
