"""What a background callback's process does: take a job, wait its turn, run it, and record how it ended."""

import contextlib
import shutil
import time
import traceback
from collections.abc import Iterator

from filelock import FileLock, Timeout

from regionlens.core.base.errors import InputError, RegionlensError, explain
from regionlens.core.base.progress import Progress
from regionlens.core.results.store import write_result

from ..config import ServerSettings
from ..storage.job import Job
from ..storage.workspace import Workspace

_REPORT_SECONDS = 0.15
_START_SECONDS = 60  # an earlier job that has no process by then waits for a page to start it, and holds up no other


def host(settings: ServerSettings, key: str) -> None:
    workspace = Workspace(settings.workspace, settings.roots)
    try:
        job = workspace.job(key)
    except InputError:  # deleted before its process started
        return
    with job.hosted() as is_mine:
        if is_mine:
            _run(settings, workspace, job)


def _run(settings: ServerSettings, workspace: Workspace, job: Job) -> None:
    try:
        # Reading a data set is brief, and should not wait behind an analysis that takes hours.
        with _turn(workspace, job) if workspace.owner(job) is None else contextlib.nullcontext():
            job.update(state="running", message="Starting")
            from .perform import perform  # only now: a waiting job takes little memory

            write_result(perform(settings, workspace, job, _progress(job)), job.result_folder)
            shutil.rmtree(job.unfinished, ignore_errors=True)
            job.update(state="done", message="", fraction=1)
    except Exception as error:
        if not isinstance(error, RegionlensError | OSError):
            traceback.print_exc()
        asked = {"answers": error.answers, "code": error.code} if isinstance(error, InputError) else {}
        with contextlib.suppress(OSError, InputError):  # with nowhere to write, it reads as interrupted
            job.update(state="failed", message=explain(error), **asked)


@contextlib.contextmanager
def _turn(workspace: Workspace, job: Job) -> Iterator[None]:
    """One run at a time, in the order of submission."""
    lock, mine = FileLock(workspace.root / "cache" / "queue.lock"), (job.status().queued_at, job.id)
    ahead, patient_until = workspace.runs(), time.monotonic() + _START_SECONDS

    def is_ahead(other: Job) -> bool:
        status = other.status()
        may_start = status.process is not None or time.monotonic() < patient_until
        return status.active and may_start and (status.queued_at, other.id) < mine

    while True:
        ahead = list(filter(is_ahead, ahead))
        if not ahead:
            with contextlib.suppress(Timeout):
                lock.acquire(timeout=0.3)
                break
        job.update(message=f"Waiting for {max(len(ahead), 1)} other run{'s' * (len(ahead) > 1)}")
        time.sleep(0.3)
    try:
        yield
    finally:
        lock.release()


def _progress(job: Job) -> Progress:
    last, shown = 0.0, ""

    def report(fraction: float, message: str) -> None:
        nonlocal last, shown
        if time.monotonic() - last > _REPORT_SECONDS or (message != shown and not message[-1].isdigit()):
            job.update(fraction=fraction, message=message)
            last, shown = time.monotonic(), message

    return Progress(report)
