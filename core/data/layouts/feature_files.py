"""Find a folder's tables of features and of phenotypes, and the column of IDs in each."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ...base.errors import Answer, InputError, listed
from ...settings import DataSettings
from ..formats.cells import is_number
from ..formats.tables import TABLE_SUFFIXES, columns_named, find_column, read_header
from ..spaces import desikan
from .feature_columns import Column, apply_corrections, names_regions
from .folder import Folder, is_within
from .people import ID_NAMES, id_key, split_id, subject_columns
from .table_design import has_target
from .table_images import lists_files
from .vocabulary import freesurfer_ids, recognise

_MIN_COLUMNS = 8  # for a table that names no known region to be taken for features
_QUALITY_CONTROL = re.compile(r"(?<![a-z])q[ac](?![a-z])", re.I)  # SynthSeg's qc.csv names structures too
_MAX_VISITS = 12  # of a person, on average


def feature_files(folder: Folder, settings: DataSettings) -> list[Path]:
    """Find the tables of features.

    They are those that the user named. Failing that, and only without images, they are all tables that name brain
    regions, or else the wide ones.
    """
    if settings.features:
        return list(dict.fromkeys(_find_named_table(name, folder, settings.confine) for name in settings.features))
    if folder.images or (settings.table and lists_files(settings.table)):
        return []
    headers = {path: read_header(path, ID_NAMES) for path in folder.tables}
    recognised = [path for path, header in headers.items() if names_regions(header) or freesurfer_ids(header)]
    if recognised:
        return [path for path in recognised if not _QUALITY_CONTROL.search(path.stem)] or recognised

    least_columns = 2 if settings.feature_columns else _MIN_COLUMNS
    wide = [path for path, header in headers.items() if len(header) >= least_columns and not lists_files(path)]
    phenotypes = settings.table or next((path for path in headers if has_target(path, settings.target)), None)
    if phenotypes is None and len(wide) > 1 and len(wide) == len(folder.sample_tables):
        phenotypes = min(wide, key=lambda path: len(headers[path]))
    candidates = [path for path in wide if path != phenotypes] or wide
    if not _share_parcellation([headers[path] for path in candidates]):
        names = [folder.name(path) for path in candidates]
        raise InputError(
            f"None of {listed(names)} names a known brain region. Say which hold brain measures with ⟦features⟧.",
            *(Answer(f"Use {name}", {"features": [name]}) for name in names[:4]),
            Answer("Use all of them", {"features": names}),
        )
    return candidates


def phenotype_file(folder: Folder, feature_tables: list[Path], chosen: Path | None, target: str | None) -> Path:
    """Find the table that says what each person is, unless the user has `chosen` it. It may hold features too."""
    candidates = _phenotype_candidates(folder, feature_tables, target)
    if chosen is None and len(candidates) > 1:
        raise InputError(f"There are several tables: {listed(map(folder.name, candidates))}. Choose one with ⟦table⟧.")
    return chosen or candidates[0]


def _phenotype_candidates(folder: Folder, feature_tables: list[Path], target: str | None) -> list[Path]:
    """Prefer other tables with the target, then a table of features with it, then any spreadsheet of no regions."""
    others = [path for path in folder.tables if path not in feature_tables]
    if with_target := [path for path in others if has_target(path, target)]:
        return with_target
    if with_target := [path for path in feature_tables if has_target(path, target)]:
        return with_target[:1]
    spreadsheets = [path for path in others if path in folder.sample_tables and path.suffix.lower() != ".txt"]
    return [path for path in spreadsheets if not names_regions(read_header(path))] or feature_tables[:1]


def features_id_column(table: pd.DataFrame, source: str, chosen: str | None, corrections: Sequence[str]) -> str:
    """Find the column of IDs in a table of features.

    It is the one that the user or FreeSurfer names, or one with a usual name, or else a first column of words.
    """
    header = list(table.columns)
    candidates = [name for name in header if apply_corrections(Column(source, name, "other"), corrections).role == "id"]
    candidates += [*freesurfer_ids(header), *columns_named(table, [chosen or ""]), *subject_columns(table)]
    first_values = table[header[0]].dropna().unique()
    has_many_values = len(first_values) > max(2, len(table) / _MAX_VISITS)  # with fewer, it is a site or a class
    if has_many_values and not all(map(is_number, first_values)):
        candidates.append(header[0])
    candidates = [name for name in candidates if table[name].notna().any()]
    if not candidates:
        raise InputError(
            f"{source} has no column of IDs, and rows are never matched by their order. Add one, or name it with ⟦id⟧."
        )
    return str(candidates[0])


def phenotypes_id_column(table: pd.DataFrame, source: str, feature_ids: pd.Series, chosen: str | None) -> str:
    """Find the phenotypes' column that holds the features' IDs.

    The column of the same name is tried first, then those with a usual name for IDs, then all.
    """
    if chosen:
        return find_column(table, chosen, (), "id", source)
    wanted = set(_person_keys(feature_ids).dropna())
    for names in (columns_named(table, [str(feature_ids.name)]), subject_columns(table), list(table.columns)):
        persons = {name: _person_keys(table[name]) for name in names}
        n_matches = {name: len(wanted.intersection(persons[name])) for name in names}
        # If the IDs are numbers, a column of scores may hold a few of them by chance.
        half_of_best = max(n_matches.values(), default=0) / 2
        tenth_of_possible = min(len(table), len(wanted)) / 10
        candidates = [name for name in names if n_matches[name] >= max(half_of_best, tenth_of_possible)]
        if not all(persons[name].equals(persons[candidates[0]]) for name in candidates):
            raise InputError(
                f"Several columns of {source} could hold the features' IDs: {listed(candidates)}. Choose one with "
                "⟦id⟧.",
                *(Answer(f"Use {name}", {"id": name}) for name in candidates[:4]),
            )
        if candidates:
            return str(max(candidates, key=lambda name: table[name].nunique()))  # one of them may name the visit too
    return str([*subject_columns(table), *table.columns][0])  # joining then says that they have nobody in common


def _person_keys(ids: pd.Series) -> pd.Series:
    """Reduce each ID to the key of its person."""
    return ids.map({cell: id_key(split_id(cell).person) for cell in ids.dropna().unique()})


def _share_parcellation(headers: list[list[str]]) -> bool:
    """Return whether each header shares with the first at least half of the name patterns of the one with fewer."""
    all_patterns = [_name_patterns(header) for header in headers]
    for patterns in all_patterns:
        n_shared = len(patterns & all_patterns[0])
        if n_shared == 0 or 2 * n_shared < min(len(patterns), len(all_patterns[0])):
            return False
    return True


def _name_patterns(header: list[str]) -> set[str]:
    """Strip the columns' names of their sides, measures and numbers. Files of one parcellation share what is left."""
    stems = (desikan.side_and_stem(recognise(name).region)[1] for name in header[1:])
    return {re.sub(r"\d+", "#", stem) for stem in stems}


def _find_named_table(name: str, folder: Folder, confine: Path | None) -> Path:
    """Find a table of features that the user named. Refuse a file that is missing, out of bounds or no table."""
    path = folder.root / name
    if not (path.is_file() or path.is_symlink()) or not is_within(path, confine):
        tables = listed(map(folder.name, folder.tables)) or "no table"
        raise InputError(f"⟦features⟧ names {name}, which is not in {folder.root.name}. That holds {tables}.")
    if path.suffix.lower() not in (*TABLE_SUFFIXES, ".stats", ".dat", ".table", ""):
        raise InputError(f"⟦features⟧ names {name}, which is no table. Give CSV, TSV or xlsx.")
    return path
