"""Writing and reading result folders.

A folder appears whole or not at all: it is written under a hidden name, synced, then renamed. It holds
JSON, TSV and NIfTI only, and its summary lists the other files with their sizes.
"""

import json
import os
import platform
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd

from core import __version__
from core.errors import InputError

FORMAT_VERSION = 1
SUMMARY = "summary.json"
_PACKAGES = ("numpy", "scipy", "scikit-learn", "nibabel", "nilearn", "pandas", "numba")
_TEXT_COLUMNS = ("region", "column", "class", "sample", "group", "file", "role", "scenario")
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?$)'*[=+\-@\t\r]")


@dataclass(frozen=True)
class Content:
    summary: dict[str, Any]
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    images: dict[str, nib.Nifti1Image] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)  # by file name

    def adding(self, **fields: object) -> "Content":
        return replace(self, summary=self.summary | fields)


def is_empty(folder: Path) -> bool:
    """But for what a killed writer left."""
    return folder.is_dir() and all(path.match(".*.partial") for path in folder.iterdir())


def check_destination(out: Path, overwrite: bool) -> None:
    """Only an empty folder is written to unasked, and only a result is ever replaced."""
    if out.exists() and not is_empty(out):
        if not (out / SUMMARY).is_file():
            raise InputError(f"{out} exists and is not a Regionlens result. Choose a new folder with --out.")
        if not overwrite:
            raise InputError(f"{out} holds a result already. Choose another --out, or add --overwrite.")
        if others := sorted({path.name for path in out.iterdir()} - {SUMMARY, *read_summary(out)["files"]}):
            raise InputError(f"{out} holds other files too, such as {others[0]}. Move them, or choose another --out.")
    parent = next(folder for folder in [out] * is_empty(out) + list(out.absolute().parents) if folder.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise InputError(f"{out} cannot be made in {parent}. Choose another --out.")


def write_result(content: Content, out: Path, overwrite: bool = False) -> None:
    check_destination(out, overwrite)
    with replacing(out) as folder:
        for name, table in content.tables.items():
            (folder / f"{name}.tsv").write_text(table_text(table), encoding="utf-8")
        for name, image in content.images.items():
            image.to_filename(folder / f"{name}.nii.gz")
        for name, text in content.texts.items():
            (folder / name).write_text(text, encoding="utf-8")
        summary = {
            "format_version": FORMAT_VERSION,
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            **content.summary,
            "versions": {"regionlens": __version__, "python": platform.python_version()}
            | {name: metadata.version(name) for name in _PACKAGES},
            "files": {path.name: path.stat().st_size for path in sorted(folder.iterdir())},
        }
        (folder / SUMMARY).write_text(json.dumps(summary, indent=2, default=_plain, allow_nan=False))
        for path in folder.iterdir():
            with path.open("ab") as written:
                os.fsync(written.fileno())


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """A scratch folder that takes the place of `out` if the block ends without an error."""
    out = out.resolve()
    in_place = is_empty(out)  # it may be a mount point or the current folder, which must stay where they are
    scratch = (out if in_place else out.parent) / f".{out.name}-{uuid.uuid4().hex[:8]}.partial"
    scratch.mkdir(parents=True)
    try:
        yield scratch
        if in_place:
            for path in sorted(scratch.iterdir(), key=lambda path: path.name == SUMMARY):
                path.rename(out / path.name)
        elif out.exists():
            old = out.rename(scratch.with_suffix(".old"))
            scratch.rename(out)
            shutil.rmtree(old)
        else:
            scratch.rename(out)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def read_summary(folder: Path) -> dict[str, Any]:
    try:
        summary: dict[str, Any] = json.loads((folder / SUMMARY).read_bytes())
        version = int(summary["format_version"])
        if version <= FORMAT_VERSION:
            _ = summary["kind"], dict(summary["files"])
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{folder.name} is not a Regionlens result, or is damaged: its {SUMMARY} cannot be read."
        ) from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"This result has format {version}, and this Regionlens reads up to {FORMAT_VERSION}. Upgrade it."
        )
    return summary


class Stored:
    """A result folder that has been checked to be whole."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.summary = folder, read_summary(folder)
        self.kind: str = self.summary["kind"]
        self._tables: dict[str, pd.DataFrame] = {}
        for name, size in self.summary["files"].items():
            if Path(name).name != name or not (folder / name).is_file() or (folder / name).stat().st_size != size:
                raise InputError(f"This result is damaged: {name} is missing or was changed. Run it again.")

    def has(self, table: str) -> bool:
        return f"{table}.tsv" in self.summary["files"]

    def table(self, name: str) -> pd.DataFrame:
        """Treat it as read-only: it is kept for the next call."""
        if name not in self._tables:
            text = _TEXT_COLUMNS + (("true", "predicted") if self.summary.get("classes") else ())
            try:
                table = pd.read_csv(
                    self.folder / f"{name}.tsv",
                    sep="\t",
                    keep_default_na=False,
                    na_values=["n/a"],
                    converters=dict.fromkeys(text, _unescape),
                )
            except ValueError as error:
                raise InputError(
                    f"This result is damaged: {name}.tsv cannot be read ({error}). Run it again."
                ) from None
            self._tables[name] = table.rename(columns=_unescape)
        return self._tables[name]


def table_text(table: pd.DataFrame) -> str:
    """TSV in which no cell is a spreadsheet formula: text that would be one gets a leading apostrophe."""
    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        safe[name] = table[name].map({value: _escape(value) for value in table[name].dropna().unique()})
    text: str = safe.rename(columns=_escape).to_csv(
        sep="\t", index=False, na_rep="n/a", float_format="%.9g", lineterminator="\n"
    )
    return text


def _escape(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)
