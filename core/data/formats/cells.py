"""A table's cells as names, categories and numbers, however they were typed."""

import contextlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from ...base.arrays import Floats
from ...base.errors import Answer, InputError, listed
from ...base.messages import option
from ...base.notes import Note

MISSING = {"", "n/a", "na", "nan", "#n/a", "null", "."}

_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
# Between words, or closing the last. It stays between digits (1-2 is not 12), and as a sign (A-, dose -1).
_PUNCTUATION = re.compile(
    r"(?<=[^\W_])[-–_.,/'’]+(?=[^\W\d_])|(?<=[^\W\d_])(?:[-–.,/]?_|[-–.,/](?=\d))|(?<=[^\W\d_])[.,]$"
)
_DOTTED_THOUSANDS = re.compile(r"[1-9]\d?\.\d{3}")
_THOUSANDS_AND_DECIMAL_MARKS = ((",", "."), (".", ","), (" \u00a0\u202f'’", ".,"))
_DATE = re.compile(
    r"""(\d{4}[-/.]\d\d?[-/.]\d\d? | \d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)
    | \d\d?\W+[a-z]{3,9}\W+(\d{4}|\d\d) | [a-z]{3,9}\W+\d\d?\W+\d{4})
    ([ T]\d\d?:[\d:.]+Z?)?""",
    re.I | re.X,
)
_DAY_AND_MONTH = ("%d %m", "%m %d", "%d %b", "%d %B", "%b %d", "%B %d")
_DATE_FORMS = ("%Y %m %d", *(f"{order} {year}" for order in _DAY_AND_MONTH for year in ("%Y", "%y")))
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")  # left by copying from pages and documents


def plain(text: str) -> str:
    """Without padding or invisible marks, and with é as one character: macOS stores it as two."""
    return text.strip() if text.isascii() else unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).strip()


def key(text: str) -> str:
    """What names are compared by: neither letter case nor the kind of word break counts."""
    return re.sub(r"[\s_]+", "_", plain(text).casefold())


def identity(cell: str) -> str:
    """What values are compared by: 'Site A', 'site-a' and 'SiteA' are one, and so are 1, 01 and 1.0."""
    words = _PUNCTUATION.sub("", key(unicodedata.normalize("NFKC", cell)).replace("−", "-"))
    return re.sub(r"^(?:\+|(-))?0*(\d+)([.,]0*)?$", r"\1\2", words)


def natural(name: object) -> list[tuple[int, str]]:
    """Sort key under which run-2 comes before run-10."""
    return [(int(part), "") if part.isdecimal() else (-1, part) for part in re.split(r"(\d+)", str(name).lower())]


def is_number(text: str) -> bool:
    return re.fullmatch(r"[+\-−]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", text) is not None


def as_float(text: str) -> float:
    """Of text that `is_number`."""
    return float(text.replace(",", ".").replace("−", "-"))


def numbers(cells: Iterable[str | None], what: str, takes_codes: bool = True) -> Floats:
    """Cells as numbers, NaN where missing. Decimal commas are read unless they may mark thousands.

    `takes_codes` says whether the setting `missing` applies to these cells.
    """
    values = list(cells)
    if (quick := _plain_numbers(values)) is not None:
        _refuse_dotted_thousands(values, quick, what)
        return quick
    values = without_thousands_marks(values)
    present = [cell for cell in values if cell is not None]
    for row, cell in enumerate(values, 1):
        if cell is not None and not is_number(cell):
            found = f"{what}: row {row} holds '{cell}', where a plain number or n/a is expected."
            if not takes_codes:
                raise InputError(found)
            raise InputError(
                f"{found} Correct it, or if it means 'not measured', say so with {option('missing', cell)}.",
                Answer(f"'{cell}' means not measured", {"missing": [cell]}),
            )
    commas = [cell for cell in present if "," in cell]
    if commas and (any("." in cell for cell in present) or all(map(_THOUSANDS_OR_DECIMAL.fullmatch, commas))):
        raise InputError(
            f"{what}: the comma in '{commas[0]}' may mark decimals or thousands. "
            "Save the numbers with a decimal point and no thousands mark."
        )
    result = np.array([as_float(cell or "nan") for cell in values])
    if np.isinf(result).any():
        raise InputError(f"{what}: row {np.isinf(result).argmax() + 1} holds too large a number. Correct it.")
    return result


def without_thousands_marks(cells: Sequence[str | None]) -> list[str | None]:
    """Where some cell shows what the marks are, as 4,048.3 and 1.492.430 do, and all agree. Otherwise unchanged."""
    present = [cell for cell in cells if cell]
    if all(map(is_number, present)):
        return list(cells)
    for thousands, decimal in _THOUSANDS_AND_DECIMAL_MARKS:
        form = re.compile(rf"[+\-−]?([1-9]\d{{0,2}}([{thousands}]\d{{3}})+|\d+)([{decimal}]\d+)?")
        if all(map(form.fullmatch, present)):
            return [cell and re.sub(f"[{thousands}]", "", cell).replace(",", ".") for cell in cells]
    return list(cells)


def _plain_numbers(cells: list[str | None]) -> Floats | None:
    """The quick way, for the millions that a cohort's table has. None if any cell needs a closer look."""
    try:
        values = np.array(cells, float)
    except ValueError:
        return None
    return None if np.isinf(values).any() or "_" in "".join(filter(None, cells)) else values


def _refuse_dotted_thousands(cells: list[str | None], values: Floats, what: str) -> None:
    """A column of 987 and 1.234 would have its largest values read as its smallest."""
    if not ((values < 100).any() and (values >= 100).any()) or (values >= 1000).any():
        return
    small = [cell for cell, value in zip(cells, values, strict=True) if cell and 0 < value < 100]
    large = [cell for cell, value in zip(cells, values, strict=True) if cell and 100 <= value != 999]  # 999 is a code
    if small and large and all(map(str.isdecimal, large)) and all(map(_DOTTED_THOUSANDS.fullmatch, small)):
        raise InputError(
            f"{what} holds both {large[0]} and {small[0]}, whose point may mark thousands. Save the numbers with no "
            "thousands mark."
        )


def are_dates(cells: list[str]) -> bool:
    return 2 * sum(_DATE.fullmatch(cell) is not None for cell in cells) > len(cells)


def days(cells: list[str], what: str) -> Floats:
    """Dates as days since 1970. Whether the day or the month comes first must show in some of them."""
    dates = [re.sub(r"\W+", " ", re.split(r"[ T]\d\d?:", cell)[0]) for cell in cells]
    readings = []
    for form in _DATE_FORMS:
        with contextlib.suppress(ValueError):
            readings.append(tuple((pd.to_datetime(dates, format=form) - pd.Timestamp(0)).days))
    if len(set(readings)) != 1:
        problem = "in which the day or the month may come first" if readings else "that are not all of one form"
        raise InputError(f"{what} holds dates {problem}, such as {cells[0]}. Write them as 2020-12-31.")
    return np.array(readings[0], float)


def categories(cells: Iterable[str | None]) -> list[str | None]:
    """Give one spelling to cells that differ only in case, spacing, punctuation or as 1, 01 and 1.0 do."""
    values = list(cells)
    spelling: dict[str, str] = {}
    for cell, _ in Counter(cell for cell in values if cell is not None).most_common():
        spelling.setdefault(identity(cell), cell)
    return [None if cell is None else spelling[identity(cell)] for cell in values]


def respellings(cells: Iterable[str | None], what: str) -> list[Note]:
    """A note on the cells that `categories` spells another way, if there are any."""
    values = list(cells)
    changed = {f"'{old}' as '{new}'": None for old, new in zip(values, categories(values), strict=True) if old != new}
    return [Note("respelled", f"Read other spellings of the same {what}: {listed(changed)}.")] if changed else []
