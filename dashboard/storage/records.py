"""Small JSON files that are replaced whole, so that a reader never sees half of one."""

import json
import os
import secrets
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from regionlens.core.base.errors import InputError

FORMAT_VERSION = 2
MAX_NAME = 200


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            stored = json.loads(path.read_bytes())
            if stored["format_version"] <= FORMAT_VERSION:
                return cls.model_validate(stored)
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(f"Its record, {path.name}, is missing or damaged.") from None
        raise InputError(f"{path.name} was written by a later version of Regionlens. Upgrade to open it.")

    def write(self, path: Path, durable: bool = True) -> None:
        scratch = path.with_name(f".{path.name}-{new_id()}")
        try:
            with scratch.open("w", encoding="utf-8") as file:
                json.dump(self.model_dump(mode="json"), file, indent=1)
                file.flush()
                if durable:
                    os.fsync(file.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


def new_id() -> str:
    return secrets.token_hex(5)


def clean_name(name: str | None) -> str:
    tidy = " ".join((name or "").split())
    if not 0 < len(tidy) <= MAX_NAME:
        raise InputError(f"A name needs 1 to {MAX_NAME} characters.")
    return tidy
