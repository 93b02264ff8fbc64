"""A first draft of the sample table, from the names of files and folders."""

import functools
import operator
import re
from collections import Counter

import pandas as pd

from ...base.errors import InputError
from ..formats.unsupported import no_images
from .estimates import estimates_table, find_models
from .folder import Folder

_ENTITY = re.compile(r"(?<![a-z])(sub|ses)-([a-z0-9]+)|(?<![a-z])(subject|subj|sub|session|ses|run)[-_]?(\d+)", re.I)
_SHORT_SUBJECT = re.compile(r"(?<![a-z])[sp][-_]?(\d+)", re.I)  # s6 may be subject 6, or smoothing at 6 mm
_COLUMN = {"session": "session", "ses": "session", "run": "run"}


def table_from_names(folder: Folder) -> pd.DataFrame:
    """Columns `file` and `condition`, and `subject`, `session` and `run` where the names hold them.

    The condition is the words that differ between names, once those numbers are taken out. An image that names no
    subject where most do gets no condition, which leaves it out. The estimates of SPM, FEAT and AFNI are named from
    their designs instead.
    """
    if not folder.images:
        raise no_images(folder.files)
    if models := find_models(folder):
        return estimates_table(folder, models)
    if not folder.scans:
        raise InputError("The folder's only images are masks, atlases or anatomy. Add the scans.")
    rows, rests = [], []
    for path in folder.scans:
        name, row = folder.bare_name(path), {"file": folder.name(path)}
        for match in _ENTITY.finditer(name):
            entity, value = filter(None, match.groups())
            row[_COLUMN.get(entity.lower(), "subject")] = value
        rows.append(row)
        rests.append(_ENTITY.sub(" ", name))
    table = pd.DataFrame(rows).fillna("").assign(rest=rests)
    if "subject" not in table:
        table = _with_short_subjects(table)

    related = pd.Series(True, table.index)
    if "subject" in table and (table["subject"] != "").mean() > 0.5:
        related = table["subject"] != ""
    words = _telling_words(table.pop("rest")[related].tolist())
    if all(any(word.isalpha() for word in name) for name in words):
        numbers = ["_".join(filter(str.isdecimal, name)) for name in words]
        without_numbers = [[word for word in name if not word.isdecimal()] for name in words]
        if len(table.columns) == 1:
            # patient_01 and control_01 are different people, heat_01 and warmth_01 one: only the user knows.
            table["subject"], table["number"] = "", numbers
        words = without_numbers
    table.insert(1, "condition", "")
    table.loc[related, "condition"] = ["_".join(name) for name in words]
    constant = [name for name in ("session", "run") if name in table and table[name][related].nunique() == 1]
    return table.drop(columns=constant)


def _with_short_subjects(table: pd.DataFrame) -> pd.DataFrame:
    """Of several numbers such as s01 and s6, the subject is the one that takes the most values."""
    matches = [list(_SHORT_SUBJECT.finditer(rest)) for rest in table["rest"]]
    places = range(max(map(len, matches)))
    variety = [len({own[place][1] for own in matches if place < len(own)}) for place in places]
    if max(variety, default=0) < 2:
        return table
    place = variety.index(max(variety))
    chosen = [own[place] if place < len(own) else None for own in matches]
    rests = [
        f"{rest[: match.start()]} {rest[match.end() :]}" if match else rest
        for rest, match in zip(table["rest"], chosen, strict=True)
    ]
    table = table.assign(rest=rests)
    table.insert(1, "subject", [match[1] if match else "" for match in chosen])
    return table


def _telling_words(names: list[str]) -> list[list[str]]:
    """Each name's words and numbers, less those that all names have."""
    words = [re.findall(r"(?<![^\W_])[tT]\d+(?![^\W_])|[^\W\d_]+|\d+", name) for name in names]  # t2 is one word
    counts = [Counter(word.casefold() for word in name) for name in words]
    shared = functools.reduce(operator.and_, counts)
    telling = []
    for name, count in zip(words, counts, strict=True):
        own = count - shared  # by count, so that s6_con_6 keeps one 6
        telling.append(list(dict.fromkeys(word for word in name if own[word.casefold()])))
    return words if any(telling) and not all(telling) else telling  # pain and no_pain: the first would have none
