"""What one new person gets must not depend on who else is there, or on a code that was misread."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import regionlens as rl
from tests.core.prediction.cohort import QUICK, analyse, cohort, predict
from tests.refusals import refused
from tests.studies import write_maps

REGIONS = [
    "insula",
    "cuneus",
    "precuneus",
    "fusiform",
    "lingual",
    "precentral",
    "postcentral",
    "entorhinal",
    "bankssts",
]
COLUMNS = [
    f"{side}_{region}_{measure}" for measure in ("thickness", "area") for side in ("lh", "rh") for region in REGIONS
]


def as_table(X, table):
    return pd.DataFrame(X, table["subject"], COLUMNS)


def test_a_gap_in_a_table_costs_only_its_own_person():
    (X, table), (new, new_table) = cohort(1), cohort(2, 10)
    trained = analyse(as_table(X, table), table, atlas=None)
    whole, holed, filled = (as_table(new.copy(), new_table) for _ in range(3))
    holed.iloc[0, 5], filled.iloc[0, 5] = np.nan, X[:, 5].mean()
    expected, result = predict(trained, filled).predictions, predict(trained, holed, confirm="part-of-model")
    assert_allclose(result.predictions["decision"], expected["decision"], atol=1e-4)
    assert any("lack 1 of the model's features (lh_precentral_thickness)" in note for note in result.notes)

    whole.iloc[3, :20] = np.nan
    with refused("over a tenth in s2-003"):
        predict(trained, whole)


@pytest.mark.parametrize("is_map", [False, True])
def test_a_map_gets_the_same_prediction_alone_as_beside_one_with_gaps(tmp_path, is_map):
    trained, new = rl.run(write_maps(tmp_path / "maps"), **QUICK), write_maps(tmp_path / "new", subjects=3, seed=1)
    for number, name in enumerate(["a_sub-1.nii.gz", "b_sub-3.nii.gz"]):
        image = nib.load(new / name)
        values = image.get_fdata()
        values[number, :3] = np.nan
        nib.Nifti1Image(values, image.affine).to_filename(new / name)
    model, options = trained.image("svm_nw") if is_map else trained, {"space": "native", "progress": False}
    options |= {} if is_map else {"new_subjects": True}
    together = rl.apply(model, new, **options).predictions.set_index("sample")["decision"]
    for name in ("a_sub-1.nii.gz", "a_sub-2.nii.gz", "b_sub-3.nii.gz"):
        assert rl.apply(model, new / name, **options).predictions["decision"][0] == pytest.approx(
            together[name], abs=1e-5
        )


def test_a_confound_is_not_judged_by_the_others_at_a_persons_site():
    trained = analyse(
        *cohort(1, 144, "ABCDEFGHIJKL"), "age", methods="ridge", group="site", kind="maps", confounds="motion"
    )
    new, table = cohort(2, 12, "Z")
    together = predict(trained, new, table).predictions["predicted"]
    assert predict(trained, new[:1], table[:1]).predictions["predicted"][0] == pytest.approx(together[0])


def test_other_codes_of_a_class_or_a_confound_are_asked_about():
    (X, table), (new, new_table) = cohort(1), cohort(2, 30)

    def coded(rows, control, female):
        return rows.assign(
            diagnosis=np.where(rows["diagnosis"] == "patient", 1, control), sex=np.where(rows["motion"] > 0, 1, female)
        )

    trained = analyse(X, coded(table, 2, 2), methods="svm", confounds="sex")
    with refused("tells apart 1, 2, but .* holds 0, 1.*--test-classes"):
        predict(trained, new, coded(new_table, 0, 2))
    with refused("sex was coded 1, 2, and the new data have 0"):
        predict(trained, new, coded(new_table, 2, 0))


def test_one_person_gets_a_prediction_and_no_score():
    result = predict(analyse(*cohort(1), methods="svm"), *(values[:1] for values in cohort(2)))
    (row,) = result.predictions.itertuples()
    sureness = row.probability if row.predicted == "patient" else 1 - row.probability
    assert result.scores.empty and f"SVM predicts {row.predicted}, with a probability of {sureness:.0%}" in repr(result)


@pytest.mark.parametrize("doses", [[1, 1], [300, 5]])
def test_a_confound_that_singles_people_out_is_not_exported(doses, tmp_path):
    X, table = cohort(1)
    table["dose"] = np.r_[doses, np.zeros(88)]
    with refused("would give away"):
        analyse(X, table, methods="svm", confounds="dose", numeric="dose", missing="none", cv=10).export(
            tmp_path / "m.zip"
        )


def test_a_prediction_never_replaces_its_own_model(tmp_path):
    analyse(*cohort(1), methods="svm", out=tmp_path / "result")
    with refused("would replace result"):
        predict(tmp_path / "result", *cohort(2), out=tmp_path / "result", overwrite=True)
