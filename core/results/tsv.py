"""Tables as TSV in which users' text stays text, and comes back as it was written."""

import re
from pathlib import Path

import pandas as pd

from ..base.errors import InputError

_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?$)'*[=+\-@\t\r]")


def read_tsv(path: Path, text_columns: tuple[str, ...]) -> pd.DataFrame:
    """Read a table that `table_text` wrote. The `text_columns` stay text, even where they look like numbers."""
    converters = dict.fromkeys(text_columns, _unescape)
    try:
        table = pd.read_csv(path, sep="\t", keep_default_na=False, na_values=["n/a"], converters=converters)
    except ValueError as error:
        raise InputError(f"This result is damaged: {path.name} cannot be read ({error}). Run it again.") from None
    for name in {"true", "network"} & {*table} & {*text_columns}:  # the columns of text that may lack a value
        table[name] = table[name].mask(table[name] == "n/a")
    return table.rename(columns=_unescape)


def table_text(table: pd.DataFrame) -> str:
    """Write a table as TSV in which no cell is a spreadsheet formula: text that would be gets a leading apostrophe."""
    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        safe[name] = table[name].map({value: _escape(value) for value in table[name].dropna().unique()})
    text: str = safe.rename(columns=_escape).to_csv(
        sep="\t", index=False, na_rep="n/a", float_format="%.9g", lineterminator="\n"
    )
    return text


def _escape(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
