"""All runs' events in one table, and which of them are analysed."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...base.arrays import Ints
from ...base.errors import InputError, counted, listed
from ...base.notes import Note
from ...settings import DataSettings
from ..formats.cells import name_key, respelling_notes, unify_spellings, value_key
from ..formats.events import TARGET_NAMES, read_events, read_three_column
from ..formats.tables import columns_named, find_column
from .design import REST
from .missing_codes import blank_codes
from .pairing import RunFiles
from .pooled_classes import conditions_of
from .row_filters import Rule, choose_rows, parse_rules
from .trial_parts import ask_about_parts

_TIMES = ["onset", "duration"]
# Names of rows that mark a time in the run, and are no stimuli
_MARKER_WORDS = "start|begin|end|finish|finished|done|trigger|sync|ttl|pulse|dummy|instructions?|countdown|wait"
_MARKER_NAME = re.compile(rf"(?<![a-z])(run|scan|task|block|exp|experiment)?({_MARKER_WORDS})(?![a-z])")
_BETWEEN_TRIALS = re.compile(r"fix(ation)?(_?cross)?|i[ts]i")
_MARKER_IF_ONCE = re.compile(r"(?<![a-z])stop(?![a-z])")  # which is also a condition, in many trials


@dataclass(frozen=True)
class Events:
    """The events of all runs that have an onset, a duration and a condition.

    `timing` and `columns` have a row for each. `timing` has `run` (a position), `onset`, `duration`, `target`, and:

    - `kept`: the rules leave it in.
    - `is_class`: its target is one that the analysis is about.
    - `regressor`: its column in a GLM. Events that are left out still cause a response, so they get their own.
    """

    timing: pd.DataFrame
    columns: pd.DataFrame  # the user's other columns, as text
    target_column: str
    notes: list[Note]


class _EventRows(NamedTuple):
    """Every row of every run's timing files, as it was read."""

    table: pd.DataFrame
    run_of_row: Ints  # positions among the runs
    target_column: str


def choose_events(files: list[RunFiles], run_names: list[str], settings: DataSettings) -> Events:
    """Read every run's events, and mark those that the user's rules keep and those that are classes."""
    table, run_of_row, target = _read_all_runs(files, settings.target)
    columns, notes = blank_codes(_as_text(table), settings.missing, spared=_TIMES)
    if not files[0].events and (table["weight"] != 1).any():
        notes.append(Note("weights", "The weights in the three-column files are not all 1. They were ignored."))
    notes += respelling_notes(columns[target], "condition")
    timing = table[_TIMES].assign(run=run_of_row)
    timing["target"] = pd.Series(unify_spellings(columns[target]), dtype=object)

    rules = parse_rules(settings.keep, settings.drop)
    rule_columns = columns if columns_named(columns, ["run"]) else columns.assign(run=np.array(run_names)[run_of_row])
    timing["kept"], rule_notes = choose_rows(rule_columns, rules, settings.missing, "the events", "event")
    left_out_names = _regressors_if_left_out(timing["target"], rule_columns, rules)
    timing["regressor"] = timing["target"].where(timing["kept"], left_out_names)

    is_complete = timing[[*_TIMES, "target"]].notna().all(axis=1)
    n_incomplete = (timing["kept"] & ~is_complete).sum()
    if n_incomplete:
        text = f"Dropped {counted(n_incomplete, 'event')} with no onset, duration or condition."
        notes.append(Note("dropped", text, "step"))
    timing = timing[is_complete].reset_index(drop=True)
    columns = columns[is_complete].reset_index(drop=True)
    _require_events_in_every_run(files, timing["run"])

    if not settings.classes:
        is_marker = _find_markers(timing)
        timing["kept"] &= ~is_marker
        notes += _marker_notes(timing["target"][is_marker])
    timing["is_class"] = _is_class(timing, settings)
    _ask_about_trial_parts(timing, columns, target, rules)
    return Events(timing, columns.drop(columns=_TIMES), target, notes + rule_notes)


def _require_events_in_every_run(files: list[RunFiles], run_of_event: pd.Series) -> None:
    for number, run in enumerate(files):
        if not (run_of_event == number).any():
            raise InputError(
                f"{listed(path.name for path in run.timing)}: no event has an onset, a duration and a condition. "
                "Fill them in (0 is a valid duration), or remove the run."
            )


def _ask_about_trial_parts(timing: pd.DataFrame, columns: pd.DataFrame, target: str, rules: list[Rule]) -> None:
    """Ask whether the analysed events are parts of trials, except by a column that the user has chosen from."""
    is_analysed = timing["kept"] & timing["is_class"]
    answered = [target, *(rule.column for rule in rules if rule.setting == "keep")]
    open_columns = columns[is_analysed].drop(columns=columns_named(columns, answered))
    ask_about_parts(timing[is_analysed], open_columns, target)


def _find_markers(timing: pd.DataFrame) -> pd.Series:
    """Flag the rows of conditions that are no stimuli, such as 'start' or 'fixation'.

    A name of the pause between trials is enough; any other marker needs two signs. Nothing is flagged unless two other
    conditions remain.
    """

    def in_all_rows_of_condition(flags: pd.Series) -> pd.Series:
        return flags.groupby(timing["target"]).transform("all")

    onsets_by_run = timing.groupby("run")["onset"]
    is_first = timing["onset"] == onsets_by_run.transform("min")
    is_last = timing["onset"] == onsets_by_run.transform("max")
    at_an_end = in_all_rows_of_condition(is_first | is_last)
    once_per_run = in_all_rows_of_condition(~timing.duplicated(["run", "target"], keep=False))
    instant = in_all_rows_of_condition(timing["duration"] == 0)

    names = timing["target"].str.replace(r"(?<=[a-z])(?=[A-Z])", "_", regex=True).str.lower()  # runStart → run_start
    is_marker = (
        (names.map(_MARKER_NAME.search).notna() & (once_per_run | instant))
        | (names.map(_MARKER_IF_ONCE.search).notna() & once_per_run)
        | names.map(_BETWEEN_TRIALS.fullmatch).notna()
        | (once_per_run & instant & at_an_end)
    )
    if timing["target"][~is_marker].nunique() < 2:
        return pd.Series(False, timing.index)
    return is_marker


def _marker_notes(markers: pd.Series) -> list[Note]:
    if markers.empty:
        return []
    text = f"Left out {listed(markers.unique())}, which only mark times or pauses in the runs."
    return [Note("markers", f"{text} To use one, name it in ⟦classes⟧.")]


def _read_all_runs(files: list[RunFiles], chosen_target: str | None) -> _EventRows:
    """Read the runs' events into one table, whose column of targets is named as in the first run."""
    tables, target_columns = zip(*(_read_run(run, chosen_target) for run in files), strict=True)
    target = target_columns[0]
    renamed = [table.rename(columns={name: target}) for table, name in zip(tables, target_columns, strict=True)]
    run_of_row = np.repeat(np.arange(len(files)), [len(table) for table in tables])
    return _EventRows(_concatenate(renamed), run_of_row, target)


def _read_run(run: RunFiles, chosen_target: str | None) -> tuple[pd.DataFrame, str]:
    """Read one run's events, and return them with the name of their column of targets."""
    if run.events is None:
        return pd.concat([read_three_column(path, condition) for condition, path in run.conditions]), "condition"
    table = read_events(run.events)
    return table, find_column(table, chosen_target, TARGET_NAMES, "target", run.events.name)


def _concatenate(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Put the tables under each other. A column that one of them spells in another case is the same column."""
    first_spelling: dict[str, str] = {}
    respelled = []
    for table in tables:
        unambiguous = [name for name in table.columns if len(columns_named(table, [name])) == 1]
        new_names = {name: first_spelling.setdefault(name_key(name), name) for name in unambiguous}
        respelled.append(table.rename(columns=new_names))
    return pd.concat(respelled, ignore_index=True)


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Turn every cell into text or None, as the cells of a sample table are."""

    def text(cell: object) -> str | None:
        if pd.isna(cell):
            return None
        return f"{cell:.12g}" if isinstance(cell, float) else str(cell)

    return pd.DataFrame({name: [text(cell) for cell in table[name]] for name in table}, dtype=object)


def _regressors_if_left_out(targets: pd.Series, columns: pd.DataFrame, rules: list[Rule]) -> pd.Series:
    """Name the regressor that each event gets if it is left out.

    The name is made of the event's target and its values in the columns that rules test for equality. So the cues of
    one item are modelled apart from its ratings, and from other items' cues.
    """
    names = "left out\t" + targets.fillna("").astype(str)
    equality_columns = [rule.column for rule in rules if rule.sign in ("=", "==", "!=")]
    for column in columns_named(columns, equality_columns):
        names += "\t" + columns[column].fillna("").astype(str)
    return names


def _is_class(timing: pd.DataFrame, settings: DataSettings) -> pd.Series:
    """Flag the events of the chosen classes, or else of every condition but rest that the rules leave in."""
    if settings.classes and settings.task == "classification":
        return timing["target"].map(value_key).isin(set(map(value_key, conditions_of(settings))))
    has_kept_events = timing.groupby("target")["kept"].transform("any")
    return (timing["target"].map(name_key) != REST) & has_kept_events
