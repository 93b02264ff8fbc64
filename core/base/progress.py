"""Progress reports from long work."""

import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from .notes import Note

_LONG_WAIT = 10.0  # seconds; the time left is reported once a step has run this long, and while this much remains


@dataclass
class Progress:
    """A reporter for one step of a job, called with the fraction done and a message. It is silent by default.

    The step covers `start` to `stop` of the whole job, and `listener` is given the fraction of the whole. Steps differ
    too much in pace for one to predict another, so the time left is that of the step.
    """

    listener: Callable[[float, str], None] | None = None
    start: float = 0.0
    stop: float = 1.0
    announce: Callable[[Note], object] = lambda _: None  # for what the user should see before the long work starts
    _first_report: tuple[float, float] | None = field(default=None, init=False)  # its time and its fraction

    def __call__(self, fraction: float, message: str) -> None:
        if not self.listener:
            return
        if self._first_report is None:
            self._first_report = (time.monotonic(), fraction)
        first_time, first_fraction = self._first_report
        elapsed = time.monotonic() - first_time
        advance = fraction - first_fraction
        if elapsed > _LONG_WAIT and advance > 0 and fraction < 1:
            seconds_left = elapsed * (1 - fraction) / advance
            if seconds_left > _LONG_WAIT:
                message += f" (about {_duration_text(seconds_left)} left in this step)"
        self.listener(self._fraction_of_job(fraction), message)

    def part(self, start: float, stop: float) -> "Progress":
        """Make a reporter for a smaller step, whose 0 to 1 covers `start` to `stop` of this one."""
        return Progress(self.listener, self._fraction_of_job(start), self._fraction_of_job(stop), self.announce)

    def divide(self, shares: Sequence[float]) -> list["Progress"]:
        """Make reporters for consecutive steps, whose lengths are in proportion to `shares`."""
        bounds = [end / sum(shares) for end in itertools.accumulate(shares, initial=0)]
        return [self.part(start, stop) for start, stop in itertools.pairwise(bounds)]

    def _fraction_of_job(self, fraction: float) -> float:
        return self.start + fraction * (self.stop - self.start)


def _duration_text(seconds: float) -> str:
    if seconds < 55:
        return f"{round(seconds, -1):.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


SILENT = Progress()
