"""A study of several subjects: a BIDS folder, or a folder for each in any other layout."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ...base.errors import Answer, InputError, listed
from ...settings import ALL_SUBJECTS, EVERY_SUBJECT, DataSettings
from ..formats.cells import identity, natural
from ..formats.images import is_image
from . import bids
from .file_roles import is_mask, may_list_samples
from .folder import SOURCE_DATA, Folder

_SUBJECT = re.compile(r"(?<![^\W_])(?:sub-[^\W_]+|(?:subject|subj|sub|participant|pp|vp|[sp])[-_ ]?\d+[^\W_]*)", re.I)
_PREFIX = re.compile(r"^(sub-|(subject|subj|sub|participant|pp|vp|[sp])[-_ ]?(?=\d))", re.I)


def subject_in(name: str) -> str:
    """The first part of a path that names a subject, such as sub-01 or S12; empty if none does."""
    match = _SUBJECT.search(name)
    return match[0] if match else ""


def same_subject(first: str, second: str) -> bool:
    """1 is sub-01."""
    return identity(_PREFIX.sub("", first)) == identity(_PREFIX.sub("", second))


def subject_folders(root: Path, any_name: bool = False) -> dict[str, Path]:
    """Those that are named as subjects are, even if empty. Failing those, and with `any_name`, all that hold scans."""
    inner = [path for path in root.iterdir() if _is_searched(path)] if root.is_dir() else []
    named = [path for path in inner if subject_in(path.name)]
    if len(inner) == 1 and not named:  # as a zip unpacks
        return subject_folders(inner[0], any_name)
    if any_name and not named:
        named = [path for path in inner if Folder.scan(path).scans]
    return {path.name: path for path in sorted(named, key=natural)}


def subjects_of(folder: Folder, any_name: bool = False) -> list[str]:
    """A BIDS subject who has a folder and no scans is among them, so as not to be lost unnoticed."""
    folders = list(subject_folders(folder.root, any_name))
    if not bids.is_bids(folder):
        return folders
    named = [name for name in folders if name.startswith("sub-")]
    return sorted({*named, *(f"sub-{label}" for label in bids.choices(folder)["subject"])}, key=natural)


def find_subject(wanted: str, subjects: Iterable[str]) -> str:
    offered = list(subjects)
    found = [name for name in offered if name == wanted] or [name for name in offered if same_subject(name, wanted)]
    if len(found) != 1:
        raise InputError(
            f"There is no single subject '{wanted}'. The study has {listed(offered, 20)}; check ⟦subject⟧."
        )
    return found[0]


def folder_of(settings: DataSettings) -> Folder:
    """The files to read: the whole folder's, or one subject's with the mask or table that all of them share."""
    whole = Folder.scan(settings.data)
    if (settings.subject or "").lower() == ALL_SUBJECTS:
        raise InputError("This needs one subject's data. Name one with ⟦subject⟧.")
    if not settings.subject or bids.is_bids(whole) or not (folders := subject_folders(whole.root, any_name=True)):
        return whole
    root = folders[find_subject(settings.subject, folders)]
    if settings.confine and not root.resolve().is_relative_to(settings.confine.resolve()):
        raise InputError(f"{root.name} is a link to a folder elsewhere. Copy the folder in.")
    own, beside = Folder.scan(root), [path for path in whole.files if path.parent == root.parent]
    masks = [] if any(map(is_mask, own.images)) else [path for path in beside if is_image(path) and is_mask(path)]
    tables = [] if own.tables else [path for path in beside if path in whole.tables and may_list_samples(path)]
    return replace(own, files=(*own.files, *masks, *tables))


def several_subjects(names: list[str], having: str, remedy: str = "", *answers: Answer) -> InputError:
    return InputError(
        f"The folder holds {len(names)} subjects ({listed(names, 4)}), {having}. Analyse each and then the group with "
        f"⟦subject all⟧, or name one with ⟦subject⟧.{remedy}",
        EVERY_SUBJECT,
        *answers,
    )


def _is_searched(path: Path) -> bool:
    return path.is_dir() and not path.name.startswith(".") and path.name not in ("__MACOSX", SOURCE_DATA)
