"""The linear system of one step of MKL's solver, on the samples or on the features.

    (Σ d_m K_m + D) Δβ + Gᵀ Δη + Δb = r,   G Δβ − E Δη − Δτ = −s,   with Δβ and Δη each summing to 0

Row m of G is d′_m K_m β, and D and E are diagonal. b is the bias, and τ the multiplier of Σ η = 1. Every array has a
leading axis of targets, each of which has a system of its own.
"""

from typing import NamedTuple, Protocol

import numpy as np

from ..base.arrays import Floats, Ints
from .cholesky import GUARD, SINGLE_GUARD, Cholesky, diagonals_of

_GUARDS = {np.float64: GUARD, np.float32: SINGLE_GUARD}
_LEAST_E = {np.float64: 1e-7, np.float32: 3e-3}  # of τ: Gᵀ E⁻¹ G would otherwise round the kernel away
_LEAST_D = 1e-7  # of the kernel's mean diagonal: F D⁻¹ Fᵀ would otherwise lose its small directions


class Coefficients(NamedTuple):
    """The parts of the system that do not come from the kernels."""

    slopes: Floats  # (targets, regions) d′
    D: Floats  # (targets, samples)
    E: Floats  # (targets, regions)
    level: Floats  # (targets, 1) τ, which is the scale of E


class NewtonStep(NamedTuple):
    """The solution of a system."""

    beta: Floats
    bias: Floats  # (targets, 1)
    eta: Floats
    level: Floats  # (targets, 1)


class NewtonSystem(Protocol):
    """A factorised system. Making one raises `LinAlgError` if rounding has left it singular."""

    def solve(self, r: Floats, s: Floats) -> NewtonStep:
        """Solve for (targets, samples) r and (targets, regions) s."""


class SystemOnSamples:
    """A `NewtonSystem` from which Δη is eliminated, which leaves a row for each sample."""

    def __init__(self, combined: Floats, products: Floats, coefficients: Coefficients) -> None:
        """Work in the precision and in the place of `combined`, the lower triangles of Σ d_m K_m.

        `products` are the (targets, regions, samples) K_m β.
        """
        precision = combined.dtype.type
        compliance = 1 / (coefficients.E + _LEAST_E[precision] * coefficients.level)
        self.roots, self.shares = np.sqrt(compliance), compliance / _total(compliance)
        G = products * coefficients.slopes[..., None].astype(products.dtype)
        self.mean_row = np.vecmat(self.shares.astype(G.dtype), G)
        G -= self.mean_row[:, None]  # so that Δη sums to 0
        G *= self.roots[..., None].astype(G.dtype)
        self.G, rounded = G, G.astype(precision, copy=False)

        combined += rounded.mT @ rounded
        combined += 1  # 11ᵀ changes no step that sums to 0, and keeps a centred kernel positive
        diagonals = diagonals_of(combined)
        diagonals[:] = diagonals * (1 + _GUARDS[precision]) + coefficients.D
        self.factors = Cholesky(combined)
        self.solved_ones = self.factors.solve(np.ones_like(coefficients.D))

    def solve(self, r: Floats, s: Floats) -> NewtonStep:
        mean_s = np.vecdot(self.shares, s)[:, None]
        pull = (s - mean_s) * self.roots
        beta = self.factors.solve(r - np.vecmat(pull.astype(self.G.dtype), self.G))
        bias = _total(beta) / _total(self.solved_ones)
        beta -= bias * self.solved_ones
        eta = (np.matvec(self.G, beta.astype(self.G.dtype)) + pull) * self.roots
        eta -= _total(eta) * self.shares  # what rounding left
        return NewtonStep(beta, bias, eta, np.vecdot(self.mean_row, beta)[:, None] + mean_s)


class FeatureRows(NamedTuple):
    """Kernels K_m = F_mᵀ F_m, with few features in all."""

    values: Floats  # (features + 1, samples) F, region after region, and then a row of ones for the bias
    squares: Floats  # (features,) each row's mean square
    regions: Ints  # (features,) the position of each one's region
    starts: Ints  # (regions,) each one's first row

    def sum_by_region(self, values: Floats) -> Floats:
        """Sum (targets, features) to (targets, regions)."""
        return values if len(self.starts) == len(self.regions) else np.add.reduceat(values, self.starts, axis=1)


class SystemOnFeatures:
    """A `NewtonSystem` that is solved for the change in the model's weights, w_m = d_m F_m β, and in its bias."""

    def __init__(self, rows: FeatureRows, weights: Floats, sums: Floats, coefficients: Coefficients) -> None:
        """Take the kernels' (targets, regions) `weights` d, and the (targets, features) `sums` F β."""
        self.rows, regions = rows, rows.regions
        d = weights[:, regions]
        self.inverse_D = 1 / (coefficients.D + _LEAST_D * (d @ rows.squares)[:, None])

        # Δη_m = compliance_m · (v_m · Δw_m + s_m − Δτ)
        self.v = coefficients.slopes[:, regions] * sums / d
        E = coefficients.E + _LEAST_E[np.float64] * coefficients.level
        self.compliance = 1 / (E + weights * rows.sum_by_region(self.v**2))
        self.shares = self.compliance / _total(self.compliance)
        self.v_compliance = self.v * self.compliance[:, regions]

        matrices = np.array([_gram(rows.values * roots) for roots in np.sqrt(self.inverse_D)])
        coupling = (self.shares[:, None, regions] - (regions[:, None] == regions)) * self.v[:, None]
        coupling *= self.v_compliance[..., None]
        matrices[:, :-1, :-1] += coupling
        diagonals_of(matrices)[:, :-1] += (1 + GUARD) / d
        self.factors = Cholesky(matrices)

    def solve(self, r: Floats, s: Floats) -> NewtonStep:
        rows = self.rows
        right_side = (r * self.inverse_D) @ rows.values.T
        right_side[:, :-1] += self.v_compliance * (s - np.vecdot(self.shares, s)[:, None])[:, rows.regions]
        w_and_bias = self.factors.solve(right_side)
        beta = (r - w_and_bias @ rows.values) * self.inverse_D
        beta -= _total(beta) / _total(self.inverse_D) * self.inverse_D  # what rounding left
        pull = rows.sum_by_region(self.v * w_and_bias[:, :-1]) + s
        level = np.vecdot(self.shares, pull)[:, None]
        return NewtonStep(beta, w_and_bias[:, -1:], self.compliance * (pull - level), level)


def _total(values: Floats) -> Floats:
    return np.asarray(np.add.reduce(values, axis=1, keepdims=True))


def _gram(rows: Floats) -> Floats:
    return rows @ rows.T
