"""A confound's column as numbers: an amount as it is, a date in days, and categories as one indicator each."""

import re

import numpy as np
import pandas as pd

from ...base.arrays import one_hot, recode
from ...base.errors import Answer, InputError, listed
from ...base.messages import option
from ...settings import DataSettings
from ..formats.cells import (
    are_dates,
    categories,
    days,
    identity,
    is_number,
    key,
    numbers,
    without_thousands_marks,
)

# A name never overrules the values. It only settles what they leave in doubt.
_CODE_NAME = re.compile(r"(^|_)(site|scanner|center|centre|batch)_?(id|no|nr|num|number|code|type|model)?$")
_AMOUNT_NAME = re.compile(
    r"(^|_)(age|[fvp]?s?iq|edu|educ|education|years?|yrs|months?|days?|weight|height|bmi|motion|fd|rt|time|duration|"
    r"dose|score|rating|severity|count|total|volume|vol|icv|tiv|etiv|mmse|moca)($|_)"
)
_MAX_CODES = 100
# How often each value occurs, on average, in a column that could hold codes; and in one that holds 1, 2, 3 and so on.
_REPEATS, _REPEATS_IF_COUNTED = 2.5, 1.25


def is_named_as_code(name: str) -> bool:
    """As sites, scanners and batches are."""
    return _CODE_NAME.search(key(name)) is not None


def is_categorical(cells: list[str], name: str, settings: DataSettings) -> bool:
    """Whether the column holds categories. `cells` has one for each independent sample. Asks where it cannot tell."""
    said = {setting: key(name) in map(key, getattr(settings, setting)) for setting in ("categorical", "numeric")}
    if all(said.values()):
        raise InputError(f"{name} is in both ⟦categorical⟧ and ⟦numeric⟧. Leave it in one.")
    if any(said.values()):
        return said["categorical"]
    if are_dates(cells):
        return False
    cells = list(filter(None, without_thousands_marks(cells)))
    # A few words among many different numbers are slips or codes, which `numbers` asks about.
    n_numbers = len(set(filter(is_number, cells)))
    n_words = len(set(cells)) - n_numbers
    if np.mean([is_number(cell) for cell in cells]) <= 0.5 and n_numbers < 3 * n_words + 2:
        return True

    levels = np.unique(numbers(cells, f"The column {name}"))
    is_whole = bool((levels == levels.round()).all())
    counts_from_one = is_whole and 0 <= levels[0] <= 1 and levels[-1] <= 1.5 * len(levels)
    repeats = len(levels) <= min(_MAX_CODES, len(cells) / (_REPEATS_IF_COUNTED if counts_from_one else _REPEATS))
    named_as_code = is_named_as_code(name)
    if len(levels) <= 2:  # both readings give the same fit; a third site in other data must be seen to be new
        return named_as_code and is_whole
    if named_as_code and is_whole and repeats:
        return True
    could_be_codes = (is_whole or repeats) if named_as_code else (is_whole and repeats)
    if not could_be_codes or _AMOUNT_NAME.search(key(name)):
        return False
    raise InputError(
        f"The column {name} holds {len(levels)} different numbers ({listed((f'{v:g}' for v in levels), 5)}), which "
        "could be codes, as of sites, or amounts. Read the wrong way, the confound is not removed. Say which with "
        f"{option('categorical', name)} or {option('numeric', name)}.",
        Answer("They are codes", {"categorical": [name]}),
        Answer("They are amounts", {"numeric": [name]}),
    )


def code_column(cells: list[str], name: str, categorical: bool) -> pd.DataFrame:
    """(cells, 1) named `name`, or (cells, categories) named `name=value`."""
    if not categorical:
        read = days if are_dates(cells) else numbers
        return pd.DataFrame({name: read(cells, f"The column {name}")})
    values = np.array(categories(cells))
    return pd.DataFrame(one_hot(recode(values)), columns=[f"{name}={identity(value)}" for value in np.unique(values)])
