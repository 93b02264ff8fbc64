"""BIDS names, and which events and sidecars belong to an image."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ...base.errors import InputError, listed
from ..formats.tables import read_rows
from .folder import SOURCE_DATA, Folder

RAW = "raw"
_ACQUISITION = ("sub", "ses", "task", "acq", "ce", "rec", "dir", "run")
_OTHER_DATATYPES = {"anat", "beh", "dwi", "eeg", "emg", "fmap", "ieeg", "meg", "motion", "mrs", "nirs", "perf", "pet"}


@dataclass(frozen=True)
class BidsFile:
    """A file, with its name taken apart into BIDS entities (such as sub-01) and a suffix (such as bold)."""

    path: Path
    suffix: str
    entities: dict[str, str]
    dataset: Path  # the folder that holds the subjects' folders, or else the file's; relative to the user's folder
    subfolders: tuple[str, ...]  # from `dataset` to the file, as ("sub-01", "func")

    @property
    def space(self) -> str:
        """The space with its cohort and resolution; fMRIPrep's output without a space is in the scanner's."""
        space = self.entities.get("space", "func" if "desc" in self.entities else RAW)
        return "_".join([space, *self._entity_labels(("cohort", "res", "den"))])

    @property
    def run(self) -> str:
        """The entities that tell a subject's runs apart, as 'ses-1_task-faces_run-2'."""
        return "_".join(self._entity_labels(_ACQUISITION[1:]))

    @property
    def acquisition(self) -> list[str]:
        """The entities that say which scan this is, whatever was done to it afterwards."""
        return self._entity_labels(_ACQUISITION)

    def applies_to(self, image: "BidsFile") -> bool:
        """Return whether the image has every entity that this file has, apart from `desc`."""
        return all(image.entities.get(name) == value for name, value in self.entities.items() if name != "desc")

    def _entity_labels(self, names: Iterable[str]) -> list[str]:
        return [f"{name}-{self.entities[name]}" for name in names if name in self.entities]


def parse_bids_files(paths: Iterable[Path], root: Path) -> list[BidsFile]:
    """Take the files' names apart, skipping those with no extension. Run numbers lose their leading zeros."""
    from nilearn.interfaces.bids import parse_bids_filename

    files = []
    for path in paths:
        if "." not in path.name.rpartition("_")[2]:
            continue
        parsed = parse_bids_filename(path)
        entities = {name: value or "" for name, value in parsed["entities"].items()}
        if entities.get("run", "").isdecimal():
            entities["run"] = str(int(entities["run"]))
        folders = path.parent.relative_to(root).parts
        subject_depths = [depth for depth, name in enumerate(folders) if name.startswith("sub-")]
        start = subject_depths[-1] if subject_depths else len(folders)
        files.append(BidsFile(path, parsed["suffix"], entities, Path(*folders[:start]), folders[start:]))
    return files


class RelatedFiles:
    """The events and sidecars of one subject's images.

    Within a data set, BIDS inherits from an image's own folder and those above it, the most specific first. fMRIPrep
    copies no events, so an image also inherits from the same folders of the raw data. Only if that gives no events are
    they looked for in `sourcedata`, and then in any folder that is not another modality's.
    """

    def __init__(self, folder: Folder, files: list[BidsFile], subject: str) -> None:
        self.folder, self.subject = folder, subject
        self.files = [file for file in files if file.entities.get("sub", subject) == subject]
        self.datasets = {file.dataset for file in files if file.subfolders}

    def sidecars(self, image: BidsFile) -> list[Path]:
        """List the image's JSON sidecars, the most specific first. A derivative's outrank the raw data's."""
        desc = image.entities.get("desc")
        inherited = self._select_inherited(image, _select_applicable(self.files, image, "bold", ".json"))
        sidecars = [file for file in inherited if file.entities.get("desc", desc) == desc]
        sidecars.sort(key=lambda file: (file.dataset == image.dataset, _specificity(file)), reverse=True)
        return [file.path for file in sidecars]

    def events(self, image: BidsFile) -> Path:
        """Find the image's events file, or refuse if it has none."""
        for candidates in self._events_by_preference(image):
            if candidates:
                return _most_specific_events(candidates, image)
        message = (
            f"{image.path.name} has no events.tsv. fMRIPrep does not copy these: choose the BIDS folder that "
            "holds both the raw data and derivatives/, or copy the events beside the images."
        )
        if self.folder.source_folders:
            message += " If sourcedata is a DataLad data set, fetch it with 'datalad get'."
        raise InputError(message)

    def _events_by_preference(self, image: BidsFile) -> Iterator[list[BidsFile]]:
        """Yield the events that the image inherits, then those in `sourcedata`, then those anywhere else."""
        applicable = _select_applicable(self.files, image, "events", ".tsv", ".csv")
        yield self._select_inherited(image, applicable)
        source_events = parse_bids_files(self._events_in_sourcedata(), self.folder.root)
        in_sourcedata = _select_applicable(source_events, image, "events", ".tsv", ".csv")
        for files in (in_sourcedata, applicable):
            functional = [file for file in files if file.path.parent.name not in _OTHER_DATATYPES]
            yield _select_nearest(functional, image)

    def _select_inherited(self, image: BidsFile, files: list[BidsFile]) -> list[BidsFile]:
        """Select the files in the image's folder or above it and, for a derivative, in the raw data's same folders."""
        above_image = [file for file in files if file.path.parent in image.path.parents]
        if image.space == RAW:
            return above_image
        in_raw_data = [
            file
            for file in files
            if file not in above_image and self._is_raw(file.dataset)
            if file.subfolders == image.subfolders[: len(file.subfolders)]
        ]
        return above_image + _select_nearest(in_raw_data, image)

    def _is_raw(self, dataset: Path) -> bool:
        """Return whether a folder holds subjects' folders and is no derivative."""
        return dataset in self.datasets and "derivatives" not in dataset.parts

    def _events_in_sourcedata(self) -> Iterator[Path]:
        """Yield the events files under `sourcedata`, without searching other subjects' folders."""
        for source in self.folder.source_folders:
            for parent, folders, names in os.walk(source):
                folders[:] = filter(self._is_searched, folders)
                for name in sorted(names):
                    if "events." in name and not name.startswith("."):
                        yield Path(parent, name)

    def _is_searched(self, folder_name: str) -> bool:
        is_other_subject = folder_name.startswith("sub-") and folder_name != f"sub-{self.subject}"
        return not (is_other_subject or folder_name.startswith(".") or folder_name == SOURCE_DATA)


def _select_applicable(files: list[BidsFile], image: BidsFile, suffix: str, *extensions: str) -> list[BidsFile]:
    """Select the files with this BIDS suffix and one of these extensions whose entities fit the image."""
    return [
        file
        for file in files
        if file.suffix == suffix and file.path.name.endswith(extensions) and file.applies_to(image)
    ]


def _select_nearest(files: list[BidsFile], image: BidsFile) -> list[BidsFile]:
    """Select the files whose data set is nearest to the image's, since several studies may lie side by side."""

    def n_shared_folders(file: BidsFile) -> int:
        return len(Path(os.path.commonpath([file.dataset, image.dataset])).parts)

    most_shared = max(map(n_shared_folders, files), default=0)
    return [file for file in files if n_shared_folders(file) == most_shared]


def _specificity(file: BidsFile) -> tuple[int, bool, int]:
    """Return a key that sorts by the number of entities, then by having a `desc`, then by depth in the folders."""
    return len(file.entities.keys() - {"desc"}), "desc" in file.entities, len(file.subfolders)


def _most_specific_events(events: list[BidsFile], image: BidsFile) -> Path:
    """Choose the events file with the most entities, and refuse if equally specific ones differ.

    Events with a `desc` are someone's edit of the plain ones, which are preferred.
    """

    def rank(file: BidsFile) -> tuple[int, bool]:
        return len(file.entities.keys() - {"desc"}), "desc" not in file.entities

    best = [file.path for file in events if rank(file) == max(map(rank, events))]
    if len(best) > 1 and any(read_rows(path) != read_rows(best[0]) for path in best[1:]):
        raise InputError(f"{image.path.name} has several events files that differ: {listed(best)}. Keep one.")
    return best[0]
