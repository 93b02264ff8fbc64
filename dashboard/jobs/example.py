"""The simulated examples, whose files are made by the first run that needs them."""

from pathlib import Path

from regionlens.core.base.progress import Progress
from regionlens.core.kinds.analysis import AnalysisRequest
from regionlens.core.kinds.group import GroupRequest
from regionlens.core.kinds.preview import PreviewRequest
from regionlens.core.results.store import write_result
from regionlens.core.settings import ALL_SUBJECTS, DataSettings, GroupSettings, RunSettings

from ..storage.data import StoredData
from ..storage.workspace import Workspace

EXAMPLE, GROUP_EXAMPLE = "example", "group-example"  # their data sets' ids
EXAMPLES = {EXAMPLE: "Simulated faces and houses", GROUP_EXAMPLE: "Simulated group"}


def example_request(workspace: Workspace) -> AnalysisRequest:
    return AnalysisRequest(settings=RunSettings(data=workspace.files_of(EXAMPLE), classes=("face", "house")))


def group_example_request(workspace: Workspace) -> GroupRequest:
    return GroupRequest(settings=GroupSettings(data=workspace.files_of(GROUP_EXAMPLE)))


def add_example(workspace: Workspace, id: str, progress: Progress) -> None:
    """Simulate an example's files, and store them as a data set that has been read."""
    from regionlens.core.simulation.example import write_example_folder  # scipy.signal is slow to start

    def fill(files: Path) -> None:
        data = StoredData(files.parent)
        is_group = id == GROUP_EXAMPLE
        write_example_folder(files, progress=progress.part(0, 0.7), group=is_group)
        data.update_record(answers={"subject": ALL_SUBJECTS} if is_group else {})
        preview = PreviewRequest(settings=data.settings(DataSettings)).compute(progress=progress.part(0.7, 1))
        write_result(preview, data.preview.result_folder)

    # It appears with its preview or not at all, so that a cancelled run leaves nothing half made.
    workspace.add_dataset(EXAMPLES[id], fill, id=id)
