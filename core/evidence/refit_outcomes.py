"""What is kept of refit permutations: in memory, and on disk so that a long run can go on after an interruption."""

import time
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ..base.arrays import Floats

_QUIET_SECONDS = 20.0  # a shorter run is not worth going on with, and leaves nothing behind


@dataclass(frozen=True)
class Outcomes:
    """The outcomes of some permutations. Readouts that need maps have rows for the first few alone."""

    scores: Floats  # (permutations,)
    statistics: Floats  # (permutations, statistics)
    forced_choices: Floats  # (permutations,)
    rankings: dict[str, Floats]  # readout → (permutations, 2, regions): scores, and the share of folds that selected

    @classmethod
    def join(cls, batches: list[Self]) -> Self:
        return cls(
            np.concatenate([batch.scores for batch in batches]),
            np.concatenate([batch.statistics for batch in batches]),
            np.concatenate([batch.forced_choices for batch in batches]),
            {
                name: np.concatenate([batch.rankings[name] for batch in batches if name in batch.rankings])
                for name in batches[0].rankings
            },
        )


class KeptBatches:
    """Finished batches of permutations, with a file for each in `folder`, if there is one."""

    def __init__(self, folder: Path | None, batches: list[range]) -> None:
        self._folder, self._started = folder, time.monotonic()
        self._unsaved: list[range] = []
        self.finished: dict[range, Outcomes] = {}
        for numbers in batches if folder else ():
            with suppress(OSError, EOFError, ValueError, zipfile.BadZipFile):  # it was never finished, or is damaged
                self.finished[numbers] = _read(self._file(numbers))

    @property
    def n_permutations(self) -> int:
        return sum(map(len, self.finished))

    def add(self, numbers: range, outcomes: Outcomes) -> None:
        self.finished[numbers] = outcomes
        self._unsaved.append(numbers)
        if self._folder and time.monotonic() - self._started >= _QUIET_SECONDS:
            self._folder.mkdir(parents=True, exist_ok=True)
            for unsaved in self._unsaved:
                _write(self.finished[unsaved], self._file(unsaved))
            self._unsaved.clear()

    def _file(self, numbers: range) -> Path:
        return Path(self._folder or "", f"{numbers.start}-{numbers.stop}.npz")


def _write(outcomes: Outcomes, file: Path) -> None:
    np.savez(
        file, outcomes.scores, outcomes.statistics, outcomes.forced_choices, allow_pickle=False, **outcomes.rankings
    )


def _read(file: Path) -> Outcomes:
    with file.open("rb") as opened, np.load(opened) as stored:
        arrays = dict(stored)
    return Outcomes(arrays.pop("arr_0"), arrays.pop("arr_1"), arrays.pop("arr_2"), arrays)
