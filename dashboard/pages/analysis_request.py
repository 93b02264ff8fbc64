"""From the values of the New analysis form to a queued run: its checks, its name and its request."""

from typing import Any

from regionlens.core.analysis.analyse import require_regions
from regionlens.core.analysis.cross_decoding import with_both_contrasts
from regionlens.core.base.errors import InputError
from regionlens.core.base.target_words import question_of
from regionlens.core.data.layouts.subject_folders import is_same_subject
from regionlens.core.groups.plan import GroupPlan
from regionlens.core.kinds.analysis import AnalysisRequest
from regionlens.core.kinds.group import GroupRequest
from regionlens.core.kinds.kind import Request
from regionlens.core.kinds.preview import PreviewSummary
from regionlens.core.methods import choose_methods
from regionlens.core.results.result import Result
from regionlens.core.settings import ALL_SUBJECTS, NAMED_ATLASES, GroupSettings, RunSettings, is_group

from ..components.questions import require_answered
from ..components.space import has_atlas, space_of
from ..storage.data import StoredData
from ..storage.file_changes import Incoming
from ..storage.job import Job
from ..storage.reading import needs_reading
from ..storage.workspace import Workspace
from . import analysis_choices as choices

UPLOAD_WAITS = "Uploaded files are waiting, and a run would still use the old ones."


def submit_analysis(
    workspace: Workspace, data: StoredData, values: choices.Answers, subjects: list[str], like: str
) -> Job:
    """Check the form's values, and queue the run. `like` is the run that the form started from, if any."""
    preview = None if needs_reading(data) else data.finished_preview()
    if not preview:
        raise InputError("This data set has changed since the page was drawn. Reload the page.")
    if Incoming.waiting(data):
        raise InputError(f"{UPLOAD_WAITS} Answer on the data set's page first.")
    earlier = choices.earlier_answers(workspace, data, like)
    answers = choices.starting_answers(data, earlier) | values
    if answers["task"] == "regression":
        answers |= {"classes": None, "pool": None}
    _check(data, preview, answers, subjects)
    named_subjects = [subject for subject in subjects if subject != ALL_SUBJECTS]
    subjects = named_subjects or subjects  # one that was added to "All" replaces it
    request = request_for(data, answers, subjects)
    return workspace.add_run_once(_run_name(data, preview.summary, answers, subjects), request, data.id)


def _run_name(data: StoredData, summary: PreviewSummary, answers: choices.Answers, subjects: list[str]) -> str:
    """Name a run by its data set, its subjects, its question and any unusual samples or atlas."""
    whose = ["group"] if is_group(subjects) else subjects
    about = [question_of(answers["classes"] or [], answers["target"] or summary.target)]
    if answers.get("test_classes"):
        about.append(f"tested on {question_of(answers['test_classes'], '')}")
    about += [answers[name] for name in ("samples", "connectivity") if answers.get(name)]
    if answers.get("atlas") and answers["atlas"] not in ("aal", "none"):
        about.append(answers["atlas"])
    return ", ".join([data.record().name, *whose]) + ": " + ", ".join(about)


def request_for(data: StoredData, answers: dict[str, Any], subjects: list[str]) -> Request:
    """Build the request for the data as they were read, for another subject, or for a group.

    An accepted alignment belongs to the subject that was read. Any others are aligned as they are run.
    """
    subject_read = answers.get("subject")
    is_one_subject = len(subjects) == 1 and not is_group(subjects)
    if not subjects or (is_one_subject and subject_read and is_same_subject(subject_read, subjects[0])):
        return AnalysisRequest(settings=data.settings(RunSettings, **answers))
    if "alignment" in answers:
        answers = answers | {"alignment": None, "align": True}
    settings = data.settings(GroupSettings, **answers | {"subject": None})
    if is_group(subjects):
        return GroupRequest(settings=settings.but(subjects=subjects))
    return AnalysisRequest(settings=GroupPlan.of(settings).settings_of(subjects[0]))


def _check(data: StoredData, preview: Result[PreviewSummary], answers: dict[str, Any], subjects: list[str]) -> None:
    """Refuse whatever can be seen to be wrong before a job is queued."""
    if len(answers["classes"] or ()) == 1:
        raise InputError("Choose at least two classes.")
    if answers.get("subject") and preview.summary.subjects and not subjects:
        raise InputError("Choose the subjects.")
    if not answers["methods"]:
        raise InputError("Choose at least one method.")
    require_answered(preview, answers["confounds"] or [])
    with_atlas = has_atlas(answers.get("atlas"), space_of(data, preview), preview.summary)
    if answers.get("atlas") in NAMED_ATLASES and not with_atlas:
        raise InputError(
            "That atlas is in MNI space. On the data set's page, say that the scans are too, or align them."
        )
    settings = with_both_contrasts(data.settings(RunSettings, **answers))
    if settings.regions or not with_atlas:
        require_regions(settings, len(settings.regions) if with_atlas else 0)
    choose_methods(settings, choices.task_named(answers["task"]), with_atlas)  # it refuses methods that do not suit
