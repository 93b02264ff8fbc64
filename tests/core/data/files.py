"""Builders of small input files."""

import nibabel as nib
import numpy as np

from regionlens.core.data.sources.load import load_dataset
from regionlens.core.data.sources.source import FILES
from regionlens.core.settings import DataSettings

SHAPE = (6, 5, 4)
AFFINE = np.array([[3.0, 0, 0, -7.5], [0, 3, 0, -6], [0, 0, 3, -3], [0, 0, 0, 1]])
EVENTS = "onset\tduration\ttrial_type\n4\t8\tface\n20\t8\thouse\n"


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def image(path, values, affine=AFFINE, code=2, tr=None, unit="sec"):
    values = np.asarray(values)
    made = nib.Nifti1Image(values.astype(np.float32) if values.dtype.kind == "b" else values, None, dtype="float32")
    made.set_sform(affine, code)
    made.header.set_xyzt_units("mm", unit)
    if tr is not None:
        made.header["pixdim"][4] = tr
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.save(made, path)
    return path


def noise(seed, *volumes):
    return np.random.default_rng(seed).normal(100, 5, (*SHAPE, *volumes)).astype(np.float32)


def maps(folder, values=None, affine=AFFINE, code=2):
    """Heat and warmth maps of some subjects, from the volumes of `values`, with their table."""
    values = noise(0, 8) if values is None else values
    lines = ["file\tsubject\tcondition"]
    for i in range(values.shape[3]):
        subject, condition = i // 2 + 1, ("heat", "warmth")[i % 2]
        name = image(folder / f"{condition}_{subject}.nii", values[..., i], affine, code).name
        lines.append(f"{name}\t{subject}\t{condition}")
    write(folder / "samples.tsv", "\n".join(lines) + "\n")
    return values


def runs(folder, events=EVENTS, tr=2, unit="sec", count=2, scans=20):
    """Runs with events, and a mask of every voxel."""
    image(folder / "mask.nii", np.ones(SHAPE))
    for run in range(1, count + 1):
        image(folder / f"run-{run}_bold.nii", noise(run, scans), tr=tr, unit=unit)
        write(folder / f"run-{run}_events.tsv", events)


def load(data, **settings):
    return load_dataset(DataSettings.of(data=data, **settings))


def design(data, **settings):
    return FILES.design(DataSettings.of(data=data, **settings))


def said(result):
    return "\n".join(map(str, result.notes))


def labels(dataset):
    return [dataset.targets.classes[code] for code in dataset.targets.y]


def columns(values, dataset):
    """(volumes, voxels) of a 4D array, in the order of the data set's columns."""
    return values.reshape(-1, values.shape[3])[dataset.space.voxels].T
