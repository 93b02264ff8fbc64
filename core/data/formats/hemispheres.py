"""Which files hold surface data, and which two of them are one brain's hemispheres."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import nibabel as nib

SIDES = ("left", "right")
CIFTI = (".dscalar.nii", ".dtseries.nii", ".dlabel.nii")
LABELS = (".dlabel.nii", ".label.gii", ".label.gii.gz", ".annot")
MESH = ".surf.gii"
# A hemisphere's vertices in fsaverage5, 6 and 7. Those of 3 and 4 are in an order of their own, and need their mesh.
FSAVERAGE_SIZES = (10_242, 40_962, 163_842)
SURFACE_SUFFIX = re.compile(r"(\.(dscalar|dtseries|dlabel)\.nii|(\.(func|shape|label|time|surf))?\.gii(\.gz)?)$", re.I)
# The words for left and right in file names. The surest come first, since 'left' may be a condition too.
_SIDE_WORDS = (("hemi-L", "hemi-R"), ("lh", "rh"), ("LH", "RH"), ("L", "R"), ("left", "right"), ("Left", "Right"))


class _SideMark(NamedTuple):
    """The word in a file's name that says its side."""

    side: str
    names: dict[str, str]  # side → the file's name with that side's word in this place


def is_surface(path: Path) -> bool:
    """Tell whether a file holds values or labels on the cortex. FreeSurfer's .mgh may be that or a volume."""
    name = path.name.lower()
    if name.endswith((".mgh", ".mgz")):
        return side_of(path) is not None and _holds_vertices(path)
    return name.endswith((*CIFTI, ".gii", ".gii.gz", ".annot")) and not name.endswith(MESH)


def side_of(path: Path) -> str | None:
    """Return the hemisphere that a file's name says, if it says one."""
    mark = _find_side_mark(path)
    return mark.side if mark else None


def hemisphere_files(path: Path) -> dict[str, Path]:
    """Return the file, and its twin if that exists, by side. The result is empty if its name says no side."""
    mark = _find_side_mark(path)
    if not mark:
        return {}
    files = {side: path.with_name(name) for side, name in mark.names.items()}
    return {side: file for side, file in files.items() if file == path or file.exists() or file.is_symlink()}


def first_of_pair(path: Path) -> Path:
    """Return the left twin of a right hemisphere's file, since a pair goes by its left file. Others stay the same."""
    if side_of(path) == "right" and is_surface(path):
        return hemisphere_files(path).get("left", path)
    return path


def _find_side_mark(path: Path) -> _SideMark | None:
    for words in _SIDE_WORDS:
        # Not next to a letter or a digit. \b would not do, since it takes an underscore for a letter.
        match = re.search(rf"(?<![^\W_])({'|'.join(words)})(?![^\W_])", path.name)
        if not match:
            continue
        if path.name.lower().endswith(CIFTI) and not _holds_one_side(path):
            return None  # in the name of a file that holds both sides, 'left' is a condition
        before, after = path.name[: match.start()], path.name[match.end() :]
        names = {side: before + word + after for side, word in zip(SIDES, words, strict=True)}
        return _SideMark(SIDES[words.index(match[0])], names)
    return None


def _holds_one_side(cifti: Path) -> bool:
    """Tell whether a CIFTI file has just one hemisphere's cortex."""
    try:
        with cifti.open("rb") as file:
            header: Any = nib.Nifti2Header.from_fileobj(file, check=False)
        xml = header.extensions[0].content
    except Exception:  # its fault is reported later, if the file is used
        return False
    return bool((b"CORTEX_LEFT" in xml) != (b"CORTEX_RIGHT" in xml))


def _holds_vertices(path: Path) -> bool:
    """Tell whether an MGH file is a surface. mri_surf2surf may fold the vertices into slices one value wide."""
    try:
        loaded: Any = nib.load(path)
    except Exception:  # its fault is reported later, if the file is used
        return path.suffix.lower() == ".mgh"
    return bool(loaded.shape[1] == 1)
