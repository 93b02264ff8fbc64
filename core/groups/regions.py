"""A group's regions: the subjects' mean readouts, the group test, and prevalence."""

import numpy as np
import pandas as pd

from ..base.arrays import Floats
from ..base.errors import counted, listed
from ..base.notes import Note
from ..evidence import LEVEL
from ..evidence.group_test import group_test, prevalence
from ..evidence.pattern_effect import add_intervals
from ..results.null_files import REGION_NULLS, null_draws
from ..results.tables import PLACE_COLUMNS
from .members import Member, Members

N_DRAWS = 10_000


def subject_regions(members: Members) -> pd.DataFrame:
    """A row for each subject and each region that they have."""
    tables = []
    for name, member in members.items():
        summary, own = member.summary, member.regions.query("label > 0")
        counts = own.filter(like="_selected_folds")
        selected = (2 * counts >= summary.n_folds).astype(int).rename(columns=lambda own: own.removesuffix("_folds"))
        kept = own[["label", "region", "name", *summary.readouts, "z", "p_fwe", "p_uncorrected", "mean_effect"]]
        kinds = own.filter(["pattern_effect", "p_level", "p_pattern"])
        tables.append(kept.join(selected).join(kinds).assign(subject=name))
    table = pd.concat(tables, ignore_index=True)
    return table[["subject", *table.columns[:-1]]]


def group_regions(members: Members, by_subject: pd.DataFrame, reference: Member, seed: int) -> pd.DataFrame:
    """A row for each region that any subject has. Its place is that in the `reference`."""
    regions, readouts = by_subject.groupby("label"), list(reference.summary.readouts)
    selections = by_subject.columns[by_subject.columns.str.endswith("_selected")]
    table = regions[["region", "name"]].first().join(regions[[*readouts, "mean_effect"]].mean())
    table = table.join(regions[selections].sum().add_suffix("_subjects")).assign(n_subjects=regions.size())

    tested = {name: own for name, own in members.items() if own.summary.has_test}
    table[["z", "p_fwe", "p_uncorrected"]] = np.nan
    if len(tested) > 1:
        z = _by_label(by_subject, "z", tested, table.index)
        test = group_test(z, [_null(own, "p_fwe", table.index) for own in tested.values()], N_DRAWS, seed)
        table = table.assign(z=test.z, p_fwe=test.p, p_uncorrected=test.p_uncorrected)

    able = by_subject[by_subject["subject"].isin([name for name, own in tested.items() if _can_pass(own)])]
    passed = (able["p_uncorrected"] <= LEVEL).groupby(able["label"])
    k, n = (counts.reindex(table.index, fill_value=0).to_numpy(int) for counts in (passed.sum(), passed.size()))
    mode, low = prevalence(k, n)
    table = table.assign(n_tested=n, n_passed=k, prevalence=mode, prevalence_low=low)
    table = table.join(reference.table("regions").set_index("label")[list(PLACE_COLUMNS)])
    if len(tested) > 1 and by_subject["pattern_effect"].notna().any():
        table = table.join(_mean_effects(_by_label(by_subject, "pattern_effect", tested, table.index), table.index))
        for column in ("p_level", "p_pattern"):
            table[column] = _test_of_kind(by_subject, column, tested, table.index, seed)
    return table.reset_index()


def _by_label(by_subject: pd.DataFrame, column: str, subjects: Members, labels: pd.Index) -> Floats:
    """(subjects, labels) of one column, with NaN where a subject lacks a region."""
    values = by_subject.pivot(index="subject", columns="label", values=column)
    return np.asarray(values.reindex(index=list(subjects), columns=labels), float)


def _mean_effects(effects: Floats, labels: pd.Index) -> pd.DataFrame:
    """The subjects' mean `pattern_effect` with its interval and that of its rank, for regions that two or more have."""
    counts = np.isfinite(effects).sum(axis=0)
    effects, labels, counts = effects[:, counts > 1], labels[counts > 1], counts[counts > 1]
    means = np.nanmean(effects, axis=0)
    deviations = np.nan_to_num(effects - means).T
    sds = np.sqrt(np.vecdot(deviations, deviations) / (counts * (counts - 1)))
    return pd.DataFrame(add_intervals(means, sds, deviations, counts - 1).columns(), labels)


def _test_of_kind(by_subject: pd.DataFrame, column: str, tested: Members, labels: pd.Index, seed: int) -> Floats:
    """The group's `p_level` or `p_pattern`. Each subject's observed z is the first of their draws."""
    having = {name: own for name, own in tested.items() if REGION_NULLS[column] in own.files.images}
    if not having:  # every region is one feature, and has no pattern
        return np.full(len(labels), np.nan)
    nulls = [_null(own, column, labels) for own in having.values()]
    is_absent = np.isnan(_by_label(by_subject, column, having, labels))
    return group_test(np.where(is_absent, np.nan, [null[0] for null in nulls]), nulls, N_DRAWS, seed).p


def region_notes(members: Members, regions: pd.DataFrame) -> list[Note]:
    notes = []
    if withheld := [name for name, own in members.items() if not own.summary.has_test]:
        text = f"the region test is withheld for {listed(withheld)}, who count in the scores and readouts alone."
        notes.append(Note("subjects-untested", text, "warning"))
    if unable := [name for name, own in members.items() if own.summary.has_test and not _can_pass(own)]:
        text = (
            f"too few runs to reach p ≤ {LEVEL:g} by themselves: {listed(unable)}. They count in the group test, but "
            "not in prevalence."
        )
        notes.append(Note("subjects-unable", text, "warning"))
    if len(partial := regions[regions["n_subjects"] < len(members)]):
        counts = listed((f"{row.region} ({row.n_subjects})" for row in partial.itertuples()), 12)
        text = f"Some subjects lack {counted(len(partial), 'region')}, for which the others were used."
        notes.append(Note("regions-partial", text, "step", counts))
    return notes


def _can_pass(member: Member) -> bool:
    test = member.summary.region_test
    return test is not None and (test.smallest_p or 1) <= LEVEL


def _null(member: Member, column: str, labels: pd.Index) -> Floats:
    """(draws, labels), with 0 for regions that the subject lacks."""
    image = member.files.images[REGION_NULLS[column]]
    draws = pd.DataFrame(null_draws(image), columns=member.table("regions")["label"])
    return np.asarray(draws.reindex(columns=labels, fill_value=0))
