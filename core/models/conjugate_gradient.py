"""Conjugate gradient with Powell-Beale restarts (Powell 1977)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..base.arrays import Floats

Line = Callable[[float], tuple[float, float]]  # step length → (value, slope)

_MAX_TRIALS = 20
_DECREASE, _FLATNESS = 1e-4, 0.1  # the strong Wolfe conditions


class Objective(Protocol):
    """A differentiable function to be minimised."""

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        """Compute the value and the gradient."""

    def along(self, x: Floats, direction: Floats) -> tuple[Line, float]:
        """Return the function on the line from `x`, the point last evaluated, and the longest step allowed."""


@dataclass(frozen=True)
class Descent:
    """Where a minimisation ended, and its values on the way."""

    x: Floats
    values: Floats  # before the first step and after each
    converged: bool  # False if the steps ran out first


def minimise(
    objective: Objective, x: Floats, max_iter: int, target_value: float = -np.inf, gtol: float = 1e-8
) -> Descent:
    """Descend until the value is `target_value`, the gradient's norm is under `gtol`, or no step lowers the value."""
    value, gradient = objective.evaluate(x)
    values, directions = [value], PowellBeale(gradient)
    direction = -gradient
    expected_decrease = min(
        float(np.linalg.norm(gradient)), abs(value) or 1.0
    )  # sets the first trial of each line search
    while value > target_value and np.linalg.norm(gradient) > gtol:
        if len(values) > max_iter:
            return Descent(x, np.array(values), converged=False)
        slope = float(gradient @ direction)
        line, longest = objective.along(x, direction)
        step = line_search(line, value, slope, min(expected_decrease / -slope, longest), longest)
        if not step:
            break
        x = x + step * direction
        expected_decrease = step * -slope
        value, gradient = objective.evaluate(x)
        values.append(value)
        direction = directions.next(gradient)
    return Descent(x, np.array(values), converged=True)


class PowellBeale:
    """Successive search directions, the first being −gradient."""

    def __init__(self, gradient: Floats) -> None:
        self.gradient, self.direction = gradient, -gradient
        self.anchor: tuple[Floats, Floats] | None = None  # the direction and gradient change at the last restart
        self.since_restart = 0

    def next(self, g: Floats) -> Floats:
        """Choose the next search direction, given the gradient g at the new point."""
        previous, change = self.direction, g - self.gradient
        self.since_restart += 1
        direction = -g + _ratio(g @ change, previous @ change) * previous
        lost_orthogonality = abs(self.gradient @ g) >= 0.2 * (g @ g)
        if self.anchor is None or lost_orthogonality or self.since_restart >= len(g):
            self.anchor, self.since_restart = (previous, change), 0
        else:
            anchor, anchor_change = self.anchor
            direction += _ratio(g @ anchor_change, anchor @ anchor_change) * anchor
        if not g @ direction < 0:
            direction, self.anchor = -g, None
        self.gradient, self.direction = g, direction
        return direction


def line_search(line: Line, value: float, slope: float, step: float, longest: float = np.inf) -> float:
    """Find a step that meets the strong Wolfe conditions or the bound; else the best of a few trials; else 0."""
    low, low_value, low_slope = 0.0, value, slope
    high = high_slope = np.inf
    for _ in range(_MAX_TRIALS):
        new_value, new_slope = line(step)
        has_decreased = new_value <= min(value + _DECREASE * step * slope, low_value)
        if has_decreased and (abs(new_slope) <= _FLATNESS * -slope or (step == longest and new_slope < 0)):
            return step
        if has_decreased and new_slope < 0:
            low, low_value, low_slope = step, new_value, new_slope
        else:
            high, high_slope = step, new_slope
        if np.isinf(high):
            step = min(3 * step, longest)
        else:  # where the slope would be 0 if it were linear, kept away from the ends
            share = low_slope / (low_slope - high_slope) if high_slope > 0 else 0.5
            step = low + (high - low) * min(max(share, 0.1), 0.9)
    return low


def _ratio(top: Floats, bottom: Floats) -> float:
    return float(top / bottom) if bottom else 0.0
