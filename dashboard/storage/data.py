"""A stored data set: the user's files as they came, and their answers on how to read them.

Whatever is derived from the files records what it was derived from, and counts only while that is unchanged.
"""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from pydantic import Field

from regionlens.core.base.errors import InputError
from regionlens.core.data.formats.cells import name_key
from regionlens.core.kinds.preview import PreviewSummary
from regionlens.core.results.result import Result
from regionlens.core.settings import FILE_SETTINGS, ApplySettings, DataSettings, names_a_file

from . import migration
from .job import Job
from .records import FORMAT_VERSION, MADE_MARK, Record, is_made_here, new_id

S = TypeVar("S", bound=DataSettings)
Digests = dict[str, str]  # checksums by file name


class DataRecord(Record):
    """The content of dataset.json."""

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
    """A data set's folder in the workspace. It caches nothing, so every process sees the same."""

    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def preview(self) -> Job:
        """The job that reads the files and reports what they hold."""
        return Job(self.folder / "preview")

    @property
    def alignment(self) -> Job:
        """The job that aligns the MNI template to the scans."""
        return Job(self.folder / "alignment")

    @property
    def files(self) -> Path:
        """The folder of the user's files, in the workspace or wherever it was opened in place."""
        return self.record().source or self.folder / "files"

    def lock(self) -> FileLock:
        """Return the lock that every change holds, so that two at once both count. Its holder may take it again."""
        return FileLock(self.folder / ".lock", is_singleton=True)

    def record(self) -> DataRecord:
        return migration.upgrade_data_record(DataRecord.read(self.folder / "dataset.json"))

    def is_whole(self) -> bool:
        """Say whether its record can be read and its folder of files is there."""
        try:
            return self.files.is_dir()
        except InputError:
            return False

    def update_record(self, **changes: Any) -> None:
        """Change fields of its record."""
        with self.lock():
            self.record().but(format_version=FORMAT_VERSION, **changes).write(self.folder / "dataset.json")

    def answers(self) -> dict[str, Any]:
        """Return the user's answers, less an alignment that was not made on the scans that were last read."""
        record = self.record()
        preview = self.finished_preview()
        answers = dict(record.answers)
        if preview is None or not _has_same_scans(record.aligned_on, preview.summary):
            answers.pop("alignment", None)
        return answers

    def answer(self, **changes: Any) -> None:
        """Change settings, and drop the answers that rested on their old values. None restores a default."""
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
            self.update_record(answers=answers)

    def proposed_alignment(self) -> Result[PreviewSummary] | None:
        """Return the last alignment that was computed, accepted or not, if it was made on the present scans."""
        if self.alignment.status().state != "done":
            return None
        alignment = preview_of(self.alignment)
        made_on = migration.aligned_scans(alignment.summary, self.record())
        return alignment if _has_same_scans(made_on, self.preview_result().summary) else None

    def accept_alignment(self, name: str) -> None:
        """Make the proposed alignment an answer. `name` is that of its matrix among the job's result files."""
        if alignment := self.proposed_alignment():
            with self.lock():
                self.update_record(aligned_on=migration.aligned_scans(alignment.summary, self.record()))
                self.answer(alignment=self.store_made_file(name, alignment.files.texts[name]))

    def forget_alignment(self) -> None:
        self.alignment.cancel()
        shutil.rmtree(self.alignment.folder, ignore_errors=True)

    def settings(self, kind: type[S], /, **changes: Any) -> S:
        """Build settings from the present answers, with `changes` laid over them."""
        return kind.of(**self.with_full_paths(self.answers() | changes))

    def as_new_data(self, model_target: str | None, has_classes: bool, /, **changes: Any) -> ApplySettings:
        """Build the settings for applying a model to this data set. A weight map has no `model_target`.

        They take the model's target if this data set has that column, even if it was set up to predict another. Other
        classes may stand for the model's, but another number is never taken for its number.
        """
        preview = self.finished_preview()
        if model_target and preview and name_key(model_target) in map(name_key, preview.summary.columns):
            changes = {"target": model_target} | changes
        elif model_target and preview and name_key(model_target) != name_key(preview.summary.target):
            is_comparable = has_classes and bool(preview.summary.classes)
            changes = changes if is_comparable else {"target": None} | changes
        return self.settings(ApplySettings, **changes)

    def with_full_paths(self, answers: dict[str, Any]) -> dict[str, Any]:
        """Turn answers into the values of settings, which name files by their full paths."""
        files = {name: str(self.path(answers[name])) for name in FILE_SETTINGS if names_a_file(answers.get(name))}
        return answers | files | {"data": str(self.files)}

    def as_answers(self, settings: DataSettings) -> dict[str, Any]:
        """Turn settings back into answers. Files that are not among this data set's are left out."""
        answers = settings.model_dump(mode="json", exclude_defaults=True, exclude=set(settings.paths))
        for name, path in settings.paths.items():
            if self.files in path.parents:
                answers[name] = path.relative_to(self.files).as_posix()
        return answers

    def path(self, name: str) -> Path:
        """Find the file that an answer names. Refuse a name that leads out of the data set."""
        relative = Path(name.removeprefix(MADE_MARK))
        if relative.is_absolute() or ".." in relative.parts:
            raise InputError(f"{name} is not a file of this data set.")
        made_file = self.folder / "made" / relative
        if is_made_here(name) and made_file.is_file():
            return made_file
        return self.files / name

    def store_made_file(self, name: str, text: str) -> str:
        """Store a table or alignment, and return its name, which is new: earlier runs may rest on the old file."""
        path = self.folder / "made" / f"{Path(name).stem}-{new_id()}{Path(name).suffix}"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="")
        return MADE_MARK + path.name

    def preview_result(self) -> Result[PreviewSummary]:
        return preview_of(self.preview)

    def finished_preview(self) -> Result[PreviewSummary] | None:
        """Return the preview's result, or None unless its job is done."""
        return self.preview_result() if self.preview.status().state == "done" else None


def preview_of(job: Job) -> Result[PreviewSummary]:
    """Open the result of either of a data set's jobs."""
    return job.result().of_kind(PreviewSummary)


def _has_same_scans(before: Digests | None, preview: PreviewSummary) -> bool:
    """Say whether a preview still has some of these scans, and none replaced. Others may have come or gone."""
    if migration.predates_checksums(preview):  # any change to the files would have had them read again
        return True
    before = before or {}
    now = preview.scan_digests or {}
    any_replaced = any(now[name] != checksum for name, checksum in before.items() if name in now)
    any_remaining = not set(before.values()).isdisjoint(now.values())
    return any_remaining and not any_replaced
