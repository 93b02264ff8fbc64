"""Find each row's series, matrices or resting scans, by a column of files or by the IDs in the files' names.

A person may have several runs. They may also have files of several kinds, such as one for each atlas. The files of one
kind make a *set*, whose names differ only by person and run, and one set is analysed.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pandas as pd

from ...base.errors import Answer, InputError, listed
from ...base.messages import option
from ..formats.arrays import array_suffix
from ..formats.cells import clean_text, is_number, value_key
from ..formats.images import stem
from ..formats.tables import columns_named
from .folder import Folder
from .people import SUBJECT_WORDS, VISIT_NAMES, id_key, subject_columns
from .table_images import file_column

Words = tuple[str, ...]

_WORD = re.compile(r"[^\W\d_]+|\d+")
_BEFORE_A_NUMBER = (*SUBJECT_WORDS, "s", "p", "id")
_LONG_NUMBER = 4  # digits; a shorter number is an ID only where its place says so
_OCCASION = re.compile(
    r"[-_]?(?<![^\W\d_])(?:(?P<entity>ses|run|acq|dir)-(?P<label>[^\W_]+)"
    r"|(?P<word>session|ses|visit|run|rest|scan)[-_]?(?P<number>\d+)(?:_(?:LR|RL|AP|PA)(?![^\W_]))?)",
    re.I,
)
_COLUMNS_OF = {"ses": VISIT_NAMES, "session": VISIT_NAMES, "visit": VISIT_NAMES, "run": ("run",)}


@dataclass(frozen=True)
class Match:
    """A file, and the row of the table that it belongs to."""

    path: Path
    row: int
    pattern: str  # its path without its suffix, with * for its person
    suffix: str


@dataclass(frozen=True)
class Pairing:
    """Every file that some row names."""

    matches: list[Match]
    id_column: str | None  # None if a column names the files

    @property
    def n_rows(self) -> int:
        return len({match.row for match in self.matches})


def pair_with_rows(table: pd.DataFrame, source: str, paths: list[Path], folder: Folder, id: str | None) -> Pairing:
    """Pair the files with the rows, by the column `id` or else by whichever column pairs the most rows."""
    if column := file_column(table, source):
        return Pairing(_by_file_column(table[column], paths, folder, source), None)
    usual = columns_named(table, [id]) if id else subject_columns(table)
    others = [] if id else [name for name in table if name not in usual and 2 * table[name].nunique() > len(table)]
    best = Pairing([], None)
    for columns in (usual, others):
        pairings = [Pairing(_by_ids(table, column, paths, folder, source), column) for column in columns]
        best = max([best, *pairings], key=lambda pairing: pairing.n_rows)
        if 2 * best.n_rows > min(len(table), len(paths)):
            break
    return best


def choose_set(pairing: Pairing, prefer: Callable[[str], bool]) -> list[Match]:
    """Choose the one set of files, or ask. Of several, those whose patterns are to `prefer` come first."""
    if pairing.id_column is None:
        return pairing.matches
    sets = _sets(pairing.matches)
    n_rows = {pattern: len({match.row for match in matches}) for pattern, matches in sets.items()}
    large = [pattern for pattern in sets if 2 * n_rows[pattern] > max(n_rows.values())]
    candidates = list(filter(prefer, large)) or large
    if len(candidates) > 1:
        patterns = [pattern + _commonest_suffix(sets[pattern]) for pattern in candidates]
        raise InputError(
            f"Each person has files of {len(patterns)} kinds: {listed(patterns)}. Choose one, as with "
            f"{option('files', patterns[0])}.",
            *(Answer(f"Use {pattern}", {"files": pattern}) for pattern in patterns[:8]),
        )
    return _one_file_for_each_run(sets[candidates[0]])


def _by_file_column(cells: pd.Series, paths: list[Path], folder: Folder, source: str) -> list[Match]:
    """Find the file that each cell names, with or without its folders and its suffix."""
    by_name: dict[str, list[Path]] = {}
    for path in paths:
        for name in {path.name, _without_suffix(path)}:
            by_name.setdefault(clean_text(name).casefold(), []).append(path)
    matches = []
    for row, cell in cells.dropna().items():
        typed = PurePosixPath(cell.replace("\\", "/"))
        found = [path for path in by_name.get(typed.name.casefold(), []) if folder.lies_in(path, typed.parent)]
        if len(found) > 1:
            raise InputError(f"{source} names '{cell}', which could be {listed(map(folder.name, found))}. Correct it.")
        matches += [Match(path, row, "", "") for path in found]
    return matches


def _by_ids(table: pd.DataFrame, column: str, paths: list[Path], folder: Folder, source: str) -> list[Match]:
    rows_by_id: dict[Words, list[int]] = {}
    for row, cell in table[column].dropna().items():
        words = _words(_WORD.findall(cell))
        rows_by_id.setdefault(words[1:] if len(words) > 1 and words[0] in SUBJECT_WORDS else words, []).append(row)
    lengths, matches = sorted(set(map(len, rows_by_id)) - {0}, reverse=True), []
    for path in paths:
        name = clean_text(folder.name(path.with_name(_without_suffix(path))))
        person, pattern = _find_id(name, rows_by_id, lengths)
        rows = [row for row in rows_by_id.get(person, []) if _fits_occasion(table, row, name)] if person else []
        if len(rows) > 1:
            rows, pattern = _tell_rows_apart(table.loc[rows], pattern, f"{source} has several rows for {path.name}")
        matches += [Match(path, row, pattern, path.name.removeprefix(_without_suffix(path))) for row in rows]
    return matches


def _words(texts: Iterable[str]) -> Words:
    return tuple(text.lstrip("0") or "0" if text.isdecimal() else text.casefold() for text in texts)


def _find_id(name: str, ids: dict[Words, list[int]], lengths: list[int]) -> tuple[Words, str]:
    """Find the ID in a file's path, and put * in its place. One after 'sub' is surest, and then the longest."""
    found = list(_WORD.finditer(name))
    words, spans = _words(word[0] for word in found), []
    for length in lengths:
        for start in range(len(words) - length + 1):
            person = words[start : start + length]
            is_announced = start > 0 and words[start - 1] in _BEFORE_A_NUMBER
            first, last = found[start].start(), found[start + length - 1].end()
            if person in ids and _stands_alone(name, first, last, is_announced):
                spans.append((is_announced, length, person, first, last))
    if not spans:
        return (), name
    person = max(spans, key=lambda span: span[:2])[2]
    for *_, first, last in reversed([span for span in spans if span[2] == person]):
        name = f"{name[:first]}*{name[last:]}"
    return person, name


def _stands_alone(name: str, first: int, last: int, is_announced: bool) -> bool:
    """Tell whether this part of a name can be a whole ID. It is not in 12a, nor is the 2 of run-2."""
    if re.match(r"\d|[^\W\d_]{1,2}(?![^\W\d_])", name[last:]):
        return False
    is_short_number = name[first:last].isdecimal() and last - first < _LONG_NUMBER
    return not is_short_number or is_announced or name[first - 1 : first] in ("", "/")


def _fits_occasion(table: pd.DataFrame, row: int, name: str) -> bool:
    """Tell whether no session or run in a file's name contradicts the row's."""
    for found in _OCCASION.finditer(name):
        kind, label = (found["entity"] or found["word"]).lower(), found["label"] or found["number"]
        for column in columns_named(table, _COLUMNS_OF.get(kind, ())):
            cell = table.at[row, column]
            if cell and value_key(label) not in (id_key(cell), value_key(re.sub(r"^\D+", "", cell))):
                return False
    return True


def _tell_rows_apart(rows: pd.DataFrame, pattern: str, problem: str) -> tuple[list[int], str]:
    """Choose among one person's rows by the words in which they differ, such as pre and post, and mask that word."""
    for column in rows:
        found = {
            row: re.subn(rf"(?<![^\W_]){re.escape(cell)}(?![^\W_])", "*", pattern, flags=re.I)
            for row, cell in rows[column].dropna().items()
            if not is_number(cell)
        }
        named = [row for row, (_, count) in found.items() if count]
        if len(named) == 1:
            return named, found[named[0]][0]
    raise InputError(f"{problem}, and its name does not say which is meant. Keep one, or add a column 'file'.")


def _sets(matches: list[Match]) -> dict[str, list[Match]]:
    """Sort the files into sets, by the least of their patterns that tells a person's kinds of file apart."""

    def shortened(match: Match, with_folder: bool, with_start: bool) -> str:
        folder, _, name = match.pattern.rpartition("/")
        name = name if with_start or "*" not in name else name[name.index("*") :]
        return f"{folder}/{name}" if with_folder and folder else name

    for with_folder, with_start in ((False, False), (False, True), (True, False), (True, True)):
        patterns = [shortened(match, with_folder, with_start) for match in matches]
        keys = {
            (match.row, pattern, match.suffix, _occasions(match))
            for match, pattern in zip(matches, patterns, strict=True)
        }
        if len(keys) == len(matches):
            break
    sets: dict[str, list[Match]] = {}
    for match, pattern in zip(matches, patterns, strict=True):
        sets.setdefault(re.sub(r"\*+", "*", "*" + _OCCASION.sub("*", pattern).replace("/*/", "/*")), []).append(match)
    return sets


def _occasions(match: Match) -> tuple[str, ...]:
    return tuple(dict.fromkeys(found[0].strip("-_") for found in _OCCASION.finditer(match.pattern)))


def _one_file_for_each_run(matches: list[Match]) -> list[Match]:
    """Of a run that was saved in several formats keep the commonest, and of runs that XCP-D has joined only that."""
    counts = Counter(match.suffix for match in matches)
    by_run: dict[tuple[int, tuple[str, ...]], Match] = {}
    for match in sorted(matches, key=lambda match: (-counts[match.suffix], len(match.suffix))):
        by_run.setdefault((match.row, _occasions(match)), match)

    def is_joined(row: int, occasions: tuple[str, ...]) -> bool:
        without_run = tuple(occasion for occasion in occasions if not occasion.startswith("run-"))
        return without_run != occasions and (row, without_run) in by_run

    kept = {match for run, match in by_run.items() if not is_joined(*run)}
    return [match for match in matches if match in kept]


def _commonest_suffix(matches: list[Match]) -> str:
    counts = Counter(match.suffix for match in matches)
    return max(counts, key=lambda suffix: (counts[suffix], -len(suffix)))


def _without_suffix(path: Path) -> str:
    suffix = array_suffix(path)
    return path.name[: -len(suffix)] if suffix else stem(path)
