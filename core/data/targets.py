"""What is predicted for each sample, and which samples depend on each other."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..base.arrays import Array, Bools, Floats, Ints, first_positions, mean_by, recode
from .tangent import Covariances
from .task import Task

_MIN_GROUPS_TO_COMPARE = 10  # with fewer, the variance between groups is too uncertain to go by


@dataclass(frozen=True, eq=False)
class Sites:
    """The sites over which the samples are harmonised."""

    column: str
    names: tuple[str, ...]
    codes: Ints  # (samples,) positions in `names`

    @property
    def indicators(self) -> dict[str, Floats]:
        """Code the sites as a confound's categories are coded."""
        return {f"{self.column}={name}": np.equal(self.codes, code) * 1.0 for code, name in enumerate(self.names)}


@dataclass(frozen=True, eq=False)
class Targets:
    """Each sample's target, group, block and confounds: all that an analysis knows of it besides its features."""

    y: Array  # (samples,) class codes that index `classes`, or a continuous target; see `is_known`
    classes: tuple[str, ...]  # empty for regression
    groups: Ints  # (samples,) run or subject, from 0
    blocks: Ints  # (samples,) from 0 in order of time; a sample, a stretch of scans, or a person's runs in a site
    timed: bool = False  # whether blocks follow each other in time
    confounds: dict[str, Floats] = field(default_factory=dict)
    trials: bool = False  # whether samples are betas of single events, from models that knew the other events' classes
    # Rows of one person that lie in two groups. Neither is trained on while the other is held out.
    same_person_pairs: tuple[tuple[int, int], ...] = ()
    sites: Sites | None = None
    has_one_slope: bool = False  # whether a confound's slope is the same within groups and between them
    covariances: Covariances | None = None  # from which each fold makes its own tangent embedding

    @property
    def folds_share_features(self) -> bool:
        """Whether all folds see the same features, since none learns a harmonisation or an embedding of its own."""
        return self.sites is None and self.covariances is None

    @cached_property
    def task(self) -> Task:
        return Task.of(self.classes)

    @property
    def n_groups(self) -> int:
        return int(self.groups.max()) + 1

    @property
    def is_known(self) -> Bools:
        """Mark the samples that have a target. Those that are only to be predicted have the class −1, or NaN."""
        return self.y >= 0 if self.classes else ~np.isnan(self.y)

    @cached_property
    def is_between_groups(self) -> bool:
        """Tell whether groups are what is compared: the target is constant in each, or varies mostly between them."""
        groups = recode(self.groups)
        n_groups = groups.max() + 1
        first_in_group = self.y[first_positions(groups)]
        if (self.y == first_in_group[groups]).all():
            return True
        if self.task.categorical or self.timed or n_groups < _MIN_GROUPS_TO_COMPARE:
            return False
        deviations = self.y - mean_by(groups, self.y)[groups]
        variance_within = (deviations**2).sum() / (len(groups) - n_groups)
        return bool(variance_within < self.y.var(ddof=1) / 2)

    @property
    def units(self) -> Ints:
        """Number what may be exchanged under the null, as (samples,): whole groups between subjects, else blocks."""
        return self.groups if self.is_between_groups else self.blocks

    @property
    def coded(self) -> Floats:
        """Code the target as (samples, classes) indicators, or a continuous target as one column."""
        return self.task.code(self.y)

    @property
    def covariates(self) -> Floats:
        """Stack a constant and the confounds, as (samples, 1 + confounds)."""
        return np.column_stack([np.ones(len(self.y)), *self.confounds.values()])

    def with_sites_as_confounds(self) -> "Targets":
        """Turn any sites into confounds. Tests allow for them so, since they have no folds to harmonise in."""
        if self.sites is None:
            return self
        return replace(self, confounds=self.confounds | self.sites.indicators, sites=None)

    def take(self, rows: Ints) -> "Targets":
        """Select some samples, and number their groups and blocks from 0 again."""
        pairs = self.same_person_pairs
        new_row = {row: number for number, row in enumerate(rows.tolist())} if pairs else {}
        kept_pairs = [(first, second) for first, second in pairs if first in new_row and second in new_row]
        return replace(
            self,
            y=self.y[rows],
            groups=recode(self.groups[rows]),
            blocks=recode(self.blocks[rows]),
            confounds={name: values[rows] for name, values in self.confounds.items()},
            same_person_pairs=tuple((new_row[first], new_row[second]) for first, second in kept_pairs),
            sites=self.sites and replace(self.sites, codes=self.sites.codes[rows]),
            covariances=self.covariances and self.covariances.take(rows),
        )
