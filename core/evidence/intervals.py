"""95% intervals that resample whole groups.

Resampling held-out predictions treats them as independent, but in cross-validation every group also
trains the models that predict the others. In noise each pair of groups then counts twice, which doubles
the variance. Without allowing for that, noise is called above chance several times too often.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from scipy import special

from ..base.arrays import Array, Floats, Ints, first_positions, positions_by_code, recode
from ..data.task import Task

RESAMPLES = 2000
_WEIGHTS_AT_ONCE = 2**22
_MANY_GROUPS = 2000  # from here on, counting draws is quicker than drawing counts
_SHARED_TRAINING = 2  # the variance of a cross-validated score, over what resampling shows
Z_975 = float(special.ndtri(0.975))  # the normal quantile of a 95% interval
_NEARLY_ONE = 1 - 1e-9


def score_interval(y: Array, guess: Array, groups: Ints, task: Task, seed: int = 0) -> tuple[float, float]:
    """Compute Wilson's interval of balanced accuracy, or Fisher's of r. One group gives the whole range.

    It is never narrower than for independent samples, since groups that happen to agree show no doubt.
    """
    resampled, multiplier = _bootstrap(partial(task.score, y, guess), y, groups, task, seed)
    if not np.isfinite(multiplier):
        return task.score_range
    interval = _accuracy_interval if task.categorical else _correlation_interval
    return interval(y, task.score(y, guess)[0], resampled, multiplier)


def _correlation_interval(y: Array, r: float, resampled: Floats, multiplier: float) -> tuple[float, float]:
    """Compute Fisher's interval of r, from its values in the resamples."""
    if len(y) <= 3:
        return -1.0, 1.0
    centre = np.arctanh(np.clip(r, -_NEARLY_ONE, _NEARLY_ONE))
    resampled_z = np.arctanh(np.clip(resampled, -_NEARLY_ONE, _NEARLY_ONE))
    half_width = np.sqrt(_SHARED_TRAINING * max(multiplier**2 * resampled_z.var(), Z_975**2 / (len(y) - 3)))
    return float(np.tanh(centre - half_width)), float(np.tanh(centre + half_width))


def _accuracy_interval(y: Array, score: float, resampled: Floats, multiplier: float) -> tuple[float, float]:
    """Compute Wilson's interval of balanced accuracy, for as many independent samples as the resamples imply."""
    class_sizes, binomial_variance = np.bincount(recode(y)), score * (1 - score)
    if_independent = Z_975**2 * (1 / class_sizes).sum() / len(class_sizes) ** 2
    by_resampling = multiplier**2 * resampled.var() / binomial_variance if binomial_variance else 0
    return wilson_interval(score, max(by_resampling, if_independent))


def wilson_interval(score: float, z2_over_n: float, shares_training: bool = True) -> tuple[float, float]:
    """Compute Wilson's interval of a share from z² / n, with twice the variance if folds share training data."""
    k = _SHARED_TRAINING * z2_over_n if shares_training else z2_over_n
    binomial_variance = score * (1 - score)
    centre = (score + k / 2) / (1 + k)
    half_width = np.sqrt(k * binomial_variance + k**2 / 4) / (1 + k)
    return float(np.clip(centre - half_width, 0, score)), float(np.clip(centre + half_width, score, 1))


class PairedDifference(NamedTuple):
    """A difference between two scores, with its 95% interval."""

    difference: float
    low: float
    high: float


def paired_difference(
    y: Array, first: Array, second: Array, groups: Ints, task: Task, seed: int = 0
) -> PairedDifference:
    """Subtract the second model's score from the first's on the same samples, and find the interval."""

    return paired_differences(y, first, [second], groups, task, seed)[0]


def paired_differences(
    y: Array, first: Array, others: Sequence[Array], groups: Ints, task: Task, seed: int = 0
) -> list[PairedDifference]:
    """Do that for each of several other models, in the same resamples."""

    def differences(weights: Floats | None = None) -> Floats:
        return task.score(y, first, weights)[:, None] - task.scores(y, np.column_stack(others), weights)

    # Wilson's limit, if they never disagreed
    half_widths = np.full(len(others), Z_975**2 / (len(y) + Z_975**2) if task.categorical else 0.0)
    for units in (groups, np.arange(len(y))):  # as above, never narrower than for independent samples
        resampled, multiplier = _bootstrap(differences, y, units, task, seed)
        spread = multiplier * np.sqrt(_SHARED_TRAINING * resampled.var(axis=0)) if np.isfinite(multiplier) else np.inf
        half_widths = np.maximum(half_widths, spread)

    limit = float(np.ptp(task.score_range))
    return [
        PairedDifference(difference, max(difference - half_width, -limit), min(difference + half_width, limit))
        for difference, half_width in zip(differences()[0].tolist(), half_widths.tolist(), strict=True)
    ]


def _bootstrap(
    statistic: Callable[[Floats], Floats], y: Array, groups: Ints, task: Task, seed: int
) -> tuple[Floats, float]:
    """Resample whole groups. Return the statistic in each resample, and how many of their SDs a t interval reaches.

    `statistic` is given how often each sample is drawn, as (resamples, samples).
    """
    groups = recode(groups)
    strata = _bootstrap_strata(y, groups, task)
    n_groups, batch_size = len(strata), max(1, _WEIGHTS_AT_ONCE // len(y))
    draw = _kept_counts if n_groups < _MANY_GROUPS else _resampled_counts
    values = [
        statistic(counts.take(groups, axis=1).astype(float))
        for counts in draw(tuple(strata.tolist()), batch_size, seed)
    ]
    freedom = n_groups - len(np.unique(strata))
    multiplier = np.sqrt(n_groups / freedom) * special.stdtrit(freedom, 0.975) if freedom else np.inf
    return np.concatenate(values), float(multiplier)


def _resampled_counts(strata: tuple[int, ...], batch_size: int, seed: int) -> Iterator[Ints]:
    """Yield how often each group is drawn from its stratum, as batches of (resamples, groups)."""
    rng, groups_by_stratum = np.random.default_rng(seed), positions_by_code(np.array(strata))
    for start in range(0, RESAMPLES, batch_size):
        counts = np.empty((min(batch_size, RESAMPLES - start), len(strata)), np.int16)
        for members in groups_by_stratum:
            counts[:, members] = _draw_counts(rng, len(members), len(counts))
        yield counts


@lru_cache(maxsize=32)
def _kept_counts(strata: tuple[int, ...], batch_size: int, seed: int) -> list[Ints]:
    """Keep those draws, since every method, modality and region has the same, in all samples and in each site."""
    return list(_resampled_counts(strata, batch_size, seed))


def _bootstrap_strata(y: Array, groups: Ints, task: Task) -> Ints:
    """Give each group the stratum within which it is drawn: its class if every group has only one, or else 0."""
    labels = y[first_positions(groups)]
    if not (task.categorical and (labels[groups] == y).all()):
        return np.zeros(len(labels), int)
    # Numbered in order of appearance, so that the order in which classes are named has no effect.
    return recode(first_positions(labels)[recode(labels)])


def _draw_counts(rng: np.random.Generator, size: int, count: int) -> Ints:
    """Draw `size` groups with replacement, `count` times, and return how often each came up as (count, size)."""
    if size < _MANY_GROUPS:
        return rng.multinomial(size, np.full(size, 1 / size), count)
    return np.array([np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(count)])
