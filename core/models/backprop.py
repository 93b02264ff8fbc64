"""Backpropagation networks, trained in sample space.

The first layer starts as a combination of training samples, and every gradient is another. So it can
be trained on a factor F of the kernel (F Fᵀ = K) in place of the voxels, step for step alike.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular

from ..base.arrays import Floats, Ints, recode
from ..data.task import Task
from ..fitting.features import Features
from ..fitting.model import FittedModel, Model, TrainingSet
from ..fitting.rule import FeatureRule, Head, class_decisions
from ..settings import ModelSettings
from .conjugate_gradient import Descent, minimise
from .network import Network

HIDDEN_UNITS = 15
MAX_ITER = 300
TARGET_LOSS = 0.05  # mean cross-entropy per sample; with no penalty on the weights, going on only overfits
_FIRST_SD = 0.01  # of the hidden units' initial sums
_RANK_TOLERANCE = 1e-9


@dataclass(frozen=True, kw_only=True)
class NetworkFit(FittedModel):
    """A trained network. Its `loadings` give the first layer's weights, and `head` is all that follows."""

    head: Head
    sums: Floats  # (samples, first-layer units)
    class_means: Floats  # (samples, classes) loadings of each class's mean training input
    scale: float

    def rule(self, features: Features) -> FeatureRule:
        return FeatureRule(self._feature_weights(features, self.scale), self.head)


@dataclass(frozen=True)
class Backprop(Model):
    """A network with at most one hidden layer, trained on the cross-entropy."""

    citation = "cg"

    hidden_units: int = 0
    output_layer: Literal["sigmoid", "softmax"] = "sigmoid"
    seed: int = 0

    @classmethod
    def candidates(cls, settings: ModelSettings, task: Task) -> tuple[Self, ...]:
        return (cls(output_layer=settings.output_layer, seed=settings.seed),)

    def details(self) -> list[str]:
        return [f"{self.output_layer} outputs"]

    def fit(self, training: TrainingSet) -> NetworkFit:
        data, indicators = training.data, training.indicators
        factor = data.solve(from_kernel=_KernelFactor.from_kernel, from_inputs=_KernelFactor.from_inputs)
        softmax = self.output_layer == "softmax"
        first_layer, head, descent = train(factor.coordinates, indicators, self.hidden_units, softmax, self.seed)
        loadings = data.loadings(factor.to_coefficients(first_layer))
        sums = data.outputs(loadings)
        return NetworkFit(
            decisions=class_decisions(head.logits(sums)),
            loadings=loadings,
            gains=data.gains,
            solver_report={
                "objective": descent.values[-1],
                "steps": len(descent.values) - 1,
                "converged": descent.converged,
            },
            losses=descent.values,
            head=head,
            sums=sums,
            class_means=data.loadings(indicators / indicators.sum(axis=0)),
            scale=data.scale,
        )


@dataclass(frozen=True)
class TwoLayerNetwork(Backprop):
    name = "backprop2"
    title = "2-layer network"
    description = "a network without hidden units, trained by conjugate gradient"


@dataclass(frozen=True)
class ThreeLayerNetwork(Backprop):
    name = "backprop3"
    title = "3-layer network"
    description = f"a network with {HIDDEN_UNITS} tanh units, trained by conjugate gradient"

    hidden_units: int = HIDDEN_UNITS


@dataclass(frozen=True)
class _KernelFactor:
    """The factor F, which gives the training inputs in as few coordinates as their rank."""

    lower: Floats  # (training samples, rank) F with its rows in the order of `pivots`, which makes it triangular
    pivots: Ints  # the first `rank` of these samples span all the others

    @classmethod
    def from_kernel(cls, kernel: Floats) -> Self:
        lower, pivots, rank, _ = lapack.dpstrf(kernel, tol=_RANK_TOLERANCE * kernel.diagonal().max(), lower=1)
        return cls(np.tril(lower)[:, :rank], pivots - 1)

    @classmethod
    def from_inputs(cls, inputs: Floats) -> Self:
        upper, pivots = qr(inputs.T, mode="r", pivoting=True)
        rank = np.count_nonzero(upper.diagonal() ** 2 > _RANK_TOLERANCE * upper[0, 0] ** 2)
        return cls(upper.T[:, :rank], pivots)

    @property
    def coordinates(self) -> Floats:
        """F with its rows in the order of the training samples."""
        return np.ascontiguousarray(self.lower[np.argsort(self.pivots)])

    def to_coefficients(self, weights: Floats) -> Floats:
        """Express (rank, units) weights as (training samples, units) combinations of the samples."""
        n_samples, rank = self.lower.shape
        coefficients = np.zeros((n_samples, weights.shape[1]))
        coefficients[self.pivots[:rank]] = solve_triangular(self.lower[:rank], weights, lower=True, trans="T")
        return coefficients


class TrainedNetwork(NamedTuple):
    """A network's weights, and the course of its training."""

    first_layer: Floats  # (inputs, units)
    head: Head
    descent: Descent


def train(inputs: Floats, indicators: Floats, hidden: int, softmax: bool, seed: int) -> TrainedNetwork:
    """Train a network with `hidden` tanh units, or none, to tell the classes of (samples, inputs)."""
    network = Network(inputs, indicators, hidden, softmax)
    n_classes = indicators.shape[1]
    if hidden:
        rng = np.random.default_rng(seed)
        first = inputs.T @ rng.standard_normal((len(inputs), hidden))
        first *= _FIRST_SD / ((inputs @ first).std() or 1)
        appearance = recode(indicators.argmax(axis=0))  # so that the order in which classes are named has no effect
        second = _random_orthogonal(rng, hidden, n_classes)[:, appearance].ravel()
        start = np.concatenate([first.ravel(), np.zeros(hidden), second, np.zeros(n_classes)])
    else:
        start = np.zeros(network.n_first + n_classes)
    descent = minimise(network, start, MAX_ITER, TARGET_LOSS, gtol=1e-6)
    return TrainedNetwork(*network.split(descent.x), descent)


def _random_orthogonal(rng: np.random.Generator, rows: int, columns: int) -> Floats:
    """Draw random orthogonal weights, which pass every class's error back equally strongly."""
    left, _, right = np.linalg.svd(rng.standard_normal((rows, columns)), full_matrices=False)
    return np.asarray(left @ right)
