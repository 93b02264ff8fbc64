"""Kernel ridge regression on the SVM's features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from ..base.arrays import Floats
from ..data.task import Task
from ..fitting.model import LinearFit, Model, TrainingSet, powers_of_ten
from ..settings import ModelSettings
from .penalty_path import solve_shifted

_MOST_TO_FACTORISE = 600  # samples, once for each penalty
_TOLERANCE, _TUNING_TOLERANCE = 1e-10, 1e-5


@dataclass(frozen=True)
class Ridge(Model):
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
        """Inputs and target are centred on the training samples, so no intercept is left to fit."""
        data, target = training.data, training.contrasts[:, 0]
        penalties = np.array([model.penalty for model in candidates])
        if data.features.is_tall:
            coefficients = _by_features(data.train_inputs, target, penalties)
        elif len(target) > _MOST_TO_FACTORISE:
            tolerance = _TUNING_TOLERANCE if len(penalties) > 1 else _TOLERANCE
            coefficients = solve_shifted(data.train_kernel, target, penalties, tolerance)
        else:
            coefficients = np.column_stack([_by_kernel(data.train_kernel, target, own) for own in penalties])
        return LinearFit.several(data, coefficients, 0.0, len(candidates))


def _by_kernel(kernel: Floats, target: Floats, penalty: float) -> Floats:
    return np.asarray(linalg.cho_solve(linalg.cho_factor(kernel + penalty * np.eye(len(kernel))), target))


def _by_features(inputs: Floats, target: Floats, penalties: Floats) -> Floats:
    """(samples, penalties) coefficients, which are the residuals over the penalty."""
    variances, axes = np.linalg.eigh(inputs.T @ inputs)
    weights = axes @ ((axes.T @ (target @ inputs))[:, None] / (variances.clip(min=0)[:, None] + penalties))
    return np.asarray((target[:, None] - inputs @ weights) / penalties)
