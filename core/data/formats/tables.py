"""Reading tables as people save them.

Whatever the separator, encoding, padding, blank rows or title, `read_table` gives the same frame:
text cells, with None where a value is missing.
"""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import chardet
import pandas as pd

from ...base.errors import InputError, listed
from ...base.limits import MAX_TABLE_BYTES, size_text
from .cells import MISSING, are_most, clean_text, is_number, name_key
from .placeholders import refuse_placeholder

TABLE_SUFFIXES = (".tsv", ".csv", ".txt", ".xlsx")
ROW_NAMES = "row name"  # the heading of a first column of words that has none, as R and pandas write IDs
Rows = list[list[str]]

# One accented name is too little to tell the legacy code pages apart, so only the commonest of them is a candidate.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252")
_HEAD_BYTES = 2**20
_MAX_ROWS_TO_HEADER = 30
_SEPARATORS = "\t;,| "  # the likeliest first
_EXCEL_SEPARATOR_HINT = re.compile(r'\A"?sep=."?\s*\n')
_COMMENT_OR_FENCE = re.compile(r"\s*(#(\s|#|$)|```)")
_TOTAL = re.compile(r"(grand_)?totals?(_\(?n.*)?:?")
_STATISTIC = re.compile(r"(sum|mean|average|avg|median|sd|std|stdev|min|max|count|n):?")


def read_text(path: Path, most_bytes: int = -1) -> str:
    """Read a text file, or only its first `most_bytes`, in Unicode or Windows-1252."""
    refuse_placeholder(path)
    _check_size(path, path.stat().st_size)
    with path.open("rb") as file:
        content = file.read(most_bytes)
    encoding = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=MAX_TABLE_BYTES)["encoding"]
    # `most_bytes` may end in the middle of a character.
    text = content.decode(encoding, errors="replace") if encoding else None
    if text is None or "\0" in text:
        raise InputError(f"{path.name} is not a text table: it holds binary data. Save it as CSV, TSV or xlsx.")
    return text


def read_rows(path: Path) -> Rows:
    """Read the rows that hold anything, as stripped cells, without comment lines."""
    rows, _ = _read_cells(path, set())
    return rows


def read_words(path: Path) -> Rows:
    """Read each line as its words, split at any white space. Blank lines and those that open with # are skipped."""
    lines = [line.split() for line in read_text(path).splitlines()]
    return [words for words in lines if words and not words[0].startswith("#")]


def read_table(path: Path, expected: Iterable[str] = ()) -> pd.DataFrame:
    """Read a table with a header. Rows above the first that has an `expected` name are taken for a title."""
    expected_keys = {name_key(name) for name in expected}
    rows, separator = _read_cells(path, expected_keys)
    if not rows:
        raise InputError(f"{path.name} is empty: it has no rows at all. Save, copy or upload it again.")
    header, *below = rows[_find_header(rows, expected_keys) :]
    if not below:
        raise InputError(f"{path.name} has no rows under a header. It needs column names, then a row each.")
    body = _data_rows(below, header)
    if _has_unheaded_row_numbers(body, header):
        header = ["", *header]
    _check_widths(path, body, header, separator)
    columns = [(name, _column(body, position)) for position, name in enumerate(header)]
    return pd.DataFrame(_columns_by_name(columns), dtype=object)


def read_header(path: Path, expected: Iterable[str] = ()) -> list[str]:
    """Read the column names, from the start of the file alone. A file that is no table has none."""
    expected_keys = {name_key(name) for name in expected}
    try:
        rows, _ = _read_cells(path, expected_keys, _HEAD_BYTES)
    except InputError:
        return []
    if not rows:
        return []
    header = rows[_find_header(rows, expected_keys)]
    return [name for name in header if name]


def as_cells(table: pd.DataFrame) -> pd.DataFrame:
    """Turn a DataFrame's values into text cells, as `read_table` gives them. No digit of a number is lost."""

    def cell(value: object) -> str | None:
        text = "" if pd.isna(value) else clean_text(str(value))
        return None if text.casefold() in MISSING else text

    cells = {str(name): list(map(cell, table[name].tolist())) for name in table}
    return pd.DataFrame(cells, range(len(table)), dtype=object)


def columns_named(table: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """List the table's columns that have one of these names, whatever their case and word breaks."""
    wanted = {name_key(name) for name in names}
    return [column for column in table.columns if name_key(column) in wanted]


def find_column(table: pd.DataFrame, chosen: str | None, usual: Sequence[str], option: str, source: str) -> str:
    """Find the column that the user chose, or else the only one with a `usual` name.

    For the message if there is none: `option` is the setting that chooses the column, and `source` names the table.
    """
    if chosen in table.columns:
        return str(chosen)
    candidates = columns_named(table, [chosen] if chosen else usual)
    if len(candidates) == 1:
        return str(candidates[0])
    if candidates:
        problem = f"has several columns that could be the {option}: {listed(candidates)}"
    elif chosen:
        problem = f"has no column '{chosen}'. Its columns are {listed(table.columns, 20)}"
    else:
        problem = f"has no column that names the {option}. Its columns are {listed(table.columns, 20)}"
    alternative = ", or use ⟦group none⟧ if every sample is its own subject" if option == "group" else ""
    raise InputError(f"{source} {problem}. Choose one with ⟦{option}⟧{alternative}.")


def _data_rows(rows: Rows, header: list[str]) -> Rows:
    """Drop repeats of the header, totals at the foot, and a first row that describes the columns."""
    body = [row for row in rows if row != header]
    while len(body) > 1 and _is_summary(body[-1], body[:-1]):
        body.pop()
    if len(body) > 1 and _is_description(body[0], body[1]):
        body.pop(0)
    return body


def _has_unheaded_row_numbers(body: Rows, header: list[str]) -> bool:
    """Tell whether the rows open with 1, 2, 3… in a column for which the header has no cell, as R writes them."""
    are_numbered = all(row[0] == str(number) for number, row in enumerate(body, 1))
    return are_numbered and max(map(len, body), default=0) == len(header) + 1


def _check_widths(path: Path, body: Rows, header: list[str], separator: str) -> None:
    """Refuse rows whose cells could fall under the wrong names."""
    for number, row in enumerate(body, 1):
        # Between spaces an empty cell leaves no trace, so the cells after it would move to other columns.
        if len(row) > len(header) or (separator == " " and len(row) < len(header)):
            raise InputError(
                f"{path.name}: row {number} ({listed(row)}) has {len(row)} values under {len(header)} "
                "column names. Name every column, write n/a in empty cells, and quote values that hold the separator."
            )


def _column(body: Rows, position: int) -> list[str | None]:
    """Take one column's cells, with None where a row is too short or its value is missing."""
    return [row[position] if position < len(row) and row[position].casefold() not in MISSING else None for row in body]


def _columns_by_name(columns: list[tuple[str, list[str | None]]]) -> dict[str, list[str | None]]:
    """Key the columns by name. Unnamed ones are dropped, except a first column that holds an index or IDs.

    Columns that share a name but differ get their number too, so that neither is ever taken for the other.
    """
    counts = Counter(name for name, _ in columns)
    named = {}
    for number, (name, cells) in enumerate(columns, 1):
        if name:
            is_ambiguous = counts[name] > 1 and any(
                other_name == name and other_cells != cells for other_name, other_cells in columns
            )
            named[f"{name} (column {number})" if is_ambiguous else name] = cells
        elif number == 1 and _is_shuffled_index(cells):
            named["index"] = cells
        elif number == 1 and all(cell and not is_number(cell) for cell in cells):
            named[ROW_NAMES] = cells
    return named


def _is_shuffled_index(cells: list[str | None]) -> bool:
    """Tell whether cells are row numbers that are out of order.

    pandas and R number rows under no heading. That says something only once the rows have been rearranged.
    """
    numbers = [int(cell) for cell in cells if cell and cell.isdecimal()]
    return len(numbers) == len(cells) and numbers != sorted(numbers)


def _is_description(row: list[str], below: list[str]) -> bool:
    """Tell whether a first row explains the columns in sentences, as in the NIMH Data Archive's files."""
    are_sentences = are_most(" " in cell for cell in row) and not any(map(is_number, row))
    over_numbers = [cell for cell, value in zip(row, below, strict=False) if is_number(value)]
    return are_sentences and any(" " in cell for cell in over_numbers)


def _is_summary(row: list[str], above: Rows) -> bool:
    """Tell whether a last row holds a spreadsheet's totals or means, by the label in its first filled cell."""
    position = next(position for position, cell in enumerate(row) if cell)
    label = name_key(row[position])
    cells_above = [other[position] for other in above if position < len(other)]
    if label in map(name_key, cells_above):  # it is one of the column's values
        return False
    if _TOTAL.fullmatch(label):
        return True
    names_an_image = any(re.search(r"\.(nii|img|mgz)", cell) for cell in row)
    if names_an_image or not _STATISTIC.fullmatch(label):
        return False
    # 'mean' or 'count' could be a condition too. It is not if it stands under numbers, or if its row is emptier than
    # any row of data.
    data_cells = [cell for cell in cells_above if not _STATISTIC.fullmatch(name_key(cell))]
    data_rows = above[: len(data_cells)] or above
    is_emptier = _n_filled(row) < min(map(_n_filled, data_rows))
    return is_emptier or all(map(is_number, data_cells))


def _n_filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _read_cells(path: Path, expected: set[str], most_bytes: int = -1) -> tuple[Rows, str]:
    """Read a file's rows, and the separator of their cells if there is one. `expected` helps to choose a sheet."""
    refuse_placeholder(path)
    if not path.is_file():
        raise InputError(f"There is no table at {path}. Check the name.")
    if path.stat().st_size == 0:  # an empty workbook would otherwise be called damaged
        return [], ""
    if path.suffix.lower() == ".xlsx":
        return _read_sheet(path, expected), ""
    text = _EXCEL_SEPARATOR_HINT.sub("", read_text(path, most_bytes))
    lines = [line for line in text.splitlines(keepends=True) if not _COMMENT_OR_FENCE.match(line)]
    try:
        return _split_lines("".join(lines))
    except csv.Error as error:
        raise InputError(f"{path.name} cannot be read as a table ({error}). Check its quotes.") from None


def _check_size(path: Path, n_bytes: int) -> None:
    if n_bytes > MAX_TABLE_BYTES:
        raise InputError(
            f"{path.name} holds {size_text(n_bytes)}; a table may hold {size_text(MAX_TABLE_BYTES)}. "
            "Keep only the rows and columns that the analysis needs."
        )


def _read_sheet(path: Path, expected: set[str]) -> Rows:
    """Read the only sheet that holds anything, or else the only one that names the expected columns."""
    try:
        with zipfile.ZipFile(path) as workbook:
            _check_size(path, sum(member.file_size for member in workbook.infolist()))
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, na_filter=False)
    except InputError:
        raise
    except (zipfile.BadZipFile, ValueError, KeyError, SyntaxError) as error:
        raise InputError(f"{path.name} cannot be read as a workbook ({error}). Save it again.") from None
    # pandas gives NaN for #DIV/0! and the like.
    filled = {name: _tidy(sheet.fillna("n/a").to_numpy().tolist()) for name, sheet in sheets.items() if not sheet.empty}
    headed = [rows for rows in filled.values() if _has_expected_header(rows, expected)]
    if len(headed) == 1:
        return headed[0]
    if len(filled) > 1:
        raise InputError(f"{path.name} has several sheets ({listed(filled)}). Save the one to use by itself.")
    return next(iter(filled.values()), [])


def _has_expected_header(rows: Rows, expected: set[str]) -> bool:
    return any(_n_expected(row, expected) > 1 for row in rows[:_MAX_ROWS_TO_HEADER])


def _n_expected(row: list[str], expected: set[str]) -> int:
    return len(expected & set(map(name_key, row)))


def _tidy(rows: Iterable[Sequence[str]]) -> Rows:
    """Strip every cell, then drop empty cells at the ends of rows, and empty rows."""
    stripped = [[clean_text(cell) for cell in row] for row in rows]
    for row in stripped:
        while row and not row[-1]:
            row.pop()
    return [row for row in stripped if row]


def _split_lines(text: str) -> tuple[Rows, str]:
    """Split lines at the first separator that most of them have. If there is none, each line is one cell."""
    for separator in _SEPARATORS:
        if separator not in text:
            continue
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        rows = [row for row in reader if any(cell.strip() for cell in row)]
        if separator == " ":
            rows = _tidy(rows)
        if are_most(len(row) > 1 for row in rows):
            _check_quotes(rows, separator)
            return _tidy(rows), separator
    return _tidy([line.strip().strip('"')] for line in text.splitlines()), ""


def _check_quotes(rows: Rows, separator: str) -> None:
    """Refuse a cell that has swallowed whole rows, because its quote was never closed."""
    for row in rows:
        for cell in row:
            if "\n" in cell and cell.count(separator) >= len(rows[0]):
                raise csv.Error(f"a quote before '{cell[:20]}' runs on over several rows")


def _find_header(rows: Rows, expected: set[str]) -> int:
    """Find the header: the early row that names most expected columns, or else the first row as wide as most."""
    widths = [_n_filled(row) for row in rows]
    usual_width = Counter(widths).most_common(1)[0][0]
    candidates = []
    for number, row in enumerate(rows[:_MAX_ROWS_TO_HEADER]):
        if not _n_expected(row, expected) or widths[number] < usual_width - 1:
            continue
        # An expected name, such as 'patient', may be a value in a row of data too.
        if not are_most(is_number(cell) for cell in row if cell):
            candidates.append(number)
    if candidates:
        return max(candidates, key=lambda number: (_n_expected(rows[number], expected), widths[number] == usual_width))
    return next(number for number, width in enumerate(widths) if width >= usual_width)
