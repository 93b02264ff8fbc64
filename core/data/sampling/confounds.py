"""Coding a confound's column as numbers: an amount as it is, a date in days, and categories as one indicator each."""

import re

import numpy as np
import pandas as pd

from ...base.arrays import one_hot, recode
from ...base.errors import Answer, InputError, listed
from ...base.messages import option
from ...settings import DataSettings
from ..formats.cells import (
    are_dates,
    days,
    is_number,
    name_key,
    parse_numbers,
    unify_spellings,
    value_key,
    without_thousands_marks,
)

# A name never overrules the values. It only settles what they leave in doubt.
_CODE_NAME = re.compile(r"(^|_)(site|scanner|center|centre|batch)_?(id|no|nr|num|number|code|type|model)?$")
_AMOUNT_NAME = re.compile(
    r"(^|_)(age|[fvp]?s?iq|edu|educ|education|years?|yrs|months?|days?|weight|height|bmi|motion|fd|rt|time|duration|"
    r"dose|score|rating|severity|count|total|volume|vol|icv|tiv|etiv|mmse|moca)($|_)"
)
_MAX_CODES = 100
_MIN_REPEATS = 2.5  # how often each value occurs, on average, in a column that could hold codes
_MIN_REPEATS_IF_COUNTING = 1.25  # the same, if the values run 1, 2, 3 and so on


def is_named_as_code(name: str) -> bool:
    """Tell whether a column's name is that of a site, scanner or batch."""
    return _CODE_NAME.search(name_key(name)) is not None


def is_categorical(cells: list[str], name: str, settings: DataSettings) -> bool:
    """Tell whether a column holds categories, and ask if that is unclear. `cells` has one per independent sample."""
    declared_categorical = name_key(name) in map(name_key, settings.categorical)
    declared_numeric = name_key(name) in map(name_key, settings.numeric)
    if declared_categorical and declared_numeric:
        raise InputError(f"{name} is in both ⟦categorical⟧ and ⟦numeric⟧. Leave it in one.")
    if declared_categorical or declared_numeric:
        return declared_categorical
    if are_dates(cells):
        return False
    cells = list(filter(None, without_thousands_marks(cells)))
    return _are_words(cells) or _are_numeric_codes(cells, name)


def _are_words(cells: list[str]) -> bool:
    """Tell whether a column is one of words.

    A few words among many different numbers are typing errors or codes for 'missing', which `parse_numbers` asks about.
    """
    share_of_numbers = np.mean([is_number(cell) for cell in cells])
    n_distinct_numbers = len(set(filter(is_number, cells)))
    n_distinct_words = len(set(cells)) - n_distinct_numbers
    return bool(share_of_numbers <= 0.5 and n_distinct_numbers < 3 * n_distinct_words + 2)


def _are_numeric_codes(cells: list[str], name: str) -> bool:
    """Tell whether a column's numbers are codes, as of sites, and not amounts. Ask if they could be either."""
    levels = np.unique(parse_numbers(cells, f"The column {name}"))
    are_whole = bool((levels == levels.round()).all())
    count_from_one = are_whole and 0 <= levels[0] <= 1 and levels[-1] <= 1.5 * len(levels)
    min_repeats = _MIN_REPEATS_IF_COUNTING if count_from_one else _MIN_REPEATS
    are_repeated = len(levels) <= min(_MAX_CODES, len(cells) / min_repeats)
    named_as_code = is_named_as_code(name)
    if len(levels) <= 2:  # both readings give the same fit, but only codes let a third site in other data show as new
        return named_as_code and are_whole

    # Of these three signs, all mean codes, and two leave a doubt.
    n_signs = [named_as_code, are_whole, are_repeated].count(True)
    if n_signs == 3:
        return True
    if n_signs < 2 or _AMOUNT_NAME.search(name_key(name)):
        return False
    examples = listed((f"{level:g}" for level in levels), 5)
    raise InputError(
        f"The column {name} holds {len(levels)} different numbers ({examples}), which "
        "could be codes, as of sites, or amounts. Read the wrong way, the confound is not removed. Say which with "
        f"{option('categorical', name)} or {option('numeric', name)}.",
        Answer("They are codes", {"categorical": [name]}),
        Answer("They are amounts", {"numeric": [name]}),
    )


def code_column(cells: list[str], name: str, categorical: bool) -> pd.DataFrame:
    """Code a confound as one column of numbers called `name`, or as an indicator `name=value` per category."""
    if not categorical:
        read = days if are_dates(cells) else parse_numbers
        return pd.DataFrame({name: read(cells, f"The column {name}")})
    values = np.array(unify_spellings(cells))
    headings = [f"{name}={value_key(value)}" for value in np.unique(values)]
    return pd.DataFrame(one_hot(recode(values)), columns=headings)
