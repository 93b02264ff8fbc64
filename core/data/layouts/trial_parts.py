"""Trials that take several rows, such as a cue, a task and a rating, which all name the same item.

Taken together they would be one block, and a model could tell the items apart by their cues alone.
"""

import itertools
import re

import pandas as pd

from ...base.errors import Answer, InputError, listed
from ...base.messages import option
from ..formats.cells import key
from .labelling import BLOCK_GAP

_PART_COLUMN = re.compile(r"trial_?type|event(_?(type|name))?|(trial_|task_)?(phase|part|stage|epoch|period)|type")
_PART_NAME = re.compile(r"cue|instruct|prompt|rat(e|ing)|feedback|resp|button|probe|delay")
_CUE_NAME = re.compile(r"cue|instruct|prompt")
_STIMULUS_COLUMN = re.compile(r"file|clip|video|movie|image|sound|^stim(ulus)?(_(id|name))?$")
_MAX_PARTS = 10
_USUALLY = 0.8
_MIN_TRIALS = 4


def ask_about_parts(timing: pd.DataFrame, columns: pd.DataFrame, target: str) -> None:
    """Stop if some column shows that rows of one target are different parts of a trial."""
    order = timing.sort_values(["run", "onset"], kind="stable").index
    timing, columns = timing.loc[order], columns.loc[order]
    candidates = [name for name in columns if 2 <= columns[name].nunique() <= _MAX_PARTS and name != "onset"]
    if any(_STIMULUS_COLUMN.search(key(name)) and _sets_duration(timing, columns[name]) for name in candidates):
        candidates = [name for name in candidates if name != "duration" and not _STIMULUS_COLUMN.search(key(name))]
    candidates.sort(key=lambda name: (not _PART_COLUMN.fullmatch(key(name)), name == "duration"))
    for name in candidates:
        if _tells_parts(timing, columns[name]):
            parts = columns[name].dropna().unique().tolist()
            raise InputError(
                f"Rows with the same {target} are different parts of a trial: their {name} is {listed(parts)}. "
                f"A model could tell the classes apart by any one of these, such as a cue. Say which you mean, as "
                f"with {option('keep', f'{name}={parts[1]}')}; to use several, list them with commas.",
                *(Answer(f"Use {name} {part}", {"keep": [f"{name}={part}"]}) for part in parts),
                Answer("Use them all", {"keep": [f"{name}={','.join(parts)}"]}),
            )


def _sets_duration(timing: pd.DataFrame, stimuli: pd.Series) -> bool:
    """As clips of unequal length do, which are no parts of a trial unless one is named as a cue."""
    has_cue = any(_CUE_NAME.search(key(name)) for name in stimuli.dropna())
    return bool((timing["duration"].groupby(stimuli).nunique() == 1).all()) and not has_cue


def _tells_parts(timing: pd.DataFrame, kinds: pd.Series) -> bool:
    """Whether one kind of row regularly leads to another kind with the same target, and is unlike it."""
    continues = (timing["run"] == timing["run"].shift(-1)) & (timing["target"] == timing["target"].shift(-1))
    steps = pd.crosstab(kinds[continues], kinds.shift(-1)[continues]).stack()
    counts, durations = kinds.value_counts(), timing["duration"].groupby(kinds).median()
    # For each kind, the share of its rows that open a block
    pause = timing["onset"] - (timing["onset"] + timing["duration"]).shift()
    opens = (~continues.shift(fill_value=False) | (pause > BLOCK_GAP)).groupby(kinds).mean()
    named_column = _PART_COLUMN.fullmatch(key(str(kinds.name))) is not None
    for first, second in itertools.permutations(counts.index, 2):
        count = steps.get((first, second), 0)
        leads, follows = count >= _USUALLY * counts[first], count >= _USUALLY * counts[second]
        if count < _MIN_TRIALS or not (leads or follows):
            continue
        shorter, longer = sorted(durations[[first, second]])
        unlike = longer >= 1.5 * shorter
        opens_trials = leads and opens[first] >= _USUALLY
        if named_column and (opens_trials or (leads and follows) or _PART_NAME.search(key(f"{first} {second}"))):
            return True
        # Errors and a one-back task's targets follow other rows too, but they open no block.
        if opens_trials and (_CUE_NAME.search(key(first)) or (unlike and (follows or kinds.name != "duration"))):
            return True
    return False
