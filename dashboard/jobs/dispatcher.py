"""Starts the workspace's queued jobs, from a thread of the server. No page needs to be open.

Each job gets a process of its own from Dash's background callback manager. Pages only watch: they read a job's
progress from the workspace, and so survive a reload.
"""

import contextlib
import logging
import sys
import threading

import diskcache
import multiprocess
import multiprocess.forkserver
import psutil
from dash import DiskcacheManager

from regionlens.core.base.errors import InputError, counted

from ..config import ServerSettings
from ..storage.job import Job, Status, kill_family
from ..storage.workspace import Workspace
from .process import run_job

_POLL_SECONDS = 0.2
_MAX_READING = 4  # data sets that are read at once
_RESULT_KEY = "job"  # where the manager keeps a callback's return value; a job's outcome is in its own folder
_SLOW_TO_IMPORT = (  # and needed by most jobs
    "scipy.stats", "sklearn.model_selection", "sklearn.svm",
    "regionlens.core.simulation.example",
)  # fmt: skip
_NOT_STARTED = "Its process stopped before it could begin. The server's terminal may say why."


def _choose_start_method() -> None:
    """Never fork the server itself, which can deadlock while another thread is in BLAS.

    On Linux, jobs are forked from an idle process that has imported what they need, which spares each some seconds.
    """
    if sys.platform != "linux":
        multiprocess.set_start_method("spawn", force=True)
        return
    multiprocess.set_start_method("forkserver", force=True)
    multiprocess.set_forkserver_preload([__name__, *_SLOW_TO_IMPORT])
    multiprocess.forkserver.ensure_running()


def _run_until_interrupted(settings: ServerSettings, key: str) -> None:
    with contextlib.suppress(KeyboardInterrupt):  # Ctrl+C on the server reaches its jobs too
        run_job(settings, key)


class Dispatcher:
    """Runs go one at a time, in the order of submission. Reading a data set is brief, so it waits for no run."""

    def __init__(self, settings: ServerSettings) -> None:
        _choose_start_method()
        self._settings = settings
        self._workspace = Workspace(settings.workspace, settings.roots)
        self._manager = DiskcacheManager(diskcache.Cache(settings.workspace / "cache" / "callbacks"))
        self._started: dict[tuple[Job, float], int] = {}  # process ids, by the job and when it was submitted
        self._woken = threading.Event()
        self._is_stopping = False
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        """Make the thread look at the queue now, since a job may have been submitted."""
        self._woken.set()

    def stop(self) -> None:
        """End the thread and the jobs' processes. Those jobs then read as interrupted, and queued ones stay queued."""
        self._is_stopping = True
        self.wake()
        self._thread.join()
        for process in multiprocess.active_children():
            with contextlib.suppress(psutil.NoSuchProcess):
                kill_family(psutil.Process(process.pid))

    def dispatch(self) -> bool:
        """Start every job whose turn has come, and return whether any job is still queued or running."""
        living = {process.pid for process in multiprocess.active_children()}
        active = self._workspace.active_jobs()
        self._started = {submission: pid for submission, pid in self._started.items() if submission[0] in active}
        runs = [job for job in active if self._workspace.dataset_of(job) is None]
        readings = [job for job in active if job not in runs]
        for queue, n_at_once in ((readings, _MAX_READING), (runs, 1)):
            for position, job in enumerate(queue):
                with contextlib.suppress(InputError, FileNotFoundError):  # it was deleted meanwhile
                    if position < n_at_once:
                        self._ensure_process(job, active[job], living)
                    elif queue is runs:
                        job.update_if_queued(active[job], message=f"Waiting for {counted(position, 'other run')}")
        return bool(active)

    def _watch(self) -> None:
        while not self._is_stopping:
            self._woken.clear()
            try:
                is_busy = self.dispatch()
            except Exception:  # such as a full disk; the next request tries again
                logging.getLogger(__name__).exception("Queued jobs could not be started")
                is_busy = False
            if not self._is_stopping:
                self._woken.wait(_POLL_SECONDS if is_busy else None)

    def _ensure_process(self, job: Job, status: Status, living: set[int]) -> None:
        """Start the job unless it has a process. One that died before it took the job is not started again."""
        if status.process:
            return
        submission = job, status.queued_at
        if submission not in self._started:
            server = psutil.Process()
            job.update_if_queued(status, message="Starting", server=(server.pid, server.create_time()))
            callback = self._manager.make_job_fn(_run_until_interrupted, progress=False)
            arguments = [self._settings, self._workspace.key(job)]
            self._started[submission] = self._manager.call_job_fn(_RESULT_KEY, callback, arguments, {})
        elif self._started[submission] not in living:
            job.update_if_queued(status, state="failed", message=_NOT_STARTED)
