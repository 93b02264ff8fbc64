"""Permutations of new data's targets, against the predictions of a model that never saw them."""

from dataclasses import replace

import numpy as np

from ..base.errors import InputError
from ..data.targets import Targets
from ..fitting.crossval import Scored
from .exchangeability import Exchangeability
from .forced_choice import forced_choice
from .refit import RefitNull
from .refit_statistics import STATISTICS, choose_statistics

_TIE = 1e-12


def require_permutable(targets: Targets) -> None:
    """Refuse the targets of samples that are to be scored, if permuting them would mean nothing."""
    obstacle = (
        Exchangeability(targets).obstacle
        if len(np.unique(targets.y)) > 1
        else "Their targets are unknown, or all alike."
    )
    if obstacle:
        raise InputError(f"The new data allow no ⟦permutations⟧. {obstacle}")


def permute_targets(scored: Scored, count: int, seed: int, shares_training: bool) -> RefitNull:
    """Compare the predictions' score with that for `count` permutations.

    If the people helped to train each other's models, the score may vary up to twice as much as permutations show. The
    null is then widened by that much.
    """
    scored = replace(scored, targets=scored.targets.take(scored.tested), tested=np.arange(len(scored.tested)))
    exchangeability = Exchangeability(scored.targets)
    names = tuple(name.removesuffix("_within_folds") for name in choose_statistics(exchangeability))

    def statistics(scored: Scored) -> list[float]:
        forced = forced_choice(scored.targets, scored.tested, scored.decisions) if exchangeability.is_balanced else None
        values = (STATISTICS[name](scored, exchangeability) for name in names)
        return [scored.score, forced.score if forced else np.nan, *values]

    draws = (exchangeability.permuted(np.random.default_rng([seed, number])) for number in range(count))
    observed, null = (
        np.array(statistics(scored)),
        np.array([statistics(replace(scored, targets=draw)) for draw in draws]),
    )
    if shares_training:
        null = null.mean(axis=0) + np.sqrt(2) * (null - null.mean(axis=0))
    p = (1 + (null >= observed - _TIE).sum(axis=0)) / (1 + count)
    return RefitNull(null[:, 0], {}, {}, float(p[2:].max()), names, None if np.isnan(observed[1]) else float(p[1]))
