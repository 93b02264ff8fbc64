"""The images that lie beside the scans: a mask, an anatomical image, and any that are not used."""

from dataclasses import replace

from ...base.errors import counted, listed
from ...base.notes import Note
from ...settings import DataSettings
from ..formats.hemispheres import LABELS
from .design import Design
from .file_roles import is_anatomy, is_mask
from .folder import Folder


def with_companions(design: Design, folder: Folder, settings: DataSettings) -> Design:
    """Add the folder's mask and its anatomical image, where it has just one. Note the images that were not used."""
    used = {image.path for image in design.all_images}
    scans = set(folder.scans)
    others = [path for path in folder.images_without_feat if path not in used]
    masks = [path for path in others if is_mask(path) and str(path.parent) != settings.atlas]
    label_files = [path for path in others if path.name.lower().endswith(LABELS)]
    anatomical_images = [path for path in others if is_anatomy(path) and path not in scans]
    anatomy = anatomical_images[0] if len(anatomical_images) == 1 else None

    notes = list(design.notes)
    if len(masks) > 1 and settings.mask is None:
        text = f"None of the several masks was used ({listed(map(folder.name, masks))}); choose one with ⟦mask⟧."
        notes.append(Note("several-masks", text))
    accounted_for = {*masks, *label_files, anatomy}
    unused = [folder.name(path) for path in others if path not in accounted_for and not settings.sets_aside(path)]
    if unused:
        text = f"Did not use {counted(len(unused), 'other image')} in the folder: {listed(unused, 4)}."
        notes.append(Note("unused", text))
    return replace(design, masks=masks if len(masks) == 1 else design.masks, anatomy=anatomy, notes=notes)
