import numpy as np
import pytest

from regionlens.core.data.layouts.folder import Folder
from regionlens.core.data.layouts.name_table import table_from_names
from tests.core.data.files import design, image, noise, write
from tests.refusals import refused


@pytest.mark.parametrize("name", ["../other/map.nii", "..\\other\\map.nii", "{root}/other/map.nii", "link/map.nii"])
def test_a_table_cannot_name_a_file_outside_its_confines(tmp_path, name):
    outside, table = image(tmp_path / "other/map.nii", noise(0)), write(tmp_path / "data/t.csv", "")
    (tmp_path / "data/link").symlink_to(outside.parent)
    folder, name = Folder.scan(table.parent), name.format(root=tmp_path)
    assert folder.locate(name, table, None).samefile(outside)
    assert folder.locate(name, table, table.parent) is None


def test_one_subject_never_stands_in_for_another(tmp_path):
    write(tmp_path / "sub-2/con.nii", "")
    assert Folder.scan(tmp_path).locate("sub-1/con.nii", tmp_path / "t.csv", None) is None


def test_system_files_and_results_are_not_data(tmp_path):
    for name in ("a10.nii", "a2.nii", "._a2.nii", "__MACOSX/a.nii", "~$t.xlsx", "out/summary.json", "out/regions.tsv"):
        write(tmp_path / name, "")
    assert [path.name for path in Folder.scan(tmp_path).files] == ["a2.nii", "a10.nii"]


@pytest.mark.parametrize(
    ("pattern", "conditions", "subjects"),
    [
        ("{c}_sub-{s}.nii.gz", ["heat", "warmth"], ["2", "10"]),
        ("study/Subject{s}/{c}/beta.nii", ["heat", "warmth"], ["01", "02"]),
        ("sub-{s}_task-x_desc-{c}_stat.nii", ["face", "house"], ["01a", "01b"]),
        ("s{s}/con_{c}.img", ["0001", "0002"], ["1", "2"]),
        ("sub-{s}_{c}.nii", ["t1", "t2", "t3"], ["1", "2"]),
        ("sub-{s}_{c}_s6.nii", ["heat", "warmth"], ["1", "6"]),
        ("s6w_{c}_P{s}.nii", ["heat", "warmth"], ["1", "6"]),
        ("s{s}_{c}_s8.nii", ["heat", "warmth"], ["1", "8"]),
        ("sub{s}_{c}.nii", ["pain", "no_pain"], ["1", "2"]),
    ],
)
def test_tables_are_drafted_from_names(tmp_path, pattern, conditions, subjects):
    expected = {pattern.format(c=c, s=s): [c, s] for c in conditions for s in subjects}
    for name in (*expected, "mask.nii"):
        write(tmp_path / name, "")
    table = table_from_names(Folder.scan(tmp_path))
    assert {name: rest for name, *rest in table.to_numpy().tolist()} == expected


def test_a_bare_number_is_not_guessed_to_be_the_subject(tmp_path):
    for name in ("control_01.nii", "patient_01.nii", "patient_02.nii"):
        write(tmp_path / name, "")
    table = table_from_names(Folder.scan(tmp_path))
    assert table["condition"].tolist() == ["control", "patient", "patient"]
    assert table[["subject", "number"]].to_numpy().tolist() == [["", "01"], ["", "01"], ["", "02"]]


def test_an_unrelated_image_gets_no_condition_and_changes_no_other(tmp_path):
    for name in (
        "con_heat_sub-1.nii",
        "con_warm_sub-1.nii",
        "con_heat_sub-2.nii",
        "con_warm_sub-2.nii",
        "template.nii",
    ):
        write(tmp_path / name, "")
    assert table_from_names(Folder.scan(tmp_path))["condition"].tolist() == ["heat", "heat", "warm", "warm", ""]


def test_a_condition_named_mask_is_told_from_masks_by_its_values(tmp_path):
    for subject in range(4):
        image(tmp_path / f"faces/sub-{subject}_plain.nii", noise(subject))
        image(tmp_path / f"faces/sub-{subject}_mask.nii", noise(subject))
        image(tmp_path / f"betas/sub-{subject}_beta.nii", noise(subject))
        image(tmp_path / f"betas/sub-{subject}_mask.nii", np.ones((2, 2, 2)))
    assert [len(Folder.scan(tmp_path / name).scans) for name in ("faces", "betas")] == [8, 4]


def test_one_t1_beside_one_t2_is_anatomy(tmp_path):
    for name in ("run1.nii", "sub-1_T1.nii", "sub-1_T2.nii"):
        write(tmp_path / name, "")
    assert tmp_path / "sub-1_T1.nii" not in Folder.scan(tmp_path).scans


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("IM0001", "\0" * 128 + "DICM", "dcm2niix"),
        ("1.2.840.dcm", "", "dcm2niix"),
        ("scans.tar.gz", "", "Unpack it"),
        ("paper.pdf", "", "is a document"),
        ("stats+tlrc.BRIK", "", "Give the .HEAD"),
        ("beta.hdr", "", "Add the .img"),
    ],
)
def test_files_that_are_no_images_are_named_with_what_to_do(tmp_path, name, content, advice):
    path = write(tmp_path / name, content)
    write(tmp_path / "notes.txt", "x")
    for data in (tmp_path, path):
        with refused(advice) as refusal:
            design(data)
        assert name in str(refusal.value)


@pytest.mark.parametrize(("content", "cause"), [(b"", "is empty"), (b"not a scan", "is not a readable NIfTI image")])
def test_a_false_image_is_named_before_a_table_is_asked_for(tmp_path, content, cause):
    (tmp_path / "scan.nii").write_bytes(content)
    with refused(f"scan.nii {cause}"):
        design(tmp_path)
