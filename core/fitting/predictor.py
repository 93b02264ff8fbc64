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
    """A fitted fold that no longer needs the features that it was trained on."""

    fit: FoldFit
    regions: FeatureGroups  # of the selected features
    baseline: Floats  # (rank, selected features) the training samples' mean, and the confounds' slopes
    weights: Floats  # (k, selected features)

    @classmethod
    def of(cls, fit: FoldFit, features: Features) -> "Predictor":
        """Work out a fold's weights from the features that it was fitted on."""
        inputs = fit.inputs(features)
        X = inputs.X.astype(float)
        baseline = fit.residuals.basis.T @ X
        return cls(fit, inputs.regions, baseline, fit.fitted.weights(X - X.mean(axis=0), inputs.regions))

    @classmethod
    def train(cls, features: Features, targets: Targets, pipeline: Pipeline) -> "Predictor":
        """Fit the pipeline on all the samples."""
        fold = Fold(train=np.arange(features.n_samples), test=np.arange(0))
        return cls.of(fit_fold(FoldCache(features, pipeline.anova), targets, pipeline, fold), features)

    def decision_function(self, X: Floats, confounds: Floats | None = None, groups: Ints | None = None) -> Floats:
        """Compute (samples, outputs) decision values for new (samples, features).

        If it was fitted with confounds, it needs (samples, confounds) too, and each sample's run or subject.
        """
        fit = self.fit
        constant = np.ones((len(X), 1))
        covariates = constant if confounds is None else np.hstack([constant, confounds])
        inputs = X[:, fit.columns]
        if fit.fitted.gains is not None:
            inputs = inputs * fit.fitted.gains
        groups = np.arange(len(X)) if groups is None else groups
        extended = fit.residuals.extend(covariates, groups)
        outputs = fit.fitted.decide(inputs - extended @ self.baseline, self.weights, self.regions)
        return fit.to_decisions(outputs, extended)
