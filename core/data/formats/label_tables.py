"""Region names by label value, from the tables that atlases come with."""

import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from ...base.errors import InputError, listed
from ...base.notes import Note
from .cells import as_float, is_number, key
from .placeholders import require_content
from .tables import Rows, matching, read_rows, read_table, read_text

_VALUE_NAMES = ("index", "id", "value", "label_id", "roi_id", "roi_label", "number", "no", "#no.", "label", "roi")
_BEST_NAMES = ("full_name", "long_name", "name", "label_name", "region_name", "roi_name", "parcel_name")
_VAGUE_NAMES = ("region", "structure", "labels", "label", "roi", "description")
_NAME_NAMES = (*_BEST_NAMES, *_VAGUE_NAMES)
_OTHER_NAMES = ("abbreviation", "abbr", "abbrev", "acronym", "color", "colour", "hemisphere", "hemi", "r", "red", "x")
_SIDE_NAMES = ("hemisphere", "hemi")
_NOT_VALUES = ("r", "g", "b", "a", "s", "red", "green", "blue", "alpha", "x", "y", "z", "voxels", "size", "volume")
_BACKGROUND = ("background", "unknown", "unclassified", "none", "clear_label", "???")
_COLOUR = re.compile(r"#[0-9a-f]{6}([0-9a-f]{2})?|rgba?\(.*\)|\d+([ ,]+\d+){2,3}", re.I)
_ABBREVIATION = re.compile(r".*([A-Z].*[A-Z]|[.?]).*")

Pairs = list[tuple[int, str]]


@dataclass(frozen=True)
class Labels:
    names: dict[int, str]
    notes: list[Note]


def read_labels(path: Path, values: list[int]) -> Labels:
    """Names by value. `values` are the image's labels without 0."""
    require_content(path)
    if not path.is_file():
        raise InputError(f"There is no table of region names at {path}. Check ⟦atlas_labels⟧.")
    pairs, notes = _fsl_xml(path) if path.suffix.lower() == ".xml" else _text_table(path, values), []
    if pairs is None:
        pairs = _bare_list(path, values)
        text = f"{path.name} gives no label values: its names were given to the labels in rising order."
        notes.append(Note("region-names", text))
    names: dict[int, str] = {}
    for value, typed in pairs:
        name = " ".join(typed.split())
        if names.setdefault(value, name) != name:
            raise InputError(f"{path.name} names label {value} both '{names[value]}' and '{name}'. Keep one.")
    zero = names.pop(0, "background")
    if key(zero) not in _BACKGROUND and max(names, default=0) == max(values) - 1:
        raise InputError(
            f"{path.name} counts from 0 ('{zero}') to {max(values) - 1}, but the atlas's labels end at {max(values)} "
            "and 0 is its background, so every name would be off by one. Give each name its value in the image."
        )
    if not set(names) & set(values):
        raise InputError(
            f"{path.name} names the labels {listed(names, 4) or 'none'}, but the atlas holds {listed(values, 4)}. "
            "Use the table that belongs to this image."
        )
    return Labels(names, notes)


def _whole(cell: str | None) -> int | None:
    cell = (cell or "").removesuffix(":")  # as in "1: Insula"
    number = as_float(cell) if cell and is_number(cell) else 0.5
    return int(number) if number.is_integer() else None


def _fsl_xml(path: Path) -> Pairs:
    """A probabilistic atlas counts its volumes from 0; its max-prob image counts from 1.

    Older versions of FSL spell the type "Probabalistic".
    """
    text = read_text(path)
    try:
        root = ElementTree.fromstring(text.lstrip())
        shift = int(root.findtext("header/type", "").strip().lower().startswith("probab"))
        return [
            (
                int(label.get("index") or label.findtext("index", "")) + shift,
                (label.findtext("name") or label.text or "").strip(),
            )
            for label in root.iter("label")
        ]
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{path.name} is not an FSL atlas description ({error}). Check ⟦atlas_labels⟧.") from None


def _text_table(path: Path, values: list[int]) -> Pairs | None:
    """Values with their names, or None if the table gives no values."""
    rows = read_rows(path)
    if header := next(filter(_is_header, rows[:30]), None):
        return _headed(
            read_table(path, [*_VALUE_NAMES, *_NAME_NAMES, *filter(_is_name_column, header)]), values, path.name
        )

    rows = [row for row in rows if not row[0].startswith("#")]
    if path.suffix.lower() == ".xlsx":
        words = [" ".join(row).split() for row in rows]
    else:
        words = [line.split() for line in read_text(path).splitlines() if line.strip() and line.lstrip()[0] != "#"]
    if pairs := _workbench(words):
        return pairs
    if 2 * sum(bool(re.match(r"\d+:? +\S", row[0])) for row in rows) > len(rows):
        rows = words  # commas are part of names
    # "value name …", as MRIcron and FreeSurfer write it
    numbered = [row for row in rows if len(row) > 1 and _whole(row[0]) is not None]
    if 2 * len(numbered) > len(rows):
        is_spaced = path.suffix.lower() != ".xlsx" and (rows is words or not re.search(r"\d[\t,;|]", read_text(path)))
        return _value_first(numbered, values, is_spaced)
    for column in (1, -1):  # "name value"; but "BA 4" and "BA 17" are names
        named = [(_whole(row[column]), " ".join(row[:column])) for row in rows if len(row) > 1]
        pairs = [(value, name) for value, name in named if value is not None]
        if 2 * len(pairs) > len(rows) and len(dict(pairs)) == len({name for _, name in pairs}) == len(pairs):
            return pairs
    return None


def _is_header(row: list[str]) -> bool:
    """A column of names with any other heading, or two usual headings."""
    names = set(map(key, row))
    if sum(map(bool, row)) < 2 or row[0].startswith("#") or any(map(is_number, row)):
        return False
    return any(map(_is_name_column, row)) or len(names & {*_VALUE_NAMES, *_NAME_NAMES, *_OTHER_NAMES}) > 1


def _is_name_column(heading: str) -> bool:
    return re.search(r"(?<!file)(?<!file_)names?$", key(heading)) is not None


def _name_columns(table: pd.DataFrame) -> list[str]:
    """The likeliest first. A column of lobes does not tell regions apart; one of names does, but perhaps for sides."""
    best, vague = ([own for name in names for own in matching(table, [name])] for names in (_BEST_NAMES, _VAGUE_NAMES))
    least_distinct = 0.45 if matching(table, _SIDE_NAMES) else 0.9
    columns = [*best, *filter(_is_name_column, table), *vague]
    return sorted(columns, key=lambda column: table[column].nunique() < least_distinct * len(table))


def _headed(table: pd.DataFrame, values: list[int], source: str) -> Pairs:
    whole = [name for name in table if table[name].notna().any() and None not in map(_whole, table[name].dropna())]
    named = [column for column in _name_columns(table) if column not in whole]
    usual = [column for name in _VALUE_NAMES for column in matching(table, [name]) if column in whole]
    others = [name for name in whole if table[name].is_unique and not matching(table[[name]], _NOT_VALUES)]
    if not named or not (usual or others):
        raise InputError(f"{source} needs a column 'index' of whole numbers and a column 'name'.")
    value = max(usual or others, key=lambda column: len(set(map(_whole, table[column])) & set(values)))
    table = table.dropna(subset=[value, named[0]])
    names = table[named[0]]
    for side in matching(table, _SIDE_NAMES)[:1] if names.duplicated().any() else ():
        names = names.where(~names.duplicated(keep=False) | table[side].isna(), names + "_" + table[side].fillna(""))
    return [(_whole(cell) or 0, name) for cell, name in zip(table[value], names, strict=True)]


def _workbench(lines: Rows) -> Pairs:
    """Connectome Workbench's lists: a name on one line, and `value red green blue alpha` on the next."""
    names, numbers = lines[::2], lines[1::2]
    if len(names) != len(numbers) or not all(len(row) == 5 and all(map(is_number, row)) for row in numbers):
        return []
    if any(len(row) > 1 and all(map(is_number, row)) for row in names):
        return []
    return [(_whole(row[0]) or 0, " ".join(name)) for name, row in zip(names, numbers, strict=True)]


def _value_first(rows: Rows, values: list[int], is_spaced: bool) -> Pairs:
    """After the value come the name, and in every row the same count of numbers before or after it.

    Those are colours (FSLeyes and ITK-SNAP put them first, FreeSurfer last), switches or a code.
    """
    rests = [[cell for cell in row[1:] if cell and not _COLOUR.fullmatch(cell)] or [""] for row in rows]
    leading = min(_count_numbers(rest[:-1]) for rest in rests)
    rests = [rest[leading:] for rest in rests] if leading >= 3 else rests
    trailing = min(_count_numbers(rest[:0:-1]) for rest in rests)
    words = [rest[: len(rest) - trailing] for rest in rests]
    if trailing == 1 and 2 * len(set(map(tuple, words))) <= len(words):  # "1 BA 4": the number tells the names apart
        words, trailing = rests, 0
    labels = [_whole(row[0]) or 0 for row in rows]
    if trailing == 1 and not set(labels) & set(values):  # AAL for SPM holds the last column: 2001, 2002, …
        labels = [_whole(rest[-1]) or 0 for rest in rests]
    return [(label, name.strip('"')) for label, name in zip(labels, _full_names(words, is_spaced), strict=True)]


def _count_numbers(cells: list[str]) -> int:
    """Before the first word."""
    return next((i for i, cell in enumerate(cells) if not is_number(cell)), len(cells))


def _full_names(rows: Rows, is_spaced: bool) -> list[str]:
    """Of several columns that each tell the regions apart, the others are abbreviations of the longest.

    Between spaces, columns cannot be told from the words of a name, except that an abbreviation looks like one.
    """
    joined = [" ".join(row) for row in rows]
    if len({len(row) for row in rows}) > 1 or len(rows[0]) < 2:
        return joined
    columns = [list(column) for column in zip(*rows, strict=True)]
    telling = [column for column in columns if len(set(column)) == len(rows)]
    abbreviated = sum(_ABBREVIATION.fullmatch(cell) is not None for cell in columns[0]) > 0.8 * len(rows)
    if len(telling) < 2 or (is_spaced and not (len(columns) == 2 and abbreviated)):
        return joined
    return max(telling, key=lambda column: sum(map(len, column)))


def _bare_list(path: Path, values: list[int]) -> Pairs:
    names = [" ".join(row) for row in read_rows(path)]
    while names and key(names[0]) in (*_NAME_NAMES, "names", "regions", *_BACKGROUND):
        names.pop(0)
    if len(names) != len(values):
        raise InputError(
            f"{path.name} is a bare list of {len(names)} names, but the atlas has {len(values)} regions. "
            "Put each label's value before its name."
        )
    return list(zip(values, names, strict=True))
