"""What the server spends on each file of an upload, for few files and for many.

python -m benchmarks.uploads
"""

import io
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measure import timed
from benchmarks.record import print_header, print_row
from regionlens.dashboard.storage.uploads import Manifest, OfferedFile, Upload
from regionlens.dashboard.storage.workspace import Workspace

CONTENT = b"x" * 100


def send(workspace: Workspace, count: int) -> None:
    """Upload `count` small files, as the server's routes would."""
    files = [OfferedFile(name=f"scans/{number}.nii", size=len(CONTENT)) for number in range(count)]
    name = Upload.start(workspace, Manifest(files=files)).folder.name
    for index in range(count):
        Upload.find(workspace, name).append(index, 0, len(CONTENT), io.BytesIO(CONTENT))
    Upload.find(workspace, name).finish(workspace)


if __name__ == "__main__":
    print_header("Files in an upload", "The server's time for each")
    for count in (200, 5000, 100_000):
        with tempfile.TemporaryDirectory() as folder:
            workspace = Workspace(Path(folder))
            workspace.prepare()
            seconds, _ = timed(partial(send, workspace, count))
            print_row(f"{count:,}", f"{1000 * seconds / count:.2f} ms")
