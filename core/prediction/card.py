"""What a saved model says of itself. It is shared, so no field may hold a person's data, an ID or a path."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from ..settings import Connectivity


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Reading(_Record):
    """The settings by which the training data were read, and by which new data must be. They are those of `run`."""

    task: Literal["classification", "regression"]
    target: str | None
    pool: tuple[str, ...]
    confounds: tuple[str, ...]
    categorical: tuple[str, ...]
    numeric: tuple[str, ...]
    harmonise: str | None
    missing: tuple[str, ...]
    feature_columns: tuple[str, ...]
    modality: str | None
    samples: Literal["scans", "blocks", "betas", "trials"]
    smooth: float | None
    delay: float
    denoise: Literal["none", "simple", "scrubbing", "compcor"] | None
    connectivity: Connectivity | None = None


class CardMethod(_Record):
    """One method of a saved model. The fields that it shares with `MethodSummary` mean the same."""

    title: str
    description: str
    citation: str | None
    details: list[str]
    anova: float | None
    n_features: int | None
    moved_thresholds: bool
    held_out_scores: dict[str, float]
    held_out_text: str


class ModelCard(_Record):
    """What a model predicts, from what, in whom it was trained, and how well it did there."""

    target: str
    classes: list[str]
    class_sizes: list[int]
    methods: dict[str, CardMethod]
    reading: Reading

    features: str  # in words
    atlas: str | None
    is_time_series: bool
    is_native: bool  # whether the user said that the scans were in a subject's own space

    n_samples: int
    n_groups: int
    samples: str  # their noun, in the plural
    group: str
    population: list[str]  # phrases on the target, the confounds, age, sex and sites
    is_simulated: bool
    smallest_category: int | None  # the fewest people in any class, site or category whose mean the model holds

    confound_means: dict[str, float]  # by coded column
    ranges: dict[str, tuple[float, float]]  # of a numeric target and confounds, rounded outwards
    codes: dict[str, tuple[float, float]]  # of those confounds that had only two values
    harmonised_sites: list[str]
    training_sites: list[str]  # whether or not they were harmonised

    validation: str
    seed: int
    created: str
    versions: dict[str, str]
