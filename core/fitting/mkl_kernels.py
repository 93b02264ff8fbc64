"""What MKL needs of its kernels, whether they are stored (`stored_kernels`) or held as features (`region_features`).

Throughout, `members` are the positions of some kernels. The solver works on several targets in step, so `beta` holds
dual coefficients as (targets, training samples), and `weights` are (targets, members).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from ..base.arrays import ONLY_ROUNDING, Bools, Floats, Ints, divide
from .newton_systems import Coefficients, NewtonSystem, SystemOnSamples

_MOST_IN_STEP, _VALUES_IN_STEP = 32, 2**22


@dataclass(frozen=True)
class Solution:
    """The solver's answer for one output: the model Σ d_m K_m β + bias, and how near the optimum it is."""

    beta: Floats  # (training samples,)
    bias: float
    weights: Floats  # (kernels,) d
    objective: float
    gap: float  # the relative duality gap
    steps: int


@dataclass(frozen=True)
class PrimalModel:
    """Solutions as a model on the features. It has either `feature_weights`, or `loadings` that give them."""

    outputs: Floats  # (samples, outputs) without the bias
    bias: Floats  # (outputs,)
    loadings: Floats  # (regions, samples, outputs)
    feature_weights: Floats | None = None  # (outputs, features)


class Need(Enum):
    """What a step needs exactly. The rest may be approximate, where that is quicker."""

    NOTHING = auto()  # far from the solution
    PRODUCTS = auto()  # near it, where a rough system can only slow the solver
    EVERYTHING = auto()  # after that has failed


class AtPoint(NamedTuple):
    """What the kernels give at one β and one set of weights d."""

    half_norms: Floats  # (targets, members) ½ βᵀ K_m β
    outputs: Floats  # (targets, training samples) Σ d_m K_m β
    factorise: Callable[[Coefficients], NewtonSystem]

    @classmethod
    def on_samples(cls, products: Floats, beta: Floats, weights: Floats, combine: Callable[[], Floats]) -> Self:
        """Build it from the products K_m β, and a way to compute Σ d_m K_m if a step is taken."""
        beta, weights = beta.astype(products.dtype), weights.astype(products.dtype)
        return cls(
            np.matvec(products, beta).astype(float) / 2,
            np.vecmat(weights, products).astype(float),
            lambda coefficients: SystemOnSamples(combine(), products, coefficients),
        )


class Kernels(Protocol):
    """The kernels K_m of the training samples, as the solver uses them."""

    count: int

    @property
    def targets_at_once(self) -> int:
        """The most targets that `at` takes."""

    def products(self, members: Ints, beta: Floats) -> Floats:
        """Compute K_m β exactly, as (targets, members, training samples)."""

    def at(self, members: Ints, beta: Floats, weights: Floats, need: Need) -> AtPoint:
        """Compute what one step needs."""


@runtime_checkable
class Restrictable(Protocol):
    """Kernels that can be copied for some of their samples."""

    @property
    def is_worth_restricting(self) -> bool:
        """Whether a step's cost grows as the square of the samples, or faster."""

    def restricted(self, samples: Ints) -> Kernels:
        """Copy the kernels of these training samples, which are given by their positions."""


class FoldKernels(Kernels, Protocol):
    """The kernels of one fold, which also know its features and held-out samples."""

    column_scales: Floats  # (kernels,) the factor on the first sample's vector, which in a table is that of all

    def to_primal(self, solutions: Sequence[Solution], squared_loss: bool) -> PrimalModel:
        """Turn a solution for each output into a model on the features."""


def targets_in_step(values_each: int) -> int:
    """Count the targets to solve at once, given the size of each one's largest arrays."""
    return max(1, min(_MOST_IN_STEP, _VALUES_IN_STEP // values_each))


def kernel_scales(squares: Floats, raw_squares: Floats, is_tabular: Bools, train: Ints | slice) -> Floats:
    """Compute (regions, samples) factors for the samples' regional vectors, from their squared lengths.

    An image's vector gets unit length. That would leave a table's one column only its sign, so there the mean over the
    training samples is made 1 instead. `raw_squares` are those before centring, by which rounding error is known.
    """
    training_means = squares[:, train].mean(axis=1, keepdims=True)
    squares = training_means if is_tabular.all() else np.where(is_tabular[:, None], training_means, squares)
    is_above_rounding = squares > ONLY_ROUNDING * raw_squares.mean(axis=1, keepdims=True)
    scales = divide(is_above_rounding, np.sqrt(np.abs(squares)))
    return np.broadcast_to(scales, raw_squares.shape)
