"""How the methods of one run or several differ, in their scores and their settings."""

import itertools
import os
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from ..base.arrays import recode
from ..evidence.intervals import paired_difference
from ..results.analysis_summary import AnalysisSummary, MethodSummary
from ..results.result import Result
from ..results.scans import scan_checksums


@dataclass(frozen=True)
class ComparedMethod:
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
        """What was predicted, in which data, and how it was tested. Only runs that share it are averaged."""
        summary = self.result.summary
        predicted = sorted(summary.classes) or [summary.target]
        test_classes = summary.test_classes or []
        tested_on = "new" if summary.applied_to else "held out"
        return (
            *predicted,
            *test_classes,
            tested_on,
            summary.group,
            str(summary.settings.cv),
            *summary.settings.confounds,
        )

    @cached_property
    def predictions(self) -> pd.DataFrame:
        table = self.result.table("predictions")
        rows = table[table["method"] == self.name].dropna(subset="true")
        return rows.sort_values("sample", kind="stable", ignore_index=True)


@dataclass(frozen=True)
class Difference:
    """The first method's score less the second's on the same samples, with its 95% interval."""

    first: ComparedMethod
    second: ComparedMethod
    value: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        if self.low <= 0 <= self.high:
            return "No clear difference"
        better = self.first if self.value > 0 else self.second
        return f"{better.title} is better"


def paired_differences(entries: list[ComparedMethod]) -> list[Difference]:
    """Compute the paired difference for every pair of methods that predicted the same samples of the same images."""
    pairs = itertools.combinations(entries, 2)
    return [_paired_difference(first, second) for first, second in pairs if _have_same_samples(first, second)]


def differing_settings(summaries: list[AnalysisSummary]) -> dict[str, list[object]]:
    """List each setting that is not the same in all results, with every result's value.

    Files within the data go by their paths from there.
    """
    all_settings = [_effective_settings(summary) for summary in summaries]
    by_setting = {name: [settings[name] for settings in all_settings] for name in all_settings[0]}
    return {name: values for name, values in by_setting.items() if any(value != values[0] for value in values)}


def _effective_settings(summary: AnalysisSummary) -> dict[str, object]:
    """Collect a result's settings, with what each default that depends on the data turned out to be."""
    settings = summary.settings
    files = {name: os.path.relpath(path, settings.data) for name, path in settings.paths.items()}
    resolved = {
        "classes": summary.classes,
        "test_classes": summary.test_classes or [],
        "target": summary.target,
        "group": summary.group,
        "methods": [method.title for method in summary.methods.values()],
        "atlas": summary.atlas or "none",
        "features": list(settings.features) or "automatic",
        "score_by": list(settings.score_by) or "automatic",
        "regions": list(settings.regions) or "all",
        "alignment": settings.alignment is not None,
    }
    return settings.model_dump(mode="json") | files | resolved | {"data": None}


def _have_same_samples(first: ComparedMethod, second: ComparedMethod) -> bool:
    """Say whether two methods predicted the same samples. Two subjects' can share names and labels, but no scan."""
    columns = ["sample", "true"]
    if not first.predictions[columns].equals(second.predictions[columns]):
        return False
    one, other = (entry.result.summary.applied_to or entry.result.summary for entry in (first, second))
    scans, other_scans = scan_checksums(one), scan_checksums(other)
    if scans and other_scans:
        return not scans.isdisjoint(other_scans)
    return not set(one.inputs.values()).isdisjoint(other.inputs.values())


def _paired_difference(first: ComparedMethod, second: ComparedMethod) -> Difference:
    task = first.result.summary.task
    first_rows, second_rows = first.predictions, second.predictions
    if task.categorical:
        encode = pd.Index(first_rows["true"].unique()).get_indexer
        y = encode(first_rows["true"])
        guesses = encode(first_rows["predicted"]), encode(second_rows["predicted"])
    else:
        y = first_rows["true"].to_numpy()
        guesses = first_rows["centred"].to_numpy(), second_rows["centred"].to_numpy()
    coarser = min(first_rows["group"], second_rows["group"], key=pd.Series.nunique)  # sites, not their people
    groups = recode(coarser.to_numpy())
    return Difference(first, second, *paired_difference(y, *guesses, groups, task))
