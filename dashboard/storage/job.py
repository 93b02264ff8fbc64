"""A piece of work and its state, kept in a folder.

`job.json` says what to do, `status.json` how far it got and in which process, and `result/` appears
whole when it is done. Its process holds a lock for as long as it lives, so no clock is needed to tell that it has gone.
A job whose process is gone reads as interrupted if it had started, and as still queued if it had not.
"""

import contextlib
import os
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import psutil
from filelock import FileLock, Timeout
from pydantic import Field

from regionlens.core.base.errors import Answer, InputError
from regionlens.core.kinds.kind import Request
from regionlens.core.kinds.registry import open_result
from regionlens.core.reporting.command import value_text
from regionlens.core.results.result import Result
from regionlens.core.results.store import SUMMARY, verify_files
from regionlens.core.results.summary import Summary

from .migration import upgrade_status
from .records import FORMAT_VERSION, Record

State = Literal["queued", "running", "done", "failed", "cancelled", "interrupted", "damaged"]
MEMBER_MARK = "~~"  # between a group's id and one of its subjects
_SERVER_STOPPED = "The server was stopped before this had finished."
_KILLED = "It did not finish: its process was killed, or it used up the memory or the disk."


class JobRecord(Record):
    """The content of job.json: what a job is to do, and on which data sets."""

    name: str
    created: float
    task: str | None = None  # None for a result that was imported
    arguments: dict[str, Any] = Field(default_factory=dict)  # its request, which `jobs.requests` reads
    dataset: str | None = None
    new_dataset: str | None = None  # a second one that it reads
    names: list[str] = Field(default_factory=list)  # for classes and columns, given once it had finished

    def with_request(self, request: Request) -> Self:
        """Return a copy that holds this request."""
        arguments = request.model_dump(mode="json")
        return self.but(task=request.task, arguments=arguments, format_version=FORMAT_VERSION)

    def differences_from(self, other: "JobRecord") -> list[str]:
        """Describe the settings in which this job differs from another, such as 'permutations 1000'."""
        own, others = self.arguments.get("settings", {}), other.arguments.get("settings", {})
        differing = [name for name in own if name in others and own[name] != others[name] and name != "data"]
        words = {name: name.replace("_", " ") for name in differing}
        return [text if own[name] is True else f"{text} {value_text(name, own[name])}" for name, text in words.items()]


class StatusRecord(Record):
    """The content of status.json: what the job last said of itself."""

    state: State
    queued_at: float
    message: str = ""
    fraction: float = 0.0
    answers: tuple[Answer, ...] = ()
    code: str = ""
    pid: int | None = None
    server: tuple[int, float] | None = None  # the process id and start time of the server that started it

    @property
    def server_lives(self) -> bool:
        with contextlib.suppress(psutil.NoSuchProcess):
            return self.server is not None and psutil.Process(self.server[0]).create_time() == self.server[1]
        return False


@dataclass(frozen=True)
class Status:
    """A job's true state: its `StatusRecord`, checked against its process and its result."""

    state: State
    message: str = ""
    fraction: float = 0.0
    queued_at: float = 0.0
    process: psutil.Process | None = None
    answers: tuple[Answer, ...] = ()  # if it failed with a question
    code: str = ""  # of the error that it failed with

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")


@dataclass(frozen=True)
class Job:
    """The folder of a run, or of a data set's preview or alignment."""

    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def result_folder(self) -> Path:
        """The folder of its result. One that was made on the command line and copied among the runs is its own."""
        return self.folder if (self.folder / SUMMARY).exists() else self.folder / "result"

    @property
    def unfinished(self) -> Path:
        """Parts of its work that outlast a failure."""
        return self.folder / "unfinished"

    @property
    def result_version(self) -> str:
        """A text that changes whenever the result is written again."""
        return str((self.result_folder / SUMMARY).stat().st_mtime_ns)

    def result(self) -> Result[Summary]:
        return open_result(self.result_folder)

    def record(self) -> JobRecord:
        """Read job.json. If that is lost, make a stand-in, so that the run still opens."""
        try:
            return JobRecord.read(self.folder / "job.json")
        except InputError:
            return JobRecord(name=self.id, created=self.folder.stat().st_mtime if self.folder.exists() else 0)

    def write(self, record: JobRecord) -> None:
        record.write(self.folder / "job.json")

    def status(self) -> Status:
        """Work out the job's state from its record, its process and its result."""
        try:
            record = self._read_status()
        except InputError as error:
            record = StatusRecord(state="damaged", queued_at=0, message=error.text)
        process = self._host(record)
        if record.state == "running" and not process:  # it may have ended, and said how, since the first look
            with contextlib.suppress(InputError):
                record = self._read_status()
        # Looked at after the process, so that a job which ends in between never reads as interrupted.
        if record.state == "done" or self.result_folder.exists():
            try:
                verify_files(self.result_folder)
            except InputError as error:
                return Status("damaged", error.text)
            return Status("done", fraction=1)
        if record.state == "running" and not process:
            return Status("interrupted", _KILLED if record.server_lives else _SERVER_STOPPED)
        return Status(
            record.state, record.message, record.fraction, record.queued_at, process, record.answers, record.code
        )

    def submit(self) -> None:
        """Queue it, afresh if it ran before."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._lock():
            for leftover in (self.folder / "result", *self.folder.glob(".result-*")):
                shutil.rmtree(leftover, ignore_errors=True)
            self._write_status(StatusRecord(state="queued", message="Starting", queued_at=time.time()))

    @contextlib.contextmanager
    def claim(self) -> Iterator[bool]:
        """Make this process the job's host while the context lasts. Yield False if it has one, or is not wanted."""
        if not self.folder.is_dir():
            yield False
            return
        with contextlib.ExitStack() as host_lock:
            with self._lock():
                status = self.status()
                is_free = status.state == "queued" and not status.process
                if is_free:
                    host_lock.enter_context(self._host_lock())
                    self.update(pid=os.getpid())
            yield is_free

    def update(self, **changes: Any) -> None:
        """Change fields of status.json."""
        self._write_status(self._read_status().but(**changes))

    def update_if_queued(self, seen: Status, **changes: Any) -> None:
        """Change the status, unless the job has been taken, cancelled or submitted again since it was `seen`."""
        with self._lock():
            record = self._read_status()
            is_waiting = record.state == "queued" and record.queued_at == seen.queued_at and not self._host(record)
            if is_waiting and record.but(**changes) != record:
                self._write_status(record.but(**changes))

    def may_be_active(self) -> bool:
        """Rule out a job that has ended, at a fraction of the cost of `status`, which checks its result."""
        try:
            return self._read_status().state in ("queued", "running")
        except InputError:
            return False

    def cancel(self) -> None:
        """Stop the job if it is queued or running, and clear any half-written result."""
        if not self.folder.is_dir():
            return
        with self._lock():
            status = self.status()
            if not status.active:
                return
            if status.process:
                kill_family(status.process)
            for leftover in self.folder.glob(".result-*"):
                shutil.rmtree(leftover, ignore_errors=True)
            self._write_status(StatusRecord(state="cancelled", message="You cancelled it.", queued_at=status.queued_at))

    def _read_status(self) -> StatusRecord:
        return upgrade_status(StatusRecord.read(self.folder / "status.json"))

    def _write_status(self, record: StatusRecord) -> None:
        record.write(self.folder / "status.json", durable=False)

    def _lock(self) -> FileLock:
        """Return the lock that is held briefly, to change the status or to look for the host."""
        return FileLock(self.folder / ".lock", is_singleton=True)

    def _host_lock(self) -> FileLock:
        """Return the lock that the job's process holds for as long as it lives."""
        return FileLock(self.folder / ".host")

    def _host(self, record: StatusRecord) -> psutil.Process | None:
        """Find the job's living process, if it has one.

        Looking takes the host's lock for a moment if it is free. So those who look take turns, or one would mistake
        another for the host.
        """
        if record.pid is None or record.state not in ("queued", "running"):
            return None
        try:
            with self._lock(), self._host_lock().acquire(blocking=False):
                return None
        except Timeout:
            with contextlib.suppress(psutil.NoSuchProcess):
                return psutil.Process(record.pid)
        return None


class MemberJob(Job):
    """One subject's result within that of a group, which pages show as they do a run's."""

    @property
    def group(self) -> Job:
        group_result = self.folder.parents[1]
        is_within_job = group_result.name == "result" and group_result.parents[1].name == "runs"
        return Job(group_result.parent if is_within_job else group_result)

    @property
    def id(self) -> str:
        return member_id(self.group.id, self.folder.name)

    def record(self) -> JobRecord:
        record = self.group.record()
        return record.but(name=f"{self.folder.name} of {record.name}", task=None, arguments={})

    def write(self, record: JobRecord) -> None:
        raise InputError("A subject's result has the name of its group. Rename that.")


def member_id(group: str, subject: str) -> str:
    return f"{group}{MEMBER_MARK}{subject}"


def kill_family(process: psutil.Process) -> None:
    """Kill a process and its workers, and wait up to five seconds for it to end."""
    with contextlib.suppress(psutil.NoSuchProcess):
        process.suspend()  # so that it starts no more workers
        for member in [*process.children(recursive=True), process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
        deadline = time.monotonic() + 5
        while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.01)
