"""Settings that mean nothing for the layout that was found."""

from ...base.errors import InputError
from ...base.notes import Note
from ...settings import DataSettings
from .design import Design
from .study import subject_folders


def idle_settings(design: Design, settings: DataSettings) -> list[Note]:
    """Refuse those from which the user would expect other numbers, and warn of the rest."""
    changed = settings.model_dump(exclude_defaults=True)
    needs: dict[str, str] = {}
    if not design.has_events:
        needs |= dict.fromkeys(("tr", "delay", "denoise"), "events files")
    if not design.is_bids:
        needs |= dict.fromkeys(("bids_task", "bids_space", "bids_pipeline"), "a BIDS folder")
    if not (design.is_bids or (settings.subject and subject_folders(settings.data, any_name=True))):
        needs["subject"] = "a BIDS folder, or a folder for each subject"
    if not design.features:
        needs |= dict.fromkeys(("id", "feature_columns"), "⟦features⟧")
    if not design.images:
        needs |= dict.fromkeys(("mask", "atlas_labels"), "images")
    if not any(image.surface for image in design.all_images):
        needs["mesh"] = "surface data"
    if design.has_events:
        needs["modality"] = "a table of maps"
    if not settings.align:
        needs["anatomy"] = "⟦align⟧"

    notes = []
    for name in (name for name in needs if changed.get(name, "none") != "none"):
        value = changed[name]
        holds_anyway = (
            isinstance(value, str) and bool(design.images) and all(value in str(image.path) for image in design.images)
        )
        if name in ("tr", "anatomy") or holds_anyway or (name == "delay" and value == 0):
            notes.append(Note("idle-setting", f"⟦{name}⟧ had no effect, since it needs {needs[name]}.", "warning"))
        else:
            instead = " To choose rows of a table, use ⟦keep⟧." if name.startswith(("bids", "subject")) else ""
            raise InputError(f"⟦{name}⟧ cannot be applied, since it needs {needs[name]}. Leave it out.{instead}")
    return notes
