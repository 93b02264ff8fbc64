"""Which subjects of a study are analysed, and each one's own settings."""

import itertools
import re
from dataclasses import dataclass
from pathlib import Path

from ..base.errors import InputError, listed
from ..base.notes import Note
from ..data.layouts import bids
from ..data.layouts.folder import Folder
from ..data.layouts.subject_folders import find_subject, subject_folders, subjects_of
from ..data.sources.source import FILES
from ..data.spaces.mask_folder import mask_paths
from ..settings import ALL_SUBJECTS, GroupSettings, RunSettings


@dataclass(frozen=True)
class Study:
    settings: GroupSettings
    folder: Folder
    everyone: list[str]
    chosen: list[str]
    notes: list[Note]

    @classmethod
    def of(cls, settings: GroupSettings) -> "Study":
        if not settings.data.is_dir():
            raise InputError(f"A group study needs a folder, and {settings.data.name} is none. Unpack any archive.")
        folder = Folder.scan(settings.data)
        everyone = subjects_of(folder, any_name=True)
        if len(everyone) < 2:
            raise InputError(
                f"{settings.data.name} is no BIDS folder of several subjects, and has no folder for each. Leave out "
                "⟦subject⟧, or give the folder that holds the subjects' folders."
            )
        wants_all = ALL_SUBJECTS in map(str.lower, settings.subjects)
        wanted = set(everyone) if wants_all else {find_subject(name, everyone) for name in settings.subjects}
        skipped = {find_subject(name, everyone) for name in settings.skip_subjects}
        chosen = [name for name in everyone if name in wanted - skipped]
        if len(chosen) < 2:
            raise InputError(f"A group needs at least two subjects, and there is {listed(chosen) or 'none'}.")
        notes = _unread_folders(folder, everyone)
        if left_out := [name for name in everyone if name not in chosen]:
            text = f"As you asked, {len(left_out)} of the study's {len(everyone)} subjects were left out."
            notes.append(Note("subjects-left-out", text, "notice", listed(left_out, 50)))
        return cls(settings, folder, everyone, chosen, notes)

    def settings_of(self, subject: str) -> RunSettings:
        """A file that is named for any of the subjects is replaced by this one's."""
        values = {name: getattr(self.settings, name) for name in RunSettings.model_fields}
        files = {name: path for name, path in self.settings.paths.items() if name != "data"}
        own = {name: self._counterpart(name, path, subject) for name, path in files.items() if self._owner(path)}
        settings = RunSettings.of(**values | own | {"subject": subject})
        for name in files.keys() - own.keys():
            self._require_common(name, settings)
        return settings

    def _owner(self, path: Path) -> str | None:
        match = _naming(self.everyone).search(self._changeable(path))
        return match[0] if match else None

    def _changeable(self, path: Path) -> str:
        """The part of a path that it does not share with the study's folder."""
        pairs = zip(path.parts, self.folder.root.parts, strict=False)
        n_shared = len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))
        return "/".join(path.parts[n_shared:])

    def _counterpart(self, setting: str, path: Path, subject: str) -> str:
        part = self._changeable(path)
        renamed = _naming([self._owner(path) or ""]).sub(lambda _: subject, part)
        own = Path(path.as_posix().removesuffix(part) + renamed)
        if not own.exists():
            raise InputError(f"⟦{setting}⟧ is {part}, but there is no {renamed}. Add it, or choose another.")
        return str(own)

    def _require_common(self, setting: str, settings: RunSettings) -> None:
        """One subject's mask or atlas would give the others wrong anatomy, unless all are in one space."""
        path = settings.paths[setting]
        if setting in ("table", "atlas_labels") or (
            setting in ("mask", "atlas") and self._is_in_common_space(setting, settings)
        ):
            return
        raise InputError(
            f"⟦{setting}⟧ is {path.name} for every subject, but each is in a space of their own. Give each a file, "
            f"named as {settings.subject}_{path.name} or lying in their folder, and choose one of those. If all "
            "subjects are in MNI space, say so with ⟦space mni⟧."
        )

    def _is_in_common_space(self, setting: str, settings: RunSettings) -> bool:
        """Scans in a scanner's space never share their voxels' places with another person's file."""
        scans, path = FILES.design(settings).images, settings.paths[setting]
        if not settings.says_native and (settings.space == "mni" or all(scan.says_mni for scan in scans)):
            return True
        image = FILES.image(mask_paths(path)[0] if path.is_dir() else path, settings)
        if setting == "atlas" and settings.align and (settings.atlas_space == "mni" or image.says_mni):
            return True
        return not bids.is_bids(self.folder) and scans[0].grid.shares_lattice(image.grid)


def _naming(subjects: list[str]) -> re.Pattern[str]:
    """Finds any of the names as a whole word: sub-1 is not in sub-10."""
    longest_first = sorted(subjects, key=len, reverse=True)
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, longest_first))})(?![^\W_])")


def _unread_folders(folder: Folder, subjects: list[str]) -> list[Note]:
    """Folders of scans beside those of the subjects, which may be subjects under other names."""
    places = subject_folders(folder.root, any_name=True)
    if bids.is_bids(folder) or not places:
        return []
    parent = next(iter(places.values())).parent
    inside = [path.relative_to(parent).parts for path in folder.scans if path.is_relative_to(parent)]
    others = dict.fromkeys(parts[0] for parts in inside if len(parts) > 1 and parts[0] not in subjects)
    text = f"the folders {listed(others)} hold images, but are not named as the subjects' are, and were not analysed."
    return [Note("folders-unread", text, "warning")] if others else []
