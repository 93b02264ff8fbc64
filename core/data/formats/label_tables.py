"""Reading region names, by label value, from the tables that atlases come with."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from ...base.errors import InputError, listed
from ...base.notes import Note
from .cells import are_most, as_float, is_number, name_key, unify_spellings, value_key
from .placeholders import refuse_placeholder
from .tables import Rows, columns_named, read_rows, read_table, read_text, read_words

# Headings of columns, the likeliest first
_VALUE_HEADINGS = ("index", "id", "value", "label_id", "roi_id", "roi_label", "number", "no", "#no.", "label", "roi")
_CLEAR_NAME_HEADINGS = ("full_name", "long_name", "name", "label_name", "region_name", "roi_name", "parcel_name")
_VAGUE_NAME_HEADINGS = ("region", "structure", "labels", "label", "roi", "description")
_NAME_HEADINGS = (*_CLEAR_NAME_HEADINGS, *_VAGUE_NAME_HEADINGS)
# Other usual headings, which help to recognise a header row
_OTHER_HEADINGS = (
    "abbreviation",
    "abbr",
    "abbrev",
    "acronym",
    "color",
    "colour",
    "hemisphere",
    "hemi",
    "r",
    "red",
    "x",
)
_SIDE_HEADINGS = ("hemisphere", "hemi")
_NETWORK_HEADINGS = ("network", "networks", "network_label", "network_name", "yeo7", "yeo_7networks", "community")
_PLACE_HEADINGS = (("x", "y", "z"), ("x_mm", "y_mm", "z_mm"), ("mni_x", "mni_y", "mni_z"), ("r", "a", "s"))
# Columns of whole numbers that are not label values: colours, coordinates and sizes
_NON_VALUE_HEADINGS = (
    "r",
    "g",
    "b",
    "a",
    "s",
    "red",
    "green",
    "blue",
    "alpha",
    "x",
    "y",
    "z",
    "voxels",
    "size",
    "volume",
)
_BACKGROUND_NAMES = ("background", "unknown", "unclassified", "none", "clear_label", "???")
_COLOUR = re.compile(r"#[0-9a-f]{6}([0-9a-f]{2})?|rgba?\(.*\)|\d+([ ,]+\d+){2,3}", re.I)
_ABBREVIATION = re.compile(r".*([A-Z].*[A-Z]|[.?]).*")

Pairs = list[tuple[int, str]]  # each label's value and name


@dataclass(frozen=True)
class Labels:
    """An atlas's region names by label value, with notes on what was assumed in reading them."""

    names: dict[int, str]
    notes: list[Note]
    networks: dict[int, str] = field(default_factory=dict)
    centres: dict[int, list[float]] = field(default_factory=dict)  # x, y and z; only `read_region_list` gives them


def read_labels(path: Path, values: list[int]) -> Labels:
    """Read an atlas's region names, and check that they fit `values`: the image's labels in rising order, without 0."""
    table = _headed_table(path)
    rows = None if table is None else _rows_by_label(table, values, path.name)
    pairs = _read_unheaded(path, values) if rows is None else _pairs_from_columns(rows, path.name)
    notes = []
    if pairs is None:
        pairs = _read_bare_list(path, values)
        text = f"{path.name} gives no label values: its names were given to the labels in rising order."
        notes.append(Note("region-names", text))
    names: dict[int, str] = {}
    for value, raw_name in pairs:
        name = " ".join(raw_name.split())
        if names.setdefault(value, name) != name:
            raise InputError(f"{path.name} names label {value} both '{names[value]}' and '{name}'. Keep one.")
    name_of_zero = names.pop(0, "background")
    if name_key(name_of_zero) not in _BACKGROUND_NAMES and max(names, default=0) == max(values) - 1:
        raise InputError(
            f"{path.name} counts from 0 ('{name_of_zero}') to {max(values) - 1}, but the atlas's labels end at "
            f"{max(values)} and 0 is its background, so every name would be off by one. Give each name its value in "
            "the image."
        )
    if not set(names) & set(values):
        raise InputError(
            f"{path.name} names the labels {listed(names, 4) or 'none'}, but the atlas holds {listed(values, 4)}. "
            "Use the table that belongs to this image."
        )
    return Labels(names, notes, {} if rows is None else _stated_networks(rows))


def read_region_list(path: Path, count: int) -> Labels:
    """Read names that belong to no image, as those of a connectome do. `count` is about how many are expected.

    Labels count from 1. Without any, the rows are in the regions' order.
    """
    table, positions = _headed_table(path), list(range(1, count + 1))
    if table is None:
        rows = pd.DataFrame()
        pairs = _read_unheaded(path, positions) or list(enumerate(_bare_names(path), 1))
    else:
        rows = _rows_by_label(table, positions, path.name, may_count=True)
        unnamed = [(label, f"Region {label}") for label in rows.index]
        pairs = _pairs_from_columns(rows, path.name) if _text_name_columns(rows) else unnamed
    names = {label: " ".join(name.split()) for label, name in pairs if label or name_key(name) not in _BACKGROUND_NAMES}
    shift = 1 if 0 in names else 0
    by_label: list[dict[int, Any]] = [names, _stated_networks(rows), _stated_centres(rows)]
    names, networks, centres = ({label + shift: value for label, value in each.items()} for each in by_label)
    return Labels(dict(sorted(names.items())), [], networks, centres)


def _stated_networks(rows: pd.DataFrame) -> dict[int, str]:
    """Read each label's network. A number, as in a column of Yeo's 1 to 7, gets the word before it, and 0 is none."""
    columns = _columns_headed(rows, _NETWORK_HEADINGS)
    cells = unify_spellings(rows[columns[0]]) if columns else []
    return {
        label: f"Network {value_key(cell)}" if is_number(cell) else cell
        for label, cell in zip(rows.index, cells, strict=False)
        if cell and value_key(cell) not in ("0", "-", *_BACKGROUND_NAMES)
    }


def _stated_centres(rows: pd.DataFrame) -> dict[int, list[float]]:
    for headings in _PLACE_HEADINGS:
        columns = _columns_headed(rows, headings)
        if len(columns) == len(headings):
            cells = rows[columns].dropna()
            return {label: list(map(as_float, xyz)) for label, *xyz in cells.itertuples() if all(map(is_number, xyz))}
    return {}


def _whole_number(cell: str | None) -> int | None:
    """Read a cell as a whole number. None if it is anything else."""
    text = (cell or "").removesuffix(":")  # as in "1: Insula"
    if not is_number(text):
        return None
    number = as_float(text)
    return int(number) if number.is_integer() else None


def _read_fsl_xml(path: Path) -> Pairs:
    """Read FSL's XML description of an atlas.

    A probabilistic atlas counts its volumes from 0, but its max-prob image counts them from 1.
    """
    text = read_text(path)
    try:
        root = ElementTree.fromstring(text.lstrip())
        atlas_type = root.findtext("header/type", "").strip().lower()
        shift = 1 if atlas_type.startswith("probab") else 0  # older versions of FSL spell it "Probabalistic"
        pairs = []
        for label in root.iter("label"):
            index = int(label.get("index") or label.findtext("index", ""))
            name = label.findtext("name") or label.text or ""
            pairs.append((index + shift, name.strip()))
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{path.name} is not an FSL atlas description ({error}). Check ⟦atlas_labels⟧.") from None
    return pairs


def _headed_table(path: Path) -> pd.DataFrame | None:
    """Read the table under its header. None if it has none."""
    refuse_placeholder(path)
    if not path.is_file():
        raise InputError(f"There is no table of region names at {path}. Check ⟦atlas_labels⟧.")
    header = None if path.suffix.lower() == ".xml" else next(filter(_is_header, read_rows(path)[:30]), None)
    if header is None:
        return None
    return read_table(path, [*_VALUE_HEADINGS, *_NAME_HEADINGS, *filter(_is_name_column, header)])


def _read_unheaded(path: Path, values: list[int]) -> Pairs | None:
    """Read a file that has no header. None if it gives names but no values."""
    if path.suffix.lower() == ".xml":
        return _read_fsl_xml(path)
    rows = [row for row in read_rows(path) if not row[0].startswith("#")]
    is_workbook = path.suffix.lower() == ".xlsx"
    words = [" ".join(row).split() for row in rows] if is_workbook else read_words(path)
    if pairs := _pairs_from_workbench(words):
        return pairs
    # If first cells hold both a value and a name, the true separator is the space, and commas are part of names.
    was_split_within_names = are_most(re.match(r"\d+:? +\S", row[0]) for row in rows)
    if was_split_within_names:
        rows = words
    numbered = [row for row in rows if len(row) > 1 and _whole_number(row[0]) is not None]
    if len(numbered) <= len(rows) / 2:
        return _pairs_with_name_first(rows)
    is_spaced = not is_workbook and (was_split_within_names or not re.search(r"\d[\t,;|]", read_text(path)))
    return _pairs_with_value_first(numbered, values, is_spaced)


def _pairs_with_name_first(rows: Rows) -> Pairs | None:
    """Read rows of "name value", with the value in the second column or the last. None if they are not such rows."""
    for column in (1, -1):
        candidates = [(_whole_number(row[column]), " ".join(row[:column])) for row in rows if len(row) > 1]
        pairs = [(value, name) for value, name in candidates if value is not None]
        n_values = len({value for value, _ in pairs})
        n_names = len({name for _, name in pairs})
        # Names must differ without their numbers: "BA 4" and "BA 17" are two names, not one name with two values.
        if len(pairs) > len(rows) / 2 and n_values == n_names == len(pairs):
            return pairs
    return None


def _is_header(row: list[str]) -> bool:
    """Tell whether a row is a header: it has a heading for names and any other heading, or two usual headings."""
    n_filled = len(row) - row.count("")
    if n_filled < 2 or row[0].startswith("#") or any(map(is_number, row)):
        return False
    usual_headings = set(map(name_key, row)) & {*_VALUE_HEADINGS, *_NAME_HEADINGS, *_OTHER_HEADINGS, "network"}
    return any(map(_is_name_column, row)) or len(usual_headings) > 1


def _is_name_column(heading: str) -> bool:
    """Tell whether a heading ends in 'name' or 'names', and is not that of file names."""
    return re.search(r"(?<!file)(?<!file_)names?$", name_key(heading)) is not None


def _columns_headed(table: pd.DataFrame, headings: tuple[str, ...]) -> list[str]:
    """List the table's columns that have one of these headings, in the order of the headings."""
    return [column for heading in headings for column in columns_named(table, [heading])]


def _name_columns(table: pd.DataFrame) -> list[str]:
    """List the columns that could hold the regions' names, the likeliest first.

    A column with many repeats, such as one of lobes, goes last. If another column gives the side, each name may occur
    twice.
    """
    columns = [
        *_columns_headed(table, _CLEAR_NAME_HEADINGS),
        *filter(_is_name_column, table),
        *_columns_headed(table, _VAGUE_NAME_HEADINGS),
    ]
    min_share_distinct = 0.45 if columns_named(table, _SIDE_HEADINGS) else 0.9
    return sorted(columns, key=lambda column: table[column].nunique() < min_share_distinct * len(table))


def _rows_by_label(table: pd.DataFrame, values: list[int], source: str, may_count: bool = False) -> pd.DataFrame:
    """Index a table by the column that fits the atlas's `values` best. With `may_count`, it need not have any."""
    integer_columns = [column for column in table if _holds_whole_numbers(table[column])]
    value_columns = [column for column in _columns_headed(table, _VALUE_HEADINGS) if column in integer_columns]
    if not value_columns:
        excluded = columns_named(table, _NON_VALUE_HEADINGS)
        value_columns = [column for column in integer_columns if table[column].is_unique and column not in excluded]
    if not value_columns and may_count:
        return table.set_axis(range(1, len(table) + 1))
    if not value_columns:
        raise _columns_error(source)
    value_column = max(value_columns, key=lambda column: len(set(map(_whole_number, table[column])) & set(values)))
    table = table.dropna(subset=value_column)
    return table.set_axis(list(map(_whole_number, table[value_column])))


def _columns_error(source: str) -> InputError:
    return InputError(f"{source} needs a column 'index' of whole numbers and a column 'name'.")


def _text_name_columns(table: pd.DataFrame) -> list[str]:
    return [column for column in _name_columns(table) if not _holds_whole_numbers(table[column])]


def _pairs_from_columns(table: pd.DataFrame, source: str) -> Pairs:
    """Read the names of a table that is indexed by label."""
    name_columns = _text_name_columns(table)
    if not name_columns:
        raise _columns_error(source)
    table = table.dropna(subset=name_columns[0])
    names = table[name_columns[0]]
    side_columns = columns_named(table, _SIDE_HEADINGS)
    if side_columns and names.duplicated().any():
        sides = table[side_columns[0]]
        needs_side = names.duplicated(keep=False) & sides.notna()
        names = names.mask(needs_side, names + "_" + sides.fillna(""))
    return list(zip(table.index.tolist(), names, strict=True))


def _holds_whole_numbers(column: pd.Series) -> bool:
    cells = column.dropna()
    return len(cells) > 0 and all(_whole_number(cell) is not None for cell in cells)


def _pairs_from_workbench(lines: Rows) -> Pairs:
    """Read Connectome Workbench's list: a name on one line, and `value red green blue alpha` on the next.

    Lines of any other form give no pairs.
    """
    names, numbers = lines[::2], lines[1::2]
    if len(names) != len(numbers) or not all(len(row) == 5 and all(map(is_number, row)) for row in numbers):
        return []
    if any(len(row) > 1 and all(map(is_number, row)) for row in names):
        return []
    return [(_whole_number(row[0]) or 0, " ".join(name)) for name, row in zip(names, numbers, strict=True)]


def _pairs_with_value_first(rows: Rows, values: list[int], is_spaced: bool) -> Pairs:
    """Read rows of "value name …", as MRIcron and FreeSurfer write them.

    Every row may have the same count of further numbers before or after its name. Those are colours (FSLeyes and
    ITK-SNAP put them first, FreeSurfer last), switches or a code. `is_spaced` says that the cells were split at spaces.
    """
    after_value = [_without_colours(row[1:]) for row in rows]
    # At least one cell is always left for the name.
    n_leading = min(_count_leading_numbers(cells[:-1]) for cells in after_value)
    if n_leading >= 3:  # fewer cannot be a colour
        after_value = [cells[n_leading:] for cells in after_value]
    n_trailing = min(_count_leading_numbers(cells[1:][::-1]) for cells in after_value)
    name_cells = [cells[: len(cells) - n_trailing] for cells in after_value]
    labels = [_whole_number(row[0]) or 0 for row in rows]
    if n_trailing == 1:
        n_distinct_names = len(set(map(tuple, name_cells)))
        if n_distinct_names <= len(rows) / 2:  # "1 BA 4": the number tells the names apart
            name_cells = after_value
        elif not set(labels) & set(values):  # the image of AAL for SPM holds the last column: 2001, 2002, …
            labels = [_whole_number(cells[-1]) or 0 for cells in after_value]
    names = _full_names(name_cells, is_spaced)
    return [(label, name.strip('"')) for label, name in zip(labels, names, strict=True)]


def _without_colours(cells: list[str]) -> list[str]:
    """Drop empty cells and those that hold a whole colour. If none is left, give one empty cell."""
    return [cell for cell in cells if cell and not _COLOUR.fullmatch(cell)] or [""]


def _count_leading_numbers(cells: list[str]) -> int:
    """Count the numbers before the first word."""
    return next((i for i, cell in enumerate(cells) if not is_number(cell)), len(cells))


def _full_names(rows: Rows, is_spaced: bool) -> list[str]:
    """Make each row's cells one name: join them, or take the column of full names if the others are abbreviations.

    Of several columns that each tell the regions apart, the longest has the full names. Between spaces, columns cannot
    be told from the words of a name, unless there are two and the first looks like an abbreviation.
    """
    joined = [" ".join(row) for row in rows]
    if len({len(row) for row in rows}) > 1 or len(rows[0]) < 2:
        return joined
    columns = [list(column) for column in zip(*rows, strict=True)]
    unique_columns = [column for column in columns if len(set(column)) == len(rows)]
    abbreviations = [cell for cell in columns[0] if _ABBREVIATION.fullmatch(cell)]
    is_abbreviation_and_name = len(columns) == 2 and len(abbreviations) > 0.8 * len(rows)
    if len(unique_columns) < 2 or (is_spaced and not is_abbreviation_and_name):
        return joined
    return max(unique_columns, key=lambda column: sum(map(len, column)))


def _bare_names(path: Path) -> list[str]:
    """Read a list of names, skipping a heading and a name for the background."""
    rows = read_rows(path)
    names = rows[0] if len(rows) == 1 else [" ".join(row) for row in rows]
    while names and name_key(names[0]) in (*_NAME_HEADINGS, "names", "regions", *_BACKGROUND_NAMES):
        names.pop(0)
    return names


def _read_bare_list(path: Path, values: list[int]) -> Pairs:
    """Give a list of names to the atlas's labels in rising order."""
    names = _bare_names(path)
    if len(names) != len(values):
        raise InputError(
            f"{path.name} is a bare list of {len(names)} names, but the atlas has {len(values)} regions. "
            "Put each label's value before its name."
        )
    return list(zip(values, names, strict=True))
