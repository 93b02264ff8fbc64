"""The outputs of SPM, FEAT and AFNI. Each image's values say which it is, so a mix-up would show."""

import gzip
import shutil
from contextlib import nullcontext

import h5py
import nibabel as nib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.io import savemat

import regionlens as rl
from tests.core.data.files import AFFINE, SHAPE, columns, image, labels, load, noise, said, write
from tests.refusals import refused

COLUMNS = [
    *(
        f"Sn({run}) {name}"
        for run in (1, 2)
        for name in ("face*bf(1)", "face*bf(2)", "facexrt^1*bf(1)", "box^2*bf(1)", "R1")
    ),
    "Sn(1) constant",
    "Sn(2) constant",
]


def which(dataset):
    """The number that `numbered` gave each sample."""
    return np.rint(dataset.X.mean(axis=1) / 1000).astype(int).tolist()


def numbered(number):
    return 1000 * number + noise(number)


def spm_folder(folder, names, described=True):
    for number, name in enumerate(names, 1):
        made = nib.load(image(folder / f"beta_{number:04}.nii", numbered(number)), mmap=False)
        made.header["descrip"] = f"spm_spm:beta ({number:04}) - {name}"[:80] * described
        nib.Nifti1Image(made.get_fdata(), None, made.header).to_filename(folder / f"beta_{number:04}.nii")
    for other in ("ResMS", "RPV", "con_0001", "spmT_0001"):
        image(folder / f"{other}.nii", noise(0))
    image(folder / "mask.nii", np.indices(SHAPE)[0] < 4)
    return folder


def design_7_3(path, names):
    """As MATLAB's -v7.3 lays out a struct with a cell of texts."""
    with h5py.File(path, "w", userblock_size=512) as file:
        texts = []
        for number, name in enumerate(names):
            texts.append(
                file.create_dataset(f"#refs#/{number}", data=np.array([[ord(letter)] for letter in name], "u2"))
            )
            texts[-1].attrs.update(MATLAB_class=np.bytes_("char"), MATLAB_int_decode=2)
        cell = file.create_dataset("SPM/xX/name", data=np.array([[text.ref] for text in texts], h5py.ref_dtype))
        cell.attrs["MATLAB_class"] = np.bytes_("cell")
        for group in ("SPM", "SPM/xX"):
            file[group].attrs["MATLAB_class"] = np.bytes_("struct")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.mark.parametrize("source", ["version 5", "version 7.3", "headers"])
def test_spm_betas_are_named_and_the_rest_is_listed(tmp_path, source):
    spm_folder(tmp_path, COLUMNS, described=source == "headers")
    if source == "version 5":
        savemat(tmp_path / "SPM.mat", {"SPM": {"xX": {"name": np.array(COLUMNS, object)}}})
    elif source == "version 7.3":
        design_7_3(tmp_path / "SPM.mat", COLUMNS)
    write(tmp_path / "onsets_face.txt", "1 2 1\n9 2 1\n")
    data = load(tmp_path)
    assert which(data) == [1, 4, 6, 9] and labels(data) == ["face", "box^2"] * 2
    assert data.targets.groups.tolist() == [0, 0, 1, 1] and data.X.shape[1] == 4 * 5 * 4
    for words in ("derivatives: face", "modulators: facexrt^1", "other regressors: R1", "constants: constant"):
        assert words in said(data)
    assert rl.draft_table(tmp_path)["condition"].tolist() == ["face", "box^2"] * 2


def test_real_spm_designs(tmp_path, real_data):
    two = spm_folder(tmp_path / "two", [""] * 6, described=False)
    shutil.copy(real_data / "spm/two-sessions/SPM.mat", two)
    data = load(two)
    assert which(data) == [1, 2, 3, 4] and labels(data) == ["Inc", "Con"] * 2 and data.group_names == ("1", "2")
    one = spm_folder(tmp_path / "one", [""] * 5, described=False)
    shutil.copy(real_data / "spm/derivatives/SPM.mat", one)
    assert rl.draft_table(one).iloc[:, :2].to_numpy().tolist() == [
        ["beta_0001.nii", "to"],
        ["beta_0003.nii", "task001 co"],
    ]
    with refused("one run cannot be cross-validated.* two runs or more"):
        load(one)


def test_spm_folders_that_would_mislead_are_refused(tmp_path):
    with refused("does not use the canonical response"):
        load(spm_folder(tmp_path / "fir", [f"Sn(1) face*bf({n})" for n in range(1, 7)]))
    with refused("no room for its condition's whole name"):
        load(spm_folder(tmp_path / "long", [f"Sn(1) {'a' * 60}*bf(1)"]))
    for model in ("smoothed", "unsmoothed"):
        spm_folder(tmp_path / "both" / model, COLUMNS)
    with refused("smoothed and unsmoothed are not named as different runs"):
        load(tmp_path / "both")
    savemat(tmp_path / "both/smoothed/SPM.mat", {"SPM": {"xX": {"name": np.array(COLUMNS, object)}}})
    (tmp_path / "both/smoothed/beta_0006.nii").unlink()
    with refused("lacks beta_0006, which is face in session 2"):
        load(tmp_path / "both/smoothed")
    write(tmp_path / "both/smoothed/SPM.mat", "not MATLAB")
    with refused("SPM.mat cannot be read"):
        load(tmp_path / "both/smoothed")


def test_several_subjects_models_are_analysed_apart_unless_pooling_is_asked_for(tmp_path):
    for subject in ("S01", "S02"):
        spm_folder(tmp_path / subject / "glm", COLUMNS)
    with refused("holds 2 subjects.*--subject all.*--group subject"):
        load(tmp_path)
    assert load(tmp_path, subject="2").sample_names[0] == "glm/beta_0001.nii"


def feat_folder(folder, first, standard=False, con=True):
    contrasts = {"face": "1 0 0 0", "face > house": "1 0 -1 0", "house": "0 0 1 0", "all": "1 0 1 0"}
    for place, shift in {folder: 0, folder / "reg_standard": 20 * standard}.items():
        for number in range(1, 5) if place == folder or standard else ():
            image(place / "stats" / f"cope{number}.nii.gz", numbered(first + shift + number))
            image(place / "stats" / f"varcope{number}.nii.gz", noise(0))
            image(place / "mask.nii.gz", np.ones(SHAPE))
    names = "".join(f"/ContrastName{n}\t{name} \n" for n, name in enumerate(contrasts, 1))
    lines = [f'set fmri(conname_real.{n}) "{name}"' for n, name in enumerate(contrasts, 1)]
    lines += [
        f"set fmri(con_real{n}.{i}) {w}"
        for n, row in enumerate(contrasts.values(), 1)
        for i, w in enumerate(row.split(), 1)
    ]
    write(folder / "design.fsf", "\n".join(lines))
    if con:
        write(folder / "design.con", f"{names}/NumWaves\t4\n\n/Matrix\n" + "\n".join(contrasts.values()))


@pytest.mark.parametrize(("standard", "con"), [(False, True), (True, False)])
def test_feats_copes_of_single_conditions(tmp_path, standard, con):
    for run in (1, 2):
        feat_folder(tmp_path / f"run{run}.feat", 4 * run, standard, con)
    data = load(tmp_path)
    assert which(data) == [20 * standard + number for number in (5, 7, 9, 11)] and labels(data) == ["face", "house"] * 2
    assert "face > house, all" in said(data) and ("featregapply" in said(data)) != standard
    assert labels(load(tmp_path, classes=["all", "face"])) == ["face", "all"] * 2
    feat_folder(tmp_path / "run2+.feat", 0)
    with refused("run2.*feat are not named as different runs"):
        load(tmp_path)


def test_feat_folders_that_also_hold_their_runs_give_copes_when_maps_are_asked_for(tmp_path):
    for run in (1, 2):
        feat_folder(feat := tmp_path / f"run{run}.feat", 4 * run)
        image(feat / "filtered_func_data.nii.gz", noise(run, 20), tr=2)
        for number in (1, 2):
            write(feat / "custom_timing_files" / f"ev{number}.txt", f"{16 * number - 12} 8 1\n")
    assert "For its copes, use --kind maps" in said(load(tmp_path))
    assert which(load(tmp_path, kind="maps")) == [5, 7, 9, 11]


BRICKS = ["Full_Fstat", "face#0_Coef", "face#0_Tstat", "house#0_Coef", "house#1_Coef", "f-h_GLT#0_Coef", "roll#0_Coef"]


def brik(path, values, names, space="MNI", packed=False, history="3dDeconvolve"):
    """16-bit, with a scale for each sub-brick, and AFNI's own axes: x runs to the left and y to the back."""
    scales = np.abs(values).max(axis=(0, 1, 2)) / 32000
    stored = np.rint(values / scales).astype("<i2").tobytes("F")
    path.with_suffix(".BRIK.gz" if packed else ".BRIK").write_bytes(gzip.compress(stored) if packed else stored)
    attributes = {
        "DATASET_RANK": [3, len(names)],
        "DATASET_DIMENSIONS": list(SHAPE),
        "BRICK_TYPES": [1] * len(names),
        "BRICK_FLOAT_FACS": scales.tolist(),
        "IJK_TO_DICOM_REAL": (np.diag([-1, -1, 1]) @ AFFINE[:3]).ravel().tolist(),
        "DELTA": [-3.0, -3.0, 3.0],
        "BRICK_LABS": "~".join(names),
        "TEMPLATE_SPACE": space,
        "HISTORY_NOTE": history,
        "BYTEORDER_STRING": "LSB_FIRST",
    }
    parts = []
    for name, value in attributes.items():
        kind = {str: "string", int: "integer", float: "float"}[type(value[0])]
        text = f"'{value}~" if kind == "string" else " ".join(map(str, value))
        parts.append(f"\ntype = {kind}-attribute\nname = {name}\ncount = {len(value) + (kind == 'string')}\n{text}\n")
    path.write_text("".join(parts))


def bucket(path, values, names):
    made = nib.Nifti1Image(values[:, :, :, None], AFFINE)  # AFNI puts sub-bricks on the fifth axis
    text = "~".join(names)
    opening = '<AFNI_attributes>\n<AFNI_atr\n ni_type="String"\n atr_name="BRICK_LABS" >'
    xml = f'{opening}\n "{text[:17]}"\n "{text[17:]}"\n</AFNI_atr>'
    made.header.extensions.append(nib.nifti1.Nifti1Extension(4, f"{xml}\n</AFNI_attributes>".encode()))
    made.to_filename(path)


@pytest.mark.parametrize("suffix", ["+tlrc.HEAD", ".nii.gz"])
def test_afni_coefficients_by_their_labels(tmp_path, suffix):
    values = np.stack([numbered(number) for number in range(1, 15)], axis=-1)
    for run in (0, 1):
        path, run_values = tmp_path / f"stats.run{run + 1}{suffix}", values[..., 7 * run : 7 * run + 7]
        brik(path, run_values, BRICKS, packed=run) if "HEAD" in suffix else bucket(path, run_values, BRICKS)
    data = load(tmp_path, atlas="none", confirm=["first-basis"])
    assert labels(data) == ["face", "house"] * 2 and data.group_names == ("run1", "run2")
    assert_allclose(data.X, columns(values, data)[[1, 3, 8, 10]], atol=0.2)
    assert_allclose(data.space.grid.affine, AFFINE)
    assert data.space.mni == ("HEAD" in suffix) and "motion regressors: roll" in said(data)


def afni_runs(folder, names, values_of, **header):
    for run in (1, 2):
        brik(
            folder / f"stats.run{run}+tlrc.HEAD",
            np.stack(values_of(*noise(run, 4).transpose(3, 0, 1, 2) - 100), -1),
            names,
            **header,
        )


def test_a_map_that_is_a_sum_of_others_is_no_class_unless_it_is_named(tmp_path):
    names = [f"{name}#0_Coef" for name in ("face", "house", "F-H", "both")]
    afni_runs(tmp_path, names, lambda face, house, *_: [face, house, face - house, (face + house) / 2])
    assert load(tmp_path, atlas="none").targets.classes == ("face", "house")
    assert load(tmp_path, atlas="none", classes=["F-H", "both"]).targets.classes == ("F-H", "both")


@pytest.mark.parametrize(
    ("history", "is_asked"),
    [("-stim_times 1 a.1D SPMG2", False), ("TENT(0,4,2)", True), ("-stim_times_IM 1", True), ("3dcalc", True)],
)
def test_the_first_of_several_coefficients_is_taken_only_if_it_is_the_response(tmp_path, history, is_asked):
    names = [f"{name}#{basis}_Coef" for name in ("face", "house") for basis in (0, 1)]
    afni_runs(tmp_path, names, lambda *maps: maps, history=history)
    with refused("such as face#0 and face#1") if is_asked else nullcontext():
        assert labels(load(tmp_path, atlas="none")) == ["face", "house"] * 2


def test_feats_basis_functions_are_no_classes(tmp_path):
    names = [f"{name} ({basis})" for name in ("face", "house") for basis in (1, 2)]
    for run in (0, 1):
        for number in range(1, 5):
            image(tmp_path / f"run{run}.feat/stats/cope{number}.nii", numbered(4 * run + number))
        head = "".join(f"/ContrastName{number}\t{name}\n" for number, name in enumerate(names, 1))
        write(tmp_path / f"run{run}.feat/design.con", f"{head}/Matrix\n1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n")
    with refused(r"such as face \(1\) and face \(2\)"):
        load(tmp_path)
    confirmed = load(tmp_path, confirm=["first-basis"])
    assert which(confirmed) == [1, 3, 5, 7] and confirmed.targets.classes == ("face", "house")
    assert which(load(tmp_path, classes=names[1::2])) == [2, 4, 6, 8]


def test_afnis_shifted_mni_is_not_mni(tmp_path):
    afni_runs(tmp_path, ["face#0_Coef", "house#0_Coef"], lambda *maps: maps[:2], space="MNI_ANAT")
    assert not load(tmp_path).space.mni


def test_one_afni_file_with_the_runs_in_its_labels(tmp_path):
    names = [f"{name}_r{run:02}#0_Coef" for run in (1, 2) for name in ("face", "house")]
    for name, first in (("stats+tlrc", 1), ("stats_REML+tlrc", 5)):
        brik(tmp_path / f"{name}.HEAD", np.stack([numbered(first + n) for n in range(4)], axis=-1), names, "TLRC")
    data = load(tmp_path)
    assert which(data) == [5, 6, 7, 8] and data.group_names == ("run-1", "run-2") and not data.space.mni
    assert which(load(tmp_path / "stats+tlrc.HEAD")) == [1, 2, 3, 4]
    rows = "".join(f"stats+tlrc[{n}],{'ab'[n % 2]},{n // 2}\n" for n in range(4))
    write(tmp_path / "samples.csv", f"file,condition,run\n{rows}")
    assert labels(load(tmp_path)) == ["a", "b"] * 2
    (tmp_path / "stats+tlrc.BRIK").unlink()
    with refused("stats.tlrc.HEAD cannot be read with its .BRIK"):
        load(tmp_path)
