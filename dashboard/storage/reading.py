"""What a data set's preview was read from, whether that still holds, and going back to the one before."""

import hashlib
import shutil
from typing import Any

from regionlens.core.base.errors import InputError
from regionlens.core.data.layouts.folder import Folder
from regionlens.core.data.sources.checksums import digest

from .data import StoredData, preview_of
from .job import Job
from .records import Record

_SCANS_COMPARED = 10
_NOT_READ_WITH = ("space", "alignment")  # answers that a preview does not depend on


class _Basis(Record):
    """The content of basis.json: a fingerprint of the files, and the answers, that a preview was read from."""

    files: str
    answers: dict[str, Any]


def begin_reading(data: StoredData) -> None:
    """Make way for a new preview. A finished one is set aside, in case the new one is cancelled."""
    data.preview.cancel()
    if data.preview.status().state == "done":
        shutil.rmtree(_earlier_preview(data).folder, ignore_errors=True)
        data.preview.folder.rename(_earlier_preview(data).folder)
    data.preview.folder.mkdir(exist_ok=True)
    if data.record().answers.get("space") == "mni" and _has_other_scans(data):
        data.answer(space=None)
    _Basis(files=_fingerprint_files(data), answers=data.record().answers).write(data.preview.folder / "basis.json")


def undo_reading(data: StoredData) -> None:
    """Go back to the last finished preview and its answers, if the files are still those that it read."""
    with data.lock():
        basis = _read_basis(_earlier_preview(data))
        if data.preview.status().state != "cancelled" or basis is None or basis.files != _fingerprint_files(data):
            return
        cleared = {name: None for name in data.record().answers if name not in _NOT_READ_WITH}
        restored = {name: value for name, value in basis.answers.items() if name not in _NOT_READ_WITH}
        data.answer(**cleared | restored)
        shutil.rmtree(data.preview.folder)
        _earlier_preview(data).folder.rename(data.preview.folder)


def needs_reading(data: StoredData) -> bool:
    """Say whether it was never read, or its files have changed since, as those of a folder opened in place may."""
    status, basis = data.preview.status(), _read_basis(data.preview)
    if status.active:
        return False
    return status.state == "damaged" or (basis is not None and basis.files != _fingerprint_files(data))


def _has_other_scans(data: StoredData) -> bool:
    """Say whether the scans that were last read are all gone, or mostly replaced.

    What the user said of their space then says nothing of the new ones.
    """
    basis = _read_basis(_earlier_preview(data))
    if basis is None or basis.files == _fingerprint_files(data):
        return False
    before = preview_of(_earlier_preview(data)).summary.scan_digests or {}
    remaining = [name for name in before if (data.files / name).is_file()]
    step = 1 + len(remaining) // _SCANS_COMPARED
    compared = remaining[::step]
    n_unchanged = sum(digest(data.files / name) == before[name] for name in compared)
    return bool(before) and n_unchanged <= len(compared) / 2


def _earlier_preview(data: StoredData) -> Job:
    return Job(data.folder / "earlier-preview")


def _read_basis(job: Job) -> _Basis | None:
    try:
        return _Basis.read(job.folder / "basis.json")
    except InputError:
        return None


def _fingerprint_files(data: StoredData) -> str:
    """Hash the files' names, sizes and times of change."""
    folder = Folder.scan(data.files)
    state = hashlib.sha256()
    for path in folder.files:
        status = path.stat() if path.exists() else path.lstat()
        state.update(ascii((folder.name(path), status.st_size, status.st_mtime_ns)).encode())
    return state.hexdigest()
