"""95% intervals that resample whole groups.

Resampling held-out predictions treats them as independent, but in cross-validation every group also
trains the models that predict the others. In noise each pair of groups then counts twice, which doubles
the variance. Without allowing for that, noise is called above chance several times too often.
"""

import numpy as np
from scipy import special

from regionlens.core.base.arrays import Array, Floats, Ints, first_of, recode
from regionlens.core.data.task import Task

RESAMPLES = 2000
_SHARED_TRAINING = 2  # the variance of a cross-validated score, over what resampling shows
Z = float(special.ndtri(0.975))
_NEARLY_ONE = 1 - 1e-9


def score_interval(y: Array, guess: Array, groups: Ints, task: Task, seed: int = 0) -> tuple[float, float]:
    """Wilson's interval of balanced accuracy, or Fisher's of r. One group gives the whole range.

    It is never narrower than for independent samples, since groups that happen to agree show no doubt.
    """
    weights, reach = _resamples(y, groups, task, seed)
    if not np.isfinite(reach):
        return task.score_range
    score, resampled = task.score(y, guess)[0], task.score(y, guess, weights)
    interval = _wilson if task.categorical else _fisher
    return interval(y, score, resampled, reach)


def _fisher(y: Array, r: float, resampled: Floats, reach: float) -> tuple[float, float]:
    if len(y) <= 3:
        return -1.0, 1.0
    centre = np.arctanh(np.clip(r, -_NEARLY_ONE, _NEARLY_ONE))
    moved = np.arctanh(np.clip(resampled, -_NEARLY_ONE, _NEARLY_ONE))
    half = np.sqrt(_SHARED_TRAINING * max(reach**2 * moved.var(), Z**2 / (len(y) - 3)))
    return float(np.tanh(centre - half)), float(np.tanh(centre + half))


def _wilson(y: Array, score: float, resampled: Floats, reach: float) -> tuple[float, float]:
    sizes, spread = np.bincount(recode(y)), score * (1 - score)
    independent = Z**2 * (1 / sizes).sum() / len(sizes) ** 2
    return wilson(score, max(reach**2 * resampled.var() / spread if spread else 0, independent))


def wilson(score: float, z2_over_n: float) -> tuple[float, float]:
    """With twice the variance, since folds share their training data."""
    k, spread = _SHARED_TRAINING * z2_over_n, score * (1 - score)
    centre, half = (score + k / 2) / (1 + k), np.sqrt(k * spread + k**2 / 4) / (1 + k)
    return float(np.clip(centre - half, 0, score)), float(np.clip(centre + half, score, 1))


def paired_difference(
    y: Array, first: Array, second: Array, groups: Ints, task: Task, seed: int = 0
) -> tuple[float, float, float]:
    """The first model's score less the second's on the same samples, and its interval."""

    def differences(weights: Floats | None = None) -> Floats:
        return task.score(y, first, weights) - task.score(y, second, weights)

    halves = []
    for units in (groups, np.arange(len(y))):  # as above, never narrower than for independent samples
        weights, reach = _resamples(y, units, task, seed)
        halves.append(reach * np.sqrt(_SHARED_TRAINING * differences(weights).var()) if np.isfinite(reach) else np.inf)
    difference, half, most = float(differences()[0]), float(max(halves)), float(np.ptp(task.score_range))
    return difference, max(difference - half, -most), min(difference + half, most)


def _resamples(y: Array, groups: Ints, task: Task, seed: int) -> tuple[Floats, float]:
    """(resamples, samples) how often each sample is drawn, and how many of their SDs a t interval reaches.

    Groups of one class each are drawn within their class.
    """
    rng, groups = np.random.default_rng(seed), recode(groups)
    labels = y[first_of(groups)]
    stratified = task.categorical and (labels[groups] == y).all()
    # Numbered in order of appearance, so that the order in which classes are named has no effect.
    strata = recode(first_of(labels)[recode(labels)]) if stratified else np.zeros(len(labels), int)
    counts = np.empty((RESAMPLES, len(labels)))
    for stratum, size in enumerate(np.bincount(strata)):
        counts[:, strata == stratum] = rng.multinomial(size, np.full(size, 1 / size), RESAMPLES)
    freedom = len(labels) - strata.max() - 1
    reach = np.sqrt(len(labels) / freedom) * special.stdtrit(freedom, 0.975) if freedom else np.inf
    return counts[:, groups], float(reach)
