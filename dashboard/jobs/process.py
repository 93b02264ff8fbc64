"""What a job's process does: take the job, run it, and record how it ended."""

import contextlib
import shutil
import time
import traceback

from filelock import FileLock

from regionlens.core.base.errors import InputError, RegionlensError, explain
from regionlens.core.base.progress import Progress
from regionlens.core.results.store import write_result

from ..config import ServerSettings
from ..storage.job import Job
from ..storage.workspace import Workspace
from .perform import perform

_REPORT_SECONDS = 0.15


def run_job(settings: ServerSettings, key: str) -> None:
    """Run the job that `key` names, unless it was cancelled or deleted, or another process has taken it."""
    workspace = Workspace(settings.workspace, settings.roots)
    try:
        job = workspace.job(key)
    except InputError:
        return
    with job.claim() as is_mine:
        if not is_mine:
            return
        if workspace.dataset_of(job):
            _run(settings, workspace, job)
        else:
            with FileLock(workspace.root / "cache" / "queue.lock"):  # two servers may share a workspace
                _run(settings, workspace, job)


def _run(settings: ServerSettings, workspace: Workspace, job: Job) -> None:
    """Compute the job and write its result, or record why it failed."""
    try:
        job.update(state="running", message="Starting")
        write_result(perform(settings, workspace, job, _progress(job)), job.result_folder)
        shutil.rmtree(job.unfinished, ignore_errors=True)
        job.update(state="done", message="", fraction=1)
    except Exception as error:
        if not isinstance(error, RegionlensError | OSError):
            traceback.print_exc()
        question = {"answers": error.answers, "code": error.code} if isinstance(error, InputError) else {}
        with contextlib.suppress(OSError, InputError):  # with nowhere to write, it reads as interrupted
            job.update(state="failed", message=explain(error), **question)


def _progress(job: Job) -> Progress:
    """Make a Progress that writes to the job's status: at once for a new stage, and at intervals for a count."""
    last_time, last_message = 0.0, ""

    def report(fraction: float, message: str) -> None:
        nonlocal last_time, last_message
        is_due = time.monotonic() - last_time > _REPORT_SECONDS
        if is_due or (message != last_message and not message[-1].isdigit()):
            job.update(fraction=fraction, message=message)
            last_time, last_message = time.monotonic(), message

    return Progress(report)
