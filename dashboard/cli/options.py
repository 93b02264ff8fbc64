"""Settings as command-line options."""

import argparse
from typing import Any, TypeVar

from regionlens.core.base.messages import Option, as_flag, phrase
from regionlens.core.settings import Settings

S = TypeVar("S", bound=Settings)


def add_options(parser: Any, kind: type[Settings], skip: tuple[str, ...] = ()) -> None:
    """Add an option for each field but `data` and those in `skip`. Values stay text, for the settings to check."""
    for name, field in kind.model_fields.items():
        if field.exclude or name in ("data", *skip):
            continue
        options: dict[str, Any] = {"help": _help(kind, name)}
        if field.annotation is bool:
            options.update(action="store_true", default=None)
        elif choices := kind.choices(name):
            options.update(choices=choices, type=str.lower)
        else:
            options.update(metavar=name.split("_")[-1].upper())
        if kind.takes_many(name):
            options.update(nargs="+", action="extend")
        parser.add_argument(as_flag(Option(name)), **options)


def from_options(kind: type[S], arguments: argparse.Namespace) -> S:
    """Build settings from the parsed options that `add_options` added."""
    return kind.of(**{name: getattr(arguments, name, None) for name in kind.model_fields})


def _help(kind: type[Settings], name: str) -> str:
    """Word an option's help, with its default unless that is empty or the description gives it."""
    field = kind.model_fields[name]
    text = phrase(field.description or "", as_flag)
    if field.default in (None, (), False) or "default" in text:
        return text
    default = " ".join(map(str, field.default)) if kind.takes_many(name) else field.default
    return f"{text}; default: {default}"
