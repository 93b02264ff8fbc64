"""What a new analysis starts from: the data set's answers, or the settings of an earlier run that it is to be like."""

from typing import Any

from regionlens.core.data.task import Task
from regionlens.core.kinds.analysis import AnalysisRequest
from regionlens.core.kinds.apply import ApplyRequest
from regionlens.core.kinds.group import GroupRequest
from regionlens.core.kinds.preview import PreviewSummary
from regionlens.core.methods import suitable_models
from regionlens.core.reporting.command import value_text
from regionlens.core.settings import FILE_SETTINGS, ModelSettings, names_a_file

from ..components.setting_labels import LABELS
from ..jobs.requests import request_of
from ..storage.data import StoredData
from ..storage.records import is_made_here
from ..storage.workspace import Workspace

Answers = dict[str, Any]

# These say what is analysed, so the data set only suggests them. The other answers state facts about its files.
ANALYSIS_ANSWERS = (
    "target", "task", "group", "keep", "drop", "pool", "table", "features", "feature_columns", "id", "modality",
    "mask", "samples", "delay", "smooth", "denoise", "bids_task", "connectivity", "files",
)  # fmt: skip
_SETTLED_BY_QUESTIONS = ("missing", "categorical", "numeric", "confirm")  # a run may have been asked for more


def earlier_answers(workspace: Workspace, data: StoredData, run: str) -> Answers:
    """Return the settings of the run `run` as answers. For an `apply`, they are those of the analysis applied."""
    request = request_of(workspace, workspace.run(run)) if run else None
    if isinstance(request, ApplyRequest):
        return data.as_answers(request.trained) if request.trained else {}
    if not isinstance(request, AnalysisRequest | GroupRequest):
        return {}
    answers = data.as_answers(request.settings)
    if names := workspace.run(run).record().names:
        answers["names"] = names
    return answers | {"subjects": request.settings.subjects} if isinstance(request, GroupRequest) else answers


def starting_answers(data: StoredData, earlier: Answers) -> Answers:
    """Lay an earlier run's way of reading the data over the data set's answers.

    A value of None stands for a default that overrules the data set's answer.
    """
    answers = data.answers()
    if not earlier:
        return answers
    from_run = {name: earlier.get(name) for name in ANALYSIS_ANSWERS}
    for name in FILE_SETTINGS:
        if name not in from_run:
            continue
        is_gone = names_a_file(from_run[name]) and not data.path(from_run[name] or "").exists()
        # A built table follows the scans, so it stays in use.
        is_built_since = from_run[name] is None and is_made_here(answers.get(name, ""))
        if is_gone or is_built_since:
            del from_run[name]
    for name in _SETTLED_BY_QUESTIONS:
        from_both = dict.fromkeys([*answers.get(name, ()), *earlier.get(name, ())])
        from_run[name] = list(from_both) or None
    return answers | from_run


def differences(starting: Answers, answers: Answers) -> list[str]:
    """Describe each setting in which a run's way of reading the data differs from the data set's present one."""
    differing = [name for name in ANALYSIS_ANSWERS if starting.get(name) != answers.get(name)]
    return [describe_setting(name, starting.get(name) or None) for name in differing]


def describe_setting(name: str, value: object) -> str:
    return f"{LABELS[name]}: {value_text(name, value)}"


def all_columns(summary: PreviewSummary, answers: Answers) -> list[str]:
    """List the data set's columns, with those that it now takes for its target and its groups."""
    used = [answers.get("target"), answers.get("group")] if summary.time_series else [summary.target, summary.group]
    return list(dict.fromkeys([*summary.columns, *(name for name in used if name and name != "none")]))


def classes_of(summary: PreviewSummary, target: str | None, answers: Answers) -> list[str]:
    """List all of a target's classes. A column of many numbers has none."""
    if target in (answers.get("target"), summary.target) and summary.all_classes:
        return summary.all_classes
    return (summary.values or {}).get(target or summary.target, [])


def task_named(name: str | None) -> Task:
    """Make a stand-in task of the kind 'regression' or 'classification', to ask which models suit it."""
    return Task.of(() if name == "regression" else ("one", "another"))


def model_choices(earlier: Answers, classes: list[str], columns: list[str]) -> Answers:
    """Return an earlier run's choices of model, atlas, classes and columns, less those that are no longer offered."""
    choices = {name: earlier.get(name) for name in (*ModelSettings.model_fields, "atlas", "atlas_labels")}
    offered = {
        "classes": classes,
        "test_classes": classes,
        "confounds": columns,
        "score_by": columns,
        "methods": list(suitable_models(task_named(earlier.get("task")))),
    }
    for name, options in offered.items():
        is_still_offered = set(earlier.get(name) or ()) <= set(options)
        choices[name] = earlier.get(name) if is_still_offered else None
    choices["harmonise"] = earlier.get("harmonise") if earlier.get("harmonise") in columns else None
    return {name: value for name, value in choices.items() if value is not None}
