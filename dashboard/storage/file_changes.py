"""Adding files to a data set, and removing them. Files that would displace others wait for the user's word."""

import contextlib
import filecmp
import re
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from regionlens.core.base.errors import InputError, counted, listed
from regionlens.core.data.formats.cells import clean_text
from regionlens.core.data.layouts.folder import Folder
from regionlens.core.data.layouts.table_design import has_target
from regionlens.core.settings import FILE_SETTINGS

from .data import StoredData
from .records import new_id
from .workspace import Workspace


@dataclass(frozen=True)
class Incoming:
    """Files that have arrived whole for a data set, and are not among its own yet."""

    data: StoredData
    folder: Path

    @classmethod
    def receive(cls, data: StoredData, files: Path) -> "Incoming":
        folder = data.folder / "incoming" / new_id()
        folder.parent.mkdir(exist_ok=True)
        return cls(data, files.rename(folder))

    @classmethod
    def waiting(cls, data: StoredData) -> list["Incoming"]:
        return [
            cls(data, folder) for folder in sorted(data.folder.glob("incoming/*"), key=lambda own: own.stat().st_mtime)
        ]

    @cached_property
    def places(self) -> dict[str, str]:
        """Where each file would go, by its name as it came."""
        matches = {name: match for name in self._names if (match := self._counterpart(name))}
        if len(set(matches.values())) < len(matches):  # two files cannot both be one file's correction
            matches = {name: match for name, match in matches.items() if _folded(name) == _folded(match)}
        # The folder that corrected files came in, as the data set's own does, is no part of the others' names either.
        wrappers = {name.removesuffix(match) for name, match in matches.items() if name.endswith(f"/{match}")}
        wrapper = wrappers.pop() if len(wrappers) == 1 else self._own_folder()
        places = {name: matches.get(name) or name.removeprefix(wrapper) for name in self._names}
        return places if len(set(places.values())) == len(places) else {name: name for name in self._names}

    @cached_property
    def added(self) -> list[str]:
        return [place for place in self.places.values() if not (self.data.files / place).exists()]

    @cached_property
    def replaced(self) -> list[str]:
        """Stored files whose content would change."""
        added = set(self.added)
        return [
            place
            for name, place in self.places.items()
            if place not in added and not filecmp.cmp(self.folder / name, self.data.files / place, shallow=False)
        ]

    @cached_property
    def rival_table(self) -> str | None:
        """A new table that could stand in for the one in use."""
        arrived = Folder.scan(self.folder)
        new = [self.places[name] for name in self._tables(arrived) if self.places[name] in self.added]
        return new[0] if new and self.present_table else None

    @cached_property
    def present_table(self) -> str | None:
        candidates = self._tables(self._stored)
        return self.data.record().answers.get("table") or (candidates[0] if len(candidates) == 1 else None)

    @property
    def displaces(self) -> bool:
        return bool(self.replaced or self.rival_table)

    def add(self, workspace: Workspace, keep_old: bool = False) -> None:
        """With `keep_old`, nothing is overwritten and the table in use stays in use."""
        data = self.data
        with data.lock():
            require_changeable(workspace, data)
            data.note_aligned_scans()
            replaced = [] if keep_old else self.replaced
            table = self.rival_table and (self.present_table if keep_old else self.rival_table)
            changing = {*self.added, *replaced}
            kept = self.replaced if keep_old else []
            for name, place in self.places.items():
                if place in changing:
                    (data.files / place).parent.mkdir(parents=True, exist_ok=True)
                    (self.folder / name).replace(data.files / place)
            if table:
                data.answer(table=table)
            told = _told({"Replaced": replaced, "Kept the old version of": kept, "Added": self.added})
            data.describe(last_change=told, last_added=tuple(self.added[:100]))
            self.discard()

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    @cached_property
    def _names(self) -> list[str]:
        paths = (path.relative_to(self.folder) for path in self.folder.rglob("*") if path.is_file())
        return sorted(
            path.as_posix() for path in paths if not any(part.startswith((".", "__MACOSX")) for part in path.parts)
        )

    @cached_property
    def _stored(self) -> Folder:
        return Folder.scan(self.data.files)

    @cached_property
    def _stored_by_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in self._stored.files:
            index.setdefault(_folded(path.name), []).append(self._stored.name(path))
        return index

    @cached_property
    def _kinds_of_folder(self) -> set[str]:
        """A folder that is named like the stored ones, as sub-3 beside sub-1 and sub-2, is one more of them."""
        return {_without_numbers(_folded(path.name)) for path in self.data.files.iterdir() if path.is_dir()}

    def _counterpart(self, name: str) -> str | None:
        """The one stored file of this name whose folders agree as far as both go: sub-2/x.nii is not sub-1/x.nii."""
        parts = PurePosixPath(_folded(name)).parts
        found = []
        for stored in self._stored_by_name.get(parts[-1], []):
            own = PurePosixPath(_folded(stored)).parts
            if own == parts:
                return stored
            is_sibling = len(parts) > len(own) and _without_numbers(parts[0]) in self._kinds_of_folder
            if not is_sibling and all(a == b for a, b in zip(own[::-1], parts[::-1], strict=False)):
                found.append(stored)
        return found[0] if len(found) == 1 else None

    def _own_folder(self) -> str:
        """The data set's name as a prefix, if all the files came in a folder of that name."""
        prefix = f"{self.data.record().name}/"
        is_wrapper = all(name.startswith(prefix) for name in self._names) and not (self.data.files / prefix).exists()
        return prefix if is_wrapper else ""

    def _tables(self, folder: Folder) -> list[str]:
        target = self.data.record().answers.get("target")
        return [folder.name(path) for path in folder.sample_tables[:20] if has_target(path, target)]


def remove_files(workspace: Workspace, data: StoredData, names: list[str]) -> None:
    """Answers that name one of them go too."""
    with data.lock():
        require_changeable(workspace, data)
        data.note_aligned_scans()
        folder = Folder.scan(data.files)
        stored = {folder.name(path): path for path in folder.files}
        removed = [name for name in dict.fromkeys(names) if name in stored]
        for name in removed:
            stored[name].unlink()
            for parent in Path(name).parents[:-1]:  # an empty folder would still count as a subject
                with contextlib.suppress(OSError):  # it is not empty
                    (data.files / parent).rmdir()
        answers = data.record().answers
        data.answer(**{setting: None for setting in FILE_SETTINGS if answers.get(setting) in removed})
        if features := answers.get("features"):
            data.answer(features=[name for name in features if name not in removed] or None)
        data.describe(last_change=_told({"Removed": removed}), last_added=())


def require_own_files(data: StoredData) -> None:
    if data.record().source:
        raise InputError("This data set is a folder on the server, which Regionlens never changes. Change it there.")


def require_changeable(workspace: Workspace, data: StoredData) -> None:
    require_own_files(data)
    workspace.require_idle(data)


def _told(names: dict[str, list[str]]) -> str:
    parts = [f"{verb} {counted(len(own), 'file')}: {listed(own, 5)}." for verb, own in names.items() if own]
    return " ".join(parts) or "Nothing changed: these files were here already."


def _folded(name: str) -> str:
    """Most Macs and Windows take names that differ only so for one file."""
    return clean_text(name).casefold()


def _without_numbers(name: str) -> str:
    return re.sub(r"\d+", "", name)
