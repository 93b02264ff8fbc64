"""The linear support vector machine, by the quickest of several ways to the same solution.

Where voxels far outnumber samples, it usually follows from the kernel's inverse. Where samples or features are few,
interior-point steps find it. Otherwise scikit-learn's LIBSVM does. The permutations of a large study alone are solved
approximately.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from ..base.arrays import Floats
from ..base.errors import ConvergenceError
from ..data.task import Task
from ..fitting.fold_data import FoldData
from ..fitting.mkl_kernels import targets_in_step
from ..fitting.model import LinearFit, LinearModel, TrainingSet, powers_of_ten
from ..fitting.region_features import RegionFeatures
from ..fitting.sides import FEW_SAMPLES, Side, smaller_side
from ..settings import ModelSettings
from .hard_margin import Solutions, solve_hard_margin
from .margin_systems import kernel_of
from .mkl_problem import Problem
from .mkl_solver import solve
from .soft_margin import solve_soft_margin
from .splitting import solve_by_splitting

TOL = 1e-5
MAX_ITER = 50_000_000
_SAMPLES_PER_TARGET = 500  # up to which inverting the kernel pays
_MAX_SIZE_IN_STEP = 1000  # samples and features, where that kernel is the samples'
_MANY_SAMPLES = 400  # with more, so many lie beyond the margin that each exact solution takes long


@dataclass(frozen=True)
class SVM(LinearModel):
    """A linear SVM with a bias. More than two classes are fitted one against the rest."""

    name = "svm"
    title = "SVM"
    description = "a linear support vector machine"
    one_against_rest = True
    refits_at_once = True

    C: float = 1.0

    @classmethod
    def candidates(cls, settings: ModelSettings, task: Task) -> tuple[Self, ...]:
        return tuple(cls(C) for C in powers_of_ten(-7, 0)) if settings.tune else (cls(),)

    @property
    def parameter(self) -> float:
        return self.C

    def fit(self, training: TrainingSet) -> LinearFit:
        return self.fit_many([training])[0]

    def fit_many(self, trainings: Sequence[TrainingSet]) -> list[LinearFit]:
        """Try a way that serves all targets at once, and solve one by one those for which it fails."""
        data = trainings[0].data
        signs = np.vstack([training.contrasts.T for training in trainings])  # (targets, training samples)
        coefficients, bias, is_solved = self._solve_together(data, signs, are_permutations=len(trainings) > 1)
        if _suits_interior_point(data) and not is_solved.all():
            kernel = kernel_of(data)
            unsolved = np.flatnonzero(~is_solved)
            at_once = targets_in_step(kernel.n_rows**2)
            for rows in np.split(unsolved, range(at_once, len(unsolved), at_once)):
                coefficients[rows], bias[rows], is_solved[rows] = solve_soft_margin(kernel, signs[rows], self.C)
        for row in np.flatnonzero(~is_solved):
            coefficients[row], bias[row] = data.solve(
                from_kernel=partial(_solve_by_libsvm, signs=signs[row], C=self.C),
                from_inputs=partial(_solve_as_mkl, signs=signs[row], C=self.C),
            )
        return LinearFit.several(data, coefficients.T, bias, len(trainings))

    def _solve_together(self, data: FoldData, signs: Floats, are_permutations: bool) -> Solutions:
        n_samples = len(data.train)
        is_wide = smaller_side(n_samples, data.features.regions.n_distinct) is Side.SAMPLES
        if are_permutations and is_wide and n_samples > _MANY_SAMPLES:
            return solve_by_splitting(data.train_kernel, signs, self.C)
        may_separate = data.features.n_features > 2 * n_samples or len(signs) > 1
        if may_separate and n_samples <= _SAMPLES_PER_TARGET * len(signs) and data.inverse_kernel is not None:
            return solve_hard_margin(data.train_kernel, data.inverse_kernel, signs, self.C)
        return Solutions.none(signs)


def _suits_interior_point(data: FoldData) -> bool:
    """Say whether LIBSVM may crawl, while interior-point steps are cheap."""
    n_samples, size = len(data.train), data.features.size
    is_small = max(n_samples, size.n_features) <= _MAX_SIZE_IN_STEP
    return size.side is Side.FEATURES or n_samples <= FEW_SAMPLES or (is_small and size.n_features < 4 * n_samples)


def _solve_by_libsvm(kernel: Floats, signs: Floats, C: float) -> tuple[Floats, float]:
    """Find the training samples' coefficients and the bias, from their kernel."""
    from sklearn import config_context  # slow to start, and often not needed
    from sklearn.svm import SVC

    # The first sample's class is always called positive, so swapping classes flips exactly the sign.
    flip, coefficients = signs[0], np.zeros(len(signs))
    machine = SVC(
        kernel="precomputed", C=C, tol=TOL, max_iter=MAX_ITER, cache_size=1 + kernel.nbytes / 2e6, random_state=0
    )
    with config_context(assume_finite=True, skip_parameter_validation=True):
        machine.fit(kernel, (signs == flip).astype(int))
    if machine.fit_status_:
        raise ConvergenceError(f"The SVM did not converge in {MAX_ITER:,} steps. Try ⟦tune⟧, or a larger mask.")
    coefficients[machine.support_] = flip * machine.dual_coef_[0]
    return coefficients, flip * machine.intercept_[0]


def _solve_as_mkl(inputs: Floats, signs: Floats, C: float) -> tuple[Floats, float]:
    """Find the same from (samples, features) inputs, as MKL with a single region, whose solver is more careful."""
    one_region = RegionFeatures(np.ascontiguousarray(inputs.T), np.array([0, inputs.shape[1]]))
    (solution,) = solve(Problem(one_region, signs[None], np.array([[C]])))
    return solution.beta, solution.bias
