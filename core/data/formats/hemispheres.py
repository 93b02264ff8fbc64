"""Which files hold surface data, and which two of them are one brain's hemispheres."""

import re
from pathlib import Path
from typing import Any

import nibabel as nib

SIDES = ("left", "right")
CIFTI = (".dscalar.nii", ".dtseries.nii", ".dlabel.nii")
LABELS = (".dlabel.nii", ".label.gii", ".label.gii.gz", ".annot")
MESH = ".surf.gii"
# A hemisphere's vertices in fsaverage5, 6 and 7. Those of 3 and 4 are in an order of their own, and need their mesh.
FSAVERAGE_SIZES = (10_242, 40_962, 163_842)
KINDS = re.compile(r"(\.(dscalar|dtseries|dlabel)\.nii|(\.(func|shape|label|time|surf))?\.gii(\.gz)?)$", re.I)
# The surest first, since 'left' may be a condition too.
_MARKS = (("hemi-L", "hemi-R"), ("lh", "rh"), ("LH", "RH"), ("L", "R"), ("left", "right"), ("Left", "Right"))


def is_surface(path: Path) -> bool:
    """Whether it holds values or labels on the cortex. FreeSurfer's .mgh may be that or a volume."""
    name = path.name.lower()
    if name.endswith((".mgh", ".mgz")):
        return side_of(path) is not None and _holds_vertices(path)
    return name.endswith((*CIFTI, ".gii", ".gii.gz", ".annot")) and not name.endswith(MESH)


def side_of(path: Path) -> str | None:
    found = _mark(path)
    return SIDES[found[1].index(found[0][0])] if found else None


def hemisphere_files(path: Path) -> dict[str, Path]:
    """The file and its twin, as far as they exist, by their sides. Empty if its name says no side."""
    if not (found := _mark(path)):
        return {}
    match, marks = found
    names = [path.name[: match.start()] + mark + path.name[match.end() :] for mark in marks]
    files = zip(SIDES, map(path.with_name, names), strict=True)
    return {side: file for side, file in files if file == path or file.exists() or file.is_symlink()}


def first_of_pair(path: Path) -> Path:
    """A pair of hemispheres goes by its left file."""
    return hemisphere_files(path).get("left", path) if side_of(path) == "right" and is_surface(path) else path


def _mark(path: Path) -> tuple[re.Match[str], tuple[str, str]] | None:
    for marks in _MARKS:
        if match := re.search(rf"(?<![^\W_])({'|'.join(marks)})(?![^\W_])", path.name):
            return None if path.name.lower().endswith(CIFTI) and not _holds_one_side(path) else (match, marks)
    return None


def _holds_one_side(cifti: Path) -> bool:
    """In the name of a file that holds both, 'left' is a condition."""
    try:
        with cifti.open("rb") as file:
            header: Any = nib.Nifti2Header.from_fileobj(file, check=False)
        xml = header.extensions[0].content
    except Exception:  # whatever is wrong with it is said once it is needed
        return False
    return bool((b"CORTEX_LEFT" in xml) != (b"CORTEX_RIGHT" in xml))


def _holds_vertices(path: Path) -> bool:
    """mri_surf2surf may fold a hemisphere's vertices into slices that are one value wide."""
    try:
        loaded: Any = nib.load(path)
    except Exception:  # whatever is wrong with it is said once it is needed
        return path.suffix.lower() == ".mgh"
    return bool(loaded.shape[1] == 1)
