"""What a new analysis starts from: the data set's answers, or the settings of an earlier run that it is to be like."""

from typing import Any

from regionlens.core.data.task import Task
from regionlens.core.kinds.analysis import AnalysisRequest
from regionlens.core.kinds.apply import ApplyRequest
from regionlens.core.kinds.group import GroupRequest
from regionlens.core.kinds.preview import PreviewSummary
from regionlens.core.methods import suitable_models
from regionlens.core.settings import FILE_SETTINGS, ModelSettings, names_a_file

from ..components.setting_labels import LABELS
from ..jobs.requests import request_of
from ..storage.data import OWN, StoredData
from ..storage.workspace import Workspace

Answers = dict[str, Any]

# These say what is analysed, so the data set only suggests them. The other answers state facts about its files.
OF_THE_ANALYSIS = (
    "target", "task", "group", "keep", "drop", "pool", "table", "features", "feature_columns", "id", "modality",
    "mask", "samples", "delay", "smooth", "denoise", "bids_task",
)  # fmt: skip
_SETTLED_BY_QUESTIONS = ("missing", "categorical", "numeric", "confirm")  # a run may have been asked for more


def earlier_answers(workspace: Workspace, data: StoredData, run: str) -> Answers:
    """Of an analysis, or of the one that a run applied."""
    request = request_of(workspace, workspace.run(run)) if run else None
    if isinstance(request, ApplyRequest):
        return data.as_answers(request.trained)
    if isinstance(request, GroupRequest):
        return data.as_answers(request.settings) | {"subjects": request.settings.subjects}
    return data.as_answers(request.settings) if isinstance(request, AnalysisRequest) else {}


def starting_answers(data: StoredData, earlier: Answers) -> Answers:
    """How the data are read. None stands for a default that overrules the data set's answer."""
    answers = data.answers()
    if not earlier:
        return answers
    theirs = {name: earlier.get(name) for name in OF_THE_ANALYSIS}
    for name in (name for name in FILE_SETTINGS if name in theirs):
        is_gone = names_a_file(theirs[name]) and not data.path(theirs[name] or "").exists()
        if is_gone or (
            theirs[name] is None and answers.get(name, "").startswith(OWN)
        ):  # a built table follows the scans
            del theirs[name]
    settled = {
        name: list(dict.fromkeys([*answers.get(name, ()), *earlier.get(name, ())])) or None
        for name in _SETTLED_BY_QUESTIONS
    }
    return answers | theirs | settled


def differences(starting: Answers, answers: Answers) -> list[str]:
    """In words, where a run's way of reading the data is not the data set's present one."""
    differing = [name for name in OF_THE_ANALYSIS if starting.get(name) != answers.get(name)]
    return [in_words(name, starting.get(name) or "automatic") for name in differing]


def in_words(name: str, value: object) -> str:
    return f"{LABELS[name]}: {'; '.join(value) if isinstance(value, list) else value}"


def all_columns(summary: PreviewSummary, answers: Answers) -> list[str]:
    """The data set's, with those that it now takes for its target and its groups."""
    used = [answers.get("target"), answers.get("group")] if summary.time_series else [summary.target, summary.group]
    return list(dict.fromkeys([*summary.columns, *(name for name in used if name and name != "none")]))


def classes_of(summary: PreviewSummary, target: str | None, answers: Answers) -> list[str]:
    """All that a target has. Empty for a column of many numbers."""
    if target in (answers.get("target"), summary.target) and summary.all_classes:
        return summary.all_classes
    return (summary.values or {}).get(target or summary.target, [])


def task_named(name: str | None) -> Task:
    return Task.of(() if name == "regression" else ("one", "another"))


def model_choices(earlier: Answers, classes: list[str], columns: list[str]) -> Answers:
    """An earlier run's other choices, less those that the data set no longer offers."""
    kept = {name: earlier[name] for name in (*ModelSettings.model_fields, "atlas", "atlas_labels") if name in earlier}
    methods = list(suitable_models(task_named(earlier.get("task"))))
    offered = {
        "classes": classes,
        "test_classes": classes,
        "confounds": columns,
        "score_by": columns,
        "methods": methods,
    }
    kept |= {
        name: earlier.get(name) if set(earlier.get(name) or ()) <= set(own) else None for name, own in offered.items()
    }
    return {name: value for name, value in kept.items() if value is not None}
