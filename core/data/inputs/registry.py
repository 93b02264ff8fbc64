"""The kinds of input. They are tried in this order, and images come last because they say what is missing."""

from ...base.errors import InputError
from ..spaces.columns import ColumnSpace
from ..spaces.modalities import ModalitySpace
from ..spaces.space import Space
from .connectomes import CONNECTOMES
from .images import IMAGES
from .kind import InputKind
from .tables import TABLES

INPUTS: list[InputKind] = [CONNECTOMES, TABLES, IMAGES]


def space_named(name: str | None) -> type[Space]:
    """Look up a kind of space by its name in summary.json. A result with no maps names none, and gets `ColumnSpace`."""
    spaces: list[type[Space]] = [ColumnSpace, ModalitySpace, *(space for kind in INPUTS for space in kind.spaces)]
    for space in spaces:
        if space.kind == (name or ColumnSpace.kind):
            return space
    raise InputError(f"This Regionlens does not know data of the kind '{name}'. Upgrade it.")
