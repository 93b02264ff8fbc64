"""A Python caller's series, matrices or resting scans, as the recordings that `core` reads."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from nibabel.spatialimages import SpatialImage

from regionlens._tables import is_labelled
from regionlens.core.base.errors import InputError
from regionlens.core.data.formats.arrays import array_suffix, as_block, read_block
from regionlens.core.data.formats.images import image_in_memory, open_image
from regionlens.core.data.layouts.design import Recording, RestingScan, StoredBlock


def holds_connectomes(data: Any, options: Mapping[str, Any]) -> bool:
    """Tell whether each item of the data is one sample's series, matrix or resting scan."""
    is_asked = "connectivity" in options
    if isinstance(data, np.ndarray) and data.ndim == 3:  # which could be a volume that has lost its affine
        return is_asked or (data.shape[1] == data.shape[2] and np.allclose(data, data.mT, atol=1e-4, equal_nan=True))
    if not isinstance(data, list | tuple | np.ndarray | pd.Series) or not len(data) or getattr(data, "ndim", 1) > 1:
        return False
    return is_asked or all(map(_is_block, data))


def recordings_of(data: Any, orientation: str | None) -> list[Recording]:
    """Wrap each item. One from memory is named by its position, and a file by its path."""
    return [_recording(item, f"#{number}", orientation) for number, item in enumerate(data)]


def _is_block(item: Any) -> bool:
    if isinstance(item, str | os.PathLike):
        return array_suffix(Path(item)) is not None
    return isinstance(item, np.ndarray | pd.DataFrame) and item.ndim == 2


def _recording(item: Any, name: str, orientation: str | None) -> Recording:
    if isinstance(item, str | os.PathLike):
        path = Path(item).expanduser().absolute()
        if _is_block(path):
            return StoredBlock(os.fspath(item), path, partial(read_block, path))
        return RestingScan(os.fspath(item), open_image(path, orientation))
    if isinstance(item, SpatialImage):
        return RestingScan(name, image_in_memory(item, name, orientation))
    if not _is_block(item):
        raise InputError(f"Item {name} of ⟦data⟧ should be a (scans, regions) series, a matrix or a 4D image.")
    is_named = isinstance(item, pd.DataFrame) and is_labelled(item.columns)
    columns = tuple(map(str, item.columns)) if is_named else None
    return StoredBlock(name, None, lambda: replace(as_block(np.asarray(item), f"Item {name}"), columns=columns))
