from ..spaces.registry import SPACES
from ..spaces.space import Space


def space_named(name: str | None) -> type[Space]:
    return SPACES[name or "columns"]
