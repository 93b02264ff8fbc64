"""What a kind of input must supply. A new one is a module beside this, and a line in `registry.py`.

Reading has three steps. A layout recognises the files and describes their samples. `plan` then does all that is cheap,
so that a mistake is refused at once. Last, each plan is read.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ...base.progress import Progress
from ...base.workers import SERIAL, Workers
from ...settings import DataSettings
from ..formats.images import Image
from ..layouts.design import Design
from ..layouts.detect import Layout
from ..sampling.selection import Selection
from ..spaces.space import Space
from .modality import Modality


class ImageSource(Protocol):
    """Opens the masks and atlases that settings name, which a Python caller may hold in memory."""

    def image(self, path: Path, settings: DataSettings) -> Image: ...

    def region_names(self) -> dict[int, str] | None: ...


@dataclass(frozen=True)
class ChosenSamples:
    """The samples that are to be read."""

    settings: DataSettings
    source: ImageSource
    design: Design
    selection: Selection
    keep_constant: bool  # whether to keep features that are the same in all samples, as a model needs of new data
    workers: Workers = SERIAL
    trained_space: Space | None = None  # of the model that is to predict them


class Plan(Protocol):
    """One modality, ready to be read. A `Modality` that has been read already is its own plan."""

    @property
    def region_names(self) -> list[str]: ...

    def read(self, progress: Progress) -> Modality: ...


@dataclass(frozen=True)
class InputKind:
    """One kind of input, such as images or tables of regions."""

    layouts: tuple[Layout, ...]  # the ways in which its files may lie in a folder
    plan: Callable[[ChosenSamples], Mapping[str, Plan]]  # by modality; empty if the design has nothing of this kind
    spaces: tuple[type[Space], ...]  # those that its features can lie in
