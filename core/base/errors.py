"""Errors that the user can act on, and helpers to word them. Their text is shown as it stands, with no traceback."""

import errno
from collections.abc import Iterable
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, SupportsInt

from .messages import as_keyword, phrase


@dataclass(frozen=True)
class Answer:
    """One way to settle a question. Lists among its `settings` are added to those that are set already."""

    label: str
    settings: dict[str, Any]

    def changes_to(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return the new value of each setting that this answer changes, given the current `values`."""
        changes = {}
        for name, value in self.settings.items():
            if isinstance(value, list):
                current = values.get(name) or ()
                changes[name] = list(dict.fromkeys([*current, *value]))
            else:
                changes[name] = value
        return changes


@dataclass(frozen=True)
class Question:
    """A doubt about the data that only the user can settle, with the answers to choose from."""

    text: str  # with its settings marked
    answers: tuple[Answer, ...]
    column: str | None = None  # set if the question matters only when this column is a confound


class RegionlensError(Exception):
    """A failure whose message says what was found, what was expected and what to do."""

    code: ClassVar[str] = ""  # lets a front end recognise a failure for which it offers a remedy of its own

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
    """There are images, but no table or events that say what they are."""

    code = "no-table"


class NoTargetError(InputError):
    """A table has no column that is known to hold the target."""

    code = "no-target"


class StaleResultError(InputError):
    """A finished analysis cannot be extended, because its data have changed since it ran."""

    code = "stale-result"


class MissingDataError(StaleResultError):
    """A finished analysis cannot be extended, because its data are no longer where they were."""

    code = "missing-data"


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
    if isinstance(error, BrokenExecutor):
        return "A worker was killed, most likely for lack of memory. Use fewer ⟦jobs⟧."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The disk is full. Free some space and try again; nothing already stored was changed."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}. Check that it is still there and that you may use it."
    return f"Regionlens hit a fault of its own ({type(error).__name__}: {error}). Please report it."


def listed(items: Iterable[object], most: int = 8) -> str:
    """Name the first few items for a message: 'a, b, c and 4 more'."""
    names = [str(item) for item in items]
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def joined(names: Iterable[str]) -> str:
    """Join names as a sentence does: 'a, b and c'."""
    words = list(names)
    if not words:
        return ""
    all_but_last, last = ", ".join(words[:-1]), words[-1]
    return " and ".join(filter(None, [all_but_last, last]))


def short_paths(paths: Iterable[Path]) -> list[str]:
    """Shorten paths to their file names, with as many parent folders as it takes to tell them apart."""
    split_paths = [path.absolute().parts for path in paths]
    n_distinct = len(set(split_paths))
    depth = 1
    while len({parts[-depth:] for parts in split_paths}) < n_distinct:
        depth += 1
    return ["/".join(parts[-depth:]) for parts in split_paths]


def counted(count: SupportsInt, noun: str) -> str:
    """Write a count with its noun: '1 scan', '1,452 scans'."""
    return f"{int(count):,} {noun if int(count) == 1 else plural(noun)}"


def plural(noun: str) -> str:
    return {"vertex": "vertices", "person": "people"}.get(noun, f"{noun}s")
