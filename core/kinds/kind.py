"""What a kind of result must supply. A new one is a module beside this, a line in `registry.py`, and a view."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from ..base.errors import Answer
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..reporting.names import as_named
from ..results.result import Result
from ..results.summary import Summary
from ..settings import DataSettings, Settings

S = TypeVar("S", bound=Summary)


class Request(BaseModel, ABC):
    """All that is needed to compute a result. The command line, the dashboard and Python each make one of these."""

    model_config = ConfigDict(frozen=True)

    task: ClassVar[str]  # its name in a stored job
    settings: Settings
    kept: Path | None = Field(None, exclude=True)  # the folder for finished parts of its work

    @abstractmethod
    def compute(self, workers: Workers = SERIAL, progress: Progress = SILENT) -> Result[Summary]: ...

    def answered(self, answer: Answer) -> Self:
        """Return a copy with the user's answer to a question that this request raised."""
        return self.model_copy(update={"settings": self.settings.answered(answer)})

    def with_checkpoints(self, folder: Path) -> Self:
        """Return a request that keeps finished parts of its work in `folder`, so that they outlast a failure."""
        return self.model_copy(update={"kept": folder})

    def with_data(self, change: Callable[[DataSettings], DataSettings]) -> Self:
        """Return a copy with `change` applied to the settings of each data set that it reads."""
        changes = {name: change(value) for name, value in self if isinstance(value, DataSettings)}
        return self.model_copy(update=changes)


@dataclass(frozen=True)
class Kind(Generic[S]):
    """One kind of result: its type of summary, the requests that compute it, and how it is put into words."""

    summary: type[S]
    requests: tuple[type[Request], ...]
    subtitle: Callable[[S], str]  # what was done, in one line
    findings: Callable[[S], list[str]]  # what came of it, a sentence each
    outcome: Callable[[S], str] | None = None  # in a few words, for a list of results; by default the subtitle
    methods: Callable[[Result[S]], tuple[str, list[str]]] | None = None  # paragraphs for a paper, and their references
    supplement: Callable[[Result[S]], str] | None = None  # the formulas that the methods leave out
    results: Callable[[Result[S]], str] | None = None  # a paragraph for a paper
    further: Callable[[Result[S]], list[str]] | None = None  # more findings, which need its tables

    def all_findings(self, result: Result[S]) -> list[str]:
        named = as_named(result)
        return [*self.findings(named.summary), *(self.further(named) if self.further else ())]
