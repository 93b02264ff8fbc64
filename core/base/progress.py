"""Progress reports from long work."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from .notes import Note

_PATIENCE = 10.0  # seconds that a step runs before its time left is told


@dataclass
class Progress:
    """Reports (fraction done, what is happening) for one step of a job. Silent by default.

    Steps differ too much in pace for one to foretell another, so the time left is that of the step.
    """

    listener: Callable[[float, str], None] | None = None
    start: float = 0.0
    stop: float = 1.0
    announce: Callable[[Note], object] = lambda _: None  # for what the user should see before the long work starts
    _first: tuple[float, float] | None = field(default=None, init=False)  # the first report's time and fraction

    def __call__(self, fraction: float, message: str) -> None:
        if not self.listener:
            return
        self._first = self._first or (time.monotonic(), fraction)
        elapsed, done = time.monotonic() - self._first[0], fraction - self._first[1]
        if elapsed > _PATIENCE and done > 0 and fraction < 1:
            left = elapsed * (1 - fraction) / done
            message += f" (about {_duration(left)} left in this step)" if left > _PATIENCE else ""
        self.listener(self._at(fraction), message)

    def part(self, start: float, stop: float) -> "Progress":
        """A reporter whose 0 to 1 covers `start` to `stop` of this one."""
        return Progress(self.listener, self._at(start), self._at(stop), self.announce)

    def _at(self, fraction: float) -> float:
        return self.start + fraction * (self.stop - self.start)


def _duration(seconds: float) -> str:
    if seconds < 55:
        return f"{round(seconds, -1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


SILENT = Progress()
