"""Whether finished results make a group, and what each of its subjects is called."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PurePath

import numpy as np

from ..base.errors import InputError, listed
from ..base.messages import option
from ..base.notes import Note
from ..data.formats.cells import name_key, value_key
from ..data.formats.images import is_image
from ..data.layouts.file_roles import is_anatomy, is_atlas, is_mask
from ..data.layouts.people import SUBJECT_NAMES
from ..data.layouts.subject_folders import is_same_subject, subject_in_path
from ..reporting.agreement import has_real_names, same_atlas
from ..reporting.wording import experiment
from ..results.analysis_summary import AnalysisSummary
from ..results.null_files import REGION_NULLS, SEARCHLIGHT_NULL
from ..results.region_test_versions import PRESENT_TEST
from ..results.result import Result
from ..results.summary import Summary

Member = Result[AnalysisSummary]
Members = Mapping[str, Member]  # by the subjects' names

_SHARED_LABELS = 0.9  # of the smaller atlas: a slab of the brain lacks many regions
_MUST_AGREE: dict[str, Callable[[AnalysisSummary], object]] = {
    "classes": lambda own: ", ".join(map(value_key, own.classes)) or f"none, predicting {name_key(own.target)}",
    "test classes": lambda own: ", ".join(map(value_key, own.test_classes or ())) or "none",
    "methods": lambda own: ", ".join(sorted(own.methods)),
    "chosen regions": lambda own: ", ".join(sorted(map(name_key, own.settings.regions))) or "all",
    "searchlights": lambda own: f"{own.searchlight.radius:g} mm" if own.searchlight else "none",
    **{
        f"settings of {option(name)}": lambda own, name=name: getattr(own.settings, name)
        for name in ("anova", "tune", "mu", "output_layer")
    },
}
_SHOULD_AGREE = ("samples", "smooth", "confounds", "denoise", "pool", "cv")


def named_members(results: Sequence[Result[Summary]], fallbacks: Sequence[str]) -> dict[str, Member]:
    """By the subject that each one's settings or data folder name; or else by its fallback, such as its own folder."""
    members: dict[str, Member] = {}
    stated: dict[str, str] = {}
    for result, fallback in zip(results, fallbacks, strict=True):
        member = _as_member(result, fallback)
        subject = _subject_of(member.summary) or subject_in_path(fallback)
        if twin := next((other for name, other in stated.items() if subject and is_same_subject(name, subject)), None):
            raise InputError(f"{twin} and {fallback} are both of {subject}. A group takes each subject once.")
        stated |= {subject: fallback} if subject else {}
        name = re.sub(r"[^\w.-]+", "_", subject or fallback).strip("._")[:60] or "subject"
        numbered = (f"{name}_{number}" for number in itertools.count(2))
        taken = set(map(str.casefold, members))  # they become folders
        members[next(own for own in itertools.chain([name], numbered) if own.casefold() not in taken)] = member
    return members


def check_members(members: Members) -> list[Note]:
    """Refuse results that do not make a group, and warn of differences that it can bear."""
    if len(members) < 2:
        raise InputError(f"A group needs at least two subjects, and there is {listed(members) or 'none'}.")
    for what, value in _MUST_AGREE.items():
        if difference := _difference(members, value):
            raise InputError(f"The results differ in their {what}: {difference}. Run them with the same settings.")
    _require_one_test(members)
    _require_other_scans(members)
    notes = _atlas_notes(members)
    for name in _SHOULD_AGREE:
        if difference := _difference(members, lambda own, name=name: getattr(own.settings, name)):  # type: ignore[misc]
            notes.append(Note("settings-differ", f"the subjects differ in {option(name)}: {difference}.", "warning"))
    return notes


def _as_member(result: Result[Summary], name: str) -> Member:
    summary = result.summary
    if not isinstance(summary, AnalysisSummary) or summary.applied_to:
        raise InputError(f"{name} is not the result of 'regionlens run' on one subject, so it cannot join a group.")
    if summary.between_subjects or name_key(summary.group) in SUBJECT_NAMES:
        raise InputError(
            f"{name} holds several subjects already ({experiment(summary)}, by {summary.group}). A group combines "
            "analyses of one subject each."
        )
    if summary.modalities:
        raise InputError(f"{name} has several modalities. A group takes one at a time: choose it with ⟦keep⟧.")
    has_spheres = summary.searchlight and not summary.searchlight.withheld
    needed = [*[REGION_NULLS["p_fwe"]] * summary.has_test, *[SEARCHLIGHT_NULL] * bool(has_spheres)]
    if any(image not in result.files.images for image in needed):
        raise InputError(f"{name} was made before results kept the null draws that a group test needs. Run it again.")
    return result.of_kind(AnalysisSummary)


def _subject_of(summary: AnalysisSummary) -> str:
    if subject := summary.settings.subject:
        return subject if subject_in_path(subject) or not subject.isdecimal() else f"sub-{subject}"
    nearest = [*summary.settings.data.parts[:-4:-1], *list(summary.inputs)[:1]]
    # Only sub-01 and its like: an s6 may be smoothing, and P2 a project.
    return next((name for name in map(subject_in_path, nearest) if name.lower().startswith("sub")), "")


def _difference(members: Members, value: Callable[[AnalysisSummary], object]) -> str | None:
    """Which subjects do not have the commonest value."""
    values = {name: str(value(own.summary)) for name, own in members.items()}
    ((usual, _),) = Counter(values.values()).most_common(1)
    odd = [f"{name} has {own}" for name, own in values.items() if own != usual]
    others = listed((name for name, own in values.items() if own == usual), 3)
    return f"{listed(odd, 4)}, against {usual} in {others}" if odd else None


def _require_one_test(members: Members) -> None:
    """The two tests' z-scores do not measure the same thing, so they cannot be summed."""
    earlier = [name for name, member in members.items() if member.summary.test_version != PRESENT_TEST]
    if 0 < len(earlier) < len(members):
        raise InputError(
            f"{listed(earlier, 4)} had the earlier, unwhitened region test of Regionlens 0.2.0, and the other subjects "
            "the present one. A group takes one test. Run the earlier ones again."
        )


def _require_other_scans(members: Members) -> None:
    owners: dict[str, str] = {}
    for name, member in members.items():
        for checksum in _scan_checksums(member.summary):
            if (owner := owners.setdefault(checksum, name)) != name:
                raise InputError(f"{owner} and {name} were run on the same scans. A group takes each subject once.")


def _scan_checksums(summary: AnalysisSummary) -> set[str]:
    """Subjects may share a mask, an atlas or a table, and the headers of Analyze and AFNI files."""
    shared = {path.name for name, path in summary.settings.paths.items() if name != "data"}

    def is_scan(path: Path) -> bool:
        is_companion = is_mask(path) or is_atlas(path) or is_anatomy(path) or {path.name, path.parent.name} & shared
        has_values = (is_image(path) and path.suffix.lower() != ".head") or ".brik" in path.name.lower()
        return path.name.startswith("<data") or (has_values and not is_companion)

    return {checksum for name, checksum in summary.inputs.items() if is_scan(Path(name))}


def _atlas_notes(members: Members) -> list[Note]:
    """Regions are matched by label, so each label must mean one thing to all."""
    first = max(members, key=lambda name: members[name].summary.n_regions)
    reference, unnamed = members[first], []
    for name, member in members.items():
        if bool(member.summary.n_regions) != bool(reference.summary.n_regions):
            raise InputError(f"The results differ in their atlases: {first} has one, and {name} has none.")
        if not member.summary.n_regions:
            continue
        ours, theirs = (
            own.table("regions").query("label > 0").set_index("label")["region"] for own in (reference, member)
        )
        shared = ours.index.intersection(theirs.index)
        differing = shared[np.asarray(ours[shared].map(name_key) != theirs[shared].map(name_key))]
        problem = None
        if len(differing):
            problem = f"label {differing[0]} is {ours[differing[0]]} in {first}, and {theirs[differing[0]]} in {name}"
        elif not same_atlas(reference, member):
            is_known = has_real_names(reference) or _atlas_file(reference) == _atlas_file(member)
            if len(shared) < _SHARED_LABELS * len(theirs) or not is_known:
                problem = f"{first} has {reference.summary.atlas}, and {name} has another, {member.summary.atlas}"
            unnamed += [] if has_real_names(reference) else [name]
        if problem:
            raise InputError(
                f"The results differ in their atlases: {problem}. Use one atlas, or each subject's own copy of it with "
                "the same ⟦atlas_labels⟧."
            )
    text = "the subjects' own atlases have no names to check, so each label was taken to be the same region in all."
    return [Note("atlas-by-label", text, "warning")] if unnamed else []


def _atlas_file(member: Member) -> str:
    """Its name, without the subject's."""
    name = PurePath(member.summary.settings.atlas or "").name
    return name.replace(subject_in_path(name), "")
