"""A study of several subjects: a BIDS folder, or a folder for each in any other layout."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ...base.errors import Answer, InputError, listed
from ...settings import ALL_SUBJECTS, EVERY_SUBJECT, DataSettings
from ..formats.cells import natural_sort_key, value_key
from ..formats.images import is_image
from . import bids
from .file_roles import is_mask, may_list_samples
from .folder import SOURCE_DATA, Folder

_SUBJECT = re.compile(r"(?<![^\W_])(?:sub-[^\W_]+|(?:subject|subj|sub|participant|pp|vp|[sp])[-_ ]?\d+[^\W_]*)", re.I)
_BIDS_OWNER = re.compile(r"(sub-[^_]+)_")
_PREFIX = re.compile(r"^(sub-|(subject|subj|sub|participant|pp|vp|[sp])[-_ ]?(?=\d))", re.I)


def subject_in_path(name: str) -> str:
    """Find the first part of a path that names a subject, such as sub-01 or S12. Return '' if none does."""
    match = _SUBJECT.search(name)
    return match[0] if match else ""


def is_same_subject(first: str, second: str) -> bool:
    """Return whether two names are of one subject, whatever their prefixes and leading zeros: 1 is sub-01."""
    return value_key(_PREFIX.sub("", first)) == value_key(_PREFIX.sub("", second))


def subject_folders(root: Path, any_name: bool = False) -> dict[str, Path]:
    """Find the subjects' folders, by name.

    They are the folders that are named as subjects are, even if empty. Failing those, and with `any_name`, they are all
    that hold scans.
    """
    subfolders = [path for path in root.iterdir() if _is_searched(path)] if root.is_dir() else []
    subjects = [path for path in subfolders if subject_in_path(path.name)]
    if len(subfolders) == 1 and not subjects:  # as a zip unpacks
        return subject_folders(subfolders[0], any_name)
    if any_name and not subjects:
        subjects = [path for path in subfolders if Folder.scan(path).scans]
    return {path.name: path for path in sorted(subjects, key=natural_sort_key)}


def subjects_of(folder: Folder, any_name: bool = False) -> list[str]:
    """List a study's subjects. A BIDS subject with a folder and no scans is among them, so as not to be lost unseen."""
    folders = list(subject_folders(folder.root, any_name))
    if not bids.is_bids(folder):
        return folders
    with_folder = {name for name in folders if name.startswith("sub-")}
    with_scans = {f"sub-{label}" for label in bids.offered_choices(folder)["subject"]}
    return sorted(with_folder | with_scans, key=natural_sort_key)


def find_subject(wanted: str, subjects: Iterable[str]) -> str:
    """Find the one subject that the user means: by its exact name, or else as `is_same_subject` compares them."""
    offered = list(subjects)
    matches = [name for name in offered if name == wanted] or [
        name for name in offered if is_same_subject(name, wanted)
    ]
    if len(matches) != 1:
        raise InputError(
            f"There is no single subject '{wanted}'. The study has {listed(offered, 20)}; check ⟦subject⟧."
        )
    return matches[0]


def folder_of(settings: DataSettings) -> Folder:
    """List the files to read: the whole folder's, or those of the chosen subject's folder.

    A BIDS folder is listed whole, since its subjects inherit files from above.
    """
    study = StudyFolder(Folder.scan(settings.data), settings.confine)
    if not settings.subject:
        return study.whole
    if settings.subject.lower() == ALL_SUBJECTS:
        raise InputError("This needs one subject's data. Name one with ⟦subject⟧.")
    return study.whole if study.is_bids else study.subjects_part(settings.subject)


@dataclass(frozen=True)
class StudyFolder:
    """A study's files, listed once, from which each subject's are taken."""

    whole: Folder
    confine: Path | None

    @cached_property
    def is_bids(self) -> bool:
        return bids.is_bids(self.whole)

    def subjects_part(self, subject: str) -> Folder:
        """List a subject's files, with those that belong to nobody else and may serve them."""
        if self.is_bids:
            return self._bids_part(subject)
        if not self._folders:
            return self.whole
        root = self._folders[find_subject(subject, self._folders)]
        if self.confine and not root.resolve().is_relative_to(self.confine.resolve()):
            raise InputError(f"{root.name} is a link to a folder elsewhere. Copy the folder in.")
        return self._with_shared_files(Folder.scan(root))

    def _bids_part(self, subject: str) -> Folder:
        """Leave out the files that are named for other subjects. One who has no run is told who does."""
        positions = sorted(self._positions_by_owner.get("", []) + self._positions_by_owner.get(subject, []))
        part = replace(self.whole, files=tuple(self.whole.files[position] for position in positions))
        return part if bids.is_bids(part) else self.whole

    def _with_shared_files(self, subject: Folder) -> Folder:
        """Add the masks and tables that lie beside the subjects' folders, where this subject has none."""
        shared = []
        if not any(map(is_mask, subject.images)):
            shared += [path for path in self._beside_folders if is_image(path) and is_mask(path)]
        if not subject.tables:
            shared += [path for path in self._beside_folders if path in self.whole.tables and may_list_samples(path)]
        return replace(subject, files=(*subject.files, *shared))

    @cached_property
    def _folders(self) -> dict[str, Path]:
        return subject_folders(self.whole.root, any_name=True)

    @cached_property
    def _beside_folders(self) -> list[Path]:
        parent = next(iter(self._folders.values())).parent
        return [path for path in self.whole.files if path.parent == parent]

    @cached_property
    def _positions_by_owner(self) -> dict[str, list[int]]:
        """The files' positions by the BIDS subject that their names begin with, or by ''."""
        positions: dict[str, list[int]] = {}
        for position, path in enumerate(self.whole.files):
            owner = _BIDS_OWNER.match(path.name)
            positions.setdefault(owner[1] if owner else "", []).append(position)
        return positions


def several_subjects_error(names: list[str], evidence: str, remedy: str = "", *answers: Answer) -> InputError:
    """Build the question of which subject is meant. `evidence` is what shows that there are several."""
    return InputError(
        f"The folder holds {len(names)} subjects ({listed(names, 4)}), {evidence}. Analyse each and then the group "
        f"with ⟦subject all⟧, or name one with ⟦subject⟧.{remedy}",
        EVERY_SUBJECT,
        *answers,
    )


def _is_searched(path: Path) -> bool:
    """Return whether a path is a folder that may be a subject's."""
    return path.is_dir() and not path.name.startswith(".") and path.name not in ("__MACOSX", SOURCE_DATA)
