"""Choosing which of a design's rows become samples, and coding their targets and confounds as numbers."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...base.arrays import Array, Bools, Floats, Ints, first_positions
from ...base.errors import Answer, InputError, counted, listed
from ...base.limits import MAX_CLASSES
from ...base.messages import option
from ...base.notes import Note
from ...settings import DataSettings
from ..formats.cells import is_number, name_key, natural_sort_key, parse_numbers, value_key
from ..formats.tables import find_column
from ..layouts.design import REST, UNKNOWN, Design
from ..layouts.missing_codes import ask_about_codes
from ..layouts.pooled_classes import check_pools, parse_pools, pool_conditions
from ..targets import Sites
from .confounds import code_column, is_categorical
from .sites import code_sites

_CONTROLS = ("control", "controls", "healthy", "hc", "cn", "false", "no")  # last by default, so never positive
_MAY_BE_BLANK = ("?", "-", "--", "missing", "unknown")
_OFTEN_SHORTENED = ("female", "male", "yes", "no", "left", "right", "patient", "control")
_MAX_NUMERIC_CLASSES = 10  # a target with more different numbers is probably continuous


@dataclass(frozen=True)
class Selection:
    """The samples of an analysis. Each is made from one or more of the design's rows."""

    sample_of_row: Ints  # (rows,) the sample that each row goes into, or -1
    first_row: Ints  # (samples,) each sample's first row
    y: Array  # (samples,) class codes, or the continuous target
    classes: tuple[str, ...]
    confounds: dict[str, Floats]  # coded column → (samples,)
    sites: Sites | None  # if they are to be harmonised
    notes: list[Note]

    def take(self, samples: Ints) -> "Selection":
        """Keep only some samples, given in rising order."""
        return replace(
            self,
            sample_of_row=pd.Index(samples).get_indexer(self.sample_of_row),
            first_row=self.first_row[samples],
            y=self.y[samples],
            confounds={name: values[samples] for name, values in self.confounds.items()},
            sites=self.sites and replace(self.sites, codes=self.sites.codes[samples]),
        )


class _RowTargets(NamedTuple):
    """The target of each of the design's rows."""

    y: Array  # (rows,) class codes, or the continuous target
    classes: tuple[str, ...]
    has_target: Bools  # (rows,) false where the value is missing, or of a class that was not chosen


def all_classes(design: Design, settings: DataSettings | None = None) -> list[str]:
    """List the design's conditions in natural order, with the settings' pools in place of their members."""
    conditions = design.rows["target"].dropna().unique().tolist()
    conditions = [name for name in conditions if name != UNKNOWN]
    if settings:
        conditions = pool_conditions(conditions, settings)
    return sorted(set(filter(None, conditions)), key=natural_sort_key)


def could_be_classes(values: list[str]) -> bool:
    """Tell whether a column with these distinct values is taken for classes, unless the user says otherwise."""
    most = _MAX_NUMERIC_CLASSES if all(map(is_number, values)) else MAX_CLASSES
    return 1 < len(values) <= most


def select(design: Design, settings: DataSettings, predicted_only: bool = False) -> Selection:
    """Choose the rows that have a wanted target and every confound, and gather them into samples.

    Samples that are `predicted_only`, and never trained on, need not hold every one of the settings' classes, or any
    target at all.
    """
    if name_key(design.target_name) in map(name_key, settings.confounds):
        raise InputError(f"{design.target_name} is the target, so it cannot be one of the ⟦confounds⟧ too.")
    if name_key(design.target_name) == name_key(settings.harmonise or ""):
        raise InputError(f"{design.target_name} is the target, so ⟦harmonise⟧ would take it off the data.")
    if not predicted_only:
        check_pools(all_classes(design), settings)
    cells = pool_conditions(
        (None if pd.isna(cell) or cell == UNKNOWN else cell for cell in design.rows["target"]), settings
    )
    y, classes, has_target = _code_targets(design, cells, settings, predicted_only)
    keep = has_target | (design.rows["target"] == UNKNOWN).to_numpy()
    notes = _class_notes(cells, classes, keep, settings)

    confound_names = [find_column(design.columns, name, (), "confounds", "The table") for name in settings.confounds]
    site_column = settings.harmonise and find_column(design.columns, settings.harmonise, (), "harmonise", "The table")
    sample_ids = _sample_ids(design, settings)
    for name in filter(None, [*confound_names, site_column]):
        complete = keep & design.columns[name].notna().to_numpy()
        notes += _gap_notes(design, name, sample_ids, keep, complete)
        keep = complete
    n_values_needed = 1 if predicted_only else max(2, len(classes))
    if len(np.unique(y[keep])) < n_values_needed:
        raise InputError(
            f"{design.target_name} has too few different values among the complete rows to learn from. "
            "Check ⟦target⟧, and fill in the missing values."
        )

    sample = np.full(len(cells), -1)
    sample[keep] = pd.factorize(sample_ids[keep])[0]
    first = np.flatnonzero(keep)[first_positions(sample[keep])]
    confounds, confound_notes = _code_confounds(design, confound_names, sample, settings)
    sites = code_sites(design.columns[site_column].iloc[first].tolist(), site_column) if site_column else None
    return Selection(sample, first, y[first], classes, confounds, sites, notes + confound_notes)


def _class_notes(cells: list[str | None], classes: tuple[str, ...], keep: Bools, settings: DataSettings) -> list[Note]:
    """Note which classes are pools, and how many rows of other conditions are left out."""
    notes = []
    for name, members in parse_pools(settings).items():
        if name in classes:
            notes.append(Note("pool", f"The class {name} pools {listed(members, 50)}.", "step"))
    left_out = Counter(cell for cell, is_kept in zip(cells, keep, strict=True) if cell is not None and not is_kept)
    if left_out:
        counts = listed((f"{count} {name}" for name, count in left_out.items()), 20)
        text = f"Left out {counted(left_out.total(), 'image')} of other conditions: {counts}."
        notes.append(Note("other-classes", text))
    return notes


def _code_confounds(
    design: Design, names: list[str], sample: Ints, settings: DataSettings
) -> tuple[dict[str, Floats], list[Note]]:
    """Code each confound as columns (samples,), averaged over a sample's rows, with a note on how it was read."""
    keep = sample >= 0
    confounds, notes = {}, []
    for name in dict.fromkeys(names):
        categorical = confound_is_categorical(design, name, keep, settings)
        coded = code_column(design.columns[name][keep].tolist(), name, categorical)
        means = coded.groupby(sample[keep]).mean()
        confounds.update({column: means[column].to_numpy() for column in means})
        kind = f"{coded.shape[1]} categories" if categorical else "numbers"
        notes.append(Note("confound", f"The confound {name} was read as {kind}."))
    return confounds, notes


def confound_is_categorical(design: Design, name: str, rows: Bools, settings: DataSettings) -> bool:
    """Tell whether a column holds categories in these rows. Ask about whatever its values leave in doubt."""
    cells = design.columns[name][rows].dropna()
    if design.has_events:  # a block's scans repeat one event's value
        cells = cells[~design.rows.loc[cells.index].duplicated(["run", "block"])]
    ask_about_codes(cells, name, settings.missing)
    return is_categorical(cells.tolist(), name, settings)


def _code_targets(design: Design, cells: list[str | None], settings: DataSettings, predicted_only: bool) -> _RowTargets:
    """Turn the target's cells into class codes, or into numbers for regression."""
    if settings.task == "regression":
        cells = [None if cell and name_key(cell) == REST else cell for cell in cells]
        values = parse_numbers(cells, design.target_name)
        ask_about_codes(cells, design.target_name, settings.missing)
        return _RowTargets(values, (), ~np.isnan(values))
    if not settings.classes:
        ask_about_codes(cells, design.target_name, settings.missing)
    if predicted_only:
        spellings = {value_key(name): name for name in all_classes(design, settings)}
        classes = tuple(spellings.get(value_key(name), name) for name in settings.classes)
    else:
        classes = _choose_classes(design, settings)
    codes = pd.Index(classes).get_indexer(cells)
    return _RowTargets(codes, classes, codes >= 0)


def _gap_notes(design: Design, confound: str, sample_ids: Array, keep: Bools, complete: Bools) -> list[Note]:
    """Note the samples that are dropped because no row of theirs has the confound, and those that lose some rows."""
    lacks_confound = keep & ~complete
    sample_survives = np.isin(sample_ids, sample_ids[complete])
    rows_of_dropped = np.flatnonzero(lacks_confound & ~sample_survives)
    first_rows = rows_of_dropped[first_positions(sample_ids[rows_of_dropped])]
    notes = []
    if dropped := design.rows["name"].iloc[first_rows].tolist():
        text = f"Dropped {counted(len(dropped), 'sample')} with no {confound}."
        notes.append(Note("dropped", text, "step", listed(dropped)))
    if lacks_confound.sum() > len(rows_of_dropped):
        text = f"Some events have no {confound}; their sample takes the mean of its other events."
        notes.append(Note("confound-gap", text, "step"))
    return notes


def _choose_classes(design: Design, settings: DataSettings) -> tuple[str, ...]:
    """Choose the classes to tell apart, and check that they can be. The first is the positive one."""
    present, target = all_classes(design, settings), design.target_name
    chosen = _requested_classes(present, settings) if settings.classes else _default_classes(present)
    if len(chosen) < 2:
        raise InputError(
            f"There is only one class to learn ({listed(chosen) or 'none'}); at least two are needed. "
            f"{target} holds {listed(present) or 'nothing usable'}. Check ⟦target⟧ and ⟦classes⟧."
        )
    if not settings.classes and len(chosen) > 2:
        _check_spellings(chosen, target)
    _check_not_continuous(chosen, target, settings)
    return tuple(chosen)


def _requested_classes(present: list[str], settings: DataSettings) -> list[str]:
    """List the classes that the user named, in their order, as the data spell them."""
    spellings = {value_key(name): name for name in present}
    if unknown := [name for name in settings.classes if value_key(name) not in spellings]:
        raise InputError(
            f"No sample has the class {listed(unknown)}. The classes are {listed(present, 20)}; "
            "choose from them with ⟦classes⟧."
        )
    return list(dict.fromkeys(spellings[value_key(name)] for name in settings.classes))


def _default_classes(present: list[str]) -> list[str]:
    """List every condition but rest, with controls last and 1 before 0."""
    classes = [name for name in present if name_key(name) != REST]
    classes.sort(key=lambda name: name_key(name) in _CONTROLS)
    if list(map(value_key, classes)) == ["0", "1"]:
        classes.reverse()
    return classes


def _check_not_continuous(chosen: list[str], target: str, settings: DataSettings) -> None:
    """Ask about a target with so many values that it is probably a number to predict."""
    regression = Answer("Predict it as a number", {"task": "regression"})
    if len(chosen) > MAX_CLASSES:
        raise InputError(
            f"{target} has {len(chosen)} different values; the limit is {MAX_CLASSES} classes. "
            "For a continuous target use ⟦task regression⟧.",
            regression,
        )
    declared_classes = settings.classes or name_key(target) in map(name_key, settings.categorical)
    if len(chosen) > _MAX_NUMERIC_CLASSES and all(map(is_number, chosen)) and not declared_classes:
        raise InputError(
            f"{target} holds {len(chosen)} different numbers. For a continuous target use ⟦task regression⟧. "
            f"If each number is a class, say so with {option('categorical', target)}.",
            regression,
            Answer("Each number is a class", {"categorical": [target]}),
        )


def _check_spellings(classes: list[str], target: str) -> None:
    """Ask about a class that may stand for another, as F for Female, or for no value at all."""
    as_they_are = Answer("They are all classes", {"classes": classes})
    advice = "To use the classes as they are, name them in ⟦classes⟧."
    if blanks := [name for name in classes if name_key(name) in _MAY_BE_BLANK]:
        raise InputError(
            f"{target} holds '{blanks[0]}'. If that means 'not measured', say {option('missing', blanks[0])}. {advice}",
            Answer(f"'{blanks[0]}' means not measured", {"missing": [blanks[0]]}),
            as_they_are,
        )
    by_key = {name_key(name): name for name in classes}
    shortened = [word for word in _OFTEN_SHORTENED if word in by_key and word[0] in by_key]
    if shortened:
        pairs = [(by_key[word], by_key[word[0]]) for word in shortened]
        pools = [f"{word}={word},{letter}" for word, letter in pairs]
        raise InputError(
            f"{target} holds both {' and '.join(pairs[0])}. If they are one, say {option('pool', *pools)}. {advice}",
            Answer("They are one", {"pool": pools}),
            as_they_are,
        )


def _sample_ids(design: Design, settings: DataSettings) -> Array:
    """Give each row a number, which it shares with the other rows of the same sample."""
    if settings.samples == "scans":
        return np.arange(len(design.rows))
    if design.kind == "maps":
        raise InputError(f"⟦samples {settings.samples}⟧ needs a time series, and these images are maps.")
    if settings.samples != "blocks" and not design.has_events:
        raise InputError(
            f"⟦samples {settings.samples}⟧ needs events files. With a label for each scan, use ⟦samples blocks⟧."
        )
    within = "target" if settings.samples == "betas" else "block"
    return np.asarray(design.rows.groupby(["run", within], dropna=False).ngroup())
