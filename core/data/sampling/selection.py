"""Which of a design's rows become samples, with their targets and confounds as numbers."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...base.arrays import Array, Bools, Floats, Ints, first_of
from ...base.errors import Answer, InputError, counted, listed
from ...base.limits import MAX_CLASSES
from ...base.messages import option
from ...base.notes import Note
from ...settings import DataSettings
from ..formats.cells import identity, is_number, key, natural, numbers
from ..formats.tables import find_column
from ..layouts.design import REST, Design
from ..layouts.missing_codes import ask_about_codes
from ..layouts.pooled_classes import check_pools, pooled, pools_of
from .confounds import code_column, is_categorical

_CONTROLS = ("control", "controls", "healthy", "hc", "cn", "false", "no")  # last by default, so never positive
_MAY_BE_BLANK = ("?", "-", "--", "missing", "unknown")
_OFTEN_SHORTENED = ("female", "male", "yes", "no", "left", "right", "patient", "control")
_FEW_NUMBERS = 10


@dataclass(frozen=True)
class Selection:
    """Each sample is made from one or more of the design's rows."""

    sample: Ints  # (rows,) the sample that each row goes into, or -1
    first: Ints  # (samples,) each sample's first row
    y: Array  # (samples,) class codes, or the continuous target
    classes: tuple[str, ...]
    confounds: dict[str, Floats]  # coded column → (samples,)
    notes: list[Note]


def all_classes(design: Design, settings: DataSettings | None = None) -> list[str]:
    """With the settings' pools in place of their conditions."""
    conditions = design.rows["target"].dropna().unique().tolist()
    return sorted(set(filter(None, pooled(conditions, settings) if settings else conditions)), key=natural)


def could_be_classes(values: list[str]) -> bool:
    """Whether a column with these distinct values is taken for classes, unless the user says otherwise."""
    return 1 < len(values) <= (_FEW_NUMBERS if all(map(is_number, values)) else MAX_CLASSES)


def select(design: Design, settings: DataSettings, predicted_only: bool = False) -> Selection:
    """Samples that are `predicted_only` need not hold every one of the settings' classes."""
    if key(design.target_name) in map(key, settings.confounds):
        raise InputError(f"{design.target_name} is the target, so it cannot be one of the ⟦confounds⟧ too.")
    if not predicted_only:
        check_pools(all_classes(design), settings)
    targets = pooled((None if pd.isna(cell) else cell for cell in design.rows["target"]), settings)
    y, classes, keep = _targets(design, targets, settings, predicted_only)
    notes = [
        Note("pool", f"The class {name} pools {listed(members, 50)}.", "step")
        for name, members in pools_of(settings).items()
        if name in classes
    ]
    if others := Counter(cell for cell, kept in zip(targets, keep, strict=True) if cell is not None and not kept):
        counts = listed((f"{count} {name}" for name, count in others.items()), 20)
        notes.append(
            Note("other-classes", f"Left out {counted(others.total(), 'image')} of other conditions: {counts}.")
        )

    names = [find_column(design.columns, name, (), "confounds", "The table") for name in settings.confounds]
    numbered = _sample_numbers(design, settings, y)
    for name in names:
        complete = keep & design.columns[name].notna().to_numpy()
        notes += _gap_notes(design, name, numbered, keep, complete)
        keep = complete
    if len(np.unique(y[keep])) < (1 if predicted_only and classes else max(2, len(classes))):
        raise InputError(
            f"{design.target_name} has too few different values among the complete rows to learn from. "
            "Check ⟦target⟧, and fill in the missing values."
        )

    sample = np.full(len(targets), -1)
    sample[keep] = pd.factorize(numbered[keep])[0]
    first = np.flatnonzero(keep)[first_of(sample[keep])]
    confounds = {}
    for name in dict.fromkeys(names):
        categorical = judge_confound(design, name, keep, settings)
        coded = code_column(design.columns[name][keep].tolist(), name, categorical)
        means = coded.groupby(sample[keep]).mean()
        confounds.update({column: means[column].to_numpy() for column in means})
        kind = f"{coded.shape[1]} categories" if categorical else "numbers"
        notes.append(Note("confound", f"The confound {name} was read as {kind}."))
    return Selection(sample, first, y[first], classes, confounds, notes)


def judge_confound(design: Design, name: str, rows: Bools, settings: DataSettings) -> bool:
    """Whether a column holds categories in these rows. Asks what its values leave in doubt."""
    cells = design.columns[name][rows].dropna()
    if design.has_events:  # a block's scans repeat one event's value
        cells = cells[~design.rows.loc[cells.index].duplicated(["run", "block"])]
    ask_about_codes(cells, name, settings.missing)
    return is_categorical(cells.tolist(), name, settings)


def _targets(
    design: Design, cells: list[str | None], settings: DataSettings, predicted_only: bool
) -> tuple[Array, tuple[str, ...], Bools]:
    """Each row's class code or value, the classes, and which rows have one."""
    if settings.task == "regression":
        cells = [None if cell and key(cell) == REST else cell for cell in cells]
        values = numbers(cells, design.target_name)
        ask_about_codes(cells, design.target_name, settings.missing)
        return values, (), ~np.isnan(values)
    if not settings.classes:
        ask_about_codes(cells, design.target_name, settings.missing)
    spelled = {identity(name): name for name in all_classes(design, settings)}
    if predicted_only:
        classes = tuple(spelled.get(identity(name), name) for name in settings.classes)
    else:
        classes = _classes(design, settings)
    codes = pd.Index(classes).get_indexer(cells)
    return codes, classes, codes >= 0


def _gap_notes(design: Design, confound: str, numbered: Array, keep: Bools, complete: Bools) -> list[Note]:
    """What becomes of samples with rows that lack the confound."""
    missing = keep & ~complete
    emptied = np.flatnonzero(missing & ~np.isin(numbered, numbered[complete]))  # rows of samples that have none left
    notes = []
    if lost := design.rows["name"].iloc[emptied[first_of(numbered[emptied])]].tolist():
        notes.append(
            Note("dropped", f"Dropped {counted(len(lost), 'sample')} with no {confound}.", "step", listed(lost))
        )
    if missing.sum() > len(emptied):
        text = f"Some events have no {confound}; their sample takes the mean of its other events."
        notes.append(Note("confound-gap", text, "step"))
    return notes


def _classes(design: Design, settings: DataSettings) -> tuple[str, ...]:
    present, target = all_classes(design, settings), design.target_name
    chosen = sorted((name for name in present if key(name) != REST), key=lambda name: key(name) in _CONTROLS)
    if list(map(identity, chosen)) == ["0", "1"]:
        chosen.reverse()
    if settings.classes:
        known = {identity(name): name for name in present}
        if unknown := [name for name in settings.classes if identity(name) not in known]:
            raise InputError(
                f"No sample has the class {listed(unknown)}. The classes are {listed(present, 20)}; "
                "choose from them with ⟦classes⟧."
            )
        chosen = list(dict.fromkeys(known[identity(name)] for name in settings.classes))
    if len(chosen) < 2:
        raise InputError(
            f"There is only one class to learn ({listed(chosen) or 'none'}); at least two are needed. "
            f"{target} holds {listed(present) or 'nothing usable'}. Check ⟦target⟧ and ⟦classes⟧."
        )
    if not settings.classes and len(chosen) > 2:
        _check_spellings(chosen, target)
    regression = Answer("Predict it as a number", {"task": "regression"})
    if len(chosen) > MAX_CLASSES:
        raise InputError(
            f"{target} has {len(chosen)} different values; the limit is {MAX_CLASSES} classes. "
            "For a continuous target use ⟦task regression⟧.",
            regression,
        )
    said_to_be_classes = settings.classes or key(target) in map(key, settings.categorical)
    if len(chosen) > _FEW_NUMBERS and all(map(is_number, chosen)) and not said_to_be_classes:
        raise InputError(
            f"{target} holds {len(chosen)} different numbers. For a continuous target use ⟦task regression⟧. "
            f"If each number is a class, say so with {option('categorical', target)}.",
            regression,
            Answer("Each number is a class", {"categorical": [target]}),
        )
    return tuple(chosen)


def _check_spellings(classes: list[str], target: str) -> None:
    """Ask about a class that may stand for another, as F for Female, or for no value at all."""
    as_they_are = Answer("They are all classes", {"classes": classes})
    advice = "To use the classes as they are, name them in ⟦classes⟧."
    if blanks := [name for name in classes if key(name) in _MAY_BE_BLANK]:
        raise InputError(
            f"{target} holds '{blanks[0]}'. If that means 'not measured', say {option('missing', blanks[0])}. {advice}",
            Answer(f"'{blanks[0]}' means not measured", {"missing": [blanks[0]]}),
            as_they_are,
        )
    by_key = {key(name): name for name in classes}
    if pairs := [(by_key[word], by_key[word[0]]) for word in _OFTEN_SHORTENED if {word, word[0]} <= by_key.keys()]:
        pools = [f"{word}={word},{letter}" for word, letter in pairs]
        raise InputError(
            f"{target} holds both {' and '.join(pairs[0])}. If they are one, say {option('pool', *pools)}. {advice}",
            Answer("They are one", {"pool": pools}),
            as_they_are,
        )


def _sample_numbers(design: Design, settings: DataSettings, y: Array) -> Array:
    """A number for each row, shared by rows that make one sample."""
    if settings.samples == "scans":
        return np.arange(len(y))
    if design.kind == "maps":
        raise InputError(f"⟦samples {settings.samples}⟧ needs a time series, and these images are maps.")
    if settings.samples != "blocks" and not design.has_events:
        raise InputError(
            f"⟦samples {settings.samples}⟧ needs events files. With a label for each scan, use ⟦samples blocks⟧."
        )
    within = "target" if settings.samples == "betas" else "block"
    return np.asarray(design.rows.groupby(["run", within], dropna=False).ngroup())
