"""The real studies on which features are timed, and simulated ones of ten times their size that are made from them."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from nilearn.image import resample_img

from benchmarks.noise import data_folder

TIMES = 10
_NEW_NOISE = 0.3  # in SDs, so that no voxel or subject is a copy of others
_rng = np.random.default_rng(0)


@dataclass(frozen=True)
class Study:
    """A folder, and what must be said of it. `files` are settings that name files in it."""

    folder: Path
    enlarge: Callable[[Path, Path], None] | None
    answers: dict[str, object] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)

    @property
    def options(self) -> dict[str, object]:
        return self.answers | {name: str(self.folder / file) for name, file in self.files.items()}

    def enlarged(self, parent: Path) -> "Study | None":
        """Write the larger study under `parent`, unless it is there."""
        if self.enlarge is None:
            return None
        folder = parent / self.folder.name
        if not folder.exists():
            self.enlarge(self.folder, folder)
        return replace(self, folder=folder)


def with_finer_voxels(source: Path, folder: Path) -> None:
    shutil.copytree(source, folder, copy_function=shutil.copyfile)
    for path in sorted(folder.glob("*.nii.gz")):
        image = nib.load(path)
        shrinking = TIMES ** (-1 / 3)
        affine = image.affine @ np.diag([shrinking, shrinking, shrinking, 1])
        shape = tuple(int(size / shrinking) for size in image.shape[:3])
        finite = nib.Nifti1Image(np.nan_to_num(image.get_fdata(dtype=np.float32)), image.affine, image.header)
        finer = resample_img(finite, affine, shape, "nearest", copy_header=True)
        holds_labels = "mask" in path.name or "atlas" in path.name
        (finer if holds_labels else _with_noise(finer)).to_filename(path)


def with_more_subjects(source: Path, folder: Path) -> None:
    subjects = sorted(source.glob("sub-*"))
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("sub-*"))
    for number, subject in enumerate(subjects * TIMES, 1):
        copy = shutil.copytree(subject, folder / f"sub-{number:02}", copy_function=shutil.copyfile)
        _with_noise(nib.load(subject / "betas.nii.gz")).to_filename(copy / "betas.nii.gz")


def with_more_people(source: Path, folder: Path) -> None:
    """Draw ten people for each of ABIDE's, with the means of their site, sex, age and diagnosis and a like spread."""
    people = pd.read_csv(source / "phenotypes.csv").query("FILE_ID != 'no_filename'").set_index("FILE_ID")
    tables = {path.name: pd.read_table(path, index_col=0) for path in sorted(source.glob("*.tsv"))}
    measures = pd.concat(tables, axis=1, join="inner")
    people = people.loc[measures.index, ["SITE_ID", "DX_GROUP", "AGE_AT_SCAN", "SEX"]]
    design = pd.get_dummies(people).to_numpy(float)
    expected = design @ np.linalg.lstsq(design, measures)[0]
    mixing = _rng.standard_normal((TIMES * len(people), len(people))) / np.sqrt(len(people))
    ids = pd.Index([f"person{number:05}" for number in range(len(mixing))], name="FILE_ID")
    drawn = np.abs(np.tile(expected, (TIMES, 1)) + mixing @ (measures.to_numpy() - expected)).round(3)

    folder.mkdir()
    pd.concat([people] * TIMES).set_index(ids).to_csv(folder / "phenotypes.csv")
    for name, table in tables.items():
        pd.DataFrame(drawn, ids.rename(table.index.name), measures.columns)[name].to_csv(folder / name, sep="\t")


def _with_noise(image: nib.Nifti1Image) -> nib.Nifti1Image:
    values = np.nan_to_num(image.get_fdata(dtype=np.float32))
    inside = values != 0
    sd = values.std(axis=3, keepdims=True) if values.ndim == 4 else values[inside].std()
    values += _NEW_NOISE * sd * inside * _rng.standard_normal(values.shape, np.float32)
    return nib.Nifti1Image(values, image.affine, image.header, dtype=np.float32)


def real_studies() -> dict[str, Study]:
    data = data_folder().resolve()
    haxby = Study(data / "haxby-25mm", with_finer_voxels, files={"atlas": "native_atlas.nii.gz"})
    return {
        "pain": Study(data / "pain", with_finer_voxels, {"space": "mni"}),
        "rejection": Study(data / "rejection", with_finer_voxels, {"space": "mni"}),
        "haxby": haxby,
        "betas": replace(haxby, answers={"samples": "betas"}),
        "fingers": Study(data / "fingers", with_more_subjects, {"subject": "all"}, {"atlas": "atlas.nii.gz"}),
        "abide": Study(data / "abide", with_more_people, {"target": "DX_GROUP"}),
        "rest": Study(data / "rest", None, {"target": "DX_GROUP"}),
    }
