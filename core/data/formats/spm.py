"""SPM's first-level folder: which beta image is which condition of which session.

SPM names a design's columns 'Sn(2) face*bf(1)': the session, the condition, and its basis function.
"""

import re
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any

import nibabel as nib

from ...base.errors import InputError
from .first_level import Estimate, FirstLevel
from .images import is_image, open_image, stem
from .placeholders import refuse_placeholder

_BETA = re.compile(r"beta_(\d{4})", re.I)
_COLUMN = re.compile(r"Sn\((?P<session>\d+)\) (?P<name>.*?)(?:\*bf\((?P<basis>\d+)\))?", re.S)
_IN_HEADER = re.compile(r"spm_spm:beta \(\d+\) - (.*)", re.S)
_HEADER_ROOM = 79  # characters of a description
_MAX_CANONICAL = 3  # the response, and its derivatives in time and dispersion


def is_beta(path: Path) -> bool:
    return is_image(path) and _BETA.fullmatch(stem(path)) is not None


def read_spm(folder: Path, files: list[Path]) -> FirstLevel | None:
    """Find each condition's beta image among `files`, which are those directly in `folder`.

    The result is None if the folder holds no first-level model, as a second-level folder does not.
    """
    betas = {int(stem(path)[-4:]): path for path in files if is_beta(path)}
    design = next((path for path in files if path.name.lower() == "spm.mat"), None)
    names, basis = _names_from_design(design) if design else _names_from_headers(betas)
    matches = {number: _COLUMN.fullmatch(name) for number, name in names.items()}
    columns = {number: match for number, match in matches.items() if match}
    basis_functions = [int(column["basis"]) for column in columns.values() if column["basis"]]
    if not basis_functions:
        return None
    if not basis.startswith("hrf") or max(basis_functions) > _MAX_CANONICAL:
        raise InputError(
            f"The model in {folder.name} does not use the canonical response, so no one beta stands for a condition. "
            "Give a table of the images to use, such as a contrast image for each run and condition."
        )

    estimates, left_out = [], defaultdict(list)
    conditions = {column["name"] for column in columns.values() if column["basis"]}
    for number, column in columns.items():
        name = " ".join(column["name"].split())
        if role := _other_role(column, conditions):
            left_out[role].append(name)
        elif number in betas:
            estimates.append(Estimate(betas[number], name, int(column["session"])))
        else:
            raise InputError(
                f"{folder.name} lacks beta_{number:04}, which is {name} in session {column['session']}. "
                "Add it, or estimate the model again."
            )
    mask = next((path for path in files if is_image(path) and stem(path).lower() == "mask"), None)
    return FirstLevel("SPM", folder, estimates, dict(left_out), mask, [design] if design else [])


def _other_role(column: re.Match[str], conditions: set[str]) -> str | None:
    """Say what kind of regressor a column is, in the plural. None if it is a condition's response."""
    name = column["name"]
    if not column["basis"]:
        return "constants" if name == "constant" else "motion and other regressors"
    if "*bf(" in name:
        return "Volterra interactions"
    # SPM names a modulator after its condition and its polynomial order: 'facexrating^1'.
    if re.search(r"\^\d+$", name) and any(name.startswith(f"{condition}x") for condition in conditions):
        return "modulators"
    return "derivatives" if column["basis"] != "1" else None


def _names_from_design(path: Path) -> tuple[dict[int, str], str]:
    """Read from SPM.mat the columns' names, by their betas' numbers, and the name of the basis set."""
    from pymatreader import read_mat  # it also reads MATLAB's version 7.3, which large designs need

    refuse_placeholder(path)
    try:
        with warnings.catch_warnings(action="ignore"):  # about MATLAB objects, such as the handles of images
            model: Any = read_mat(path, variable_names=["SPM"])["SPM"]
        names = model["xX"]["name"]
        basis = str(model.get("xBF", {}).get("name", "hrf"))
    except Exception as error:  # each of the readers beneath fails in ways of its own
        raise InputError(
            f"{path.parent.name}/{path.name} cannot be read as SPM's design ({error}). Copy it again, or remove it so "
            "that the betas' headers are used."
        ) from None
    if isinstance(names, str):  # a design with one column
        names = [names]
    return {number: str(name) for number, name in enumerate(names, 1)}, basis


def _names_from_headers(betas: dict[int, Path]) -> tuple[dict[int, str], str]:
    """Read the columns' names from the betas' headers. These do not name the basis set, so assume the usual one."""
    names = {}
    for number, path in betas.items():
        open_image(path)  # so that a damaged one is named
        header: Any = nib.load(path).header
        description = header["descrip"].item().decode("latin-1")
        match = _IN_HEADER.fullmatch(description)
        if not match:
            continue
        if len(description) >= _HEADER_ROOM:
            raise InputError(f"The header of {path.name} has no room for its condition's whole name. Add SPM.mat.")
        names[number] = match[1]
    unnamed = sorted(set(betas) - set(names))
    if names and unnamed:
        raise InputError(f"The header of {betas[unnamed[0]].name} does not say what it estimates. Add SPM.mat.")
    return names, "hrf"
