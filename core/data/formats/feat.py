"""What FSL's FEAT leaves in its folder: the preprocessed run, its mask, its timing files, its design and its copes."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ...base.errors import InputError
from .cells import as_float, is_number, key
from .events import is_three_column
from .first_level import Estimate, FirstLevel
from .images import is_image, stem
from .placeholders import require_content
from .tables import read_text

STANDARD = "reg_standard"  # where a higher-level analysis or featregapply puts the registered copes
_BASIS_FUNCTION = re.compile(r"(?P<name>.+?) ?\((?P<number>\d+)\)")  # FEAT makes a contrast for each
_SETTING = re.compile(r'^set fmri\(([\w.]+)\)\s+"?(.*?)"?\s*$', re.M)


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
    design, stated = folder / "design.fsf", _stated(folder)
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
    return Feat(tuple(conditions), tuple(others), design if design.is_file() else None, tr, _image(folder, "mask"))


def feat_of_cope(path: Path) -> Path | None:
    """The first-level FEAT folder that holds this cope, in the run's own space or the standard one."""
    if not (is_image(path) and re.fullmatch(r"cope\d+", stem(path)) and path.parent.name == "stats"):
        return None
    folder = path.parents[2] if path.parents[1].name == STANDARD else path.parents[1]
    return folder if folder.suffix == ".feat" and folder.parent.suffix != ".gfeat" else None


def read_copes(folder: Path, standard: bool, wanted: set[str]) -> FirstLevel:
    """Those that set one regressor against the baseline, and any others whose names' `key` is `wanted`.

    A difference or a sum of conditions is made of the other copes, and is no class of its own.
    """
    images, estimates, left_out = folder / STANDARD if standard else folder, [], defaultdict(list)
    seen: set[tuple[float, ...]] = set()
    contrasts = _contrasts(folder)
    parts = [match for name, _ in contrasts if (match := _BASIS_FUNCTION.fullmatch(name))]
    if any(key(match[0]) in wanted for match in parts):  # the user takes them for conditions
        parts = []
    with_basis_sets = list(dict.fromkeys(match["name"] for match in parts if match["number"] != "1"))
    first_of_sets = {match[0]: match["name"] for match in parts if match["name"] in with_basis_sets}
    for number, (name, weights) in enumerate(contrasts, 1):
        if name in first_of_sets and not name.endswith("(1)"):
            left_out["further basis functions"].append(name)
            continue
        name = first_of_sets.get(name, name)
        is_single = [weight > 0 for weight in weights if weight] == [True] and weights not in seen
        seen.add(weights)
        if not (is_single or key(name) in wanted):
            left_out["contrasts of several regressors, or repeated"].append(name)
        elif image := _image(images / "stats", f"cope{number}"):
            estimates.append(Estimate(image, name))
        else:
            raise InputError(f"{folder.name} lacks cope{number}, which is {name}. Add it, or run FEAT again.")
    sources = [path for path in (folder / "design.con", folder / "design.fsf") if path.is_file()]
    return FirstLevel("FEAT", folder, estimates, dict(left_out), _image(images, "mask"), sources, with_basis_sets)


def _contrasts(folder: Path) -> list[tuple[str, tuple[float, ...]]]:
    """Each one's name and weights, from design.con, or else from design.fsf."""
    stated, path = _stated(folder), folder / "design.con"
    require_content(path)
    if path.is_file():
        head, _, matrix = read_text(path).partition("/Matrix")
        names = {number: name.strip().strip('"') for number, name in re.findall(r"/ContrastName(\d+)(.*)", head)}
        rows = [line.split() for line in matrix.splitlines() if line.strip()]
    else:
        names = {own.partition(".")[2]: name for own, name in stated.items() if own.startswith("conname_real.")}
        rows = [[value for own, value in stated.items() if own.startswith(f"con_real{number}.")] for number in names]
    if not rows or not all(is_number(cell) for row in rows for cell in row):
        raise InputError(f"{folder.name} has no readable design.con or design.fsf to name its copes. Add one.")
    return [
        (names.get(str(number)) or f"cope{number}", tuple(map(as_float, row))) for number, row in enumerate(rows, 1)
    ]


def _stated(folder: Path) -> dict[str, str]:
    design = folder / "design.fsf"
    require_content(design)
    return dict(_SETTING.findall(read_text(design))) if design.is_file() else {}


def _image(folder: Path, name: str) -> Path | None:
    return next(filter(is_image, sorted(folder.glob(f"{name}.*"))), None)
