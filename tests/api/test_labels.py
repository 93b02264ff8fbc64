"""pandas labels are matched or refused, and a result does not change with what it was made from."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import regionlens as rl
from tests.cohorts import write_tables
from tests.core.data.test_cohorts import THICKNESS, measures, people, saved
from tests.refusals import refused

QUICK = {"group": "none", "methods": "svm", "region_permutations": 200, "progress": False}


def labelled(seed=0):
    ids = [f"s{seed}_{number}" for number in range(30)]
    y = pd.Series(np.resize(["a", "b"], 30), ids)
    X = pd.DataFrame(np.random.default_rng(seed).normal(size=(30, 12)), ids).add_prefix("c")
    X.iloc[::2, :4] += 2
    return X, y


@pytest.mark.parametrize(
    "change", [lambda values: values[::-1], lambda values: values.set_axis([*values.index[1:], "x"])]
)
@pytest.mark.parametrize("keyword", ["y", "groups", "confounds"])
def test_an_index_in_another_order_or_of_other_rows_is_refused(keyword, change):
    X, y = labelled()
    numbers = pd.Series(np.arange(30.0), X.index)
    given = {"y": y, "groups": numbers, "confounds": numbers}
    given[keyword] = change(given[keyword])
    with refused("The indexes of `data` and"):
        rl.run(X, y=given["y"], groups=given["groups"], confounds={"age": given["confounds"]})


def test_an_atlas_and_regions_are_matched_to_the_columns():
    X, y = labelled()
    atlas = pd.Series(np.repeat(["signal", "noise", 0], 4).tolist(), X.columns)[::-1]
    regions = rl.run(X, y=y, atlas=atlas, **QUICK).regions
    assert regions.query("p_fwe <= 0.05")["region"].tolist() == ["signal"] and "0" not in set(regions["region"])
    model = rl.MKLClassifier(regions=atlas.replace("0", 0)).fit(X, y)
    assert dict(zip(model.regions_, model.kernel_weights_.round(), strict=True)) == {"0": 0, "noise": 0, "signal": 1}
    assert not model.coef_[:, 8:].any()
    with refused("lacks the columns c11"):
        rl.run(X, y=y, atlas=atlas[1:], **QUICK)


def test_new_columns_are_matched_by_name():
    (X, y), (new, truth) = labelled(), labelled(1)
    result, options = rl.run(X, y=y, **QUICK), {"y": truth, "group": "none", "new_subjects": True}
    in_order, shuffled = (rl.apply(result, own, **options) for own in (new, new[new.columns[::-1]].assign(more=1.0)))
    assert_allclose(shuffled.predictions["decision"], in_order.predictions["decision"])
    with refused("lack columns that the model was trained on: c0"):
        rl.apply(result, new.rename(columns={"c0": "other"}), **options)


def test_a_dataframe_of_freesurfers_columns_is_a_table(tmp_path):
    table = people(20).join(measures(20, [*THICKNESS, "eTIV", "MMSE"]))
    options = {"methods": "glm", "region_permutations": 200, "progress": False}
    from_file, indexed = rl.run(saved(tmp_path, everything=table), **options), table.set_index("participant_id")
    for result in (
        rl.run(table, **options),
        rl.run(indexed.drop(columns="condition"), y=indexed["condition"], **options),
    ):
        assert_frame_equal(result.regions, from_file.regions)
        assert result.predictions["sample"].tolist() == from_file.predictions["sample"].tolist()


def test_a_result_does_not_change_with_its_array(tmp_path):
    (X, y), (new, truth) = labelled(), labelled(1)
    values, options = X.to_numpy(np.float32).copy(), {"y": truth.tolist(), "group": "none", "new_subjects": True}
    result = rl.run(values, y=y.tolist(), **QUICK)
    before = rl.apply(result, new.to_numpy(), **options).predictions
    values[:] = 0
    assert_frame_equal(rl.apply(result, new.to_numpy(), **options).predictions, before)


def test_nor_with_its_folder_or_the_working_directory(tmp_path, monkeypatch):
    write_tables(tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    fresh = rl.run("data", out="out", methods="glm", region_permutations=200, progress=False)
    loaded = rl.load("out")
    monkeypatch.chdir(tmp_path / "data")
    shutil.rmtree(tmp_path / "out")
    assert_allclose(loaded.regions["z"], fresh.regions["z"], rtol=1e-6)
    assert "glm_beta" in loaded.image_names
    assert all(loaded.image(name, "area").get_fdata().any() for name in loaded.image_names)


def test_half_precision_works():
    X, y = labelled()
    assert rl.run(X.to_numpy(np.float16), y=y.tolist(), **QUICK).scores.loc["svm", "accuracy"] > 0.8


def test_arguments_of_the_wrong_kind_are_refused():
    X, y = labelled()
    result = rl.run(X, y=y, **QUICK)
    calls = [
        lambda: rl.run(X, y=y, confounds=5, **QUICK),
        lambda: rl.compare(result, 3),
        lambda: rl.apply(None, X, y=y),
        lambda: rl.group([result, 3]),
        lambda: rl.load(None),
        lambda: rl.haxby(subject=6, use_anatomy=True),
    ]
    for call in calls:
        with refused("should|has no anatomical image"):
            call()


@pytest.mark.slow
@pytest.mark.parametrize(("n_samples", "starts_numba"), [(60, False), (400, True)])
def test_only_large_data_start_numba_and_it_needs_no_folder_for_its_cache(n_samples, starts_numba):
    code = f"""
import sys, numpy as np, regionlens as rl
X = np.random.default_rng(0).normal(size=({n_samples}, 6000))
rl.MKLClassifier(1 + np.arange(6000) // 100).fit(X, np.arange(len(X)) % 2)
assert ("numba" in sys.modules) == {starts_numba}
"""
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    finished = subprocess.run([sys.executable, "-c", code], env=os.environ | nowhere, capture_output=True, check=False)
    assert finished.returncode == 0, finished.stderr.decode()[-500:]


def cohort(n=24):
    """Simulated thicknesses by ID, and a table of the same people in another order. Patients' are thinner."""
    rng, ids = np.random.default_rng(0), [f"p{number:02}" for number in range(n)]
    columns = [f"{side}_{name}_thickness" for side in ("lh", "rh") for name in ("insula", "cuneus")]
    table = pd.DataFrame({"ID": ids, "dx": np.resize(["patient", "control"], n)})
    values = rng.normal(2.5, 0.05, (n, 4)) - (table["dx"] == "patient").to_numpy()[:, None]
    return pd.DataFrame(values, ids, columns), table.sample(frac=1, random_state=0).reset_index(drop=True)


SMALL = {"methods": "svm", "region_permutations": 100, "progress": False}


@pytest.mark.parametrize("as_column", [False, True])
def test_a_dataframe_and_its_table_are_joined_by_id(as_column):
    X, table = cohort()
    result = rl.run(X.rename_axis("ID").reset_index() if as_column else X, table=table[2:], target="dx", **SMALL)
    assert len(result.predictions) == 22
    assert result.scores.loc["svm", "accuracy"] == 1


def test_a_column_of_ids_is_held_against_an_index_of_them():
    X, table = cohort()
    with refused("The IDs of `data` and `y` are in different orders"):
        rl.run(X.rename_axis("ID").reset_index(), y=table.set_index("ID")["dx"], **SMALL)


@pytest.mark.parametrize("names", [["RID", "VISCODE"], ["who", "visit"]])
def test_an_index_of_people_and_visits_keeps_each_person_in_one_fold(names):
    X = cohort()[0].set_axis(pd.MultiIndex.from_product([range(12), ["bl", "m06"]], names=names))
    result = rl.run(X.assign(dx=np.resize(["a", "a", "b", "b"], 24)), target="dx", **SMALL)
    assert result.summary["n_groups"] == 12


def test_a_target_among_unnamed_features_is_refused():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 6))).add_prefix("roi_").assign(ill=[0, 1] * 10, age=40)
    with refused("has ill, age among its columns"):
        rl.run(X, y=X["ill"], group="none", **SMALL)


def test_a_model_of_thickness_takes_no_areas_and_regions_go_by_plain_names():
    X, table = cohort()
    result = rl.run(X, table=table, target="dx", regions=["Left cuneus", "rh_insula"], **SMALL)
    assert set(result.regions["region"]) == {"lh_cuneus", "rh_insula"}
    with refused("trained on thickness, and the new columns are of area"):
        rl.apply(result, (X + 0.01).rename(columns=lambda name: name.replace("thickness", "area")), table=table)
