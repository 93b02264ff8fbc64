"""What the interior-point solvers share: values that must stay positive, and Mehrotra's (1992) steps in them.

Every array has a leading axis of targets, which move in step but each on a path of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..base.arrays import Array, Floats

Step = TypeVar("Step")
_TO_BOUNDARY = 0.995  # the share of the way that a step may go


@dataclass
class Barrier:
    """The (targets, bounds) distances from the bounds, and their multipliers. At the solution each product is 0."""

    slack: Floats
    dual: Floats

    @property
    def stiffness(self) -> Floats:
        return self.dual / self.slack

    @property
    def complementarity(self) -> Floats:
        """The (targets, 1) sums of slack · dual, which would be the duality gaps if all else were exact."""
        return _dot(self.slack, self.dual)

    def keep(self, kept: Array, axis: int) -> None:
        """Keep the targets (axis 0) or the bounds (axis 1) that are flagged."""
        self.slack, self.dual = self.slack.compress(kept, axis), self.dual.compress(kept, axis)

    def advance(
        self, direction: Callable[[Floats], tuple[Floats, Step]], least_aim: Floats | None = None, careful: bool = False
    ) -> tuple[Floats, Step]:
        """Predict a step to the boundary, and take one that is corrected by how far that could go.

        `direction` takes the pull away from each bound. It gives the change in `slack`, and the step of the solver's
        own variables, which is returned with its (targets, 1) length. The complementarity is not aimed below
        `least_aim`. A `careful` step scales the correction down with the predictor's length.
        """
        # A rate is a change over the present value. With no pull, those of a slack and its multiplier sum to −1.
        rates = direction(np.zeros(self.slack.shape))[0] / self.slack
        dual_falls = 1 + rates
        length = 1 / np.maximum(-rates, dual_falls).max(axis=1, keepdims=True, initial=1)
        pull = rates * dual_falls * self.dual  # makes up for the product of the two changes
        present = self.complementarity
        aim = ((1 - length) * present - length**2 * _dot(pull, self.slack)) ** 3 / present**2
        if least_aim is not None:
            aim = np.maximum(aim, np.minimum(least_aim, present))
        if careful:
            pull *= length
        pull += aim / self.slack.shape[1] / self.slack

        slack_change, step = direction(pull)
        rates = slack_change / self.slack
        dual_rates = pull / self.dual - 1 - rates
        length = -_TO_BOUNDARY / np.minimum(rates, dual_rates).min(axis=1, keepdims=True, initial=-_TO_BOUNDARY)
        self.slack = self.slack + length * slack_change
        self.dual = self.dual * (1 + length * dual_rates)
        return length, step


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.vecdot(first, second)[:, None])
