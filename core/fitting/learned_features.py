"""What a fold learns across people before any model is fitted: a tangent embedding, and then the sites' effects.

Inner folds harmonise afresh. They keep the embedding of their outer fold, which never saw that fold's held-out people.
"""

from ..base.arrays import Ints
from ..data.targets import Targets
from .combat import Combat
from .features import Features


def embedded_features(features: Features, targets: Targets, train: Ints) -> Features:
    """Embed all samples' covariances at the mean of these training samples'. Without any, nothing changes."""
    if targets.covariances is None:
        return features
    connections, regions = targets.covariances.learned_from(train).values, features.regions
    assert regions.origins is not None
    return Features(connections.take(regions.origins, axis=1), regions, features.workers)


def harmonised_features(features: Features, targets: Targets, train: Ints) -> Features:
    """Harmonise all samples by what these training samples show of their sites. Without sites, nothing changes."""
    if targets.sites is None:
        return features
    combat = Combat.fit(features, targets, train)
    X = combat.apply(features.X, targets.covariates[:, 1:], targets.sites.codes)
    return Features(X, features.regions, features.workers)


def fold_features(features: Features, targets: Targets, train: Ints) -> Features:
    """Give the features as the outer fold with these training samples has them."""
    return harmonised_features(embedded_features(features, targets, train), targets, train)
