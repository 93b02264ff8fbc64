"""The summaries of the two kinds of simulation."""

from typing import Literal

from ..models.registry import MODELS
from ..results.summary import Summary, SummaryModel
from ..settings import DataSettings
from .settings import BenchSettings, StudySettings


class SoftmaxTwins(SummaryModel):
    """One readout of one network, with either output layer."""

    model: str  # the titles
    readout: str
    sigmoid: str  # the names in `StudySummary.readouts`
    softmax: str


class StudySummary(Summary):
    """The summary of the synthetic voxel study. Its AUCs and accuracies are means over the repeats."""

    kind: Literal["study"] = "study"
    settings: StudySettings
    readouts: dict[str, str]  # titles by name
    twins: list[SoftmaxTwins]
    auc: dict[str, float]  # by readout, against all other voxels
    auc_other_category: dict[str, float]  # by readout, against the voxels that code other categories
    accuracy: dict[str, float]  # by model

    @property
    def networks(self) -> dict[str, str]:
        """The networks' titles, by name."""
        return {name: MODELS[name].title for name in self.settings.networks}

    @property
    def output_layers(self) -> tuple[str, ...]:
        return self.settings.output_layers

    def readouts_of(self, network: str, output_layer: str) -> dict[str, str]:
        """Return short titles for the poster's three readouts of one network, by their names in `readouts`."""
        model = network if output_layer == self.output_layers[0] else f"{network}_{output_layer}"
        return {"glm_beta": "GLM betas", f"{model}_path": "Path strength", f"{model}_noise": "Noise sensitivity"}


class ScenarioSummary(SummaryModel):
    """A scenario's title and description, as they were when the bench was run."""

    title: str
    meaning: str


class Detection(SummaryModel):
    """At one strength, the share of regions that each test supported."""

    region_test: float
    max_t: float


class BenchSummary(Summary):
    """The summary of the ground-truth bench."""

    kind: Literal["bench"] = "bench"
    space: str = "volume"
    settings: BenchSettings
    readouts: dict[str, str]  # titles by name
    scenarios: dict[str, ScenarioSummary]
    auc: dict[str, dict[str, dict[str, float]]]  # scenario → strength → readout
    power: dict[str, Detection] | None = None  # by strength: of the planted regions, over all scenarios
    neighbours: dict[str, Detection] | None = None  # of those that only touch a smoothed signal
    data_settings: DataSettings | None = None
    inputs: dict[str, str] | None = None
