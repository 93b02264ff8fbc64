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


Style = Callable[[Option], str]  # a front end's way to write a setting


def option(name: str, *values: object) -> str:
    """Mark a setting whose values come from the user's files, and so may hold spaces or quotes."""
    quoted = [shlex.quote(str(value)) for value in values]
    return f"⟦{' '.join([name, *quoted])}⟧"


def options_in(text: str) -> list[Option]:
    """List the settings that are marked in a message."""
    return [_parse_mark(match) for match in _MARK.finditer(text)]


def phrase(text: str, style: Style) -> str:
    """Replace each marked setting in `text` by a front end's words for it."""
    return _MARK.sub(lambda match: style(_parse_mark(match)), text)


def as_flag(option: Option) -> str:
    """Write a setting as it is typed on the command line: `--group none`."""
    return shlex.join([f"--{option.name.replace('_', '-')}", *option.values])


def as_keyword(option: Option) -> str:
    """Write a setting as it is typed in Python: `group='none'`."""
    if not option.values or option.values == ("FILE",):
        return f"`{option.name}`"
    value = option.values[0] if len(option.values) == 1 else list(option.values)
    return f"`{option.name}={value!r}`"


def _parse_mark(match: re.Match[str]) -> Option:
    try:
        return Option(match[1], tuple(shlex.split(match[2] or "")))
    except ValueError:  # a file's name that only looks like a mark
        return Option(match[1], (match[2],))
