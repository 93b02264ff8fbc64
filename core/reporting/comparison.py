"""Numbers that compare the methods and rankings of one run or several."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from regionlens.core.base.arrays import Array, Floats, recode
from regionlens.core.data.task import Task
from regionlens.core.evidence.intervals import paired_difference
from regionlens.core.readouts.ranking import ranking_distance
from regionlens.core.reporting.rankings import RankedRegions
from regionlens.core.results.analysis_summary import AnalysisSummary, MethodSummary
from regionlens.core.results.result import Result


@dataclass(frozen=True)
class Entry:
    """One method of one run."""

    run: str  # a short tag, empty if only one run is compared
    result: Result[AnalysisSummary]
    name: str

    @property
    def method(self) -> MethodSummary:
        return self.result.summary.methods[self.name]

    @property
    def title(self) -> str:
        return f"{self.run} {self.method.title}".strip()

    @property
    def aim(self) -> tuple[str, ...]:
        """What was predicted, and in which data. Scores are averaged only over runs that share it."""
        summary = self.result.summary
        return (*(sorted(summary.classes) or [summary.target]), "new" if summary.applied_to else "held out")

    @property
    def predictions(self) -> pd.DataFrame:
        table = self.result.table("predictions")
        return table[table["method"] == self.name].reset_index(drop=True)


@dataclass(frozen=True)
class Difference:
    first: Entry
    second: Entry
    value: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        if self.low <= 0 <= self.high:
            return "No clear difference"
        return f"{(self.first if self.value > 0 else self.second).title} is better"


def differences(entries: list[Entry]) -> list[Difference]:
    """For every pair that predicted the same samples of the same images."""
    found = []
    for first, second in itertools.combinations(entries, 2):
        a, b = first.predictions, second.predictions
        identity = ["sample", "group", "true"]
        if _first_image(first) == _first_image(second) and a[identity].equals(b[identity]):
            task, groups = first.result.summary.task, recode(a["group"].to_numpy())
            y, guesses = _outcomes(a, b, task)
            found.append(Difference(first, second, *paired_difference(y, *guesses, groups, task)))
    return found


def distances(rankings: list[RankedRegions]) -> Floats:
    """Ranking distance for each pair, over the regions that both name; NaN between different atlases."""
    matrix = np.full((len(rankings), len(rankings)), np.nan)
    for (i, a), (j, b) in itertools.product(enumerate(rankings), repeat=2):
        if a.result.summary.atlas == b.result.summary.atlas:
            both = a.table.merge(b.table, on=["label", "region"])
            matrix[i, j] = ranking_distance(both["score_x"].to_numpy(), both["score_y"].to_numpy())
    return matrix


def _first_image(entry: Entry) -> str:
    """Two subjects' scans can have the same names and labels, but not the same checksum."""
    summary = entry.result.summary
    return next(iter((summary.applied_to or summary).inputs.values()))


def _outcomes(a: pd.DataFrame, b: pd.DataFrame, task: Task) -> tuple[Array, tuple[Array, Array]]:
    if not task.categorical:
        return a["true"].to_numpy(), (a["centred"].to_numpy(), b["centred"].to_numpy())
    codes = pd.Index(a["true"].unique()).get_indexer
    return codes(a["true"]), (codes(a["predicted"]), codes(b["predicted"]))
