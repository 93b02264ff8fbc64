"""Which subjects of a study are analysed, and each one's own settings."""

import itertools
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..base.errors import InputError, listed
from ..base.notes import Note
from ..data.layouts import bids
from ..data.layouts.folder import Folder
from ..data.layouts.subject_folders import StudyFolder, find_subject, subject_folders, subjects_of
from ..data.sources.source import FILES, ListedFiles, Source
from ..data.spaces.mask_folder import mask_paths
from ..settings import ALL_SUBJECTS, GroupSettings, RunSettings


@dataclass(frozen=True)
class GroupPlan:
    """A folder of several subjects' data, and which of them are to be analysed."""

    settings: GroupSettings
    folder: Folder
    all_subjects: list[str]
    chosen: list[str]
    notes: list[Note]

    @classmethod
    def of(cls, settings: GroupSettings) -> "GroupPlan":
        """Find the folder's subjects, and choose those that the settings ask for."""
        if not settings.data.is_dir():
            raise InputError(f"A group study needs a folder or a zip of one, and {settings.data.name} is neither.")
        folder = Folder.scan(settings.data)
        all_subjects = subjects_of(folder, any_name=True)
        if len(all_subjects) < 2:
            raise InputError(
                f"{settings.data.name} is no BIDS folder of several subjects, and has no folder for each. Leave out "
                "⟦subject⟧, or give the folder that holds the subjects' folders."
            )
        wants_all = ALL_SUBJECTS in map(str.lower, settings.subjects)
        wanted = set(all_subjects) if wants_all else {find_subject(name, all_subjects) for name in settings.subjects}
        skipped = {find_subject(name, all_subjects) for name in settings.skip_subjects}
        chosen = [name for name in all_subjects if name in wanted - skipped]
        if len(chosen) < 2:
            raise InputError(f"A group needs at least two subjects, and there is {listed(chosen) or 'none'}.")
        notes = _unread_folder_notes(folder, all_subjects)
        if left_out := [name for name in all_subjects if name not in chosen]:
            text = f"As you asked, {len(left_out)} of the study's {len(all_subjects)} subjects were left out."
            notes.append(Note("subjects-left-out", text, "notice", listed(left_out, 50)))
        return cls(settings, folder, all_subjects, chosen, notes)

    def settings_of(self, subject: str) -> RunSettings:
        """Make one subject's settings. A file that is named for any of the subjects is replaced by this one's."""
        values = {name: getattr(self.settings, name) for name in RunSettings.model_fields}
        files = {name: path for name, path in self.settings.paths.items() if name != "data"}
        subject_files = {
            name: self._counterpart(name, path, subject) for name, path in files.items() if self._owner(path)
        }
        settings = RunSettings.of(**values | subject_files | {"subject": subject})
        for name in files.keys() - subject_files.keys():
            self._require_fits_all(name, settings)
        return settings

    def source_of(self, subject: str) -> Source:
        """Give the reader of one subject's files, which need not search the whole study again."""
        return ListedFiles(self._study.subjects_part(subject))

    @cached_property
    def _study(self) -> StudyFolder:
        return StudyFolder(self.folder, self.settings.confine)

    @cached_property
    def _any_name(self) -> re.Pattern[str]:
        return _name_pattern(self.all_subjects)

    def _owner(self, path: Path) -> str | None:
        """Find the subject that a file or its folder is named for, if any."""
        match = self._any_name.search(self._path_tail(path))
        return match[0] if match else None

    def _path_tail(self, path: Path) -> str:
        """Cut from a path the folders that it shares with the study's, whose names say nothing of a subject."""
        pairs = zip(path.parts, self.folder.root.parts, strict=False)
        n_shared = len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))
        return "/".join(path.parts[n_shared:])

    def _counterpart(self, setting: str, path: Path, subject: str) -> str:
        """Find the file that is to `subject` what `path` is to the subject that it is named for."""
        tail = self._path_tail(path)
        renamed = _name_pattern([self._owner(path) or ""]).sub(lambda _: subject, tail)
        counterpart = Path(path.as_posix().removesuffix(tail) + renamed)
        if not counterpart.exists():
            raise InputError(f"⟦{setting}⟧ is {tail}, but there is no {renamed}. Add it, or choose another.")
        return str(counterpart)

    def _require_fits_all(self, setting: str, settings: RunSettings) -> None:
        """Refuse one file for all subjects, unless it is a table, or a mask or atlas in a space that they share."""
        path = settings.paths[setting]
        if setting in ("table", "atlas_labels"):
            return
        if setting in ("mask", "atlas") and self._is_in_common_space(setting, settings):
            return
        raise InputError(
            f"⟦{setting}⟧ is {path.name} for every subject, but each is in a space of their own. Give each a file, "
            f"named as {settings.subject}_{path.name} or lying in their folder, and choose one of those. If all "
            "subjects are in MNI space, say so with ⟦space mni⟧."
        )

    def _is_in_common_space(self, setting: str, settings: RunSettings) -> bool:
        """Say whether one mask or atlas can fit every subject.

        Scans in a scanner's space never share their voxels' places with another person's file.
        """
        scans, path = self.source_of(settings.subject or "").design(settings).images, settings.paths[setting]
        if not settings.says_native and (settings.space == "mni" or all(scan.says_mni for scan in scans)):
            return True
        image = FILES.image(mask_paths(path)[0] if path.is_dir() else path, settings)
        if setting == "atlas" and settings.align and (settings.atlas_space == "mni" or image.says_mni):
            return True
        return not self._study.is_bids and scans[0].grid.shares_lattice(image.grid)


def _name_pattern(subjects: list[str]) -> re.Pattern[str]:
    """Compile a pattern that finds any of the names as a whole word: sub-1 is not in sub-10."""
    longest_first = sorted(subjects, key=len, reverse=True)
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, longest_first))})(?![^\W_])")


def _unread_folder_notes(folder: Folder, subjects: list[str]) -> list[Note]:
    """Warn of folders of scans beside those of the subjects, which may be subjects under other names."""
    places = subject_folders(folder.root, any_name=True)
    if bids.is_bids(folder) or not places:
        return []
    parent = next(iter(places.values())).parent
    inside = [path.relative_to(parent).parts for path in folder.scans if path.is_relative_to(parent)]
    others = dict.fromkeys(parts[0] for parts in inside if len(parts) > 1 and parts[0] not in subjects)
    text = f"the folders {listed(others)} hold images, but are not named as the subjects' are, and were not analysed."
    return [Note("folders-unread", text, "warning")] if others else []
