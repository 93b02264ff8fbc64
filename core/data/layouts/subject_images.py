"""Find each row's image by its subject's ID in the file's name."""

import re
from collections import Counter
from pathlib import Path

import pandas as pd

from ...base.errors import InputError, listed
from .folder import Folder
from .people import SUBJECT_WORDS, subject_columns

_SMOOTHING = re.compile(r"(?<![^\W_])s\d+(?!\d)")  # as in s6wcon.nii and con_s6.nii


def images_by_subject(folder: Folder, table: pd.DataFrame, scans: list[Path], source: str) -> dict[int, Path]:
    """Find each row's image by its subject in the file's name. Return none unless that fits most rows or images."""
    index = _NameIndex({path: folder.bare_name(path) for path in scans})
    candidates: dict[int, list[Path]] = {}  # by row, from the column of IDs that finds images for the most rows
    for column in subject_columns(table):
        paths_by_row = _candidates_by_row(index, table[column])
        if len(paths_by_row) > len(candidates):
            candidates, subjects = paths_by_row, table[column]
    matched = {path for paths in candidates.values() for path in paths}
    fits_most = 2 * len(candidates) > len(table) or 2 * len(matched) > len(scans)
    if len(matched) < 2 or not fits_most:
        return {}

    # A stray image of one subject, such as a QC map, is not named as most subjects' only image is.
    pattern_counts = Counter(index.pattern(paths[0]) for paths in candidates.values() if len(paths) == 1)
    usual_patterns = {pattern for pattern, count in pattern_counts.items() if 2 * count > len(candidates)}
    images: dict[int, Path] = {}
    subject_of_image: dict[Path, str] = {}
    for row, paths in candidates.items():
        subject = _spaced_words(subjects[row])
        likely = paths if len(paths) == 1 else [path for path in paths if index.pattern(path) in usual_patterns]
        if len(likely) != 1 or subject_of_image.get(likely[0], subject) != subject:
            raise InputError(
                f"{source} has no 'file' column, and its {subjects.name} '{subjects[row]}' does not pair one row "
                f"with one image ({listed(map(folder.name, paths), 3)}). Add a 'file' column."
            )
        images[row] = likely[0]
        subject_of_image[likely[0]] = subject
    return images


class _NameIndex:
    """An index of files by the words of their names, less any mark of smoothing that most of them have."""

    def __init__(self, names: dict[Path, str]) -> None:
        lowered = {path: name.casefold() for path, name in names.items()}
        mark_counts = Counter(mark for name in lowered.values() for mark in set(_SMOOTHING.findall(name)))
        usual_marks = [mark for mark, count in mark_counts.items() if 2 * count > len(names)]
        self.words = {path: _spaced_words(_strip_marks(usual_marks, name)) for path, name in lowered.items()}
        self.by_word: dict[str, list[Path]] = {}
        for path, words in self.words.items():
            for word in set(words.split()):
                self.by_word.setdefault(word, []).append(path)

    def files_of(self, subject: str) -> list[Path]:
        """Find the files that name a subject.

        A bare number counts only after a word for subject, since names hold other numbers too.
        """
        subject_words = _spaced_words(subject)
        phrases = [subject_words]
        if subject_words.strip().isdecimal():
            phrases = [f" {word}{subject_words}" for word in SUBJECT_WORDS]
        files_by_word = [self.by_word.get(word, []) for word in subject_words.split()]
        with_rarest_word = min(files_by_word, key=len, default=[])
        return [path for path in with_rarest_word if any(phrase in self.words[path] for phrase in phrases)]

    def pattern(self, path: Path) -> str:
        """Return the words of a file's name, with # for each number."""
        return re.sub(r"\d+", "#", self.words[path])


def _candidates_by_row(index: _NameIndex, subjects: pd.Series) -> dict[int, list[Path]]:
    """Find the files that name each row's subject, for the rows that have any."""
    paths_by_row = {row: index.files_of(subject) for row, subject in subjects.dropna().items()}
    return {row: paths for row, paths in paths_by_row.items() if paths}


def _strip_marks(marks: list[str], name: str) -> str:
    """Take one of each mark out of the name. Only one, so that subject s6 is still named where s6 means smoothing."""
    for mark in marks:
        name = re.sub(rf"(?<![^\W_]){mark}(?!\d)", "_", name, count=1)
    return name


def _spaced_words(text: str) -> str:
    """Put spaces around each word and number, without leading zeros: 'sub-01_T1w' gives ' sub 1 t 1 w '."""
    words = re.findall(r"[^\W\d_]+|\d+", text.casefold())
    return f" {' '.join(str(int(word)) if word.isdecimal() else word for word in words)} "
