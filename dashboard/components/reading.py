"""Waiting for a data set to be read."""

from regionlens.dashboard.components.basics import Node, card
from regionlens.dashboard.components.progress import progress_bar
from regionlens.dashboard.jobs.launch import launch
from regionlens.dashboard.jobs.requests import inspect
from regionlens.dashboard.storage.data import StoredData
from regionlens.dashboard.storage.reading import needs_reading
from regionlens.dashboard.storage.workspace import Workspace


def reading_card(workspace: Workspace, data: StoredData) -> Node:
    """None once it has been read. Files that have changed since are read again."""
    if needs_reading(data):
        launch(workspace, inspect(data))
    status = data.preview.status()
    return card("Reading the files", progress_bar(workspace, data.preview, status)) if status.active else None
