"""How the server was started."""

from dataclasses import dataclass
from pathlib import Path

# A wheel holds the assets inside the package; a checkout holds them at the top level.
ASSETS = next(folder / "assets" for folder in Path(__file__).parents if (folder / "assets").is_dir())


@dataclass(frozen=True)
class ServerSettings:
    """The options of `regionlens serve`. Jobs' processes get them too."""

    workspace: Path
    host: str = "127.0.0.1"
    port: int = 8050
    roots: tuple[Path, ...] = ()  # folders under which data may be opened in place
    allowed_hosts: tuple[str, ...] = ()
    jobs: int | None = None
    scheduler: str | None = None
