"""Settings as the command that repeats a result, and in words."""

import shlex
from pathlib import Path

from ..base.messages import Option, as_flag
from ..settings import FILE_SETTINGS, DataSettings, Settings


def as_options(settings: Settings) -> list[str]:
    """List the command-line options that give these settings, leaving out defaults and `data`."""
    words = []
    for name, value in settings.model_dump(mode="json", exclude_defaults=True, exclude={"data"}).items():
        flag = as_flag(Option(name))
        if value is True:
            words.append(flag)
            continue
        values = list(map(str, value)) if isinstance(value, list) else [str(value)]
        if any(item.startswith("-") for item in values):  # by themselves, these would pass for options
            words += [f"{flag}={item}" for item in values]
        else:
            words += [flag, *values]
    return words


def value_text(name: str, value: object) -> str:
    """Put a setting's value, as JSON has it, into words. A file goes by its name alone."""
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list):
        return "; ".join(map(str, value)) or "none"
    if value is None:
        return "default"
    return Path(str(value)).name if name in FILE_SETTINGS else str(value)


def command(*words: str | Path) -> str:
    """Quote the words as a `regionlens` command line that writes to a new folder."""
    return shlex.join(["regionlens", *map(str, words), "--out", "repeated"])


def run_command(name: str, settings: DataSettings, *more: str) -> str | None:
    """Write the command `name` for these settings. None if anything came from memory, which no command can repeat."""
    return None if settings.uses_memory else command(name, settings.data, *as_options(settings), *more)
