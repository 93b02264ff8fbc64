"""The summaries of the two kinds of simulation."""

from typing import Literal

from regionlens.core.results.migration import softmax_twins_from_format_1
from regionlens.core.results.summary import Part, Record, Summary
from regionlens.core.settings import DataSettings
from regionlens.core.simulation.settings import BenchSettings, StudySettings


class SoftmaxTwins(Part):
    """One readout of one network, with either output layer."""

    model: str  # the titles
    readout: str
    sigmoid: str  # the names in `StudySummary.readouts`
    softmax: str


class StudySummary(Summary):
    kind: Literal["study"] = "study"
    settings: StudySettings
    readouts: dict[str, str]  # titles by name
    twins: list[SoftmaxTwins]
    auc: dict[str, float]
    auc_other_category: dict[str, float]
    accuracy: dict[str, float]

    @classmethod
    def upgrade(cls, record: Record, version: int) -> Record:
        return record | {"twins": softmax_twins_from_format_1(record["readouts"])} if version == 1 else record


class ScenarioSummary(Part):
    title: str
    meaning: str


class BenchSummary(Summary):
    kind: Literal["bench"] = "bench"
    space: str = "volume"
    settings: BenchSettings
    readouts: dict[str, str]  # titles by name
    scenarios: dict[str, ScenarioSummary]
    auc: dict[str, dict[str, dict[str, float]]]  # scenario → strength → readout
    data_settings: DataSettings | None = None
    inputs: dict[str, str] | None = None
