"""Kernel ridge regression on the SVM's features."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from regionlens.core.data.task import Task
from regionlens.core.fitting.model import LinearFit, Model, TrainingSet, powers_of_ten
from regionlens.core.settings import ModelSettings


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
        """Inputs and target are centred on the training samples, so no intercept is left to fit."""
        data = training.data
        penalised = data.train_kernel + self.penalty * np.eye(len(data.train))
        coefficients = linalg.cho_solve(linalg.cho_factor(penalised), training.contrasts)
        return LinearFit(decisions=data.kernel @ coefficients, loadings=data.loadings(coefficients), scale=data.scale)
