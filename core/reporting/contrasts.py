"""The regions that two contrasts share, and those that only one has."""

from typing import Any

import numpy as np
import pandas as pd

from ..base.errors import InputError
from ..evidence import LEVEL
from ..results.analysis_summary import AnalysisSummary
from ..results.group_summary import GroupSummary
from ..results.migration import with_all_test_columns
from ..results.region_test_versions import MIXED_TESTS
from ..results.result import Result
from ..results.summary import Summary
from .agreement import merge_region_tables, same_atlas

SUPPORT = ("both", "first only", "second only", "neither")
NO_TEST_OF_DIFFERENCE = (
    "This list is no test: a region that is supported in one contrast only may just have missed in the other, and one "
    "that is supported in both need not hold one pattern for both."
)
_COLUMNS = ["label", "region", "modality", "z", "p_fwe", "mean_effect", "pattern_effect"]


Compared = Result[Any]  # of an analysis or a group


def as_compared(result: Result[Summary]) -> Compared:
    """Refuse a result that is neither an analysis nor a group."""
    return result if isinstance(result.summary, GroupSummary) else result.of_kind(AnalysisSummary)


def reference_of(result: Compared) -> Result[AnalysisSummary]:
    """Give an analysis itself, and for a group the subject whose atlas and settings stand for all."""
    return result.members[result.summary.drawn_on] if result.members else result


def why_not_comparable(first: Compared, second: Compared) -> str | None:
    """Say why two results' supported regions cannot be compared. None if they can."""
    if not (first.summary.has_test and second.summary.has_test):
        return "Both results need a region test, and so an atlas and a design that allows one."
    first_reference, second_reference = reference_of(first), reference_of(second)
    if first_reference.summary.applied_to or second_reference.summary.applied_to:
        return (
            "The region test of an applied analysis is that of its training data, and says nothing of the new data. "
            "Analyse those by themselves."
        )
    if first.summary.test_version != second.summary.test_version:
        return MIXED_TESTS
    if not same_atlas(first_reference, second_reference):
        return "The two results have different atlases, so their regions do not match."
    return None


def shared_and_separate(first: Compared, second: Compared) -> pd.DataFrame:
    """Make a row for each region that both results tested: where it is `supported_in`, and each one's evidence."""
    if reason := why_not_comparable(first, second):
        raise InputError(reason)
    first_table = with_all_test_columns(first.table("regions")).filter(_COLUMNS)
    second_table = with_all_test_columns(second.table("regions")).filter(_COLUMNS).drop(columns="region")
    table = merge_region_tables(first.summary, first_table, second.summary, second_table)
    in_first, in_second = table["p_fwe_first"] <= LEVEL, table["p_fwe_second"] <= LEVEL
    support = np.select([in_first & in_second, in_first, in_second], [0, 1, 2], 3)  # positions in SUPPORT
    table.insert(2, "supported_in", np.array(SUPPORT)[support])
    strength = table[["z_first", "z_second"]].max(axis=1).fillna(0)
    return table.iloc[np.lexsort((-strength, support))].reset_index(drop=True)
