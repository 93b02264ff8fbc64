"""The kinds of space, by the name that a result records."""

from .columns import ColumnSpace
from .modalities import ModalitySpace
from .space import Space
from .surface import SurfaceSpace
from .table import TableSpace
from .volume import VolumeSpace

SPACES: dict[str, type[Space]] = {
    space.kind: space for space in (VolumeSpace, SurfaceSpace, TableSpace, ColumnSpace, ModalitySpace)
}
