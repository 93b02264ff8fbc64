"""What is predicted for each sample, and how the samples hang together."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..base.arrays import Array, Floats, Ints, first_of, mean_by, recode
from .task import Task

_ENOUGH_GROUPS = 10  # fewer say too little about a difference between them


@dataclass(frozen=True, eq=False)
class Targets:
    y: Array  # (samples,) class codes that index `classes`, or a continuous target
    classes: tuple[str, ...]  # empty for regression
    groups: Ints  # (samples,) run or subject, from 0
    blocks: Ints  # (samples,) from 0 in order of time; each sample is its own block unless it is a scan
    timed: bool = False  # whether blocks follow each other in time
    confounds: dict[str, Floats] = field(default_factory=dict)
    trials: bool = False  # whether samples are betas of single events, from models that knew the other events' classes
    twins: tuple[tuple[int, int], ...] = ()  # samples of one person in two groups: neither trains to predict the other

    @cached_property
    def task(self) -> Task:
        return Task.of(self.classes)

    @property
    def n_groups(self) -> int:
        return int(self.groups.max()) + 1

    @cached_property
    def between(self) -> bool:
        """Whether groups are what is compared: the target is constant within them, or varies mostly between them."""
        groups = recode(self.groups)
        n_groups = groups.max() + 1
        if (self.y == self.y[first_of(groups)][groups]).all():
            return True
        if self.task.categorical or self.timed or n_groups < _ENOUGH_GROUPS:
            return False
        deviations = self.y - mean_by(groups, self.y)[groups]
        variance_within = (deviations**2).sum() / (len(groups) - n_groups)
        return bool(variance_within < self.y.var(ddof=1) / 2)

    @property
    def units(self) -> Ints:
        """What may be exchanged under the null: whole groups between subjects, else blocks."""
        return self.groups if self.between else self.blocks

    @property
    def coded(self) -> Floats:
        """(samples, classes) indicators, or the continuous target as one column."""
        return self.task.code(self.y)

    @property
    def covariates(self) -> Floats:
        """(samples, 1 + confounds): a constant, then the confounds."""
        return np.column_stack([np.ones(len(self.y)), *self.confounds.values()])

    def take(self, rows: Ints) -> "Targets":
        confounds = {name: values[rows] for name, values in self.confounds.items()}
        groups, blocks = recode(self.groups[rows]), recode(self.blocks[rows])
        place = {row: number for number, row in enumerate(rows.tolist())} if self.twins else {}
        twins = tuple((place[a], place[b]) for a, b in self.twins if a in place and b in place)
        return Targets(self.y[rows], self.classes, groups, blocks, self.timed, confounds, self.trials, twins)
