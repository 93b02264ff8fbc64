"""fMRIPrep's confounds for one run, chosen by one of nilearn's strategies."""

import io
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ...base.arrays import Floats, Ints
from ...base.errors import InputError, listed
from .cells import is_number
from .tables import read_text

HIGH_PASS_SECONDS = 128  # fMRIPrep's cosines take out whatever is slower
_DISPLACEMENT = ("framewise_displacement", "FramewiseDisplacement")


@dataclass(frozen=True)
class Nuisance:
    """What is to be regressed out of one run, and which of its scans can be used."""

    regressors: Floats  # (scans, regressors)
    cosines: Floats  # (scans, cosines) the slowest first
    usable: Ints  # the scans that are neither scrubbed nor lack a regressor
    gaps: dict[str, int]  # regressor → the number of scans that were dropped because they lack it
    files: list[Path]


def load_nuisance(confounds: Path, n_scans: int, strategy: str) -> Nuisance:
    """Read the regressors that `strategy` chooses from a run's table of confounds, and check that they are complete."""
    files = [confounds]
    sidecar = confounds.with_suffix(".json")
    if strategy == "compcor":
        if not (sidecar.exists() or sidecar.is_symlink()):
            raise InputError(
                f"The confounds in {confounds.name} do not suit the 'compcor' strategy, which needs {sidecar.name} "
                "beside them to tell their components apart. Add that file, which fMRIPrep writes from version 1.4, "
                "or choose another strategy with ⟦denoise⟧."
            )
        files.append(sidecar)
    texts = [read_text(path) for path in files]
    try:
        all_confounds = pd.read_csv(io.StringIO(texts[0]), sep="\t")
        chosen, unscrubbed = _apply_strategy(texts, strategy)
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise InputError(
            f"The confounds in {confounds.name} do not suit the '{strategy}' strategy ({error}). "
            "Choose another with ⟦denoise⟧."
        ) from None
    if len(chosen) != n_scans:
        raise InputError(
            f"The run of {confounds.name} has {n_scans} scans, but its confounds have {len(chosen)} rows. "
            "If scans were removed, remove the same rows; or use ⟦denoise none⟧."
        )

    is_missing = all_confounds[chosen.columns].isna()
    is_derivative = is_missing.columns.str.contains("derivative")
    is_missing.loc[0, is_derivative] = False  # the first scan cannot have one
    if mostly_missing := is_missing.columns[is_missing.mean() > 0.5].tolist():
        raise InputError(
            f"{confounds.name} has no values for most scans in {listed(mostly_missing, 4)}, which the "
            f"'{strategy}' strategy needs. Choose another with ⟦denoise⟧."
        )
    usable = np.arange(n_scans) if unscrubbed is None else unscrubbed
    is_missing = is_missing.iloc[usable]
    gaps = {name: int(count) for name, count in is_missing.sum().items() if count}
    cosines = sorted(name for name in chosen.columns if name.startswith("cosine"))
    others = sorted(chosen.columns.difference(cosines))
    return Nuisance(
        regressors=chosen[others].fillna(0).to_numpy(float),
        cosines=chosen[cosines].fillna(0).to_numpy(float),
        usable=usable[~is_missing.any(axis=1).to_numpy()],
        gaps=gaps,
        files=files,
    )


def mean_displacement(confounds: Path) -> float | None:
    """Average a run's framewise displacement, in mm. None if the table has none."""
    header, *rows = (line.split("\t") for line in read_text(confounds).splitlines() or [""])
    column = next((header.index(name) for name in _DISPLACEMENT if name in header), None)
    values = [] if column is None else [float(row[column]) for row in rows if is_number("".join(row[column:][:1]))]
    return float(np.mean(values)) if values else None


def _apply_strategy(texts: list[str], strategy: str) -> tuple[pd.DataFrame, Ints | None]:
    """Have nilearn choose the regressors, and the scans that survive scrubbing (None for all).

    `texts` are the table of confounds and any sidecar. nilearn finds confounds by an image's name, takes only .nii.gz,
    and refuses a run whose name holds another run's. So it is shown this run's files alone, under names that it knows.
    """
    from nilearn.interfaces.fmriprep import load_confounds_strategy

    with tempfile.TemporaryDirectory(prefix="regionlens-") as folder, warnings.catch_warnings(action="ignore"):
        for text, suffix in zip(texts, (".tsv", ".json"), strict=False):
            Path(folder, f"sub-0_desc-confounds_timeseries{suffix}").write_text(text, encoding="utf-8", newline="")
        image = Path(folder, "sub-0_desc-preproc_bold.nii.gz")
        regressors, usable = load_confounds_strategy(str(image), denoise_strategy=strategy)
    return regressors, usable
