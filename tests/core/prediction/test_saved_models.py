"""A result's model, its export, and what it says of each new person."""

import io
import json
import shutil
import zipfile

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.svm import SVC

import regionlens as rl
from regionlens.core.fitting.rule import FeatureRule, Head
from tests import cohorts
from tests.core.prediction.cohort import ATLAS, QUICK, analyse, cohort, predict
from tests.core.synthetic import regions_of
from tests.refusals import refused
from tests.studies import write_maps

CLASSIFIERS = ["svm", "mkl", "mkl_enet", "glm", "backprop2", "backprop3"]


@pytest.mark.parametrize(
    "options",
    [
        {"methods": CLASSIFIERS},
        {"methods": CLASSIFIERS, "target": "stage", "anova": 0.5},
        {"methods": ["svm", "mkl"], "confounds": ["motion", "site"], "tune": True},
        {"methods": ["ridge", "mkl"], "target": "age", "confounds": ["motion"], "harmonise": "site"},
    ],
    ids=["two classes", "three classes", "confounds", "regression"],
)
def test_an_exported_model_is_the_one_that_a_fold_fits(options, tmp_path):
    """Cross-validation works on kernels, and a saved model on the features."""
    X, table = cohort(1, 72)
    whole = analyse(X, table, **options).predictions
    held_out = whole.query("fold == 1")
    is_new = table["subject"].isin(held_out["group"]).to_numpy()
    analyse(X[~is_new], table[~is_new].reset_index(drop=True), **options).export(tmp_path / "model.zip")

    with pytest.warns(UserWarning, match="trained on people from 3 sites"):
        result = predict(tmp_path / "model.zip", X[is_new], table[is_new].reset_index(drop=True))
    columns = [name for name in whole if name.startswith("decision") or name == "centred"]
    assert_allclose(result.predictions[columns], held_out[columns], atol=2e-3)


def tables(folder, seed):
    cohorts.write_tables(folder, n=40, seed=seed, effect=3)
    return {}


def modalities(folder, seed):
    cohorts.write_modalities(folder, n=12, seed=seed)
    return {"atlas": folder / "atlas.nii", "atlas_space": "native"}


def surfaces(folder, seed):
    cohorts.write_hemispheres(folder, seed=seed)
    return {"atlas": "desikan-killiany"}


def overlapping_masks(folder, seed):
    write_maps(folder, seed=seed)
    atlas = nib.load(folder / "atlas.nii.gz")
    masks = folder.with_name(f"masks{seed}")
    masks.mkdir()
    for name, labels in (("one", [1, 2, 3]), ("two", [3, 4])):
        nib.Nifti1Image(np.isin(atlas.get_fdata(), labels).astype("u1"), atlas.affine).to_filename(
            masks / f"{name}.nii"
        )
    return {"atlas": masks, "atlas_space": "native"}


@pytest.mark.filterwarnings("ignore:the model was trained on people")
@pytest.mark.parametrize("write", [tables, modalities, surfaces, overlapping_masks])
def test_every_kind_of_data_travels_without_its_training_data(write, tmp_path):
    reading = write(tmp_path / "first", 0)
    write(tmp_path / "second", 1)
    trained = rl.run(tmp_path / "first", **reading, cv=2, out=tmp_path / "result", **QUICK)
    in_training = rl.read(tmp_path / "first", **reading, cv=2)
    shutil.rmtree(tmp_path / "first")
    rl.load(tmp_path / "result").export(tmp_path / "model.zip")

    from_result, from_file = (
        rl.apply(tmp_path / model, tmp_path / "second", new_subjects=True, progress=False, out=tmp_path / f"by {model}")
        for model in ("result", "model.zip")
    )
    assert_frame_equal(from_result.predictions, from_file.predictions)
    assert from_file.scores["auc"].min() > 0.7 and from_file.image(
        "atlas", *list(trained.summary.get("modalities", ()))[:1]
    )
    assert_frame_equal(from_result.regions, trained.regions, check_dtype=False, rtol=1e-6)
    assert len(from_file.table("contributions")) == len(from_file.predictions) * len(trained.regions)
    if write is overlapping_masks:  # a voxel that both masks hold counts once
        new = rl.read(tmp_path / "second", **reading, cv=2)
        distinct = np.unique(in_training.X, axis=1, return_index=True)[1]
        X, unseen = (data.X[:, distinct] - in_training.X[:, distinct].mean(axis=0) for data in (in_training, new))
        machine = SVC(kernel="linear", tol=1e-8).fit(X / X.std(), in_training.y == trained.summary["classes"][0])
        decisions = from_file.predictions.query("method == 'svm'")["decision"]
        assert_allclose(decisions, machine.decision_function(unseen / X.std()), atol=1e-3)


def test_cifti_data_travel(real_data, tmp_path):
    atlas = real_data / "cifti" / cohorts.GLASSER
    data = cohorts.write_cifti(tmp_path / "data", atlas, "R_V1_ROI")
    rl.run(data, atlas=atlas, keep="subject<7", methods="svm", **QUICK).export(tmp_path / "model.zip")
    result = rl.apply(tmp_path / "model.zip", data, keep="subject>=7", progress=False, out=tmp_path / "out")
    sizes = result.table("contributions").groupby("region")["contribution"].std()
    assert result.scores.loc["svm", "auc"] == 1 and sizes.idxmax() == "R_V1_ROI"
    assert isinstance(rl.load(tmp_path / "out").image("atlas"), nib.Cifti2Image)


@pytest.fixture
def exported(tmp_path):
    tables = cohorts.write_tables(tmp_path / "secret-study")
    options = {"drop": "name=s0p007", "confounds": ["age", "site"], "categorical": "site", "cv": 2}
    rl.run(tmp_path / "secret-study", **options, **QUICK).export(tmp_path / "model.zip")
    return tmp_path / "model.zip", tables


def test_an_export_holds_no_id_path_or_persons_data_and_no_pickle(exported, tmp_path):
    path, tables = exported
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    texts = files.pop("README.txt").decode(), files.pop("model.json").decode()
    ages = tables["people.tsv"]["age"]
    for text in texts:
        assert not any(word in text for word in ("s0p0", "secret-study", tmp_path.name, ".tsv"))
    assert not {ages.min(), ages.max()} & set(json.loads(texts[1])["content"]["card"]["$card"]["ranges"]["age"])
    arrays = [np.load(io.BytesIO(content), allow_pickle=False) for content in files.values()]
    assert all(59 not in array.shape for array in arrays) and path.stat().st_size < 30_000
    for phrase in ("SVM and MKL tell patient from control", "thickness", "59 samples", "balanced accuracy", "numpy"):
        assert phrase in texts[0]


def test_a_model_with_the_mean_of_two_people_is_not_exported(tmp_path):
    X, table = cohort(1)
    table.loc[[0, 1], "site"] = "D"
    result = analyse(X, table, confounds="site", methods="svm", cv=10)
    with refused("only 2 people, whose data it would give away"):
        result.export(tmp_path / "model.zip")


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        files = change({name: archive.read(name) for name in archive.namelist()})
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)


def as_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def with_flipped_byte(content):
    return content[:2000] + bytes([content[2000] ^ 1]) + content[2001:]


FAULTS = {
    "cut short": (lambda path: path.write_bytes(path.read_bytes()[:3000]), "is damaged, or was not copied whole"),
    "one bit": (lambda path: path.write_bytes(with_flipped_byte(path.read_bytes())), "is damaged"),
    "text": (lambda path: path.write_text("weights"), "is not a Regionlens model"),
    "empty": (lambda path: path.write_text(""), "is not a Regionlens model"),
    "gone": (lambda path: path.unlink(), "There is no model at"),
}
CHANGES = {
    "foreign": (lambda files: {"model.json": b'{"layers": []}'}, "is not a Regionlens model"),
    "data": (lambda files: {"scan.nii": b""}, "is not a Regionlens model"),
    "newer": (
        lambda files: files | {"model.json": files["model.json"].replace(b'_version": 1', b'_version": 2')},
        "format 2, and this Regionlens reads up to 1. Upgrade",
    ),
    "lost array": (lambda files: {name: files[name] for name in list(files)[:-1]}, "is damaged"),
    "other shape": (lambda files: files | {"arrays/3.npy": as_npy(np.ones(2))}, "is damaged"),
    "pickle": (lambda files: files | {"arrays/3.npy": as_npy(np.array([{}]))}, "is damaged"),
}


@pytest.mark.parametrize("fault", [*FAULTS, *CHANGES])
def test_a_bad_file_gets_a_message_before_any_data_are_read(fault, tmp_path):
    path = tmp_path / "model.zip"
    analyse(*cohort(1, 24), methods="svm").export(path)
    action, message = (FAULTS | CHANGES)[fault]
    action(path) if fault in FAULTS else rewritten(path, action)
    with refused(message):
        rl.apply(path, tmp_path / "no data")


def test_an_export_may_be_unpacked_or_packed_again_and_knows_its_own_data(exported, tmp_path):
    path, _ = exported
    cohorts.write_tables(tmp_path / "new", seed=1)
    shutil.unpack_archive(path, tmp_path / "folder" / "model")
    shutil.make_archive(tmp_path / "again", "zip", tmp_path / "folder")
    with pytest.warns(UserWarning, match="cannot know them again"):
        first, *others = (
            rl.apply(model, tmp_path / "new") for model in (path, tmp_path / "folder/model", tmp_path / "again.zip")
        )
    assert all(other.predictions.equals(first.predictions) for other in others)
    with refused("the very data that the model was trained on"):
        rl.apply(path, tmp_path / "secret-study", drop="name=s0p007")


def test_contributions_are_each_regions_term_of_the_decision_value():
    (X, table), (new, new_table) = cohort(1), cohort(2, 10)
    result = predict(analyse(X, table, methods=CLASSIFIERS), new, new_table)
    scale = (X - X.mean(axis=0)).std()
    machine = SVC(kernel="linear", tol=1e-8).fit((X - X.mean(axis=0)) / scale, table["diagnosis"] == "patient")
    terms = pd.DataFrame((new - X.mean(axis=0)) / scale * machine.coef_).T.groupby(ATLAS).sum().T

    rows = result.table("contributions")
    assert list(rows) == ["method", "sample", "region", "contribution"]
    assert_allclose(
        rows.query("method == 'svm'").pivot(index="sample", columns="region")["contribution"], terms, atol=1e-3
    )
    sums = rows.groupby(["method", "sample"])["contribution"].sum()
    constants = result.predictions.set_index(["method", "sample"])["decision"] - sums
    assert constants.groupby("method").std().max() < 1e-6 < sums.groupby("method").std().min()


def test_a_hidden_layers_contributions_are_its_integrated_gradients():
    rng, regions = np.random.default_rng(0), regions_of((3, 4, 2))
    rule = FeatureRule(rng.normal(size=(5, 9)), Head(rng.normal(size=5), rng.normal(size=(5, 3)), rng.normal(size=3)))
    X, outputs = rng.normal(size=(4, 9)), np.array([0, 1, 2, 1])
    expected = np.zeros((4, 9))
    for share in (np.arange(2000) + 0.5) / 2000:
        slopes = 1 - np.tanh(share * X @ rule.weights.T + rule.head.first_bias) ** 2
        expected += X * ((slopes * rule.head.weights.T[outputs]) @ rule.weights) / 2000
    by_region = np.add.reduceat(expected, regions.bounds[:-1], axis=1)
    assert_allclose(rule.contributions(rule.regional_sums(X, regions), outputs), by_region, atol=1e-5)


def test_people_with_no_target_get_the_same_predictions(tmp_path):
    write_maps(tmp_path / "first")
    new = write_maps(tmp_path / "new", seed=1, subjects=4)
    trained = rl.run(tmp_path / "first", methods="svm", **QUICK)
    table = pd.read_csv(next(new.glob("*sv")), sep=None, engine="python")

    def decisions(data, **options):
        result = rl.apply(trained, data, new_subjects=True, progress=False, **options)
        return result, result.predictions.set_index("sample")["decision"].sort_index()

    labelled, expected = decisions(new)
    some, values = decisions(new, table=table.assign(condition=[None, None, *table["condition"][2:]]))
    assert_allclose(values, expected)
    assert (some.summary["n_scored"], some.scores.loc["svm", "n_correct"], some.predictions["true"].isna().sum()) == (
        6,
        6,
        2,
    )
    for options in ({"table": table[["file"]]}, {"target": "none"}):
        result, values = decisions(new, **options)
        assert_allclose(values, expected)
        assert result.scores.empty and "Of 8 samples, SVM predicts cold for 4 and hot for 4" in repr(result)
    with refused("no column 'diagnosis'"):
        decisions(new, target="diagnosis")

    next(new.glob("*sv")).unlink()
    result, values = decisions(new, out=tmp_path / "out")
    assert_allclose(values, expected)
    assert set(pd.read_table(tmp_path / "out/predictions.tsv", keep_default_na=False)["true"]) == {"n/a"}
    assert rl.load(tmp_path / "out").predictions["true"].isna().all()
    one = new / expected.index[0]
    for data in (one, nib.load(one), [one]):
        assert_allclose(decisions(data)[1], expected.iloc[:1])
    assert labelled.predictions["probability"].between(0, 1).all()


def test_a_person_far_outside_the_training_data_is_flagged():
    (X, table), (new, _) = cohort(1, site_size=0), cohort(2, 200, site_size=0)
    new[0] += 3 * np.random.default_rng(0).standard_normal(36)
    result = predict(analyse(X, table, methods="svm"), new)
    assert_allclose(
        result.predictions["distance"], np.sqrt((((new - X.mean(axis=0)) / X.std(axis=0)) ** 2).mean(axis=1)), rtol=1e-4
    )
    assert np.flatnonzero(result.predictions["outside"]).tolist() == [0]
    assert "1 of 200 lies far outside the training data" in repr(result)


def test_own_scores_carry_over_without_the_training_data(tmp_path):
    (X, table), (new, new_table) = cohort(1), cohort(2, 60)
    analyse(X, table, methods="svm", own_scores=True).save(tmp_path / "result")
    own_scores = predict(tmp_path / "result", new, new_table).regions.set_index("region")["own_score"]
    for region in own_scores.index:
        alone = analyse(X[:, region == ATLAS], table, methods="svm", atlas=None)
        assert (
            own_scores[region]
            == predict(alone, new[:, region == ATLAS], new_table).scores.loc["svm", "balanced_accuracy"]
        )
