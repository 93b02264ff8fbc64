"""What every readout does: turn each fold's model into maps, and the maps into scores of regions."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from ..base.arrays import Floats
from ..fitting.crossval import Validation
from ..fitting.model import Model
from ..settings import ModelSettings
from .ranking import Ranking, rank_maps

_VALUES_AT_ONCE = 2**24


@dataclass(frozen=True)
class Readout(ABC):
    """A new one is a subclass in a file of its own, and a line in `registry.py`."""

    suffix: ClassVar[str]  # after the method's name, in columns and file names
    title: ClassVar[str]
    meaning: ClassVar[str]  # what a region's score says, for the pages
    models: ClassVar[tuple[type[Model], ...]]  # those that it can read
    definition: ClassVar[str | None] = None  # for the methods paragraph, beyond how maps become scores
    citation: ClassVar[str | None] = None
    sparse: ClassVar[bool] = False  # whether regions are selected by weights of their own, which need no map
    signed: ClassVar[bool] = False  # whether a negative value counts against a feature, and is no sign of importance
    in_voxel_study: ClassVar[bool] = True
    needs_targets: ClassVar[bool] = True  # if not, the maps of many permutations are made in one pass

    @classmethod
    def from_settings(cls, settings: ModelSettings) -> Self:
        return cls()

    @abstractmethod
    def maps(self, validation: Validation) -> Floats:
        """(folds, maps, features). Features that a fold's ANOVA dropped are 0."""

    def rank(self, validation: Validation, maps: Floats | None = None) -> Ranking:
        """`maps` are this readout's, if they have been made already."""
        return rank_maps(self.maps(validation) if maps is None else maps, validation.features.regions)

    def rank_each(self, validations: list[Validation]) -> list[Ranking]:
        """For permutations, which share their features."""
        if self.needs_targets or not validations:
            return [self.rank(validation) for validation in validations]
        first, rankings = validations[0], list[Ranking]()
        values_each = len(first.fits) * first.targets.task.n_outputs * first.features.n_features
        step = max(1, _VALUES_AT_ONCE // values_each)
        for start in range(0, len(validations), step):
            some = validations[start : start + step]
            maps = self.maps(replace(first, fits=[fit for own in some for fit in own.fits]))
            rankings += map(self.rank, some, np.split(maps, np.cumsum([len(own.fits) for own in some])))
        return rankings

    def importance(self, maps: Floats) -> Floats:
        """Values that are higher where a feature matters more."""
        return maps if self.signed else np.abs(maps)

    def details(self) -> list[str]:
        """Its parameters, for the methods paragraph."""
        return []
