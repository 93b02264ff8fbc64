"""Centring and the removal of confounds, learned from a fold's training samples alone."""

from dataclasses import dataclass

import numpy as np

from regionlens.core.base.arrays import Floats, Ints, divide
from regionlens.core.base.errors import InputError


@dataclass(frozen=True)
class Residuals:
    """The map P = I − extended · basisᵀ, which takes from every sample the fit made on the training samples.

    With no confounds the fit is the training mean.
    """

    extended: Floats  # (samples, rank) the covariates, orthonormal over the training samples
    basis: Floats  # the same, with 0 for all other samples
    training_means: Floats  # (covariates,)
    whitening: Floats  # (covariates, rank − 1) from centred covariates to the columns after the constant

    @classmethod
    def fit(cls, covariates: Floats, train: Ints) -> "Residuals":
        means = covariates[train].mean(axis=0)
        centred = covariates - means
        spreads = centred[train].std(axis=0) * (np.ptp(covariates[train], axis=0) > 0)
        scaled = divide(centred, spreads)
        _, strengths, axes = np.linalg.svd(scaled[train], full_matrices=False)
        kept = strengths > 1e-8 * len(train) ** 0.5
        constant = np.full(len(covariates), len(train) ** -0.5)
        extended = np.column_stack([constant, scaled @ axes[kept].T / strengths[kept]])
        if extended.shape[1] >= len(train):
            raise InputError(
                f"The confounds take {extended.shape[1] - 1} columns, which leaves nothing of {len(train)} "
                "training samples. Use fewer ⟦confounds⟧."
            )
        basis = np.zeros_like(extended)
        basis[train] = extended[train]
        return cls(extended, basis, means, divide(axes[kept].T / strengths[kept], spreads[:, None]))

    def apply(self, values: Floats) -> Floats:
        """P · values, for (samples, k)."""
        return values - self.extended @ (self.basis.T @ values)

    def transposed(self, values: Floats) -> Floats:
        """Pᵀ · values, for (…, samples, k)."""
        return values - self.basis @ (self.extended.T @ values)

    def extend(self, covariates: Floats) -> Floats:
        """The rows of `extended` that new samples with these covariates would have."""
        constant = np.full(len(covariates), self.extended[0, 0])
        return np.column_stack([constant, (covariates - self.training_means) @ self.whitening])
