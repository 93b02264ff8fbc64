"""The result of a group, from those of its subjects."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..base.errors import listed
from ..base.notes import Note
from ..data.spaces.space import Files
from ..evidence import LEVEL
from ..evidence.group_test import mean_interval
from ..results.analysis_summary import RegressorSummary
from ..results.group_summary import GroupScore, GroupSearchlight, GroupSummary, GroupTestSummary
from ..results.result import Result
from .follow_ups import with_follow_ups
from .maps import CommonVoxels, group_searchlight, mean_maps, region_images
from .members import Member, Members, check_members
from .networks import with_networks
from .regions import N_DRAWS, group_regions, region_notes, subject_regions


class _Voxelwise(NamedTuple):
    """What a group has voxel by voxel. It has no files unless its subjects share a space."""

    files: Files
    searchlight: GroupSearchlight | None
    notes: list[Note]


def combine(members: Members, seed: int = 0) -> Result[GroupSummary]:
    """Check that the subjects' results make a group, and compute its scores, regions and maps.

    The subject with the most regions is the reference, whose atlas and anatomy the group is drawn on.
    """
    notes = check_members(members) + _subjects_notes(members)
    drawn_on = max(members, key=lambda name: members[name].summary.n_regions)
    reference = members[drawn_on]
    reference_summary = reference.summary

    by_subject = subject_regions(members)
    regions, test = by_subject[["label", "region", "name"]], None
    if reference_summary.n_regions:
        regions = group_regions(members, by_subject, reference, seed)
        notes += region_notes(members, regions)
        if regions["p_fwe"].notna().any():
            n_tested = sum(member.summary.has_test for member in members.values())
            test = GroupTestSummary(n_subjects=n_tested, n_draws=N_DRAWS, n_supported=(regions["p_fwe"] <= LEVEL).sum())

    files = Files({"subjects": _subject_scores(members), "regions": regions, "subject_regions": by_subject})
    files |= region_images(reference, regions)
    voxelwise = _combine_voxels(members, reference, seed)
    summary = GroupSummary(
        notes=notes + voxelwise.notes,
        test_version=reference_summary.test_version,
        space=reference_summary.space,
        mni=reference_summary.mni,
        n_subjects=len(members),
        subjects=list(members),
        classes=reference_summary.classes,
        test_classes=reference_summary.test_classes,
        target=reference_summary.target,
        atlas=reference_summary.atlas,
        n_regions=len(regions),
        methods={name: _mean_score(members, name) for name in reference_summary.methods},
        readouts=reference_summary.readouts,
        region_test=test,
        searchlight=voxelwise.searchlight,
        corrected_by_steps=True,
        common_space=bool(voxelwise.files.images),
        drawn_on=drawn_on,
    )
    group = Result(summary, files | voxelwise.files, members=members)
    return with_networks(with_follow_ups(group, seed), seed)


def _subject_scores(members: Members) -> pd.DataFrame:
    rows = [
        {"subject": subject, "method": name, "n_samples": member.summary.n_samples, **method.as_row()}
        for subject, member in members.items()
        for name, method in member.summary.methods.items()
    ]
    return pd.DataFrame(rows)


def _mean_score(members: Members, name: str) -> GroupScore:
    """Average one method's score over the subjects, with its 95% interval."""
    methods = [member.summary.methods[name] for member in members.values()]
    scores, first = np.array([method.score for method in methods]), methods[0]
    n_samples = sum(member.summary.n_samples for member in members.values() if member.summary.classes)
    interval = mean_interval(scores, n_samples or None)
    regressors = [method for method in methods if isinstance(method, RegressorSummary)]
    return GroupScore(
        title=first.title,
        mean=scores.mean(),
        interval=interval,
        chance=first.chance,
        above_chance=round(interval[0], 3) > round(first.chance, 3),
        n_above_chance=sum(method.above_chance for method in methods),
        mean_r2=np.mean([method.r2 for method in regressors]) if regressors else None,
        mean_mae=np.mean([method.mae for method in regressors]) if regressors else None,
    )


def _combine_voxels(members: Members, reference: Member, seed: int) -> _Voxelwise:
    """Average the subjects' maps, and test their searchlights as a group, where all overlap in MNI space."""
    results = list(members.values())
    has_searchlight = reference.summary.searchlight is not None
    in_mni = all(result.summary.mni and result.summary.has_world_space for result in results)
    common = CommonVoxels.of(results, reference) if in_mni else None
    if common is None or not common.mask.any():
        text = "Maps and searchlights were not combined, since that needs volumes that overlap in MNI space."
        return _Voxelwise(Files(), None, [Note("no-common-space", text, "notice" if has_searchlight else "info")])

    files = mean_maps(results, common)
    notes = [Note("common-space", f"Maps were averaged over the {common.mask.sum():,} voxels that all subjects have.")]
    searchlights = {name: member.summary.searchlight for name, member in members.items()}
    if withheld := [name for name, searchlight in searchlights.items() if searchlight and searchlight.withheld]:
        text = f"the searchlight has no group p, because its test is withheld for {listed(withheld)}."
        notes.append(Note("searchlight-withheld", text, "warning"))
    if withheld or not has_searchlight:
        return _Voxelwise(files, None, notes)
    searchlight_files, summary = group_searchlight(results, common, reference, seed)
    return _Voxelwise(files | searchlight_files, summary, notes)


def _subjects_notes(members: Members) -> list[Note]:
    """Collect the subjects' notices and warnings, each once, with whom it concerns unless that is everyone."""
    concerned: dict[Note, list[str]] = {}
    for name, member in members.items():
        for note in member.summary.notes:
            if note.level in ("notice", "warning"):
                concerned.setdefault(note, []).append(name)
    return [
        note if len(names) == len(members) else note.with_prefix(f"{listed(names, 4)}: ")
        for note, names in concerned.items()
    ]
