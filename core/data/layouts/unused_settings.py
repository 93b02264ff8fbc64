"""Settings that mean nothing for the layout that was found."""

from typing import NamedTuple

from ...base.errors import InputError
from ...base.notes import Note
from ...settings import DataSettings
from .design import Design
from .subject_folders import subject_folders


class _Requirement(NamedTuple):
    """What some settings need in order to have an effect."""

    settings: tuple[str, ...]
    need: str  # in the words of a message
    is_met: bool


def check_unused_settings(design: Design, settings: DataSettings) -> list[Note]:
    """Check the settings that were given but do not apply to this design.

    Refuse those from which the user would expect other numbers, and return a warning for each of the rest.
    """
    changed = settings.model_dump(exclude_defaults=True)
    notes = []
    for name, need in _unmet_needs(design, settings).items():
        if name not in changed or changed[name] == "none":
            continue
        if not _is_harmless(name, changed[name], design):
            instead = " To choose rows of a table, use ⟦keep⟧." if name.startswith(("bids", "subject")) else ""
            raise InputError(f"⟦{name}⟧ cannot be applied, since it needs {need}. Leave it out.{instead}")
        notes.append(Note("idle-setting", f"⟦{name}⟧ had no effect, since it needs {need}.", "warning"))
    return notes


def _unmet_needs(design: Design, settings: DataSettings) -> dict[str, str]:
    """Return what each setting needs, by its name, for the settings whose need is not met."""
    has_subjects = design.is_bids or bool(settings.subject and subject_folders(settings.data, any_name=True))
    has_surfaces = any(image.surface for image in design.all_images)
    has_connectomes = design.connectomes is not None
    requirements = [
        _Requirement(("tr", "delay"), "events files", design.has_events),
        _Requirement(("denoise",), "events files", design.has_events or design.has_resting_scans),
        _Requirement(("connectivity", "files"), "series, matrices or resting scans", has_connectomes),
        _Requirement(("bids_task", "bids_space", "bids_pipeline"), "a BIDS folder", design.is_bids),
        _Requirement(("subject",), "a BIDS folder, or a folder for each subject", has_subjects and not has_connectomes),
        _Requirement(("id", "feature_columns"), "⟦features⟧", design.features is not None or has_connectomes),
        _Requirement(("mask",), "images", bool(design.images) or design.has_resting_scans),
        _Requirement(("atlas_labels",), "images", bool(design.images) or has_connectomes),
        _Requirement(("mesh",), "surface data", has_surfaces),
        _Requirement(("modality",), "a table of maps", not (design.has_events or has_connectomes)),
        _Requirement(("anatomy",), "⟦align⟧", bool(settings.align)),
    ]
    needs: dict[str, str] = {}
    for requirement in requirements:
        if not requirement.is_met:
            needs |= dict.fromkeys(requirement.settings, requirement.need)
    return needs


def _is_harmless(name: str, value: object, design: Design) -> bool:
    """Return whether the user gets the numbers that they expect, though the setting is ignored."""
    if name in ("tr", "anatomy") or (name == "delay" and value == 0):
        return True
    # A subject, task or space that is in every image's path has been chosen anyway.
    return isinstance(value, str) and bool(design.images) and all(value in str(image.path) for image in design.images)
