"""Columns of a series or matrix that are named as motion, tissue signals or other regressors, and so are no regions."""

import re
from dataclasses import replace

import numpy as np

from ...base.errors import listed
from ...base.notes import Note
from ..formats.arrays import Block

_NUISANCE = re.compile(
    r"(global|gs|csf|wm|gm|csf_wm|(white|gr[ae]y)_matter|fd|framewise_displacement|(std_)?dvars|rmsd|(trans|rot)_[xyz]|"
    r"[atcw]_?comp_?cor|cosine|motion(_outlier)?|non_steady_state_outlier|realignment|scrubbing|effect_of_\w+)"
    r"(_?signal)?(_?\d+|_derivative1|_power2)*"
)


def without_nuisance(block: Block) -> Block:
    """Drop such columns and rows. A matrix that names only its columns loses the same rows."""
    if not _nuisance_names(block):
        return block
    values, is_square = block.values, len(set(block.values.shape)) == 1
    for axis, names in enumerate((block.rows or (block.columns if is_square else None), block.columns)):
        values = np.delete(values, np.flatnonzero(list(map(_is_nuisance, names or ()))), axis)
    rows, columns = (
        names and tuple(name for name in names if not _is_nuisance(name)) for names in (block.rows, block.columns)
    )
    return replace(block, values=values, rows=rows, columns=columns)


def nuisance_notes(block: Block) -> list[Note]:
    names = _nuisance_names(block)
    return [Note("features", f"These are no regions, and were not used: {listed(names)}.", "notice")] if names else []


def _nuisance_names(block: Block) -> list[str]:
    return list(filter(_is_nuisance, block.columns or block.rows or ()))


def _is_nuisance(name: str) -> bool:
    return bool(_NUISANCE.fullmatch(re.sub(r"[\W_]+", "_", name.lower())))
