"""Turning the tests of two contrasts into a result."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..base.errors import counted, listed
from ..base.messages import option
from ..base.notes import Note
from ..data.formats.cells import name_key
from ..data.spaces.space import Files
from ..evidence import LEVEL
from ..evidence.shared_pattern import shared_pattern_test
from ..reporting.contrasts import Compared, reference_of, shared_and_separate
from ..reporting.wording import group_noun
from ..results.analysis_summary import AnalysisSummary
from ..results.comparison_summary import Basis, ComparedContrast, ComparisonSummary
from ..results.result import Result
from ..results.tables import PLACE_COLUMNS
from ..settings import CompareSettings
from .two_contrasts import Tests

_NEW_COLUMNS = ["p_differ", "p_shared", "similarity", "z_differ"]
_ANATOMY = ("mean", "mask", "atlas", "mesh", "features", "alignment")  # how the files of a result's space start


class Outcome(NamedTuple):
    tests: Tests
    basis: Basis
    per_sd: bool
    notes: list[Note]


def comparison_result(
    results: tuple[Compared, Compared],
    names: Sequence[str],
    order: list[int],
    outcome: Outcome,
    settings: CompareSettings,
) -> Result[ComparisonSummary]:
    """Make the summary and the table of regions, on the first result's brain. `order` is of the second's classes."""
    first, tests = results[0], outcome.tests
    difference = tests.difference if isinstance(tests.difference, pd.DataFrame) else None
    sharing = shared_pattern_test(tests.agreements) if isinstance(tests.agreements, pd.DataFrame) else None
    table = _region_table(results, [found for found in (difference, sharing) if found is not None])

    classes = [first.summary.classes, [results[1].summary.classes[position] for position in order]]
    contrasts = [
        ComparedContrast(
            name=name,
            classes=its_classes,
            target=result.summary.target,
            n_units=n_units,
            is_between=isinstance(result.summary, AnalysisSummary) and result.summary.between_subjects,
        )
        for result, name, its_classes, n_units in zip(results, names, classes, tests.n_units, strict=True)
    ]
    n_opposite = 0 if sharing is None else int((sharing["p_opposite"] <= LEVEL).sum())
    is_order_chosen = bool(settings.test_classes) or all(
        reference_of(result).summary.settings.classes for result in results
    )
    summary = ComparisonSummary(
        **first.summary.model_dump(include={"space", "mni", "modalities", "modality", "atlas", "test_version"}),
        notes=[
            *_simulation_notes(results),
            *outcome.notes,
            *_confound_notes(results, names),
            *_order_notes(contrasts, n_opposite, is_order_chosen),
        ],
        contrasts=(contrasts[0], contrasts[1]),
        basis=outcome.basis,
        unit=group_noun(first.summary) if isinstance(first.summary, AnalysisSummary) else "subject",
        n_paired=tests.n_paired,
        n_in_both=tests.n_in_both,
        per_sd=outcome.per_sd,
        n_regions=len(table),
        n_differ=None if difference is None else (table["p_differ"] <= LEVEL).sum(),
        n_shared=None if sharing is None else (table["p_shared"] <= LEVEL).sum(),
        n_opposite=n_opposite,
        smallest_p=tests.smallest_p,
        why_no_difference=tests.difference if difference is None else None,
        why_no_sharing=tests.agreements if sharing is None else None,
        settings=settings,
    )
    anatomy = first.files.without(lambda name: not name.startswith(_ANATOMY))
    return Result(summary, anatomy | Files({"regions": table}))


def _region_table(results: tuple[Compared, Compared], tested: list[pd.DataFrame]) -> pd.DataFrame:
    """Add the tests' columns, and each region's name and place, to the list of where it is supported."""
    table, first = shared_and_separate(*results), results[0].table("regions")
    keys = ["label", "modality"] if "modality" in first else ["label"]
    index = pd.MultiIndex.from_frame(table[keys].assign(**{} if "modality" in keys else {"modality": ""}))
    table = table.assign(**dict.fromkeys(_NEW_COLUMNS, np.nan))
    for found in tested:
        columns = found.columns.intersection(_NEW_COLUMNS)
        table[columns] = found[columns].reindex(index).to_numpy()
    return table.merge(first[[*keys, "name", *PLACE_COLUMNS]], on=keys)


def _simulation_notes(results: tuple[Compared, Compared]) -> list[Note]:
    return list(dict.fromkeys(note for result in results for note in result.summary.notes if note.code == "simulated"))


def _confound_notes(results: tuple[Compared, Compared], names: Sequence[str]) -> list[Note]:
    confounds = [reference_of(result).summary.settings.confounds for result in results]
    if set(map(name_key, confounds[0])) == set(map(name_key, confounds[1])):
        return []
    first, second = (
        f"{name} is freed of {listed(its) if its else 'none'}" for name, its in zip(names, confounds, strict=True)
    )
    return [
        Note(
            "confounds", f"Their confounds differ, which alone can make them differ: {first}, and {second}.", "warning"
        )
    ]


def _order_notes(contrasts: list[ComparedContrast], n_opposite: int, is_chosen: bool) -> list[Note]:
    """Offer the second contrast's other order if its patterns are opposite, or if nobody has chosen this one."""
    first, second = contrasts
    if len(second.classes) != 2 or not second.n_units:
        return []
    advice = f"If it was meant the other way round, give {option('test_classes', *second.classes[::-1])}."
    if n_opposite:
        text = f"the second contrast has the opposite pattern in {counted(n_opposite, 'region')}. {advice}"
        return [Note("opposite", text, "warning")]
    if is_chosen or not first.classes or set(first.classes) & set(second.classes):
        return []
    return [Note("order", f"{second.classes[0]} was taken to stand for {first.classes[0]}. {advice}", "warning")]
