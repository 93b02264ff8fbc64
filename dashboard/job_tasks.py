"""A job's record as a call to `core.tasks`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core import tasks
from core.apply import apply_analysis
from core.data.atlas import names_a_file
from core.data.cells import key
from core.errors import InputError
from core.progress import Progress
from core.results.preview import preview
from core.results.store import Content, write_result
from core.settings import ApplySettings, DataSettings, HaxbySettings, RunSettings
from core.simulation.settings import BenchSettings, StudySettings
from core.workers import Workers
from dashboard.config import ServerSettings
from dashboard.storage.data import FILE_SETTINGS
from dashboard.storage.job import Job
from dashboard.storage.workspace import Workspace


def perform(settings: ServerSettings, workspace: Workspace, job: Job, progress: Progress) -> Content:
    record = job.record()
    if record["task"] is None:
        raise InputError("The record of what this run was to do is missing or damaged. Start a new analysis.")
    own = _Tasks(workspace, Workers.of(settings.jobs, settings.scheduler), progress, record["dataset"])
    content: Content = getattr(own, record["task"])(**record["arguments"])
    return content


@dataclass(frozen=True)
class _Tasks:
    """One method for each task that a record may name."""

    workspace: Workspace
    workers: Workers
    progress: Progress
    dataset: str | None

    def preview(self, **changes: Any) -> Content:
        return preview(DataSettings.of(**self._values(self.dataset, changes)), self.progress)

    def analysis(self, answers: dict[str, Any]) -> Content:
        """`answers` are the data set's as they stood at submission, with the analysis's own."""
        return tasks.run_analysis(
            RunSettings.of(**self._values(self.dataset, answers, alone=True)), self.workers, self.progress
        )

    def example(self) -> Content:
        from core.simulation.example import write_example

        if not self.workspace.has_dataset(self.dataset):
            part = self.progress.part(0, 0.3)
            data = self.workspace.add_dataset(
                "Simulated faces and houses", lambda folder: write_example(folder, progress=part), id=self.dataset
            )
            write_result(
                preview(DataSettings(data=data.files), self.progress.part(0.3, 0.45)), data.preview.result_folder
            )
        settings = RunSettings.of(**self._values(self.dataset, {"classes": ("face", "house")}, alone=True))
        return tasks.run_analysis(settings, self.workers, self.progress.part(0.45, 1))

    def haxby(self, answers: dict[str, Any] | None = None) -> Content:
        return tasks.run_haxby(HaxbySettings.of(**answers or {}), self.workers, self.progress)

    def permute(self, run: str, permutations: int) -> Content:
        summary = self.workspace.run(run).result().summary
        settings = RunSettings.of(**summary["settings"]).but(permutations=permutations, confine=self._confine(run))
        content = tasks.run_analysis(settings, self.workers, self.progress, summary)
        content.summary.update({name: summary[name] for name in ("published",) if name in summary})
        return content

    def apply(self, run: str, new_dataset: str, answers: dict[str, Any] | None = None) -> Content:
        result, other = self.workspace.run(run).result(), self.workspace.dataset(new_dataset).preview.result()
        target = result.summary["target"]  # the data set may have been set up to predict another of its columns
        same = {"target": target} if key(target) in map(key, other.summary["columns"]) else {}
        new = ApplySettings.of(**self._values(new_dataset, same | (answers or {})))
        return apply_analysis(result.folder, new, self.workers, self.progress, self._confine(run))

    def study(self, **values: Any) -> Content:
        return tasks.simulate_study(StudySettings.of(**values), self.workers, self.progress)

    def bench(self, classes: list[str] | None = None, confounds: list[str] | None = None, **values: Any) -> Content:
        chosen = {"classes": classes, "confounds": confounds}
        data = DataSettings.of(**self._values(self.dataset, chosen)) if self.dataset else None
        return tasks.bench_rankings(BenchSettings.of(**values), data, self.workers, self.progress)

    def _values(self, name: str | None, changes: dict[str, Any], alone: bool = False) -> dict[str, Any]:
        data = self.workspace.dataset(name)
        forgotten = dict.fromkeys(data.record()["answers"]) if alone else {}
        return {**data.values(**forgotten | changes), "confine": self.workspace.permitted(data.files)}

    def _confine(self, run: str) -> Path | None:
        """An imported result names its own files, which the dashboard may read only under its roots."""
        job = self.workspace.run(run)
        settings = job.result().summary["settings"]
        if not Path(settings["data"]).exists():
            raise InputError(f"The data of this result are no longer at {settings['data']}. Add them and run it again.")
        if job.record()["task"] is not None:
            return None
        for name in FILE_SETTINGS:
            if names_a_file(settings[name]):
                self.workspace.permitted(Path(settings[name]))
        data = self.workspace.permitted(Path(settings["data"]))
        return data if data.is_dir() else data.parent
