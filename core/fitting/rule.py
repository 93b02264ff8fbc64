"""A fitted model as a rule on the features, which needs none of its training samples. Every built-in model is one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..base.arrays import Floats, Ints, divide
from ..data.feature_groups import FeatureGroups

_TINY_SUM = 1e-8  # below this, a unit's tangent stands in for its secant


def class_decisions(scores: Floats) -> Floats:
    """Turn a score for each class into decision values. Two classes need only their difference."""
    return np.subtract(scores[:, :1], scores[:, 1:]) if scores.shape[1] == 2 else scores


@dataclass(frozen=True)
class Head:
    """Everything after the weighted sums of the features: a bias, and for a network any hidden layer."""

    first_bias: Floats  # (first-layer units,)
    weights: Floats  # (hidden units, classes); empty without a hidden layer
    bias: Floats  # (classes,); empty without a hidden layer

    @classmethod
    def of_bias(cls, bias: Floats) -> Self:
        """Make the head of a linear model, which only adds a bias to each sum."""
        return cls(bias, np.empty((0, len(bias))), np.empty(0))

    def logits(self, sums: Floats) -> Floats:
        """Compute the output units' inputs (…, classes), from first-layer sums (…, units) without their bias."""
        first = sums + self.first_bias.astype(sums.dtype)
        if not self.weights.size:
            return np.asarray(first)
        return np.asarray(np.tanh(first) @ self.weights.astype(sums.dtype) + self.bias.astype(sums.dtype))

    def summed_paths(self, first_layer: Floats) -> Floats:
        """Multiply the first layer's (…, units) weights along every path to each output, and sum to (…, classes)."""
        return first_layer @ self.weights if self.weights.size else first_layer

    def secants(self, sums: Floats) -> Floats:
        """Compute each unit's mean slope between a sum of 0 and these (samples, units) sums. It is 1 without tanh."""
        if not self.weights.size:
            return np.ones_like(sums)
        at_zero = np.tanh(self.first_bias)
        secants = divide(np.tanh(sums + self.first_bias) - at_zero, sums)
        return np.where(np.abs(sums) > _TINY_SUM, secants, 1 - at_zero**2)


@dataclass(frozen=True)
class FeatureRule:
    """Weighted sums of the cleaned features, followed by a head."""

    weights: Floats  # (units, features)
    head: Head
    has_unit_regions: bool = False  # whether each region of an image is first scaled to unit length, as in MKL

    def regional_sums(self, cleaned: Floats, regions: FeatureGroups) -> Floats:
        """Compute each region's part of the weighted sums, as (samples, regions, units)."""
        sums = np.empty((len(cleaned), len(regions), len(self.weights)))
        for position in range(len(regions)):
            values, weights = cleaned[:, regions.columns(position)], self.weights[:, regions.columns(position)]
            sums[:, position] = values @ weights.T
            if self.has_unit_regions and not regions.tabular_groups[position]:
                sums[:, position] = divide(sums[:, position], np.linalg.norm(values, axis=1, keepdims=True))
        return sums

    def outputs(self, regional_sums: Floats) -> Floats:
        """Compute the model's (samples, outputs)."""
        return class_decisions(self.head.logits(regional_sums.sum(axis=1)))

    def contributions(self, regional_sums: Floats, outputs: Ints) -> Floats:
        """Split one of each sample's `outputs` among the regions, as (samples, regions).

        They add up to the output, less that of the training mean. A linear model's are its sums. A hidden unit's change
        is shared in proportion to the regions' sums, which gives the integrated gradients (Sundararajan et al. 2017).
        """
        paths = class_decisions(self.head.summed_paths(np.eye(len(self.weights))))  # (units, outputs)
        slopes = self.head.secants(regional_sums.sum(axis=1)) * paths.T[outputs]
        return np.asarray(np.einsum("sru,su->sr", regional_sums, slopes))

    def weight_sizes(self, sds: Floats, regions: FeatureGroups) -> Floats:
        """Compute how far each feature moves the outputs, as (features,): the size of its weights, times its SD."""
        sizes = np.abs(class_decisions(self.head.summed_paths(self.weights.T))).sum(axis=1) * sds
        if not self.has_unit_regions:
            return np.asarray(sizes)
        lengths = np.sqrt(np.add.reduceat(sds**2, regions.bounds[:-1]))
        return divide(sizes, np.repeat(np.where(regions.tabular_groups, 1, lengths), regions.sizes))
