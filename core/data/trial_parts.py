"""Trials that take several rows, such as a cue, a task and a rating, which all name the same item.

Taken together they would be one block, and a model could tell the items apart by their cues alone.
"""

import itertools
import re

import pandas as pd

from core.data.cells import key
from core.data.labelling import BLOCK_GAP
from core.errors import Answer, InputError, listed
from core.messages import option

_PART_COLUMN = re.compile(r"trial_?type|event(_?(type|name))?|(trial_|task_)?(phase|part|stage|epoch|period)|type")
_PART_NAME = re.compile(r"cue|instruct|prompt|rat(e|ing)|feedback|resp|button|probe|delay")
_MOST_PARTS = 10
_USUALLY = 0.8
_LEAST_TRIALS = 4


def ask_about_parts(timing: pd.DataFrame, columns: pd.DataFrame, target: str) -> None:
    """Stop if some column shows that rows of one target are different parts of a trial."""
    order = timing.sort_values(["run", "onset"], kind="stable").index
    timing, columns = timing.loc[order], columns.loc[order]
    candidates = [name for name in columns if 2 <= columns[name].nunique() <= _MOST_PARTS and name != "onset"]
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
        if count < _LEAST_TRIALS or not (leads or follows):
            continue
        shorter, longer = sorted(durations[[first, second]])
        unlike = longer > 1.2 * shorter
        if named_column and (_PART_NAME.search(key(f"{first} {second}")) or (leads and opens[first] >= _USUALLY)):
            return True
        # Rare rows within a block, such as a one-back task's targets, follow other rows without being parts.
        if (leads and follows and (named_column or unlike)) or (unlike and kinds.name != "duration"):
            return True
    return False
