"""Computing a job's request, on no other files than the dashboard may read."""

from dataclasses import replace
from functools import partial

from regionlens.core.base.errors import InputError
from regionlens.core.base.progress import Progress
from regionlens.core.base.workers import Workers
from regionlens.core.data.sources import haxby
from regionlens.core.results.result import Result
from regionlens.core.results.summary import Summary
from regionlens.core.settings import DataSettings

from ..config import ServerSettings
from ..storage.job import Job
from ..storage.workspace import Workspace
from .example import EXAMPLES, add_example
from .requests import request_of


def perform(settings: ServerSettings, workspace: Workspace, job: Job, progress: Progress) -> Result[Summary]:
    """Compute a job's result. If it needs an example's files and they are not there, make them first."""
    dataset = job.record().dataset
    if dataset in EXAMPLES and not workspace.has_dataset(dataset):
        add_example(workspace, dataset, progress.part(0, 0.45))
        progress = progress.part(0.45, 1)
    request = request_of(workspace, job).with_data(partial(_confine, workspace))
    return request.with_checkpoints(job.unfinished).compute(Workers.of(settings.jobs, settings.scheduler), progress)


def _confine(workspace: Workspace, settings: DataSettings) -> DataSettings:
    """Check the paths in the settings, and confine all reading to the data's folder.

    An imported result names its own files, and so may a table, so neither can be trusted.
    """
    if not settings.data.exists():
        raise InputError(f"The data of this run are no longer at {settings.data}. Add them, and start a new run.")
    if haxby.is_download(settings.data):
        workspace = replace(workspace, roots=(settings.data.resolve().parent,))
    for path in settings.paths.values():
        workspace.require_permitted(path)
    folder = settings.data if settings.data.is_dir() else settings.data.parent
    return settings.but(confine=workspace.require_readable(folder))
