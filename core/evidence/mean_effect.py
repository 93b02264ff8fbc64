"""Which way each region's mean signal goes. A pattern can inform with no mean effect."""

import numpy as np

from ..base.arrays import Floats, divide, first_positions, mean_by, recode, sum_by
from ..data.feature_groups import FeatureGroups
from ..data.targets import Targets

_FEATURES_AT_ONCE = 4096


def mean_effects(X: Floats, regions: FeatureGroups, targets: Targets, are_people: bool = False) -> Floats:
    """Compute each region's Cohen's d of the first class less the second, or r; NaN for more than two classes.

    If the samples `are_people`, each a different one, then groups that hold both classes are sites and not pairs.
    """
    means = np.column_stack([X[:, regions.columns(region)].mean(axis=1, dtype=float) for region in range(len(regions))])
    return _effects(means, targets, are_people)


def feature_effects(X: Floats, targets: Targets, are_people: bool) -> Floats:
    """Compute the same for each column of (samples, features)."""
    blocks = (
        X[:, start : start + _FEATURES_AT_ONCE].astype(float) for start in range(0, X.shape[1], _FEATURES_AT_ONCE)
    )
    return np.concatenate([_effects(block, targets, are_people) for block in blocks])


def _effects(means: Floats, targets: Targets, are_people: bool) -> Floats:
    if len(targets.classes) > 2:
        return np.full(means.shape[1], np.nan)
    if targets.confounds:
        means = _without_confounds(means, targets)
    if not targets.task.categorical:
        return _correlation(means, targets)
    counts = sum_by(targets.groups, targets.coded)
    holds_both = (counts > 0).all(axis=1)
    if holds_both.sum() < max(2, len(counts) / 2):
        return _unpaired_d(means, targets)
    return _d_within_sites(means, targets) if are_people else _paired_d(means, targets, counts)


def _paired_d(means: Floats, targets: Targets, counts: Floats) -> Floats:
    """Compute d over the differences of the groups that hold both classes, given (groups, classes) sample counts."""
    weights = divide(targets.coded, counts[targets.groups]) @ [1, -1]
    differences = sum_by(targets.groups, means * weights[:, None])[(counts > 0).all(axis=1)]
    return divide(differences.mean(axis=0), differences.std(axis=0, ddof=1))


def _without_confounds(means: Floats, targets: Targets) -> Floats:
    """Take the confounds off the means. Their slopes are fitted beside the target, so they take none of its effect."""
    confounds = targets.covariates[:, 1:]
    confounds = divide(confounds - confounds.mean(axis=0), confounds.std(axis=0))
    design, groups = np.hstack([confounds, targets.coded / targets.coded.std()]), targets.groups
    if targets.is_between_groups:  # a slope within people need not be that between them
        by_group = mean_by(groups, design)
        slopes = np.linalg.lstsq(by_group - by_group.mean(axis=0), mean_by(groups, means), rcond=1e-10)[0]
    else:
        slopes = np.linalg.lstsq(design - mean_by(groups, design)[groups], means, rcond=1e-10)[0]
    return np.asarray(means - confounds @ slopes[: confounds.shape[1]])


def _unpaired_d(means: Floats, targets: Targets) -> Floats:
    """Compute d with the pooled SD, over each group's mean of each class."""
    cells = recode(2 * targets.groups + targets.y)
    values, y = mean_by(cells, means), targets.y[first_positions(cells)]
    by_class = mean_by(y, values)
    variance = ((values - by_class[y]) ** 2).sum(axis=0) / max(len(y) - 2, 1)
    return divide(by_class[0] - by_class[1], np.sqrt(variance))


def _d_within_sites(means: Floats, targets: Targets) -> Floats:
    """Compute d with the sites as covariates, and with the SD of people within a site and class.

    Sites' means agree far more closely than people do, so pairing them would make a small effect look huge.
    """
    values = np.column_stack([targets.y == 0, means])
    centred = values - mean_by(targets.groups, values)[targets.groups]
    cells = recode(2 * targets.groups + targets.y)
    variance = ((means - mean_by(cells, means)[cells]) ** 2).sum(axis=0) / max(len(means) - cells.max() - 1, 1)
    indicator, signals = centred[:, 0], centred[:, 1:]
    difference = indicator @ signals / (indicator @ indicator)
    return divide(difference, np.sqrt(variance))


def _correlation(means: Floats, targets: Targets) -> Floats:
    """Compute r between the groups' means, or within groups, as the region test has it."""
    values = np.column_stack([targets.y, means])
    by_group = mean_by(targets.groups, values)
    centred = by_group - by_group.mean(axis=0) if targets.is_between_groups else values - by_group[targets.groups]
    unit = divide(centred, np.linalg.norm(centred, axis=0))
    return np.asarray(unit[:, 0] @ unit[:, 1:])
