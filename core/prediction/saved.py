"""A model that needs no training data: all methods of an analysis, fitted on all its samples."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..base.arrays import Ints
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..data.dataset import Dataset
from ..data.feature_groups import FeatureGroups
from ..data.sampling.sites import final_targets, training_sites
from ..data.spaces.modalities import spaces_by_modality
from ..data.spaces.space import Space
from ..data.task import Task
from ..fitting.crossval import Pipeline, Validation, cross_validate
from ..fitting.features import Features
from ..fitting.folds import make_folds
from ..fitting.predictor import Cleaner, Predictor
from ..methods import Method, choose_methods
from ..settings import ModelSettings
from ..statistics.own_score import region_features
from .card import ModelCard
from .norms import Norms


@dataclass(frozen=True)
class FinalFit:
    """All that was learned from one set of training samples."""

    cleaner: Cleaner
    norms: Norms
    predictors: dict[str, Predictor]  # by method
    own_predictors: list[Predictor]  # the first method on each named region alone, if own scores were asked for

    @classmethod
    def of(cls, dataset: Dataset, train: Ints, predictors: dict[str, Predictor], own: Pipeline | None) -> Self:
        """Add to the methods' predictors what they share, and fit any pipeline for `own` scores."""
        targets, regions = final_targets(dataset), dataset.regions
        cleaner, harmonised = Cleaner.fit(Features(dataset.X, regions), targets, train)
        own_predictors = []
        if own is not None:
            as_they_are = replace(targets, sites=None, covariances=None)
            for position in regions.named:
                features = region_features(harmonised.X, regions, position)
                own_predictors.append(Predictor.train(features, as_they_are, own, train))
        sites = np.array(training_sites(dataset) or [""] * len(dataset.X))
        return cls(cleaner, Norms.fit(harmonised, targets, train, sites), predictors, own_predictors)


@dataclass(frozen=True)
class SavedModel:
    """A final fit, with its card and the features that it takes."""

    card: ModelCard
    space: Space
    regions: FeatureGroups
    fit: FinalFit

    @property
    def spaces(self) -> dict[str, Space]:
        return spaces_by_modality(self.space, self.regions)

    @property
    def task(self) -> Task:
        return Task.of(tuple(self.card.classes))


def own_score_pipeline(methods: list[Method], settings: ModelSettings) -> Pipeline | None:
    """Return the pipeline that scores each region alone, if that was asked for and can be saved."""
    return methods[0].pipeline if settings.own_scores and methods[0].model.can_be_saved else None


@dataclass(frozen=True)
class Refitter:
    """An analysis's own data, read again, on which its methods can be fitted without some samples."""

    dataset: Dataset
    settings: ModelSettings
    workers: Workers = SERIAL

    def fit(self, train: Ints | None = None, progress: Progress = SILENT) -> FinalFit:
        """Fit every method on these samples, or on all."""
        train = np.arange(len(self.dataset.X)) if train is None else train
        progress(0, "Fitting the model again")
        predictors = {
            name: Predictor.after(validation, final_targets(self.dataset), train)
            for name, validation in self._validations.items()
        }
        return FinalFit.of(self.dataset, train, predictors, own_score_pipeline(self._methods, self.settings))

    def fit_each(self, trains: list[Ints]) -> Generator[FinalFit, None, None]:
        """Fit every method on each of these sets of samples, several at a time."""
        workers = self.workers.within_memory(max(each.fold_bytes for each in self._validations.values()))
        yield from workers.map_shared(Refitter.fit, self, trains, brief=True)

    @cached_property
    def _methods(self) -> list[Method]:
        return choose_methods(self.settings, self.dataset.targets.task, self.dataset.has_atlas)

    @cached_property
    def _validations(self) -> dict[str, Validation]:
        """Cross-validate each method, for the held-out values that calibrate it."""
        dataset, targets = self.dataset, self.dataset.targets
        folds = make_folds(targets, self.settings.cv, self.settings.seed)
        features = Features(dataset.X, dataset.regions, self.workers)
        return {
            method.name: cross_validate(features, targets, method.pipeline, folds, self.workers)
            for method in self._methods
        }
