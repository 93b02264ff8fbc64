"""What FSL's FEAT leaves in its folder: the preprocessed run, its mask, its timing files and its design."""

import re
from dataclasses import dataclass
from pathlib import Path

from regionlens.core.base.errors import InputError
from regionlens.core.data.formats.content import require_content
from regionlens.core.data.formats.events import is_three_column
from regionlens.core.data.formats.images import is_image, stem
from regionlens.core.data.formats.tables import read_text

_SETTING = re.compile(r'^set fmri\((\w+)\)\s+"?(.*?)"?\s*$', re.M)


@dataclass(frozen=True)
class Feat:
    conditions: tuple[tuple[str, Path], ...]  # each three-column file, under its title in the design
    other_timing: tuple[Path, ...]  # regressors that give a value for each scan, not events
    design: Path | None
    tr: float | None
    mask: Path | None


def is_feat_data(path: Path) -> bool:
    """Of a first-level analysis. In a .gfeat, an image of that name holds estimates, not scans."""
    is_first_level = path.parent.suffix == ".feat" and path.parent.parent.suffix != ".gfeat"
    return is_first_level and stem(path) == "filtered_func_data" and is_image(path)


def read_feat(folder: Path) -> Feat:
    design = folder / "design.fsf"
    require_content(design)
    stated = dict(_SETTING.findall(read_text(design))) if design.is_file() else {}
    conditions, others = [], []
    for path in sorted(folder.glob("custom_timing_files/ev*.txt"), key=lambda path: (len(path.name), path.name)):
        require_content(path)
        if is_three_column(path):
            conditions.append((stated.get(f"evtitle{path.stem.removeprefix('ev')}") or path.stem, path))
        else:
            others.append(path)
    try:
        tr = float(stated["tr"]) if "tr" in stated else None
    except ValueError:
        raise InputError(f"{folder.name}/design.fsf gives the TR as '{stated['tr']}'. Repair it.") from None
    mask = next(filter(is_image, sorted(folder.glob("mask.*"))), None)
    return Feat(tuple(conditions), tuple(others), design if design.is_file() else None, tr, mask)
