"""Multiple kernel learning with one linear kernel per region (Rakotomamonjy et al. 2008)."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from regionlens.core.base.arrays import Floats, divide
from regionlens.core.data.feature_groups import FeatureGroups
from regionlens.core.data.task import Task
from regionlens.core.fitting.model import FittedModel, Model, TrainingSet, powers_of_ten
from regionlens.core.models.mkl_solver import Problem, solve
from regionlens.core.settings import ModelSettings

PATH_MUS = (1.0, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.003, 0.001)


@dataclass(frozen=True, kw_only=True)
class MKLFit(FittedModel):
    """Its `loadings` are (regions, samples, outputs). Its weights act on each region's vector at unit length."""

    kernel_weights: Floats  # (outputs, regions), summing to 1 over regions
    bias: Floats  # (outputs,)

    def weights(self, X: Floats, regions: FeatureGroups) -> Floats:
        return np.hstack([own.T @ X[:, regions.columns(m)] for m, own in enumerate(self.loadings)])

    def decide(self, centred: Floats, weights: Floats, regions: FeatureGroups) -> Floats:
        decisions = np.tile(self.bias, (len(centred), 1))
        for columns in map(regions.columns, regions.named):
            block = centred[:, columns]
            decisions += divide(block, np.linalg.norm(block, axis=1, keepdims=True)) @ weights[:, columns].T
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
        data, kernels = training.data, training.data.region_kernels
        n_samples, n_regions = data.features.n_samples, len(data.features.regions)
        squared = not training.task.categorical
        C = 1 / self.strength if squared else self.strength
        problems = [Problem(kernels, n_samples, data.train, own, C, squared, self.mu) for own in training.contrasts.T]
        solutions = [solve(problem) for problem in problems]

        positions = data.features.kernel_regions
        shares = np.zeros((len(solutions), n_regions))
        loadings = np.zeros((n_regions, n_samples, len(solutions)))
        for output, solution in enumerate(solutions):
            shares[output, positions] = solution.weights / solution.weights.sum()
            beta = data.padded(solution.beta[:, None])[:, 0]
            loadings[positions, :, output] = solution.weights[:, None] * kernels.loadings(
                np.arange(kernels.count), beta
            )
        return MKLFit(
            decisions=np.column_stack([solution.decisions for solution in solutions]),
            loadings=loadings,
            kernel_weights=shares,
            bias=np.array([solution.bias for solution in solutions]),
            solver_report={
                "objective": sum(solution.objective for solution in solutions),
                "duality_gap": max(solution.gap for solution in solutions),
                "steps": max(solution.steps for solution in solutions),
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
