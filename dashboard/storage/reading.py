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
    files: str
    answers: dict[str, Any]


def begin_reading(data: StoredData) -> None:
    """Make way for a new preview. A finished one is set aside, in case the new one is cancelled."""
    data.preview.cancel()
    if data.preview.status().state == "done":
        shutil.rmtree(_earlier(data).folder, ignore_errors=True)
        data.preview.folder.rename(_earlier(data).folder)
    data.preview.folder.mkdir(exist_ok=True)
    if data.record().answers.get("space") == "mni" and _has_other_scans(data):
        data.answer(space=None)
    _Basis(files=_state_of_files(data), answers=data.record().answers).write(data.preview.folder / "basis.json")


def undo_reading(data: StoredData) -> None:
    """Go back to the last finished preview and its answers, if the files are still those that it read."""
    with data.lock():
        basis = _basis(_earlier(data))
        if data.preview.status().state != "cancelled" or basis is None or basis.files != _state_of_files(data):
            return
        now = data.record().answers
        restored = {name: value for name, value in basis.answers.items() if name not in _NOT_READ_WITH}
        data.answer(**{name: None for name in now if name not in _NOT_READ_WITH} | restored)
        shutil.rmtree(data.preview.folder)
        _earlier(data).folder.rename(data.preview.folder)


def needs_reading(data: StoredData) -> bool:
    """Whether it was never read, or its files have changed since, as those of a folder opened in place may."""
    status, basis = data.preview.status(), _basis(data.preview)
    if status.active:
        return False
    return status.state == "damaged" or (basis is not None and basis.files != _state_of_files(data))


def _has_other_scans(data: StoredData) -> bool:
    """Whether the scans that were last read are all gone, or mostly replaced. Their space says nothing of others'."""
    basis = _basis(_earlier(data))
    if basis is None or basis.files == _state_of_files(data):
        return False
    before = preview_of(_earlier(data)).summary.scan_digests or {}
    remaining = [name for name in before if (data.files / name).is_file()]
    compared = remaining[:: 1 + len(remaining) // _SCANS_COMPARED]
    unchanged = sum(digest(data.files / name) == before[name] for name in compared)
    return bool(before) and 2 * unchanged <= len(compared)


def _earlier(data: StoredData) -> Job:
    return Job(data.folder / "earlier-preview")


def _basis(job: Job) -> _Basis | None:
    try:
        return _Basis.read(job.folder / "basis.json")
    except InputError:
        return None


def _state_of_files(data: StoredData) -> str:
    folder, state = Folder.scan(data.files), hashlib.sha256()
    for path in folder.files:
        status = path.stat() if path.exists() else path.lstat()
        state.update(ascii((folder.name(path), status.st_size, status.st_mtime_ns)).encode())
    return state.hexdigest()
