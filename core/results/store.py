"""Writing and reading result folders.

A folder holds JSON, TSV and images only, and its summary lists the other files with their sizes. A group's folder
also holds such a folder for each of its subjects.
"""

import gzip
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import nibabel as nib
import pandas as pd
from pydantic import ValidationError

from ..base.errors import InputError
from ..data.spaces.space import Files
from .folders import is_empty, own_entries, replacing
from .migration import upgraded_record, upgraded_table
from .null_files import NULL_IMAGES
from .result import Result
from .summary import Record, Summary
from .tsv import read_tsv, table_text

FORMAT_VERSION = 3
SUMMARY = "summary.json"
MEMBERS = "subjects"  # the folder of their folders
_SURFACES = (".dscalar.nii", ".gii", ".mgh")
S = TypeVar("S", bound=Summary)
T = TypeVar("T")


@dataclass(frozen=True)
class Destination:
    """Where a result is to go, checked before the work starts and again as it is written."""

    out: Path
    overwrite: bool
    replaces: int | None  # when the result that was there at first had been written

    @classmethod
    def of(cls, out: Path, overwrite: bool = False) -> Self:
        _check_destination(out, overwrite)
        return cls(out, overwrite, _written_at(out))

    @property
    def unfinished(self) -> Path:
        """Where parts of the work may wait until the whole is written. It is hidden, and no part of any result."""
        out = self.out.resolve()
        inside, beside = out / f".{MEMBERS}.partial", out.with_name(f".{out.name}.{MEMBERS}.partial")
        return inside if out.is_dir() and not beside.exists() else beside

    def write(self, result: Result[Summary]) -> None:
        """If another command got there first, neither result is lost."""
        try:
            with replacing(self.out, self._check_again, last=SUMMARY) as folder:
                _write_files(result, folder)
            shutil.rmtree(self.unfinished, ignore_errors=True)
        except _Overtaken:
            whole = self.out.resolve()
            beside = whole.with_name(f"{whole.name}-{uuid.uuid4().hex[:6]}")
            write_result(result, beside)
            raise InputError(
                f"Another command wrote {self.out} while this one ran, and was not overwritten. This result is in "
                f"{beside}. Give each command its own ⟦out⟧."
            ) from None

    def _check_again(self) -> None:
        if _written_at(self.out) not in (self.replaces, None):
            raise _Overtaken
        _check_destination(self.out, self.overwrite)


class _Overtaken(Exception):
    pass


def write_result(result: Result[Summary], out: Path, overwrite: bool = False) -> None:
    Destination.of(out, overwrite).write(result)


def _written_at(out: Path) -> int | None:
    return (out / SUMMARY).stat().st_mtime_ns if (out / SUMMARY).is_file() else None


def _check_destination(out: Path, overwrite: bool) -> None:
    """Only an empty folder is written to unasked, and only a result is ever replaced."""
    if out.exists() and not is_empty(out):
        if not (out / SUMMARY).is_file():
            raise InputError(f"{out} exists and is not a Regionlens result. Choose a new folder with ⟦out⟧.")
        if not overwrite:
            raise InputError(f"{out} holds a result already. Choose another ⟦out⟧, or add ⟦overwrite⟧.")
        if others := sorted(_unlisted_entries(out)):
            raise InputError(f"{out} holds other files too, such as {others[0]}. Move them, or choose another ⟦out⟧.")
    parent = out if is_empty(out) else next(folder for folder in out.absolute().parents if folder.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise InputError(f"{out} cannot be made in {parent}. Choose another ⟦out⟧.")


def _unlisted_entries(folder: Path) -> set[str]:
    """Whatever the user has put in a result's folder."""
    record = read_record(folder)
    members = member_folders(folder, record)
    others = {path.name for path in own_entries(folder)} - {SUMMARY, *record["files"], *[MEMBERS] * bool(members)}
    for path in own_entries(folder / MEMBERS) if members and (folder / MEMBERS).is_dir() else ():
        inner = _unlisted_entries(path) if path in members.values() else {""}
        others |= {Path(MEMBERS, path.name, name).as_posix() for name in inner}
    return others


def member_folders(folder: Path, record: Record) -> dict[str, Path]:
    names = record.get("members", [])
    if any(Path(name).name != name or name.startswith(".") for name in names):
        raise _not_a_result(folder)
    return {name: folder / MEMBERS / name for name in names}


def whole_files(folder: Path) -> list[str]:
    """The paths within a result's folder of all its files, its subjects' too, once each has been checked."""
    record = check_whole(folder)
    nested = [
        f"{MEMBERS}/{name}/{file}" for name, own in member_folders(folder, record).items() for file in whole_files(own)
    ]
    return [SUMMARY, *record["files"], *nested]


def _write_files(result: Result[Summary], folder: Path) -> None:
    for name, table in result.files.tables.items():
        (folder / f"{name}.tsv").write_text(table_text(table), encoding="utf-8")
    for name, image in result.files.images.items():
        type(image).from_image(image).to_filename(folder / f"{name}.nii.gz")  # a copy, which takes the name
    for name, surface in result.files.surfaces.items():
        (folder / name).write_bytes(surface.to_bytes())
    for name, text in result.files.texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    sizes = {path.name: path.stat().st_size for path in sorted(folder.iterdir())}
    record = (
        as_record(result.summary) | {"files": sizes} | ({"members": list(result.members)} if result.members else {})
    )
    (folder / SUMMARY).write_text(json.dumps(record, indent=2, allow_nan=False), encoding="utf-8")
    for path in folder.iterdir():
        with path.open("ab") as written:
            os.fsync(written.fileno())
    for name, member in result.members.items():
        (folder / MEMBERS / name).mkdir(parents=True)
        _write_files(member, folder / MEMBERS / name)


def as_record(summary: Summary) -> Record:
    """As summary.json has it. A field that does not apply to this result is left out."""
    record = summary.model_dump(mode="json", by_alias=True)
    absent = [name for name, field in type(summary).model_fields.items() if field.default is None and not record[name]]
    present = {name: value for name, value in record.items() if name not in absent}
    return {"format_version": FORMAT_VERSION, **present, "notes": [note.sentence() for note in summary.notes]}


def read_record(folder: Path) -> Record:
    """summary.json, in any format that this version can read."""
    try:
        record: Record = json.loads((folder / SUMMARY).read_bytes())
        version = int(record["format_version"])
        if version <= FORMAT_VERSION:
            _ = record["kind"], dict(record["files"])
    except (OSError, ValueError, KeyError, TypeError):
        raise _not_a_result(folder) from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"This result has format {version}, and this Regionlens reads up to {FORMAT_VERSION}. Upgrade it."
        )
    return record


def check_whole(folder: Path) -> Record:
    """Its summary.json, once every file that it lists has been found at its size."""
    record = read_record(folder)
    for name, size in record["files"].items():
        if Path(name).name != name or not (folder / name).is_file() or (folder / name).stat().st_size != size:
            raise InputError(f"This result is damaged: {name} is missing or was changed. Run it again.")
    return record


def read_result(folder: Path, summaries: Mapping[str, type[S]]) -> Result[S]:
    """`summaries` has the type for each kind. Tables and images are read when they are first used."""
    record = check_whole(folder)
    if record["kind"] not in summaries:
        raise InputError(f"This Regionlens does not know results of the kind '{record['kind']}'. Upgrade it.")
    kind, version, names = summaries[record["kind"]], record["format_version"], list(record["files"])
    try:
        summary = kind.model_validate(upgraded_record(record))
    except (ValidationError, KeyError, TypeError, AttributeError):
        raise _not_a_result(folder) from None

    def named(suffix: str) -> dict[str, Path]:
        return {name.removesuffix(suffix): folder / name for name in names if name.endswith(suffix)}

    def read_table(path: Path) -> pd.DataFrame:
        return upgraded_table(summary.kind, path.stem, read_tsv(path, summary.text_columns), version)

    files = Files(
        tables=_OnDemand(named(".tsv"), read_table),
        images=_OnDemand(named(".nii.gz"), _read_image),
        texts={f"{name}.txt": path.read_text(encoding="utf-8") for name, path in named(".txt").items()},
        surfaces=_OnDemand({name: folder / name for name in names if name.endswith(_SURFACES)}, _read_image),
    )
    members = _OnDemand(member_folders(folder, record), lambda own: read_result(own, summaries))
    return Result(summary, files, folder, members)


def read_now(result: Result[Summary]) -> None:
    """Read the tables and maps, so that the result outlasts its folder. Null draws and members are large, and wait."""
    files = result.files
    for part in (files.tables, files.images, files.surfaces):
        for name in part.keys() - NULL_IMAGES:
            _ = part[name]


def _read_image(path: Path) -> nib.Nifti1Image:
    """Whatever kind its name says, with its values in memory."""
    kind: Any = type(nib.load(path))
    content = path.read_bytes()
    return cast(nib.Nifti1Image, kind.from_bytes(gzip.decompress(content) if path.suffix == ".gz" else content))


def _not_a_result(folder: Path) -> InputError:
    return InputError(f"{folder.name} is not a Regionlens result, or is damaged: its {SUMMARY} cannot be read.")


def _version_of(path: Path) -> tuple[int, int] | None:
    """It differs once the file or folder has been replaced."""
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None


class _OnDemand(Mapping[str, T]):
    """Files by name, each read once, and only as it was when the result was opened."""

    def __init__(self, paths: dict[str, Path], read: Callable[[Path], T]) -> None:
        self._paths, self._read = paths, read
        self._kept: dict[str, T] = {}
        self._versions = {name: _version_of(path) for name, path in paths.items()}

    def __getitem__(self, name: str) -> T:
        if name not in self._kept:
            path = self._paths[name]
            if _version_of(path) != self._versions[name]:
                raise InputError(f"The folder {path.parent.name} has changed since it was opened. Open it again.")
            self._kept[name] = self._read(path)
        return self._kept[name]

    def __contains__(self, name: object) -> bool:
        return name in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)
