"""Which image, and which of its volumes, each row of a sample table stands for."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ...base.arrays import Bools
from ...base.errors import Answer, InputError, counted, listed
from ...base.notes import Note
from ...settings import DataSettings
from ..formats.cells import clean_text, name_key, value_key
from ..formats.hemispheres import hemisphere_files
from ..formats.images import Image, open_image
from ..formats.tables import columns_named, read_header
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
    """The volumes that a sample table lists, image by image."""

    images: list[Image]  # each with the volumes that the table lists
    rows: list[int]  # the table's row for each of those volumes
    names: list[str]  # each volume's name in results
    notes: list[Note]


@dataclass(frozen=True)
class _Location:
    """Where one row's volume is."""

    path: Path
    volume: int | None = None  # from 0; None is the next one of the file


def lists_files(path: Path) -> bool:
    """Return whether the table at `path` has a column of image files."""
    return any(name_key(name) in FILE_NAMES for name in read_header(path, FILE_NAMES))


def file_column(table: pd.DataFrame, source: str) -> str | None:
    """Find the column of image files, if there is one. `file` outranks `image`, which may name a stimulus."""
    for name in FILE_NAMES:
        candidates = [name] if name in table else columns_named(table, [name])
        if len(candidates) > 1:
            raise InputError(
                f"{source} has several columns that could name the images: {listed(candidates)}. Keep one."
            )
        if candidates:
            return candidates[0]
    return None


def find_images(
    folder: Folder, table_path: Path, table: pd.DataFrame, needed: Bools, settings: DataSettings
) -> TableImages:
    """Find the image and volume of the table's rows. A file is looked for only if one of its rows is `needed`."""
    source = table_path.name
    column = file_column(table, source) if settings.data.is_dir() else None
    if column:
        locations, notes = _locate_named_files(folder, table_path, table, column, needed, settings)
    else:
        locations, notes = _locate_implied_files(folder, source, table, needed, settings)

    rows_of_file: dict[Path, list[int]] = {}
    for row, location in locations.items():
        rows_of_file.setdefault(location.path, []).append(row)
    images, rows, names, repeats = [], [], [], []
    for file, file_rows in rows_of_file.items():
        image = open_image(file, settings.orientation)
        file_name = folder.name(file)
        volumes = _volumes_of(image, file_name, [locations[row].volume for row in file_rows], source)
        row_of_volume: dict[int, int] = {}
        for row, volume in zip(file_rows, volumes, strict=True):
            first_row = row_of_volume.setdefault(volume, row)
            if first_row != row and not _is_other_hemisphere(table, first_row, row, image):
                volume_name = name_volume(image, file_name, volume)
                repeats.append(_name_repeated_sample(table, first_row, row, volume_name, source))
        listed_volumes = sorted(row_of_volume)
        images.append(image.select_volumes(listed_volumes))
        rows += [row_of_volume[volume] for volume in listed_volumes]
        names += [name_volume(image, file_name, volume) for volume in listed_volumes]

    if repeats:
        notes.append(Note("listed-twice", f"{source} lists {listed(repeats)} twice. Each was used once.", "warning"))
    notes += _assumed_order_notes(folder, source, images, locations)
    return TableImages(images, rows, names, notes)


def _assumed_order_notes(
    folder: Folder, source: str, images: list[Image], locations: dict[int, _Location]
) -> list[Note]:
    """Name the 4D images whose rows do not say which volume they are."""
    unnumbered = {location.path for location in locations.values() if location.volume is None}
    names = [folder.name(image.path) for image in images if image.n_volumes > 1 and image.path in unnumbered]
    if not names:
        return []
    text = f"The rows of {source} were taken to be in the order of the volumes of {listed(names, 4)}."
    return [Note("row-order", text)]


def _volumes_of(image: Image, name: str, asked: list[int | None], source: str) -> list[int]:
    """Return the volume, from 0, of each of one file's rows. `asked` has None for a row that names no volume."""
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
            + (" If each file is one person's resting scan, say ⟦connectivity correlation⟧." if len(asked) == 1 else "")
        )
    return list(range(image.n_volumes))


def name_volume(image: Image, file: str, volume: int) -> str:
    return file if image.n_volumes == 1 else f"{file},{volume + 1}"


def _is_other_hemisphere(table: pd.DataFrame, first: int, second: int, image: Image) -> bool:
    """Return whether two rows list the two hemispheres of one sample, and agree in all else."""
    differing = [column for column in table.columns if table[column].iloc[first] != table[column].iloc[second]]
    return bool(image.surface and differing) and set(differing) <= set(
        columns_named(table, [*FILE_NAMES, *_SIDE_NAMES])
    )


def _name_repeated_sample(table: pd.DataFrame, first: int, second: int, volume_name: str, source: str) -> str:
    """Name the sample that two rows list, with its subject if they give one. Refuse the rows if they differ."""
    first_cells = table.iloc[first].map(value_key, na_action="ignore").fillna("")
    second_cells = table.iloc[second].map(value_key, na_action="ignore").fillna("")
    differing = [column for column in table.columns if first_cells[column] != second_cells[column]]
    id_columns = [column for column in subject_columns(table) if column not in differing and first_cells[column] != ""]
    sample = f"{table[id_columns[0]].iloc[first]} ({volume_name})" if id_columns else volume_name
    if differing:
        raise InputError(
            f"{source} lists {sample} twice, in rows {first + 1} and {second + 1}, which differ in "
            f"{listed(differing)}. Correct or delete one, or choose between them with ⟦keep⟧."
        )
    return sample


def _locate_named_files(
    folder: Folder, table_path: Path, table: pd.DataFrame, column: str, needed: Bools, settings: DataSettings
) -> tuple[dict[int, _Location], list[Note]]:
    """Locate each row's image by the table's column of files."""
    source = table_path.name
    cells = table[column]
    location_of_cell = {}
    for cell in cells[needed].dropna().unique():
        if location := _locate(folder, cell, table_path, settings.confine):
            location_of_cell[cell] = location
    locations = {row: location_of_cell[cell] for row, cell in enumerate(cells) if cell in location_of_cell}

    notes = []
    lacking = [row for row in range(len(table)) if needed[row] and row not in locations]
    if lacking:
        faulty = _rows_that_need_images(table, lacking, list(locations), settings.group, settings.kind)
        if faulty:
            raise _no_image_error(source, cells.reset_index(drop=True).iloc[faulty])
        names = [cells.iloc[row] or f"row {row + 1}" for row in lacking]
        text = f"dropped {counted(len(lacking), 'row')} of people with no image in the folder."
        notes.append(Note("no-image", text, "warning", listed(names)))
        notes.append(Note("dropped", f"Left out {counted(len(lacking), 'listed sample')} with no image.", "step"))

    inexact = [cell for cell, location in location_of_cell.items() if not _is_named_exactly(cell, location)]
    if inexact:
        example = f"'{inexact[0]}' was taken to be {folder.name(location_of_cell[inexact[0]].path)}"
        text = f"{len(inexact)} files are not exactly where {source} says: for example, {example}."
        notes.append(Note("loose-name", text))
    return locations, notes


def _is_named_exactly(cell: str, location: _Location) -> bool:
    """Return whether the path of the file, or of its other hemisphere, ends with the name as the cell spells it."""
    match = _SELECTOR.fullmatch(cell)
    typed = match["file"] if match and location.volume is not None else cell
    files = hemisphere_files(location.path).values() or [location.path]
    return any(clean_text(file.as_posix()).endswith(Path(typed).as_posix()) for file in files)


def _locate(folder: Folder, cell: str, table_path: Path, confine: Path | None) -> _Location | None:
    """Locate the file that a cell names, or else the file and volume that it names in SPM's or AFNI's way."""
    if file := folder.locate(cell, table_path, confine):
        return _Location(file)
    match = _SELECTOR.fullmatch(cell)
    if not match:
        return None
    volume = int(match["spm"]) - 1 if match["spm"] else int(match["afni"])
    file = folder.locate(match["file"], table_path, confine)
    return _Location(file, volume) if file else None


def _rows_that_need_images(
    table: pd.DataFrame, lacking: list[int], located: list[int], group: str | None, kind: str | None
) -> list[int]:
    """Select the rows among those `lacking` an image that cannot just be dropped.

    A table of maps may list people who have no image. If someone lacks only one of theirs, it is a mistake.
    """
    if not located or kind == "timeseries":
        return lacking
    id_columns = subject_columns(table)
    if not id_columns:
        each_row_is_a_person = (group or "").lower() == "none"
        return [] if each_row_is_a_person else lacking
    persons = table[id_columns[0]].map(value_key, na_action="ignore")
    persons_with_images = set(persons.iloc[located])
    return [row for row in lacking if persons.iloc[row] in persons_with_images]


def _no_image_error(source: str, cells: pd.Series) -> InputError:
    """Refuse rows with no image. `cells` are theirs in the column of files, by their positions."""
    if cells.isna().any():
        return InputError(f"{source}: row {cells.isna().idxmax() + 1} names no file. Fill it in or delete it.")
    names = cells.unique().tolist()
    others = f" Nor are {len(names) - 1} more." if len(names) > 2 else f" Nor is '{names[1]}'." if names[1:] else ""
    return InputError(
        f"{source} names '{names[0]}', which is not an image in the folder.{others} Correct the table, add what is "
        "missing, or leave those rows out with ⟦drop⟧.",
        Answer(f"Leave out {counted(len(cells), 'row')}", {"drop": [f"{cells.name}={name}" for name in names]}),
    )


def _locate_implied_files(
    folder: Folder, source: str, table: pd.DataFrame, needed: Bools, settings: DataSettings
) -> tuple[dict[int, _Location], list[Note]]:
    """Locate each row's image where the table names none: the one with the row's subject, or the only 4D image."""
    scans = folder.scans if settings.data.is_dir() else [settings.data]
    scans = [file for file in scans if not settings.sets_aside(file)]
    file_of_row = images_by_subject(folder, table[needed], scans, source)
    if not file_of_row:
        # Tissue maps may be named as anatomy is, and then only their subjects' IDs show that they are the samples.
        anatomy = list(filter(is_anatomy, folder.images_without_feat))
        file_of_row = images_by_subject(folder, table[needed], anatomy, source)
    if not file_of_row:
        series = _find_only_4d_image(folder, scans, len(table), source)
        return dict.fromkeys(range(len(table)), _Location(series)), []

    first_row, first_file = next(iter(file_of_row.items()))
    text = f"Images were matched to {source} by subject; row {first_row + 1} is {folder.name(first_file)}."
    notes = [Note("matched", text)]
    lacking = [row + 1 for row in range(len(table)) if needed[row] and row not in file_of_row]
    if lacking:
        notes.append(Note("dropped", f"Dropped {counted(len(lacking), 'row')} with no image.", "step", listed(lacking)))
    return {row: _Location(file) for row, file in file_of_row.items()}, notes


def _find_only_4d_image(folder: Folder, scans: list[Path], n_rows: int, source: str) -> Path:
    """Find the one 4D image with a volume for each row, or else the one 4D image of any length."""
    n_volumes = {file: open_image(file).n_volumes for file in scans}
    series = [file for file in n_volumes if n_volumes[file] > 1]
    series = [file for file in series if n_volumes[file] == n_rows] or series
    if len(series) != 1:
        raise InputError(
            f"{source} has no 'file' column, so it needs one 4D image, or a map for each row with its subject in "
            f"the name. The folder holds {listed(map(folder.name, series or scans)) or 'neither'}. "
            "Add a 'file' column."
        )
    return series[0]
