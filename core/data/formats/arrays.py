"""Reading a block of numbers, such as a series of regions or a matrix: as text, NumPy's, MATLAB's or CIFTI's."""

import csv
import io
import re
import warnings
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ...base.arrays import Array, Floats
from ...base.errors import Answer, InputError, listed
from ...base.messages import option
from .cells import MISSING, clean_text, is_number, name_key
from .cifti import read_parcellated
from .placeholders import refuse_placeholder
from .tables import read_text

PARCELLATED = (".ptseries.nii", ".pconn.nii")
TEXT_SUFFIXES = (".1d", ".tsv", ".csv", ".txt", ".netts")
ARRAY_SUFFIXES = (*TEXT_SUFFIXES, ".npy", ".mat", *PARCELLATED)
MIN_REGIONS = 3

_SEPARATORS = ("\t", ";", ",", None)  # None is any white space
_COUNTER_HEADING = re.compile(r"|node|index|rois?|regions?|labels?|t|tr|times?(_?\W?s\W?)?|timepoint|volume|scan|frame")
_USUAL_VARIABLES = ("Z", "connectivity")  # CONN's and DSI Studio's


@dataclass(frozen=True)
class Block:
    """A file's numbers, with NaN where there is none, and whatever names its columns or rows."""

    values: Floats  # (rows, columns), or with a third axis for a stack of samples
    columns: tuple[str, ...] | None = None
    rows: tuple[str, ...] | None = None
    parcels: Any = None  # nibabel's axis, which says where a CIFTI file's regions lie


def array_suffix(path: Path) -> str | None:
    return next((suffix for suffix in ARRAY_SUFFIXES if path.name.lower().endswith(suffix)), None)


def read_block(path: Path, variable: str | None = None) -> Block:
    """Read a file's numbers. `variable` chooses among those of a MATLAB file."""
    refuse_placeholder(path)
    suffix = array_suffix(path)
    if suffix in TEXT_SUFFIXES:
        return _read_text(path)
    try:
        if suffix == ".mat":
            return _read_matlab(path, variable)
        if suffix == ".npy":
            return as_block(np.load(path, allow_pickle=False), path.name)
        values, parcels = read_parcellated(path)
    except InputError:
        raise
    except Exception as error:  # each reader, and the decoders beneath it, fail in ways of their own
        raise InputError(f"{path.name} cannot be read ({error}). Copy or save it again.") from None
    return replace(as_block(values, path.name), columns=tuple(parcels.name.tolist()), parcels=parcels)


def as_block(values: Array, name: str) -> Block:
    """Check an array. `name` is for the message."""
    values = np.squeeze(values)
    if values.dtype.kind not in "biuf" or values.ndim not in (2, 3) or not values.size:
        raise InputError(
            f"{name} holds {values.dtype} values in the shape {values.shape}. Expected numbers, as scans × regions or "
            "regions × regions."
        )
    return Block(values.astype(float))


def _read_matlab(path: Path, variable: str | None) -> Block:
    from pymatreader import read_mat  # slow to start

    with warnings.catch_warnings(action="ignore"):
        content = read_mat(path)
    dense = {name: value.toarray() if sparse.issparse(value) else value for name, value in content.items()}
    arrays = [name for name, value in dense.items() if isinstance(value, np.ndarray) and _is_wide(value)]
    chosen = [variable] if variable else [name for name in _USUAL_VARIABLES if name in arrays] or arrays
    if len(chosen) != 1 or chosen[0] not in arrays:
        problem = f"has no array '{variable}'" if variable else f"holds {len(arrays)} arrays of regions"
        example = option("files", f"*.mat:{(arrays or ['NAME'])[0]}")
        raise InputError(
            f"{path.name} {problem} (it has {listed(arrays) or 'none'}). Name the one to use after a colon, as in "
            f"{example}.",
            *(Answer(f"Use {name}", {"files": f"*.mat:{name}"}) for name in arrays[:6]),
        )
    block, names = as_block(dense[chosen[0]], path.name), content.get("names")
    if chosen == ["Z"] and isinstance(names, list) and len(names) == len(block.values):
        # CONN's rows are its sources. Its columns are the same regions, followed by any further targets.
        return Block(block.values[:, : len(names)], columns=tuple(map(str, names)))
    return block


def _is_wide(values: Array) -> bool:
    return values.dtype.kind in "biuf" and values.ndim > 1 and min(values.shape[:2]) >= MIN_REGIONS


def _read_text(path: Path) -> Block:
    """Read rows of numbers, under any title and header, and beside any names or numbers of the rows."""
    lines = [line for line in read_text(path).splitlines() if line.strip(' \t;,"')]
    body = [line for line in lines if not line.lstrip().startswith("#")]
    if not body:
        raise InputError(f"{path.name} holds no numbers. Save, copy or upload it again.")
    separator = max(_SEPARATORS, key=lambda each: sum(map(is_number, _cells(body[len(body) // 2], each))))
    first = next((number for number, line in enumerate(body) if _holds_numbers(_cells(line, separator))), None)
    if first is None:
        raise InputError(
            f"{path.name} has no row of numbers alone. Any names belong in the header or the first column."
        )
    above = lines[: lines.index(body[first])]
    table = _parse(body[first:], separator, path.name)
    header = _cells(above[-1].lstrip("# "), separator) if above else []
    if len(header) not in (table.shape[1], table.shape[1] - 1):
        if separator and 2 * len(header) > table.shape[1] and not above[-1].startswith("#"):  # so it is no title
            raise InputError(
                f"{path.name} has {len(header)} names in its header, and {table.shape[1]} values in a row. Put any "
                "name that holds the separator in quotes."
            )
        header = []
    return _split_off_names(table, header, path.name)


def _cells(line: str, separator: str | None) -> list[str]:
    return [clean_text(cell) for cell in _split(line, separator)]


def _split(line: str, separator: str | None) -> list[str]:
    if '"' not in line:
        return line.split(separator)
    spaced = line if separator else " ".join(line.split())
    return next(csv.reader([spaced], delimiter=separator or " ", skipinitialspace=True))


def _holds_numbers(cells: list[str]) -> bool:
    """Tell whether a row is one of data: most of it is numbers or gaps. Its first cells may be names."""
    values = [cell for cell in cells if is_number(cell) or cell.casefold() in (*MISSING, "inf")]
    return len(values) >= max(2, len(cells) - 2) and any(values) and cells[-1] in values


def _parse(lines: list[str], separator: str | None, name: str) -> pd.DataFrame:
    widths = [len(_split(line, separator)) for line in lines]
    usual_width = Counter(widths).most_common(1)[0][0]
    for number, width in enumerate(widths, 1):
        if width != usual_width:
            raise InputError(
                f"{name}: row {number} has {width} values, and most have {usual_width}. Save, copy or upload it again."
            )
    has_decimal_commas = separator != "," and any(re.search(r"\d,\d", line) for line in lines[:3])
    try:
        return pd.read_csv(
            io.StringIO("\n".join(lines)),
            sep=separator or r"\s+",
            header=None,
            decimal="," if has_decimal_commas else ".",
            skipinitialspace=True,
            low_memory=False,
        )
    except ValueError as error:
        raise InputError(f"{name} cannot be read as rows of numbers ({error}). Check its quotes.") from None


def _split_off_names(table: pd.DataFrame, header: list[str], name: str) -> Block:
    """Part the numbers from the columns of names before them, from a counter, and from a header of numbers."""
    is_text = [kind.kind not in "biuf" for kind in table.dtypes]
    n_names = is_text.index(False) if False in is_text else 0
    if True in is_text[n_names:]:
        cells = table[is_text.index(True, n_names)].dropna().astype(str)
        word = next((cell for cell in cells if not is_number(cell)), cells.iloc[0])
        raise InputError(f"{name} holds '{word}' among its numbers. Correct it, or write n/a for no value.")
    rows = tuple(table[0].astype(str)) if n_names == 1 else None  # 3dROIstats has two, of files and volumes
    values = table.iloc[:, n_names:].to_numpy(float)
    if np.isnan(values[:, -1]).all() and not (header and header[-1]):  # each row ends in a separator
        values, header = values[:, :-1], header[:-1]
    if not header and _has_header_of_numbers(values):
        header = ["" if np.isnan(number) else f"{number:.0f}" for number in values[0]]
        values, rows = values[1:], rows and rows[1:]
    if not n_names and _has_counter(values, header):
        values = values[:, 1:]
    return Block(values, tuple(header[-values.shape[1] :]) or None, rows)


def _has_header_of_numbers(values: Floats) -> bool:
    """Tell whether the first row is whole numbers that rise, as pandas heads columns that have no names."""
    first = values[0, 1:] if np.isnan(values[0, 0]) else values[0]
    are_rising = len(first) >= MIN_REGIONS and (first % 1 == 0).all() and (np.diff(first) > 0).all()
    is_unlike_the_rest = (np.diff(first) == 1).all() or (np.nan_to_num(values[1:]) % 1).any()
    return bool(are_rising and is_unlike_the_rest)


def _has_counter(values: Floats, header: list[str]) -> bool:
    """Tell whether the first column numbers or times the rows."""
    if header and (len(header) < values.shape[1] or _COUNTER_HEADING.fullmatch(name_key(header[0]))):
        return True
    steps = np.diff(values[:, 0])
    return bool(len(steps) >= MIN_REGIONS and steps[0] > 0 and np.allclose(steps, steps[0], rtol=1e-3, atol=0))
