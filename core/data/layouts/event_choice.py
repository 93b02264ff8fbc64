"""All runs' events in one table, and which of them are analysed."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...base.errors import InputError, counted, listed
from ...base.notes import Note
from ...settings import DataSettings
from ..formats.cells import categories, identity, key, respellings
from ..formats.events import TARGET_NAMES, read_events, read_three_column
from ..formats.tables import find_column, matching
from .design import REST
from .missing_codes import blank_codes
from .pairing import RunFiles
from .pooled_classes import conditions_of
from .row_filters import Rule, choose_rows, rules_of
from .trial_parts import ask_about_parts

_TIMES = ["onset", "duration"]
_MARKER_WORDS = "start|begin|end|finish|finished|done|trigger|sync|ttl|pulse|dummy|instructions?|countdown|wait"
_MARKER_NAME = re.compile(rf"(?<![a-z])(run|scan|task|block|exp|experiment)?({_MARKER_WORDS})(?![a-z])")
_BETWEEN_TRIALS = re.compile(r"fix(ation)?(_?cross)?|i[ts]i")
_MARKER_IF_ONCE = re.compile(r"(?<![a-z])stop(?![a-z])")  # which is also a condition, in many trials


@dataclass(frozen=True)
class Events:
    """`timing` and `columns` have the same rows: the events that have an onset, a duration and a condition.

    `timing` has `run` (a position), `onset`, `duration`, `target`, and:

    - `kept`: the rules leave it in.
    - `is_class`: its target is one that the analysis is about.
    - `regressor`: its column in a GLM. Events that are left out still cause a response, so they get their own.
    """

    timing: pd.DataFrame
    columns: pd.DataFrame  # the user's other columns, as text
    target_column: str
    notes: list[Note]


def choose_events(files: list[RunFiles], run_names: list[str], settings: DataSettings) -> Events:
    tables, targets = zip(*(_read(run, settings.target) for run in files), strict=True)
    target = targets[0]
    table = _stacked([own.rename(columns={name: target}) for own, name in zip(tables, targets, strict=True)])
    runs = np.repeat(np.arange(len(files)), [len(own) for own in tables])
    timing = table[_TIMES].assign(run=runs)
    columns, notes = blank_codes(_as_text(table), settings.missing, spared=_TIMES)
    if not files[0].events and (table["weight"] != 1).any():
        notes.append(Note("weights", "The weights in the three-column files are not all 1. They were ignored."))
    notes += respellings(columns[target], "condition")
    timing["target"] = pd.Series(categories(columns[target]), dtype=object)

    rules = rules_of(settings)
    ruled = columns if matching(columns, ["run"]) else columns.assign(run=np.array(run_names)[runs])
    timing["kept"], rule_notes = choose_rows(ruled, rules, settings, "the events", "event")
    timing["regressor"] = timing["target"].where(timing["kept"], _left_out_as(timing["target"], ruled, rules))
    complete = timing[[*_TIMES, "target"]].notna().all(axis=1)
    if count := (timing["kept"] & ~complete).sum():
        notes.append(
            Note("dropped", f"Dropped {counted(count, 'event')} with no onset, duration or condition.", "step")
        )
    for number, run in enumerate(files):
        if not complete[runs == number].any():
            raise InputError(
                f"{listed(path.name for path in run.timing)}: no event has an onset, a duration and a condition. "
                "Fill them in (0 is a valid duration), or remove the run."
            )

    timing, columns = timing[complete].reset_index(drop=True), columns[complete].reset_index(drop=True)
    if not settings.classes and (is_marker := _markers(timing)).any():
        timing["kept"] &= ~is_marker
        text = f"Left out {listed(timing['target'][is_marker].unique())}, which only mark times or pauses in the runs."
        notes.append(Note("markers", f"{text} To use one, name it in ⟦classes⟧."))
    timing["is_class"] = _is_class(timing, settings)
    analysed = timing["kept"] & timing["is_class"]
    answered = [target, *(rule.column for rule in rules if rule.setting == "keep")]
    ask_about_parts(timing[analysed], columns[analysed].drop(columns=matching(columns, answered)), target)
    return Events(timing, columns.drop(columns=_TIMES), target, notes + rule_notes)


def _markers(timing: pd.DataFrame) -> pd.Series:
    """The rows of conditions that are no stimuli, such as 'start'. It takes two signs, and two other conditions."""
    by_run = timing.groupby("run")["onset"]
    signs = pd.DataFrame(
        {
            "once": ~timing.duplicated(["run", "target"], keep=False),
            "instant": timing["duration"] == 0,
            "at_an_end": (timing["onset"] == by_run.transform("min")) | (timing["onset"] == by_run.transform("max")),
        }
    )
    once, instant, at_an_end = (signs[sign].groupby(timing["target"]).transform("all") for sign in signs)
    words = timing["target"].str.replace(r"(?<=[a-z])(?=[A-Z])", "_", regex=True).str.lower()
    is_marker = (
        (words.map(_MARKER_NAME.search).notna() & (once | instant))
        | (words.map(_MARKER_IF_ONCE.search).notna() & once)
        | words.map(_BETWEEN_TRIALS.fullmatch).notna()
        | (once & instant & at_an_end)
    )
    return is_marker & (timing["target"][~is_marker].nunique() > 1)


def _read(run: RunFiles, target: str | None) -> tuple[pd.DataFrame, str]:
    """One run's events, and their column of targets."""
    if run.events is None:
        return pd.concat([read_three_column(path, condition) for condition, path in run.conditions]), "condition"
    table = read_events(run.events)
    return table, find_column(table, target, TARGET_NAMES, "target", run.events.name)


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """A column that one run's file spells in another case is the same column."""
    spelling: dict[str, str] = {}
    alike = []
    for table in tables:
        single = [name for name in table.columns if len(matching(table, [name])) == 1]
        alike.append(table.rename(columns={name: spelling.setdefault(key(name), name) for name in single}))
    return pd.concat(alike, ignore_index=True)


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    def text(cell: object) -> str | None:
        return None if pd.isna(cell) else f"{cell:.12g}" if isinstance(cell, float) else str(cell)

    return pd.DataFrame({name: [text(cell) for cell in table[name]] for name in table}, dtype=object)


def _left_out_as(targets: pd.Series, columns: pd.DataFrame, rules: list[Rule]) -> pd.Series:
    """A name for each kind of event that is left out: cues of one item differ from its ratings, and from other cues."""
    names = "left out\t" + targets.fillna("").astype(str)
    for column in matching(columns, [rule.column for rule in rules if "=" in rule.sign and rule.sign[0] in "!="]):
        names += "\t" + columns[column].fillna("").astype(str)
    return names


def _is_class(timing: pd.DataFrame, settings: DataSettings) -> pd.Series:
    if settings.classes and settings.task == "classification":
        return timing["target"].map(identity).isin(set(map(identity, conditions_of(settings))))
    has_kept_events = timing.groupby("target")["kept"].transform("any")
    return (timing["target"].map(key) != REST) & has_kept_events
