"""The folder that holds a user's data sets and runs."""

import contextlib
import itertools
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from regionlens.core.base.errors import InputError, listed
from regionlens.core.kinds.kind import Request
from regionlens.core.results.folders import replacing
from regionlens.core.results.store import member_folders, read_record, whole_files

from .access import file_links, is_annexed
from .data import DataRecord, StoredData
from .job import MEMBER_MARK, Job, JobRecord, MemberJob, Status
from .records import MAX_NAME, Record, new_id

MAX_QUEUED = 100
_SECOND_PRESS_SECONDS = 5
_SCRATCH_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class Workspace:
    root: Path
    roots: tuple[Path, ...] = ()  # other folders under which data may be opened

    def prepare(self) -> None:
        """Make the folders, readable by their owner alone, and clear what was abandoned a week ago."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        marker = self.root / "workspace.json"
        if marker.exists():
            Record.read(marker)  # to refuse a later format
        else:
            Record().write(marker)
        for name in ("datasets", "runs", "uploads", "cache"):
            (self.root / name).mkdir(mode=0o700, exist_ok=True)
        (self.root / "cache").chmod(0o700)  # diskcache unpickles what it finds there
        for scratch in [*self.root.glob("uploads/*/manifest.json"), *self.root.glob("*/.*.partial")]:
            folder = scratch.parent if scratch.is_file() else scratch
            if time.time() - scratch.stat().st_mtime > _SCRATCH_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)

    def datasets(self) -> list[StoredData]:
        """The newest first."""

        def created(data: StoredData) -> float:
            with contextlib.suppress(InputError):
                return data.record().created
            return 0

        return sorted(map(StoredData, self._folders("datasets")), key=created, reverse=True)

    def runs(self) -> list[Job]:
        """The newest first."""
        return sorted(map(Job, self._folders("runs")), key=lambda job: job.record().created, reverse=True)

    def dataset(self, name: str | None) -> StoredData:
        return StoredData(self._folder("datasets", name, "data set"))

    def has_dataset(self, name: str | None) -> bool:
        return any(folder.name == name for folder in self._folders("datasets"))

    def ready_datasets(self) -> dict[str, str]:
        """Names by id, of the data sets that have been read."""
        ready = [data for data in self.datasets() if data.preview.status().state == "done" and data.is_whole()]
        return {data.id: data.record().name for data in ready}

    def files_of(self, dataset: str) -> Path:
        """Where a data set's own files are, or will be."""
        return self.root / "datasets" / dataset / "files"

    def relocated(self, path: Path) -> Path:
        """Where a stored data set's file is now, if its path was recorded before the workspace was moved."""
        for start in range(len(path.parts)):
            match path.parts[start:]:
                case ["datasets", name, "files" | "made", *_] if self.has_dataset(name):
                    return self.root.joinpath(*path.parts[start:])
        return path

    def owner(self, job: Job) -> StoredData | None:
        """The data set whose preview or alignment this is. A run has none."""
        return StoredData(job.folder.parent) if job.folder.parents[1] == self.root / "datasets" else None

    def run(self, name: str | None) -> Job:
        group, is_member, subject = (name or "").partition(MEMBER_MARK)
        job = Job(self._folder("runs", group, "run"))
        if not is_member:
            return job
        if folder := member_folders(job.result_folder, read_record(job.result_folder)).get(subject):
            return MemberJob(folder)
        raise InputError("This group has no such subject.")

    def key(self, job: Job) -> str:
        return f"runs/{job.id}" if isinstance(job, MemberJob) else job.folder.relative_to(self.root).as_posix()

    def job(self, key: str) -> Job:
        """From 'runs/ID', 'datasets/ID/preview' or 'datasets/ID/alignment'."""
        match key.split("/"):
            case ["runs", name]:
                return self.run(name)
            case ["datasets", name, "preview" | "alignment" as part]:
                return Job(self.dataset(name).folder / part)
        raise InputError("There is no such job.")

    def active_jobs(self) -> dict[Job, Status]:
        """Find the jobs that are running, and then those that are queued, in the order of submission."""
        jobs = [Job(folder) for folder in self._folders("runs")]
        for data in map(StoredData, self._folders("datasets")):
            jobs += [data.preview, data.alignment]
        statuses = {job: job.status() for job in jobs if job.may_be_active()}
        active = [job for job, status in statuses.items() if status.active]
        active.sort(key=lambda job: (statuses[job].state == "queued", statuses[job].queued_at, job.id))
        return {job: statuses[job] for job in active}

    def add_dataset(
        self, name: str, fill: Callable[[Path], object] | None = None, source: Path | None = None, id: str | None = None
    ) -> StoredData:
        """`fill(folder)` makes the folder of files; or the files stay where they are, in `source`."""
        folder = self.root / "datasets" / (id or new_id())
        with replacing(folder) as scratch:
            record = DataRecord(
                name=_unique(name, self._dataset_names()), created=time.time(), source=source, answers={}
            )
            record.write(scratch / "dataset.json")
            if fill:
                fill(scratch / "files")
        return StoredData(folder)

    def add_run(self, name: str, request: Request, dataset: str | None = None, new_dataset: str | None = None) -> Job:
        record = JobRecord(name=name, created=time.time(), dataset=dataset, new_dataset=new_dataset)
        return self.queue(record.asking(request))

    def add_run_once(
        self, name: str, request: Request, dataset: str | None = None, new_dataset: str | None = None
    ) -> Job:
        """For a button: a second press gives the run of the first."""
        arguments = request.model_dump(mode="json")
        with FileLock(self.root / "cache" / "submit.lock"):
            for job in self.runs():
                record = job.record()
                is_recent = abs(time.time() - record.created) < _SECOND_PRESS_SECONDS
                if is_recent and (record.task, record.arguments) == (request.task, arguments) and job.status().active:
                    return job
            return self.add_run(name, request, dataset, new_dataset)

    def queue(self, record: JobRecord) -> Job:
        if sum(job.status().active for job in self.runs()) >= MAX_QUEUED:
            raise InputError(f"{MAX_QUEUED} runs are waiting already. Let some finish, or cancel them.")
        folder = self.root / "runs" / new_id()
        with replacing(folder) as scratch:
            Job(scratch).write(record.but(name=self._run_name(record.name), created=time.time()))
            Job(scratch).submit()
        return Job(folder)

    def import_result(self, source: Path, name: str) -> Job:
        """Copy in a result folder made on the command line."""
        files = whole_files(source)
        folder = self.root / "runs" / new_id()
        with replacing(folder) as scratch:
            for file in files:
                (scratch / "result" / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source / file, scratch / "result" / file)
            Job(scratch).write(JobRecord(name=self._run_name(name), created=time.time()))
        return Job(folder)

    def runs_using(self, data: StoredData) -> list[str]:
        active = [job.record() for job in self.runs() if job.status().active]
        return [record.name for record in active if data.id in (record.dataset, record.new_dataset)]

    def require_idle(self, data: StoredData) -> None:
        if using := self.runs_using(data):
            raise InputError(f"This data set is in use by {listed(using, 3)}. Wait for that to finish, or cancel it.")

    def delete_dataset(self, data: StoredData) -> None:
        """Finished runs keep their results. A folder opened in place is never touched."""
        self.require_idle(data)
        data.preview.cancel()
        data.alignment.cancel()
        self._remove(data.folder)

    def delete_run(self, job: Job) -> None:
        job.cancel()
        self._remove(job.folder)

    def permitted(self, path: Path) -> Path:
        """The path's real place, which must lie in a stored data set or under a root."""
        path = path.expanduser()
        real = path.parent.resolve() / path.name if path.is_symlink() and is_annexed(path) else path.resolve()
        if not any(real.is_relative_to(root) for root in (self.root / "datasets", *self.roots)):
            hint = f"It may open folders under {listed(self.roots)}" if self.roots else "It was started with no --root"
            raise InputError(f"The dashboard may not open {path}. {hint}; restart it with --root to allow another.")
        return real

    def readable(self, folder: Path) -> Path:
        """The same for a folder, none of whose files may be a link to anywhere else."""
        real = self.permitted(folder)
        for link in file_links(real):
            try:
                self.permitted(link)
            except InputError:
                raise InputError(
                    f"{link.relative_to(real)} is a link to a file outside the folders that the dashboard may open. "
                    "Replace it with a copy, or restart the dashboard with another --root for that place."
                ) from None
        return real

    def _dataset_names(self) -> list[str]:
        return [data.record().name for data in self.datasets() if data.is_whole()]

    def _run_name(self, name: str) -> str:
        return _unique(name, [job.record().name for job in self.runs()])

    def _folders(self, kind: str) -> list[Path]:
        return [path for path in (self.root / kind).iterdir() if path.is_dir() and not path.name.startswith(".")]

    def _folder(self, kind: str, name: str | None, what: str) -> Path:
        if found := [folder for folder in self._folders(kind) if folder.name == name]:
            return found[0]
        raise InputError(f"There is no such {what}. It may have been deleted.")

    def _remove(self, folder: Path) -> None:
        hidden = folder.rename(folder.with_name(f".{new_id()}.partial"))
        if hidden.is_symlink():
            hidden.unlink()
        else:
            shutil.rmtree(hidden)


def _unique(name: str, taken: list[str]) -> str:
    numbered = (f"{name[: MAX_NAME - 10]} ({number})" for number in itertools.count(2))
    return next(own for own in itertools.chain([name[:MAX_NAME]], numbered) if own not in taken)
