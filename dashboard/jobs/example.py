"""The simulated example, whose files are made by the first run that needs them."""

from pathlib import Path

from regionlens.core.base.progress import Progress
from regionlens.core.kinds.analysis import AnalysisRequest
from regionlens.core.kinds.preview import PreviewRequest
from regionlens.core.results.store import write_result
from regionlens.core.settings import DataSettings, RunSettings
from regionlens.dashboard.storage.data import StoredData
from regionlens.dashboard.storage.workspace import Workspace

EXAMPLE = "example"  # its data set's id


def example_request(workspace: Workspace) -> AnalysisRequest:
    return AnalysisRequest(settings=RunSettings(data=workspace.files_of(EXAMPLE), classes=("face", "house")))


def add_example(workspace: Workspace, progress: Progress) -> None:
    from regionlens.core.simulation.example import write_example  # scipy.signal is slow to start

    def fill(files: Path) -> None:
        write_example(files, progress=progress.part(0, 0.7))
        preview = PreviewRequest(settings=DataSettings(data=files)).compute(progress=progress.part(0.7, 1))
        write_result(preview, StoredData(files.parent).preview.result_folder)

    # It appears with its preview or not at all, so that a cancelled run leaves nothing half made.
    workspace.add_dataset("Simulated faces and houses", fill, id=EXAMPLE)
