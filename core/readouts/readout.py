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
    """A way to read fitted models. A new one is a subclass in a file of its own, and a line in `registry.py`."""

    suffix: ClassVar[str]  # after the method's name, in columns and file names
    title: ClassVar[str]
    meaning: ClassVar[str]  # what a region's score says; {feature} and {features} stand for the space's nouns
    models: ClassVar[tuple[type[Model], ...]]  # those that it can read
    definition: ClassVar[str | None] = None  # for the methods paragraph, beyond how maps become scores
    citation: ClassVar[str | None] = None
    sparse: ClassVar[bool] = False  # whether regions are selected by weights of their own, which need no map
    signed: ClassVar[bool] = False  # whether a negative value counts against a feature, and is no sign of importance
    in_voxel_study: ClassVar[bool] = True
    needs_targets: ClassVar[bool] = True  # if not, the maps of many permutations are made in one pass

    @classmethod
    def from_settings(cls, settings: ModelSettings) -> Self:
        """Build the readout with the parameters that the settings give it."""
        return cls()

    def can_read(self, validation: Validation) -> bool:
        """Say whether these fits have what it needs, where their kind of model alone does not tell."""
        return True

    @abstractmethod
    def maps(self, validation: Validation) -> Floats:
        """Compute the (folds, maps, features) maps of fits that saw the same features. What ANOVA dropped is 0."""

    def fold_maps(self, validation: Validation) -> Floats:
        """Compute the `maps` of any validation, whose folds may each have features of their own."""
        first, *others = map(self.maps, validation.by_features())
        return np.concatenate([first, *others]) if others else first

    def rank(self, validation: Validation, maps: Floats | None = None) -> Ranking:
        """Score the regions. Pass this readout's `maps` if they have been made already."""
        return rank_maps(self.fold_maps(validation) if maps is None else maps, validation.features.regions)

    def rank_each(self, validations: list[Validation]) -> list[Ranking]:
        """Score the regions for each permutation. They share their features, so one pass may map several."""
        if self.needs_targets or not validations or not validations[0].targets.folds_share_features:
            return [self.rank(validation) for validation in validations]
        first = validations[0]
        values_each = len(first.fits) * first.targets.task.n_outputs * first.features.n_features
        batch_size = max(1, _VALUES_AT_ONCE // values_each)
        rankings: list[Ranking] = []
        for start in range(0, len(validations), batch_size):
            batch = validations[start : start + batch_size]
            all_fits = [fit for validation in batch for fit in validation.fits]
            all_maps = self.maps(replace(first, fits=all_fits))
            ends = np.cumsum([len(validation.fits) for validation in batch])
            for validation, maps in zip(batch, np.split(all_maps, ends[:-1]), strict=True):
                rankings.append(self.rank(validation, maps))
        return rankings

    def importance(self, maps: Floats) -> Floats:
        """Turn maps into values that are higher where a feature matters more."""
        return maps if self.signed else np.abs(maps)

    def details(self) -> list[str]:
        """Describe its parameters, for the methods paragraph."""
        return []
