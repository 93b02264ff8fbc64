"""Files that people bring in place of images, and what to do with each."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ...base.errors import InputError
from .tables import TABLE_SUFFIXES, read_rows

_EXPECTED = "Expected NIfTI, CIFTI, GIFTI, .mgz, .mgh, .img with its .hdr, .HEAD with its .BRIK, or tables of features."
_DICOM = "is DICOM, as it comes from the scanner. Convert it with dcm2niix, and preprocess it"
_DICOM_MARK = slice(128, 132)
_ADVICE = {
    (".dcm", ".ima", ".dicom", "dicomdir"): _DICOM,
    (".par", ".rec"): "is Philips PAR/REC. Convert it with dcm2niix, and preprocess it",
    (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".7z", ".rar"): (
        "is an archive of a kind that is not read. Unpack it, and give the folder or a zip of it"
    ),
    (".zip",): "is an archive inside a folder. Unpack it, or give the zip itself",
    (".brik", ".brik.gz"): "is only the data of an AFNI data set. Give the .HEAD of the same name, with it",
    ("spm.mat",): "is only SPM's design. Add the beta images that were estimated with it",
    (".mnc", ".nrrd", ".mha", ".vmr", ".vtc"): "is in a format that is not read. Convert it to NIfTI",
    (".surf.gii",): "is only a mesh. Add the values that lie on it",
    (".hdr",): "is only a header. Add the .img of the same name",
    (".pdf", ".doc", ".docx", ".ppt", ".pptx", ".html"): "is a document. Give the scans themselves",
    (".png", ".jpg", ".jpeg", ".tif", ".tiff"): "is a picture. Give the scans that it was drawn from",
    (
        ".mat",
        ".npy",
        ".npz",
        ".h5",
    ): (
        "holds arrays with no place in the brain. Save maps as NIfTI; for series or matrices, add a table of the "
        "people, and say ⟦connectivity correlation⟧"
    ),
    TABLE_SUFFIXES: "is a table. Add the images that it describes, or name tables of features with ⟦features⟧",
}
_UNKNOWN = "is of a kind that is not read"


def no_images_error(files: Sequence[Path]) -> InputError:
    """Make the error for files of which none is an image. It names one of the commonest kind, and what to do."""
    if not files:
        return InputError(f"There are no images: the folder is empty. {_EXPECTED}")
    advice = {path: _advice(path) for path in files[:200]}
    counts = Counter(advice.values())
    # Tables and unknown files lie beside any data, so any other kind says more about what the user meant.
    specific = [text for text in counts if text not in (_UNKNOWN, _ADVICE[TABLE_SUFFIXES])]
    commonest = max(specific or counts, key=lambda text: counts[text])
    example = next(path for path, text in advice.items() if text == commonest)
    fault = _table_fault(example) if commonest == _ADVICE[TABLE_SUFFIXES] else None
    if fault:
        return InputError(f"There are no images to read, and {fault} {_EXPECTED}")
    return InputError(f"There are no images to read: {example.name} {commonest}. {_EXPECTED}")


def _table_fault(path: Path) -> str | None:
    """Say why a file that is named as a table cannot be read as one. None if it can."""
    try:
        rows = read_rows(path)
    except InputError as error:
        return error.text
    return None if rows else f"{path.name} is empty. Save, copy or upload it again."


def _advice(path: Path) -> str:
    """Say what kind of file this is and what to do with it, in words that follow its name."""
    for endings, advice in _ADVICE.items():
        if path.name.lower().endswith(endings):
            return advice
    if path.is_file():  # scanners name DICOM files by number, with any ending or none
        with path.open("rb") as file:
            if file.read(_DICOM_MARK.stop)[_DICOM_MARK] == b"DICM":
                return _DICOM
    return _UNKNOWN
