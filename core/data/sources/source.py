"""Where a data set comes from. The default is the files that the settings name."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from ...base.notes import Note
from ...settings import DataSettings
from ..dataset import Dataset
from ..formats.archive import is_zip, unpack
from ..formats.images import Image, open_image
from ..inputs.registry import INPUTS
from ..layouts.design import Design
from ..layouts.detect import Layout, describe_data
from ..layouts.folder import Folder

SIMULATED = "SIMULATED"  # a file of this name marks a folder of simulated data, and holds its note
S = TypeVar("S", bound=DataSettings)


class Source:
    """A reader of the files that settings name.

    Subclasses override whatever a Python caller gives in memory instead.
    """

    def design(self, settings: DataSettings) -> Design:
        """Recognise the data's layout, and describe their samples from tables and headers alone."""
        return describe_data(settings, _layouts())

    def image(self, path: Path, settings: DataSettings) -> Image:
        """Open a mask, atlas or anatomical image that the settings name."""
        return open_image(path, settings.orientation)

    def region_names(self) -> dict[int, str] | None:
        """Give the names of the regions in the user's atlas, by label. None if they are to be read from a table."""
        return None

    def notes(self, settings: DataSettings) -> list[Note]:
        """Give the note that marks simulated data, if the folder has one."""
        marker = settings.data / SIMULATED
        return [Note("simulated", marker.read_text(encoding="utf-8").strip(), "notice")] if marker.is_file() else []

    def finish(self, dataset: Dataset) -> Dataset:
        """Make any last changes to a data set once it has been read."""
        return dataset


FILES = Source()


@dataclass(frozen=True)
class ListedFiles(Source):
    """A reader of files that have been listed already."""

    folder: Folder

    def design(self, settings: DataSettings) -> Design:
        return describe_data(settings, _layouts(), self.folder)


def _layouts() -> list[Layout]:
    return [layout for kind in INPUTS for layout in kind.layouts]


@contextmanager
def unpacked(settings: S) -> Iterator[S]:
    """Unpack the data into a temporary folder if they are a zip archive, and yield settings that point there."""
    if not is_zip(settings.data):
        yield settings
        return
    with tempfile.TemporaryDirectory(prefix="regionlens-") as temporary:
        folder = Path(temporary, settings.data.name)  # so that messages name the archive
        folder.mkdir()
        unpack(settings.data, folder)
        yield settings.with_paths(partial(_within, settings.data, folder)).but(confine=folder)


def repacked(settings: S, folder: Path, archive: Path) -> S:
    """Undo `unpacked`: name the `archive` again in place of the `folder` that it was unpacked to."""
    return settings.with_paths(
        lambda path: archive / path.relative_to(folder) if path.is_relative_to(folder) else path
    ).but(confine=None)


def _within(archive: Path, folder: Path, path: Path) -> Path:
    """Find a path such as study.zip/atlas.nii.gz where it was unpacked. The zip may hold one folder around all."""
    if not path.is_relative_to(archive):
        return path
    name = path.relative_to(archive)
    return next(
        (place / name for place in (folder, *sorted(folder.iterdir())) if (place / name).exists()), folder / name
    )
