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
from ..formats.cells import as_float, is_number, name_key, without_thousands_marks
from ..spaces import desikan
from .vocabulary import recognise, stated_measure

Role = Literal["id", "region", "total", "other"]
ROLES: tuple[Role, ...] = ("id", "region", "total", "other")
ALL_UNKNOWN = "*=region"  # the correction that makes features of all columns that were not recognised

_PERSON_COLUMN = re.compile(
    r"(age|sex|gender|dx|diagnosis|group|site|scanner|centre|center|batch|hand\w*|[fvp]?s?iq|visit|session|timepoint|"
    r"label|condition|index|unnamed:?|row|family|(subj(ect)?|sub|participant|patient|file)?_?id|subj(ect)?)(_.*)?"
)
_MIN_FAMILY_SIZE = 4
# Scores of hands and eyes come in pairs too. So more are needed, unless a measure or a hemisphere is named.
_MIN_PAIRS, _MIN_PLAIN_PAIRS = 5, 15
_MAX_RATING = 200
_CELLS_SAMPLED = 200  # of a column, to judge what it holds


@dataclass(frozen=True)
class Column:
    """One column of a table of features, and what it holds. `region` and `measure` are for the role 'region'."""

    file: str
    name: str
    role: Role
    region: str = ""
    measure: str = ""
    is_unknown: bool = False  # whether it holds numbers that nothing identifies, and is therefore not used


def names_regions(header: Sequence[str]) -> bool:
    """Return whether any column is named after a known brain region."""
    return any(recognise(name).kind == "region" for name in header)


def describes_person(name: str) -> bool:
    """Return whether a column is named as a trait or ID of the person, such as age, sex or site."""
    return _PERSON_COLUMN.fullmatch(name_key(name)) is not None


def column_roles(
    table: pd.DataFrame, file: str, id_column: str, reserved: Collection[str], corrections: Sequence[str]
) -> list[Column]:
    """Give each column its role: by its name, then by its family of names, then by the user's `corrections`.

    `reserved` has the keys of columns with another use, such as the target. A feature's measure is empty if nothing
    names it.
    """
    columns = [_role_by_name(file, name, table[name], id_column, reserved) for name in table]
    unknown = [column for column in columns if column.is_unknown and not _holds_mostly(table[column.name], _is_rating)]
    family = _left_right_pairs(unknown)
    if not family and not any(column.role == "region" for column in columns):
        family = _evident_family(unknown)
    columns = [replace(column, role="region", is_unknown=False) if column in family else column for column in columns]
    columns = [column if column.role == "id" else apply_corrections(column, corrections) for column in columns]

    file_measure = stated_measure(list(table), file)
    return [_with_measure(column, file_measure) for column in columns]


def _with_measure(column: Column, file_measure: str) -> Column:
    """Give a feature its file's measure if it names none. Clear the region and measure of any other column."""
    if column.role == "region":
        return replace(column, measure=column.measure or file_measure)
    return replace(column, region="", measure="")


def apply_corrections(column: Column, corrections: Sequence[str]) -> Column:
    """Apply the last of the user's entries that names the column, as 'ICV=total' or 'hip=Left-Hippocampus:volume'.

    A name with * stands for all the columns that fit it and were not recognised.
    """
    for entry in reversed(corrections):
        name, _, meaning = entry.rpartition("=")
        fits_pattern = "*" in name and column.is_unknown and fnmatchcase(name_key(column.name), name_key(name))
        if name_key(name) != name_key(column.name) and not fits_pattern:
            continue
        role = meaning.strip().lower()
        if role in ROLES:
            return replace(column, role=role, region=column.region or column.name, is_unknown=False)
        region, _, measure = map(str.strip, meaning.rpartition(":"))
        if not region or not measure:
            raise InputError(
                f"⟦feature_columns⟧ has '{name}={meaning}'. Write COLUMN=REGION:MEASURE, or COLUMN=region, id, total "
                "or other."
            )
        return Column(column.file, column.name, "region", region, name_key(measure))
    return column


def _role_by_name(file: str, name: str, cells: pd.Series, id_column: str, reserved: Collection[str]) -> Column:
    """Give a column the role that its name shows. Numbers under a name that says nothing are flagged as unknown."""
    if name == id_column:
        return Column(file, name, "id")
    meaning = recognise(name)
    if meaning.kind == "total":
        return Column(file, name, "total")
    column = Column(file, name, "other", meaning.region, meaning.measure)
    if name_key(name) in reserved:
        return column
    if meaning.kind == "region":
        # A digit is enough, so that '2.5 mm' is refused when it is read. Words such as 'pass' are no measurements.
        return replace(column, role="region") if _holds_mostly(cells, _has_digit) else column
    return replace(column, is_unknown=_holds_mostly(cells, is_number) and not describes_person(name))


def _holds_mostly(cells: pd.Series, predicate: Callable[[str], bool]) -> bool:
    """Return whether more than half of a sample of the cells satisfy the predicate.

    Not all have to: a word among numbers is a slip, which is refused when they are read.
    """
    present = cells.dropna()
    step = 1 + len(present) // _CELLS_SAMPLED
    sample = without_thousands_marks(list(present.iloc[::step]))
    n_satisfying = sum(predicate(cell) for cell in sample if cell)
    return 2 * n_satisfying > len(sample)


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _is_rating(cell: str) -> bool:
    """Return whether a cell is a small whole number, as questionnaires give and measures of the brain do not."""
    return is_number(cell) and as_float(cell).is_integer() and abs(as_float(cell)) <= _MAX_RATING


def _left_right_pairs(columns: list[Column]) -> set[Column]:
    """Find the columns that come for both sides, where enough such pairs are written alike to be a parcellation."""
    # A form is the way in which a name gives its side, the same for both: 'lh_*' for lh_insula and for rh_insula.
    by_form: dict[tuple[str, bool], dict[str, list[Column]]] = defaultdict(lambda: defaultdict(list))
    for column in columns:
        side, stem = desikan.side_and_stem(column.region)
        if not side and re.match("[lr][A-Z0-9]", stem):  # CAT12 writes lAngGy and rAngGy
            side, stem = stem[0], stem[1:]
        if side:
            without_stem = column.region.replace(stem, "*").lower()
            form = re.sub("left|right", "side", without_stem).replace("r", "l")
            by_form[form, bool(column.measure)][stem].append(column)

    family = set()
    for (form, has_measure), by_stem in by_form.items():
        pairs = [same_stem for same_stem in by_stem.values() if _n_regions(same_stem) == 2]
        suggests_brain = has_measure or "lh" in form or form == "l*"
        min_pairs = _MIN_PAIRS if suggests_brain else _MIN_PLAIN_PAIRS
        if len(pairs) >= min_pairs:
            family |= {column for pair in pairs for column in pair}
    return family


def _evident_family(columns: list[Column]) -> set[Column]:
    """Find the columns that are named alike, if they are most of the table and no others form a family of their own.

    Names are alike if they count up, as roi_1 and roi_2 do, or share their measure, first word or last word. Numbers
    that do not count up are codes, which say nothing of what they stand for.
    """
    numbered = _numbered_families(columns)
    if not all(_counts_up([column.region for column in family]) for family in numbered):
        return set()
    families = numbered + _worded_families(columns)
    largest = max(families, key=len, default=set())
    is_most_of_table = 2 * len(largest) > len(columns)
    has_no_rival = all(family <= largest for family in families)
    has_every_measure = all(column in largest for column in columns if column.measure)
    return largest if is_most_of_table and has_no_rival and has_every_measure else set()


def _numbered_families(columns: list[Column]) -> list[set[Column]]:
    """Group the columns whose names differ only in their numbers, and return the groups that are large enough."""
    by_pattern: dict[str, set[Column]] = defaultdict(set)
    for column in columns:
        by_pattern[re.sub(r"\d+", "#", column.region)].add(column)
    return [family for family in by_pattern.values() if _n_regions(family) >= _MIN_FAMILY_SIZE]


def _worded_families(columns: list[Column]) -> list[set[Column]]:
    """Group the columns by first word, by last word and by having a measure, and return the large enough groups."""
    by_trait: dict[tuple[str, str], set[Column]] = defaultdict(set)
    for column in columns:
        words = re.split(r"[\W_]+", name_key(column.region))
        by_trait["first", words[0]].add(column)
        by_trait["last", words[-1]].add(column)
        if column.measure:
            by_trait["measured", ""].add(column)
    return [family for family in by_trait.values() if _n_regions(family) >= _MIN_FAMILY_SIZE]


def _n_regions(columns: Collection[Column]) -> int:
    return len({column.region for column in columns})


def _counts_up(names: list[str]) -> bool:
    """Return whether each number in the names takes at least half of the values in its range."""
    numbers_by_name = [[int(digits) for digits in re.findall(r"\d+", name)] for name in names]
    numbers_by_position = zip(*numbers_by_name, strict=True)
    return all(2 * len(set(values)) > max(values) - min(values) for values in numbers_by_position)
