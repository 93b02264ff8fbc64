"""Which of a folder's files may be connectomes, and which tables may describe their people and regions."""

import re
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path

from ...base.errors import InputError
from ...settings import DataSettings
from ..formats.arrays import array_suffix, read_block
from ..formats.cells import name_key
from ..formats.events import TARGET_NAMES
from ..formats.images import open_image
from ..formats.tables import TABLE_SUFFIXES, read_text
from .bids import is_bids, resting_runs
from .folder import Folder
from .pairing import RunFiles
from .people import ID_NAMES
from .subject_folders import subject_in_path
from .table_images import FILE_NAMES

NAMED_AS_SERIES = re.compile(r"time_?(series|courses?)|ptseries|netts|signals|(?<![a-z])(ts|rois)(?![a-z])|\.1d$", re.I)
NAMED_AS_MATRIX = re.compile(r"relmat|pconn|conmat|matri(x|ces)|connect(ome|ivity)", re.I)
_MADE_BY_A_PIPELINE = re.compile(r"_relmat\.tsv$|_stat-mean_timeseries\.tsv$|\.(ptseries|pconn)\.nii$")
_SOMETHING_ELSE = re.compile(
    r"^rp_|^spm\.mat$|(?<![a-z])(confounds|regressors|motion|outliers|design|coverage|qc|events|scans|sessions|xfm|mixing|"
    r"reho|alff|morph|dseg|readme|participants)(?![a-z])",
    re.I,
)
_ENTITY = re.compile(r"(?:^|_)(sub|ses|task|acq|dir|run)-([^_.]+)")
MIN_FILES = 4
_MAX_TABLES_TRIED = 8
_HEAD_BYTES = 4096


def candidates(folder: Folder, settings: DataSettings) -> tuple[list[Path], dict[Path, RunFiles]]:
    """List the files that may be series or matrices; or else, if connectivity is asked for, the scans."""
    pattern, _ = pattern_and_variable(settings)

    wanted = _matching(folder, pattern)
    arrays = [
        path
        for path in folder.files
        if array_suffix(path) and path in wanted and path not in (settings.table, settings.atlas_labels)
        if pattern or not _SOMETHING_ELSE.search(path.name)
    ]
    scans = [path for path in folder.scans if not array_suffix(path) and not settings.sets_aside(path)]
    scans = [path for path in scans if path in wanted]
    are_few = len(scans) < min(MIN_FILES, 1 + len(arrays) // 2)  # and so may be an atlas or a template
    if are_few and (settings.connectivity or all(open_image(path).n_volumes == 1 for path in scans)):
        return arrays, {}
    if settings.connectivity or pattern:
        named = [path for path in arrays if NAMED_AS_SERIES.search(path.name) or NAMED_AS_MATRIX.search(path.name)]
        if named or settings.connectivity == "as-given":
            return named or arrays, {}
        runs = resting_runs(folder, settings) if is_bids(folder) else [RunFiles(path.name, path) for path in scans]
        return [], {run.image: run for run in runs if run.image in wanted}
    return [path for path in arrays if _MADE_BY_A_PIPELINE.search(path.name)], {}


def _matching(folder: Folder, pattern: str | None) -> set[Path]:
    """Find the files whose names match a pattern, or if none does those whose paths end so."""
    key = (pattern or "*").casefold()
    by_name = {path for path in folder.files if fnmatchcase(path.name.casefold(), key)}
    return by_name or {path for path in folder.files if fnmatchcase(f"/{folder.name(path).casefold()}", f"*/{key}")}


def motion_files(path: Path, siblings: list[Path]) -> list[Path]:
    """Find XCP-D's or fMRIPrep's tables of motion for a BIDS file: one, or that of each run that it joins."""
    entities = dict(_ENTITY.findall(path.name))
    tables = [each for each in siblings if each.name.endswith(("_motion.tsv", "confounds_timeseries.tsv"))]
    return [
        table
        for table in tables
        if "sub" in entities and all(entities.get(key, value) == value for key, value in _ENTITY.findall(table.name))
    ]


def may_be_connectomes(arrays: list[Path], folder: Folder, settings: DataSettings) -> bool:
    """Tell whether the files are worth pairing with a table: some are no tables, or many have numbers for IDs."""
    numbered = [path for path in arrays if re.search(r"\d", folder.name(path))]
    are_no_tables = any(path.suffix.lower() not in TABLE_SUFFIXES for path in arrays)
    return not settings.features and (are_no_tables or len(numbered) >= MIN_FILES)


def people_tables(folder: Folder, chosen: Path | None = None, names: tuple[str, ...] = ()) -> list[Path]:
    """List the few tables that may describe the people, among what may be a thousand series with the same suffix."""
    if chosen:
        return [chosen]
    headings = {*map(name_key, (*ID_NAMES, *FILE_NAMES, *TARGET_NAMES, *names))}
    tables = [path for path in folder.sample_tables if not subject_in_path(folder.name(path))]
    alike = Counter(_name_pattern(path) for path in tables)
    tables.sort(key=lambda path: (alike[_name_pattern(path)], len(path.parts)))
    tables = tables[: 4 * _MAX_TABLES_TRIED]
    headed = [path for path in tables if path.suffix.lower() == ".xlsx" or headings & _first_words(path)]
    return (headed or [path for path in tables if alike[_name_pattern(path)] < MIN_FILES])[:_MAX_TABLES_TRIED]


def name_tables(folder: Folder, used: set[Path | None]) -> list[Path]:
    """List the tables that may name the regions: those that are not `used`, and not one of a set."""
    others = [path for path in folder.files if path not in used and path.suffix.lower() in (*TABLE_SUFFIXES, ".xml")]
    alike = Counter(map(_name_pattern, others))
    return [path for path in others if alike[_name_pattern(path)] < MIN_FILES]


def holds_only_numbers(path: Path, settings: DataSettings) -> bool:
    """Tell whether a file is a block of numbers, and no table with IDs or names."""
    if path.suffix.lower() not in TABLE_SUFFIXES:
        return path.suffix.lower() != ".mat" or bool(settings.connectivity) or _can_read(path)
    return _can_read(path) and not _first_words(path) & {*ID_NAMES}


def _can_read(path: Path) -> bool:
    try:
        block = read_block(path)
    except InputError as error:
        return bool(error.answers)
    return block.rows is None or len(block.rows) == block.values.shape[1]


def pattern_and_variable(settings: DataSettings) -> tuple[str | None, str | None]:
    """Split the setting `files`, in which a MATLAB variable may follow a colon."""
    pattern, _, variable = (settings.files or "").replace("\\", "/").partition(":")
    return pattern or None, variable or None


def _name_pattern(path: Path) -> str:
    return re.sub(r"\d+", "#", path.name)


def _first_words(path: Path) -> set[str]:
    """List the words at the start of a text file, as headings are compared."""
    try:
        head = read_text(path, _HEAD_BYTES)
    except InputError:
        return set()
    return set(map(name_key, [*re.split(r'[\t;,|"\r\n]+', head), *head.split()]))
