"""Writing and reading result folders.

A folder holds JSON, TSV, images and zips of arrays only, and its summary lists the other files with their sizes. A
group's folder also holds such a folder for each of its subjects.
"""

import atexit
import gzip
import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import nibabel as nib
import pandas as pd
from pydantic import ValidationError

from ..base.errors import InputError
from ..data.formats.archive import unpack
from ..data.spaces.space import Files
from .folders import content_entries, is_empty, replace_atomically
from .migration import upgraded_record, upgraded_table
from .null_files import NULL_IMAGES
from .result import Result
from .summary import Record, Summary
from .tsv import read_tsv, table_text

FORMAT_VERSION = 3
SUMMARY = "summary.json"
MEMBERS = "subjects"  # the folder of their folders
PREDICTION = "prediction"  # the kind of an analysis that has `applied_to`; its summary says "analysis" all the same
_SURFACES = (".dscalar.nii", ".gii", ".mgh")
S = TypeVar("S", bound=Summary)
T = TypeVar("T")


@dataclass(frozen=True)
class Destination:
    """Where a result is to go, checked before the work starts and again as it is written."""

    out: Path
    overwrite: bool
    earlier_mtime: int | None  # in ns, of any result that was there when the work started

    @classmethod
    def of(cls, out: Path, overwrite: bool = False) -> Self:
        """Check that a result may be written to `out`, and remember what is there now."""
        _check_destination(out, overwrite)
        return cls(out, overwrite, _written_at(out))

    def require_apart_from(self, sources: Iterable[Path | None]) -> None:
        """Refuse to replace a result or model that the work itself reads."""
        for source in filter(None, sources):
            if source.resolve().is_relative_to(self.out.resolve()):
                raise InputError(f"⟦out⟧ would replace {source.name}, which this is made from. Choose another folder.")

    @property
    def unfinished(self) -> Path:
        """A hidden folder where parts of the work may wait until the whole is written. It is no part of any result."""
        out = self.out.resolve()
        inside = out / ".unfinished.partial"
        beside = out.with_name(f".{out.name}.unfinished.partial")
        return inside if out.is_dir() and not beside.exists() else beside

    def write(self, result: Result[Summary]) -> None:
        """Write the result. If another command got there first, write it beside that one and raise `InputError`."""
        try:
            with replace_atomically(self.out, self._check_again, last=SUMMARY) as folder:
                _write_files(result, folder)
            shutil.rmtree(self.unfinished, ignore_errors=True)
        except _Overtaken:
            out = self.out.resolve()
            beside = out.with_name(f"{out.name}-{uuid.uuid4().hex[:6]}")
            write_result(result, beside)
            raise InputError(
                f"Another command wrote {self.out} while this one ran, and was not overwritten. This result is in "
                f"{beside}. Give each command its own ⟦out⟧."
            ) from None

    def _check_again(self) -> None:
        if _written_at(self.out) not in (self.earlier_mtime, None):
            raise _Overtaken
        _check_destination(self.out, self.overwrite)


class _Overtaken(Exception):
    """Another command wrote a result to the destination in the meantime."""


def write_result(result: Result[Summary], out: Path, overwrite: bool = False) -> None:
    Destination.of(out, overwrite).write(result)


def _written_at(out: Path) -> int | None:
    return (out / SUMMARY).stat().st_mtime_ns if (out / SUMMARY).is_file() else None


def _check_destination(out: Path, overwrite: bool) -> None:
    """Refuse `out` unless it is new or empty, or holds only a result that may be overwritten."""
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
    """Find whatever the user has put in a result's folder or its subjects', as paths within it."""
    record = read_record(folder)
    members = member_folders(folder, record)
    unlisted = {path.name for path in content_entries(folder)} - {SUMMARY, *record["files"]}
    if not members:
        return unlisted
    unlisted.discard(MEMBERS)
    if (folder / MEMBERS).is_dir():
        for path in content_entries(folder / MEMBERS):
            if path in members.values():
                unlisted |= {f"{MEMBERS}/{path.name}/{name}" for name in _unlisted_entries(path)}
            else:
                unlisted.add(f"{MEMBERS}/{path.name}")
    return unlisted


def member_folders(folder: Path, record: Record) -> dict[str, Path]:
    """List the folders of a group's subjects, by name. Names that would lead out of `folder` are refused."""
    names = record.get("members", [])
    if any(Path(name).name != name or name.startswith(".") for name in names):
        raise _not_a_result(folder)
    return {name: folder / MEMBERS / name for name in names}


def verified_file_paths(folder: Path) -> list[str]:
    """Check a result's files, its subjects' too, and list their paths within its folder."""
    record = verify_files(folder)
    paths = [SUMMARY, *record["files"]]
    for name, member_folder in member_folders(folder, record).items():
        paths += [f"{MEMBERS}/{name}/{file}" for file in verified_file_paths(member_folder)]
    return paths


def _write_files(result: Result[Summary], folder: Path) -> None:
    """Write a result's files, its summary and its subjects' folders, and flush them to disk."""
    for name, table in result.files.tables.items():
        (folder / f"{name}.tsv").write_text(table_text(table), encoding="utf-8")
    for name, image in result.files.images.items():
        type(image).from_image(image).to_filename(folder / f"{name}.nii.gz")  # a copy, which takes the name
    surfaces = {name: surface.to_bytes() for name, surface in result.files.surfaces.items()}
    for name, content in {**surfaces, **result.files.archives}.items():
        (folder / name).write_bytes(content)
    for name, text in result.files.texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    sizes = {path.name: path.stat().st_size for path in sorted(folder.iterdir())}
    record = as_record(result.summary) | {"files": sizes}
    if result.members:
        record["members"] = list(result.members)
    (folder / SUMMARY).write_text(json.dumps(record, indent=2, allow_nan=False), encoding="utf-8")
    for path in folder.iterdir():
        with path.open("ab") as written:
            os.fsync(written.fileno())
    for name, member in result.members.items():
        (folder / MEMBERS / name).mkdir(parents=True)
        _write_files(member, folder / MEMBERS / name)


def as_record(summary: Summary) -> Record:
    """Turn a summary into the contents of summary.json. A field that does not apply to this result is left out."""
    record = summary.model_dump(mode="json", by_alias=True)
    optional = [name for name, field in type(summary).model_fields.items() if field.default is None]
    absent = [name for name in optional if not record[name] and not isinstance(record[name], float)]
    present = {name: value for name, value in record.items() if name not in absent}
    return {"format_version": FORMAT_VERSION, **present, "notes": [note.sentence() for note in summary.notes]}


def read_record(folder: Path) -> Record:
    """Read summary.json, in any format that this version knows."""
    try:
        record: Record = json.loads((folder / SUMMARY).read_bytes())
        version = int(record["format_version"])
        if version <= FORMAT_VERSION:
            _ = record["kind"], dict(record["files"])  # raises if either is missing or malformed
    except (OSError, ValueError, KeyError, TypeError):
        raise _not_a_result(folder) from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"This result has format {version}, and this Regionlens reads up to {FORMAT_VERSION}. Upgrade it."
        )
    return record


def verify_files(folder: Path) -> Record:
    """Check that every file that summary.json lists is there at its size, and return that record."""
    record = read_record(folder)
    for name, size in record["files"].items():
        if Path(name).name != name or not (folder / name).is_file() or (folder / name).stat().st_size != size:
            raise InputError(f"This result is damaged: {name} is missing or was changed. Run it again.")
    return record


def read_result(folder: Path, summaries: Mapping[str, type[S]]) -> Result[S]:
    """Open a result's folder. Tables and images are read when they are first used.

    `summaries` has the type of summary for each kind of result.
    """
    record = verify_files(folder)
    kind = PREDICTION if "applied_to" in record else record["kind"]
    if kind not in summaries:
        raise InputError(f"This Regionlens does not know results of the kind '{record['kind']}'. Upgrade it.")
    summary_type, version, names = summaries[kind], record["format_version"], list(record["files"])
    try:
        summary = summary_type.model_validate(upgraded_record(record))
    except (ValidationError, KeyError, TypeError, AttributeError):
        raise _not_a_result(folder) from None

    def paths_ending_in(suffix: str) -> dict[str, Path]:
        return {name.removesuffix(suffix): folder / name for name in names if name.endswith(suffix)}

    def read_table(path: Path) -> pd.DataFrame:
        return upgraded_table(summary.kind, path.stem, read_tsv(path, summary.text_columns), version)

    files = Files(
        tables=_LazyFiles(paths_ending_in(".tsv"), read_table),
        images=_LazyFiles(paths_ending_in(".nii.gz"), _read_image),
        texts={f"{name}.txt": path.read_text(encoding="utf-8") for name, path in paths_ending_in(".txt").items()},
        surfaces=_LazyFiles({name: folder / name for name in names if name.endswith(_SURFACES)}, _read_image),
        archives=_LazyFiles({name: folder / name for name in names if name.endswith(".zip")}, Path.read_bytes),
    )
    members = _LazyFiles(member_folders(folder, record), lambda member_folder: read_result(member_folder, summaries))
    return Result(summary, files, folder, members)


def read_packed_result(archive: Path, summaries: Mapping[str, type[S]]) -> Result[S]:
    """Open a zip of a result's folder. It stays unpacked in a temporary folder until the program ends."""
    folder = Path(tempfile.mkdtemp(prefix="regionlens-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    unpack(archive, folder)
    found = min(folder.rglob(SUMMARY), key=lambda path: len(path.parts), default=None)
    if found is None:
        raise _not_a_result(archive)
    return replace(read_result(found.parent, summaries), folder=archive)


def read_now(result: Result[Summary]) -> None:
    """Read the tables and maps, so that the result outlasts its folder. Null draws and members are large, and wait."""
    files = result.files
    for lazy_files in (files.tables, files.images, files.surfaces, files.archives):
        for name in lazy_files.keys() - NULL_IMAGES:
            _ = lazy_files[name]


def _read_image(path: Path) -> nib.Nifti1Image:
    """Read an image of whatever format its name says, with its values in memory."""
    kind: Any = type(nib.load(path))
    content = path.read_bytes()
    return cast(nib.Nifti1Image, kind.from_bytes(gzip.decompress(content) if path.suffix == ".gz" else content))


def _not_a_result(folder: Path) -> InputError:
    return InputError(f"{folder.name} is not a Regionlens result, or is damaged: its {SUMMARY} cannot be read.")


def _version_of(path: Path) -> tuple[int, int] | None:
    """Identify a file or folder by its inode and time of change, which differ once it has been replaced."""
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None


class _LazyFiles(Mapping[str, T]):
    """Files by name, each read when it is first asked for. One that has changed since the start is refused."""

    def __init__(self, paths: dict[str, Path], read: Callable[[Path], T]) -> None:
        self._paths, self._read = paths, read
        self._cache: dict[str, T] = {}
        self._versions = {name: _version_of(path) for name, path in paths.items()}

    def __getitem__(self, name: str) -> T:
        if name not in self._cache:
            path = self._paths[name]
            if _version_of(path) != self._versions[name]:
                raise InputError(f"The folder {path.parent.name} has changed since it was opened. Open it again.")
            self._cache[name] = self._read(path)
        return self._cache[name]

    def __contains__(self, name: object) -> bool:
        return name in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)
