"""What MKL needs of its kernels, whether they are stored (`region_kernels`) or held as features (`region_features`).

Throughout, `members` are the positions of some kernels, and `beta` has a dual coefficient for each training sample.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..base.arrays import Bools, Floats, Ints, divide
from .system_factors import Factorise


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


class Kernels(Protocol):
    """The kernels K_m of the training samples, as the solver uses them."""

    count: int
    rough_gap: float  # while the duality gap is above this, steps need not be exact

    def products(self, members: Ints, beta: Floats) -> Floats:
        """Compute K_m β, as (members, training samples)."""

    def linearise(self, members: Ints, beta: Floats, weights: Floats, rough: bool) -> tuple[Floats, Factorise]:
        """Return the `products`, and a way to factorise Σ weights_m K_m. If `rough`, approximations will do."""


class FoldKernels(Kernels, Protocol):
    """The kernels of one fold, which also know its features and held-out samples."""

    column_scales: Floats  # (kernels,) the factor on the first sample's vector, which in a table is that of all

    def to_primal(self, solutions: Sequence[Solution], squared_loss: bool) -> PrimalModel:
        """Turn a solution for each output into a model on the features."""


def kernel_scales(squares: Floats, raw_squares: Floats, is_tabular: Bools, train: Ints | slice) -> Floats:
    """Compute (regions, samples) factors for the samples' regional vectors, from their squared lengths.

    An image's vector gets unit length. That would leave a table's one column only its sign, so there the mean over the
    training samples is made 1 instead. `raw_squares` are those before centring, by which rounding error is known.
    """
    training_means = squares[:, train].mean(axis=1, keepdims=True)
    squares = training_means if is_tabular.all() else np.where(is_tabular[:, None], training_means, squares)
    is_above_rounding = squares > 1e-11 * raw_squares.mean(axis=1, keepdims=True)
    scales = divide(is_above_rounding, np.sqrt(np.abs(squares)))
    return np.broadcast_to(scales, raw_squares.shape)
