"""Small JSON files that are replaced whole, so that a reader never sees half of one."""

import json
import os
import secrets
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self, TypeVar

from pydantic import BaseModel, ConfigDict

from regionlens.core.base.errors import InputError

FORMAT_VERSION = 3
MAX_NAME = 200
MADE_MARK = "@"  # before the name of a file that Regionlens made, which lies beside the user's files, not among them
_RETRY_SECONDS = 2

T = TypeVar("T")


class Record(BaseModel):
    """The base of every JSON file in the workspace."""

    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION

    @classmethod
    def read(cls, path: Path) -> Self:
        """Load a record. Raise an InputError if it is missing, damaged or of a later format."""
        try:
            stored = json.loads(_retry_if_in_use(path.read_bytes))
            if stored["format_version"] <= FORMAT_VERSION:
                return cls.model_validate(stored)
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(f"Its record, {path.name}, is missing or damaged.") from None
        raise InputError(f"{path.name} was written by a later version of Regionlens. Upgrade to open it.")

    def write(self, path: Path, durable: bool = True) -> None:
        """Replace the file in one step. If `durable`, wait until the content is on the disk."""
        scratch = path.with_name(f".{path.name}-{new_id()}")
        try:
            with scratch.open("w", encoding="utf-8") as file:
                json.dump(self.model_dump(mode="json"), file, indent=1)
                file.flush()
                if durable:
                    os.fsync(file.fileno())
            _retry_if_in_use(lambda: scratch.replace(path))
        finally:
            scratch.unlink(missing_ok=True)

    def but(self, **changes: object) -> Self:
        """Return a copy with these fields changed."""
        return self.model_copy(update=changes)


def new_id() -> str:
    return secrets.token_hex(5)


def clean_name(name: str | None) -> str:
    """Tidy the spaces in a name that the user typed, and check its length."""
    tidy = " ".join((name or "").split())
    if not 0 < len(tidy) <= MAX_NAME:
        raise InputError(f"A name needs 1 to {MAX_NAME} characters.")
    return tidy


def is_made_here(file_name: str) -> bool:
    """Say whether an answer names a file that Regionlens made, such as the table that is built in the page."""
    return file_name.startswith(MADE_MARK)


def _retry_if_in_use(action: Callable[[], T]) -> T:
    """Keep trying briefly. Windows refuses to replace a file while it is read, and to read one while it is replaced."""
    deadline = time.monotonic() + _RETRY_SECONDS
    while True:
        try:
            return action()
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.02)
