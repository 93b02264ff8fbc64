import numpy as np
import pytest

from regionlens.core.data.layouts.folder import Folder
from regionlens.core.data.layouts.name_table import table_from_names
from tests.core.data.files import columns, image, labels, load, noise, said, write
from tests.refusals import refused

NUMBERS = (1, 2, 10, 11, 21, 100)


def cohort(folder, name, subject):
    """A map for each of six people, and a table of them in another order, with one more who has no map."""
    values = noise(0, len(NUMBERS))
    for i, number in enumerate(NUMBERS):
        image(folder / name.format(number), values[..., i])
    rows = [f"{subject.format(number)}\t{'ill' if number % 2 else 'well'}\n" for number in (7, *NUMBERS[::-1])]
    write(folder / "participants.tsv", "participant_id\tdiagnosis\n" + "".join(rows))
    return values


@pytest.mark.parametrize(
    ("name", "subject"),
    [
        ("mwp1sub-{:03}_T1w.nii", "sub-{:03}"),
        ("sub-{}_lesion_mask.nii", "{:02}"),
        ("P{}/con_0001.nii", "p{}"),
    ],
)
def test_maps_are_found_by_the_subject_in_their_names(tmp_path, name, subject):
    values = cohort(tmp_path, name, subject)
    found = load(tmp_path, target="diagnosis")
    np.testing.assert_array_equal(found.X, columns(values, found)[::-1])
    assert labels(found) == ["well", "ill", "ill", "well", "well", "ill"]
    assert "Dropped 1 row with no image: 1." in said(found)
    assert len(table_from_names(Folder.scan(tmp_path))) == 6


def test_subjects_with_two_maps_are_not_guessed(tmp_path):
    cohort(tmp_path, "sub-{}_gm.nii", "sub-{}")
    cohort(tmp_path, "sub-{}_wm.nii", "sub-{}")
    with refused("'sub-100' does not pair one row with one image"):
        load(tmp_path, target="diagnosis")


@pytest.mark.parametrize(("name", "volumes"), [("sub-10_qc.nii", ()), ("all_subjects.nii", (7,)), ("template.nii", ())])
def test_one_unrelated_image_changes_nothing(tmp_path, name, volumes):
    values = cohort(tmp_path, "sub-{}_gm.nii", "sub-{}")
    image(tmp_path / name, np.ones((3, 3, 3, *volumes)))
    found = load(tmp_path, target="diagnosis")
    np.testing.assert_array_equal(found.X, columns(values, found)[::-1])
    assert f"Did not use 1 other image in the folder: {name}" in said(found)


def test_a_table_may_list_many_more_people_than_have_maps(tmp_path):
    values = cohort(tmp_path, "sub-{}_gm.nii", "sub-{}")
    table = tmp_path / "participants.tsv"
    write(table, table.read_text() + "".join(f"sub-{number}\till\n" for number in range(200, 260)))
    found = load(tmp_path, target="diagnosis")
    np.testing.assert_array_equal(found.X, columns(values, found)[::-1])
    assert "Dropped 61 rows with no image" in said(found)


def test_smoothing_in_every_name_is_not_a_subject(tmp_path):
    values = cohort(tmp_path, "S{}_con_s2.nii", "S{}")
    found = load(tmp_path, target="diagnosis")
    np.testing.assert_array_equal(found.X, columns(values, found)[::-1])


def test_a_person_listed_twice_is_named(tmp_path):
    cohort(tmp_path, "sub-{}_gm.nii", "sub-{}")
    table = tmp_path / "participants.tsv"
    once = table.read_text()
    write(table, once + "sub-21\till\n")
    found = load(tmp_path, target="diagnosis")
    assert len(found.X) == 6
    assert "lists sub-21 (sub-21_gm.nii) twice" in said(found)
    write(table, once + "sub-21\twell\n")
    with refused(r"lists sub-21 .* twice, in rows 3 and 8, which differ in diagnosis"):
        load(tmp_path, target="diagnosis")


def test_a_bare_number_in_a_name_is_not_taken_for_the_subject(tmp_path):
    cohort(tmp_path, "con_{:04}.nii", "{}")
    with refused("Add a 'file' column"):
        load(tmp_path, target="diagnosis")


def visits(folder, column):
    image(folder / "all.nii", noise(0, 24))
    rows = [f"p{i // 2},{i % 2},{'ab'[i // 2 % 2]},{'xy'[i % 2]},{40 + i // 2 * 3 + i % 2}\n" for i in range(24)]
    write(folder / "t.csv", f"{column},session,diagnosis,state,age\n" + "".join(rows))


@pytest.mark.parametrize("group", ["none", "session"])
@pytest.mark.parametrize("column", ["participant_id", "Patient ID", "ID"])
@pytest.mark.parametrize("target", [{"target": "diagnosis"}, {"target": "age", "task": "regression"}])
def test_people_are_never_in_training_and_testing_with_a_target_of_their_own(tmp_path, column, group, target):
    visits(tmp_path, column)
    with refused(f"Use --group '?{column}"):
        load(tmp_path, group=group, kind="maps", **target)
    assert load(tmp_path, group=column, kind="maps", **target).targets.is_between_groups


def test_a_target_that_changes_within_people_may_be_grouped_otherwise(tmp_path):
    visits(tmp_path, "ID")
    assert len(load(tmp_path, target="state", group="none").group_names) == 24
