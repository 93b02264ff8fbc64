"""A network's cross-entropy and its gradient, for inputs in any basis."""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Floats
from .conjugate_gradient import Line

# The most that one step may change the hidden units' sums (RMS). Longer steps saturate them early,
# and the network then generalises worse than one without hidden units.
_LONGEST_MOVE = 0.1


@dataclass(frozen=True)
class Head:
    """Everything after the first layer's weighted sums."""

    first_bias: Floats  # (first-layer units,)
    weights: Floats  # (hidden units, classes); empty without a hidden layer
    bias: Floats  # (classes,); empty without a hidden layer

    def logits(self, sums: Floats) -> Floats:
        """Output units' inputs (…, classes), from first-layer sums (…, units) without their bias."""
        first = sums + self.first_bias.astype(sums.dtype)
        if not self.weights.size:
            return np.asarray(first)
        return np.asarray(np.tanh(first) @ self.weights.astype(sums.dtype) + self.bias.astype(sums.dtype))

    def summed_paths(self, first_layer: Floats) -> Floats:
        """(…, classes) products of weights, summed over all paths to each output, from the first layer's (…, units)."""
        return first_layer @ self.weights if self.weights.size else first_layer


class Network:
    """The mean cross-entropy as a function of a flat vector: first-layer weights, then the head's."""

    def __init__(self, inputs: Floats, indicators: Floats, hidden: int, softmax: bool) -> None:
        self.inputs, self.indicators, self.hidden, self.softmax = inputs, indicators, hidden, softmax
        self.units = hidden or indicators.shape[1]
        self.n_first = inputs.shape[1] * self.units
        self._sums = np.empty(0)

    def split(self, x: Floats) -> tuple[Floats, Head]:
        return x[: self.n_first].reshape(-1, self.units), self._head(x[self.n_first :])

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        first, head = self.split(x)
        self._sums = self.inputs @ first
        loss, by_sums, by_head = self._backward(self._sums, head)
        return loss, np.concatenate([(self.inputs.T @ by_sums).ravel(), by_head])

    def along(self, x: Floats, direction: Floats) -> tuple[Line, float]:
        """First-layer sums are linear in the step, so trials need no product with the inputs."""
        sums, moved = self._sums, self.inputs @ self.split(direction)[0]
        head, turned = x[self.n_first :], direction[self.n_first :]

        def line(step: float) -> tuple[float, float]:
            loss, by_sums, by_head = self._backward(sums + step * moved, self._head(head + step * turned))
            return loss, float(np.vdot(by_sums, moved) + by_head @ turned)

        pace = np.sqrt(np.mean(moved**2))
        return line, _LONGEST_MOVE / pace if self.hidden and pace else np.inf

    def _head(self, flat: Floats) -> Head:
        n_classes = self.indicators.shape[1]
        end = self.units + self.hidden * n_classes
        return Head(flat[: self.units], flat[self.units : end].reshape(self.hidden, n_classes), flat[end:])

    def _backward(self, sums: Floats, head: Head) -> tuple[float, Floats, Floats]:
        """The loss, and its gradients with respect to the sums and to the head's parameters."""
        first = sums + head.first_bias
        activity = np.tanh(first) if self.hidden else first
        logits = activity @ head.weights + head.bias if self.hidden else first
        if self.softmax:
            top = logits.max(axis=1, keepdims=True)
            normaliser = top + np.log(np.exp(logits - top).sum(axis=1, keepdims=True))
        else:
            normaliser = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
        loss = float(normaliser.sum() - np.vdot(self.indicators, logits)) / len(sums)
        error = (np.exp(logits - normaliser) - self.indicators) / len(sums)
        if not self.hidden:
            return loss, error, error.sum(axis=0)
        by_sums = (error @ head.weights.T) * (1 - activity**2)
        return (
            loss,
            by_sums,
            np.concatenate([by_sums.sum(axis=0), (activity.T @ error).ravel(), error.sum(axis=0)]),
        )
