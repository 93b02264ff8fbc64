"""Give each column of a wide table its role: the IDs, a region in some measure, a total, or other.

A column is a feature only if its name is recognised, if it belongs to the table's one evident family of names, or if
the user says so.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Literal

import pandas as pd

from ...base.errors import InputError
from ..formats.cells import as_float, is_number, key, without_thousands_marks
from ..spaces import desikan
from .vocabulary import recognise, stated_measure

Role = Literal["id", "region", "total", "other"]
ROLES: tuple[Role, ...] = ("id", "region", "total", "other")
ALL_UNKNOWN = "*=region"  # the correction that makes features of all columns that were not recognised

_OF_THE_PERSON = re.compile(
    r"(age|sex|gender|dx|diagnosis|group|site|scanner|centre|center|batch|hand\w*|[fvp]?s?iq|visit|session|timepoint|"
    r"label|condition|index|unnamed:?|row|family|(subj(ect)?|sub|participant|patient|file)?_?id|subj(ect)?)(_.*)?"
)
_SMALLEST_FAMILY = 4
# Scores of hands and eyes come in pairs too. So more are needed, unless a measure or a hemisphere is named.
_FEWEST_PAIRS, _FEWEST_PLAIN_PAIRS = 5, 15
_LARGEST_RATING = 200


@dataclass(frozen=True)
class Column:
    file: str
    name: str
    role: Role
    region: str = ""
    measure: str = ""
    is_unknown: bool = False  # whether it holds numbers that nothing identifies, and is therefore not used


def names_regions(header: Sequence[str]) -> bool:
    return any(recognise(name).kind == "region" for name in header)


def describes_person(name: str) -> bool:
    return _OF_THE_PERSON.fullmatch(key(name)) is not None


def column_roles(
    table: pd.DataFrame, file: str, id_column: str, taken: Collection[str], corrections: Sequence[str]
) -> list[Column]:
    """`taken` are the keys of columns that have another use. A feature's measure is empty if nothing names it."""
    columns = [_by_name(file, name, table[name], id_column, taken) for name in table]
    unknown = [column for column in columns if column.is_unknown and not _mostly(table[column.name], _is_rating)]
    family = _mirrored(unknown)
    if not family and not any(column.role == "region" for column in columns):
        family = _evident_family(unknown)
    columns = [replace(column, role="region", is_unknown=False) if column in family else column for column in columns]
    columns = [column if column.role == "id" else corrected(column, corrections) for column in columns]

    stated = stated_measure(list(table), file)
    return [
        replace(column, measure=column.measure or stated)
        if column.role == "region"
        else replace(column, region="", measure="")
        for column in columns
    ]


def corrected(column: Column, corrections: Sequence[str]) -> Column:
    """Apply the last of the user's entries that names the column, as 'ICV=total' or 'hip=Left-Hippocampus:volume'.

    A name with * stands for all the columns that fit it and were not recognised.
    """
    for name, _, meaning in (entry.rpartition("=") for entry in reversed(corrections)):
        fits_pattern = "*" in name and column.is_unknown and fnmatchcase(key(column.name), key(name))
        if key(name) != key(column.name) and not fits_pattern:
            continue
        if (role := meaning.strip().lower()) in ROLES:
            return replace(column, role=role, region=column.region or column.name, is_unknown=False)
        region, _, measure = (part.strip() for part in meaning.rpartition(":"))
        if not region or not measure:
            raise InputError(
                f"⟦feature_columns⟧ has '{name}={meaning}'. Write COLUMN=REGION:MEASURE, or COLUMN=region, id, total "
                "or other."
            )
        return Column(column.file, column.name, "region", region, key(measure))
    return column


def _by_name(file: str, name: str, cells: pd.Series, id_column: str, taken: Collection[str]) -> Column:
    if name == id_column:
        return Column(file, name, "id")
    meaning = recognise(name)
    if meaning.kind == "total":
        return Column(file, name, "total")
    column = Column(file, name, "other", meaning.region, meaning.measure)
    if key(name) in taken:
        return column
    if meaning.kind == "region":  # '2.5 mm' is then refused, where 'pass' shows a column of another kind
        return replace(column, role="region") if _mostly(cells, _has_digit) else column
    return replace(column, is_unknown=_mostly(cells, is_number) and not describes_person(name))


def _mostly(cells: pd.Series, holds: Callable[[str], bool]) -> bool:
    """Whether it holds for most cells. A word among numbers is a slip, which is refused when they are read."""
    present = cells.dropna()
    some = without_thousands_marks(list(present.iloc[:: 1 + len(present) // 200]))
    return 2 * sum(map(holds, filter(None, some))) > len(some)


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _is_rating(cell: str) -> bool:
    """A small whole number, as questionnaires and tests give, and measures of the brain do not."""
    return is_number(cell) and as_float(cell).is_integer() and abs(as_float(cell)) <= _LARGEST_RATING


def _mirrored(columns: list[Column]) -> set[Column]:
    """The columns that come for both sides, where enough such pairs are written alike to be a parcellation."""
    by_form: dict[tuple[str, bool], dict[str, list[Column]]] = defaultdict(lambda: defaultdict(list))
    for column in columns:
        side, stem = desikan.side_and_stem(column.region)
        if not side and re.match("[lr][A-Z0-9]", stem):  # CAT12 writes lAngGy and rAngGy
            side, stem = stem[0], stem[1:]
        if side:
            form = re.sub("left|right", "side", column.region.replace(stem, "*").lower()).replace("r", "l")
            by_form[form, bool(column.measure)][stem].append(column)
    family = set()
    for (form, has_measure), by_stem in by_form.items():
        pairs = [own for own in by_stem.values() if len({column.region for column in own}) == 2]
        is_of_brain = has_measure or "lh" in form or form == "l*"
        if len(pairs) >= (_FEWEST_PAIRS if is_of_brain else _FEWEST_PLAIN_PAIRS):
            family |= {column for pair in pairs for column in pair}
    return family


def _evident_family(columns: list[Column]) -> set[Column]:
    """The columns that are named alike, if they are most of the table and no others form a family of their own.

    Names are alike if they count up, as roi_1 and roi_2 do, or share their measure, first word or last word. Numbers
    that do not count up are codes, which say nothing of what they stand for.
    """
    numbered: dict[str, set[Column]] = defaultdict(set)
    for column in columns:
        numbered[re.sub(r"\d+", "#", column.region)].add(column)
    families, worded = [], defaultdict(set)
    for members in numbered.values():
        if len({column.region for column in members}) >= _SMALLEST_FAMILY:
            families.append(members)
            if not _count_up([column.region for column in members]):
                return set()
        for column in members:
            words = re.split(r"[\W_]+", key(column.region))
            for trait in (("first", words[0]), ("last", words[-1]), *([("measured", "")] if column.measure else [])):
                worded[trait].add(column)
    families += [members for members in worded.values() if len({own.region for own in members}) >= _SMALLEST_FAMILY]
    largest = max(families, key=len, default=set())
    is_evident = 2 * len(largest) > len(columns) and all(family <= largest for family in families)
    is_evident &= all(column in largest for column in columns if column.measure)
    return largest if is_evident else set()


def _count_up(names: list[str]) -> bool:
    """Whether each number in the names takes at least half of the values in its range."""
    places = zip(*(map(int, re.findall(r"\d+", name)) for name in names), strict=True)
    return all(2 * len(set(values)) > max(values) - min(values) for values in places)
