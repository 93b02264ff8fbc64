"""The summary of two contrasts that were tested against each other."""

from typing import Literal

from ..settings import CompareSettings
from .summary import Summary, SummaryModel

# What the tests were run on. For two groups: each subject's two contrasts, the subjects' mean maps, or their effects.
Basis = Literal["maps", "each subject", "subjects' maps", "subjects' effects"]


class ComparedContrast(SummaryModel):
    name: str  # of its result
    classes: list[str]  # in the order in which they stand for the other's
    target: str
    n_units: int  # runs or subjects
    is_between: bool = False


class ComparisonSummary(Summary):
    kind: Literal["comparison"] = "comparison"
    contrasts: tuple[ComparedContrast, ComparedContrast]
    basis: Basis
    unit: str  # the noun for a run or subject
    n_paired: int  # the units in which the difference was taken; 0 if it was taken between people
    n_in_both: int = 0
    per_sd: bool  # whether effects are for one SD of each target, since the targets have different units
    atlas: str | None
    n_regions: int
    n_differ: int | None  # None if that test is withheld
    n_shared: int | None
    n_opposite: int = 0
    smallest_p: float | None = None  # that the test of a difference can give
    why_no_difference: str | None = None
    why_no_sharing: str | None = None
    settings: CompareSettings
