"""The linear support vector machine, by the quickest of several ways to the same solution.

Where voxels far outnumber samples, it usually follows from the kernel's inverse. Where it suits, LIBSVM is tried
next, for as long as interior-point steps would take. Those find the rest, however badly the classes overlap. The
permutations of a large study alone are solved approximately.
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

MAX_ITER = 50_000_000
_SAMPLES_PER_TARGET = 500  # up to which inverting the kernel pays
_ENTRIES_PER_STEP = 20  # with a step for so many of the kernel's entries, LIBSVM takes as long as interior-point steps
_LEAST_STEPS = 10_000
_MAX_SAMPLES_IN_STEP = 1000  # up to which interior-point steps are cheap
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
        """Try the ways from the quickest to the safest, each on the targets that are still unsolved."""
        data = trainings[0].data
        signs = np.vstack([training.contrasts.T for training in trainings])  # (targets, training samples)
        coefficients, bias, is_solved = self._solve_together(data, signs, are_permutations=len(trainings) > 1)
        if _suits_libsvm(data):
            max_steps = max(len(data.train) ** 2 // _ENTRIES_PER_STEP, _LEAST_STEPS)
            for row in np.flatnonzero(~is_solved):
                coefficients[row], bias[row], is_solved[row] = _libsvm(data.train_kernel, signs[row], self.C, max_steps)
        if not is_solved.all():
            kernel, unsolved = kernel_of(data), np.flatnonzero(~is_solved)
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


def _suits_libsvm(data: FoldData) -> bool:
    """Say whether to try it. Few samples do not repay starting scikit-learn, unless confounds have done so."""
    n_samples, size = len(data.train), data.features.size
    is_narrow = size.n_features < 4 * n_samples  # where it tends to crawl
    if size.side is Side.FEATURES or (is_narrow and n_samples <= _MAX_SAMPLES_IN_STEP):
        return False
    has_confounds = data.residuals.basis.shape[1] > 1
    return n_samples > FEW_SAMPLES or has_confounds


def _libsvm(kernel: Floats, signs: Floats, C: float, max_steps: int) -> tuple[Floats, float, bool]:
    from .libsvm import solve_by_libsvm  # slow to start, and often not needed

    return solve_by_libsvm(kernel, signs, C, max_steps)


def _solve_by_libsvm(kernel: Floats, signs: Floats, C: float) -> tuple[Floats, float]:
    """Find the training samples' coefficients and the bias from their kernel, with all the time that it takes."""
    coefficients, bias, has_converged = _libsvm(kernel, signs, C, MAX_ITER)
    if not has_converged:
        raise ConvergenceError(f"The SVM did not converge in {MAX_ITER:,} steps. Try ⟦tune⟧, or a larger mask.")
    return coefficients, bias


def _solve_as_mkl(inputs: Floats, signs: Floats, C: float) -> tuple[Floats, float]:
    """Find the same from (samples, features) inputs, as MKL with a single region, whose solver is more careful."""
    one_region = RegionFeatures(np.ascontiguousarray(inputs.T), np.array([0, inputs.shape[1]]))
    (solution,) = solve(Problem(one_region, signs[None], np.array([[C]])))
    return solution.beta, solution.bias
