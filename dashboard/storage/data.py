"""A stored data set: the user's files as they came, and their answers on how to read them."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.data.atlas import names_a_file
from core.errors import InputError
from core.results.store import Stored
from dashboard.storage.job import Job
from dashboard.storage.records import Record, new_id, read_record, write_record

FILE_SETTINGS = ("table", "mask", "atlas", "atlas_labels", "anatomy", "alignment")
OWN = "@"  # before the name of a file that Regionlens made, kept beside the user's files and not among them
_MOVE_THE_BRAIN = ("subject", "bids_task", "bids_space", "bids_pipeline", "table", "anatomy", "orientation")


@dataclass(frozen=True)
class StoredData:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def preview(self) -> Job:
        return Job(self.folder / "preview")

    @property
    def alignment(self) -> Job:
        return Job(self.folder / "alignment")

    def record(self) -> Record:
        """`name`, `created`, `source` (a folder opened in place, or None) and `answers`."""
        return read_record(self.folder / "dataset.json", "name", "created", "source", "answers")

    def is_whole(self) -> bool:
        try:
            return self.files.is_dir()
        except InputError:
            return False

    @property
    def files(self) -> Path:
        return Path(self.record()["source"] or self.folder / "files")

    def describe(self, **changes: Any) -> None:
        write_record(self.folder / "dataset.json", {**self.record(), **changes})

    def answer(self, **changes: Any) -> None:
        """Change settings; None restores a default. An alignment holds only for the images that it was made on."""
        before = self.record()["answers"]
        answers = {name: value for name, value in {**before, **changes}.items() if value is not None}
        if any(before.get(name) != answers.get(name) for name in _MOVE_THE_BRAIN):
            answers.pop("alignment", None)
            self.forget_alignment()
        if before.get("bids_space") != answers.get("bids_space"):
            answers.pop("space", None)
        self.describe(answers=answers)

    def forget_alignment(self) -> None:
        self.alignment.cancel()
        shutil.rmtree(self.alignment.folder, ignore_errors=True)

    def values(self, **changes: Any) -> dict[str, Any]:
        """Settings for `core`, with the files named by their full paths."""
        values = {**self.record()["answers"], **changes}
        for name in FILE_SETTINGS:
            if names_a_file(values.get(name)):
                values[name] = str(self.path(values[name]))
        return {**values, "data": str(self.files)}

    def path(self, name: str) -> Path:
        own = self.folder / "made" / name.removeprefix(OWN)
        path = own if name.startswith(OWN) and own.is_file() else self.files / name
        if Path(name.removeprefix(OWN)).is_absolute() or ".." in Path(name.removeprefix(OWN)).parts:
            raise InputError(f"{name} is not a file of this data set.")
        return path

    def keep(self, name: str, text: str) -> str:
        """Store a table or alignment under a new name, since earlier runs may rest on the old one."""
        path = self.folder / "made" / f"{Path(name).stem}-{new_id()}{Path(name).suffix}"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return OWN + path.name

    def inspect(self) -> Job:
        return self._start(self.preview, {})

    def align(self) -> Job:
        return self._start(self.alignment, {"align": True})

    def previewed(self) -> Stored | None:
        return self.preview.result() if self.preview.status().state == "done" else None

    def _start(self, job: Job, changes: dict[str, Any]) -> Job:
        job.cancel()
        job.folder.mkdir(exist_ok=True)
        job.describe(task="preview", arguments=changes, dataset=self.id)
        job.submit()
        return job
