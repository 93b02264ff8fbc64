"""Failures that the user can act on. Their text is shown as it stands, without a traceback."""

import errno
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, SupportsInt

from .messages import as_keyword, phrase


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
    text: str  # with its settings marked
    answers: tuple[Answer, ...]
    column: str | None = None  # if it matters only where this column is a confound


class RegionlensError(Exception):
    """A failure whose message says what was found, what was expected and what to do."""

    code: ClassVar[str] = ""  # for a failure that a front end has its own remedy for

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.text = text  # with its settings marked as `regionlens.core.base.messages` describes

    def __str__(self) -> str:
        return phrase(self.text, as_keyword)


class InputError(RegionlensError, ValueError):
    """A file or setting that cannot be used, or a doubt that only the user can settle.

    Attributes
    ----------
    answers : tuple of Answer
        If it is a question, each way to settle it: a `label`, and the `settings` to add.

    Examples
    --------
    >>> import regionlens as rl
    >>> try:
    ...     rl.run("scans", cv=1)
    ... except rl.InputError as error:
    ...     print(error)
    `cv` should be leave-one-group-out or a number of folds from 2, but it is 1.
    """

    def __init__(self, text: str, *answers: Answer) -> None:
        super().__init__(text)
        self.answers = answers


class NoTableError(InputError):
    """There are images, and nothing that says what they are."""

    code = "no-table"


class StaleResultError(InputError):
    """A finished analysis cannot be carried on, since its own data are not as they were."""

    code = "stale-result"


class AlignmentError(InputError):
    """The template could not be fitted to the scans."""

    def __init__(self, finding: str, remedy: str = "") -> None:
        super().__init__(f"{finding} {remedy}")
        self.finding = finding


class ConvergenceError(RegionlensError):
    """A solver stopped short of the accuracy that it must certify. No result is given in that case.

    Examples
    --------
    >>> import regionlens as rl
    >>> issubclass(rl.ConvergenceError, rl.InputError)
    False
    """


def explain(error: BaseException) -> str:
    """Say in one message what went wrong, for any exception that ends a job. Its settings are marked."""
    if isinstance(error, RegionlensError):
        return error.text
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


def joined(names: Iterable[str]) -> str:
    """'a, b and c'"""
    words = list(names)
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def short_paths(paths: Iterable[Path]) -> list[str]:
    """Each one's last part, with as many before it as it takes to tell them apart."""
    parts = [path.absolute().parts for path in paths]
    depth = next(n for n in itertools.count(1) if len({own[-n:] for own in parts}) == len(set(parts)))
    return ["/".join(own[-depth:]) for own in parts]


def counted(count: SupportsInt, noun: str) -> str:
    """'1 scan', '1,452 scans'."""
    return f"{int(count):,} {noun if int(count) == 1 else plural(noun)}"


def plural(noun: str) -> str:
    return "vertices" if noun == "vertex" else f"{noun}s"
