"""Rules that choose rows of a sample table or of events, as `site=NYU,UCLA` and `age>=18` do."""

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from ...base.arrays import Bools
from ...base.errors import InputError, counted, listed
from ...base.messages import option
from ...base.notes import Note
from ..formats.cells import MISSING, is_number, natural_sort_key, parse_numbers, value_key
from ..formats.tables import find_column
from .missing_codes import ask_about_codes

RuleSetting = Literal["keep", "drop", "reference"]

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
    """One entry of the setting `keep`, `drop` or `reference`: its `text` as typed, and the parts of that."""

    setting: RuleSetting
    text: str
    column: str
    sign: str
    value: str

    def __str__(self) -> str:
        return option(self.setting, self.text)


def parse_rules(keep: Iterable[str], drop: Iterable[str]) -> list[Rule]:
    return [parse_rule("keep", text) for text in keep] + [parse_rule("drop", text) for text in drop]


def choose_rows(
    table: pd.DataFrame, rules: list[Rule], missing_codes: Sequence[str], source: str, noun: str = "row"
) -> tuple[Bools, list[Note]]:
    """Flag the rows that meet every keep rule and no drop rule, and note how many each rule left out.

    An empty cell meets only the rule `COLUMN=n/a`. `source` and `noun` name the table and its rows in messages.
    """
    chosen = np.ones(len(table), bool)
    notes = []
    for rule in rules:
        cells = table[find_column(table, rule.column, (), rule.setting, source)]
        if rule.sign in _COMPARISONS:
            meets = _meets_comparison(cells, rule, missing_codes)
        else:
            meets = _meets_equality(cells, rule)
        passes = ~meets if rule.setting == "drop" else meets
        n_left_out = (chosen & ~passes).sum()
        chosen &= passes
        if not chosen.any():
            raise InputError(f"{rule} leaves no {noun} of {source}. Change the rule.")
        verb = "met" if rule.setting == "drop" else "did not meet"
        notes.append(Note("rule", f"Left out {counted(n_left_out, noun)} that {verb} the rule {rule.text}.", "step"))
    return chosen, notes


def parse_rule(setting: RuleSetting, text: str) -> Rule:
    match = _RULE.fullmatch(text)
    if not match:
        raise InputError(
            f"{option(setting, text)} is no rule. Write a column, one of = != < <= > >=, and a value, as in "
            "site=NYU,UCLA or age>=18. In a shell, put quotes around a rule with < or >."
        )
    return Rule(setting, text, match["column"], match["sign"], match["value"])


def _meets_comparison(cells: pd.Series, rule: Rule, missing_codes: Sequence[str]) -> Bools:
    """Flag the cells that meet a rule with < or >. Ask first about codes such as -9999, which would pass for values."""
    if not is_number(rule.value):
        raise InputError(f"{rule} compares with '{rule.value}', where a number is expected.")
    texts = [None if pd.isna(cell) else cell for cell in cells]
    values = parse_numbers(texts, f"The column {cells.name}")
    ask_about_codes(texts, str(cells.name), missing_codes)
    threshold = parse_numbers([rule.value], str(rule))[0]
    return np.asarray(_COMPARISONS[rule.sign](values, threshold))


def _meets_equality(cells: pd.Series, rule: Rule) -> Bools:
    """Flag the cells that meet a rule with = or !=, whose value may be a list with commas.

    A value that no row has is refused: with a slip of the pen, rows would stay that were meant to go.
    """
    identities = cells.map(value_key, na_action="ignore").fillna("")
    present = set(identities)
    # A comma may be part of one value, as in 'beta.nii,3'. But '1,0' is a list, though it could be read as 1.
    is_one_value = value_key(rule.value) in present and not re.fullmatch(r"\d+,0+", rule.value)
    typed = [rule.value] if is_one_value else [value.strip() for value in rule.value.split(",") if value.strip()]
    wanted = {"" if value.casefold() in MISSING else value_key(value): value for value in typed}
    unknown = [value for value_key, value in wanted.items() if value_key and value_key not in present]
    if unknown:
        offered = sorted(cells.dropna().unique(), key=natural_sort_key)
        raise InputError(f"{rule}: no row has the {cells.name} {listed(unknown)}. It holds {listed(offered, 20)}.")
    is_wanted = identities.isin(wanted)
    if rule.sign == "!=":
        return np.asarray(~is_wanted & cells.notna())
    return np.asarray(is_wanted)
