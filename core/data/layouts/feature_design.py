"""Describe a cohort's tables of features, with its phenotypes and any images that those name."""

import re
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from ...base.arrays import Bools
from ...base.errors import Answer, InputError, counted, listed
from ...base.limits import MAX_REGIONS
from ...base.messages import option
from ...base.notes import Note
from ...settings import DataSettings
from ..coverage import Gaps, fill_with_means
from ..formats.cells import key
from ..formats.events import TARGET_NAMES
from ..formats.tables import matching, read_header, read_table
from ..spaces.desikan import is_below_cortex
from .design import Design, TableFeatures
from .feature_columns import ALL_UNKNOWN, Column, column_roles
from .feature_files import feature_files, matching_id_column, own_id_column, phenotype_file
from .feature_tables import Cohort, Sheet, join_sheets
from .folder import Folder
from .modalities import design_by_modality
from .people import ID_NAMES, SUBJECT_NAMES
from .row_filters import rules_of
from .table_design import GROUP_NAMES, read_sample_table
from .table_images import TableImages, file_column, find_images
from .vocabulary import recognise

Table = tuple[str, pd.DataFrame]  # its name in messages, and its cells

_SIDE_WORD = re.compile(r"(?<![^\W_])([lr]h|left|right)(?![^\W_])")


def feature_design(folder: Folder, settings: DataSettings, phenotypes: Table | None = None) -> Design | None:
    """None if the folder has no tables of features. `phenotypes` from memory stand in for the folder's."""
    if not (files := feature_files(folder, settings)):
        return None
    expected = [*ID_NAMES, *filter(None, [settings.id])]
    for path in files:
        _check_width(path.name, read_header(path, expected))
    tables = {folder.name(path): read_table(path, expected) for path in files}
    if phenotypes is None:
        path = phenotype_file(folder, files, settings)
        name = folder.name(path) if path in files else path.name
        phenotypes = name, tables[name] if path in files else read_sample_table(path, settings.target, settings.group)
        files = [path, *files]
    return replace(design_of_features(tables, phenotypes, folder, settings), sources=list(dict.fromkeys(files)))


def design_of_features(
    tables: dict[str, pd.DataFrame], phenotypes: Table, folder: Folder, settings: DataSettings
) -> Design:
    """`tables` are those of features, by name. The phenotypes may be one of them."""
    if settings.kind == "timeseries":
        raise InputError("⟦features⟧ have a row for each person, so they cannot be a ⟦kind timeseries⟧.")
    columns = _columns(tables, settings)
    cohort = _cohort(tables, columns, phenotypes, settings)
    table, source, id_column = cohort.cells, cohort.sheets[0].name, cohort.sheets[0].id_column
    person_column = next(iter(matching(table, SUBJECT_NAMES)), id_column)
    if settings.group is None and (person_column != id_column or not matching(table, ["run"])):
        settings = settings.but(group=person_column)

    has_features = cohort.values.notna().any(axis=1).to_numpy()
    if folder.images and file_column(table, source):
        find = partial(find_images, folder, folder.root / source, settings=settings)
    else:
        find, settings = partial(_rows_as_samples, cohort), settings.but(kind="maps")
    design = design_by_modality(table, source, find, settings, has_features, person_column)

    every_column = [column for own in columns.values() for column in own]
    notes = [*_role_notes(every_column), *cohort.notes]
    if not has_features.all():
        notes.append(Note("dropped", f"Dropped {counted((~has_features).sum(), 'row')} with no features.", "step"))
    return _with_features(replace(design, notes=notes + design.notes), cohort, every_column, settings)


def _check_width(name: str, header: list[str]) -> None:
    if len(header) > MAX_REGIONS and (count := len({recognise(column).region for column in header})) > MAX_REGIONS + 50:
        raise InputError(
            f"{name} has {count:,} columns, and the limit is {MAX_REGIONS:,} regions. Keep fewer; or in Python, give "
            "them as an array with an atlas that groups them."
        )


def _columns(tables: dict[str, pd.DataFrame], settings: DataSettings) -> dict[str, list[Column]]:
    """The role of every column in every table. Asks once, about all unknown ones, if a table then has no feature."""
    corrections, present = settings.feature_columns, {key(name) for table in tables.values() for name in table}
    if absent := [entry for entry in corrections if "*" not in entry and key(entry.rpartition("=")[0]) not in present]:
        raise InputError(f"⟦feature_columns⟧ has '{absent[0]}', but no table of features has such a column.")
    uses = [settings.target, settings.group, *settings.confounds, *settings.score_by, *TARGET_NAMES, *GROUP_NAMES]
    taken = {key(name or "") for name in (*uses, *(rule.column for rule in rules_of(settings)))}
    columns = {
        name: column_roles(table, name, own_id_column(table, name, settings.id, corrections), taken, corrections)
        for name, table in tables.items()
    }
    barren = [own for own in columns.values() if not any(column.role == "region" for column in own)]
    is_needed = bool(settings.features) or len(barren) == len(columns)
    if is_needed and (unknown := [column for own in barren for column in own if column.is_unknown]):
        raise InputError(
            f"Nothing says which columns of {unknown[0].file} are brain measures: "
            f"{listed((column.name for column in unknown), 30)}. A score or a year of birth among them would be "
            f"reported as a region. Name them with {option('feature_columns', f'{unknown[-1].name}=region')}, where * "
            f"stands for any text; if all of them are, use {option('feature_columns', ALL_UNKNOWN)}.",
            Answer("They are all brain measures", {"feature_columns": [ALL_UNKNOWN]}),
        )
    if len(barren) == len(columns):
        raise InputError(f"{listed(tables)} has no column of numbers to use. Check ⟦feature_columns⟧.")
    return _with_measures(columns, tables)


def _with_measures(columns: dict[str, list[Column]], tables: dict[str, pd.DataFrame]) -> dict[str, list[Column]]:
    """Name the measures that nothing states: aseg's are volumes, and files of the same people stand for one each."""
    ids = [tables[own.file][own.name] for file in columns.values() for own in file if own.role == "id"]
    share_people = pd.concat([cells.drop_duplicates() for cells in ids]).duplicated().any()
    unstated = {file: [own for own in columns[file] if own.role == "region" and not own.measure] for file in columns}
    counts = Counter(column.region for lacking in unstated.values() for column in lacking)
    completed = {}
    for file, lacking in unstated.items():
        measure = _SIDE_WORD.sub("", key(Path(file).stem)).strip("_.-") if share_people else ""
        if all(is_below_cortex(own.region) and not (share_people and counts[own.region] > 1) for own in lacking):
            measure = "volume"
        completed[file] = [replace(own, measure=measure or "value") if own in lacking else own for own in columns[file]]
    return completed


def _cohort(
    tables: dict[str, pd.DataFrame], columns: dict[str, list[Column]], phenotypes: Table, settings: DataSettings
) -> Cohort:
    source, table = phenotypes
    read = {name: Sheet.of(tables[name], columns[name], settings.missing) for name in tables}
    if source not in tables:
        ids = pd.concat([sheet.cells[sheet.id_column] for sheet, _ in read.values()])
        id_column = matching_id_column(table, source, ids, settings.id)
        read[source] = Sheet.of(table, [Column(source, id_column, "id")], settings.missing)
    sheets = [read[source][0], *(sheet for name, (sheet, _) in read.items() if name != source and sheet.features)]
    cohort = join_sheets(sheets)
    return replace(cohort, notes=[*(note for _, notes in read.values() for note in notes), *cohort.notes])


def _rows_as_samples(cohort: Cohort, table: pd.DataFrame, needed: Bools) -> TableImages:
    rows = np.flatnonzero(needed).tolist()
    cohort.require_used_once(rows)
    return TableImages([], rows, replace(cohort, rows=cohort.rows.iloc[rows]).names.tolist(), [])


def _with_features(design: Design, cohort: Cohort, columns: list[Column], settings: DataSettings) -> Design:
    """Add the values, and leave out the rows that the rule of coverage does not keep."""
    values = cohort.values
    by_place = {place: column for sheet in cohort.sheets for place, column in sheet.features.items()}
    regions, X = [by_place[place] for place in values], values.to_numpy(np.float32)[design.rows["row"]]
    used = np.flatnonzero(design.rows["target"].notna())

    def leave_out(names: list[str]) -> dict[str, list[str]]:
        return {"feature_columns": [f"{name}=other" for name in names]}

    gaps = Gaps(np.isnan(X[used]).T, [column.name for column in regions], "column", "row", settings.confirm, leave_out)
    notes, lost = gaps.check(), used[~gaps.kept]
    if len(lost):
        text = f"Dropped {counted(len(lost), 'row')} with a value missing (a thickness or area of 0 counts as that)."
        notes.append(Note("dropped", text, "step", listed(design.rows["name"].iloc[lost], 5)))
    fill_with_means(X)
    rows = design.rows.copy()
    rows.loc[lost, "target"] = None
    return replace(design, rows=rows, features=TableFeatures(X, regions, columns), notes=design.notes + notes)


def _role_notes(columns: list[Column]) -> list[Note]:
    def names(chosen: list[Column]) -> list[str]:
        return list(dict.fromkeys(column.name for column in chosen))

    features = [column for column in columns if column.role == "region"]
    notes = []
    for measure in dict.fromkeys(column.measure for column in features):
        used = names([column for column in features if column.measure == measure])
        notes.append(Note("features", f"Used {counted(len(used), 'column')} of {measure}.", "info", listed(used, 200)))
    if totals := names([column for column in columns if column.role == "total"]):
        notes.append(Note("features", "Totals are no regions, and can be confounds.", "info", listed(totals, 12)))
    if unknown := names([column for column in columns if column.is_unknown]):
        text = (
            f"Did not use {counted(len(unknown), 'column')} of numbers that no name shows to be of the brain "
            f"({listed(unknown, 12)}). Any that are can be added with "
            f"{option('feature_columns', f'{unknown[0]}=region')}."
        )
        notes.append(Note("features", text, "notice"))
    return notes
