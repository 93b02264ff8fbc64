"""Multiple kernel learning with one linear kernel per region (Rakotomamonjy et al. 2008)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from ..base.arrays import Floats, divide
from ..data.feature_groups import FeatureGroups
from ..data.task import Task
from ..fitting.features import FEW_SAMPLES
from ..fitting.fold_data import FoldData
from ..fitting.model import FittedModel, Model, TrainingSet, powers_of_ten
from ..fitting.region_features import RegionFeatures
from ..settings import ModelSettings
from .mkl_solver import Kernels, Problem, Solution, solve

PATH_MUS = (1.0, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.003, 0.001)


@dataclass(frozen=True, kw_only=True)
class MKLFit(FittedModel):
    """Its weights act on each region's scaled vector.

    They are `feature_weights`, or else follow from `loadings`, which are (regions, samples, outputs).
    """

    kernel_weights: Floats  # (outputs, regions), summing to 1 over regions
    bias: Floats  # (outputs,)
    column_scales: Floats  # (regions,) by which a table's column is multiplied
    feature_weights: Floats | None = None  # (outputs, features)

    def weights(self, X: Floats, regions: FeatureGroups) -> Floats:
        if self.feature_weights is not None:
            return self.feature_weights
        return np.hstack([own.T @ X[:, regions.columns(m)] for m, own in enumerate(self.loadings)])

    def decide(self, centred: Floats, weights: Floats, regions: FeatureGroups) -> Floats:
        decisions = np.tile(self.bias, (len(centred), 1))
        for m in regions.named:
            block = centred[:, regions.columns(m)]
            if regions.tabular_groups[m]:
                scaled = block * self.column_scales[m]
            else:
                scaled = divide(block, np.linalg.norm(block, axis=1, keepdims=True))
            decisions += scaled @ weights[:, regions.columns(m)].T
        return decisions


@dataclass(frozen=True)
class MKL(Model):
    name = "mkl"
    title = "MKL"
    description = "L1 multiple kernel learning with one linear kernel per region"
    citation: ClassVar[str | None] = "mkl"
    tasks = ("classification", "regression")
    needs_regions = True
    one_against_rest = True

    strength: float = 1.0  # C of the hinge loss; for regression, the penalty, which is 1 / C of the squared loss
    mu: float = 1.0  # the share of the sparse penalty

    @classmethod
    def candidates(cls, settings: ModelSettings, task: Task) -> tuple[Self, ...]:
        is_tuned = settings.tune or not task.categorical
        return tuple(cls(strength) for strength in powers_of_ten(-2, 2)) if is_tuned else (cls(),)

    @property
    def parameter(self) -> float:
        return self.strength

    def fit(self, training: TrainingSet) -> MKLFit:
        return self.fit_each([self], training)[0]

    @classmethod
    def fit_each(cls, candidates: Sequence[Self], training: TrainingSet) -> list[MKLFit]:
        data, contrasts, squared = training.data, training.contrasts, not training.task.categorical
        kernels, targets = data.region_kernels, list(contrasts.T)
        if squared and isinstance(kernels, RegionFeatures) and data.features.is_tall:
            kernels, targets[0] = kernels.compressed(targets[0])
        fits = []
        for model in candidates:
            solutions = [model._solve(kernels, target, squared, len(data.train)) for target in targets]
            if isinstance(kernels, RegionFeatures):
                weights = np.array([kernels.feature_weights(own.beta, own.weights) for own in solutions])
                fits.append(_from_weights(data, solutions, weights, squared))
            else:
                fits.append(_from_kernels(data, solutions))
        return fits

    def _solve(self, kernels: Kernels, target: Floats, squared: bool, n_samples: int) -> Solution:
        C = 1 / self.strength if squared else self.strength
        # With many samples even weak regions keep a weight, and setting them aside early would cost a second try.
        screening_gap = np.inf if n_samples <= FEW_SAMPLES else 1e-3
        return solve(Problem(kernels, target, C, squared, self.mu, screening_gap))


def _from_kernels(data: FoldData, solutions: list[Solution]) -> MKLFit:
    features, kernels = data.features, data.region_kernels
    assert not isinstance(kernels, RegionFeatures)
    loadings = np.zeros((len(features.regions), features.n_samples, len(solutions)))
    for output, own in enumerate(solutions):
        unweighted = kernels.loadings(np.arange(kernels.count), own.beta)
        loadings[features.kernel_regions, :, output] = own.weights[:, None] * unweighted
    outputs = np.column_stack([kernels.outputs(own.beta, own.weights) for own in solutions])
    return _fitted(data, solutions, outputs, np.array([own.bias for own in solutions]), loadings, None)


def _from_weights(data: FoldData, solutions: list[Solution], weights: Floats, squared: bool) -> MKLFit:
    """`weights` are (outputs, the features of the regions that have a kernel)."""
    features, kernels = data.features, data.region_kernels
    assert isinstance(kernels, RegionFeatures)
    outputs = np.column_stack([kernels.outputs(own) for own in weights])
    # The target is centred, and a compressed problem has no bias of its own.
    bias = -outputs[data.train].mean(axis=0) if squared else np.array([own.bias for own in solutions])
    placed = np.zeros((len(weights), features.n_features))
    placed[:, features.regions.column_labels != 0] = weights
    return _fitted(data, solutions, outputs, bias, np.empty((0, 0, len(weights))), placed)


def _fitted(
    data: FoldData, solutions: list[Solution], outputs: Floats, bias: Floats, loadings: Floats, weights: Floats | None
) -> MKLFit:
    positions, n_regions = data.features.kernel_regions, len(data.features.regions)
    shares, scales = np.zeros((len(solutions), n_regions)), np.zeros(n_regions)
    shares[:, positions] = [own.weights / own.weights.sum() for own in solutions]
    scales[positions] = data.region_kernels.scales[:, 0]
    return MKLFit(
        decisions=outputs + bias,
        loadings=loadings,
        feature_weights=weights,
        kernel_weights=shares,
        column_scales=scales,
        bias=bias,
        solver_report={
            "objective": sum(own.objective for own in solutions),
            "duality_gap": max(own.gap for own in solutions),
            "steps": max(own.steps for own in solutions),
        },
    )


@dataclass(frozen=True)
class ElasticNetMKL(MKL):
    name = "mkl_enet"
    title = "Elastic-net MKL"
    description = "elastic-net multiple kernel learning with one linear kernel per region"
    citation = None

    @classmethod
    def candidates(cls, settings: ModelSettings, task: Task) -> tuple[Self, ...]:
        return tuple(replace(model, mu=settings.mu) for model in super().candidates(settings, task))

    def sparsity_path(self) -> dict[float, Self]:
        return {mu: replace(self, mu=mu) for mu in PATH_MUS}

    def details(self) -> list[str]:
        return [f"μ = {self.mu:g}"]
