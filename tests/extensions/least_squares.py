"""A model: ridge regression on the classes' contrasts."""

from dataclasses import dataclass

import numpy as np

from regionlens.core.fitting.model import LinearFit, LinearModel


@dataclass(frozen=True)
class LeastSquares(LinearModel):
    name = "lsq"
    title = "Least squares"
    description = "a regularised least-squares classifier"
    citation = "Hoerl AE, Kennard RW (1970). Ridge regression. Technometrics 12:55–67."

    def fit(self, training):
        kernel = training.data.train_kernel
        coefficients = np.linalg.solve(kernel + np.eye(len(kernel)), training.contrasts)
        return LinearFit.of(training.data, coefficients)
