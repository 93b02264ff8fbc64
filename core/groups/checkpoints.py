"""The results of a group's subjects, kept until the whole group is done, so that a second try can go on from them."""

import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from ..analysis.cross_decoding import with_both_contrasts
from ..base.errors import InputError
from ..data.sources.checksums import digest, load_unchanged, name_of_work
from ..data.sources.load import load_dataset
from ..data.sources.source import Source
from ..results.analysis_summary import AnalysisSummary
from ..results.store import read_result, write_result
from ..settings import RunSettings
from .members import Member


@dataclass(frozen=True)
class Checkpoint:
    """The folder for one subject's finished result, with a file of its checksums beside it."""

    folder: Path

    @classmethod
    def of(cls, settings: RunSettings, parent: Path) -> Self:
        """Locate the checkpoint for these settings and this version within `parent`, whether or not it exists yet."""
        return cls(parent / name_of_work(settings))

    def write(self, result: Member) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        write_result(result, self.folder)
        self._checksum_file.write_text(self._checksums(), encoding="utf-8")

    def read(self, settings: RunSettings, source: Source) -> Member | None:
        """Read the result. None unless it is undamaged, and its inputs are exactly those that `settings` read now."""
        if not self._checksum_file.is_file() or self._checksum_file.read_bytes() != self._checksums().encode():
            return None
        try:
            result = read_result(self.folder, {"analysis": AnalysisSummary})
            load = partial(load_dataset, with_both_contrasts(settings), source=source)
            _, inputs = load_unchanged(load, result.summary.fingerprint, settings.data)
        except InputError:
            return None
        return result if inputs == result.summary.inputs else None

    @property
    def _checksum_file(self) -> Path:
        return self.folder.with_suffix(".sha256")

    def _checksums(self) -> str:
        return " ".join(digest(path) for path in sorted(self.folder.glob("*")) if path.is_file())
