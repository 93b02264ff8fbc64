"""Whether finished results make a group, and what each of its subjects is called."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath

import pandas as pd

from ..base.errors import InputError, listed
from ..base.messages import option
from ..base.notes import Note
from ..data.formats.cells import name_key, value_key
from ..data.layouts.people import SUBJECT_NAMES
from ..data.layouts.subject_folders import is_same_subject, subject_in_path
from ..reporting.agreement import has_real_names, same_atlas
from ..reporting.wording import experiment
from ..results.analysis_summary import AnalysisSummary
from ..results.null_files import REGION_NULLS, SEARCHLIGHT_NULL
from ..results.region_test_versions import PRESENT_TEST
from ..results.result import Result
from ..results.scans import scan_checksums
from ..results.summary import Summary

Member = Result[AnalysisSummary]
Members = Mapping[str, Member]  # by the subjects' names

_SHARED_LABELS = 0.9  # of the smaller atlas: a slab of the brain lacks many regions
_MUST_AGREE = ("anova", "tune", "mu", "output_layer")  # settings, besides the classes, methods, regions and searchlight
_SHOULD_AGREE = ("samples", "smooth", "confounds", "denoise", "pool", "cv")


def named_members(results: Sequence[Result[Summary]], fallbacks: Sequence[str]) -> dict[str, Member]:
    """Name each result by the subject that its settings or data folder state, or else by its fallback.

    A fallback is what messages call a result, such as the name of its folder. Two results of one subject are refused.
    """
    members: dict[str, Member] = {}
    fallback_by_subject: dict[str, str] = {}
    for result, fallback in zip(results, fallbacks, strict=True):
        member = _as_member(result, fallback)
        subject = subject_of(member.summary) or subject_in_path(fallback)
        if subject:
            for earlier_subject, earlier in fallback_by_subject.items():
                if is_same_subject(earlier_subject, subject):
                    raise InputError(
                        f"{earlier} and {fallback} are both of {subject}. A group takes each subject once."
                    )
            fallback_by_subject[subject] = fallback
        members[_folder_name(subject or fallback, taken=members)] = member
    return members


def _folder_name(name: str, taken: Iterable[str]) -> str:
    """Make a name safe for a folder, and number it if it is taken, in whatever case."""
    stem = re.sub(r"[^\w.-]+", "_", name).strip("._")[:60] or "subject"
    taken_keys = set(map(str.casefold, taken))
    candidates = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    return next(candidate for candidate in candidates if candidate.casefold() not in taken_keys)


def check_members(members: Members) -> list[Note]:
    """Refuse results that do not make a group, and warn of differences that it can bear."""
    if len(members) < 2:
        raise InputError(f"A group needs at least two subjects, and there is {listed(members) or 'none'}.")
    _require_same_analysis(members)
    _require_one_test(members)
    _require_distinct_scans(members)
    notes = _check_atlases(members)
    for name in _SHOULD_AGREE:
        values = {subject: str(getattr(member.summary.settings, name)) for subject, member in members.items()}
        if difference := _describe_difference(values):
            notes.append(Note("settings-differ", f"the subjects differ in {option(name)}: {difference}.", "warning"))
    return notes


def _as_member(result: Result[Summary], name: str) -> Member:
    """Check that a result is one subject's analysis, with the null draws that a group test needs."""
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
    needed = []
    if summary.has_test:
        needed.append(REGION_NULLS["p_fwe"])
    if summary.searchlight and not summary.searchlight.withheld:
        needed.append(SEARCHLIGHT_NULL)
    if any(image not in result.files.images for image in needed):
        raise InputError(f"{name} was made before results kept the null draws that a group test needs. Run it again.")
    return result.of_kind(AnalysisSummary)


def subject_of(summary: AnalysisSummary) -> str:
    """Find the subject's name in the settings, the data's last three folders or the first file. Empty if none says."""
    if subject := summary.settings.subject:
        is_bare_number = subject.isdecimal() and not subject_in_path(subject)
        return f"sub-{subject}" if is_bare_number else subject
    folders = reversed(summary.settings.data.parts[-3:])
    first_file = list(summary.inputs)[:1]
    names = map(subject_in_path, [*folders, *first_file])
    # Only sub-01 and its like: an s6 may be smoothing, and P2 a project.
    return next((name for name in names if name.lower().startswith("sub")), "")


def _require_same_analysis(members: Members) -> None:
    choices = {subject: _defining_choices(member.summary) for subject, member in members.items()}
    for topic in next(iter(choices.values())):
        if difference := _describe_difference({subject: choices[subject][topic] for subject in members}):
            raise InputError(f"The results differ in their {topic}: {difference}. Run them with the same settings.")


def _defining_choices(summary: AnalysisSummary) -> dict[str, str]:
    """Put into words all that must be the same for every subject, by what a message calls it."""
    choices = {
        "classes": ", ".join(map(value_key, summary.classes)) or f"none, predicting {name_key(summary.target)}",
        "test classes": ", ".join(map(value_key, summary.test_classes or ())) or "none",
        "methods": ", ".join(sorted(summary.methods)),
        "connectivity": summary.connectivity or "none",
        "chosen regions": ", ".join(sorted(map(name_key, summary.settings.regions))) or "all",
        "searchlights": f"{summary.searchlight.radius:g} mm" if summary.searchlight else "none",
    }
    for name in _MUST_AGREE:
        choices[f"settings of {option(name)}"] = str(getattr(summary.settings, name))
    return choices


def _describe_difference(values: Mapping[str, str]) -> str | None:
    """Say which subjects do not have the commonest of the `values`. None if all have it."""
    ((commonest, _),) = Counter(values.values()).most_common(1)
    odd = [f"{subject} has {value}" for subject, value in values.items() if value != commonest]
    others = listed((subject for subject, value in values.items() if value == commonest), 3)
    return f"{listed(odd, 4)}, against {commonest} in {others}" if odd else None


def _require_one_test(members: Members) -> None:
    """Refuse a mix of the earlier region test and the present one, whose z-scores cannot be summed."""
    earlier = [name for name, member in members.items() if member.summary.test_version != PRESENT_TEST]
    if 0 < len(earlier) < len(members):
        raise InputError(
            f"{listed(earlier, 4)} had the earlier, unwhitened region test of Regionlens 0.2.0, and the other subjects "
            "the present one. A group takes one test. Run the earlier ones again."
        )


def _require_distinct_scans(members: Members) -> None:
    """Refuse two results that read the same scan."""
    owners: dict[str, str] = {}
    for name, member in members.items():
        for checksum in scan_checksums(member.summary):
            owner = owners.setdefault(checksum, name)
            if owner != name:
                raise InputError(f"{owner} and {name} were run on the same scans. A group takes each subject once.")


def _check_atlases(members: Members) -> list[Note]:
    """Refuse atlases in which a label means different things, since regions are matched by label.

    Warn if the subjects' own atlases have no names to check that by.
    """
    reference_name = max(members, key=lambda name: members[name].summary.n_regions)
    reference = members[reference_name]
    if not reference.summary.n_regions:
        return []
    for name, member in members.items():
        if not member.summary.n_regions:
            raise InputError(f"The results differ in their atlases: {reference_name} has one, and {name} has none.")
        if conflict := _atlas_conflict(members, reference_name, name):
            raise InputError(
                f"The results differ in their atlases: {conflict}. Use one atlas, or each subject's own copy of it "
                "with the same ⟦atlas_labels⟧."
            )
    if has_real_names(reference) or all(same_atlas(reference, member) for member in members.values()):
        return []
    text = "the subjects' own atlases have no names to check, so each label was taken to be the same region in all."
    return [Note("atlas-by-label", text, "warning")]


def _atlas_conflict(members: Members, reference_name: str, name: str) -> str | None:
    """Say how a subject's atlas differs from the reference's. None if it is the same, or their own copy of it."""
    reference, member = members[reference_name], members[name]
    reference_codes, codes = _codes_by_label(reference), _codes_by_label(member)
    shared = reference_codes.index.intersection(codes.index)
    for label in shared:
        if name_key(reference_codes[label]) != name_key(codes[label]):
            return f"label {label} is {reference_codes[label]} in {reference_name}, and {codes[label]} in {name}"
    if same_atlas(reference, member):
        return None
    is_recognisable = has_real_names(reference) or _atlas_file(reference) == _atlas_file(member)
    if is_recognisable and len(shared) >= _SHARED_LABELS * len(codes):
        return None
    return f"{reference_name} has {reference.summary.atlas}, and {name} has another, {member.summary.atlas}"


def _codes_by_label(member: Member) -> pd.Series:
    return member.table("regions").query("label > 0").set_index("label")["region"]


def _atlas_file(member: Member) -> str:
    """Give the name of the atlas's file, without any subject's name in it."""
    name = PurePath(member.summary.settings.atlas or "").name
    return name.replace(subject_in_path(name), "")
