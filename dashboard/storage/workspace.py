"""The folder that holds a user's data sets, models and runs."""

import contextlib
import shutil
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from regionlens.core.base.errors import InputError, listed
from regionlens.core.kinds.kind import Request
from regionlens.core.results.folders import replace_atomically
from regionlens.core.results.store import member_folders, read_record, verified_file_paths

from .access import file_links, is_annexed
from .data import DataRecord, StoredData
from .job import MEMBER_MARK, Job, JobRecord, MemberJob, Status, member_id
from .migration import record_aligned_scans
from .models import ModelRecord, StoredModel, check_model_files
from .records import MAX_NAME, Record, new_id

MAX_QUEUED = 100
_SECOND_PRESS_SECONDS = 5
_SCRATCH_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class Workspace:
    """The workspace's folder, with the other folders that the dashboard may read."""

    root: Path
    roots: tuple[Path, ...] = ()  # other folders under which data may be opened

    def prepare(self) -> None:
        """Make the folders, readable by their owner alone; clear what was abandoned a week ago; upgrade old data."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        marker = self.root / "workspace.json"
        if marker.exists():
            Record.read(marker)  # to refuse a later format
        else:
            Record().write(marker)
        for name in ("datasets", "models", "runs", "uploads", "cache"):
            (self.root / name).mkdir(mode=0o700, exist_ok=True)
        (self.root / "cache").chmod(0o700)  # diskcache unpickles what it finds there
        for scratch in [*self.root.glob("uploads/*/manifest.json"), *self.root.glob("*/.*.partial")]:
            folder = scratch.parent if scratch.is_file() else scratch
            if time.time() - scratch.stat().st_mtime > _SCRATCH_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
        for data in map(StoredData, self._folders("datasets")):
            with contextlib.suppress(InputError, OSError):  # one damaged data set must not stop the server
                record_aligned_scans(data)

    def datasets(self) -> list[StoredData]:
        """List the data sets, the newest first."""

        def created(data: StoredData) -> float:
            with contextlib.suppress(InputError):
                return data.record().created
            return 0

        return sorted(map(StoredData, self._folders("datasets")), key=created, reverse=True)

    def runs(self) -> list[Job]:
        """List the runs, the newest first."""
        return sorted(map(Job, self._folders("runs")), key=lambda job: job.record().created, reverse=True)

    def models(self) -> list[StoredModel]:
        """List the models that were added, the newest first."""
        folders = sorted(self._folders("models"), key=lambda folder: folder.stat().st_mtime, reverse=True)
        return list(map(StoredModel, folders))

    def model(self, name: str | None) -> StoredModel:
        return StoredModel(self._folder("models", name, "model"))

    def has_model(self, name: str | None) -> bool:
        return any(folder.name == name for folder in self._folders("models"))

    def id_of(self, model: Path | None) -> str:
        """Find the id of the stored model, run or group's subject at a request's path. Empty if it is gone."""
        is_here = model is not None and model.is_relative_to(self.root) and model.exists()
        match model.relative_to(self.root).parts if model and is_here else ():
            case ["runs", group, *_, "subjects", subject]:
                return member_id(group, subject)
            case ["runs" | "models", name, *_]:
                return name
        return ""

    def dataset(self, name: str | None) -> StoredData:
        return StoredData(self._folder("datasets", name, "data set"))

    def has_dataset(self, name: str | None) -> bool:
        return any(folder.name == name for folder in self._folders("datasets"))

    def ready_datasets(self) -> dict[str, str]:
        """Return the names of the data sets that have been read, by their ids."""
        ready = [data for data in self.datasets() if data.preview.status().state == "done" and data.is_whole()]
        return {data.id: data.record().name for data in ready}

    def files_of(self, dataset: str) -> Path:
        """Return the folder in which a data set's uploaded files are, or will be."""
        return self.root / "datasets" / dataset / "files"

    def current_path(self, path: Path) -> Path:
        """Find where a stored file is now, if its path was recorded before the workspace was moved."""
        for start in range(len(path.parts)):
            match path.parts[start:]:
                case ["datasets", name, "files" | "made", *_] if self.has_dataset(name):
                    return self.root.joinpath(*path.parts[start:])
                case ["runs" | "models" as kind, name, *_] if (self.root / kind / name).is_dir():
                    return self.root.joinpath(*path.parts[start:])
        return path

    def dataset_of(self, job: Job) -> StoredData | None:
        """Return the data set whose preview or alignment this job is, or None for a run."""
        return StoredData(job.folder.parent) if job.folder.parents[1] == self.root / "datasets" else None

    def run(self, name: str | None) -> Job:
        """Find a run by its id, or one subject's result within a group by its `member_id`."""
        group, is_member, subject = (name or "").partition(MEMBER_MARK)
        job = Job(self._folder("runs", group, "run"))
        if not is_member:
            return job
        members = member_folders(job.result_folder, read_record(job.result_folder))
        if subject not in members:
            raise InputError("This group has no such subject.")
        return MemberJob(members[subject])

    def key(self, job: Job) -> str:
        """Name a job for pages and other processes. `job` finds it again."""
        return f"runs/{job.id}" if isinstance(job, MemberJob) else job.folder.relative_to(self.root).as_posix()

    def job(self, key: str) -> Job:
        """Find a job by its key: 'runs/ID', 'datasets/ID/preview' or 'datasets/ID/alignment'."""
        match key.split("/"):
            case ["runs", name]:
                return self.run(name)
            case ["datasets", name, "preview" | "alignment" as job_name]:
                return Job(self.dataset(name).folder / job_name)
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
        """Make a data set. Either `fill(folder)` makes its folder of files, or they stay in `source`."""
        folder = self.root / "datasets" / (id or new_id())
        with replace_atomically(folder) as scratch:
            record = DataRecord(
                name=_unique_name(name, self._dataset_names()), created=time.time(), source=source, answers={}
            )
            record.write(scratch / "dataset.json")
            if fill:
                fill(scratch / "files")
        return StoredData(folder)

    def add_model(self, name: str, files: Path) -> StoredModel:
        """Move in a folder that holds an exported model's files, or a weight map."""
        weight_map = check_model_files(files, name)
        folder = self.root / "models" / new_id()
        with replace_atomically(folder) as scratch:
            record = ModelRecord(
                name=_unique_name(name, self._model_names()), created=time.time(), weight_map=weight_map
            )
            record.write(scratch / "record.json")
            files.rename(scratch / "files")
        return StoredModel(folder)

    def add_run(
        self,
        name: str,
        request: Request,
        dataset: str | None = None,
        new_dataset: str | None = None,
        names: Iterable[str] = (),
    ) -> Job:
        record = JobRecord(name=name, created=time.time(), dataset=dataset, new_dataset=new_dataset, names=list(names))
        return self.queue(record.with_request(request))

    def add_rerun(self, earlier: Job, suffix: str, request: Request) -> Job:
        """Queue a run on the data of an earlier one, with its names for the classes, and its own name and `suffix`."""
        record = earlier.record()
        return self.add_run_once(record.name + suffix, request, record.dataset, record.new_dataset, record.names)

    def add_run_once(
        self,
        name: str,
        request: Request,
        dataset: str | None = None,
        new_dataset: str | None = None,
        names: Iterable[str] = (),
    ) -> Job:
        """Queue a run, unless the same was queued a moment ago: a button's second press gives the first run."""
        arguments = request.model_dump(mode="json")
        with FileLock(self.root / "cache" / "submit.lock"):
            for job in self.runs():
                record = job.record()
                is_recent = abs(time.time() - record.created) < _SECOND_PRESS_SECONDS
                if is_recent and (record.task, record.arguments) == (request.task, arguments) and job.status().active:
                    return job
            return self.add_run(name, request, dataset, new_dataset, names)

    def queue(self, record: JobRecord) -> Job:
        """Queue a new run from a record, under a name that no other run has."""
        if sum(job.status().active for job in self.runs()) >= MAX_QUEUED:
            raise InputError(f"{MAX_QUEUED} runs are waiting already. Let some finish, or cancel them.")
        folder = self.root / "runs" / new_id()
        with replace_atomically(folder) as scratch:
            Job(scratch).write(record.but(name=self._telling_name(record), created=time.time()))
            Job(scratch).submit()
        return Job(folder)

    def import_result(self, source: Path, name: str) -> Job:
        """Copy in a result folder made on the command line."""
        files = verified_file_paths(source)
        folder = self.root / "runs" / new_id()
        with replace_atomically(folder) as scratch:
            for file in files:
                (scratch / "result" / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source / file, scratch / "result" / file)
            Job(scratch).write(JobRecord(name=self._run_name(name), created=time.time()))
        return Job(folder)

    def runs_using(self, data: StoredData) -> list[str]:
        """Name the queued and running runs that read this data set."""
        active = [job.record() for job in self.runs() if job.status().active]
        return [record.name for record in active if data.id in (record.dataset, record.new_dataset)]

    def require_idle(self, data: StoredData) -> None:
        if using := self.runs_using(data):
            raise InputError(f"This data set is in use by {listed(using, 3)}. Wait for that to finish, or cancel it.")

    def delete_dataset(self, data: StoredData) -> None:
        """Delete a data set. Finished runs keep their results, and a folder opened in place is never touched."""
        self.require_idle(data)
        data.preview.cancel()
        data.alignment.cancel()
        self._remove(data.folder)

    def delete_model(self, model: StoredModel) -> None:
        self._require_not_applied(model.folder)
        self._remove(model.folder)

    def delete_run(self, job: Job) -> None:
        self._require_not_applied(job.folder)
        job.cancel()
        self._remove(job.folder)

    def require_permitted(self, path: Path) -> Path:
        """Resolve a path, and refuse it unless it lies in a stored data set or under a root."""
        path = path.expanduser()
        counts_where_it_lies = path.is_symlink() and is_annexed(path)
        real = path.parent.resolve() / path.name if counts_where_it_lies else path.resolve()
        if not any(real.is_relative_to(root) for root in (self.root / "datasets", *self.roots)):
            hint = f"It may open folders under {listed(self.roots)}" if self.roots else "It was started with no --root"
            raise InputError(f"The dashboard may not open {path}. {hint}; restart it with --root to allow another.")
        return real

    def require_readable(self, folder: Path) -> Path:
        """Resolve a folder, and refuse it unless it and the files that its links lead to are all permitted."""
        real = self.require_permitted(folder)
        for link in file_links(real):
            try:
                self.require_permitted(link)
            except InputError:
                raise InputError(
                    f"{link.relative_to(real)} is a link to a file outside the folders that the dashboard may open. "
                    "Replace it with a copy, or restart the dashboard with another --root for that place."
                ) from None
        return real

    def _require_not_applied(self, folder: Path) -> None:
        """Refuse to delete a run or a model that a queued or running job is to apply."""
        for job in self.runs():
            model = job.record().arguments.get("model")
            if model and job.status().active and self.current_path(Path(model)).is_relative_to(folder):
                raise InputError(f"Its model is in use by {job.record().name}. Wait for that to finish, or cancel it.")

    def _dataset_names(self) -> list[str]:
        return [data.record().name for data in self.datasets() if data.is_whole()]

    def _model_names(self) -> list[str]:
        names = []
        for model in self.models():
            with contextlib.suppress(InputError):
                names.append(model.record().name)
        return names

    def _telling_name(self, record: JobRecord) -> str:
        """Name a run by the settings in which it differs from any run that has its name already."""
        others = {other.name: other for other in map(Job.record, self.runs())}
        differences = record.differences_from(others[record.name]) if record.name in others else []
        return _unique_name(f"{record.name} ({listed(differences, 3)})" if differences else record.name, list(others))

    def _run_name(self, name: str) -> str:
        return _unique_name(name, [job.record().name for job in self.runs()])

    def _folders(self, kind: str) -> list[Path]:
        return [path for path in (self.root / kind).iterdir() if path.is_dir() and not path.name.startswith(".")]

    def _folder(self, kind: str, name: str | None, noun: str) -> Path:
        """Find a folder among those that exist, so that no name from a browser is ever joined to a path."""
        for folder in self._folders(kind):
            if folder.name == name:
                return folder
        raise InputError(f"There is no such {noun}. It may have been deleted.")

    def _remove(self, folder: Path) -> None:
        """Hide a folder in one step and then delete it, so that nobody sees it half deleted."""
        hidden = folder.rename(folder.with_name(f".{new_id()}.partial"))
        if hidden.is_symlink():
            hidden.unlink()
        else:
            shutil.rmtree(hidden)


def _unique_name(name: str, taken: list[str]) -> str:
    """Shorten a name to the limit, and number it if it is taken."""
    candidate = name[:MAX_NAME]
    number = 2
    while candidate in taken:
        candidate = f"{name[: MAX_NAME - 10]} ({number})"
        number += 1
    return candidate
