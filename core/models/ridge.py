"""Kernel ridge regression on the SVM's features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy import linalg

from ..base.arrays import Floats
from ..data.task import Task
from ..fitting.model import LinearFit, LinearModel, TrainingSet, powers_of_ten
from ..settings import ModelSettings
from .penalty_path import solve_penalty_path

_MAX_SAMPLES_TO_FACTORISE = 600  # samples, once for each penalty
_TOLERANCE, _TUNING_TOLERANCE = 1e-10, 1e-5


@dataclass(frozen=True)
class Ridge(LinearModel):
    """Least squares with a penalty on the squared weights, which is always tuned."""

    name = "ridge"
    title = "Ridge"
    description = "kernel ridge regression"
    tasks = ("regression",)

    penalty: float = 1.0

    @classmethod
    def candidates(cls, settings: ModelSettings, task: Task) -> tuple[Self, ...]:
        return tuple(cls(penalty) for penalty in powers_of_ten(-1, 8))

    @property
    def parameter(self) -> float:
        return self.penalty

    def fit(self, training: TrainingSet) -> LinearFit:
        return self.fit_each([self], training)[0]

    @classmethod
    def fit_each(cls, candidates: Sequence[Self], training: TrainingSet) -> list[LinearFit]:
        """Fit all penalties at once. Inputs and target are centred on the training samples, so no intercept is left."""
        target = training.contrasts[:, 0]
        penalties = np.array([model.penalty for model in candidates])
        coefficients = training.data.solve(
            from_kernel=partial(_solve_from_kernel, target=target, penalties=penalties),
            from_inputs=partial(_solve_from_inputs, target=target, penalties=penalties),
        )
        return LinearFit.several(training.data, coefficients, 0.0, len(candidates))


def _solve_from_kernel(kernel: Floats, target: Floats, penalties: Floats) -> Floats:
    """Solve (K + penalty · I) c = target for the (samples, penalties) coefficients c."""
    if len(target) > _MAX_SAMPLES_TO_FACTORISE:
        tolerance = _TUNING_TOLERANCE if len(penalties) > 1 else _TOLERANCE
        return solve_penalty_path(kernel, target, penalties, tolerance)
    factors = (linalg.cho_factor(kernel + penalty * np.eye(len(kernel))) for penalty in penalties)
    return np.column_stack([linalg.cho_solve(factor, target) for factor in factors])


def _solve_from_inputs(inputs: Floats, target: Floats, penalties: Floats) -> Floats:
    """Find the same coefficients by way of the weights: they are the residuals over the penalty."""
    variances, axes = np.linalg.eigh(inputs.T @ inputs)
    covariances = axes.T @ (target @ inputs)
    weights = axes @ (covariances[:, None] / (variances.clip(min=0)[:, None] + penalties))
    return np.asarray((target[:, None] - inputs @ weights) / penalties)
