"""The synthetic voxel study."""

from ..base.errors import counted
from ..base.progress import SILENT, Progress
from ..base.workers import SERIAL, Workers
from ..reporting.command import as_options, command
from ..results.result import Result
from ..simulation.settings import StudySettings
from ..simulation.summaries import StudySummary
from .kind import Kind, Request


class StudyRequest(Request):
    """A request to score the voxel readouts on simulated data."""

    task = "study"

    settings: StudySettings = StudySettings()

    def compute(self, workers: Workers = SERIAL, progress: Progress = SILENT) -> Result[StudySummary]:
        from ..simulation.voxel_study import run_study  # scikit-learn is slow to start

        result = run_study(self.settings, workers, progress)
        return result.with_summary(command=command("simulate", *as_options(self.settings)))


def _subtitle(summary: StudySummary) -> str:
    settings = summary.settings
    sweep = f" sweep of {settings.sweep_text}, from" if settings.sweep else ":"
    voxels = (
        f"{settings.categories} categories of {settings.coding_voxels} voxels, {settings.noise_voxels} noise voxels"
    )
    return (
        f"Simulated{sweep} {voxels}, {counted(settings.repeats, 'repeat')}, counting errors of {settings.error_count}"
    )


def _findings(summary: StudySummary) -> list[str]:
    return [
        f"{name}: AUC {auc:.2f}; against other categories {summary.auc_other_category[name]:.2f}"
        for name, auc in summary.auc.items()
    ]


KIND = Kind(StudySummary, (StudyRequest,), _subtitle, _findings)
