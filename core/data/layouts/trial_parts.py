"""Trials that take several rows, such as a cue, a task and a rating, which all name the same item.

Taken together they would be one block, and a model could tell the items apart by their cues alone.
"""

import itertools
import re

import pandas as pd

from ...base.errors import Answer, InputError, listed
from ...base.messages import option
from ..formats.cells import name_key
from .labelling import BLOCK_GAP

_PART_COLUMN = re.compile(r"trial_?type|event(_?(type|name))?|(trial_|task_)?(phase|part|stage|epoch|period)|type")
_PART_NAME = re.compile(r"cue|instruct|prompt|rat(e|ing)|feedback|resp|button|probe|delay")
_CUE_NAME = re.compile(r"cue|instruct|prompt")
_STIMULUS_COLUMN = re.compile(r"file|clip|video|movie|image|sound|^stim(ulus)?(_(id|name))?$")
_MAX_PARTS = 10
_USUALLY = 0.8  # the share of rows for which something must hold to be the rule
_MIN_TRIALS = 4


def ask_about_parts(timing: pd.DataFrame, columns: pd.DataFrame, target: str) -> None:
    """Stop if some column shows that rows of one target are different parts of a trial."""
    order = timing.sort_values(["run", "onset"], kind="stable").index
    timing, columns = timing.loc[order], columns.loc[order]
    candidates = [name for name in columns if 2 <= columns[name].nunique() <= _MAX_PARTS and name != "onset"]
    if any(_STIMULUS_COLUMN.search(name_key(name)) and _sets_duration(timing, columns[name]) for name in candidates):
        candidates = [name for name in candidates if name != "duration" and not _STIMULUS_COLUMN.search(name_key(name))]
    # Columns that are named for parts of trials are tried first, and durations last.
    candidates.sort(key=lambda name: (not _PART_COLUMN.fullmatch(name_key(name)), name == "duration"))
    for name in candidates:
        if _tells_parts(timing, columns[name]):
            parts = columns[name].dropna().unique().tolist()
            raise InputError(
                f"Rows with the same {target} are different parts of a trial: their {name} is {listed(parts)}. "
                f"A model could tell the classes apart by any one of these, such as a cue. Say which you mean, as "
                f"with {option('keep', f'{name}={parts[1]}')}; to use several, list them with commas.",
                *(Answer(f"Use {name} {trial_part}", {"keep": [f"{name}={trial_part}"]}) for trial_part in parts),
                Answer("Use them all", {"keep": [f"{name}={','.join(parts)}"]}),
            )


def _sets_duration(timing: pd.DataFrame, stimuli: pd.Series) -> bool:
    """Return whether each stimulus has one duration, and none is named as a cue.

    Clips of unequal length are like that, and they are no parts of a trial.
    """
    has_cue = any(_CUE_NAME.search(name_key(name)) for name in stimuli.dropna())
    return bool((timing["duration"].groupby(stimuli).nunique() == 1).all()) and not has_cue


def _tells_parts(timing: pd.DataFrame, kinds: pd.Series) -> bool:
    """Return whether one kind of row regularly leads to another kind with the same target, and is unlike it.

    `kinds` is the column to judge. Both arguments are in order of time.
    """
    next_has_same_target = (timing["run"] == timing["run"].shift(-1)) & (timing["target"] == timing["target"].shift(-1))
    n_transitions = pd.crosstab(kinds[next_has_same_target], kinds.shift(-1)[next_has_same_target]).stack()
    n_rows = kinds.value_counts()
    durations = timing["duration"].groupby(kinds).median()
    pause_before = timing["onset"] - (timing["onset"] + timing["duration"]).shift()
    opens_block = ~next_has_same_target.shift(fill_value=False) | (pause_before > BLOCK_GAP)
    share_opening = opens_block.groupby(kinds).mean()
    is_part_column = _PART_COLUMN.fullmatch(name_key(str(kinds.name))) is not None

    for first, second in itertools.permutations(n_rows.index, 2):
        count = n_transitions.get((first, second), 0)
        first_leads = count >= _USUALLY * n_rows[first]
        second_follows = count >= _USUALLY * n_rows[second]
        if count < _MIN_TRIALS or not (first_leads or second_follows):
            continue
        first_opens_trials = first_leads and share_opening[first] >= _USUALLY
        is_named_as_part = _PART_NAME.search(name_key(f"{first} {second}"))
        if is_part_column and (first_opens_trials or (first_leads and second_follows) or is_named_as_part):
            return True
        # Errors and a one-back task's targets follow other rows too, but they open no block.
        shorter, longer = sorted(durations[[first, second]])
        differ_in_length = longer >= 1.5 * shorter and (second_follows or kinds.name != "duration")
        if first_opens_trials and (_CUE_NAME.search(name_key(first)) or differ_in_length):
            return True
    return False
