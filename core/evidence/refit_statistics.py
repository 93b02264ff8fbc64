"""What refit permutations compare.

A permutation parts a label from its image's noise level, so a plain score varies less under permutation than it does
in real noise. Each design therefore has the statistics that guard against its own risk, and a model must pass them
all: the largest p counts.
"""

from collections.abc import Callable

import numpy as np

from ..base.arrays import Floats, divide, mean_by, mean_ranks, one_hot, recode, sum_by
from ..fitting.crossval import Tested, Validation
from .exchangeability import Exchangeability

_HEAVY_TAILS = 1.0  # excess kurtosis


def choose_statistics(exchangeability: Exchangeability) -> tuple[str, ...]:
    """Name the `STATISTICS` that this design needs. The choice is the same for every permutation of the target."""
    targets = exchangeability.targets
    if not targets.task.categorical:
        y = exchangeability.y
        has_heavy_tails = np.mean((y - y.mean()) ** 4) > (3 + _HEAVY_TAILS) * y.var() ** 2
        rank_statistic = "ranks_within_folds" if has_heavy_tails else "ranks"
        return "studentised_r", rank_statistic
    names = ["accuracy"]
    if exchangeability.has_unequal_lengths:
        # Plain accuracy fails if the short blocks are rare, and studentised accuracy if the long ones are.
        names.append("studentised_accuracy")
    if len(targets.classes) > 2 and not targets.is_between_groups:
        names.append("margin")
    return tuple(names)


def _accuracy(validation: Tested, _: Exchangeability) -> float:
    return validation.score


def _studentised_accuracy(validation: Tested, exchangeability: Exchangeability) -> float:
    """Sum each unit's part in the balanced accuracy above chance, and studentise the sum."""
    y, n_classes = validation.targets.y[validation.tested], len(validation.targets.classes)
    indicators, votes = one_hot(y, n_classes), one_hot(validation.guesses, n_classes)
    contributions = (divide(indicators, indicators.sum(axis=0)) - 1 / len(y)) * (votes - votes.mean(axis=0))
    return _studentised_sum(sum_by(recode(exchangeability.unit[validation.tested]), contributions.sum(axis=1)))


def _margin(validation: Tested, _: Exchangeability) -> float:
    """Sum how far each held-out group's decision values favour the true classes, and studentise the sum.

    Where one class of several is noisier, it is the same one in every group, which no permutation reproduces.
    """
    targets, tested, decisions = validation.targets, validation.tested, validation.decisions
    groups = recode(targets.groups[tested])
    if groups.max() == 0:  # one held-out group has no spread to be compared with
        return validation.score
    centred = decisions - mean_by(groups, decisions)[groups]
    return _studentised_sum(sum_by(groups, (targets.coded[tested] * centred).sum(axis=1)))


def _studentised_r(validation: Tested, _: Exchangeability) -> float:
    """Studentise the covariance of the target and the predictions."""
    y, guesses = validation.targets.y[validation.tested], validation.guesses
    return _studentised_sum((y - y.mean()) * (guesses - guesses.mean()))


def _ranks(validation: Tested, _: Exchangeability) -> float:
    """Studentise the covariance of the target's ranks and the predictions' ranks."""
    ranks = _rank_columns(validation)
    return _studentised_sum((ranks - ranks.mean(axis=0)).prod(axis=1))


def _ranks_within_folds(validation: Tested, _: Exchangeability) -> float:
    """Compute `_ranks` with each fold's mean ranks taken off.

    A subject with a huge score and a noisy image shifts all predictions of the folds that train on it. The fold that
    holds it out then stands apart in both target and predictions, which passes for a correlation.
    """
    assert isinstance(validation, Validation)
    fold_sizes = [len(fit.fold.test) for fit in validation.fits]
    fold, ranks = np.repeat(np.arange(len(fold_sizes)), fold_sizes), _rank_columns(validation)
    return _studentised_sum((ranks - mean_by(fold, ranks)[fold]).prod(axis=1))


def _rank_columns(validation: Tested) -> Floats:
    """Rank the target and the predictions, as (held-out samples, 2)."""
    return mean_ranks(np.array([validation.targets.y[validation.tested], validation.guesses])).T


def _studentised_sum(terms: Floats) -> float:
    """Divide the terms' sum by its standard error under the null."""
    return float(terms.sum() / (np.linalg.norm(terms) or 1))


STATISTICS: dict[str, Callable[[Tested, Exchangeability], float]] = {
    "accuracy": _accuracy,
    "studentised_accuracy": _studentised_accuracy,
    "margin": _margin,
    "studentised_r": _studentised_r,
    "ranks": _ranks,
    "ranks_within_folds": _ranks_within_folds,
}
