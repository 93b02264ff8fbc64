"""Rules that choose rows of a sample table or of events, as `site=NYU,UCLA` and `age>=18` do."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from ...base.arrays import Bools
from ...base.errors import InputError, counted, listed
from ...base.messages import option
from ...base.notes import Note
from ...settings import DataSettings
from ..formats.cells import MISSING, identity, is_number, key, natural, numbers
from ..formats.tables import find_column
from .missing_codes import ask_about_codes

_RULE = re.compile(r"\s*(?P<column>[^<>=!≥≤]+?)\s*(?P<sign>[<>!=]=|[<>=≥≤])\s*(?P<value>[^<>=\s].*?)\s*")
_COMPARISONS: dict[str, Callable[[Any, float], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    "≤": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "≥": operator.ge,
}


@dataclass(frozen=True)
class Rule:
    setting: Literal["keep", "drop"]
    text: str
    column: str
    sign: str
    value: str

    def __str__(self) -> str:
        return option(self.setting, self.text)


def rules_of(settings: DataSettings) -> list[Rule]:
    return [*(_parse("keep", text) for text in settings.keep), *(_parse("drop", text) for text in settings.drop)]


def choose_rows(
    table: pd.DataFrame, rules: list[Rule], settings: DataSettings, source: str, noun: str = "row"
) -> tuple[Bools, list[Note]]:
    """The rows that meet every keep rule and no drop rule. An empty cell meets only the rule `COLUMN=n/a`."""
    chosen, notes = np.ones(len(table), bool), []
    for rule in rules:
        column = find_column(table, rule.column, (), rule.setting, source)
        meets = _compared(table[column], rule, settings) if rule.sign in _COMPARISONS else _equal(table[column], rule)
        lost = chosen & (~meets if rule.setting == "keep" else meets)
        chosen &= ~lost
        if not chosen.any():
            raise InputError(f"{rule} leaves no {noun} of {source}. Change the rule.")
        verb = "did not meet" if rule.setting == "keep" else "met"
        notes.append(Note("rule", f"Left out {counted(lost.sum(), noun)} that {verb} the rule {rule.text}.", "step"))
    return chosen, notes


def _parse(setting: Literal["keep", "drop"], text: str) -> Rule:
    match = _RULE.fullmatch(text)
    if not match:
        raise InputError(
            f"{option(setting, text)} is no rule. Write a column, one of = != < <= > >=, and a value, as in "
            "site=NYU,UCLA or age>=18. In a shell, put quotes around a rule with < or >."
        )
    return Rule(setting, text, match["column"], match["sign"], match["value"])


def _compared(cells: pd.Series, rule: Rule, settings: DataSettings) -> Bools:
    if not is_number(rule.value):
        raise InputError(f"{rule} compares with '{rule.value}', where a number is expected.")
    texts = [None if pd.isna(cell) else cell for cell in cells]
    values = numbers(texts, f"The column {cells.name}")
    ask_about_codes(texts, str(cells.name), settings.missing)
    return np.asarray(_COMPARISONS[rule.sign](values, numbers([rule.value], str(rule))[0]))


def _equal(cells: pd.Series, rule: Rule) -> Bools:
    """A value that no row has is refused: with a slip of the pen, rows would stay that were meant to go."""
    identities = cells.map(identity, na_action="ignore").fillna("")
    known = set(identities)
    is_one_value = identity(rule.value) in known and not re.fullmatch(r"\d+,0+", rule.value)  # as 'beta.nii,3' is
    typed = [rule.value] if is_one_value else [value.strip() for value in rule.value.split(",") if value.strip()]
    wanted = {"" if value.casefold() in MISSING else identity(value): value for value in typed}
    if unknown := [value for own, value in wanted.items() if own and own not in known]:
        offered = sorted(cells.dropna().unique(), key=natural)
        raise InputError(f"{rule}: no row has the {cells.name} {listed(unknown)}. It holds {listed(offered, 20)}.")
    meets = identities.isin(wanted)
    return np.asarray(~meets & cells.notna() if rule.sign == "!=" else meets)


def rules_on(column: str, settings: DataSettings) -> list[Rule]:
    return [rule for rule in rules_of(settings) if key(rule.column) == key(column)]
