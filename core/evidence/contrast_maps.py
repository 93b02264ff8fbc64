"""A contrast as one map for each independent unit, so that it can be set against another contrast.

Within runs or subjects, a unit's map is its own estimate of the effect, and its covariates are the same estimate made
of the confounds. Between subjects, the map is the person's image. Either way, a map is `target` times the effect, plus
something of the covariates, plus noise.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg

from ..base.arrays import Floats, Ints, divide, mean_by, positions_by_code
from ..data.targets import Targets
from .contrasts import project_out

MIN_UNITS = 5  # beyond those that the covariates use up
N_COVARIATE_FITS = 3  # the test of a shared pattern fits them in so many parts of the units


@dataclass(frozen=True)
class ContrastMaps:
    """The maps of one contrast. k classes have k − 1 maps for each unit; of two, it is the first less the second."""

    maps: Floats  # (units, contrasts, features)
    groups: Ints  # (units,) each one's group in its data set
    target: (
        Floats  # (units,) 1 within groups; between subjects the number, or 1 for the first class and 0 for the second
    )
    covariates: Floats  # (units, covariates), between subjects with a constant
    is_between: bool = False

    @classmethod
    def of(cls, X: Floats, targets: Targets, per_sd: bool = False) -> Self:
        """Make them from (samples, features). A group that lacks a class has no map.

        With `per_sd`, the effect is that of one SD of the target, and not of one unit.
        """
        targets = targets.with_sites_as_confounds()
        groups, coded = targets.groups, _coded_contrasts(targets)
        if per_sd:
            coded = coded / coded.std()
        if targets.is_between_groups:
            maps, target, covariates = (mean_by(groups, values) for values in (X, coded, targets.covariates))
            return cls(maps[:, None].astype(np.float32), np.arange(len(maps)), target[:, 0], covariates, True)

        coded, confounds = coded - mean_by(groups, coded)[groups], targets.covariates[:, 1:]
        rows_of = positions_by_code(groups)
        whole = [
            group for group, rows in enumerate(rows_of) if np.linalg.matrix_rank(coded[rows], 1e-8) == coded.shape[1]
        ]

        def estimates(values: Floats) -> Floats:
            by_group = [np.linalg.pinv(coded[rows_of[group]]) @ values[rows_of[group]] for group in whole]
            return np.array(by_group).reshape(len(whole), coded.shape[1], values.shape[1])

        standardised = divide(confounds - confounds.mean(axis=0), confounds.std(axis=0))
        covariates = estimates(standardised).reshape(len(whole), coded.shape[1] * confounds.shape[1]).round(8)
        return cls(estimates(X).astype(np.float32), np.array(whole, int), np.ones(len(whole)), covariates)

    def __len__(self) -> int:
        return len(self.groups)

    def take(self, units: Ints) -> Self:
        """Keep some of the units."""
        return type(self)(
            self.maps[units], self.groups[units], self.target[units], self.covariates[units], self.is_between
        )

    @property
    def obstacle(self) -> str | None:
        """Say why no other contrast can be set against this one, if so."""
        if len(self) < MIN_UNITS:
            return f"That needs {MIN_UNITS} runs or subjects with every class of a contrast, and there are {len(self)}."
        if self.n_free < MIN_UNITS or not self.weights.any():
            return f"{len(self)} runs or subjects are too few for that, in this design and with these confounds."
        return None

    @property
    def n_covariates(self) -> int:
        return int(self._basis.shape[1])

    @property
    def n_free(self) -> int:
        """The number of units that the covariates' fits leave."""
        return len(self) - N_COVARIATE_FITS * self.n_covariates

    @cached_property
    def weights(self) -> Floats:
        """The (units,) target, free of the covariates and with an RMS of 1; or 0 if nothing of it is left."""
        weights = project_out(self.target[:, None], self._basis)[:, 0]
        size = np.sqrt(np.square(weights).mean())
        return weights / size if size > 1e-8 * np.abs(self.target).max() else 0 * weights

    def without_covariates(self, columns: slice) -> Floats:
        """Take the covariates off some features' maps, and lay a unit's maps side by side, as (units, values)."""
        return project_out(self.maps[:, :, columns].reshape(len(self), -1).astype(float), self._basis)

    @cached_property
    def _basis(self) -> Floats:
        if not self.covariates.size:
            return self.covariates
        return np.asarray(linalg.orth(divide(self.covariates, np.abs(self.covariates).max(axis=0)), rcond=1e-8))


def _coded_contrasts(targets: Targets) -> Floats:
    """Code the target as (samples, contrasts), so that a slope is a difference between classes, or a number's slope."""
    if len(targets.classes) > 2:
        return np.asarray(targets.coded @ linalg.helmert(len(targets.classes)).T)
    return targets.coded[:, :1]
