"""The summary of a group of subjects."""

from typing import Literal

from ..settings import GroupSettings
from .analysis_summary import METHOD_SUMMARIES, MethodSummary, ReadoutSummary, TransferSummary, first_readouts
from .summary import Summary, SummaryModel


class GroupScore(SummaryModel):
    """One method's mean score over the subjects."""

    title: str
    mean: float
    interval: tuple[float, float]
    chance: float
    above_chance: bool
    n_above_chance: int  # subjects who are, each by themselves
    mean_r2: float | None = None  # for regression
    mean_mae: float | None = None


class GroupTestSummary(SummaryModel):
    n_subjects: int  # whose own test was not withheld
    n_draws: int
    n_supported: int


class GroupSearchlight(GroupTestSummary):
    radius: float
    n_spheres: int


class GroupSummary(Summary):
    kind: Literal["group"] = "group"
    space: str = "volume"
    n_subjects: int
    subjects: list[str]
    classes: list[str]
    test_classes: list[str] | None = None
    target: str
    atlas: str | None
    n_regions: int
    methods: dict[str, GroupScore]
    readouts: dict[str, ReadoutSummary]
    region_test: GroupTestSummary | None
    searchlight: GroupSearchlight | None = None
    transfer: TransferSummary | None = None  # in cross-decoding
    baseline: float | None = None  # the subjects' mean score from their confounds alone
    corrected_by_steps: bool = False  # whether its p-values are step-down ones, as they are since 0.3.0
    common_space: bool  # whether voxel maps were averaged
    drawn_on: str  # the subject whose atlas and mean image it holds
    settings: GroupSettings | None = None  # unless finished results were combined

    @property
    def has_test(self) -> bool:
        return self.region_test is not None

    @property
    def main_readouts(self) -> list[str]:
        return first_readouts(self.readouts)

    @property
    def score_kind(self) -> type[MethodSummary]:
        """The class that names and formats the group's scores."""
        return METHOD_SUMMARIES["classification" if self.classes else "regression"]

    @property
    def text_columns(self) -> tuple[str, ...]:
        return (*super().text_columns, "subject", "true", "predicted")
