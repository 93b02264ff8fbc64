"""What a statistic for each region must supply. A new one is a module beside this, and a line in `registry.py`.

Its columns then reach regions.tsv and Python, the findings table and a region's details, and the methods paragraph.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, TypeVar

import pandas as pd

from ..base.arrays import Floats
from ..base.progress import Progress
from ..base.workers import Workers
from ..data.dataset import Dataset
from ..fitting.folds import Fold
from ..methods import Method
from ..settings import ModelSettings

if TYPE_CHECKING:
    from ..results.analysis_summary import AnalysisSummary

Shared = TypeVar("Shared")
Part = TypeVar("Part")
Out = TypeVar("Out")
_BRIEF_FITS = 2000  # fewer are not worth starting processes for


@dataclass(frozen=True)
class StatisticInputs:
    """All that a statistic may use to compute its values."""

    dataset: Dataset
    training: Dataset  # only the samples that some fold trains on
    folds: list[Fold]
    methods: list[Method]
    workers: Workers

    def refit_for_each(
        self, task: Callable[[Shared, Part], Out], shared: Shared, parts: list[Part], progress: Progress, name: str
    ) -> list[Out]:
        """Run `task(shared, part)`, which cross-validates the first method, for each part, such as a region."""
        is_brief = len(parts) * len(self.folds) * len(self.methods[0].pipeline.candidates) < _BRIEF_FITS
        results = []
        for result in self.workers.map_shared(task, shared, parts, brief=is_brief):
            results.append(result)
            progress(len(results) / len(parts), f"{name}: {len(results)} of {len(parts)}")
        return results


class RegionStatistic(ABC):
    """A number for each region, with the words that pages and reports show it by."""

    column: ClassVar[str]  # its main column in regions.tsv
    relative_time: ClassVar[float] = 0  # for the progress bar; fitting all the methods counts as 9

    def is_wanted(self, settings: ModelSettings) -> bool:
        """Say whether the settings ask for it. By default it is always computed."""
        return True

    @abstractmethod
    def compute(self, inputs: StatisticInputs, progress: Progress) -> dict[str, Floats]:
        """Compute its columns of regions.tsv, each with a value or NaN for every one of the data set's regions."""

    @abstractmethod
    def title(self, summary: "AnalysisSummary") -> str:
        """Name it, for the head of a column."""

    @abstractmethod
    def caption(self, summary: "AnalysisSummary") -> str:
        """Say how to read it, for the caption of the findings table."""

    def definition(self, summary: "AnalysisSummary") -> str:
        """Say how it was computed, for the methods paragraph."""
        return ""

    def text(self, summary: "AnalysisSummary", region: pd.Series) -> str:
        """Format its value in one row of regions.tsv."""
        return f"{region[self.column]:z.2f}"

    def cells(self, summary: "AnalysisSummary", region: pd.Series) -> dict[str, str]:
        """Fill a region's cells in the findings table, by their columns' titles."""
        return {self.title(summary): self.text(summary, region)}

    def fact(self, summary: "AnalysisSummary", region: pd.Series) -> tuple[str, str]:
        """Give the label and the text of its line in a region's details."""
        return self.title(summary), self.text(summary, region)
