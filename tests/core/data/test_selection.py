import numpy as np
import pytest

from tests.core.data.files import columns, image, load, noise, runs, said, write

TABLE = "label,age,site,score\nb,20,1,1.5\nrest,21,1,9\na,n/a,2,2\nc,23,2,\na,24,1,-3\nb,25,2,4\n"


def loaded(folder, **settings):
    image(folder / "all.nii", noise(0, 6))
    write(folder / "t.csv", TABLE)
    return load(folder, group="none", **settings)


def test_rest_is_left_out_by_default(tmp_path):
    assert loaded(tmp_path).targets.classes == ("a", "b", "c")


def test_the_first_class_named_comes_first_and_the_others_are_counted(tmp_path):
    found = loaded(tmp_path, classes=("B", "a"))
    assert (found.targets.classes, found.targets.y.tolist()) == (("b", "a"), [0, 1, 1, 0])
    assert "Left out 2 images of other conditions: 1 rest, 1 c." in said(found)


def test_targets_and_confounds_stay_with_their_images(tmp_path):
    found = loaded(tmp_path, task="regression", target="score", confounds=("age", "site"))
    np.testing.assert_array_equal(found.X, columns(noise(0, 6), found)[[0, 1, 4, 5]])
    assert found.targets.y.tolist() == [1.5, 9, -3, 4]
    assert {name: values.tolist() for name, values in found.targets.confounds.items()} == {
        "age": [20, 21, 24, 25],
        "site=1": [1, 1, 1, 0],
        "site=2": [0, 0, 0, 1],
    }
    assert "Dropped 1 sample with no age: all.nii,3." in said(found)


@pytest.mark.parametrize("classes", [("1", "0"), ("TRUE", "FALSE"), ("yes", "no"), ("PD", "CN")])
def test_the_absence_of_a_condition_is_not_the_positive_class(tmp_path, classes):
    image(tmp_path / "all.nii", noise(0, 4))
    write(tmp_path / "t.csv", "label\n" + "\n".join(classes[::-1] * 2))
    found = load(tmp_path, group="none")
    assert found.targets.classes == classes and f"with {classes[0]} as the positive class" in said(found)


@pytest.mark.parametrize(("samples", "left", "note"), [("blocks", 4, "Dropped 2 samples"), ("betas", 4, "Some events")])
def test_a_missing_confound_is_counted_in_samples(tmp_path, samples, left, note):
    runs(tmp_path, "onset,duration,trial_type,rt\n4,8,face,1\n20,8,house,2\n36,8,face,n/a\n", scans=30)
    found = load(tmp_path, samples=samples, confounds=["rt"])
    assert len(found.X) == left and note in said(found) and said(found).count("Dropped") == (samples == "blocks")
