"""A network's cross-entropy and its gradient, for inputs in any basis."""

import numpy as np

from ..base.arrays import Floats
from ..fitting.rule import Head
from .conjugate_gradient import Line

# The most that one step may change the hidden units' sums (RMS). Longer steps saturate them early,
# and the network then generalises worse than one without hidden units.
_LONGEST_MOVE = 0.1


class Network:
    """The mean cross-entropy as a function of a flat vector: first-layer weights, then the head's."""

    def __init__(self, inputs: Floats, indicators: Floats, hidden: int, softmax: bool) -> None:
        self.inputs, self.indicators, self.hidden, self.softmax = inputs, indicators, hidden, softmax
        self.units = hidden or indicators.shape[1]
        self.n_first = inputs.shape[1] * self.units
        self._sums = np.empty(0)

    def split(self, x: Floats) -> tuple[Floats, Head]:
        """Unpack the flat vector into the first layer's (inputs, units) weights and the head."""
        return x[: self.n_first].reshape(-1, self.units), self._unpack_head(x[self.n_first :])

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        """Compute the loss and its gradient. The first layer's sums are kept for `along`."""
        first, head = self.split(x)
        self._sums = self.inputs @ first
        loss, sums_gradient, head_gradient = self._backpropagate(self._sums, head)
        return loss, np.concatenate([(self.inputs.T @ sums_gradient).ravel(), head_gradient])

    def along(self, x: Floats, direction: Floats) -> tuple[Line, float]:
        """Return the loss on the line from `x`, and the longest step allowed.

        First-layer sums are linear in the step, so trials need no product with the inputs.
        """
        sums, sums_change = self._sums, self.inputs @ self.split(direction)[0]
        head, head_change = x[self.n_first :], direction[self.n_first :]

        def line(step: float) -> tuple[float, float]:
            loss, sums_gradient, head_gradient = self._backpropagate(
                sums + step * sums_change, self._unpack_head(head + step * head_change)
            )
            return loss, float(np.vdot(sums_gradient, sums_change) + head_gradient @ head_change)

        rms_change = np.sqrt(np.mean(sums_change**2))
        longest = _LONGEST_MOVE / rms_change if self.hidden and rms_change else np.inf
        return line, longest

    def _unpack_head(self, flat: Floats) -> Head:
        n_classes = self.indicators.shape[1]
        end = self.units + self.hidden * n_classes
        return Head(flat[: self.units], flat[self.units : end].reshape(self.hidden, n_classes), flat[end:])

    def _backpropagate(self, sums: Floats, head: Head) -> tuple[float, Floats, Floats]:
        """Compute the loss, and its gradients with respect to the sums and to the head's parameters."""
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
        sums_gradient = (error @ head.weights.T) * (1 - activity**2)
        return (
            loss,
            sums_gradient,
            np.concatenate([sums_gradient.sum(axis=0), (activity.T @ error).ravel(), error.sum(axis=0)]),
        )
