"""A stored model: one that was exported somewhere, or a published weight map."""

from dataclasses import dataclass
from pathlib import Path

from regionlens.core.base.errors import InputError
from regionlens.core.data.formats.images import open_image
from regionlens.core.data.layouts.folder import Folder
from regionlens.core.prediction.saved import SavedModel
from regionlens.core.prediction.weight_map import read_weights
from regionlens.core.results.model_file import is_unpacked_model, read_model

from .records import Record


class ModelRecord(Record):
    """The content of record.json."""

    name: str
    created: float
    weight_map: str | None  # its file among the model's files; None for a trained model


@dataclass(frozen=True)
class StoredModel:
    """A model's folder in the workspace."""

    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    def record(self) -> ModelRecord:
        return ModelRecord.read(self.folder / "record.json")

    @property
    def path(self) -> Path:
        """What `apply` is given: the weight map, or the folder that the model was unpacked to."""
        return self.folder / "files" / (self.record().weight_map or "")

    def saved(self) -> SavedModel | None:
        """Read the model. None for a weight map."""
        record = self.record()
        return None if record.weight_map else read_model(self.path, record.name)


def check_model_files(files: Path, name: str) -> str | None:
    """Refuse a folder unless it holds a whole model, or one weight map. Return the map's name, if it is one."""
    folder = Folder.scan(files)
    if is_unpacked_model(files) or not folder.images:
        read_model(files, name)
        return None
    if len(folder.images) > 1:
        raise InputError(f"A weight map is one image, and these are {len(folder.images)}. Add them one at a time.")
    read_weights(open_image(folder.images[0]))
    return folder.name(folder.images[0])
