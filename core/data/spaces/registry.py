"""The kinds of space, by the name that a result records."""

from regionlens.core.data.spaces.columns import ColumnSpace
from regionlens.core.data.spaces.space import Space
from regionlens.core.data.spaces.volume import VolumeSpace

SPACES: dict[str, type[Space]] = {space.kind: space for space in (VolumeSpace, ColumnSpace)}
