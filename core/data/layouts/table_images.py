"""Which image, and which of its volumes, each row of a sample table stands for."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ...base.arrays import Bools
from ...base.errors import InputError, counted, listed
from ...base.notes import Note
from ...settings import DataSettings
from ..formats.cells import identity, key, plain
from ..formats.hemispheres import hemisphere_files
from ..formats.images import Image, open_image
from ..formats.tables import matching, read_header
from .file_roles import is_anatomy
from .folder import Folder
from .people import subject_columns
from .subject_images import images_by_subject

FILE_NAMES = ("file", "filename", "file_name", "path", "image")
_SIDE_NAMES = ("hemi", "hemisphere", "side")
# SPM counts volumes from 1, as in beta.nii,1. AFNI counts from 0, as in stats.nii[0], and may put quotes around that.
_SELECTOR = re.compile(r"""(?P<file>.+?)\s*(?:,\s*(?P<spm>\d+)|['"]?\[(?P<afni>\d+)\]['"]?)""")


@dataclass(frozen=True)
class TableImages:
    images: list[Image]  # each with the volumes that the table lists
    rows: list[int]  # the table's row for each of those volumes
    names: list[str]
    notes: list[Note]


@dataclass(frozen=True)
class _Place:
    path: Path
    volume: int | None = None  # from 0; None is the next one of the file


def lists_files(path: Path) -> bool:
    return any(key(name) in FILE_NAMES for name in read_header(path, FILE_NAMES))


def file_column(table: pd.DataFrame, source: str) -> str | None:
    """`file` outranks `image`, which may name a stimulus."""
    for name in FILE_NAMES:
        found = [name] if name in table else matching(table, [name])
        if len(found) > 1:
            raise InputError(f"{source} has several columns that could name the images: {listed(found)}. Keep one.")
        if found:
            return found[0]
    return None


def find_images(folder: Folder, path: Path, table: pd.DataFrame, needed: Bools, settings: DataSettings) -> TableImages:
    """A file is looked for only if one of its rows is `needed`."""
    column = file_column(table, path.name) if settings.data.is_dir() else None
    if column:
        places, notes = _named_files(folder, path, table, column, needed, settings)
    else:
        places, notes = _implied_files(folder, path, table, needed, settings)

    rows_of_file: dict[Path, list[int]] = {}
    for row, place in places.items():
        rows_of_file.setdefault(place.path, []).append(row)
    images, rows, names, twice = [], [], [], []
    for file, own in rows_of_file.items():
        image, name = open_image(file, settings.orientation), folder.name(file)
        volumes = _volumes_of(image, name, [places[row].volume for row in own], path.name)
        row_of_volume: dict[int, int] = {}
        for row, volume in zip(own, volumes, strict=True):
            first = row_of_volume.setdefault(volume, row)
            if first != row and not _is_other_side(table, first, row, image):
                twice.append(_listed_twice(table, first, row, _volume_name(image, name, volume), path.name))
        picked = sorted(row_of_volume)
        images.append(image.only(picked))
        rows += [row_of_volume[volume] for volume in picked]
        names += [_volume_name(image, name, volume) for volume in picked]

    if twice:
        notes.append(Note("listed-twice", f"{path.name} lists {listed(twice)} twice. Each was used once.", "warning"))
    unnumbered = {place.path for place in places.values() if place.volume is None}
    if series := [folder.name(image.path) for image in images if image.n_volumes > 1 and image.path in unnumbered]:
        text = f"The rows of {path.name} were taken to be in the order of the volumes of {listed(series, 4)}."
        notes.append(Note("row-order", text))
    return TableImages(images, rows, names, notes)


def _volumes_of(image: Image, name: str, asked: list[int | None], source: str) -> list[int]:
    """The volume that each of one file's rows stands for."""
    numbered = [volume for volume in asked if volume is not None]
    if outside := [volume for volume in numbered if not 0 <= volume < image.n_volumes]:
        raise InputError(
            f"{source} asks for volume {outside[0] + 1} of {name}, which has {image.n_volumes}. "
            "After a comma volumes count from 1, as in SPM; in brackets from 0, as in AFNI."
        )
    if image.n_volumes == 1:
        return [0] * len(asked)
    if len(numbered) == len(asked):
        return numbered
    if numbered or len(asked) != image.n_volumes:
        raise InputError(
            f"{source} has {len(asked)} rows for {name}, which has {image.n_volumes} volumes. "
            f"Expected a header, then one row for each volume; or name each row's volume, as in {name},1."
        )
    return list(range(image.n_volumes))


def _volume_name(image: Image, file: str, volume: int) -> str:
    return file if image.n_volumes == 1 else f"{file},{volume + 1}"


def _is_other_side(table: pd.DataFrame, first: int, second: int, image: Image) -> bool:
    """Whether two rows list the two hemispheres of one sample, and agree in all else."""
    differing = [column for column in table.columns if table[column].iloc[first] != table[column].iloc[second]]
    return bool(image.surface and differing) and set(differing) <= set(matching(table, [*FILE_NAMES, *_SIDE_NAMES]))


def _listed_twice(table: pd.DataFrame, first: int, second: int, name: str, source: str) -> str:
    """Whom two equal rows list. Rows that differ are refused."""
    a, b = (table.iloc[row].map(identity, na_action="ignore").fillna("") for row in (first, second))
    subjects = [table[column].iloc[first] for column in subject_columns(table) if a[column] == b[column] != ""]
    who = f"{subjects[0]} ({name})" if subjects else name
    if differing := [column for column in table.columns if a[column] != b[column]]:
        raise InputError(
            f"{source} lists {who} twice, in rows {first + 1} and {second + 1}, which differ in {listed(differing)}. "
            "Correct or delete one, or choose between them with ⟦keep⟧."
        )
    return who


def _named_files(
    folder: Folder, path: Path, table: pd.DataFrame, column: str, needed: Bools, settings: DataSettings
) -> tuple[dict[int, _Place], list[Note]]:
    """Each row's image, from the table's column of files."""
    cells = table[column]
    located = {cell: _locate(folder, cell, path, settings) for cell in cells[needed].dropna().unique()}
    places = {row: place for row, cell in enumerate(cells) if (place := located.get(cell))}
    notes = []
    if lacking := [row for row in range(len(table)) if needed[row] and row not in places]:
        _require_whole_people(path, table, column, places, lacking, settings)
        names = [cells.iloc[row] or f"row {row + 1}" for row in lacking]
        text = f"dropped {counted(len(lacking), 'row')} of people with no image in the folder."
        notes += [Note("no-image", text, "warning", listed(names))]
        notes += [Note("dropped", f"Left out {counted(len(lacking), 'listed sample')} with no image.", "step")]

    def is_loose(cell: str, place: _Place) -> bool:
        typed = match["file"] if place.volume is not None and (match := _SELECTOR.fullmatch(cell)) else cell
        files = hemisphere_files(place.path).values() or [place.path]
        return not any(plain(file.as_posix()).endswith(Path(typed).as_posix()) for file in files)

    if loose := {cell: place.path for cell, place in located.items() if place and is_loose(cell, place)}:
        cell, file = next(iter(loose.items()))
        text = f"{len(loose)} files are not exactly where {path.name} says: for example, '{cell}' was taken to be "
        notes.append(Note("loose-name", f"{text}{folder.name(file)}."))
    return places, notes


def _locate(folder: Folder, cell: str, table: Path, settings: DataSettings) -> _Place | None:
    if whole := folder.locate(cell, table, settings.confine):
        return _Place(whole)
    match = _SELECTOR.fullmatch(cell)
    if match and (file := folder.locate(match["file"], table, settings.confine)):
        return _Place(file, int(match["spm"]) - 1 if match["spm"] else int(match["afni"]))
    return None


def _require_whole_people(
    path: Path,
    table: pd.DataFrame,
    column: str,
    places: dict[int, _Place],
    lacking: list[int],
    settings: DataSettings,
) -> None:
    """A table may list people who have no image. If someone lacks only one of theirs, it is a mistake."""
    people = subject_columns(table)
    person = table[people[0]].map(identity, na_action="ignore") if people else pd.Series(range(len(table)))
    are_people = bool(people) or (settings.group or "").lower() == "none"
    imaged = set(person.iloc[list(places)])
    for row in lacking:
        if not places or not are_people or person.iloc[row] in imaged or settings.kind == "timeseries":
            cell = table[column].iloc[row]
            if cell is None:
                raise InputError(f"{path.name}: row {row + 1} names no file. Fill it in or delete it.")
            raise InputError(
                f"{path.name} names '{cell}', which is not an image in the folder. Correct the table or add the file."
            )


def _implied_files(
    folder: Folder, path: Path, table: pd.DataFrame, needed: Bools, settings: DataSettings
) -> tuple[dict[int, _Place], list[Note]]:
    """Each row's image, where the table names none: the one with the row's subject, or the only 4D image."""
    scans = folder.scans if settings.data.is_dir() else [settings.data]
    scans = [file for file in scans if not settings.sets_aside(file)]
    files = images_by_subject(folder, table[needed], scans, path.name)
    # Tissue maps may be named as anatomy is, and then only their subjects' IDs show that they are the samples.
    if files := files or images_by_subject(
        folder, table[needed], list(filter(is_anatomy, folder.own_images)), path.name
    ):
        row, file = next(iter(files.items()))
        notes = [
            Note("matched", f"Images were matched to {path.name} by subject; row {row + 1} is {folder.name(file)}.")
        ]
        if lacking := [row + 1 for row in range(len(table)) if needed[row] and row not in files]:
            notes.append(
                Note("dropped", f"Dropped {counted(len(lacking), 'row')} with no image.", "step", listed(lacking))
            )
        return {row: _Place(file) for row, file in files.items()}, notes

    lengths = {file: open_image(file).n_volumes for file in scans}
    series = [file for file, length in lengths.items() if length > 1]
    series = [file for file in series if lengths[file] == len(table)] or series
    if len(series) != 1:
        raise InputError(
            f"{path.name} has no 'file' column, so it needs one 4D image, or a map for each row with its subject in "
            f"the name. The folder holds {listed(map(folder.name, series or scans)) or 'neither'}. "
            "Add a 'file' column."
        )
    return dict.fromkeys(range(len(table)), _Place(series[0])), []
