"""Reading a table's cells as names, categories, numbers and dates, however they were typed."""

import contextlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from ...base.arrays import Floats
from ...base.errors import Answer, InputError, listed
from ...base.messages import option
from ...base.notes import Note

MISSING = {"", "n/a", "na", "nan", "#n/a", "null", "."}

_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
# Punctuation that does not tell values apart. It does so between digits (1-2 is not 12), and as a sign (A-, dose -1).
_PUNCTUATION = re.compile(
    r"""(?<=[^\W_]) [-–_.,/'’]+ (?=[^\W\d_])            # after a letter or digit, and before a letter
    | (?<=[^\W\d_]) (?: [-–.,/]?_ | [-–.,/](?=\d) )     # after a letter: a word break, or a mark before a digit
    | (?<=[^\W\d_]) [.,]$                               # after the last letter
    """,
    re.X,
)
_WHOLE_NUMBER = re.compile(r"^(?:\+|(?P<minus>-))?0*(?P<digits>\d+)([.,]0*)?$")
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


def clean_text(text: str) -> str:
    """Strip padding and invisible marks, and write é as one character, where macOS stores it as two."""
    if text.isascii():
        return text.strip()
    visible = _INVISIBLE.sub("", text)
    return unicodedata.normalize("NFC", visible).strip()


def name_key(text: str) -> str:
    """Normalise a name for comparison, so that neither letter case nor the kind of word break counts."""
    return re.sub(r"[\s_]+", "_", clean_text(text).casefold())


@lru_cache(maxsize=2**16)  # the same IDs and values are compared many times
def value_key(cell: str) -> str:
    """Normalise a value for comparison: 'Site A', 'site-a' and 'SiteA' become one, and so do 1, 01 and 1.0."""
    text = name_key(unicodedata.normalize("NFKC", cell)).replace("−", "-")
    text = _PUNCTUATION.sub("", text)
    return _WHOLE_NUMBER.sub(r"\g<minus>\g<digits>", text)


def natural_sort_key(name: object) -> list[tuple[int, str]]:
    """Make a sort key under which run-2 comes before run-10."""
    pieces = re.split(r"(\d+)", str(name).lower())
    return [(int(piece), "") if piece.isdecimal() else (-1, piece) for piece in pieces]


def is_number(text: str) -> bool:
    """Tell whether text is a number, with a decimal point or comma and no thousands marks."""
    return re.fullmatch(r"[+\-−]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", text) is not None


def as_float(text: str) -> float:
    """Convert text that `is_number` accepts."""
    return float(text.replace(",", ".").replace("−", "-"))


def parse_numbers(cells: Iterable[str | None], what: str, takes_codes: bool = True) -> Floats:
    """Read cells as numbers, with NaN where they are missing. Decimal commas are read unless they may mark thousands.

    `what` names the cells in messages. `takes_codes` says whether the setting `missing` applies to them.
    """
    texts = list(cells)
    values = _plain_numbers(texts)
    if values is not None:
        _refuse_dotted_thousands(texts, values, what)
        return values
    texts = without_thousands_marks(texts)
    _refuse_words(texts, what, takes_codes)
    _refuse_ambiguous_commas(texts, what)
    values = np.array([as_float(text or "nan") for text in texts])
    if np.isinf(values).any():
        raise InputError(f"{what}: row {np.isinf(values).argmax() + 1} holds too large a number. Correct it.")
    return values


def _refuse_words(cells: list[str | None], what: str, takes_codes: bool) -> None:
    """Refuse the first cell that is no number. With `takes_codes`, offer to read it as 'not measured'."""
    for row, cell in enumerate(cells, 1):
        if cell is None or is_number(cell):
            continue
        finding = f"{what}: row {row} holds '{cell}', where a plain number or n/a is expected."
        if not takes_codes:
            raise InputError(finding)
        raise InputError(
            f"{finding} Correct it, or if it means 'not measured', say so with {option('missing', cell)}.",
            Answer(f"'{cell}' means not measured", {"missing": [cell]}),
        )


def _refuse_ambiguous_commas(cells: list[str | None], what: str) -> None:
    """Refuse commas if other cells have points, or if every comma could mark thousands, as in 1,234."""
    with_comma = [cell for cell in cells if cell and "," in cell]
    if not with_comma:
        return
    has_points = any(cell and "." in cell for cell in cells)
    if has_points or all(map(_THOUSANDS_OR_DECIMAL.fullmatch, with_comma)):
        raise InputError(
            f"{what}: the comma in '{with_comma[0]}' may mark decimals or thousands. "
            "Save the numbers with a decimal point and no thousands mark."
        )


def without_thousands_marks(cells: Sequence[str | None]) -> list[str | None]:
    """Remove thousands marks, if some cell shows what they are (4,048.3 or 1.492.430) and all cells agree.

    Otherwise the cells are returned unchanged.
    """
    present = [cell for cell in cells if cell]
    if all(map(is_number, present)):
        return list(cells)
    for thousands, decimal in _THOUSANDS_AND_DECIMAL_MARKS:
        form = re.compile(rf"[+\-−]?([1-9]\d{{0,2}}([{thousands}]\d{{3}})+|\d+)([{decimal}]\d+)?")
        if all(map(form.fullmatch, present)):
            return [cell and re.sub(f"[{thousands}]", "", cell).replace(",", ".") for cell in cells]
    return list(cells)


def _plain_numbers(cells: list[str | None]) -> Floats | None:
    """Convert cells quickly with NumPy, as a cohort's millions need. None if any cell needs a closer look."""
    try:
        values = np.array(cells, float)
    except ValueError:
        return None
    if np.isinf(values).any() or "_" in "".join(filter(None, cells)):  # Python reads 1_0 as 10
        return None
    return values


def _refuse_dotted_thousands(cells: list[str | None], values: Floats, what: str) -> None:
    """Refuse a column of numbers such as 987 and 1.234, whose largest values would be read as its smallest."""
    has_small_and_large = (values < 100).any() and (values >= 100).any()
    if not has_small_and_large or (values >= 1000).any():
        return
    small = [cell for cell, value in zip(cells, values, strict=True) if cell and 0 < value < 100]
    # 999 is often a code for a missing value.
    large = [cell for cell, value in zip(cells, values, strict=True) if cell and value >= 100 and value != 999]
    if small and large and all(map(str.isdecimal, large)) and all(map(_DOTTED_THOUSANDS.fullmatch, small)):
        raise InputError(
            f"{what} holds both {large[0]} and {small[0]}, whose point may mark thousands. Save the numbers with no "
            "thousands mark."
        )


def are_dates(cells: list[str]) -> bool:
    """Tell whether most cells look like dates."""
    return are_most(_DATE.fullmatch(cell) for cell in cells)


def are_most(tests: Iterable[object]) -> bool:
    """Tell whether more than half are true. It stands between `any` and `all`."""
    outcomes = [bool(test) for test in tests]
    return outcomes.count(True) > len(outcomes) / 2


def days(cells: list[str], what: str) -> Floats:
    """Read dates as days since 1970. Some of them must show whether the day or the month comes first."""
    without_times = [re.split(r"[ T]\d\d?:", cell)[0] for cell in cells]
    dates = [re.sub(r"\W+", " ", date) for date in without_times]
    readings = []
    for form in _DATE_FORMS:
        with contextlib.suppress(ValueError):
            since_1970 = pd.to_datetime(dates, format=form) - pd.Timestamp(0)
            readings.append(tuple(since_1970.days))
    if len(set(readings)) != 1:
        problem = "in which the day or the month may come first" if readings else "that are not all of one form"
        raise InputError(f"{what} holds dates {problem}, such as {cells[0]}. Write them as 2020-12-31.")
    return np.array(readings[0], float)


def unify_spellings(cells: Iterable[str | None]) -> list[str | None]:
    """Give their commonest spelling to cells that differ only in case, spacing, punctuation, or as 1 and 01 do."""
    values = list(cells)
    spelling: dict[str, str] = {}
    for cell, _ in Counter(cell for cell in values if cell is not None).most_common():
        spelling.setdefault(value_key(cell), cell)
    return [None if cell is None else spelling[value_key(cell)] for cell in values]


def respelling_notes(cells: Iterable[str | None], what: str) -> list[Note]:
    """Note the cells that `unify_spellings` spells another way, if there are any."""
    values = list(cells)
    changes = [f"'{old}' as '{new}'" for old, new in zip(values, unify_spellings(values), strict=True) if old != new]
    if not changes:
        return []
    return [Note("respelled", f"Read other spellings of the same {what}: {listed(dict.fromkeys(changes))}.")]
