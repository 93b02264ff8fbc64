"""Unpacking zip archives, and keeping file names that come from outside within the folder that they are meant for."""

import lzma
import re
import shutil
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

import chardet

from ...base.errors import InputError
from ...base.limits import MAX_DATASET_BYTES, MAX_FILES, require_disk, size_text

_CONTROL = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")  # joiners and narrow spaces are ordinary parts of names
_MAX_PART_BYTES = 255
_MAX_NAME_LENGTH = 1000
_UTF8_FLAG = 0x800


def path_inside(folder: Path, name: str) -> Path:
    """Return the path of a relative file name in `folder`. Refuse any name that could lead elsewhere."""
    path = PureWindowsPath(name)  # splits at both kinds of slash, and knows drives
    is_relative = bool(path.parts) and not path.anchor
    is_plain = len(name) <= _MAX_NAME_LENGTH and not _CONTROL.search(name) and all(map(_is_plain_part, path.parts))
    if not (is_relative and is_plain):
        raise InputError(f"The file name {name[:200]!r} is not a plain relative name. Rename the file.")
    return folder.joinpath(*path.parts)


def _is_plain_part(part: str) -> bool:
    """Tell whether one part of a path is short enough, and is more than dots and spaces, which may mean a parent."""
    return bool(part.strip(". ")) and len(part.encode(errors="replace")) <= _MAX_PART_BYTES


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def unpack(archive: Path, folder: Path) -> None:
    """Unpack a zip as ordinary files, after checking every name and the unpacked size."""
    try:
        with zipfile.ZipFile(archive) as source:
            members = [member for member in source.infolist() if not member.filename.endswith(("/", "\\"))]
            n_bytes = sum(member.file_size for member in members)  # zipfile never reads past a stated size
            if n_bytes > MAX_DATASET_BYTES or len(members) > MAX_FILES:
                raise InputError(
                    f"{archive.name} unpacks to {size_text(n_bytes)} in {len(members):,} files. The limits are "
                    f"{size_text(MAX_DATASET_BYTES)} and {MAX_FILES:,} files. Pack only what the analysis needs."
                )
            targets = [path_inside(folder, _member_name(member)) for member in members]
            if len(set(targets)) < len(targets):
                raise InputError(f"{archive.name} holds two files of the same name. Pack it again.")
            require_disk(folder, n_bytes)
            for member, target in zip(members, targets, strict=True):
                target.parent.mkdir(parents=True, exist_ok=True)
                with source.open(member) as packed, target.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
    except (
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        UnicodeDecodeError,
        EOFError,
        RuntimeError,
        FileExistsError,
        NotADirectoryError,
        IsADirectoryError,
    ) as error:
        raise InputError(
            f"{archive.name} cannot be unpacked ({error}). If it was not copied whole, get it again; if it has a "
            "password, pack it with none."
        ) from None


def _member_name(member: zipfile.ZipInfo) -> str:
    """Decode a member's name. macOS writes UTF-8 without saying so, and zipfile then reads it as cp437."""
    if member.flag_bits & _UTF8_FLAG:
        return member.filename
    stored = member.orig_filename.encode("cp437")
    encoding = chardet.detect(stored, include_encodings=["utf-8", "cp437"], no_match_encoding="cp437")["encoding"]
    return stored.decode(encoding or "cp437")
