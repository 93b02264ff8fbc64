"""A stored data set: the user's files as they came, and their answers on how to read them.

Whatever is derived from the files records what it was derived from, and counts only while that is unchanged.
"""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from pydantic import Field

from regionlens.core.base.errors import InputError
from regionlens.core.data.formats.cells import name_key
from regionlens.core.data.sources.checksums import digest
from regionlens.core.kinds.preview import PreviewSummary
from regionlens.core.results.result import Result
from regionlens.core.results.summary import DataSummary
from regionlens.core.settings import FILE_SETTINGS, ApplySettings, DataSettings, names_a_file

from .job import Job
from .records import FORMAT_VERSION, Record, new_id

S = TypeVar("S", bound=DataSettings)
Digests = dict[str, str]  # checksums by file name
OWN = "@"  # before the name of a file that Regionlens made, kept beside the user's files and not among them


class DataRecord(Record):
    """dataset.json"""

    name: str
    created: float
    source: Path | None  # a folder that is opened in place
    answers: dict[str, Any]  # the settings that the user gave, with files by their names within the data set
    aligned_on: Digests | None = None  # the scans that the accepted alignment was made on
    built_table: str | None = None  # the latest, even while another table is chosen
    row_edits: dict[str, dict[str, str]] = Field(default={})  # every correction to it, even of scans that are gone
    last_change: str = ""  # to its files, in words
    last_added: tuple[str, ...] = ()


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

    @property
    def files(self) -> Path:
        return self.record().source or self.folder / "files"

    def lock(self) -> FileLock:
        """Held for every change, so that two at once both count. It may be taken again by its holder."""
        return FileLock(self.folder / ".lock", is_singleton=True)

    def record(self) -> DataRecord:
        record = DataRecord.read(self.folder / "dataset.json")
        table = record.answers.get("table", "")
        return record.but(built_table=table) if table.startswith(OWN) and not record.built_table else record

    def is_whole(self) -> bool:
        try:
            return self.files.is_dir()
        except InputError:
            return False

    def describe(self, **changes: Any) -> None:
        with self.lock():
            self.record().but(format_version=FORMAT_VERSION, **changes).write(self.folder / "dataset.json")

    def answers(self) -> dict[str, Any]:
        """Those that hold for the files as they were last read."""
        record, preview = self.record(), self.previewed()
        fits = preview is not None and same_scans(record.aligned_on, preview.summary.scan_digests)
        return {name: value for name, value in record.answers.items() if name != "alignment" or fits}

    def answer(self, **changes: Any) -> None:
        """Change settings; None restores a default."""
        with self.lock():
            before = self.record().answers
            answers = {name: value for name, value in (before | changes).items() if value is not None}
            if before.get("orientation") != answers.get("orientation"):  # the brain is mirrored
                answers.pop("alignment", None)
                self.forget_alignment()
            if before.get("target") != answers.get("target") and "task" not in changes:
                answers.pop("task", None)  # it was said of the other column
            if before.get("bids_space") != answers.get("bids_space"):
                answers.pop("space", None)
            self.describe(answers=answers)

    def proposed_alignment(self) -> Result[PreviewSummary] | None:
        """The last one that was computed, accepted or not, if it was made on the present scans."""
        if self.alignment.status().state != "done":
            return None
        aligned = preview_of(self.alignment)
        made_on = aligned.summary.scan_digests or self.record().aligned_on
        return aligned if same_scans(made_on, self.preview_result().summary.scan_digests) else None

    def accept_alignment(self, name: str) -> None:
        if aligned := self.proposed_alignment():
            with self.lock():
                self.describe(aligned_on=aligned.summary.scan_digests or self.record().aligned_on)
                self.answer(alignment=self.keep(name, aligned.files.texts[name]))

    def forget_alignment(self) -> None:
        self.alignment.cancel()
        shutil.rmtree(self.alignment.folder, ignore_errors=True)

    def note_aligned_scans(self) -> None:
        """Before anything changes. Format 1 did not record what an alignment was made on."""
        if self.record().aligned_on is None and self.alignment.status().state == "done":
            names = preview_of(self.alignment).summary.scan_files
            self.describe(
                aligned_on={name: digest(self.files / name) for name in names if (self.files / name).is_file()}
            )

    def settings(self, kind: type[S], /, **changes: Any) -> S:
        """From the answers as they stand."""
        return kind.of(**self.resolved(self.answers() | changes))

    def as_new_data(self, trained: DataSummary, test_classes: Sequence[str] = ()) -> ApplySettings:
        """With the analysis's target, if this data set was set up to predict another of its columns."""
        has_target = name_key(trained.target) in map(name_key, self.preview_result().summary.columns)
        return self.settings(
            ApplySettings, test_classes=test_classes, **({"target": trained.target} if has_target else {})
        )

    def resolved(self, answers: dict[str, Any]) -> dict[str, Any]:
        """Answers as settings, which name files by their full paths."""
        files = {name: str(self.path(answers[name])) for name in FILE_SETTINGS if names_a_file(answers.get(name))}
        return answers | files | {"data": str(self.files)}

    def as_answers(self, settings: DataSettings) -> dict[str, Any]:
        """The reverse. Files that are not among the user's here are left out."""
        answers = settings.model_dump(mode="json", exclude_defaults=True, exclude=set(settings.paths))
        own = {name: path for name, path in settings.paths.items() if self.files in path.parents}
        return answers | {name: path.relative_to(self.files).as_posix() for name, path in own.items()}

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
        path.write_text(text, encoding="utf-8", newline="")
        return OWN + path.name

    def preview_result(self) -> Result[PreviewSummary]:
        return preview_of(self.preview)

    def previewed(self) -> Result[PreviewSummary] | None:
        return self.preview_result() if self.preview.status().state == "done" else None


def preview_of(job: Job) -> Result[PreviewSummary]:
    """The result of either of a data set's jobs."""
    return job.result().of_kind(PreviewSummary)


def same_scans(before: Digests | None, now: Digests | None) -> bool:
    """Whether some of the scans are still there and none was replaced. Others may have come or gone."""
    if now is None:  # last read in format 1, and unchanged since
        return True
    if before is None:
        return False
    replaced = any(now[name] != checksum for name, checksum in before.items() if name in now)
    return not replaced and not set(before.values()).isdisjoint(now.values())
