"""How the methods of one run or several differ, in their scores and their settings."""

import itertools
import os
from dataclasses import dataclass

import pandas as pd

from ..base.arrays import Array, recode
from ..data.task import Task
from ..evidence.intervals import paired_difference
from ..results.analysis_summary import AnalysisSummary, MethodSummary
from ..results.result import Result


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
        return (
            *(sorted(summary.classes) or [summary.target]),
            *(summary.test_classes or ()),
            "new" if summary.applied_to else "held out",
        )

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


def differing_settings(summaries: list[AnalysisSummary]) -> dict[str, list[object]]:
    """Each setting that is not the same in all, with every result's value. Files within the data go by their names."""
    described = [_described(summary) for summary in summaries]
    by_setting = {name: [own[name] for own in described] for name in described[0]}
    return {name: values for name, values in by_setting.items() if any(value != values[0] for value in values)}


def _described(summary: AnalysisSummary) -> dict[str, object]:
    """Where a default was found from the data, what it turned out to be."""
    settings = summary.settings
    files = {name: os.path.relpath(path, settings.data) for name, path in settings.paths.items()}
    found = {
        "classes": summary.classes,
        "test_classes": summary.test_classes or [],
        "target": summary.target,
        "group": summary.group,
        "methods": [method.title for method in summary.methods.values()],
        "atlas": summary.atlas or "none",
        "alignment": settings.alignment is not None,
    }
    return settings.model_dump(mode="json") | files | found | {"data": None}


def _first_image(entry: Entry) -> str:
    """Two subjects' scans can have the same names and labels, but not the same checksum."""
    summary = entry.result.summary
    return next(iter((summary.applied_to or summary).inputs.values()))


def _outcomes(a: pd.DataFrame, b: pd.DataFrame, task: Task) -> tuple[Array, tuple[Array, Array]]:
    if not task.categorical:
        return a["true"].to_numpy(), (a["centred"].to_numpy(), b["centred"].to_numpy())
    codes = pd.Index(a["true"].unique()).get_indexer
    return codes(a["true"]), (codes(a["predicted"]), codes(b["predicted"]))
