"""What FSL's FEAT leaves in its folder: the preprocessed run, its mask, its timing files, its design and its copes."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ...base.errors import InputError
from .cells import as_float, is_number, name_key
from .events import is_three_column
from .first_level import Estimate, FirstLevel
from .images import is_image, stem
from .placeholders import refuse_placeholder
from .tables import read_text

STANDARD = "reg_standard"  # where a higher-level analysis or featregapply puts the registered copes
_BASIS_FUNCTION = re.compile(r"(?P<name>.+?) ?\((?P<number>\d+)\)")  # FEAT makes a contrast for each
_SETTING = re.compile(r'^set fmri\(([\w.]+)\)\s+"?(.*?)"?\s*$', re.M)


@dataclass(frozen=True)
class Feat:
    """The files and settings of one run's FEAT folder."""

    conditions: tuple[tuple[str, Path], ...]  # each three-column file, under its title in the design
    other_timing: tuple[Path, ...]  # regressors that give a value for each scan, not events
    design: Path | None
    tr: float | None
    mask: Path | None


def is_feat_data(path: Path) -> bool:
    """Tell whether a file is a first-level analysis's preprocessed run. In a .gfeat, that name holds estimates."""
    is_first_level = path.parent.suffix == ".feat" and path.parent.parent.suffix != ".gfeat"
    return is_first_level and stem(path) == "filtered_func_data" and is_image(path)


def read_feat(folder: Path) -> Feat:
    """Find a FEAT folder's timing files, design and mask, and read its TR."""
    fsf = _read_fsf(folder)
    timing_files = sorted(folder.glob("custom_timing_files/ev*.txt"), key=lambda path: (len(path.name), path.name))
    conditions, other_timing = [], []
    for path in timing_files:
        refuse_placeholder(path)
        if is_three_column(path):
            number = path.stem.removeprefix("ev")
            conditions.append((fsf.get(f"evtitle{number}") or path.stem, path))
        else:
            other_timing.append(path)
    try:
        tr = float(fsf["tr"]) if "tr" in fsf else None
    except ValueError:
        raise InputError(f"{folder.name}/design.fsf gives the TR as '{fsf['tr']}'. Repair it.") from None
    design = folder / "design.fsf"
    mask = _find_image(folder, "mask")
    return Feat(tuple(conditions), tuple(other_timing), design if design.is_file() else None, tr, mask)


def feat_of_cope(path: Path) -> Path | None:
    """Find the first-level FEAT folder that holds a cope, in native or standard space. None for other files."""
    if not (is_image(path) and re.fullmatch(r"cope\d+", stem(path)) and path.parent.name == "stats"):
        return None
    folder = path.parents[2] if path.parents[1].name == STANDARD else path.parents[1]
    return folder if folder.suffix == ".feat" and folder.parent.suffix != ".gfeat" else None


def read_copes(folder: Path, standard: bool, wanted: set[str]) -> FirstLevel:
    """Find the copes that set one regressor against the baseline, and any others that the user asked for.

    A difference or a sum of conditions is made of the other copes, and is no class of its own, unless the `name_key` of
    its name is in `wanted`. With `standard`, the copes are those that were registered to standard space.
    """
    image_folder = folder / STANDARD if standard else folder
    contrasts = _read_contrasts(folder)
    with_basis_sets = _conditions_with_basis_sets([name for name, _ in contrasts], wanted)
    estimates, left_out = [], defaultdict(list)
    earlier_weights: set[tuple[float, ...]] = set()
    for number, (name, weights) in enumerate(contrasts, 1):
        basis_function = _BASIS_FUNCTION.fullmatch(name)
        if basis_function and basis_function["name"] in with_basis_sets:
            if basis_function["number"] != "1":
                left_out["further basis functions"].append(name)
                continue
            name = basis_function["name"]
        is_condition = _is_against_baseline(weights) and weights not in earlier_weights
        earlier_weights.add(weights)
        if not (is_condition or name_key(name) in wanted):
            left_out["contrasts of several regressors, or repeated"].append(name)
        elif image := _find_image(image_folder / "stats", f"cope{number}"):
            estimates.append(Estimate(image, name))
        else:
            raise InputError(f"{folder.name} lacks cope{number}, which is {name}. Add it, or run FEAT again.")
    sources = [path for path in (folder / "design.con", folder / "design.fsf") if path.is_file()]
    mask = _find_image(image_folder, "mask")
    return FirstLevel("FEAT", folder, estimates, dict(left_out), mask, sources, with_basis_sets)


def _conditions_with_basis_sets(contrast_names: list[str], wanted: set[str]) -> list[str]:
    """List the conditions that have a contrast for each of several basis functions, as in 'face (1)', 'face (2)'."""
    matches = list(filter(None, map(_BASIS_FUNCTION.fullmatch, contrast_names)))
    if any(name_key(match[0]) in wanted for match in matches):  # the user takes such contrasts for conditions
        return []
    return list(dict.fromkeys(match["name"] for match in matches if match["number"] != "1"))


def _is_against_baseline(weights: tuple[float, ...]) -> bool:
    """Tell whether a contrast weighs just one regressor, and weighs it positively."""
    nonzero = [weight for weight in weights if weight != 0]
    return len(nonzero) == 1 and nonzero[0] > 0


def _read_contrasts(folder: Path) -> list[tuple[str, tuple[float, ...]]]:
    """Read each contrast's name and weights from design.con, or else from design.fsf."""
    fsf = _read_fsf(folder)
    con_file = folder / "design.con"
    refuse_placeholder(con_file)
    if con_file.is_file():
        head, _, matrix = read_text(con_file).partition("/Matrix")
        names = {number: name.strip().strip('"') for number, name in re.findall(r"/ContrastName(\d+)(.*)", head)}
        rows = [line.split() for line in matrix.splitlines() if line.strip()]
    else:
        names = _settings_under(fsf, "conname_real.")
        rows = [list(_settings_under(fsf, f"con_real{number}.").values()) for number in names]
    if not rows or not all(is_number(cell) for row in rows for cell in row):
        raise InputError(f"{folder.name} has no readable design.con or design.fsf to name its copes. Add one.")
    contrasts = []
    for number, row in enumerate(rows, 1):
        name = names.get(str(number)) or f"cope{number}"
        contrasts.append((name, tuple(map(as_float, row))))
    return contrasts


def _settings_under(fsf: dict[str, str], prefix: str) -> dict[str, str]:
    """Select the settings whose names open with `prefix`, by the rest of their names."""
    return {name.removeprefix(prefix): value for name, value in fsf.items() if name.startswith(prefix)}


def _read_fsf(folder: Path) -> dict[str, str]:
    """Read the `set fmri(name) value` lines of design.fsf, by name. A folder without that file has none."""
    design = folder / "design.fsf"
    refuse_placeholder(design)
    return dict(_SETTING.findall(read_text(design))) if design.is_file() else {}


def _find_image(folder: Path, name: str) -> Path | None:
    return next(filter(is_image, sorted(folder.glob(f"{name}.*"))), None)
