"""A table with several kinds of image for each sample. Each kind is described by itself, and then they are paired."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...base.arrays import Bools
from ...base.errors import Answer, InputError, counted, joined, listed
from ...base.limits import MAX_MODALITIES
from ...base.notes import Note
from ...settings import DataSettings
from ..formats.cells import name_key, unify_spellings, value_key
from ..formats.tables import columns_named, find_column
from .design import RUN_NAMES, Design, OtherImages
from .people import SUBJECT_NAMES, VISIT_NAMES, subject_columns, with_people
from .row_filters import choose_rows, parse_rules
from .table_design import FindImages, design_of_table

_USUAL_COLUMN = "modality"
_REPEAT_NAMES = (*RUN_NAMES, *VISIT_NAMES, "trial", "scan")  # columns that tell one person's samples apart
_NOT_A_MODALITY = Answer("It is no kind of image", {"modality": "none"})


def design_by_modality(
    table: pd.DataFrame,
    source: str,
    find: FindImages,
    settings: DataSettings,
    allowed: Bools | None = None,
    person_column: str | None = None,
) -> Design:
    """Describe a table's samples as `design_of_table` does, pair their modalities, and add each row's person.

    With several modalities, the design's rows are those of the first.
    """
    design = _describe_modalities(table, source, find, settings, allowed)
    is_ungrouped = name_key(settings.group or "") == "none"
    return with_people(design, person_column or _find_person_column(design), is_ungrouped)


def _find_person_column(design: Design) -> str | None:
    """Return the column of groups if that may hold people's IDs, or else any column that is named for subjects."""
    if design.group_name in subject_columns(design.columns):
        return design.group_name
    return next(iter(columns_named(design.columns, SUBJECT_NAMES)), None)


def _describe_modalities(
    table: pd.DataFrame, source: str, find: FindImages, settings: DataSettings, allowed: Bools | None
) -> Design:
    """Describe the rows of each modality by themselves, and pair them if there are several modalities."""
    if allowed is None:
        allowed = np.ones(len(table), bool)
    column = _modality_column(table, source, settings)
    if column is None:
        return design_of_table(table, source, find, settings, allowed)

    modality_of_row = pd.Series(unify_spellings(table[column]), dtype=object)
    rules = [rule for rule in parse_rules(settings.keep, settings.drop) if name_key(rule.column) == name_key(column)]
    meets_rules, _ = choose_rows(table, rules, settings.missing, source)
    chosen = allowed & meets_rules
    modalities = sorted(set(modality_of_row[chosen].dropna()))
    if len(modalities) < 2:
        design = design_of_table(table, source, find, settings, allowed)
        return replace(design, modality=modalities[0] if modalities else "")
    if len(modalities) > MAX_MODALITIES:
        raise _column_error(source, column, f"has {len(modalities)} different values; the limit is {MAX_MODALITIES}")
    is_empty = modality_of_row.isna() & chosen
    if is_empty.any():
        raise _column_error(source, column, f"is empty in row {is_empty.argmax() + 1}")

    designs = {}
    for modality in modalities:
        has_modality = (modality_of_row == modality).to_numpy()
        designs[modality] = design_of_table(table, source, find, settings, allowed & has_modality)
    return _pair_modalities(designs, column, source)


def _column_error(source: str, column: str, problem: str) -> InputError:
    text = f"{source}: the column '{column}' {problem}. Correct it, or use ⟦modality none⟧."
    return InputError(text, _NOT_A_MODALITY)


def _modality_column(table: pd.DataFrame, source: str, settings: DataSettings) -> str | None:
    """Find the column that gives each row's kind of image: the one that the user names, or else `modality`.

    That may also be the modality of a stimulus, so it is not taken if the analysis has another use for it.
    """
    if settings.modality:
        if settings.modality.lower() == "none":
            return None
        if settings.kind == "timeseries":
            raise InputError("⟦modality⟧ is for maps, and cannot be used with ⟦kind timeseries⟧.")
        return find_column(table, settings.modality, (), "modality", source)
    if settings.kind == "timeseries" or _USUAL_COLUMN in map(name_key, settings.named_columns):
        return None
    return next(iter(columns_named(table, [_USUAL_COLUMN])), None)


def _pair_modalities(designs: dict[str, Design], column: str, source: str) -> Design:
    """Attach the other modalities to the first one's design, and unlabel the samples that lack any of them."""
    rows_by_modality = {modality: _rows_by_sample(design, modality, source) for modality, design in designs.items()}
    _require_one_target(rows_by_modality, source)
    first_modality, *other_modalities = designs
    first = designs[first_modality]
    complete = rows_by_modality[first_modality]
    for rows in rows_by_modality.values():
        complete = complete[complete.index.isin(rows.index)]
    if complete.empty:
        raise InputError(
            f"No sample in {source} has an image of each {column} ({listed(designs)}). Rows are paired by their "
            f"subject, run and {first.target_name}. If that column is not the kind of image, use ⟦modality none⟧.",
            _NOT_A_MODALITY,
        )

    other_images = []
    for modality in other_modalities:
        partner_rows = rows_by_modality[modality][complete.index]
        rows = pd.Series(partner_rows.to_numpy(), index=complete.to_numpy())
        other_images.append(OtherImages(modality, designs[modality], rows))
    notes = [note for design in designs.values() for note in design.notes]
    notes += _pairing_notes(rows_by_modality)
    targets = first.rows["target"].where(first.rows.index.isin(complete), None)
    return replace(
        first,
        rows=first.rows.assign(target=targets),
        columns=first.columns.drop(columns=column),
        modality=first_modality,
        other_images=other_images,
        notes=list(dict.fromkeys(notes)),
    )


def _pairing_notes(rows_by_modality: dict[str, pd.Series]) -> list[Note]:
    """Name the modalities, and the samples that were dropped for lack of each."""
    text = f"Each sample has {len(rows_by_modality)} kinds of image: {joined(rows_by_modality)}."
    notes = [Note("modalities", text, "step")]
    all_samples = pd.concat(rows_by_modality.values()).index.unique()
    for modality, rows in rows_by_modality.items():
        lacking = all_samples.difference(rows.index, sort=False)
        if len(lacking):
            text = f"Dropped {counted(len(lacking), 'sample')} with no {modality}."
            notes.append(Note("dropped", text, "step", listed(sample[0] for sample in lacking)))
    return notes


def _rows_by_sample(design: Design, modality: str, source: str) -> pd.Series:
    """Index the positions of the design's labelled rows by their subject, any run or visit, and last their target."""
    key_columns = subject_columns(design.columns)[:1] + columns_named(
        design.columns, [design.group_name, *_REPEAT_NAMES]
    )
    if not key_columns:
        raise InputError(f"{source} has several modalities, and no column of subjects to pair them by. Add one.")
    keys = design.columns[list(dict.fromkeys(key_columns))]
    keys = keys.assign(**{" target": design.rows["target"]})  # the space keeps it apart from the user's columns
    keys = keys[design.rows["target"].notna()].map(value_key, na_action="ignore").fillna("")
    rows = pd.Series(keys.index, index=pd.MultiIndex.from_frame(keys))
    if rows.index.has_duplicates:
        first_repeated = rows.index[rows.index.duplicated()][:1]
        names = design.rows["name"][rows[rows.index.isin(first_repeated)]]
        raise InputError(
            f"{source} has several {modality} images of one sample ({listed(names, 3)}), so they "
            "cannot be paired with the other modalities. Tell them apart in a column 'run', 'visit' or 'trial'. If "
            "they are repeats of one kind of image, use ⟦modality none⟧.",
            _NOT_A_MODALITY,
        )
    return rows


def _require_one_target(rows_by_modality: dict[str, pd.Series], source: str) -> None:
    """Refuse if modalities disagree on the target of a person who has only one. That is a slip, not a gap."""
    all_samples = pd.concat(rows_by_modality.values()).index.unique()
    if any(rows.index.droplevel(-1).has_duplicates for rows in rows_by_modality.values()):
        return
    clashes = all_samples[all_samples.droplevel(-1).duplicated(keep=False)]
    if len(clashes):
        raise InputError(
            f"{source} gives {clashes[0][0]} another target in one modality than in the others. Correct it. If the "
            "column is not the kind of image, use ⟦modality none⟧.",
            _NOT_A_MODALITY,
        )
