"""The summary of an analysis."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

from pydantic import Field

from ..data.sources.checksums import Fingerprint
from ..data.task import Classification, Regression
from ..evidence import LEVEL
from ..settings import ApplySettings, RunSettings
from .summary import DataSummary, SummaryModel

_MAX_LOST_R2 = 0.2  # by which R² may fall short of r², which it would equal if shift and scale were right


class BestModality(SummaryModel):
    """The modality that scored best alone, and how the combination compares with it."""

    name: str
    score: float
    difference: float  # the combination less this one, on the same samples
    interval: tuple[float, float]


class MethodSummary(SummaryModel, ABC):
    """One method's scores and parameters. A subclass for each task adds that task's scores and their formats."""

    score_name: ClassVar[str]  # before its value
    score_title: ClassVar[str]  # by itself
    lowest_score: ClassVar[float]
    tick_format: ClassVar[str]  # as d3 has it

    title: str
    description: str
    citation: str | None = None
    details: list[str] = Field(default=[])  # its parameters, for the methods paragraph
    chance: float
    interval: tuple[float, float]
    resampled_groups: int
    p_value: float | None = None
    n_permutations: int = 0
    studentised: bool = False
    statistics: list[str] = Field(default=[])  # those that its refit permutations compared
    above_chance: bool
    is_transfer: bool = False  # whether its scores are for other data or classes than its rankings
    is_tied_to_time: bool = False  # whether the classes' order was fixed, so that no score counts as above chance
    n_features: int | None = None  # that the model was given, before any ANOVA
    anova: float | None = None
    moved_thresholds: bool = False
    largest_duality_gap: float | None = None
    seconds: float = 0
    within: dict[str, float] = Field(default={})  # by column, the mean score within its values, such as sites
    best_modality: BestModality | None = None

    @property
    @abstractmethod
    def score(self) -> float:
        """The headline score: balanced accuracy, r, or for a weight map the AUC."""

    @staticmethod
    @abstractmethod
    def format(score: float) -> str: ...

    @staticmethod
    @abstractmethod
    def format_difference(difference: float) -> str: ...

    @abstractmethod
    def other_scores(self) -> list[str]:
        """List the scores besides the headline, as short phrases."""

    def full_score(self) -> str:
        """Format the headline score, with any others that it must not be read without."""
        return self.format(self.score)

    def as_row(self) -> dict[str, float | bool | None]:
        """Make a row for a table of methods: the task's scores, and how the headline compares with chance."""
        scores = self.model_dump(exclude={*MethodSummary.model_fields, "forced_choice_interval"}, exclude_none=True)
        low, high = self.interval
        p_value = float("nan") if self.p_value is None else self.p_value
        return scores | {
            "interval_low": low,
            "interval_high": high,
            "chance": self.chance,
            "p_value": p_value,
            "above_chance": self.above_chance,
        }


class OrderSummary(MethodSummary):
    """How well a model's outputs put the classes in order. That is all that a weight map is scored by."""

    score_name = score_title = "AUC"
    lowest_score = 0.0
    tick_format = ""

    auc: float | None = None  # it needs two classes in the tested data
    forced_choice: float | None = None
    forced_choice_interval: tuple[float, float] | None = None
    forced_choice_groups: int | None = None
    forced_choice_p: float | None = None

    @property
    def score(self) -> float:
        assert self.auc is not None
        return self.auc

    @staticmethod
    def format(score: float) -> str:
        return f"{score:.2f}"

    @staticmethod
    def format_difference(difference: float) -> str:
        return f"{difference:+z.2f}"

    def other_scores(self) -> list[str]:
        return []


class ClassifierSummary(OrderSummary):
    score_name = score_title = "balanced accuracy"
    lowest_score = Classification.score_range[0]
    tick_format = ".0%"

    accuracy: float
    n_correct: int
    balanced_accuracy: float
    sensitivity: float | None = None
    specificity: float | None = None

    @property
    def score(self) -> float:
        return self.balanced_accuracy

    @staticmethod
    def format(score: float) -> str:
        return f"{score:.1%}"

    @staticmethod
    def format_difference(difference: float) -> str:
        return f"{100 * difference:+z.1f}"

    def other_scores(self) -> list[str]:
        phrases = [f"{self.n_correct} right"]
        if self.auc is not None:
            phrases.append(f"AUC {self.auc:.2f}")
        if self.sensitivity is not None:
            phrases.append(f"sensitivity {self.sensitivity:.0%}")
        if self.specificity is not None:
            phrases.append(f"specificity {self.specificity:.0%}")
        return phrases


class RegressorSummary(MethodSummary):
    score_name, score_title = "r", "correlation r"
    lowest_score = Regression.score_range[0]
    tick_format = ""

    r: float
    r2: float
    mae: float
    bias: float | None = None  # the mean of predicted less true

    @property
    def values_are_off(self) -> bool:
        """Whether the predictions are in the right order, but miss the true values by much more than that allows."""
        return self.above_chance and (self.r2 <= 0 or self.r**2 - self.r2 > _MAX_LOST_R2)

    @property
    def score(self) -> float:
        return self.r

    @staticmethod
    def format(score: float) -> str:
        return f"{score:.2f}"

    @staticmethod
    def format_difference(difference: float) -> str:
        return f"{difference:+z.2f}"

    def other_scores(self) -> list[str]:
        return [f"R² {self.r2:z.2f}", f"MAE {self.mae:.3g}"]

    def full_score(self) -> str:
        return ", ".join([f"r {self.format(self.r)}", *self.other_scores()])


METHOD_SUMMARIES: dict[str, type[ClassifierSummary | RegressorSummary]] = {
    "classification": ClassifierSummary,
    "regression": RegressorSummary,
}


class ReadoutSummary(SummaryModel):
    method: str
    title: str
    meaning: str
    sparse: bool
    signed: bool
    maps: list[str]  # what each of its maps stands for
    definition: str | None = None
    citation: str | None = None


def first_readouts(readouts: dict[str, ReadoutSummary]) -> list[str]:
    """Name each method's first readout."""
    by_method: dict[str, str] = {}
    for name, readout in readouts.items():
        by_method.setdefault(readout.method, name)
    return list(by_method.values())


class RegionTestSummary(SummaryModel):
    n_permutations: int
    exact: bool
    smallest_p: float | None
    withheld: str | None
    counterbalanced: bool
    n_flips: int = 0
    whitened: bool = False
    weighted: bool = False
    swapped_classes: bool = False
    decorrelated: bool = False
    n_supported: int | None


class SearchlightSummary(SummaryModel):
    radius: float
    n_spheres: int
    median_size: int
    n_permutations: int
    n_flips: int
    smallest_p: float | None
    withheld: str | None
    n_supported: int | None
    seconds: float


class GapDifference(SummaryModel):
    """One group's mean gap, less that of the other groups of its column."""

    method: str
    column: str
    subgroup: str
    other: str | None  # the other group, if there is only one
    difference: float
    interval: tuple[float, float]


class Gain(SummaryModel):
    """The score of the confounds and a method's decision values together, less that of the confounds alone."""

    difference: float
    interval: tuple[float, float]


class BaselineSummary(SummaryModel):
    alone: ClassifierSummary | RegressorSummary
    gains: dict[str, Gain]  # by method


class ClassPairsSummary(SummaryModel):
    n_parts: int  # the independent parts of the data between which distances were taken
    smallest_p: float


class TransferSummary(SummaryModel):
    """In how many regions the two contrasts of a cross-decoding share a pattern, or have opposite ones."""

    n_shared: int = 0
    n_opposite: int = 0
    withheld: str | None = None


class PairsSummary(SummaryModel):
    methods: dict[str, ClassifierSummary | RegressorSummary]  # those that were fitted with a kernel for each pair


class MotionSummary(SummaryModel):
    """How a column of head motion goes with the target."""

    column: str
    effect: float | None  # d or r; None for over two classes
    p: float
    is_confound: bool

    @property
    def needs_attention(self) -> bool:
        return self.p <= LEVEL and not self.is_confound


class AppliedTo(SummaryModel):
    """The settings and checksums of the new data that an analysis was applied to."""

    settings: ApplySettings
    inputs: dict[str, str]


class Published(SummaryModel):
    """Figures from a paper, shown beside a result and never used in computing."""

    source: str
    accuracy: dict[str, float]  # by readout
    rankings: dict[str, dict[str, float]]  # readout → region → score


class AnalysisSummary(DataSummary):
    """The summary of one analysis.

    After `apply` or cross-decoding, the counts of samples and groups are of those that were tested.
    """

    kind: Literal["analysis"] = "analysis"
    n_folds: int
    validation: str
    preprocessing: list[str]
    methods: dict[str, ClassifierSummary | RegressorSummary | OrderSummary]
    estimators: list[str] | None = None  # those methods that were scikit-learn's, and so are not saved
    readouts: dict[str, ReadoutSummary]
    region_test: RegionTestSummary | None
    searchlight: SearchlightSummary | None = None
    test_classes: list[str] | None = None  # in cross-decoding, those that were scored
    why_no_permutations: str | None = None  # if the design allows none
    settings: RunSettings
    inputs: dict[str, str]
    inputs_include_side_files: bool = True
    applied_to: AppliedTo | None = None
    n_training: int | None = None
    confounds_checked: bool | None = None  # whether decision values were freed of them too, on inner folds
    gap_differences: list[GapDifference] | None = None  # for the columns that the user named
    baseline: float | None = None  # the score of the confounds alone
    baseline_details: BaselineSummary | None = None
    class_pairs: ClassPairsSummary | None = None
    transfer: TransferSummary | None = None
    network_pairs: PairsSummary | None = None
    motion: MotionSummary | None = None
    published: Published | None = None

    @property
    def first_method(self) -> MethodSummary:
        return next(iter(self.methods.values()))

    @property
    def titles(self) -> dict[str, str]:
        """Each method's title, by its name."""
        return {name: method.title for name, method in self.methods.items()}

    @property
    def unreachable_p(self) -> float | None:
        """The smallest p that the region test can give in this design, if no region could be supported by it."""
        smallest = self.region_test.smallest_p if self.region_test else None
        return smallest if smallest and smallest > LEVEL else None

    @property
    def scored_classes(self) -> list[str]:
        return self.test_classes or self.classes

    @property
    def is_transfer(self) -> bool:
        """Whether the scores are for other data or other classes than the models were trained on."""
        return bool(self.applied_to or self.test_classes)

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(inputs=self.inputs, has_side_files=self.inputs_include_side_files)

    @property
    def has_test(self) -> bool:
        """Whether the region test was run and gave p-values."""
        return self.region_test is not None and not self.region_test.withheld

    @property
    def main_readouts(self) -> list[str]:
        return first_readouts(self.readouts)
