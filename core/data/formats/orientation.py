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
_SCANNER_CODE = 1
# NIfTI's xyzt_units holds a code for space in its lowest three bits, and a code for time in the next three.
_SPACE_BITS, _TIME_BITS = 0b000111, 0b111000
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # metres and microns
_SECONDS_PER_UNIT = {16: 1e-3, 24: 1e-6}  # milliseconds and microseconds
_CONVENTIONS = {"radiological": "from right to left", "neurological": "from left to right"}


@dataclass(frozen=True)
class Placement:
    """What a header says of an image's position and units."""

    affine: Floats  # from voxels to mm
    code: int  # NIfTI's code of the space
    seconds: float  # the header's unit of time
    sides: Sides


def read_placement(path: Path, loaded: Any, orientation: str | None) -> Placement:
    """Read the placement of a nibabel image. `orientation` counts only where the header leaves the sides open."""
    header = loaded.header
    if isinstance(loaded, nib.MGHImage):
        return Placement(loaded.affine, _SCANNER_CODE, 1e-3, "recorded")
    if isinstance(loaded, AFNIImage):
        in_mni = str(header.info.get("TEMPLATE_SPACE", "")).upper().startswith("MNI")  # +tlrc may be Talairach's
        code = MNI_CODE if in_mni else _SCANNER_CODE
        seconds = 1e-3 if _AFNI_MILLISECONDS in header.info.get("TAXIS_NUMS", ()) else 1.0
        return Placement(loaded.affine, code, seconds, "recorded")
    if isinstance(header, nib.Nifti1Header):
        return _nifti_placement(loaded.affine, header, orientation)
    # Analyze's header has no orientation, but SPM may have put one beside it.
    if _mat_records_sides(path.with_suffix(".mat")):
        return Placement(loaded.affine, _SCANNER_CODE, 1.0, "recorded")
    return Placement(_in_convention(loaded.affine, orientation), 0, 1.0, "unrecorded")


def _nifti_placement(affine: Floats, header: Any, orientation: str | None) -> Placement:
    """Take nibabel's affine, unless the header has none, or the user prefers a qform that contradicts the sform."""
    code = int(header["sform_code"] or header["qform_code"])
    has_both_forms = header["sform_code"] and header["qform_code"]
    sides: Sides = "recorded"
    if not code:
        sides = "unrecorded"
        affine = _in_convention(affine, orientation)
    elif has_both_forms and _convention(affine) != _convention(header.get_qform()):
        sides = "contradictory"
        if orientation in ("qform", _convention(header.get_qform())):
            affine, code = header.get_qform(), int(header["qform_code"])
    units = int(header["xyzt_units"])
    mm = _MM_PER_UNIT.get(units & _SPACE_BITS, 1.0)
    seconds = _SECONDS_PER_UNIT.get(units & _TIME_BITS, 1.0)
    return Placement(np.diag([mm, mm, mm, 1.0]) @ affine, code, seconds, sides)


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
    """Mirror the affine about the origin, if the user names the other convention than nibabel assumed."""
    if orientation in _CONVENTIONS and orientation != _convention(affine):
        return np.asarray(np.diag([-1.0, 1, 1, 1]) @ affine)
    return affine


def _mat_records_sides(mat: Path) -> bool:
    """Tell whether SPM's .mat file beside an Analyze image settles left and right.

    SPM2's variable `mat` holds the whole transform. SPM99's `M` leaves the flip to a setting of the site.
    """
    from scipy.io import whosmat

    return mat.is_file() and mat.stat().st_size > 0 and any(name == "mat" for name, _, _ in whosmat(mat))
