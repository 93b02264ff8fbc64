"""Multiple kernel learning with one linear kernel per region (Rakotomamonjy et al. 2008)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from ..base.arrays import Floats
from ..data.task import Task
from ..fitting.features import Features
from ..fitting.mkl_kernels import FoldKernels, Solution
from ..fitting.model import FittedModel, Model, TrainingSet, powers_of_ten
from ..fitting.rule import FeatureRule, Head
from ..settings import ModelSettings
from .mkl_problem import Problem
from .mkl_solver import solve

PATH_MUS = (1.0, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.003, 0.001)


@dataclass(frozen=True, kw_only=True)
class MKLFit(FittedModel):
    """A fitted MKL model, whose weights act on each region's scaled vector.

    They are `feature_weights`, or else follow from `loadings`, which are (regions, samples, outputs).
    """

    kernel_weights: Floats  # (outputs, regions), summing to 1 over regions
    bias: Floats  # (outputs,)
    column_scales: Floats  # (regions,) by which a table's column is multiplied
    feature_weights: Floats | None = None  # (outputs, features)

    def rule(self, features: Features) -> FeatureRule:
        regions = features.regions
        factors = np.repeat(np.where(regions.tabular_groups, self.column_scales, 1), regions.sizes)
        weights = self._weights_from_loadings(features) if self.feature_weights is None else self.feature_weights
        return FeatureRule(weights * factors, Head.of_bias(self.bias), has_unit_regions=True)

    def _weights_from_loadings(self, features: Features) -> Floats:
        weights = np.zeros((len(self.bias), features.n_features))
        for region in np.flatnonzero(self.kernel_weights.any(axis=0)).tolist():
            for columns, block in features.region_blocks(region):
                weights[:, columns] = self.loadings[region].T @ block
        return weights


@dataclass(frozen=True)
class MKL(Model):
    """MKL with the sparse (L1) penalty on the regions' weights."""

    name = "mkl"
    title = "MKL"
    description = "L1 multiple kernel learning with one linear kernel per region"
    citation: ClassVar[str | None] = "mkl"
    scaling = "by_region"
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
        return _fit_together(candidates, [training] * len(candidates))

    def fit_many(self, trainings: Sequence[TrainingSet]) -> Sequence[FittedModel]:
        if not trainings[0].task.categorical:  # each target may get kernels of its own
            return super().fit_many(trainings)
        return _fit_together([self] * len(trainings), trainings)


def _fit_together(models: Sequence[MKL], trainings: Sequence[TrainingSet]) -> list[MKLFit]:
    """Fit each model to its training set, with all outputs in one problem. For regression, the sets are the same."""
    data, task = trainings[0].data, trainings[0].task
    strengths, squared_loss = np.array([[model.strength] for model in models]), not task.categorical
    if squared_loss:
        kernels, target = data.least_squares_problem(trainings[0].contrasts[:, 0])
        targets, C = np.tile(target, (len(models), 1)), 1 / strengths
    else:
        kernels = data.region_kernels()
        targets = np.vstack([training.contrasts.T for training in trainings])
        C = np.repeat(strengths, task.n_outputs, axis=0)
    solutions = solve(Problem(kernels, targets, C, squared_loss, models[0].mu))
    return [
        _build_fit(data.features, kernels, solutions[start : start + task.n_outputs], squared_loss)
        for start in range(0, len(solutions), task.n_outputs)
    ]


def _build_fit(features: Features, kernels: FoldKernels, solutions: list[Solution], squared_loss: bool) -> MKLFit:
    """Join the solutions of all outputs into one fitted model. Regions without a kernel get a weight of 0."""
    primal = kernels.to_primal(solutions, squared_loss)
    positions, n_regions = features.kernel_regions, len(features.regions)
    kernel_weights = np.zeros((len(solutions), n_regions))
    kernel_weights[:, positions] = [solution.weights / solution.weights.sum() for solution in solutions]
    column_scales = np.zeros(n_regions)
    column_scales[positions] = kernels.column_scales
    return MKLFit(
        decisions=primal.outputs + primal.bias,
        loadings=primal.loadings,
        feature_weights=primal.feature_weights,
        kernel_weights=kernel_weights,
        column_scales=column_scales,
        bias=primal.bias,
        solver_report={
            "objective": sum(solution.objective for solution in solutions),
            "duality_gap": max(solution.gap for solution in solutions),
            "steps": max(solution.steps for solution in solutions),
        },
    )


@dataclass(frozen=True)
class ElasticNetMKL(MKL):
    """MKL with the elastic-net penalty, which keeps correlated regions together."""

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
