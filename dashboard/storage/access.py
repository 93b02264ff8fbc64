"""Links that lead out of the folders that the dashboard may read."""

import os
from collections.abc import Iterator
from pathlib import Path


def is_annexed(link: Path) -> bool:
    """Say whether a link leads into the git-annex store of a repository that holds it, as all of DataLad's do."""
    target = link.resolve()
    stores = [folder for folder in target.parents if folder.name == ".git"]
    if not stores or not link.parent.resolve().is_relative_to(stores[0].parent):
        return False
    return "/annex/objects/" in f"/{target.relative_to(stores[0]).as_posix()}"


def file_links(folder: Path) -> Iterator[Path]:
    """Find the links under a folder that lead to a file. Links to folders are never followed."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        paths = (Path(parent, name) for name in names)
        yield from (path for path in paths if path.is_symlink() and path.exists())
