"""A group's regions: the subjects' mean readouts, the group test, and prevalence."""

import numpy as np
import pandas as pd
from scipy import special

from ..base.arrays import Array, Floats
from ..base.errors import counted, listed
from ..base.notes import Note
from ..evidence import LEVEL
from ..evidence.group_test import group_test, prevalence
from ..evidence.pattern_effect import add_intervals
from ..results.null_files import REGION_NULLS, null_draws
from ..results.tables import PLACE_COLUMNS
from ..statistics.lesion import COLUMNS as LESION_COLUMNS
from .members import Member, Members

N_DRAWS = 10_000


def subject_regions(members: Members) -> pd.DataFrame:
    """Stack the subjects' tables of regions.

    A sparse method's column `<method>_selected` is 1 where it kept the region in at least half of the subject's folds.
    """
    tables = []
    for name, member in members.items():
        summary, regions = member.summary, member.regions.query("label > 0")
        fold_counts = regions.filter(like="_selected_folds")
        selected = (2 * fold_counts >= summary.n_folds).astype(int)
        selected = selected.rename(columns=lambda column: column.removesuffix("_folds"))
        scores = regions[["label", "region", "name", *summary.readouts, "z", "p_fwe", "p_uncorrected", "mean_effect"]]
        pattern_columns = regions.filter(["pattern_effect", "p_level", "p_pattern"])
        tables.append(scores.join(selected).join(pattern_columns).assign(subject=name))
    table = pd.concat(tables, ignore_index=True)
    return table[["subject", *table.columns[:-1]]]


def group_regions(members: Members, by_subject: pd.DataFrame, reference: Member, seed: int) -> pd.DataFrame:
    """Make the group's table, with a row for each region that any subject has. Places are those in the `reference`."""
    regions, readouts = by_subject.groupby("label"), list(reference.summary.readouts)
    selections = by_subject.columns[by_subject.columns.str.endswith("_selected")]
    table = regions[["region", "name"]].first().join(regions[[*readouts, "mean_effect"]].mean())
    table = table.join(regions[selections].sum().add_suffix("_subjects")).assign(n_subjects=regions.size())

    tested = {name: member for name, member in members.items() if member.summary.has_test}
    table[["z", "p_fwe", "p_uncorrected"]] = np.nan
    if len(tested) > 1:
        z = _by_label(by_subject, "z", tested, table.index)
        nulls = [_subject_null(member, "p_fwe", table.index) for member in tested.values()]
        test = group_test(z, nulls, N_DRAWS, seed)
        table = table.assign(z=test.z, p_fwe=test.p, p_uncorrected=test.p_uncorrected)

    table = table.assign(**_prevalence_columns(by_subject, tested, table.index))
    table = table.join(reference.table("regions").set_index("label")[list(PLACE_COLUMNS)])
    if len(tested) > 1 and by_subject["pattern_effect"].notna().any():
        effects = _by_label(by_subject, "pattern_effect", tested, table.index)
        table = table.join(_mean_effects(effects, table.index))
        for column in ("p_level", "p_pattern"):
            table[column] = _level_or_pattern_p(by_subject, column, tested, table.index, seed)
    return table.reset_index()


def mean_lesions(members: Members) -> pd.DataFrame:
    """Average the subjects' drops by label, with Student's 95% interval."""
    regions = pd.concat([member.regions.query("label > 0") for member in members.values()])
    drops = regions.groupby("label")["lesion_drop"]
    mean, half_width = drops.mean(), drops.sem() * special.stdtrit(drops.count() - 1, 0.975)
    return pd.concat([mean, mean - half_width, mean + half_width], axis=1, keys=LESION_COLUMNS)


def _prevalence_columns(by_subject: pd.DataFrame, tested: Members, labels: pd.Index) -> dict[str, Array]:
    """Estimate each region's prevalence, from those subjects who have runs enough to pass by themselves."""
    able_subjects = [name for name, member in tested.items() if _can_pass(member)]
    rows = by_subject[by_subject["subject"].isin(able_subjects)]
    passes = (rows["p_uncorrected"] <= LEVEL).groupby(rows["label"])
    n_passed = passes.sum().reindex(labels, fill_value=0).to_numpy(int)
    n_tested = passes.size().reindex(labels, fill_value=0).to_numpy(int)
    mode, lower_bound = prevalence(n_passed, n_tested)
    return {"n_tested": n_tested, "n_passed": n_passed, "prevalence": mode, "prevalence_low": lower_bound}


def _by_label(by_subject: pd.DataFrame, column: str, subjects: Members, labels: pd.Index) -> Floats:
    """Arrange one column as (subjects, labels), with NaN where a subject lacks a region."""
    values = by_subject.pivot(index="subject", columns="label", values=column)
    return np.asarray(values.reindex(index=list(subjects), columns=labels), float)


def _mean_effects(effects: Floats, labels: pd.Index) -> pd.DataFrame:
    """Average (subjects, labels) pattern effects, with intervals for each mean and its rank.

    Regions that fewer than two subjects have are left out.
    """
    counts = np.isfinite(effects).sum(axis=0)
    effects, labels, counts = effects[:, counts > 1], labels[counts > 1], counts[counts > 1]
    means = np.nanmean(effects, axis=0)
    deviations = np.nan_to_num(effects - means).T
    standard_errors = np.sqrt(np.vecdot(deviations, deviations) / (counts * (counts - 1)))
    return pd.DataFrame(add_intervals(means, standard_errors, deviations, counts - 1).columns(), labels)


def _level_or_pattern_p(by_subject: pd.DataFrame, column: str, tested: Members, labels: pd.Index, seed: int) -> Floats:
    """Compute the group's `p_level` or `p_pattern`, as `column` says. Each subject's observed z is their first draw."""
    with_draws = {name: member for name, member in tested.items() if REGION_NULLS[column] in member.files.images}
    if not with_draws:  # every region is one feature, and has no pattern
        return np.full(len(labels), np.nan)
    nulls = [_subject_null(member, column, labels) for member in with_draws.values()]
    is_absent = np.isnan(_by_label(by_subject, column, with_draws, labels))
    observed_z = np.where(is_absent, np.nan, [null[0] for null in nulls])
    return group_test(observed_z, nulls, N_DRAWS, seed).p


def region_notes(members: Members, regions: pd.DataFrame) -> list[Note]:
    """Report the subjects who are left out of the group test or of prevalence, and the regions that some lack."""
    notes = []
    if withheld := [name for name, member in members.items() if not member.summary.has_test]:
        text = f"the region test is withheld for {listed(withheld)}, who count in the scores and readouts alone."
        notes.append(Note("subjects-untested", text, "warning"))
    if unable := [name for name, member in members.items() if member.summary.has_test and not _can_pass(member)]:
        text = (
            f"too few runs to reach p ≤ {LEVEL:g} by themselves: {listed(unable)}. They count in the group test, but "
            "not in prevalence."
        )
        notes.append(Note("subjects-unable", text, "warning"))
    partial = regions[regions["n_subjects"] < len(members)]
    if len(partial):
        counts = listed((f"{row.region} ({row.n_subjects})" for row in partial.itertuples()), 12)
        text = f"Some subjects lack {counted(len(partial), 'region')}, for which the others were used."
        notes.append(Note("regions-partial", text, "step", counts))
    return notes


def _can_pass(member: Member) -> bool:
    """Say whether a subject's region test has draws enough to reach the level by itself."""
    test = member.summary.region_test
    return test is not None and (test.smallest_p or 1) <= LEVEL


def _subject_null(member: Member, column: str, labels: pd.Index) -> Floats:
    """Read a subject's null draws for a column of p-values, as (draws, labels) with 0 for regions that they lack."""
    image = member.files.images[REGION_NULLS[column]]
    draws = pd.DataFrame(null_draws(image), columns=member.table("regions")["label"])
    return np.asarray(draws.reindex(columns=labels, fill_value=0))
