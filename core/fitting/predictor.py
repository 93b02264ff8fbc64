"""A fitted fold without its training samples, for predicting new ones. `Cleaner` comes first, for all models."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ..base.arrays import Floats, Ints
from ..data.feature_groups import FeatureGroups
from ..data.targets import Targets
from ..data.task import predicted_classes
from .calibration import Calibration, calibrate, held_out_values
from .combat import Combat
from .crossval import FoldFit, Pipeline, Validation, fit_fold
from .features import Features
from .fold_data import FoldCache
from .folds import Fold
from .learned_features import embedded_features, fold_features
from .residuals import Residuals, with_group_means
from .rule import FeatureRule


class Cleaned(NamedTuple):
    """Samples as a model takes them."""

    X: Floats  # (samples, features), harmonised, and less the training mean and the confounds
    confound_terms: Floats  # (samples, rank), as in `Residuals.extended`


@dataclass(frozen=True)
class Cleaner:
    """What a fold does to the features before any model sees them."""

    combat: Combat | None
    terms: Floats  # as in `Residuals`
    baseline: Floats  # (rank, features) the training samples' mean, and the confounds' slopes
    reference: Floats | None = None  # of a tangent embedding, at which samples must be given to `clean`

    @classmethod
    def fit(cls, features: Features, targets: Targets, train: Ints) -> tuple[Self, Features]:
        """Learn it from the training samples. Also return all samples' features, before the confounds go."""
        combat, features = None, embedded_features(features, targets, train)
        if targets.sites is not None:
            combat = Combat.fit(features, targets, train)
            X = combat.apply(features.X, targets.covariates[:, 1:], targets.sites.codes)
            features = Features(X, features.regions, features.workers)
        residuals = Residuals.fit(targets, train)
        of_centred = np.hstack([residuals.basis.T @ block for _, block in features.blocks()])
        of_means = np.outer(residuals.basis.sum(axis=0), features.means)
        reference = targets.covariances.learned_from(train).reference if targets.covariances else None
        return cls(combat, residuals.terms, of_centred + of_means, reference), features

    def clean(self, X: Floats, covariates: Floats, groups: Ints, sites: Ints) -> Cleaned:
        """Clean new (samples, features). `covariates` are as in `Targets`, and `sites` has −1 for an unknown one."""
        if self.combat is not None:
            X = self.combat.apply(X, covariates[:, 1:], sites)
        confound_terms = with_group_means(covariates, groups) @ self.terms
        return Cleaned(X - confound_terms @ self.baseline, confound_terms)


class Decided(NamedTuple):
    """A model's answer for some samples."""

    decisions: Floats  # (samples, outputs)
    contributions: Floats  # (samples, regions); with over two classes, to the predicted one's decision value


@dataclass(frozen=True)
class Predictor:
    """One fitted model. The fields that it shares with `FoldFit` mean the same."""

    rule: FeatureRule  # on all features, with no weight on those that ANOVA dropped
    selected: Ints | None
    offset: Floats
    gain: float
    confound_slopes: Floats | None
    parameter: float | None
    solver_report: dict[str, float]
    calibration: Calibration | None = None
    expected: Floats | None = None  # (columns of `Task.design`, outputs) the mean decision values of held-out samples

    @classmethod
    def of(cls, fit: FoldFit, features: Features) -> Self:
        """Work out a fold's weights from the features that it was fitted on, which are harmonised if it was."""
        rule = fit.fitted.rule(features if fit.selected is None else features.subset(fit.selected))
        weights = np.zeros((len(rule.weights), features.n_features), np.float32)
        weights[:, fit.columns] = rule.weights
        report = {name: float(value) for name, value in fit.fitted.solver_report.items()}
        rule = replace(rule, weights=weights)
        return cls(rule, fit.selected, fit.offset, fit.gain, fit.confound_slopes, fit.model.parameter, report)

    @classmethod
    def train(cls, features: Features, targets: Targets, pipeline: Pipeline, train: Ints) -> Self:
        """Fit the pipeline on these samples, with no calibration."""
        return cls.of(*_fit_on(features, targets, pipeline, train))

    @classmethod
    def after(cls, validation: Validation, targets: Targets, train: Ints) -> Self:
        """Fit a cross-validated pipeline once more, on these samples of the final `targets`, and calibrate it."""
        fit, features = _fit_on(validation.features, targets, validation.pipeline, train)
        samples, decisions = held_out_values(fit, validation)
        expected = np.linalg.lstsq(targets.task.design(targets.y[samples]), decisions)[0]
        return replace(cls.of(fit, features), calibration=calibrate(fit, validation), expected=expected)

    def decide(self, cleaned: Cleaned, regions: FeatureGroups) -> Decided:
        """Compute the decision values of new samples, and what each region adds to them."""
        X = cleaned.X
        if self.selected is not None:  # dropped features must not count towards a region's length
            X = X * np.isin(np.arange(X.shape[1]), self.selected)
        sums = self.rule.regional_sums(X, regions)
        decisions = self.rule.outputs(sums) * self.gain + self.offset
        if self.confound_slopes is not None:
            decisions -= cleaned.confound_terms @ self.confound_slopes

        explained = predicted_classes(decisions) if decisions.shape[1] > 1 else np.zeros(len(X), int)
        return Decided(decisions, self.gain * self.rule.contributions(sums, explained))


def _fit_on(features: Features, targets: Targets, pipeline: Pipeline, train: Ints) -> tuple[FoldFit, Features]:
    """Fit the pipeline with nothing held out. Also return the features as that fit saw them."""
    cache = FoldCache(features, pipeline.anova)
    fit = fit_fold(cache, targets, pipeline, Fold(train, test=np.arange(0)))
    return fit, fold_features(features, targets, train)
