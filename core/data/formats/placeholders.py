"""Files that stand in for content which has not been fetched."""

from pathlib import Path

from ...base.errors import InputError

_POINTER_BYTES = 1024
_DATALAD = "It has not been fetched: run 'datalad get' on it, or on its folder."


def refuse_placeholder(path: Path) -> None:
    """Refuse a file that only stands in for its content: DataLad's dead link or pointer, or Git LFS's pointer."""
    if path.is_symlink() and not path.exists():
        if "annex" in path.readlink().parts:
            raise InputError(f"{path.name} is a DataLad link without its content. {_DATALAD}")
        raise InputError(
            f"{path.name} is a link to a file that is not there. Restore it; in a DataLad data set, run 'datalad get'."
        )
    if path.is_file() and path.stat().st_size < _POINTER_BYTES:
        start = path.read_bytes()
        if start.lstrip(b"./").startswith((b"annex/objects/", b"git/annex/objects/")):
            raise InputError(f"{path.name} is a DataLad pointer without its content. {_DATALAD}")
        if start.startswith(b"version https://git-lfs"):
            raise InputError(f"{path.name} is a Git LFS pointer without its content. Run 'git lfs pull'.")
