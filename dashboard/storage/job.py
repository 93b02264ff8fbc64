"""A piece of work and its state, kept in a folder.

`job.json` says what to do, `status.json` how far it got and in which process, and `result/` appears
whole when it is done. A job whose process is gone reads as interrupted.
"""

import contextlib
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import psutil
from filelock import FileLock

from core.errors import Answer, InputError
from core.results.store import SUMMARY, Stored
from dashboard.storage.records import Record, read_record, write_record

State = Literal["queued", "running", "done", "failed", "cancelled", "interrupted", "damaged"]
UNCLAIMED_SECONDS = 120
_GONE = "Its process stopped before it finished: it was killed, or ran out of memory or disk space."


@dataclass(frozen=True)
class Status:
    state: State
    message: str = ""
    fraction: float = 0.0
    queued_at: float = 0.0
    process: psutil.Process | None = None
    answers: tuple[Answer, ...] = ()  # if it failed with a question

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")


@dataclass(frozen=True)
class Job:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def result_folder(self) -> Path:
        """A folder made on the command line, and copied among the runs, is its own result."""
        return self.folder if (self.folder / SUMMARY).exists() else self.folder / "result"

    def result(self) -> Stored:
        return Stored(self.result_folder)

    def record(self) -> Record:
        """`name`, `task`, `arguments`, `dataset` and `created`. A run that lost them still opens."""
        try:
            return read_record(self.folder / "job.json", "name", "task", "arguments", "dataset", "created")
        except InputError:
            created = self.folder.stat().st_mtime if self.folder.exists() else 0
            return {"name": self.id, "task": None, "arguments": {}, "dataset": None, "created": created}

    def describe(self, **changes: Any) -> None:
        write_record(self.folder / "job.json", {**self.record(), **changes})

    def status(self) -> Status:
        try:
            record = read_record(self.folder / "status.json", "state", "queued_at")
            lost = ""
        except InputError as error:
            record, lost = {"state": "damaged", "queued_at": 0}, str(error)
        state, process = record["state"], _alive(record)
        # Looked at after the process, so that a job which ends in between never reads as interrupted.
        if state == "done" or self.result_folder.exists():
            try:
                self.result()
            except InputError as error:
                return Status("damaged", str(error))
            return Status("done", fraction=1)
        waiting = "pid" not in record and time.time() - record["queued_at"] < UNCLAIMED_SECONDS
        if state in ("queued", "running") and not (process or waiting):
            return Status("interrupted", _GONE if "pid" in record else "It was never started, as its page was closed.")
        message, answers = record.get("message", lost), tuple(Answer(**own) for own in record.get("answers", ()))
        return Status(state, message, record.get("fraction", 0), record["queued_at"], process, answers)

    def submit(self) -> None:
        """Queue it, afresh if it ran before."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._lock():
            for leftover in (self.folder / "result", *self.folder.glob(".result-*")):
                shutil.rmtree(leftover, ignore_errors=True)
            self._write({"state": "queued", "message": "Starting", "queued_at": time.time()})

    def claim(self) -> bool:
        """Make this process the job's host, unless it has one or is no longer wanted."""
        if not self.folder.is_dir():
            return False
        with self._lock():
            status = self.status()
            if status.state != "queued" or status.process:
                return False
            me = psutil.Process()
            self.update(pid=me.pid, started=_start_time(me))
            return True

    def update(self, **changes: Any) -> None:
        self._write({**read_record(self.folder / "status.json"), **changes})

    def cancel(self) -> None:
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
            self._write({"state": "cancelled", "message": "You cancelled it.", "queued_at": status.queued_at})

    def _write(self, record: Record) -> None:
        write_record(self.folder / "status.json", record, durable=False)

    def _lock(self) -> FileLock:
        return FileLock(self.folder / ".lock")


def _start_time(process: psutil.Process) -> float:
    """Seconds from boot, which a correction of the clock does not change."""
    return process.create_time() - psutil.boot_time()


def _alive(record: Record) -> psutil.Process | None:
    """The job's process. Its start time tells it from a later one that was given the same number."""
    with contextlib.suppress(psutil.Error, KeyError):
        process = psutil.Process(record["pid"])
        same = abs(_start_time(process) - record["started"]) < 1.5 and record["queued_at"] > psutil.boot_time()
        if same and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def kill_family(process: psutil.Process) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        process.suspend()  # so that it starts no more workers
        for member in [*process.children(recursive=True), process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
        deadline = time.monotonic() + 5
        while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.01)
