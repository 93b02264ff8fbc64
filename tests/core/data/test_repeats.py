"""Copies, empty maps, and one person's scans under two names."""

import shutil

import numpy as np
import pytest

from regionlens.core.data.sampling.lookalikes import find_lookalikes
from regionlens.core.fitting.folds import make_folds
from tests.core.data.files import SHAPE, image, load, maps, noise, runs, said, write
from tests.refusals import refused


def cohort(folder, people, labels=None, site=0):
    """A scan for each entry of `people`, each under its own ID."""
    rng = np.random.default_rng(0)
    values = rng.normal(100, 1, (max(people) + 1, 12, 12, 12))[people] + rng.normal(0, 0.4, (len(people), 12, 12, 12))
    values += site * rng.normal(size=(2, 12, 12, 12))[np.arange(len(people)) * 2 // len(people)]
    image(folder / "all.nii", np.moveaxis(values, 0, -1))
    labels = labels or ["FM"[person % 2] for person in people]
    write(folder / "t.csv", "subject,label\n" + "".join(f"ID{i},{label}\n" for i, label in enumerate(labels)))


@pytest.mark.parametrize("site", [0, 1.5])
@pytest.mark.parametrize(
    "people",
    [[*range(30), 7], [*range(20), *range(20)], [*range(24), 3, 3, 3], [*range(12)] * 4, list(range(40))],
    ids=str,
)
def test_exactly_the_scans_of_one_person_become_one_group(tmp_path, people, site):
    people = sorted(people)
    cohort(tmp_path, people, site=site)
    found = load(tmp_path)
    assert found.targets.groups.tolist() == people
    assert ("look like one person's" in said(found)) == (len(set(people)) < len(people))


def test_the_user_may_know_better(tmp_path):
    cohort(tmp_path, [*range(30), 7])
    assert "ID7 + ID30" in load(tmp_path).group_names
    assert len(load(tmp_path, confirm=["different-people"]).group_names) == 31


def test_one_person_in_two_classes_never_trains_for_their_own_test(tmp_path):
    cohort(tmp_path, [*range(30), 7], ["FM"[i % 2] for i in range(31)])
    found = load(tmp_path)
    assert found.targets.same_person_pairs == ((7, 30),)
    assert found.lookalikes[["sample", "like"]].to_numpy().tolist() == [["all.nii,8", "all.nii,31"]]


def test_a_confirmed_copy_in_the_other_class_never_trains_for_its_own_test(tmp_path):
    maps = noise(0, 30)
    image(tmp_path / "all.nii", np.concatenate([maps, maps[..., 7:8]], axis=-1))
    write(tmp_path / "t.csv", "subject,label\n" + "".join(f"ID{i},{'FM'[i % 2]}\n" for i in range(31)))
    found = load(tmp_path, confirm=["copies"])
    folds = make_folds(found.targets, None, 0)
    holding_one_out = [fold for fold in folds if {7, 30} & set(fold.test)]
    assert len(holding_one_out) == 2
    assert not any({7, 30} & set(fold.train) for fold in holding_one_out)


def test_many_people_in_two_classes_are_all_listed_with_the_reason(tmp_path):
    cohort(tmp_path, [*range(30), *range(1, 12, 2)], ["FM"[i % 2] for i in range(30)] + ["F"] * 6)
    with refused(r"all.nii,2 and all.nii,31 .* all.nii,12 and all.nii,36 .* since they differ in label") as question:
        load(tmp_path)
    assert [len(load(tmp_path, **answer.settings).X) for answer in question.value.answers] == [30, 36]


def test_neither_a_long_tailed_target_nor_a_confound_makes_people_look_alike(tmp_path):
    rng = np.random.default_rng(0)
    image(tmp_path / "all.nii", noise(0, 30))
    rows = [f"ID{i},{rng.random() + 7.3 * (i < 2)},{rng.random() + 7.3 * (i > 27)}\n" for i in range(30)]
    write(tmp_path / "t.csv", "subject,label,dose\n" + "".join(rows))
    assert load(tmp_path, task="regression", confounds=["dose"]).lookalikes is None


@pytest.mark.parametrize("name", ["pain", "rejection"])
def test_in_real_maps_most_people_are_recognised_and_no_two_are_confused(real_data, name):
    """Even from maps of two conditions, which are far less alike than two scans of one anatomy."""
    found = load(real_data / name, atlas="none")
    assert len(found.group_names) == 59
    people, pairs = found.targets.groups, find_lookalikes(found.X, np.arange(118), found.targets.coded)
    assert all(people[pair.first] == people[pair.second] for pair in pairs)
    assert len(pairs) >= 45


@pytest.mark.parametrize(
    ("change", "message"), [(lambda values: values[..., 0], "heat_2.nii = heat_1.nii"), (lambda _: 0, "one value")]
)
def test_copied_and_empty_maps_are_asked_about(tmp_path, change, message):
    values = noise(0, 8)
    values[..., 2] = change(values)
    maps(tmp_path, values)
    image(tmp_path / "mask.nii", np.ones(SHAPE))
    with refused(f"{message}.*--drop sample=heat_2.nii") as question:
        load(tmp_path)
    without, with_it = (load(tmp_path, **answer.settings) for answer in question.value.answers)
    assert "heat_2.nii" not in without.sample_names
    assert len(with_it.X) == 8


def test_copies_that_are_meant_stay_in_one_fold(tmp_path):
    values = noise(0, 8)
    values[..., 2] = values[..., 0]
    maps(tmp_path, values)
    assert load(tmp_path, confirm=["copies"]).group_names == ("1 + 2", "3", "4")


def test_a_run_that_is_a_copy_of_another_is_asked_about(tmp_path):
    runs(tmp_path, count=3)
    shutil.copy(tmp_path / "run-1_bold.nii", tmp_path / "run-3_bold.nii")
    with refused("runs are copies of others: run-3 = run-1"):
        load(tmp_path)
