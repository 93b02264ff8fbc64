"""Tables as people save them.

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
from .cells import MISSING, is_number, key, plain
from .placeholders import require_content

TABLE_SUFFIXES = (".tsv", ".csv", ".txt", ".xlsx")
ROW_NAMES = "row name"  # the heading of a first column of words that has none, as R and pandas write IDs
Rows = list[list[str]]

# One accented name is too little to tell the legacy code pages apart, so only the commonest of them is a candidate.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252")
_HEAD_BYTES = 2**20
_TOTAL = re.compile(r"(grand_)?totals?(_\(?n.*)?:?")
_STATISTIC = re.compile(r"(sum|mean|average|avg|median|sd|std|stdev|min|max|count|n):?")


def read_text(path: Path, most_bytes: int = -1) -> str:
    """Read a text file, or only its first `most_bytes`, in Unicode or Windows-1252."""
    require_content(path)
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
    """The rows that hold anything, as stripped cells, without comment lines."""
    return _read(path, set())[0]


def read_table(path: Path, expected: Iterable[str] = ()) -> pd.DataFrame:
    """A table with a header. Rows above the first that has an `expected` name are a title."""
    wanted = {key(name) for name in expected}
    rows, separator = _read(path, wanted)
    if not rows:
        raise InputError(f"{path.name} is empty: it has no rows at all. Save, copy or upload it again.")
    start = _header_row(rows, wanted)
    if len(rows) < start + 2:
        raise InputError(f"{path.name} has no rows under a header. It needs column names, then a row each.")
    header, body = rows[start], [row for row in rows[start + 1 :] if row != rows[start]]
    while len(body) > 1 and _is_summary(body[-1], body[:-1]):
        body.pop()
    if len(body) > 1 and _is_description(body[0], body[1]):
        body.pop(0)
    counted = all(row[0] == str(number) for number, row in enumerate(body, 1))
    if counted and max(map(len, body), default=0) == len(header) + 1:  # R writes row numbers without a heading
        header = ["", *header]
    for number, row in enumerate(body, 1):
        # Between spaces an empty cell leaves no trace, so the cells after it would move to other columns.
        if len(row) > len(header) or (separator == " " and len(row) < len(header)):
            raise InputError(
                f"{path.name}: row {number} ({listed(row)}) has {len(row)} values under {len(header)} "
                "column names. Name every column, write n/a in empty cells, and quote values that hold the separator."
            )
    columns = [
        (name, [row[i] if i < len(row) and row[i].casefold() not in MISSING else None for row in body])
        for i, name in enumerate(header)
    ]
    return pd.DataFrame(_by_name(columns), dtype=object)


def read_header(path: Path, expected: Iterable[str] = ()) -> list[str]:
    """The column names, from the start of a table alone. Empty if it is no table."""
    wanted = {key(name) for name in expected}
    try:
        rows = _read(path, wanted, _HEAD_BYTES)[0]
    except InputError:
        return []
    return list(filter(None, rows[_header_row(rows, wanted)])) if rows else []


def as_cells(table: pd.DataFrame) -> pd.DataFrame:
    """A table from memory, with its cells as `read_table` would give them. No digit of a number is lost."""

    def cell(value: object) -> str | None:
        text = "" if pd.isna(value) else plain(str(value))
        return None if text.casefold() in MISSING else text

    cells = {str(name): list(map(cell, table[name].tolist())) for name in table}
    return pd.DataFrame(cells, range(len(table)), dtype=object)


def matching(table: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """The table's columns that have one of these names."""
    wanted = {key(name) for name in names}
    return [column for column in table.columns if key(column) in wanted]


def find_column(table: pd.DataFrame, chosen: str | None, usual: Sequence[str], option: str, source: str) -> str:
    """The column that the user chose, else the only one with a usual name."""
    found = [chosen] if chosen in table.columns else matching(table, [chosen] if chosen else usual)
    if len(found) == 1:
        return str(found[0])
    if chosen and not found:
        problem = f"has no column '{chosen}'. Its columns are {listed(table.columns, 20)}"
    elif found:
        problem = f"has several columns that could be the {option}: {listed(found)}"
    else:
        problem = f"has no column that names the {option}. Its columns are {listed(table.columns, 20)}"
    alone = ", or use ⟦group none⟧ if every sample is its own subject" if option == "group" else ""
    raise InputError(f"{source} {problem}. Choose one with ⟦{option}⟧{alone}.")


def _by_name(columns: list[tuple[str, list[str | None]]]) -> dict[str, list[str | None]]:
    """Columns of one name that differ go by their place too, so that neither is ever taken for the other."""
    named, counts = {}, Counter(name for name, _ in columns)
    for number, (name, cells) in enumerate(columns, 1):
        has_rival = counts[name] > 1 and any(other == name and theirs != cells for other, theirs in columns)
        if not name and number == 1 and _is_shuffled_index(cells):
            named["index"] = cells
        elif not name and number == 1 and all(cell and not is_number(cell) for cell in cells):
            named[ROW_NAMES] = cells
        elif name:
            named[f"{name} (column {number})" if has_rival else name] = cells
    return named


def _is_shuffled_index(cells: list[str | None]) -> bool:
    """pandas and R number rows under no heading. That says something only once the rows have been sorted."""
    numbers = [int(cell) for cell in cells if cell and cell.isdecimal()]
    return len(numbers) == len(cells) and numbers != sorted(numbers)


def _is_description(row: list[str], below: list[str]) -> bool:
    """Whether a first row explains the columns in sentences, as in the NIMH Data Archive's files."""
    over_numbers = [cell for cell, value in zip(row, below, strict=False) if is_number(value)]
    are_sentences = 2 * sum(" " in cell for cell in row) > len(row) and not any(map(is_number, row))
    return are_sentences and any(" " in cell for cell in over_numbers)


def _is_summary(row: list[str], above: Rows) -> bool:
    """Whether a last row holds a spreadsheet's totals or means. 'mean' or 'count' could be a condition too."""
    place, word = next((i, key(cell)) for i, cell in enumerate(row) if cell)
    column = [other[place] for other in above if place < len(other) and not _STATISTIC.fullmatch(key(other[place]))]
    if any(key(other[place]) == word for other in above if place < len(other)):
        return False
    if _TOTAL.fullmatch(word):
        return True
    has_gaps = sum(map(bool, row)) < min(sum(map(bool, other)) for other in above[: len(column)] or above)
    names_a_file = any(re.search(r"\.(nii|img|mgz)", cell) for cell in row)
    return bool(_STATISTIC.fullmatch(word)) and (has_gaps or all(map(is_number, column))) and not names_a_file


def _read(path: Path, expected: set[str], most_bytes: int = -1) -> tuple[Rows, str]:
    """The rows, and the separator of their cells if there is one."""
    require_content(path)
    if not path.is_file():
        raise InputError(f"There is no table at {path}. Check the name.")
    if path.stat().st_size == 0:  # an empty workbook would otherwise be called damaged
        return [], ""
    if path.suffix.lower() == ".xlsx":
        return _sheet(path, expected), ""
    text = re.sub(r'\A"?sep=."?\s*\n', "", read_text(path, most_bytes))
    lines = [line for line in text.splitlines(keepends=True) if not re.match(r"\s*(#(\s|#|$)|```)", line)]
    try:
        return _split("".join(lines))
    except csv.Error as error:
        raise InputError(f"{path.name} cannot be read as a table ({error}). Check its quotes.") from None


def _check_size(path: Path, n_bytes: int) -> None:
    if n_bytes > MAX_TABLE_BYTES:
        raise InputError(
            f"{path.name} holds {size_text(n_bytes)}; a table may hold {size_text(MAX_TABLE_BYTES)}. "
            "Keep only the rows and columns that the analysis needs."
        )


def _sheet(path: Path, expected: set[str]) -> Rows:
    """The only sheet that holds anything, or else the only one that names the expected columns."""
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
    headed = [rows for rows in filled.values() if any(len(expected & set(map(key, row))) > 1 for row in rows[:30])]
    if len(headed) == 1:
        return headed[0]
    if len(filled) > 1:
        raise InputError(f"{path.name} has several sheets ({listed(filled)}). Save the one to use by itself.")
    return next(iter(filled.values()), [])


def _tidy(rows: Iterable[Sequence[str]]) -> Rows:
    stripped = [[plain(cell) for cell in row] for row in rows]
    for row in stripped:
        while row and not row[-1]:
            row.pop()
    return [row for row in stripped if row]


def _split(text: str) -> tuple[Rows, str]:
    """Split at the first separator that most rows have."""
    for separator in filter(text.__contains__, "\t;,| "):
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        raw = [row for row in reader if any(cell.strip() for cell in row)]
        if separator == " ":
            raw = _tidy(raw)
        if 2 * sum(len(row) > 1 for row in raw) > len(raw):
            if swallowed := [
                cell for row in raw for cell in row if "\n" in cell and cell.count(separator) >= len(raw[0])
            ]:
                raise csv.Error(f"a quote before '{swallowed[0][:20]}' runs on over several rows")
            return _tidy(raw), separator
    return _tidy([line.strip().strip('"')] for line in text.splitlines()), ""


def _header_row(rows: Rows, expected: set[str]) -> int:
    """The first row that names an expected column and is as wide as most, else the first as wide."""
    if not rows:
        return 0
    widths = [sum(map(bool, row)) for row in rows]
    usual = Counter(widths).most_common(1)[0][0]
    named = [i for i, row in enumerate(rows[:30]) if expected & set(map(key, row)) and widths[i] >= usual - 1]
    named = [i for i in named if 2 * sum(map(is_number, rows[i])) <= widths[i]]  # 'patient' may be a value too
    if named:
        return max(named, key=lambda i: (len(expected & set(map(key, rows[i]))), widths[i] == usual))
    return next(i for i, width in enumerate(widths) if width >= usual)
