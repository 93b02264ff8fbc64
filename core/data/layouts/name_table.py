"""A first draft of the sample table, from the names of files and folders."""

import functools
import itertools
import operator
import re
from collections import Counter

import pandas as pd

from ...base.errors import InputError
from ..formats.unsupported import no_images_error
from .estimates import estimates_table, find_models
from .folder import Folder

_ENTITY = re.compile(r"(?<![a-z])(sub|ses)-([a-z0-9]+)|(?<![a-z])(subject|subj|sub|session|ses|run)[-_]?(\d+)", re.I)
_SHORT_SUBJECT = re.compile(r"(?<![a-z])[sp][-_]?(\d+)", re.I)  # s6 may be subject 6, or smoothing at 6 mm
_COLUMN_OF_ENTITY = {"session": "session", "ses": "session", "run": "run"}  # any other entity is the subject
_WORD = re.compile(r"(?<![^\W_])[tT]\d+(?![^\W_])|[^\W\d_]+|\d+")  # letters or digits, though t2 is one word


def table_from_names(folder: Folder) -> pd.DataFrame:
    """Draft a table with `file` and `condition`, and with `subject`, `session` and `run` where the names hold them.

    The condition is the words that differ between names, once those numbers are taken out. An image that names no
    subject where most do gets no condition, which leaves it out. The estimates of SPM, FEAT and AFNI are named from
    their designs instead.
    """
    if not folder.images:
        raise no_images_error(folder.files)
    if models := find_models(folder):
        return estimates_table(folder, models)
    if not folder.scans:
        raise InputError("The folder's only images are masks, atlases or anatomy. Add the scans.")
    table = _entity_table(folder)
    if "subject" not in table:
        table = _with_short_subjects(table)

    is_sample = pd.Series(True, table.index)
    if "subject" in table and (table["subject"] != "").mean() > 0.5:
        is_sample = table["subject"] != ""
    table = _with_conditions(table, is_sample)
    constant = [name for name in ("session", "run") if name in table and table[name][is_sample].nunique() == 1]
    return table.drop(columns=constant)


def subjects_from_names(folder: Folder) -> dict[str, str]:
    """Find the subject that each scan's name states, by the scan's name. Empty unless they all state one."""
    table = _entity_table(folder)
    if "subject" not in table or (table["subject"] == "").any():
        return {}
    return dict(zip(table["file"], table["subject"], strict=True))


def _entity_table(folder: Folder) -> pd.DataFrame:
    """List each scan's `file`, any `subject`, `session` and `run` in its name, and the `rest` of that name."""
    rows, rests = [], []
    for path in folder.scans:
        name = folder.bare_name(path)
        row = {"file": folder.name(path)}
        for match in _ENTITY.finditer(name):
            entity, value = filter(None, match.groups())
            row[_COLUMN_OF_ENTITY.get(entity.lower(), "subject")] = value
        rows.append(row)
        rests.append(_ENTITY.sub(" ", name))
    return pd.DataFrame(rows).fillna("").assign(rest=rests)


def _with_conditions(table: pd.DataFrame, is_sample: pd.Series) -> pd.DataFrame:
    """Replace the column `rest` with each sample's `condition`. It has numbers only if some name has no word."""
    words_by_name = _distinguishing_words(table["rest"][is_sample].tolist())
    table = table.drop(columns="rest")
    if all(any(map(str.isalpha, words)) for words in words_by_name):
        if list(table.columns) == ["file"]:
            # patient_01 and control_01 are different people, heat_01 and warmth_01 one: only the user knows.
            table["subject"] = ""
            table["number"] = ["_".join(filter(str.isdecimal, words)) for words in words_by_name]
        words_by_name = [[word for word in words if not word.isdecimal()] for words in words_by_name]
    table.insert(1, "condition", "")
    table.loc[is_sample, "condition"] = ["_".join(words) for words in words_by_name]
    return table


def _with_short_subjects(table: pd.DataFrame) -> pd.DataFrame:
    """Move subjects that are written as s01 or p01 from the column `rest` to `subject`.

    Where names have several such numbers, as s6 for smoothing, the subject is the one that takes the most values.
    """
    matches_by_name = [list(_SHORT_SUBJECT.finditer(rest)) for rest in table["rest"]]
    n_values = []  # of the first such number in each name, of the second, and so on
    for nth_matches in itertools.zip_longest(*matches_by_name):
        n_values.append(len({match[1] for match in nth_matches if match}))
    if max(n_values, default=0) < 2:
        return table
    position = n_values.index(max(n_values))

    subjects, rests = [], []
    for rest, matches in zip(table["rest"], matches_by_name, strict=True):
        if position < len(matches):
            match = matches[position]
            subjects.append(match[1])
            rests.append(f"{rest[: match.start()]} {rest[match.end() :]}")
        else:
            subjects.append("")
            rests.append(rest)
    table = table.assign(rest=rests)
    table.insert(1, "subject", subjects)
    return table


def _distinguishing_words(names: list[str]) -> list[list[str]]:
    """Split each name into words and numbers, and leave out those that all names have."""
    words_by_name = [_WORD.findall(name) for name in names]
    counts_by_name = [Counter(word.casefold() for word in words) for words in words_by_name]
    shared = functools.reduce(operator.and_, counts_by_name)
    distinguishing = []
    for words, counts in zip(words_by_name, counts_by_name, strict=True):
        unshared = counts - shared  # by count, so that s6_con_6 keeps one 6
        distinguishing.append(list(dict.fromkeys(word for word in words if unshared[word.casefold()])))
    if any(distinguishing) and not all(distinguishing):  # of pain and no_pain, the first would have no word left
        return words_by_name
    return distinguishing
