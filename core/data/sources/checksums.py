"""The SHA-256 of every file that an analysis read, and whether they are still the same."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from pydantic import BaseModel

from ... import __version__
from ...base.errors import InputError, MissingDataError, StaleResultError, counted, listed
from ...settings import is_in_memory
from ..dataset import Dataset
from ..formats.images import is_image


class Fingerprint(BaseModel):
    """The checksums that an analysis recorded."""

    inputs: dict[str, str]
    has_side_files: bool = True  # version 0.1.0 recorded none for confounds, or for Analyze's .hdr and .mat


def checksums(dataset: Dataset, data: Path) -> dict[str, str]:
    """Compute the inputs' checksums. Files go by their paths from the data's folder, and objects in memory by name."""
    names = {path: Path(os.path.relpath(path, _data_folder(data))).as_posix() for path in dataset.files}
    return {name: digest(path) for path, name in names.items()} | dataset.digests


def load_unchanged(load: Callable[[], Dataset], earlier: Fingerprint, data: Path) -> tuple[Dataset, dict[str, str]]:
    """Load an analysis's data again, and return them with their checksums.

    Raise `MissingDataError` if files are gone, and `StaleResultError` if they have changed, even where that makes the
    loading itself fail.
    """
    if not (data.exists() or is_in_memory(data)):
        raise MissingDataError(f"The analysis's own data are missing: there is nothing at {data}.")
    try:
        dataset = load()
    except InputError as error:
        paths = {name: _data_folder(data) / name for name in earlier.inputs}
        _require_unchanged({name: digest(path) for name, path in paths.items() if path.is_file()}, earlier, data)
        # The error's answers are not passed on, since they would change an analysis that is finished.
        raise StaleResultError(
            f"The analysis's own data cannot be read as they were. {error.text} Then analyse them afresh."
        ) from None
    inputs = checksums(dataset, data)
    _require_unchanged(inputs, earlier, data)
    return dataset, inputs


def name_of_work(settings: BaseModel, inputs: dict[str, str] | None = None) -> str:
    """Make a name that changes with the settings, with any of these checksums, and with the version of Regionlens."""
    return hashlib.sha256(f"{__version__} {settings.model_dump_json()} {inputs}".encode()).hexdigest()[:24]


def digest(path: Path) -> str:
    """Compute a file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _require_unchanged(now: dict[str, str], earlier: Fingerprint, data: Path) -> None:
    """Refuse files that were changed, added or removed. Two maps that swapped names count as changed."""
    before = {_normalise_name(name): checksum for name, checksum in earlier.inputs.items()}
    current = {_normalise_name(name): checksum for name, checksum in now.items()}
    changed = [name for name in current if name in before and current[name] != before[name]]
    moved = _outside_files(before) & _outside_files(current)  # the way to them differs if only the data have moved
    added = [name for name in current if name not in before and _identity(name, current) not in moved]
    if not earlier.has_side_files:
        added = [name for name in added if is_image(Path(name))]
    absent = [name for name in before if name not in current and _identity(name, before) not in moved]
    missing = [name for name in absent if not (_data_folder(data) / name).exists()]
    if missing and not changed:
        raise MissingDataError(
            f"{counted(len(missing), 'file')} of the analysis's own data cannot be found in {data.name} "
            f"({listed(missing, 4)})."
        )
    if differing := changed + added + missing:
        raise StaleResultError(
            f"The files of {data.name} have changed since the analysis was run ({listed(differing, 4)}). "
            "Restore them, or analyse them afresh."
        )


def _outside_files(checksums_by_name: dict[str, str]) -> set[tuple[str, str]]:
    return {_identity(name, checksums_by_name) for name in checksums_by_name if name.startswith("../")}


def _identity(name: str, checksums_by_name: dict[str, str]) -> tuple[str, str]:
    """Identify a file by its own name and its checksum, wherever it lies."""
    return PurePosixPath(name).name, checksums_by_name[name]


def _data_folder(data: Path) -> Path:
    return data if data.is_dir() else data.parent


def _normalise_name(name: str) -> str:
    """Normalise a file's name. The number of '..' before one outside the data depends on where a zip was unpacked."""
    parts = PurePosixPath(name.replace("\\", "/")).parts
    if parts[0] != "..":
        return "/".join(parts)
    return "../" + "/".join(part for part in parts if part != "..")
