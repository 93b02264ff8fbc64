"""Noise sensitivity (Hanson et al. 2004): the errors that follow when one feature is replaced by noise.

Changing one input moves the first layer's sums by a multiple of that feature's weights, so the time is
linear in the number of features.
"""

from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

import numpy as np

from ..base.arrays import Floats, Ints, one_hot
from ..data.task import predicted_classes
from ..fitting.crossval import FoldFit, Validation
from ..fitting.rule import class_decisions
from ..models.backprop import Backprop, NetworkFit
from ..settings import ModelSettings
from .readout import Readout

_VALUES_AT_ONCE = 2**18


@dataclass(frozen=True)
class NoiseSensitivity(Readout):
    """The readout of how much a network relies on each feature."""

    suffix = "noise"
    title = "noise sensitivity"
    meaning = "How much the errors change, up or down, when one of the region's {features} is replaced by noise."
    models = (Backprop,)
    signed = True

    size: float = 50.0  # the noise's SD, in input SDs
    count: Literal["samples", "units"] = "samples"  # a class's misclassified samples, or its output unit's errors
    seed: int = 0

    @classmethod
    def from_settings(cls, settings: ModelSettings) -> Self:
        return cls(settings.noise_size, settings.error_count, settings.seed)

    def details(self) -> list[str]:
        errors = "misclassified samples" if self.count == "samples" else "output-unit errors"
        return [f"noise readout at {self.size:g} input SDs, counting {errors}"]

    def maps(self, validation: Validation) -> Floats:
        """Count the rise in each class's held-out errors when each feature in turn is replaced by noise."""
        threads = validation.features.workers.map_in_threads
        return np.array(list(threads(partial(self._fold_map, validation), range(len(validation.fits)))))

    def _fold_map(self, validation: Validation, number: int) -> Floats:
        """Compute the (classes, features) map of the fold with this number."""
        fit = validation.fits[number]
        network, residuals, test = fit.fitted, fit.residuals, fit.fold.test
        assert isinstance(network, NetworkFit)
        features = fit.inputs(validation.features)
        count_errors = partial(self._count_errors, fit, validation.targets.y[test])
        rng = np.random.default_rng([self.seed, number])
        sums = network.sums[test].astype(np.float32)  # (held-out samples, units)
        without_noise = count_errors(network.head.logits(sums[None]))

        batch_size, rises = max(1, _VALUES_AT_ONCE // sums.size), []
        for _, block in features.blocks():
            centred = block[test] - residuals.extended[test] @ (residuals.basis.T @ block)
            inputs = centred.T / network.scale  # (features, held-out samples)
            weights = (block.T @ network.loadings).astype(np.float32)  # (features, units)
            change = (self.size * rng.standard_normal(inputs.shape) - inputs).astype(np.float32)
            for start in range(0, len(change), batch_size):
                batch = slice(start, start + batch_size)
                noisy_sums = sums + change[batch, :, None] * weights[batch, None, :]
                rises.append(count_errors(network.head.logits(noisy_sums)) - without_noise)
        fold_map = np.zeros((without_noise.shape[1], validation.features.n_features), np.float32)
        fold_map[:, fit.columns] = np.concatenate(rises).T
        return fold_map

    def _count_errors(self, fit: FoldFit, y: Ints, logits: Floats) -> Floats:
        """Count the errors as (features, classes), from (features, held-out samples, classes) logits."""
        indicators = one_hot(y, logits.shape[2])
        if self.count == "samples":
            decisions = class_decisions(logits.reshape(-1, logits.shape[2])).reshape(*logits.shape[:2], -1)
            shifts = fit.to_decisions(np.zeros(decisions.shape[1:]), fit.residuals.extended[fit.fold.test])
            is_wrong = predicted_classes(decisions + shifts.astype(np.float32)) != y
            return np.asarray(is_wrong @ indicators)
        assert isinstance(fit.model, Backprop)
        if fit.model.output_layer == "softmax":
            odds = np.exp(logits - logits.max(axis=2, keepdims=True))
            is_on = odds > odds.sum(axis=2, keepdims=True) / 2
        else:
            is_on = logits > 0
        return np.asarray((is_on != indicators.astype(bool)).sum(axis=1), float)
