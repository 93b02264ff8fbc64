"""Folders that appear whole or not at all, even if the writer is killed or another writes the same one."""

import contextlib
import glob
import shutil
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock

_LEFT_BY_SYSTEMS = (".ds_store", "thumbs.db", "desktop.ini")
_LOCK = ".regionlens.lock"


def content_entries(folder: Path) -> list[Path]:
    """List a folder's entries, but for those that Finder, Explorer or a writer at work leaves there."""
    return [
        path
        for path in folder.iterdir()
        if path.name.lower() not in (*_LEFT_BY_SYSTEMS, _LOCK)
        and not path.match("._*")
        and not path.match(".*.partial")
    ]


def is_empty(folder: Path) -> bool:
    return folder.is_dir() and not content_entries(folder)


@contextlib.contextmanager
def replace_atomically(out: Path, check: Callable[[], None] = lambda: None, last: str = "") -> Iterator[Path]:
    """Yield a scratch folder that takes the place of `out` if the block ends without an error.

    Writers of one folder take turns, and each calls `check` in its turn. The file named `last` appears last.
    """
    out = out.resolve()
    in_place = is_empty(out)  # it may be a mount point or the current folder, which must stay where they are
    parent = out if in_place else out.parent
    parent.mkdir(parents=True, exist_ok=True)
    lock_name = _LOCK if in_place else f".{out.name}{_LOCK}"
    with _hold_lock(parent / lock_name):
        check()
        for abandoned in parent.glob(f".{glob.escape(out.name)}-{'[0-9a-f]' * 8}.partial"):
            shutil.rmtree(abandoned, ignore_errors=True)
        scratch = _scratch_name(parent, out)
        scratch.mkdir()
        try:
            yield scratch
            if in_place:
                for path in sorted(scratch.iterdir(), key=lambda path: path.name == last):
                    path.rename(out / path.name)
            else:
                _swap(scratch, out)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _scratch_name(parent: Path, out: Path) -> Path:
    return parent / f".{out.name}-{uuid.uuid4().hex[:8]}.partial"


def _swap(scratch: Path, out: Path) -> None:
    """Move `scratch` to `out`, and only then delete what was there."""
    if not out.exists():
        scratch.rename(out)
        return
    old = out.rename(scratch.with_suffix(".old"))
    scratch.rename(out)
    shutil.rmtree(old)


@contextlib.contextmanager
def _hold_lock(path: Path) -> Iterator[None]:
    """Wait for a lock file, hold it during the block, and remove it afterwards."""
    with FileLock(path):
        try:
            yield
        finally:
            with contextlib.suppress(OSError):  # Windows removes it only as it is released
                path.unlink()
