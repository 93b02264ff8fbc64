"""A job's request: storing it when the job is submitted, and reading it back."""

from typing import Any

from regionlens.core.base.errors import Answer, InputError
from regionlens.core.kinds.apply import ApplyRequest
from regionlens.core.kinds.comparison import CompareRequest
from regionlens.core.kinds.group import CombineRequest
from regionlens.core.kinds.kind import Request
from regionlens.core.kinds.preview import PreviewRequest
from regionlens.core.kinds.registry import request_type
from regionlens.core.kinds.weight_map import WeightMapRequest
from regionlens.core.settings import DataSettings

from ..storage.built_table import follow_scans
from ..storage.data import StoredData
from ..storage.job import Job
from ..storage.reading import begin_reading
from ..storage.workspace import Workspace
from .migration import request_from_format_1, upgraded_arguments


def request_of(workspace: Workspace, job: Job) -> Request:
    """Read a job's request, with its paths as they are now, in case the workspace has been moved."""
    record = job.record()
    if record.format_version == 1:
        request = request_from_format_1(workspace, record)
    else:
        kind = request_type(record.task or "")
        request = kind.model_validate(upgraded_arguments(record)) if kind else None
    if request is None:
        raise InputError("The record of what this run was to do is missing or damaged. Start a new analysis.")
    if isinstance(request, ApplyRequest | WeightMapRequest) and request.model:
        request = request.model_copy(update={"model": workspace.current_path(request.model)})
    if isinstance(request, CompareRequest | CombineRequest):
        request = request.model_copy(update={"results": list(map(workspace.current_path, request.results))})
    return request.with_data(lambda settings: settings.with_paths(workspace.current_path))


def submit_preview(data: StoredData) -> Job:
    """Submit the job that finds what a data set holds."""
    with data.lock():
        follow_scans(data)
        begin_reading(data)
        return _submit(data, data.preview)


def submit_alignment(data: StoredData) -> Job:
    with data.lock():
        return _submit(data, data.alignment, align=True)


def answer_question(workspace: Workspace, job: Job, answer: Answer) -> Job:
    """Record the answer to a job's question, and submit the job again. A data set keeps its answers for later runs."""
    if data := workspace.dataset_of(job):
        with data.lock():
            data.answer(**answer.changes_to(data.record().answers))
            return submit_preview(data)
    record = job.record()
    dataset_id = record.new_dataset or record.dataset
    if answer.settings.get("space") == "mni" and workspace.has_dataset(dataset_id):  # a fact of its files, not of a run
        workspace.dataset(dataset_id).answer(space="mni")
    job.write(record.with_request(request_of(workspace, job).answered(answer)))
    job.submit()
    return job


def _submit(data: StoredData, job: Job, **changes: Any) -> Job:
    """Cancel a data set's preview or alignment, and submit it again with the present answers."""
    request = PreviewRequest(settings=data.settings(DataSettings, **changes))
    job.cancel()
    job.folder.mkdir(exist_ok=True)
    job.write(job.record().but(dataset=data.id).with_request(request))
    job.submit()
    return job
