"""Find a folder's tables of features and of phenotypes, and the column of IDs in each."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ...base.errors import Answer, InputError, listed
from ...settings import DataSettings
from ..formats.cells import is_number
from ..formats.tables import TABLE_SUFFIXES, find_column, matching, read_header
from ..spaces import desikan
from .feature_columns import Column, corrected, names_regions
from .folder import Folder, is_within
from .people import ID_NAMES, id_key, split_id, subject_columns
from .table_design import has_target
from .table_images import lists_files
from .vocabulary import freesurfer_ids, recognise

_WIDE = 8  # columns, for a table that names no known region to be taken for features
_OF_QUALITY = re.compile(r"(?<![a-z])q[ac](?![a-z])", re.I)  # SynthSeg's qc.csv names structures too
_MOST_VISITS = 12  # of a person, on average


def feature_files(folder: Folder, settings: DataSettings) -> list[Path]:
    """Those that the user named. Without images: all that name brain regions, or else the wide ones."""
    if settings.features:
        return list(dict.fromkeys(_named_file(name, folder, settings) for name in settings.features))
    if folder.images or (settings.table and lists_files(settings.table)):
        return []
    headers = {path: read_header(path, ID_NAMES) for path in folder.tables}
    if known := [path for path, header in headers.items() if names_regions(header) or freesurfer_ids(header)]:
        return [path for path in known if not _OF_QUALITY.search(path.stem)] or known
    wide = [path for path, header in headers.items() if len(header) >= _WIDE and not lists_files(path)]
    phenotypes = settings.table or next((path for path in headers if has_target(path, settings.target)), None)
    if phenotypes is None and len(wide) == len(folder.sample_tables) > 1:
        phenotypes = min(wide, key=lambda path: len(headers[path]))
    found = [path for path in wide if path != phenotypes] or wide
    shapes = [_name_shapes(headers[path]) for path in found]
    if any(2 * len(shape & shapes[0]) < min(len(shape), len(shapes[0])) or not shape & shapes[0] for shape in shapes):
        names = [folder.name(path) for path in found]
        raise InputError(
            f"None of {listed(names)} names a known brain region. Say which hold brain measures with ⟦features⟧.",
            *(Answer(f"Use {name}", {"features": [name]}) for name in names[:4]),
            Answer("Use all of them", {"features": names}),
        )
    return found


def phenotype_file(folder: Folder, files: list[Path], settings: DataSettings) -> Path:
    """The table that says what each person is. One wide table may hold that too."""
    others = [path for path in folder.tables if path not in files]
    found = [path for path in others if has_target(path, settings.target)]
    found = found or [path for path in files if has_target(path, settings.target)][:1]
    lists = [path for path in others if path in folder.sample_tables and path.suffix.lower() != ".txt"]
    found = found or [path for path in lists if not names_regions(read_header(path))] or files[:1]
    if settings.table is None and len(found) > 1:
        raise InputError(f"There are several tables: {listed(map(folder.name, found))}. Choose one with ⟦table⟧.")
    return settings.table or found[0]


def own_id_column(table: pd.DataFrame, source: str, chosen: str | None, corrections: Sequence[str]) -> str:
    """That of a table of features: the one that the user or FreeSurfer names, a usual name, or a first one of words."""
    header = list(table.columns)
    candidates = [name for name in header if corrected(Column(source, name, "other"), corrections).role == "id"]
    candidates += [*freesurfer_ids(header), *matching(table, [chosen or ""]), *subject_columns(table)]
    first = table[header[0]].dropna().unique()
    if not all(map(is_number, first)) and len(first) > max(2, len(table) / _MOST_VISITS):  # or it is a site or class
        candidates.append(header[0])
    candidates = [name for name in candidates if table[name].notna().any()]
    if not candidates:
        raise InputError(
            f"{source} has no column of IDs, and rows are never matched by their order. Add one, or name it with ⟦id⟧."
        )
    return str(candidates[0])


def matching_id_column(table: pd.DataFrame, source: str, ids: pd.Series, chosen: str | None) -> str:
    """The phenotypes' column that holds the features' `ids`. If those are numbers, a score may hold a few by chance."""
    if chosen:
        return find_column(table, chosen, (), "id", source)

    def person_keys(cells: pd.Series) -> pd.Series:
        return cells.map({cell: id_key(split_id(cell).person) for cell in cells.dropna().unique()})

    wanted = set(person_keys(ids).dropna())
    for names in (matching(table, [str(ids.name)]), subject_columns(table), list(table.columns)):
        keys = {name: person_keys(table[name]) for name in names}
        found = {name: len(wanted.intersection(persons)) for name, persons in keys.items()}
        least = max(max(found.values(), default=0) / 2, min(len(table), len(wanted)) / 10)
        holding = [name for name in names if found[name] >= least]
        if not all(keys[name].equals(keys[holding[0]]) for name in holding):
            raise InputError(
                f"Several columns of {source} could hold the features' IDs: {listed(holding)}. Choose one with ⟦id⟧.",
                *(Answer(f"Use {name}", {"id": name}) for name in holding[:4]),
            )
        if holding:
            return str(max(holding, key=lambda name: table[name].nunique()))  # one of them may name the visit too
    return str([*subject_columns(table), *table.columns][0])  # joining then says that they have nobody in common


def _name_shapes(header: list[str]) -> set[str]:
    """The names less their sides, measures and numbers, which files of one parcellation share."""
    stems = (desikan.side_and_stem(recognise(name).region)[1] for name in header[1:])
    return {re.sub(r"\d+", "#", stem) for stem in stems}


def _named_file(name: str, folder: Folder, settings: DataSettings) -> Path:
    path = folder.root / name
    if not (path.is_file() or path.is_symlink()) or not is_within(path, settings.confine):
        tables = listed(map(folder.name, folder.tables)) or "no table"
        raise InputError(f"⟦features⟧ names {name}, which is not in {folder.root.name}. That holds {tables}.")
    if path.suffix.lower() not in (*TABLE_SUFFIXES, ".stats", ".dat", ".table", ""):
        raise InputError(f"⟦features⟧ names {name}, which is no table. Give CSV, TSV or xlsx.")
    return path
