"""Permutations for cross-decoding, in which one contrast trains the model and another tests it."""

from dataclasses import replace

import numpy as np

from ..data.targets import Targets
from ..fitting.folds import Fold, training_samples
from .exchangeability import Exchangeability


class CrossExchangeability(Exchangeability):
    """Each contrast's labels are permuted among its own samples.

    A person's two contrasts may share noise. So both are permuted by the same random numbers, which in a design with
    one map of each class relabels them alike, and keeps what they share.
    """

    def __init__(self, targets: Targets, folds: list[Fold]) -> None:
        super().__init__(targets)
        self._folds, self._contrasts = folds, []
        for rows in (training_samples(folds), np.sort(np.concatenate([fold.test for fold in folds]))):
            if not targets.timed:
                rows = rows[np.lexsort((targets.y[rows], targets.groups[rows]))]
            self._contrasts.append((rows, Exchangeability(targets.take(rows))))
        self.obstacle = next(filter(None, (contrast.obstacle for _, contrast in self._contrasts)), None)

    def permuted(self, rng: np.random.Generator) -> Targets:
        """Draw targets under the null, until every fold still has all classes to train on."""
        while True:
            y, seed = self.targets.y.copy(), rng.integers(2**63)
            for rows, contrast in self._contrasts:
                y[rows] = contrast.permuted(np.random.default_rng(seed)).y
            if all(len(np.unique(y[fold.train])) == len(self.targets.classes) for fold in self._folds):
                return replace(self.targets, y=y)
