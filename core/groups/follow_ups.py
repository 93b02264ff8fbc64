"""A group's answers to what was asked of each subject: confusions, distances, lesions, baselines and transfer."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.spaces.space import Files
from ..evidence.group_test import group_test
from ..evidence.shared_pattern import Agreement, pool_subjects, shared_pattern_test
from ..reporting.follow_up_wording import has_lesions
from ..results.analysis_summary import TransferSummary
from ..results.confusion import confusion_of
from ..results.follow_up_files import SHARED_COLUMNS, summarise_transfer
from ..results.group_summary import GroupSummary
from ..results.null_files import CLASS_PAIRS_NULL, null_draws
from ..results.result import Result
from .regions import N_DRAWS, mean_lesions

_PAIR = ["label", "class_a", "class_b"]


def with_follow_ups(group: Result[GroupSummary], seed: int) -> Result[GroupSummary]:
    summary, tables = group.summary, {}
    if summary.classes:
        tables["confusion"] = confusion_of(group)
    if sum(member.has("class_pairs") for member in group.members.values()) > 1:
        tables["class_pairs"] = _class_pairs(group, seed)
    if all(has_lesions(member) for member in group.members.values()):
        tables["regions"] = group.table("regions").join(mean_lesions(group.members), on="label")
    baselines = [member.summary.baseline for member in group.members.values()]
    if None not in baselines:
        group = group.with_summary(baseline=float(np.mean(baselines)))
    group = replace(group, files=group.files | Files(tables))
    if not any(member.summary.transfer for member in group.members.values()):
        return group
    regions, transfer = _transfer(group)
    return replace(group, files=group.files | Files({"regions": regions})).with_summary(transfer=transfer)


def _class_pairs(group: Result[GroupSummary], seed: int) -> pd.DataFrame:
    """Average the subjects' distances, and test them as the regions are."""
    members = [member for member in group.members.values() if member.has("class_pairs")]
    tables = [member.table("class_pairs").set_index(_PAIR) for member in members]
    table = pd.concat(tables).groupby(_PAIR, sort=False).agg({"region": "first", "distance": "mean"})
    z, nulls = [], []
    for member, of_member in zip(members, tables, strict=True):
        draws = pd.DataFrame(null_draws(member.files.images[CLASS_PAIRS_NULL]), columns=of_member.index)
        nulls.append(draws.reindex(columns=table.index, fill_value=0).to_numpy())
        z.append(np.where(of_member["distance"].reindex(table.index).notna(), nulls[-1][0], np.nan))
    table = table.assign(p_fwe=group_test(np.array(z), nulls, N_DRAWS, seed).p).reset_index()
    return table[["label", "region", "class_a", "class_b", "distance", "p_fwe"]]


def _transfer(group: Result[GroupSummary]) -> tuple[pd.DataFrame, TransferSummary]:
    """Add to the group's regions where its subjects' two contrasts share a pattern."""
    regions, members = group.table("regions"), group.members.values()
    tables = [member.table("agreements").set_index("label") for member in members if member.has("agreements")]
    if not tables:
        return regions, next(filter(None, (member.summary.transfer for member in members)))
    test = shared_pattern_test(pool_subjects([table[list(Agreement._fields)] for table in tables]))
    return regions.join(test[SHARED_COLUMNS], on="label"), summarise_transfer(test)
