"""Adding files to a data set, and removing them. Files that would displace others wait for the user to decide."""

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
    """An upload that has arrived whole for a data set, and is not among its files yet."""

    data: StoredData
    folder: Path

    @classmethod
    def receive(cls, data: StoredData, files: Path) -> "Incoming":
        """Move a folder of uploaded files to where they wait, in the data set's folder."""
        folder = data.folder / "incoming" / new_id()
        folder.parent.mkdir(exist_ok=True)
        return cls(data, files.rename(folder))

    @classmethod
    def waiting(cls, data: StoredData) -> list["Incoming"]:
        """List the data set's waiting uploads, the oldest first."""
        folders = sorted(data.folder.glob("incoming/*"), key=lambda folder: folder.stat().st_mtime)
        return [cls(data, folder) for folder in folders]

    @cached_property
    def places(self) -> dict[str, str]:
        """Each file's name in the data set, by its name in the upload."""
        matches = self._match_stored_files()
        # If corrected files came inside a folder that the stored ones lack, the new files lose that folder too.
        wrappers = {name.removesuffix(match) for name, match in matches.items() if name.endswith(f"/{match}")}
        wrapper = wrappers.pop() if len(wrappers) == 1 else self._dataset_name_prefix()
        places = {name: matches.get(name) or name.removeprefix(wrapper) for name in self._names}
        if len(set(places.values())) < len(places):  # two files would land on one
            return {name: name for name in self._names}
        return places

    @cached_property
    def added(self) -> list[str]:
        """The files that the data set does not have yet."""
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
        tables = [self.places[name] for name in self._tables(Folder.scan(self.folder))]
        new_tables = [name for name in tables if name in self.added]
        return new_tables[0] if new_tables and self.present_table else None

    @cached_property
    def present_table(self) -> str | None:
        """The table in use: the one that the user chose, or else the only one that has the target."""
        if chosen_table := self.data.record().answers.get("table"):
            return str(chosen_table)
        candidates = self._tables(self._stored)
        return candidates[0] if len(candidates) == 1 else None

    @property
    def displaces(self) -> bool:
        """Whether adding it would overwrite a file, or bring a rival to the table in use."""
        return bool(self.replaced or self.rival_table)

    def add(self, workspace: Workspace, keep_old: bool = False) -> None:
        """Move the files into the data set.

        With `keep_old`, nothing is overwritten and the table in use stays in use.
        """
        data = self.data
        with data.lock():
            require_changeable(workspace, data)
            if keep_old:
                replaced, spared = [], self.replaced
                table = self.present_table if self.rival_table else None
            else:
                replaced, spared = self.replaced, []
                table = self.rival_table
            changing = {*self.added, *replaced}
            for name, place in self.places.items():
                if place in changing:
                    (data.files / place).parent.mkdir(parents=True, exist_ok=True)
                    (self.folder / name).replace(data.files / place)
            if table:
                data.answer(table=table)
            change = _describe_change({"Replaced": replaced, "Kept the old version of": spared, "Added": self.added})
            data.update_record(last_change=change, last_added=tuple(self.added[:100]))
            self.discard()

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    @cached_property
    def _names(self) -> list[str]:
        """The uploaded files' relative paths, less hidden files and what a Mac adds to a zip."""
        paths = (path.relative_to(self.folder) for path in self.folder.rglob("*") if path.is_file())
        return sorted(path.as_posix() for path in paths if not any(map(is_hidden, path.parts)))

    @cached_property
    def _stored(self) -> Folder:
        return Folder.scan(self.data.files)

    @cached_property
    def _stored_by_name(self) -> dict[str, list[str]]:
        """The stored files' relative paths, by their case-folded file names."""
        index: dict[str, list[str]] = {}
        for path in self._stored.files:
            index.setdefault(_fold_name(path.name), []).append(self._stored.name(path))
        return index

    @cached_property
    def _kinds_of_folder(self) -> set[str]:
        """The stored top folders' names without their numbers, so that sub-3 is known as a sibling of sub-1."""
        return {_without_numbers(_fold_name(path.name)) for path in self.data.files.iterdir() if path.is_dir()}

    def _match_stored_files(self) -> dict[str, str]:
        """Find the stored file that each uploaded one corrects, where there is one."""
        counterparts = {name: self._counterpart(name) for name in self._names}
        matches = {name: match for name, match in counterparts.items() if match}
        if len(set(matches.values())) < len(matches):  # two files cannot both be one file's correction
            return {name: match for name, match in matches.items() if _fold_name(name) == _fold_name(match)}
        return matches

    def _counterpart(self, name: str) -> str | None:
        """Find the one stored file of this name whose folders agree as far as both paths go.

        So study/x.nii corrects x.nii, but sub-2/x.nii does not correct sub-1/x.nii.
        """
        parts = PurePosixPath(_fold_name(name)).parts
        candidates = []
        for stored in self._stored_by_name.get(parts[-1], []):
            stored_parts = PurePosixPath(_fold_name(stored)).parts
            if stored_parts == parts:
                return stored
            is_sibling = len(parts) > len(stored_parts) and _without_numbers(parts[0]) in self._kinds_of_folder
            depth = min(len(parts), len(stored_parts))
            if not is_sibling and parts[-depth:] == stored_parts[-depth:]:
                candidates.append(stored)
        return candidates[0] if len(candidates) == 1 else None

    def _dataset_name_prefix(self) -> str:
        """Return 'NAME/' if all the files came in a folder with the data set's name, and otherwise ''."""
        prefix = f"{self.data.record().name}/"
        is_wrapper = all(name.startswith(prefix) for name in self._names) and not (self.data.files / prefix).exists()
        return prefix if is_wrapper else ""

    def _tables(self, folder: Folder) -> list[str]:
        """Name the sample tables in a folder that have the target column."""
        target = self.data.record().answers.get("target")
        return [folder.name(path) for path in folder.sample_tables[:20] if has_target(path, target)]


def remove_files(workspace: Workspace, data: StoredData, names: list[str]) -> None:
    """Delete files of a data set, with the answers that name them."""
    with data.lock():
        require_changeable(workspace, data)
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
        data.update_record(last_change=_describe_change({"Removed": removed}), last_added=())


def require_own_files(data: StoredData) -> None:
    if data.record().source:
        raise InputError("This data set is a folder on the server, which Regionlens never changes. Change it there.")


def require_changeable(workspace: Workspace, data: StoredData) -> None:
    require_own_files(data)
    workspace.require_idle(data)


def is_hidden(name: str) -> bool:
    """Say whether a file or folder is hidden, or is what a Mac adds to a zip."""
    return name.startswith((".", "__MACOSX"))


def _describe_change(names_by_verb: dict[str, list[str]]) -> str:
    sentences = [
        f"{verb} {counted(len(names), 'file')}: {listed(names, 5)}." for verb, names in names_by_verb.items() if names
    ]
    return " ".join(sentences) or "Nothing changed: these files were here already."


def _fold_name(name: str) -> str:
    """Fold a name's case and Unicode form. Most Macs and Windows take names that differ only so for one file."""
    return clean_text(name).casefold()


def _without_numbers(name: str) -> str:
    return re.sub(r"\d+", "", name)
