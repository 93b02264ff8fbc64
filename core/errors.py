"""Failures that the user can act on. Their text is shown as it stands, without a traceback."""

import errno
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, SupportsInt

from core.messages import as_flag, phrase


@dataclass(frozen=True)
class Answer:
    """One way to settle a question. Lists among its `settings` are added to those that are set already."""

    label: str
    settings: dict[str, Any]

    def applied_to(self, values: dict[str, Any]) -> dict[str, Any]:
        """The settings that this answer changes among `values`."""
        return {
            name: list(dict.fromkeys([*(values.get(name) or ()), *value])) if isinstance(value, list) else value
            for name, value in self.settings.items()
        }


@dataclass(frozen=True)
class Question:
    text: str
    answers: tuple[Answer, ...]
    column: str | None = None  # if it matters only where this column is a confound

    @classmethod
    def of(cls, record: dict[str, Any]) -> "Question":
        """From what `dataclasses.asdict` made of one."""
        return cls(record["text"], tuple(Answer(**answer) for answer in record["answers"]), record.get("column"))


class RegionlensError(Exception):
    """A failure whose message says what was found, what was expected and what to do."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.text = text  # with its settings marked as `core.messages` describes

    def __str__(self) -> str:
        return phrase(self.text, as_flag)


class InputError(RegionlensError):
    """A file or setting that cannot be used. With `answers` it is a question, which a page can offer as buttons."""

    def __init__(self, text: str, *answers: Answer) -> None:
        super().__init__(text)
        self.answers = answers


class AlignmentError(InputError):
    """The template could not be fitted to the scans."""

    def __init__(self, finding: str, remedy: str = "") -> None:
        super().__init__(f"{finding} {remedy}")
        self.finding = finding


class ConvergenceError(RegionlensError):
    """A solver stopped short of the accuracy that it must certify."""


def explain(error: BaseException) -> str:
    """Say in one message what went wrong, for any exception that ends a job."""
    if isinstance(error, RegionlensError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The machine ran out of memory. Use a smaller mask, fewer samples or fewer regions."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The disk is full. Free some space and try again; nothing already stored was changed."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}. Check that it is still there and that you may use it."
    return f"Regionlens hit a fault of its own ({type(error).__name__}: {error}). Please report it."


def listed(items: Iterable[object], most: int = 8) -> str:
    """Name a few items of a collection for a message: 'a, b, c and 4 more'."""
    names = [str(item) for item in items]
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def counted(count: SupportsInt, noun: str) -> str:
    """'1 scan', '1,452 scans'."""
    return f"{int(count):,} {noun}{'' if int(count) == 1 else 's'}"
