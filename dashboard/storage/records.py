"""Small JSON files that are replaced whole, so that a reader never sees half of one."""

import json
import os
import secrets
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from regionlens.core.base.errors import InputError

FORMAT_VERSION = 2
MAX_NAME = 200
# Windows refuses to replace a file while it is read, and to read one while it is replaced.
_patiently = Retrying(
    retry=retry_if_exception_type(PermissionError), wait=wait_fixed(0.02), stop=stop_after_delay(2), reraise=True
)


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            stored = json.loads(_patiently(path.read_bytes))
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
            _patiently(scratch.replace, path)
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
