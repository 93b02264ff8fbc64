"""Describe a cohort's tables of features, with its phenotypes and any images that those name."""

import re
from collections import Counter
from collections.abc import Sequence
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
from ..formats.cells import name_key
from ..formats.events import TARGET_NAMES
from ..formats.tables import columns_named, read_header, read_table
from ..spaces.desikan import is_below_cortex
from .design import Design, TableFeatures
from .feature_columns import ALL_UNKNOWN, Column, column_roles
from .feature_files import feature_files, features_id_column, phenotype_file, phenotypes_id_column
from .feature_tables import Cohort, Sheet, join_sheets
from .folder import Folder
from .modalities import design_by_modality
from .people import ID_NAMES, SUBJECT_NAMES
from .row_filters import parse_rules
from .table_design import GROUP_NAMES, read_sample_table
from .table_images import TableImages, file_column, find_images
from .vocabulary import recognise

Table = tuple[str, pd.DataFrame]  # its name in messages, and its cells

_SIDE_WORD = re.compile(r"(?<![^\W_])([lr]h|left|right)(?![^\W_])")
_MAX_OTHER_COLUMNS = 50  # IDs, totals and phenotypes, which a table may have beyond the limit on regions


def feature_design(folder: Folder, settings: DataSettings, phenotypes: Table | None = None) -> Design | None:
    """Describe the folder's tables of features, or return None if it has none.

    `phenotypes` from memory stand in for the folder's table of them.
    """
    files = feature_files(folder, settings)
    if not files:
        return None
    id_names = [*ID_NAMES, settings.id] if settings.id else list(ID_NAMES)
    for path in files:
        _check_width(path.name, read_header(path, id_names))
    tables = {folder.name(path): read_table(path, id_names) for path in files}

    sources = files
    if phenotypes is None:
        path = phenotype_file(folder, files, settings.table, settings.target)
        if path in files:
            phenotypes = folder.name(path), tables[folder.name(path)]
        else:
            phenotypes = path.name, read_sample_table(path, settings.target, settings.group)
        sources = [path, *files]
    design = design_of_features(tables, phenotypes, folder, settings)
    return replace(design, sources=list(dict.fromkeys(sources)))


def design_of_features(
    tables: dict[str, pd.DataFrame], phenotypes: Table, folder: Folder, settings: DataSettings
) -> Design:
    """Join the tables of features to the phenotypes, and describe the joined rows as samples.

    `tables` are keyed by their names in messages. The phenotypes may be one of them.
    """
    if settings.kind == "timeseries":
        raise InputError("⟦features⟧ have a row for each person, so they cannot be a ⟦kind timeseries⟧.")
    columns_by_file = _assign_roles(tables, settings)
    cohort = _join_cohort(tables, columns_by_file, phenotypes, settings.id, settings.missing)
    table = cohort.cells
    source, id_column = cohort.sheets[0].name, cohort.sheets[0].id_column
    person_column = next(iter(columns_named(table, SUBJECT_NAMES)), id_column)
    if settings.group is None and (person_column != id_column or not columns_named(table, ["run"])):
        settings = settings.but(group=person_column)

    has_features = cohort.values.notna().any(axis=1).to_numpy()
    if folder.images and file_column(table, source):
        find = partial(find_images, folder, folder.root / source, settings=settings)
    else:
        find = partial(_rows_as_samples, cohort)
        settings = settings.but(kind="maps")
    design = design_by_modality(table, source, find, settings, has_features, person_column)

    all_columns = [column for columns in columns_by_file.values() for column in columns]
    notes = [*_role_notes(all_columns), *cohort.notes]
    if not has_features.all():
        notes.append(Note("dropped", f"Dropped {counted((~has_features).sum(), 'row')} with no features.", "step"))
    design = replace(design, notes=notes + design.notes)
    return _with_features(design, cohort, all_columns, settings)


def _check_width(name: str, header: list[str]) -> None:
    """Refuse a table with too many regions, before its cells are read. Several measures of a region count once."""
    if len(header) <= MAX_REGIONS:
        return
    n_regions = len({recognise(column).region for column in header})
    if n_regions > MAX_REGIONS + _MAX_OTHER_COLUMNS:
        raise InputError(
            f"{name} has {n_regions:,} columns, and the limit is {MAX_REGIONS:,} regions. Keep fewer; or in Python, "
            "give them as an array with an atlas that groups them."
        )


def _assign_roles(tables: dict[str, pd.DataFrame], settings: DataSettings) -> dict[str, list[Column]]:
    """Give every column of every table its role, and every feature a measure."""
    corrections = settings.feature_columns
    if not settings.predicts_unlabelled:  # a model brings the corrections of its own tables along
        _check_corrections(corrections, tables)
    reserved = _reserved_columns(settings)
    columns_by_file = {}
    for name, table in tables.items():
        id_column = features_id_column(table, name, settings.id, corrections)
        columns_by_file[name] = column_roles(table, name, id_column, reserved, corrections)
    _require_features(columns_by_file, user_named_files=bool(settings.features))
    return _fill_in_measures(columns_by_file, tables)


def _check_corrections(corrections: Sequence[str], tables: dict[str, pd.DataFrame]) -> None:
    """Refuse a correction that names a column which no table has."""
    column_keys = {name_key(name) for table in tables.values() for name in table}
    for entry in corrections:
        column = entry.rpartition("=")[0]
        if "*" not in entry and name_key(column) not in column_keys:
            raise InputError(f"⟦feature_columns⟧ has '{entry}', but no table of features has such a column.")


def _reserved_columns(settings: DataSettings) -> set[str]:
    """Return the keys of the columns that cannot be features, since the analysis uses them for something else."""
    names = [*settings.named_columns, *TARGET_NAMES, *GROUP_NAMES]
    names += [rule.column for rule in parse_rules(settings.keep, settings.drop)]
    return {name_key(name) for name in names}


def _require_features(columns_by_file: dict[str, list[Column]], user_named_files: bool) -> None:
    """Ask once, about all their unknown columns, if no table has a feature or one that the user named has none."""
    featureless = [
        columns for columns in columns_by_file.values() if not any(column.role == "region" for column in columns)
    ]
    none_has_features = len(featureless) == len(columns_by_file)
    unknown = [column for columns in featureless for column in columns if column.is_unknown]
    if unknown and (user_named_files or none_has_features):
        raise InputError(
            f"Nothing says which columns of {unknown[0].file} are brain measures: "
            f"{listed((column.name for column in unknown), 30)}. A score or a year of birth among them would be "
            f"reported as a region. Name them with {option('feature_columns', f'{unknown[-1].name}=region')}, where * "
            f"stands for any text; if all of them are, use {option('feature_columns', ALL_UNKNOWN)}.",
            Answer("They are all brain measures", {"feature_columns": [ALL_UNKNOWN]}),
        )
    if none_has_features:
        raise InputError(f"{listed(columns_by_file)} has no column of numbers to use. Check ⟦feature_columns⟧.")


def _fill_in_measures(
    columns_by_file: dict[str, list[Column]], tables: dict[str, pd.DataFrame]
) -> dict[str, list[Column]]:
    """Name the measure of the features for which nothing states one.

    Structures below the cortex are volumes, as in FreeSurfer's aseg, unless several files give them for the same
    people. Otherwise each file of the same people stands for one measure, which is named after the file.
    """
    share_people = _files_share_people(columns_by_file, tables)
    unmeasured_by_file = {
        file: [column for column in columns if column.role == "region" and not column.measure]
        for file, columns in columns_by_file.items()
    }
    n_columns_of_region = Counter(column.region for columns in unmeasured_by_file.values() for column in columns)

    completed = {}
    for file, unmeasured in unmeasured_by_file.items():
        is_subcortical = all(is_below_cortex(column.region) for column in unmeasured)
        is_repeated = share_people and any(n_columns_of_region[column.region] > 1 for column in unmeasured)
        if is_subcortical and not is_repeated:
            measure = "volume"
        elif share_people:
            measure = _SIDE_WORD.sub("", name_key(Path(file).stem)).strip("_.-") or "value"
        else:
            measure = "value"
        completed[file] = [
            replace(column, measure=measure) if column in unmeasured else column for column in columns_by_file[file]
        ]
    return completed


def _files_share_people(columns_by_file: dict[str, list[Column]], tables: dict[str, pd.DataFrame]) -> bool:
    """Return whether any ID is in more than one of the tables."""
    ids = []
    for file, columns in columns_by_file.items():
        ids += [tables[file][column.name].drop_duplicates() for column in columns if column.role == "id"]
    return bool(pd.concat(ids).duplicated().any())


def _join_cohort(
    tables: dict[str, pd.DataFrame],
    columns_by_file: dict[str, list[Column]],
    phenotypes: Table,
    chosen_id: str | None,
    missing_codes: Sequence[str],
) -> Cohort:
    """Join the tables that have features to the phenotypes, which become the cohort's first sheet."""
    source, phenotype_table = phenotypes
    sheets: dict[str, Sheet] = {}
    notes = []
    for name, table in tables.items():
        sheets[name], sheet_notes = Sheet.from_table(table, columns_by_file[name], missing_codes)
        notes += sheet_notes
    if source not in tables:
        feature_ids = pd.concat([sheet.cells[sheet.id_column] for sheet in sheets.values()])
        id_column = phenotypes_id_column(phenotype_table, source, feature_ids, chosen_id)
        columns = [Column(source, id_column, "id")]
        sheets[source], sheet_notes = Sheet.from_table(phenotype_table, columns, missing_codes)
        notes += sheet_notes
    phenotype_sheet = sheets.pop(source)
    cohort = join_sheets([phenotype_sheet, *(sheet for sheet in sheets.values() if sheet.features)])
    return replace(cohort, notes=notes + cohort.notes)


def _rows_as_samples(cohort: Cohort, _table: pd.DataFrame, needed: Bools) -> TableImages:
    """Stand in for `find_images` where there are no images: each needed row is a sample, named by its ID."""
    rows = np.flatnonzero(needed).tolist()
    cohort.require_used_once(rows)
    names = replace(cohort, rows=cohort.rows.iloc[rows]).names.tolist()
    return TableImages(images=[], rows=rows, names=names, notes=[])


def _with_features(design: Design, cohort: Cohort, columns: list[Column], settings: DataSettings) -> Design:
    """Add the features' values to the design, and unlabel the rows that the rule of coverage does not keep."""
    values = cohort.values
    column_of_feature = {feature: column for sheet in cohort.sheets for feature, column in sheet.features.items()}
    regions = [column_of_feature[feature] for feature in values]
    X = values.to_numpy(np.float32)[design.rows["row"]]
    labelled = np.flatnonzero(design.rows["target"].notna())

    def leave_out(names: list[str]) -> dict[str, list[str]]:
        return {"feature_columns": [f"{name}=other" for name in names]}

    is_missing, names = np.isnan(X), [column.name for column in regions]
    gaps = Gaps(
        is_missing[labelled].T, names, "column", "row", settings.confirm, leave_out, "", settings.predicts_unlabelled
    )
    notes = gaps.check()
    dropped = labelled[~gaps.kept]
    if len(dropped):
        text = f"Dropped {counted(len(dropped), 'row')} with a value missing (a thickness or area of 0 counts as that)."
        notes.append(Note("dropped", text, "step", listed(design.rows["name"].iloc[dropped], 5)))
    fill_with_means(X)
    rows = design.rows.copy()
    rows.loc[dropped, "target"] = None
    features = TableFeatures(X, regions, columns, is_missing if gaps.are_kept else None)
    return replace(design, rows=rows, features=features, notes=design.notes + notes)


def _role_notes(columns: list[Column]) -> list[Note]:
    """Say which columns were used for each measure, which are totals, and which were not recognised."""

    def distinct_names(chosen: list[Column]) -> list[str]:
        return list(dict.fromkeys(column.name for column in chosen))

    features = [column for column in columns if column.role == "region"]
    notes = []
    for measure in dict.fromkeys(column.measure for column in features):
        used = distinct_names([column for column in features if column.measure == measure])
        notes.append(Note("features", f"Used {counted(len(used), 'column')} of {measure}.", "info", listed(used, 200)))
    if totals := distinct_names([column for column in columns if column.role == "total"]):
        notes.append(Note("features", "Totals are no regions, and can be confounds.", "info", listed(totals, 12)))
    if unknown := distinct_names([column for column in columns if column.is_unknown]):
        text = (
            f"Did not use {counted(len(unknown), 'column')} of numbers that no name shows to be of the brain "
            f"({listed(unknown, 12)}). Any that are can be added with "
            f"{option('feature_columns', f'{unknown[0]}=region')}."
        )
        notes.append(Note("features", text, "notice"))
    return notes
