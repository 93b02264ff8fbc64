"""Waiting for a data set to be read."""

from ..jobs.requests import submit_preview
from ..storage.data import StoredData
from ..storage.reading import needs_reading
from ..storage.workspace import Workspace
from .basics import Node, card
from .progress import progress_bar


def reading_card(workspace: Workspace, data: StoredData) -> Node:
    """Show the progress of reading, or None once it is over. Files that have changed are first read again."""
    if needs_reading(data):
        submit_preview(data)
    status = data.preview.status()
    return card("Reading the files", progress_bar(workspace, data.preview, status)) if status.active else None
