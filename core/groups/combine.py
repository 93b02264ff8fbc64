"""The result of a group, from those of its subjects."""

import numpy as np
import pandas as pd

from ..base.errors import listed
from ..base.notes import Note
from ..data.spaces.space import Files
from ..evidence import LEVEL
from ..evidence.group_test import mean_interval
from ..reporting.methods_text import methods_text
from ..results.group_summary import GroupScore, GroupSearchlight, GroupSummary, GroupTestSummary
from ..results.result import Result
from .maps import CommonVoxels, group_searchlight, mean_maps, region_images
from .members import Member, Members, check_members
from .regions import N_DRAWS, group_regions, region_notes, subject_regions


def combine(members: Members, seed: int = 0) -> Result[GroupSummary]:
    notes = check_members(members) + _subjects_notes(members)
    drawn_on = max(members, key=lambda name: members[name].summary.n_regions)
    reference, own = members[drawn_on], members[drawn_on].summary

    by_subject = subject_regions(members)
    regions, test = by_subject[["label", "region", "name"]], None
    if own.n_regions:
        regions = group_regions(members, by_subject, reference, seed)
        notes += region_notes(members, regions)
        if regions["p_fwe"].notna().any():
            n_tested = sum(member.summary.has_test for member in members.values())
            test = GroupTestSummary(n_subjects=n_tested, n_draws=N_DRAWS, n_supported=(regions["p_fwe"] <= LEVEL).sum())

    files = Files({"subjects": _scores(members), "regions": regions, "subject_regions": by_subject})
    files |= region_images(reference, regions)
    voxels, searchlight, voxel_notes = _voxel_files(members, reference, seed)
    text, references = methods_text(reference)
    summary = GroupSummary(
        notes=notes + voxel_notes,
        test_version=own.test_version,
        space=own.space,
        mni=own.mni,
        n_subjects=len(members),
        subjects=list(members),
        classes=own.classes,
        test_classes=own.test_classes,
        target=own.target,
        atlas=own.atlas,
        n_regions=len(regions),
        methods={name: _mean_score(members, name) for name in own.methods},
        readouts=own.readouts,
        region_test=test,
        searchlight=searchlight,
        corrected_by_steps=True,
        common_space=bool(voxels.images),
        drawn_on=drawn_on,
        subject_methods=text,
        subject_references=references,
    )
    return Result(summary, files | voxels, members=members)


def _scores(members: Members) -> pd.DataFrame:
    rows = [
        {"subject": subject, "method": name, "n_samples": member.summary.n_samples, **method.as_row()}
        for subject, member in members.items()
        for name, method in member.summary.methods.items()
    ]
    return pd.DataFrame(rows)


def _mean_score(members: Members, name: str) -> GroupScore:
    methods = [member.summary.methods[name] for member in members.values()]
    scores, first = np.array([method.score for method in methods]), methods[0]
    n_samples = sum(member.summary.n_samples for member in members.values() if member.summary.classes)
    interval = mean_interval(scores, n_samples or None)
    return GroupScore(
        title=first.title,
        mean=scores.mean(),
        interval=interval,
        chance=first.chance,
        above_chance=round(interval[0], 3) > round(first.chance, 3),
        n_above_chance=sum(method.above_chance for method in methods),
    )


def _voxel_files(members: Members, reference: Member, seed: int) -> tuple[Files, GroupSearchlight | None, list[Note]]:
    everyone, has_searchlight = list(members.values()), reference.summary.searchlight is not None
    in_mni = all(own.summary.mni and own.summary.has_world_space for own in everyone)
    common = CommonVoxels.of(everyone, reference) if in_mni else None
    if common is None or not common.mask.any():
        text = "Maps and searchlights were not combined, since that needs volumes that overlap in MNI space."
        return Files(), None, [Note("no-common-space", text, "notice" if has_searchlight else "info")]

    files = mean_maps(everyone, common)
    notes = [Note("common-space", f"Maps were averaged over the {common.mask.sum():,} voxels that all subjects have.")]
    if withheld := [
        name for name, own in members.items() if own.summary.searchlight and own.summary.searchlight.withheld
    ]:
        text = f"the searchlight has no group p, because its test is withheld for {listed(withheld)}."
        notes.append(Note("searchlight-withheld", text, "warning"))
    if withheld or not has_searchlight:
        return files, None, notes
    tested, searchlight = group_searchlight(everyone, common, seed)
    return files | tested, searchlight, notes


def _subjects_notes(members: Members) -> list[Note]:
    """Their notices and warnings, each once, with whom it concerns unless that is everyone."""
    concerned: dict[Note, list[str]] = {}
    for name, member in members.items():
        for note in member.summary.notes:
            if note.level in ("notice", "warning"):
                concerned.setdefault(note, []).append(name)
    return [
        note if len(names) == len(members) else note.with_prefix(f"{listed(names, 4)}: ")
        for note, names in concerned.items()
    ]
