"""The published comparison of normalised weights and MKL: Haxby's faces against houses."""

import tarfile
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...base.downloads import download_failure
from ...base.errors import AlignmentError, Answer, InputError
from ...settings import HaxbySettings, RunSettings

_FOLDER = "haxby2001"  # within nilearn's
_SUBJECT_WITHOUT_ANATOMY = 6
SOURCE = (
    "As published in “Can we interpret linear kernel machine learning models using anatomically labelled "
    "regions?” (Table 1), computed by its authors with PRoNTo on the data of Haxby et al. (2001)."
)
# Published figures, shown beside a run for comparison and never used in computing.
PUBLISHED_ACCURACY = {"svm_nw": 0.9676, "mkl_d": 0.9769}
PUBLISHED = {
    "svm_nw": {
        "Parietal_Sup_L": 2.23, "Occipital_Mid_R": 2.10, "Fusiform_L": 1.99, "Occipital_Mid_L": 1.83,
        "Parietal_Sup_R": 1.74, "Occipital_Sup_L": 1.72, "Lingual_L": 1.63, "Precuneus_L": 1.60, "Lingual_R": 1.59,
        "Fusiform_R": 1.55, "Vermis_4_5": 1.47, "Cerebelum_7b_R": 1.39, "Calcarine_L": 1.38,
    },
    "mkl_d": {
        "Lingual_L": 28.12, "Occipital_Mid_L": 26.17, "Fusiform_L": 15.80, "Lingual_R": 8.33, "Fusiform_R": 6.80,
        "Cingulum_Post_L": 6.60, "Frontal_Inf_Oper_R": 4.52, "Parietal_Sup_L": 1.07, "Caudate_L": 0.68,
        "Occipital_Mid_R": 0.66, "Calcarine_L": 0.59, "Occipital_Sup_L": 0.59, "Paracentral_Lobule_R": 0.07,
    },
}  # fmt: skip


def haxby_analysis(settings: HaxbySettings) -> RunSettings:
    """Fetch one subject with nilearn (about 300 MB, kept for next time) and describe the analysis."""
    if settings.use_anatomy and settings.subject == _SUBJECT_WITHOUT_ANATOMY:
        raise InputError(
            f"Subject {_SUBJECT_WITHOUT_ANATOMY} has no anatomical image. Leave out ⟦use_anatomy⟧ to align the mean "
            "scan.",
            Answer("Align the mean scan", {"use_anatomy": False}),
        )
    import requests
    from nilearn.datasets import fetch_haxby, get_data_dirs

    try:
        with warnings.catch_warnings(action="ignore"):
            files = fetch_haxby(subjects=[settings.subject], verbose=0)
    except requests.RequestException as error:
        raise InputError(
            f"The Haxby data could not be downloaded: {download_failure(error)}, or copy nilearn's data folder here "
            "and name it in NILEARN_DATA."
        ) from None
    except (OSError, ValueError, KeyError, EOFError, RuntimeError, tarfile.TarError, zlib.error) as error:
        if isinstance(error, OSError) and error.errno:  # a full disk, or a folder that may not be written
            raise
        raise _damaged_download_error(Path(get_data_dirs()[0], _FOLDER), str(error)) from None
    # By default the mean scan is aligned, since the anatomical image need not be in register with the scans.
    align = settings.alignment is None and settings.atlas is None
    return RunSettings(
        data=Path(files.func[0]),
        table=Path(files.session_target[0]),
        kind="timeseries",
        classes=("face", "house"),
        space="native",
        cv="leave-one-group-out",
        align=align,
        anatomy=Path(files.anat[0]) if settings.use_anatomy and align else None,
        alignment=settings.alignment,
        atlas=settings.atlas,
    )


def is_download(path: Path) -> bool:
    """Say whether a path lies in nilearn's copy of the Haxby data."""
    from nilearn.datasets import get_data_dirs

    return any(path.resolve().is_relative_to(Path(folder, _FOLDER).resolve()) for folder in get_data_dirs())


@contextmanager
def reword_errors(analysis: RunSettings, settings: HaxbySettings) -> Iterator[None]:
    """Reword failures for a user who chose neither the files nor the options of the analysis."""
    try:
        yield
    except AlignmentError as error:
        remedy = "Leave out ⟦use_anatomy⟧" if settings.use_anatomy else "Try ⟦use_anatomy⟧"
        other_image = "mean scan" if settings.use_anatomy else "anatomical image"
        raise InputError(
            f"{error.finding} The download is kept in {analysis.data.parent}. {remedy} to align the {other_image}, "
            "give an affine from another tool with ⟦alignment FILE⟧, or go on without regions with ⟦atlas none⟧.",
            Answer(f"Align the {other_image}", {"use_anatomy": not settings.use_anatomy}),
            Answer("Go on without regions", {"atlas": "none"}),
        ) from None
    except InputError as error:
        downloaded = [path.name for path in (analysis.data, analysis.table, analysis.anatomy) if path]
        if not any(name in error.text for name in downloaded):
            raise
        raise _damaged_download_error(analysis.data.parent, error.text.partition(". ")[0]) from None


def _damaged_download_error(folder: Path, reason: str) -> InputError:
    return InputError(
        f"The download of the Haxby data is damaged ({reason.rstrip('.')}). Delete {folder} and try again."
    )
