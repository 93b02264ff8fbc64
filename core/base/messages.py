"""How a message names a setting, so that each front end can show its own word for it.

A message marks a setting as ⟦group⟧, or with values as ⟦group none⟧. The command line shows `--group none`, the
dashboard its field's label, and Python `group='none'`.
"""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass

_MARK = re.compile(r"⟦([A-Za-z_]+)(?: ([^⟦⟧]*))?⟧")


@dataclass(frozen=True)
class Option:
    """A setting, and any values that the message proposes for it."""

    name: str
    values: tuple[str, ...] = ()


Style = Callable[[Option], str]


def option(name: str, *values: object) -> str:
    """The mark for a setting whose values come from the user's files, and so may hold spaces or quotes."""
    return f"⟦{' '.join([name, *(shlex.quote(str(value)) for value in values)])}⟧"


def options_in(text: str) -> list[Option]:
    return [_option(match) for match in _MARK.finditer(text)]


def phrase(text: str, style: Style) -> str:
    """The text, with each marked setting in a front end's words."""
    return _MARK.sub(lambda match: style(_option(match)), text)


def as_flag(option: Option) -> str:
    return shlex.join([f"--{option.name.replace('_', '-')}", *option.values])


def as_keyword(option: Option) -> str:
    if not option.values or option.values == ("FILE",):
        return f"`{option.name}`"
    return f"`{option.name}={option.values[0] if len(option.values) == 1 else list(option.values)!r}`"


def _option(match: re.Match[str]) -> Option:
    try:
        return Option(match[1], tuple(shlex.split(match[2] or "")))
    except ValueError:  # a file's name that only looks like a mark
        return Option(match[1], (match[2],))
