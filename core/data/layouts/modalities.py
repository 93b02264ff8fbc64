"""A table with several kinds of image for each sample. Each kind is described by itself, and then they are paired."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...base.arrays import Bools
from ...base.errors import Answer, InputError, counted, joined, listed
from ...base.limits import MAX_MODALITIES
from ...base.notes import Note
from ...settings import DataSettings
from ..formats.cells import categories, identity, key
from ..formats.tables import find_column, matching
from .design import RUN_NAMES, Design, OtherImages
from .people import SUBJECT_NAMES, VISIT_NAMES, subject_columns, with_people
from .row_filters import choose_rows, rules_on
from .table_design import FindImages, design_of_table

_USUAL_COLUMN = "modality"
_REPEATS = (*RUN_NAMES, *VISIT_NAMES, "trial", "scan")
_NO_KIND = Answer("It is no kind of image", {"modality": "none"})


def design_by_modality(
    table: pd.DataFrame,
    source: str,
    find: FindImages,
    settings: DataSettings,
    allowed: Bools | None = None,
    person_column: str | None = None,
) -> Design:
    """As `design_of_table`, with each row's person. With several modalities, its rows are those of the first."""
    design = _joined_design(table, source, find, settings, allowed)
    grouped_by_people = [design.group_name] if design.group_name in subject_columns(design.columns) else []
    candidates = [*filter(None, [person_column]), *grouped_by_people, *matching(design.columns, SUBJECT_NAMES)]
    return with_people(design, next(iter(candidates), None), is_ungrouped=key(settings.group or "") == "none")


def _joined_design(
    table: pd.DataFrame, source: str, find: FindImages, settings: DataSettings, allowed: Bools | None
) -> Design:
    allowed = np.ones(len(table), bool) if allowed is None else allowed
    column = _modality_column(table, source, settings)
    if column is None:
        return design_of_table(table, source, find, settings, allowed)
    kinds = pd.Series(categories(table[column]), dtype=object)
    chosen = allowed & choose_rows(table, rules_on(column, settings), settings, source)[0]
    names = sorted(set(kinds[chosen].dropna()))
    if len(names) < 2:
        return replace(design_of_table(table, source, find, settings, allowed), modality=next(iter(names), ""))
    if len(names) > MAX_MODALITIES or kinds[chosen].isna().any():
        problem = f"has {len(names)} different values; the limit is {MAX_MODALITIES}"
        problem = problem if len(names) > MAX_MODALITIES else f"is empty in row {(kinds.isna() & chosen).argmax() + 1}"
        raise InputError(f"{source}: the column '{column}' {problem}. Correct it, or use ⟦modality none⟧.", _NO_KIND)
    designs = {
        name: design_of_table(table, source, find, settings, allowed & (kinds == name).to_numpy()) for name in names
    }
    return _paired(designs, column, source)


def _modality_column(table: pd.DataFrame, source: str, settings: DataSettings) -> str | None:
    """A column of that name may be the modality of a stimulus, and then has another use."""
    if settings.modality and settings.modality.lower() != "none":
        if settings.kind == "timeseries":
            raise InputError("⟦modality⟧ is for maps, and cannot be used with ⟦kind timeseries⟧.")
        return find_column(table, settings.modality, (), "modality", source)
    uses = [settings.target, settings.group, *settings.confounds, *settings.score_by]
    is_free = _USUAL_COLUMN not in map(key, filter(None, uses)) and settings.kind != "timeseries"
    return next(iter(matching(table, [_USUAL_COLUMN])), None) if is_free and not settings.modality else None


def _paired(designs: dict[str, Design], column: str, source: str) -> Design:
    samples = {name: _samples(design, name, source) for name, design in designs.items()}
    _require_one_target(samples, source)
    (name, first), *others = designs.items()
    rows = samples[name]
    for own in samples.values():
        rows = rows[rows.index.isin(own.index)]
    if rows.empty:
        raise InputError(
            f"No sample in {source} has an image of each {column} ({listed(designs)}). Rows are paired by their "
            f"subject, run and {first.target_name}. If that column is not the kind of image, use ⟦modality none⟧.",
            _NO_KIND,
        )

    notes = [note for design in designs.values() for note in design.notes]
    notes.append(Note("modalities", f"Each sample has {len(designs)} kinds of image: {joined(designs)}.", "step"))
    everyone = pd.concat(samples.values()).index.unique()
    for modality, own in samples.items():
        if len(lacking := everyone.difference(own.index, sort=False)):
            text = f"Dropped {counted(len(lacking), 'sample')} with no {modality}."
            notes.append(Note("dropped", text, "step", listed(sample[0] for sample in lacking)))
    return replace(
        first,
        rows=first.rows.assign(target=first.rows["target"].where(first.rows.index.isin(rows), None)),
        columns=first.columns.drop(columns=column),
        modality=name,
        other_images=[
            OtherImages(other, design, pd.Series(samples[other][rows.index].to_numpy(), rows.to_numpy()))
            for other, design in others
        ],
        notes=list(dict.fromkeys(notes)),
    )


def _samples(design: Design, modality: str, source: str) -> pd.Series:
    """The design's labelled rows, indexed by whose they are, any run or visit, and last their target."""
    naming = [*subject_columns(design.columns)[:1], *matching(design.columns, [design.group_name, *_REPEATS])]
    if not naming:
        raise InputError(f"{source} has several modalities, and no column of subjects to pair them by. Add one.")
    cells = design.columns[list(dict.fromkeys(naming))].assign(**{" target": design.rows["target"]})
    cells = cells[design.rows["target"].notna()].map(identity, na_action="ignore").fillna("")
    samples = pd.Series(cells.index, pd.MultiIndex.from_frame(cells))
    if samples.index.has_duplicates:
        twins = samples[samples.index.isin(samples.index[samples.index.duplicated()][:1])]
        raise InputError(
            f"{source} has several {modality} images of one sample ({listed(design.rows['name'][twins], 3)}), so they "
            "cannot be paired with the other modalities. Tell them apart in a column 'run', 'visit' or 'trial'. If "
            "they are repeats of one kind of image, use ⟦modality none⟧.",
            _NO_KIND,
        )
    return samples


def _require_one_target(samples: dict[str, pd.Series], source: str) -> None:
    """Where each person has one target, two different ones are a slip, and no reason to drop them quietly."""
    everyone = pd.concat(samples.values()).index.unique()
    if any(own.index.droplevel(-1).has_duplicates for own in samples.values()):
        return
    if len(clashes := everyone[everyone.droplevel(-1).duplicated(keep=False)]):
        raise InputError(
            f"{source} gives {clashes[0][0]} another target in one modality than in the others. Correct it. If the "
            "column is not the kind of image, use ⟦modality none⟧.",
            _NO_KIND,
        )
