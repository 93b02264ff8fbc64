"""Uploads in chunks. What has arrived stays on disk, so the same files dropped again carry on from there."""

import hashlib
import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from filelock import FileLock
from pydantic import BaseModel, Field

from regionlens.core.base.errors import InputError
from regionlens.core.base.limits import MAX_DATASET_BYTES, MAX_FILES, require_disk, size_text
from regionlens.core.data.formats.archive import path_inside, unpack
from regionlens.core.results.model_file import is_unpacked_model
from regionlens.core.results.store import SUMMARY

from .data import StoredData
from .file_changes import Incoming, is_hidden, require_own_files
from .job import Job
from .models import StoredModel
from .records import Record
from .workspace import Workspace

CHUNK_BYTES = 16 * 2**20
TO_MODELS = "(models)"  # in place of a data set's id, sends an upload to the models
_SIZE_BYTES = 8


class OfferedFile(BaseModel):
    """A file that the browser is about to send."""

    name: str
    size: int = Field(ge=0)
    modified: float = 0


class Manifest(Record):
    """The list of files with which the browser starts an upload."""

    files: list[OfferedFile]
    dataset: str | None = None  # to add the files to; else they make a new one

    @property
    def adds_to_dataset(self) -> bool:
        return self.dataset not in (None, "", TO_MODELS)


@dataclass(frozen=True)
class Upload:
    """The folder in which an upload's chunks gather. Its name is a hash of the manifest."""

    folder: Path

    @classmethod
    def start(cls, workspace: Workspace, manifest: Manifest) -> "Upload":
        """Check the manifest against the limits and the free disk, and make or reopen the upload's folder."""
        total = sum(file.size for file in manifest.files)
        if not manifest.files:
            raise InputError("There were no files in what you dropped.")
        if total > MAX_DATASET_BYTES or len(manifest.files) > MAX_FILES:
            raise InputError(
                f"These {len(manifest.files):,} files hold {size_text(total)}. One upload may have {MAX_FILES:,} files "
                f"and {size_text(MAX_DATASET_BYTES)}. Upload only what the analysis needs."
            )
        paths = {path_inside(Path(), file.name) for file in manifest.files}
        if len(paths) < len(manifest.files) or any(parent in paths for path in paths for parent in path.parents):
            raise InputError("Two of these files have the same name. Put them in folders of their own.")
        if manifest.adds_to_dataset:
            require_own_files(workspace.dataset(manifest.dataset))
        content = json.dumps(manifest.model_dump(exclude={"format_version"}))
        upload = cls(workspace.root / "uploads" / hashlib.sha256(content.encode()).hexdigest()[:20])
        require_disk(workspace.root, total - sum(upload.received(manifest)))
        upload.folder.mkdir(exist_ok=True)
        manifest.write(upload.folder / "manifest.json")
        with FileLock(upload.folder / ".lock"):
            (upload.folder / "sizes").write_bytes(b"".join(file.size.to_bytes(_SIZE_BYTES) for file in manifest.files))
        return upload

    @classmethod
    def find(cls, workspace: Workspace, name: str) -> "Upload":
        folder = workspace.root / "uploads" / name
        if not re.fullmatch("[0-9a-f]{20}", name) or not (folder / "sizes").exists():
            raise InputError("This upload is no longer there. Drop the files again.")
        return cls(folder)

    def manifest(self) -> Manifest:
        return Manifest.read(self.folder / "manifest.json")

    def received(self, manifest: Manifest) -> list[int]:
        """Count the bytes of each file that have arrived."""
        return [self._received_size(index) for index in range(len(manifest.files))]

    def append(self, index: int, offset: int, length: int, stream: IO[bytes]) -> int:
        """Add a chunk if it is the next one, and return how much of the file is here."""
        with FileLock(self.folder / ".lock"):
            if offset + length > self._offered_size(index) or length > CHUNK_BYTES:
                raise InputError("A file changed while it was being uploaded. Drop the files again.")
            if offset == self._received_size(index):
                with (self.folder / f"{index}.part").open("ab") as partial_file:
                    shutil.copyfileobj(stream, partial_file, 2**20)
            return self._received_size(index)

    def finish(self, workspace: Workspace) -> StoredData | StoredModel | Job | Incoming:
        """Make a data set of the files, hand them to one, or import them if they are a result folder or a model."""
        with FileLock(self.folder / ".lock"):
            manifest = self.manifest()
            if self.received(manifest) != [file.size for file in manifest.files]:
                raise InputError("Some of the files have not arrived whole. Drop them again to carry on.")
            data = workspace.dataset(manifest.dataset) if manifest.adds_to_dataset else None
            try:
                files, name = self._assemble(manifest)
                if data:
                    return Incoming.receive(data, files)
                if manifest.dataset == TO_MODELS:
                    return workspace.add_model(name, files)
                return _store(workspace, files, name)
            finally:
                shutil.rmtree(self.folder, ignore_errors=True)

    def _assemble(self, manifest: Manifest) -> tuple[Path, str]:
        """Give the files their names and unpack any archives. Return their folder, and a name for the data set.

        For a new data set, folders that enclose all the files are stripped.
        """
        files = self.folder / "files"
        for index, offered in enumerate(manifest.files):
            partial_file, target = self.folder / f"{index}.part", path_inside(files, offered.name)
            target.parent.mkdir(parents=True, exist_ok=True)
            partial_file.touch()
            partial_file.replace(target)
        is_single_file = len(manifest.files) == 1
        for offered in manifest.files:
            path = path_inside(files, offered.name)
            if path.suffix.lower() == ".zip" and not (path.parent / SUMMARY).exists():  # a result's own zips stay whole
                unpacked = _unpack_in_place(path)
                if manifest.adds_to_dataset and is_single_file:  # an archive's name is no folder of the data set
                    return unpacked, unpacked.name
        name = Path(manifest.files[0].name).name.partition(".")[0] if is_single_file else "Uploaded files"
        if manifest.adds_to_dataset:
            return files, name
        while inner := _only_subfolder(files):
            files, name = inner, inner.name
        return files, name

    def _offered_size(self, index: int) -> int:
        """Look up a file's size in bytes, or −1 if there is no such file.

        Reading it from the manifest would cost more the more files there are.
        """
        with (self.folder / "sizes").open("rb") as sizes:
            sizes.seek(min(index, MAX_FILES) * _SIZE_BYTES)
            size = sizes.read(_SIZE_BYTES)
        return int.from_bytes(size) if size else -1

    def _received_size(self, index: int) -> int:
        partial_file = self.folder / f"{index}.part"
        return partial_file.stat().st_size if partial_file.exists() else 0


def _unpack_in_place(archive: Path) -> Path:
    """Replace a zip with a folder of the same name, and return that."""
    folder = archive.with_suffix("")
    if folder.exists():
        raise InputError(f"{archive.name} would unpack over {folder.name}. Upload one of the two.")
    folder.mkdir()
    unpack(archive, folder)
    archive.unlink()
    return folder


def _only_subfolder(folder: Path) -> Path | None:
    """Return the folder's one visible entry, if that is a folder."""
    entries = [path for path in folder.iterdir() if not is_hidden(path.name)]
    return entries[0] if len(entries) == 1 and entries[0].is_dir() else None


def _store(workspace: Workspace, files: Path, name: str) -> StoredData | StoredModel | Job:
    """Import the files if they are a result folder or an exported model, and otherwise make a data set of them."""
    if (files / SUMMARY).is_file() and b'"format_version"' in (files / SUMMARY).read_bytes()[:100]:
        return workspace.import_result(files, name)
    if is_unpacked_model(files):
        return workspace.add_model(name, files)
    return workspace.add_dataset(name, files.rename)
