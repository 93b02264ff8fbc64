"""Applying a finished analysis to other files, against a plain refit."""

import re
import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter
from sklearn.linear_model import Ridge
from sklearn.svm import SVC

from regionlens.core.fitting.folds import inner_folds
from regionlens.core.results.store import write_result
from regionlens.core.settings import ApplySettings, RunSettings
from tests.core.commands import apply_analysis, run_analysis
from tests.core.data.files import image, noise, runs
from tests.core.synthetic import targets_of
from tests.refusals import refused

SHAPE = (6, 5, 4)


def subjects(seed, n):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"kind": np.resize(["ill", "well"], n), "score": rng.normal(20, 5, n), "age": rng.normal(50, 9, n)}
    )
    causes = np.column_stack([table["kind"] == "ill", table["score"] / 10, table["age"] / 10])
    X = 100 + rng.standard_normal((n, 120)) + causes @ np.random.default_rng(0).normal(0, 0.5, (3, 120))
    return X.astype(np.float32).astype(float), table


def written(folder, X, table, change=lambda image: image):
    folder.mkdir()
    names = [f"{folder.name}{i}.nii" for i in range(len(X))]
    for name, values in zip(names, X, strict=True):
        change(nib.Nifti1Image(values.reshape(SHAPE).astype(np.float32), np.diag([3.0, 3, 3, 1]))).to_filename(
            folder / name
        )
    table.assign(file=names).to_csv(folder / "samples.tsv", sep="\t", index=False)
    return {"data": folder, "space": "mni", "group": "none"}


def applied(tmp_path, change=lambda image: image, target="kind", confirm=(), **settings):
    first = written(tmp_path / "first", *subjects(1, 20))
    write_result(run_analysis(RunSettings(**first, target=target, atlas="none", **settings)), tmp_path / "result")
    second = written(tmp_path / "second", *subjects(2, 8), change)
    return apply_analysis(tmp_path / "result", ApplySettings(**second, target=target, confirm=confirm))


def cleaned(trained, new, voxels=slice(None), confounds=()):
    """Each of the two is the images and their table."""
    (X, table), (new, new_table) = trained, new
    known, unknown = (np.column_stack([np.ones(len(own)), own[list(confounds)]]) for own in (table, new_table))
    slopes = np.linalg.lstsq(known, X)[0]
    X, new = (X - known @ slopes)[:, voxels], (new - unknown @ slopes)[:, voxels]
    return X / X.std(), new / X.std(), table


def inputs(**options):
    return cleaned(subjects(1, 20), subjects(2, 8), **options)


def svm_on(X, new, table):
    return SVC(kernel="linear", tol=1e-8).fit(X, table["kind"] == "ill").decision_function(new)


def svm_decisions(**options):
    """With age as a confound, less the slope on age that held-out decisions have in the inner folds."""
    decisions = svm_on(*inputs(**options))
    if not options.get("confounds"):
        return decisions
    (X, table), held_out = subjects(1, 20), np.zeros(20)
    for fold in inner_folds(targets_of(np.arange(20) % 2), np.arange(20), seed=0):
        parts = [(X[rows], table.iloc[rows]) for rows in (fold.train, fold.test)]
        held_out[fold.test] = svm_on(*cleaned(*parts, **options))
    return decisions - np.polyfit(table["age"], held_out, 1)[0] * (subjects(2, 8)[1]["age"] - table["age"].mean())


@pytest.mark.parametrize("confounds", [(), ("age",)])
def test_classification(tmp_path, confounds):
    result, expected = applied(tmp_path, confounds=confounds), svm_decisions(confounds=confounds)
    assert_allclose(result.table("predictions")["decision"], expected, atol=1e-4)
    assert result.summary.methods["svm"].n_correct == ((expected > 0) == [True, False] * 4).sum()


def test_regression(tmp_path):
    result, (X, new, table) = applied(tmp_path, target="score", task="regression"), inputs()
    expected = Ridge(result.table("fits")["parameter"][0]).fit(X, table["score"]).predict(new)
    assert_allclose(result.table("predictions")["predicted"], expected, rtol=1e-6)
    assert result.summary.methods["ridge"].r == pytest.approx(np.corrcoef(expected, subjects(2, 8)[1]["score"])[0, 1])


def test_a_flipped_and_cropped_grid_keeps_each_voxel_in_its_place(tmp_path):
    def cropped(image):
        return image.slicer[1:].slicer[::-1]

    X, new, table = inputs()
    machine = SVC(kernel="linear", tol=1e-8).fit(X, table["kind"] == "ill")
    sizes = np.abs(machine.coef_[0]) * X.std(axis=0)
    share = sizes[:20].sum() / sizes.sum()
    (tmp_path / "asked").mkdir()
    with refused(rf"lack 20 of the model's voxels, with {share:.1%} of SVM's weight.*--confirm part-of-model"):
        applied(tmp_path / "asked", cropped)

    result = applied(tmp_path, cropped, confirm=["part-of-model"])
    new[:, :20] = 0  # the training mean
    assert_allclose(result.table("predictions")["decision"], machine.decision_function(new), atol=1e-4)
    assert result.summary.predicted["svm"].missing_weight == pytest.approx(share, abs=1e-4)


def test_a_small_missing_part_is_reported_and_not_asked_about(tmp_path):
    def with_a_hole(image):
        values = image.get_fdata()
        values[0, 0, :3] = np.nan
        return nib.Nifti1Image(values, image.affine)

    steps = applied(tmp_path, with_a_hole).summary.preprocessing
    assert any(re.search(r"lack 3 of the model's voxels, with \d\.\d% of SVM's weight", step) for step in steps)


def test_a_finer_grid_is_resampled_and_said_to_be(tmp_path):
    def finer(image):
        affine = nib.affines.from_matvec(np.diag([1.5, 3, 3]), [-0.75, 0, 0])
        return nib.Nifti1Image(image.get_fdata().repeat(2, axis=0), affine)

    result = applied(tmp_path, finer)
    assert_allclose(result.table("predictions")["decision"], svm_decisions(), atol=1e-4)
    assert any("resampled linearly" in str(note) for note in result.summary.notes)


def test_data_that_cover_little_of_the_model_are_refused(tmp_path):
    with refused("cover only 33%"):
        applied(tmp_path, lambda image: image.slicer[:2])


def test_voxels_in_which_the_new_maps_agree_stay_in_the_model(tmp_path):
    """As in lesion maps, where most voxels are intact in every new patient."""
    mask = str(image(tmp_path / "brain.nii", np.ones(SHAPE), np.diag([3.0, 3, 3, 1])))
    (X, table), (new, new_table) = subjects(1, 20), subjects(2, 8)
    new[:, 30:] = 100
    first, second = written(tmp_path / "first", X, table), written(tmp_path / "second", new, new_table)
    write_result(run_analysis(RunSettings(**first, target="kind", atlas="none", mask=mask)), tmp_path / "result")
    result = apply_analysis(tmp_path / "result", ApplySettings(**second, mask=mask))
    scaled, unseen = ((own - X.mean(axis=0)) / (X - X.mean(axis=0)).std() for own in (X, new))
    expected = SVC(kernel="linear", tol=1e-8).fit(scaled, table["kind"] == "ill").decision_function(unseen)
    assert_allclose(result.table("predictions")["decision"], expected, atol=1e-4)


def test_numbers_may_be_spelled_otherwise_in_the_new_data_and_other_units_are_asked_about(tmp_path):
    (X, table), (new, new_table) = subjects(1, 20), subjects(2, 8)
    first = written(tmp_path / "first", X, table.assign(kind=[1, 0] * 10, site=[1, 1, 2, 2] * 5))
    settings = RunSettings(**first, target="kind", atlas="none", confounds=("site", "age"))
    write_result(run_analysis(settings), tmp_path / "result")

    def outcome(name, **columns):
        return apply_analysis(
            tmp_path / "result", ApplySettings(**written(tmp_path / name, new, new_table.assign(**columns)))
        )

    plain = outcome("plain", kind=[1, 0] * 4, site=[1, 1, 2, 2] * 2)
    spelled = outcome("spelled", kind=[1.0, 0.0] * 4, site=["01", "01", "02", "02"] * 2)
    assert spelled.table("predictions")["decision"].equals(plain.table("predictions")["decision"])
    with refused(r"Every new value of age lies outside.*--confirm units"):
        outcome("months", kind=[1, 0] * 4, site=1, age=12 * new_table["age"])


def test_new_scans_are_labelled_with_the_analysis_delay_unless_another_is_given(tmp_path):
    for name in ("first", "second"):
        runs(tmp_path / name)
    for run in (1, 2):
        image(tmp_path / f"second/run-{run}_bold.nii", noise(7 + run, 20), tr=2)
    write_result(run_analysis(RunSettings(data=tmp_path / "first", delay=0)), tmp_path / "result")
    same, other = (
        apply_analysis(tmp_path / "result", ApplySettings.of(data=tmp_path / "second", delay=delay, new_subjects=True))
        for delay in (None, 4)
    )
    assert [own.table("predictions")["sample"].iloc[0] for own in (same, other)] == ["run-1,3", "run-1,5"]
    assert "--delay" not in same.summary.command and "--delay 4" in other.summary.command
    assert other.summary.preprocessing[-1] == "In the new data: Scans were labelled 4 s after their events."


@pytest.mark.parametrize("change", [lambda X: 100 * X, lambda X: X / 100, lambda X: X - 100])
def test_images_in_other_units_are_asked_about(tmp_path, change):
    def converted(image):
        return nib.Nifti1Image(change(image.get_fdata()), image.affine)

    with refused(r"The new values.*--confirm units"):
        applied(tmp_path, converted)


def analysed(tmp_path, X, table, **settings):
    first = written(tmp_path / "first", X, table) | settings
    write_result(run_analysis(RunSettings(**first, target="kind", atlas="none")), tmp_path / "result")
    return tmp_path / "result"


def test_training_scans_among_the_new_ones_are_refused_under_any_name_and_format(tmp_path):
    (X, table), (new, new_table) = subjects(1, 20), subjects(2, 8)
    result = analysed(tmp_path, X, table, drop=["sample=first5.nii"])
    new[2], new[3] = X[4] * (1 + 1e-5), X[5]  # the second was left out of training
    second = written(tmp_path / "second", new, new_table)
    with refused(r"trained on 1 of the new data's 8 samples \(second2.nii\)"):
        apply_analysis(result, ApplySettings(**second))
    assert apply_analysis(result, ApplySettings(**second, drop=["sample=second2.nii"])).summary.n_samples == 7


def test_someone_in_both_data_sets_is_predicted_by_a_model_fitted_without_them(tmp_path):
    (X, table), (new, new_table) = subjects(1, 20), subjects(2, 8)
    result = analysed(tmp_path, X, table.assign(subject=np.arange(20) // 2), group="subject")
    second = written(tmp_path / "second", new, new_table.assign(subject=np.repeat(["sub-03", "sub7", "a", "b"], 2)))

    def decisions(**settings):
        new = apply_analysis(result, ApplySettings(**second | {"group": "subject"}, **settings))
        return new.table("predictions")["decision"]

    def refit(without, rows):
        kept = np.arange(20) // 2 != without
        mean, scale = X[kept].mean(axis=0), (X[kept] - X[kept].mean(axis=0)).std()
        model = SVC(kernel="linear", tol=1e-8).fit((X[kept] - mean) / scale, table["kind"][kept] == "ill")
        return model.decision_function((new[rows] - mean) / scale)

    assert_allclose(decisions(), [*refit(3, [0, 1]), *refit(7, [2, 3]), *refit(None, [4, 5, 6, 7])], atol=1e-4)
    assert_allclose(decisions(new_subjects=True), refit(None, range(8)), atol=1e-4)


def test_a_rescan_under_another_name_is_known_by_its_image(tmp_path):
    (X, table), (new, new_table) = subjects(1, 20), subjects(2, 8)
    new[0] = X[0] + 0.3 * np.random.default_rng(0).standard_normal(120)
    result = apply_analysis(analysed(tmp_path, X, table), ApplySettings(**written(tmp_path / "second", new, new_table)))
    assert result.table("fits")[["n_train", "n_test"]].to_numpy().tolist() == [[19, 1], [20, 7]]


@pytest.fixture
def with_a_shared_person(tmp_path):
    """A result, and new data that hold one of its people."""
    X, table = subjects(1, 21)
    table = table.assign(kind=[*table["kind"][:20], "other"], subject=np.arange(21) // 2)
    result = analysed(tmp_path, X, table, classes=("ill", "well"), group="subject")
    new, new_table = subjects(2, 8)
    second = written(tmp_path / "second", new, new_table.assign(subject=np.repeat([3, 50, 51, 52], 2)))
    return result, ApplySettings(**second | {"group": "subject"})


@pytest.mark.parametrize("change", ["swapped", "relabelled", "left out"])
def test_a_refit_needs_the_training_files_unchanged_under_their_own_names(tmp_path, with_a_shared_person, change):
    (result, second), first = with_a_shared_person, tmp_path / "first"
    if change == "left out":
        image(first / "first20.nii", noise(0), np.diag([3.0, 3, 3, 1]))
        assert apply_analysis(result, second).summary.n_training == 20
        return
    if change == "swapped":
        a, b = ((first / name).read_bytes() for name in ("first0.nii", "first1.nii"))
        (first / "first0.nii").write_bytes(b), (first / "first1.nii").write_bytes(a)
    else:
        (first / "samples.tsv").write_text((first / "samples.tsv").read_text().replace("ill", "well", 1))
    with refused(r"have changed since the analysis was run \((first0.nii, first1.nii|samples)"):
        apply_analysis(result, second)
    assert apply_analysis(result, second.but(new_subjects=True)).summary.n_samples == 8


def test_moved_training_data_are_missing_until_it_is_said_where_they_went(tmp_path, with_a_shared_person):
    result, second = with_a_shared_person
    expected = apply_analysis(result, second).table("predictions")
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    with refused(r"trained on 3, and must be fitted again.*are missing.*--training-data.*--new-subjects") as caught:
        apply_analysis(result, second)
    assert caught.value.answers[0].settings == {"new_subjects": True}
    assert apply_analysis(result, second.but(training_data=moved)).table("predictions").equals(expected)

    (moved / "first0.nii").unlink()
    with refused(r"1 file of the analysis's own data cannot be found in moved \(first0.nii\)"):
        apply_analysis(result, second.but(training_data=moved))


def test_copies_and_rescans_are_known_when_the_training_data_are_gone(tmp_path):
    (X, table), (new, new_table) = subjects(1, 20), subjects(2, 8)
    result = analysed(tmp_path, X, table)
    shutil.rmtree(tmp_path / "first")
    new[0] = X[0] + 0.3 * np.random.default_rng(0).standard_normal(120)
    with refused(r"trained on rescan0.nii, and must be fitted again.*--confirm different-people"):
        apply_analysis(result, ApplySettings(**written(tmp_path / "rescan", new, new_table)))
    new[0] = X[0]
    with refused("trained on 1 of the new data's 8 samples"):
        apply_analysis(result, ApplySettings(**written(tmp_path / "copy", new, new_table)))


def test_training_runs_are_known_after_other_processing(tmp_path):
    for name in ("first", "second"):
        runs(tmp_path / name)
    for run in (1, 2):
        image(tmp_path / f"second/run-{run}_bold.nii", gaussian_filter(noise(run, 20), (0.5, 0.5, 0.5, 0)), tr=2)
    write_result(run_analysis(RunSettings(data=tmp_path / "first")), tmp_path / "result")
    with refused("trained on 16 of the new data's 16 samples"):
        apply_analysis(tmp_path / "result", ApplySettings(data=tmp_path / "second", new_subjects=True))
