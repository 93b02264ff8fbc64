"""Progress reports from long work."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """Reports (fraction done, what is happening) for one stretch of a job. Silent by default."""

    listener: Callable[[float, str], None] | None = None
    start: float = 0.0
    stop: float = 1.0

    def __call__(self, fraction: float, message: str) -> None:
        if self.listener:
            self.listener(self._at(fraction), message)

    def part(self, start: float, stop: float) -> "Progress":
        """A reporter whose 0 to 1 covers `start` to `stop` of this one."""
        return Progress(self.listener, self._at(start), self._at(stop))

    def _at(self, fraction: float) -> float:
        return self.start + fraction * (self.stop - self.start)


SILENT = Progress()
