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
    path: Path
    suffix: str
    entities: dict[str, str]
    dataset: Path  # from the user's folder to the one that holds the subjects' folders, or else the file
    place: tuple[str, ...]  # from there to the file, as ("sub-01", "func")

    @property
    def space(self) -> str:
        """The space with its cohort and resolution; fMRIPrep's output without a space is in the scanner's."""
        space = self.entities.get("space", "func" if "desc" in self.entities else RAW)
        return "_".join([space, *self._pairs(("cohort", "res", "den"))])

    @property
    def run(self) -> str:
        return "_".join(self._pairs(_ACQUISITION[1:]))

    @property
    def acquisition(self) -> list[str]:
        return self._pairs(_ACQUISITION)

    def names(self, image: "BidsFile") -> bool:
        """Whether the image has every entity that this file has."""
        return all(image.entities.get(name) == value for name, value in self.entities.items() if name != "desc")

    def _pairs(self, names: Iterable[str]) -> list[str]:
        return [f"{name}-{self.entities[name]}" for name in names if name in self.entities]


def parse(paths: Iterable[Path], root: Path) -> list[BidsFile]:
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
        subject_folders = [i for i, name in enumerate(folders) if name.startswith("sub-")]
        start = subject_folders[-1] if subject_folders else len(folders)
        files.append(BidsFile(path, parsed["suffix"], entities, Path(*folders[:start]), folders[start:]))
    return files


class Relatives:
    """Finds the events and sidecars of one subject's images.

    Within a data set, BIDS inherits from an image's own folder and those above it, the most specific first. fMRIPrep
    copies no events, so an image also inherits from the same folders of the raw data. Only if that gives no events are
    they looked for in `sourcedata`, and then in any folder that is not another modality's.
    """

    def __init__(self, folder: Folder, files: list[BidsFile], subject: str) -> None:
        self.folder, self.subject = folder, subject
        self.files = [file for file in files if file.entities.get("sub", subject) == subject]
        self.datasets = {file.dataset for file in files if file.place}

    def sidecars(self, image: BidsFile) -> list[Path]:
        """The most specific first. A derivative's own outrank the raw data's."""
        described = image.entities.get("desc")
        found = [
            file
            for file in self._inherited(image, _named(self.files, image, "bold", ".json"))
            if file.entities.get("desc", described) == described
        ]
        found.sort(key=lambda file: (file.dataset == image.dataset, _specificity(file)), reverse=True)
        return [file.path for file in found]

    def events(self, image: BidsFile) -> Path:
        for candidates in self._events_by_preference(image):
            if candidates:
                return _most_specific(candidates, image)
        unfetched = " If sourcedata is a DataLad data set, fetch it with 'datalad get'." * bool(
            self.folder.source_folders
        )
        raise InputError(
            f"{image.path.name} has no events.tsv. fMRIPrep does not copy these: choose the BIDS folder that "
            f"holds both the raw data and derivatives/, or copy the events beside the images.{unfetched}"
        )

    def _events_by_preference(self, image: BidsFile) -> Iterator[list[BidsFile]]:
        named = _named(self.files, image, "events", ".tsv", ".csv")
        yield self._inherited(image, named)
        sources = _named(parse(self._source_files(), self.folder.root), image, "events", ".tsv", ".csv")
        for files in (sources, named):
            functional = [file for file in files if file.path.parent.name not in _OTHER_DATATYPES]
            yield _nearest(functional, image)

    def _inherited(self, image: BidsFile, files: list[BidsFile]) -> list[BidsFile]:
        own = [file for file in files if file.path.parent in image.path.parents]
        raw = [
            file
            for file in files
            if file not in own and image.space != RAW and self._is_raw(file.dataset)
            if file.place == image.place[: len(file.place)]
        ]
        return own + _nearest(raw, image)

    def _is_raw(self, dataset: Path) -> bool:
        return dataset in self.datasets and "derivatives" not in dataset.parts

    def _source_files(self) -> Iterator[Path]:
        for source in self.folder.source_folders:
            for parent, folders, names in os.walk(source):
                others = [name for name in folders if name.startswith("sub-") and name != f"sub-{self.subject}"]
                folders[:] = [name for name in folders if name[0] != "." and name not in (*others, SOURCE_DATA)]
                yield from (Path(parent, name) for name in sorted(names) if "events." in name and name[0] != ".")


def _named(files: list[BidsFile], image: BidsFile, suffix: str, *endings: str) -> list[BidsFile]:
    return [file for file in files if file.suffix == suffix and file.path.name.endswith(endings) and file.names(image)]


def _nearest(files: list[BidsFile], image: BidsFile) -> list[BidsFile]:
    """Of several studies side by side, those files that are in the image's."""

    def shared_folders(file: BidsFile) -> int:
        return len(Path(os.path.commonpath([file.dataset, image.dataset])).parts)

    most = max(map(shared_folders, files), default=0)
    return [file for file in files if shared_folders(file) == most]


def _specificity(file: BidsFile) -> tuple[int, bool, int]:
    return len(file.entities.keys() - {"desc"}), "desc" in file.entities, len(file.place)


def _most_specific(events: list[BidsFile], image: BidsFile) -> Path:
    """Events with a `desc` are someone's edit of the plain ones, which are preferred."""

    def rank(file: BidsFile) -> tuple[int, bool]:
        return len(file.entities.keys() - {"desc"}), "desc" not in file.entities

    best = [file.path for file in events if rank(file) == max(map(rank, events))]
    if len(best) > 1 and any(read_rows(path) != read_rows(best[0]) for path in best[1:]):
        raise InputError(f"{image.path.name} has several events files that differ: {listed(best)}. Keep one.")
    return best[0]
