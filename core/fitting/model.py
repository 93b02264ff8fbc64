"""The interface of a model: the `TrainingSet` that it takes, the `Model` itself, and the `FittedModel` that it gives.

A fitted model holds decision values for all of the data's samples, and `loadings` from which its weights on the
features follow, and with them a `FeatureRule` for any new sample.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Self

import numpy as np

from ..base.arrays import Array, Floats
from ..data.task import Task
from ..settings import ModelSettings
from .features import Features
from .fold_data import FoldData
from .rule import FeatureRule, Head, class_decisions

# For the methods paragraph: all features by one number, each region to unit length, or in a way of the model's own.
Scaling = Literal["as_one", "by_region", "own"]


@dataclass(frozen=True)
class TrainingSet:
    """One fold's data, with the targets of its training samples."""

    data: FoldData
    y: Array  # (training samples,)
    task: Task

    @property
    def contrasts(self) -> Floats:
        """What the (training samples, outputs) are to reproduce.

        That is ±1 for the first of two classes or for each of more, or else the standardised target.
        """
        return self.task.contrasts(self.y)

    @property
    def indicators(self) -> Floats:
        """The (training samples, classes) one-hot code of the classes."""
        return self.task.code(self.y)


@dataclass(frozen=True, kw_only=True)
class FittedModel:
    """A model after training on one fold."""

    decisions: Floats  # (samples, outputs); with two classes one output, positive for the first
    loadings: Floats  # (samples, k): loadingsᵀ X are the weights. MKL has a leading axis of regions.
    gains: Floats | None = None  # (features,) as in `FoldData`: its X is the features times these
    solver_report: dict[str, float] = field(default_factory=dict)  # for fits.tsv
    losses: Floats | None = None  # after each training step

    def rule(self, features: Features) -> FeatureRule:
        """Express the model on the features that it was fitted on. Every model that `can_be_saved` needs this."""
        raise NotImplementedError

    def _feature_weights(self, features: Features, scale: float) -> Floats:
        """Turn the loadings into (k, features) weights that act on features in their own units.

        The gains count twice: in the training inputs that the weights are made of, and in those that they act on.
        """
        gains = 1 if self.gains is None else self.gains
        return np.asarray(features.combine(self.loadings.T) * (gains**2 / (scale * features.regions.copies)))


@dataclass(frozen=True, kw_only=True)
class LinearFit(FittedModel):
    """A fitted model whose outputs are the inputs' dot products with its weights, plus a bias."""

    scale: float  # of the inputs
    bias: Floats | float = 0.0

    @classmethod
    def of(cls, data: FoldData, coefficients: Floats, bias: Floats | float = 0.0) -> Self:
        """Build the model whose weights are (training samples, outputs) `coefficients` times the training inputs."""
        return cls.several(data, coefficients, bias, 1)[0]

    @classmethod
    def several(cls, data: FoldData, coefficients: Floats, bias: Floats | float, count: int) -> list[Self]:
        """Build `count` models in one product, from coefficients whose outputs lie side by side."""
        n_columns = coefficients.shape[1]
        n_outputs = n_columns // count
        loadings, biases = data.loadings(coefficients), np.broadcast_to(bias, n_columns)
        scores = data.outputs(loadings) + biases
        columns_by_model = [slice(start, start + n_outputs) for start in range(0, n_columns, n_outputs)]
        return [
            cls(
                decisions=class_decisions(scores[:, columns]),
                loadings=loadings[:, columns],
                gains=data.gains,
                scale=data.scale,
                bias=biases[columns],
            )
            for columns in columns_by_model
        ]

    def rule(self, features: Features) -> FeatureRule:
        weights = self._feature_weights(features, self.scale)
        return FeatureRule(weights, Head.of_bias(np.zeros(len(weights)) + self.bias))


@dataclass(frozen=True)
class Model(ABC):
    """A kind of model, with its own parameters as fields."""

    name: ClassVar[str]  # in the setting `methods`
    title: ClassVar[str]
    description: ClassVar[str]  # completes "We used …" in the methods paragraph
    citation: ClassVar[str | None] = None
    scaling: ClassVar[Scaling] = "as_one"
    tasks: ClassVar[tuple[str, ...]] = ("classification",)
    needs_regions: ClassVar[bool] = False
    one_against_rest: ClassVar[bool] = False
    can_be_saved: ClassVar[bool] = True  # whether its fits give a `FeatureRule`
    refits_at_once: ClassVar[bool] = False  # whether `fit_many` takes next to no time on wide data

    @classmethod
    def candidates(cls, settings: ModelSettings, task: Task) -> tuple[Self, ...]:
        """Return the model as the settings ask for it; or several, for inner folds to choose from."""
        return (cls(),)

    @abstractmethod
    def fit(self, training: TrainingSet) -> FittedModel:
        """Train on one fold, and compute decision values for all samples."""

    @classmethod
    def fit_each(cls, candidates: Sequence[Self], training: TrainingSet) -> Sequence[FittedModel]:
        """Fit each candidate to the same targets, for tuning. Override this where candidates can share work."""
        return [model.fit(training) for model in candidates]

    def fit_many(self, trainings: Sequence[TrainingSet]) -> Sequence[FittedModel]:
        """Fit the same data to each permutation of the targets. Override this where those can share work."""
        return [self.fit(training) for training in trainings]

    @property
    def parameter(self) -> float | None:
        """The value that is tuned, if there is one: C, or a regression's penalty."""
        return None

    def sparsity_path(self) -> dict[float, Self]:
        """Return variants from sparse to dense, by their μ, if its region weights are worth tracing."""
        return {}

    def details(self) -> list[str]:
        """Describe its other parameters, for the methods paragraph."""
        return []


@dataclass(frozen=True)
class LinearModel(Model):
    """A model that gives a `LinearFit`, whose weights are worth ranking. It gets the readout of weights."""


def powers_of_ten(low: int, high: int) -> list[float]:
    """List the powers of ten whose exponents run from `low` to `high`, inclusive."""
    return [float(f"1e{power}") for power in range(low, high + 1)]
