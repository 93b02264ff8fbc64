"""95% intervals that resample whole groups.

Resampling held-out predictions treats them as independent, but in cross-validation every group also
trains the models that predict the others. In noise each pair of groups then counts twice, which doubles
the variance. Without allowing for that, noise is called above chance several times too often.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import special

from ..base.arrays import Array, Floats, Ints, first_of, recode, split_by
from ..data.task import Task

RESAMPLES = 2000
_WEIGHTS_AT_ONCE = 2**22
_MANY_GROUPS = 2000  # from here on, counting draws is quicker than drawing counts
_SHARED_TRAINING = 2  # the variance of a cross-validated score, over what resampling shows
Z = float(special.ndtri(0.975))
_NEARLY_ONE = 1 - 1e-9


def score_interval(y: Array, guess: Array, groups: Ints, task: Task, seed: int = 0) -> tuple[float, float]:
    """Wilson's interval of balanced accuracy, or Fisher's of r. One group gives the whole range.

    It is never narrower than for independent samples, since groups that happen to agree show no doubt.
    """
    resampled, reach = _resampled(partial(task.score, y, guess), y, groups, task, seed)
    if not np.isfinite(reach):
        return task.score_range
    interval = _wilson if task.categorical else _fisher
    return interval(y, task.score(y, guess)[0], resampled, reach)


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

    halves = [Z**2 / (len(y) + Z**2) if task.categorical else 0.0]  # Wilson's limit, if they never disagreed
    for units in (groups, np.arange(len(y))):  # as above, never narrower than for independent samples
        resampled, reach = _resampled(differences, y, units, task, seed)
        halves.append(reach * np.sqrt(_SHARED_TRAINING * resampled.var()) if np.isfinite(reach) else np.inf)
    difference, half, most = float(differences()[0]), float(max(halves)), float(np.ptp(task.score_range))
    return difference, max(difference - half, -most), min(difference + half, most)


def _resampled(
    statistic: Callable[[Floats], Floats], y: Array, groups: Ints, task: Task, seed: int
) -> tuple[Floats, float]:
    """The statistic in each resample, and how many of their SDs a t interval reaches.

    It is given (resamples, samples) how often each sample is drawn. Groups of one class are drawn within their class.
    """
    rng, groups = np.random.default_rng(seed), recode(groups)
    labels = y[first_of(groups)]
    stratified = task.categorical and (labels[groups] == y).all()
    # Numbered in order of appearance, so that the order in which classes are named has no effect.
    strata = recode(first_of(labels)[recode(labels)]) if stratified else np.zeros(len(labels), int)
    members, at_once, values = split_by(strata), max(1, _WEIGHTS_AT_ONCE // len(y)), []
    for count in np.diff([*range(0, RESAMPLES, at_once), RESAMPLES]):
        counts = np.empty((count, len(labels)))
        for own in members:
            counts[:, own] = _draw_counts(rng, len(own), count)
        values.append(statistic(counts.take(groups, axis=1)))
    freedom = len(labels) - strata.max() - 1
    reach = np.sqrt(len(labels) / freedom) * special.stdtrit(freedom, 0.975) if freedom else np.inf
    return np.concatenate(values), float(reach)


def _draw_counts(rng: np.random.Generator, size: int, count: int) -> Ints:
    """(count, size) how often each of `size` groups comes up in as many draws."""
    if size < _MANY_GROUPS:
        return rng.multinomial(size, np.full(size, 1 / size), count)
    return np.array([np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(count)])
