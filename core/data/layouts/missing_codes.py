"""Numbers that stand for "not measured", such as ABIDE's -9999: finding them, and blanking those that are named."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ...base.arrays import Floats
from ...base.errors import Answer, InputError, counted, listed
from ...base.messages import option
from ...base.notes import Note
from ..formats.cells import as_float, is_number, name_key, value_key

NO_OTHERS = "none"  # as in 'iq=none', by which the user says that a column holds no further codes
# 9, 99, 998, 888, 9999.9, the ends of integer types, and large round numbers
_USUAL_CODE = re.compile(r"([6-9])\1*(\.\1+)?|([1-5])\3\3+|99+[0-8]|255|1000+|3276[78]|65535|214748364[78]")
_FAR_SDS = 3  # between a usual code and the nearest other value
_FAR_RANGES, _FAR_RANGES_IF_SKEWED = 2, 10  # between any value and the nearest other one
_MIN_LEVELS = 5  # distinct values, for a column's range to say what is far from it
_RARE = 0.25  # of the cells; a commoner 0 or -1 is real, as the dose of controls is
_ENOUGH_VALUES = 8  # fewer say too little of a column to suspect a small number
_MAX_CODES = 10  # at either end of a column


def blank_codes(table: pd.DataFrame, codes: Iterable[str], spared: Iterable[str]) -> tuple[pd.DataFrame, list[Note]]:
    """Replace the codes that the user named with None, in a copy of the table, and note how many there were.

    The `spared` columns are left alone, since they name things: subject 999 may exist.
    """
    blanked = table.copy()
    counts = []
    for column in table.columns.difference(list(spared), sort=False):
        column_codes = _codes_for(column, codes) - {NO_OTHERS}
        if not column_codes:
            continue
        is_code = table[column].map(_as_code, na_action="ignore").isin(column_codes)
        if is_code.any():
            blanked.loc[is_code, column] = None
            counts.append(f"{is_code.sum()} in {column} ({listed(table[column][is_code].unique())})")
    notes = [Note("missing-codes", f"Read codes as not measured: {listed(counts)}.")] if counts else []
    return blanked, notes


def ask_about_codes(cells: Iterable[str | None], column: str, codes: Iterable[str]) -> None:
    """Stop if the column holds what looks like a code, unless the user has said that it holds no others."""
    if NO_OTHERS in _codes_for(column, codes):
        return
    present = [cell for cell in cells if cell is not None]
    suspects = find_suspected_codes(present)
    if not suspects:
        return
    count = sum(cell in suspects for cell in present)
    bare_codes = list(dict.fromkeys(map(_as_code, suspects)))
    column_codes = [f"{column}={code}" for code in bare_codes]
    # A command line takes -9999 for a value, but -1e+30 for an option.
    to_type = column_codes if any("e" in code for code in bare_codes) else bare_codes
    raise InputError(
        f"The column {column} holds {listed(suspects)} ({counted(count, 'time')}), far from its other values. If that "
        f"means 'not measured', say so with {option('missing', *to_type)}, and those "
        f"rows are left out. If it is a real value, use {option('missing', f'{column}={NO_OTHERS}')}.",
        Answer("It means not measured", {"missing": column_codes}),
        Answer("It is a real value", {"missing": [f"{column}={NO_OTHERS}"]}),
    )


def ends_on_a_code(values: Floats) -> bool:
    """Return whether a measurement's lowest or highest value is one that usually stands for 'not measured'."""
    levels = np.unique(values[~np.isnan(values)])
    if len(levels) < 2:
        return False
    is_lone_negative = levels[0] < 0 <= levels[1] and levels[0] == round(levels[0])
    return bool(is_lone_negative or any(abs(end) >= 99 and _is_usual_code(end) for end in levels[[0, -1]]))


def find_suspected_codes(cells: list[str]) -> list[str]:
    """Find the cells that lie far outside the others, and return them as they are spelled."""
    value_of = {cell: as_float(cell) for cell in set(cells) if is_number(cell)}
    values = np.array([value_of[cell] for cell in cells if cell in value_of])
    if 2 * len(values) <= len(cells):  # among words, only an unmistakable code stands out
        suspects = {value for value in values if value <= -9 and _is_usual_code(value)}
    else:
        suspects = _outliers(values[np.isfinite(values)])
    return sorted(cell for cell, value in value_of.items() if value in suspects)


def _codes_for(column: str, codes: Iterable[str]) -> set[str]:
    """Pick the codes that hold for this column, from entries such as '-9999' (every column) and 'iq=0'."""
    entries = [code.rpartition("=") for code in codes]
    return {_as_code(value) for name, _, value in entries if not name or name_key(name) == name_key(column)}


def _as_code(cell: str) -> str:
    """Spell a cell in one way, so that -9999, -9999.0 and -9.999E+03 are one code."""
    return f"{as_float(cell):.12g}" if is_number(cell) else value_key(cell)


def _outliers(values: Floats) -> set[float]:
    """Find the lowest and highest values that are all far from the rest.

    Several codes may hide each other, so the most values that can be set aside at the two ends are tried first.
    """
    counts = Counter(values.tolist())
    distinct = sorted(counts)
    sizes = itertools.product(range(_MAX_CODES + 1), repeat=2)
    for n_low, n_high in sorted(sizes, key=sum, reverse=True):
        if n_low + n_high >= len(distinct):
            continue
        candidates = distinct[:n_low] + distinct[len(distinct) - n_high :]
        rest = values[~np.isin(values, candidates)]
        if all(_is_far(value, counts[value] / len(values), rest) for value in candidates):
            return set(candidates)
    return set()


def _is_far(value: float, share: float, rest: Floats) -> bool:
    """Return whether a value, which `share` of the cells hold, is far enough from the `rest` to be a code."""
    levels = np.unique(rest)
    gap = np.abs(levels - value).min()
    is_usual_code = _is_usual_code(value)
    if len(levels) == 1 or len(rest) < _ENOUGH_VALUES:
        return bool(abs(value) >= 99 and is_usual_code and gap > np.abs(levels).max())
    is_whole = value == round(value)
    if not is_whole and not is_usual_code:  # nobody types 59.2509 for "not measured"
        return False

    sd = rest.std()
    has_range = len(levels) >= _MIN_LEVELS
    is_skewed = abs(np.mean((rest - rest.mean()) ** 3)) > sd**3
    far_ranges = _FAR_RANGES_IF_SKEWED if is_skewed else _FAR_RANGES
    if has_range and share < 0.5 and gap > far_ranges * np.ptp(levels):
        return True
    if value == 0:
        return bool(share <= _RARE and has_range and levels[0] > 0 and gap > _FAR_SDS * sd)
    step = np.median(np.diff(levels))
    if is_whole and value < 0 <= levels[0]:  # -1 among ages is nearer than 3 SDs, and no less a code
        is_rare_and_apart = share <= _RARE and gap > sd / 2
        return bool(gap > 3 * step and (is_usual_code or is_rare_and_apart))
    return bool(is_usual_code and gap > _FAR_SDS * max(sd, step))


def _is_usual_code(value: float) -> bool:
    return _USUAL_CODE.fullmatch(f"{abs(value):.12g}") is not None
