"""Evidence over subjects who were each analysed alone. Their patterns need not resemble each other.

The test sums the subjects' z, and compares the sum with sums of their own null draws (Stelzer et al. 2013). That shows
that some subject has the information, not that most do (Allefeld et al. 2016). Prevalence says how many
(Ince et al. 2021).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from ..base.arrays import Array, Floats, Ints, divide
from . import LEVEL
from .step_down import Peaks, step_down

_VALUES_AT_ONCE = 2**22
_TIE = 0.01  # stored draws are rounded


@dataclass(frozen=True)
class GroupTest:
    """The group's result at each place, which is a region or a searchlight's sphere."""

    z: Floats  # (places,) the sum over subjects, divided by the root of their number
    p: Floats  # family-wise
    p_uncorrected: Floats


def group_test(z: Floats, nulls: Sequence[Floats], n_draws: int, seed: int) -> GroupTest:
    """Test the sum of the subjects' z at each place. `z` is (subjects, places), with NaN where one lacks a region.

    Each of `nulls` is that subject's (draws, places), with the observed draw among them. Under the null any one of
    those could have been observed, so picking one for each subject is exact however few there are.
    """
    is_tested = ~np.isnan(z).all(axis=0)
    is_present = ~np.isnan(z[:, is_tested])
    scale = 1 / np.sqrt(is_present.sum(axis=0), dtype=np.float32)
    observed = np.nansum(z[:, is_tested], axis=0) * scale
    pools = [
        np.where(present, null[:, is_tested], 0).astype(np.float32)
        for null, present in zip(nulls, is_present, strict=True)
    ]
    rng = np.random.default_rng(seed)
    picks = [rng.integers(len(pool), size=n_draws) for pool in pools]

    lowest_tie = observed - _TIE
    peaks, n_reached = [], np.zeros(len(observed))
    batch_size = max(1, _VALUES_AT_ONCE // len(observed))
    for start in range(0, n_draws, batch_size):
        stop = min(start + batch_size, n_draws)
        sums = np.zeros((stop - start, len(observed)), np.float32)
        for pool, pick in zip(pools, picks, strict=True):
            sums += pool[pick[start:stop]]
        sums *= scale
        peaks.append(Peaks.of(observed, sums.T, start))
        n_reached += (sums >= lowest_tie).sum(axis=0)

    group_z, p, p_uncorrected = np.full((3, z.shape[1]), np.nan)
    group_z[is_tested] = observed
    p[is_tested] = step_down(observed, peaks, n_draws, lowest_tie).p
    p_uncorrected[is_tested] = (1 + n_reached) / (1 + n_draws)
    return GroupTest(group_z, p, p_uncorrected)


def prevalence(k: Ints, n: Ints) -> tuple[Floats, Floats]:
    """Estimate the share of people who have an effect, and its 95% lower bound, if k of n passed a test at `LEVEL`.

    A person passes with probability θ = LEVEL + share × (1 − LEVEL). With a flat prior θ is Beta(k + 1, n − k + 1),
    cut to [LEVEL, 1].
    """
    from scipy import stats  # slow to start

    posterior = stats.beta(k + 1, n - k + 1)
    bound = posterior.isf(0.95 * posterior.sf(LEVEL))

    def as_share(theta: Array) -> Floats:
        return np.where(n > 0, ((theta - LEVEL) / (1 - LEVEL)).clip(0, 1), np.nan)

    return as_share(divide(k, n)), as_share(bound)


def mean_interval(scores: Floats, n_samples: int | None) -> tuple[float, float]:
    """Compute Student's 95% interval of the subjects' mean score.

    For accuracies, give all subjects' `n_samples`. Coarse accuracies can agree by luck, so their interval is never
    narrower than Wilson's for that many independent samples.
    """
    mean = float(scores.mean())
    half_width = float(special.stdtrit(len(scores) - 1, 0.975) * scores.std(ddof=1) / np.sqrt(len(scores)))
    if n_samples is None:
        return max(mean - half_width, -1), min(mean + half_width, 1)
    from scipy import stats

    wilson = stats.binomtest(round(mean * n_samples), n_samples).proportion_ci(method="wilson")
    low, high = min(mean - half_width, float(wilson.low)), max(mean + half_width, float(wilson.high))
    return max(low, 0), min(high, 1)
