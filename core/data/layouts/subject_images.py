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
    """Each row's image, found by its subject in the file's name; nothing if that does not fit most images or rows."""
    index = _NameIndex({path: folder.bare_name(path) for path in scans})
    best: dict[int, list[Path]] = {}
    for column in subject_columns(table):
        found = {row: paths for row, subject in table[column].dropna().items() if (paths := index.holding(subject))}
        if len(found) > len(best):
            best, subjects = found, table[column]
    matched = {path for paths in best.values() for path in paths}
    if len(matched) < 2 or (2 * len(best) <= len(table) and 2 * len(matched) <= len(scans)):
        return {}

    usual = Counter(index.pattern(paths[0]) for paths in best.values() if len(paths) == 1)
    images: dict[int, Path] = {}
    owner: dict[Path, str] = {}
    for row, paths in best.items():
        # A stray image of one subject, such as a QC map, is not named as most subjects' only image is.
        likely = paths if len(paths) == 1 else [path for path in paths if 2 * usual[index.pattern(path)] > len(best)]
        if len(likely) != 1 or owner.setdefault(likely[0], _words(subjects[row])) != _words(subjects[row]):
            raise InputError(
                f"{source} has no 'file' column, and its {subjects.name} '{subjects[row]}' does not pair one row "
                f"with one image ({listed(map(folder.name, paths), 3)}). Add a 'file' column."
            )
        images[row] = likely[0]
    return images


class _NameIndex:
    """Files by the words of their names."""

    def __init__(self, names: dict[Path, str]) -> None:
        lowered = {path: name.casefold() for path, name in names.items()}
        marks = Counter(mark for name in lowered.values() for mark in set(_SMOOTHING.findall(name)))
        shared = [mark for mark, count in marks.items() if 2 * count > len(names)]
        self.words = {path: _words(_without(shared, name)) for path, name in lowered.items()}
        self.by_word: dict[str, list[Path]] = {}
        for path, words in self.words.items():
            for word in set(words.split()):
                self.by_word.setdefault(word, []).append(path)

    def holding(self, subject: str) -> list[Path]:
        """A bare number counts only after a word for subject, since names hold other numbers too."""
        own = _words(subject)
        forms = [f" {word}{own}" for word in SUBJECT_WORDS] if own.strip().isdecimal() else [own]
        candidates = min((self.by_word.get(word, []) for word in own.split()), key=len, default=[])
        return [path for path in candidates if any(form in self.words[path] for form in forms)]

    def pattern(self, path: Path) -> str:
        return re.sub(r"\d+", "#", self.words[path])


def _without(marks: list[str], name: str) -> str:
    """Take out one of each mark that most names have, so that subject s6 keeps theirs."""
    for mark in marks:
        name = re.sub(rf"(?<![^\W_]){mark}(?!\d)", "_", name, count=1)
    return name


def _words(text: str) -> str:
    """' sub 1 t 1 w ' for 'sub-01_T1w'."""
    words = re.findall(r"[^\W\d_]+|\d+", text.casefold())
    return f" {' '.join(str(int(word)) if word.isdecimal() else word for word in words)} "
