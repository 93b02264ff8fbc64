"""Images that come with no table. They cannot be learned from, but a model can predict them."""

from pathlib import Path

import pandas as pd

from ...base.errors import InputError
from ...settings import DataSettings
from ..formats.images import open_image
from .design import Design
from .folder import Folder
from .modalities import design_by_modality
from .name_table import subjects_from_names
from .table_images import TableImages, name_volume


def unlabelled_design(folder: Folder, scans: list[Path], settings: DataSettings) -> Design:
    """Describe every volume of these scans as a sample with no target. File names may state their subjects."""
    if not scans:
        raise InputError("The folder's only images are masks, atlases or anatomy. Add the scans.")
    images = [open_image(scan, settings.orientation) for scan in scans]
    volumes = [(image, volume) for image in images for volume in range(image.n_volumes)]
    files = [folder.name(image.path) for image, _ in volumes]
    names = [name_volume(image, file, volume) for (image, volume), file in zip(volumes, files, strict=True)]

    table = pd.DataFrame({"file": files}, dtype=object)
    subjects = subjects_from_names(folder) if folder.scans else {}
    if subjects.keys() >= set(files):
        table["subject"] = pd.Series([subjects[file] for file in files], dtype=object)
    samples = TableImages(images, list(range(len(table))), names, notes=[])
    return design_by_modality(table, "The list of images", lambda *_: samples, settings)
