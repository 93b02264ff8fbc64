"""What two results' summaries say about whether, and how, their contrasts can be tested against each other."""

from ..base.errors import Answer, InputError, listed
from ..data.formats.cells import name_key, value_key
from ..data.layouts.subject_folders import is_same_subject
from ..evidence.contrast_maps import MIN_UNITS
from ..groups.members import Member, subject_of
from ..reporting.contrasts import Compared, why_not_comparable
from ..results.analysis_summary import AnalysisSummary
from ..results.group_summary import GroupSummary
from ..results.scans import scan_checksums
from ..settings import CompareSettings


def why_not_tested(first: Compared, second: Compared) -> str | None:
    """Say why the two contrasts cannot be tested against each other at all. None if that is worth trying."""
    if reason := why_not_comparable(first, second):
        return reason
    one, other = first.summary, second.summary
    if isinstance(one, GroupSummary) and isinstance(other, GroupSummary):
        return None
    if not (isinstance(one, AnalysisSummary) and isinstance(other, AnalysisSummary)):
        return "A group is tested only against another group. Choose two groups, or two analyses."
    return why_no_maps(one, other) or why_no_common_space(one, other) or _why_too_few(one, other)


def why_no_maps(first: AnalysisSummary, second: AnalysisSummary) -> str | None:
    """Say why one analysis's maps of its contrast are not of a kind with the other's."""
    if max(len(first.classes), 2) != max(len(second.classes), 2):
        return "The two have different numbers of classes, so one's do not stand for the other's."
    if first.between_subjects != second.between_subjects:
        return "One contrast is within runs or subjects, and the other between subjects, so they are not of a kind."
    if first.between_subjects and len(first.classes) > 2:
        return "Between subjects, contrasts are tested for two classes at a time. Choose two with ⟦classes⟧."
    if first.time_series != second.time_series:
        return "One is of a time series and the other of maps, so their values are not comparable."
    if _contrast_of(first) == _contrast_of(second):
        return "Both are the same contrast of the same data."
    return None


def why_no_common_space(first: AnalysisSummary, second: AnalysisSummary) -> str | None:
    """Say why a feature of one analysis is not known to be the same place in the other."""
    if first.space_kinds != second.space_kinds:
        return "The two have different kinds of data, so their features do not match."
    if all(kind.is_standard for kind in first.space_kinds) or (first.mni and second.mni):
        return None
    subjects = subject_of(first), subject_of(second)
    if first.mni or second.mni or first.grid != second.grid or (all(subjects) and not is_same_subject(*subjects)):
        return "Patterns can be compared only in one space: MNI space, or one subject's own."
    return None


def class_order(first: list[str], second: list[str], settings: CompareSettings) -> list[int]:
    """Find which of the second result's classes stands for each of the first's. A class in both stands for itself."""
    keys = list(map(value_key, second))
    if settings.test_classes:
        if sorted(map(value_key, settings.test_classes)) != sorted(keys):
            raise InputError(
                f"⟦test_classes⟧ should list the second result's classes ({listed(second) or 'it has none'}) in the "
                f"order of the first's, but it has {listed(settings.test_classes)}."
            )
        return [keys.index(value_key(name)) for name in settings.test_classes]
    if len(first) != len(second):
        return list(range(len(second)))
    others = (position for position, key in enumerate(keys) if key not in map(value_key, first))
    return [keys.index(key) if key in keys else next(others) for key in map(value_key, first)]


def shared_subjects(first: Compared, second: Compared, settings: CompareSettings) -> dict[str, str]:
    """Match two groups' subjects, by their names in the first. Ask if equal names may be other people's."""
    same_scans = {
        name: other
        for name, member in first.members.items()
        for other, other_member in second.members.items()
        if scan_checksums(member.summary) & scan_checksums(other_member.summary)
    }
    if settings.new_subjects:
        return same_scans
    same_names = {name: other for name in first.members for other in second.members if is_same_subject(name, other)}
    in_doubt = [
        name
        for name, other in same_names.items()
        if name not in same_scans
        and not why_no_common_space(first.members[name].summary, second.members[other].summary)
    ]
    if (
        in_doubt
        and not settings.same_subjects
        and _aim(first.members[in_doubt[0]]) == _aim(second.members[same_names[in_doubt[0]]])
    ):
        raise InputError(
            f"Both groups have the same contrast of other scans, under the names {listed(in_doubt, 4)}. If those are "
            "the same people, say ⟦same_subjects⟧; if they are others, say ⟦new_subjects⟧.",
            Answer("They are the same people", {"same_subjects": True}),
            Answer("They are other people", {"new_subjects": True}),
        )
    return {name: same_names[name] for name in in_doubt} | same_scans


def _aim(member: Member) -> set[str]:
    return set(map(value_key, member.summary.classes)) or {name_key(member.summary.target)}


def _contrast_of(summary: AnalysisSummary) -> tuple[object, ...]:
    settings = summary.settings
    aim = set(summary.classes), summary.target, settings.pool, settings.keep, settings.drop
    return set(summary.inputs.values()), summary.n_samples, *aim


def _why_too_few(first: AnalysisSummary, second: AnalysisSummary) -> str | None:
    n_groups = min(first.n_groups, second.n_groups)
    if n_groups < MIN_UNITS:
        return f"That needs {MIN_UNITS} runs or subjects in each contrast, and one has {n_groups}."
    return None
