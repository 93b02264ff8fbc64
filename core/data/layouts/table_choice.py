"""Choose the sample table among a folder's tables, when the user has named none."""

from pathlib import Path

from ...base.errors import InputError, NoTableError, listed
from ...settings import DataSettings
from ..formats.images import stem
from ..formats.tables import read_text
from .design import MIN_SCANS
from .folder import Folder
from .subject_folders import several_subjects_error, subject_folders
from .table_design import has_target, read_sample_table

_MAX_LINES_OF_NOTES = 10  # a longer file that cannot be read is more likely a table with a fault, which is then named


def choose_sample_table(folder: Folder, settings: DataSettings) -> Path:
    """Return the one table that can say what each image is. Refuse if there is none, and ask if there are several."""
    tables = _without_atlas_labels(folder.sample_tables, settings.atlas, settings.atlas_labels)
    # Beside a table that says what is predicted, the others are something else. Any other .txt file may be notes.
    spreadsheets = [path for path in tables if path.suffix.lower() != ".txt" or _looks_like_table(path)]
    tables = [path for path in tables if has_target(path, settings.target)] or spreadsheets
    if not tables:
        raise NoTableError(
            "There is no table or events file to say what each image is. Add a table with the columns file, "
            "condition and subject, or build one from the file names: on the data set's page, or with "
            "'regionlens table'."
        )
    if len(tables) == 1:
        return tables[0]

    if not settings.subject:
        subjects = subject_folders(folder.root, any_name=True)
        all_in_subject_folders = all(set(path.parents) & set(subjects.values()) for path in tables)
        if len(subjects) > 1 and all_in_subject_folders:
            raise several_subjects_error(list(subjects), "each with a table of its own")
    raise InputError(f"There are several tables: {listed(map(folder.name, tables))}. Choose one with ⟦table⟧.")


def _without_atlas_labels(tables: list[Path], atlas: str | None, atlas_labels: Path | None) -> list[Path]:
    """Leave out the tables of region names: the one that the user gave, and any that is named after the atlas."""
    atlas_path = Path(atlas or "none")
    tables = [path for path in tables if (path.parent, stem(path)) != (atlas_path.parent, stem(atlas_path))]
    if tables == [atlas_labels]:
        raise InputError(
            f"{tables[0].name} is the only table, and it was given as ⟦atlas_labels⟧. If it lists the samples, leave "
            "that out; otherwise add a table that does."
        )
    return [path for path in tables if path != atlas_labels]


def _looks_like_table(path: Path) -> bool:
    """Return whether a text file has the rows and columns of a table, and is not someone's notes."""
    try:
        table = read_sample_table(path)
    except InputError:
        return len(read_text(path).splitlines()) > _MAX_LINES_OF_NOTES
    return table.shape[1] > 1 and len(table) >= MIN_SCANS
