"""Where a header puts an image in space, and whether it records left and right. They are never guessed."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import nibabel as nib
import numpy as np
from nibabel.brikhead import AFNIImage

from ...base.arrays import Floats
from ...base.errors import Answer, InputError, listed
from ...base.notes import Note

Sides = Literal["recorded", "unrecorded", "contradictory"]

MNI_CODE = 4
_AFNI_MILLISECONDS = 77001
_MM = {1: 1000.0, 3: 0.001}  # by NIfTI unit code
_SECONDS = {16: 1e-3, 24: 1e-6}
_CONVENTIONS = {"radiological": "from right to left", "neurological": "from left to right"}


@dataclass(frozen=True)
class Placement:
    affine: Floats  # from voxels to mm
    code: int  # NIfTI's code of the space
    seconds: float  # the header's unit of time
    sides: Sides


def placement(path: Path, loaded: Any, orientation: str | None) -> Placement:
    """Of an image that nibabel has loaded. `orientation` counts only where the header leaves the sides open."""
    header = loaded.header
    if isinstance(loaded, nib.MGHImage):
        return Placement(loaded.affine, 1, 1e-3, "recorded")
    if isinstance(loaded, AFNIImage):
        in_mni = str(header.info.get("TEMPLATE_SPACE", "")).upper().startswith("MNI")  # +tlrc may be Talairach's
        in_milliseconds = _AFNI_MILLISECONDS in header.info.get("TAXIS_NUMS", ())
        return Placement(loaded.affine, MNI_CODE if in_mni else 1, 1e-3 if in_milliseconds else 1.0, "recorded")
    if not isinstance(header, nib.Nifti1Header):
        if _mat_records_sides(path.with_suffix(".mat")):
            return Placement(loaded.affine, 1, 1.0, "recorded")
        return Placement(_in_convention(loaded.affine, orientation), 0, 1.0, "unrecorded")

    affine, code = loaded.affine, int(header["sform_code"] or header["qform_code"])
    sides: Sides = "recorded"
    if not code:
        affine, sides = _in_convention(affine, orientation), "unrecorded"
    elif header["sform_code"] and header["qform_code"] and _convention(affine) != _convention(header.get_qform()):
        sides = "contradictory"
        if orientation in ("qform", _convention(header.get_qform())):
            affine, code = header.get_qform(), int(header["qform_code"])
    units = int(header["xyzt_units"])
    to_mm = np.diag([*[_MM.get(units & 7, 1.0)] * 3, 1.0])
    return Placement(to_mm @ affine, code, _SECONDS.get(units & 56, 1.0), sides)


def require_sides(images: Iterable[tuple[Path, Sides]], orientation: str | None) -> list[Note]:
    """Ask about images whose headers leave left and right open, or note the user's answer."""
    names: dict[Sides, list[str]] = {"recorded": [], "unrecorded": [], "contradictory": []}
    for path, sides in images:
        names[sides].append(path.name)
    notes = []
    if unrecorded := listed(names["unrecorded"], 3):
        if orientation not in _CONVENTIONS:
            raise InputError(
                f"Left and right are not recorded in {unrecorded}, and a guess could put every finding on the wrong "
                "side. Say which way the first axis runs: ⟦orientation radiological⟧ (from right to left, as in FSL "
                "and by default since SPM2) or ⟦orientation neurological⟧ (from left to right, as after SPM99).",
                *(Answer(f"{name.capitalize()}: {way}", {"orientation": name}) for name, way in _CONVENTIONS.items()),
            )
        text = (
            f"Where headers do not record left and right, the first axis was taken to run {_CONVENTIONS[orientation]}."
        )
        notes.append(Note("orientation", text, "step", unrecorded))
    if contradictory := listed(names["contradictory"], 3):
        if orientation is None:
            raise InputError(
                f"{contradictory}: qform and sform disagree on handedness, so left and right are unknown. "
                "Repair the header, or say which is right with ⟦orientation sform⟧ or ⟦orientation qform⟧.",
                *(Answer(f"The {name} is right", {"orientation": name}) for name in ("sform", "qform")),
            )
        used = f"{orientation} one" if orientation in _CONVENTIONS else orientation
        notes.append(Note("orientation", f"Where qform and sform disagree on left and right, the {used} was used."))
    return notes


def _convention(affine: Floats) -> str:
    return "radiological" if np.linalg.det(affine) < 0 else "neurological"


def _in_convention(affine: Floats, orientation: str | None) -> Floats:
    """Mirrored about the origin, if the user names the other convention than nibabel assumed."""
    if orientation in _CONVENTIONS and orientation != _convention(affine):
        return np.asarray(np.diag([-1.0, 1, 1, 1]) @ affine)
    return affine


def _mat_records_sides(mat: Path) -> bool:
    """SPM2's `mat` holds the whole transform. SPM99's `M` leaves the flip to a setting of the site."""
    from scipy.io import whosmat

    return mat.is_file() and mat.stat().st_size > 0 and any(name == "mat" for name, _, _ in whosmat(mat))
