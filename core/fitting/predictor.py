"""A fold's model with its weights on the features, so that it can predict samples that were in no kernel."""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Floats, Ints
from ..data.feature_groups import FeatureGroups
from ..data.targets import Targets
from .crossval import FoldFit, Pipeline, fit_fold
from .features import Features
from .fold_data import FoldCache
from .folds import Fold


@dataclass(frozen=True)
class Predictor:
    fit: FoldFit
    regions: FeatureGroups  # of the selected features
    baseline: Floats  # (rank, selected features) the training samples' mean, and the confounds' slopes
    weights: Floats  # (k, selected features)

    @classmethod
    def of(cls, fit: FoldFit, features: Features) -> "Predictor":
        """`features` are those that it was fitted on. They are not needed afterwards."""
        used = fit.inputs(features)
        X = used.X.astype(float)
        baseline = fit.residuals.basis.T @ X
        return cls(fit, used.regions, baseline, fit.fitted.weights(X - X.mean(axis=0), used.regions))

    @classmethod
    def train(cls, features: Features, targets: Targets, pipeline: Pipeline) -> "Predictor":
        """On all the samples."""
        everyone = Fold(train=np.arange(features.n_samples), test=np.arange(0))
        return cls.of(fit_fold(FoldCache(features, pipeline.anova), targets, pipeline, everyone), features)

    def decision_function(self, X: Floats, confounds: Floats | None = None, groups: Ints | None = None) -> Floats:
        """(samples, outputs) from (samples, features).

        If it was fitted with confounds, it needs (samples, confounds) too, and each sample's run or subject.
        """
        fit = self.fit
        constant = np.ones((len(X), 1))
        covariates = constant if confounds is None else np.hstack([constant, confounds])
        used = X if fit.selected is None else X[:, fit.selected]
        used = used if fit.fitted.gains is None else used * fit.fitted.gains
        groups = np.arange(len(X)) if groups is None else groups
        extended = fit.residuals.extend(covariates, groups)
        outputs = fit.fitted.decide(used - extended @ self.baseline, self.weights, self.regions)
        return fit.finish(outputs, extended)
