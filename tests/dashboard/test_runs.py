"""A run holds all that it needs, and a failed one has a way forward."""

import shutil
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest

from regionlens.core.kinds.analysis import AnalysisRequest
from regionlens.core.kinds.apply import ApplyRequest
from regionlens.core.kinds.bench import BenchRequest
from regionlens.core.settings import DataSettings, RunSettings
from regionlens.core.simulation.settings import BenchSettings, StudySettings
from regionlens.dashboard.jobs import example
from regionlens.dashboard.jobs.requests import submit_preview
from regionlens.dashboard.pages import analysis_request, apply, dataset, new_analysis, run, runs, simulate
from regionlens.dashboard.storage.workspace import Workspace
from tests.core.data import files
from tests.dashboard.pages import every_tab, tab_text, text_of, value_of
from tests.dashboard.test_jobs import finish
from tests.refusals import refused
from tests.studies import write_bids, write_maps


@pytest.fixture
def done(settings, workspace, data, submit):
    finish(settings, workspace, submit_preview(data))
    job = submit(methods=["svm"], cv=2)
    finish(settings, workspace, job)
    return job


@pytest.fixture
def other(settings, workspace):
    other = workspace.add_dataset("other", lambda folder: write_maps(folder, seed=1))
    finish(settings, workspace, submit_preview(other))
    return other


def applying(workspace, job, other):
    request = ApplyRequest.of(job.result(), other.as_new_data("condition", True))
    return workspace.add_run("applied", request, job.record().dataset, other.id)


def test_queued_runs_outlast_edits_and_a_move_and_keep_the_model_that_they_apply(
    settings, workspace, data, done, other, tmp_path
):
    bench = BenchSettings(scenarios=("few",), strengths=(1,), repeats=1, methods=("svm",))
    queued = [
        workspace.add_run("more", AnalysisRequest.with_permutations(done.result().summary, 3), data.id),
        applying(workspace, done, other),
        workspace.add_run("bench", BenchRequest(settings=bench, data=data.settings(DataSettings)), data.id),
    ]
    for each in (data, other):
        each.answer(keep=["subject<4"])
    with refused("Its model is in use by applied"):
        workspace.delete_run(done)
    moved = Workspace(workspace.root.rename(tmp_path / "moved"))
    permuted, applied, planted = (
        finish(replace(settings, workspace=moved.root), moved, moved.run(job.id)) and moved.run(job.id).result().summary
        for job in queued
    )
    assert (permuted.methods["svm"].n_permutations, applied.n_samples, planted.data_settings.keep) == (3, 24, ())
    assert "Run permutations" in tab_text(moved, moved.run(queued[0].id), "next-steps")


def test_a_second_press_gives_the_first_run(workspace, data):
    def press(seed):
        return workspace.add_run_once("a run", AnalysisRequest(settings=data.settings(RunSettings, seed=seed)), data.id)

    assert press(0) == press(0) != press(1) and len(workspace.runs()) == 2


def test_permutations_are_not_offered_for_a_fixed_order(settings, workspace):
    events = "onset\tduration\ttrial_type\n" + "".join(f"{12 * i}\t8\t{'ab'[i % 2]}\n" for i in range(6))
    data = workspace.add_dataset("fixed", lambda folder: files.runs(folder, events, count=6, scans=40))
    job = workspace.add_run("fixed", AnalysisRequest(settings=data.settings(RunSettings)), data.id)
    finish(settings, workspace, job)
    page = every_tab(workspace, job)
    assert "allows no permutations. The blocks come in the same" in page and "Run permutations" not in page
    with refused("allows no permutations"):
        AnalysisRequest.with_permutations(job.result().summary, 200)


def test_a_failed_apply_points_to_the_new_data_and_takes_their_mended_answers(settings, workspace, done, other):
    other.answer(keep=["condition=hot"], drop=["subject>99"], mask="missing.nii")
    job = applying(workspace, done, other)
    assert finish(settings, workspace, job).state == "failed"
    page = text_of(run.layout(workspace, job))
    assert "Change settings" in page and "Open “other”" in page and "“maps”" not in page
    assert "“applied” failed" in text_of(dataset.layout(workspace, other, {"run": [job.id]}))
    assert text_of(runs.layout(workspace)).count("Open") == 2

    other.answer(mask=None)
    form = apply.layout(workspace, {"like": [job.id]})
    assert (
        value_of(form, "apply-model") == done.id and value_of(form, {"form": "apply", "field": "drop"}) == "subject>99"
    )
    again = apply.submit_apply(
        workspace, {"model": done.id, "data": other.id, "like": job.id}, {"keep": None}, [], None
    )
    assert finish(settings, workspace, again).state == "done" and again.result().summary.n_samples == 24


def test_changed_training_data_lead_to_a_fresh_analysis_with_the_same_choices(settings, workspace, data, done, other):
    job = applying(workspace, done, other)  # whose subjects have the same names, so that the model is fitted again
    shutil.copy(other.files / "a_sub-1.nii.gz", data.files)
    finish(settings, workspace, job)
    assert "Analyse “maps” afresh" in text_of(run.layout(workspace, job))
    finish(settings, workspace, submit_preview(data))
    assert value_of(new_analysis.layout(workspace, data.id, job.id), {"form": "analysis", "field": "cv"}) == "2"


def test_the_bench_keeps_its_form_and_refuses_what_cannot_run(workspace, data, done, other):
    request = BenchRequest(settings=BenchSettings(repeats=3), data=data.settings(DataSettings, confounds=["motion"]))
    form = simulate.layout(workspace, workspace.add_run("bench", request, data.id).id)
    shown = [value_of(form, id) for id in ("bench-data", "bench-confounds", {"form": "bench", "field": "repeats"})]
    assert shown == [data.id, ["motion"], "3"]
    for message, choices, where, classes in [
        ("“other” has no atlas", {}, other, []),
        ("two classes", {}, data, ["hot"]),
        ("not a method for classification", {"methods": ["ridge"]}, data, []),
        ("no region Insula_L", {"regions": ["Insula_L"]}, data, []),
    ]:
        with refused(message):
            simulate.check_bench(BenchSettings.of(**choices), where, classes, [])


def test_each_bids_subject_gets_its_own_mask_and_keeps_its_settings(settings, workspace):
    data = workspace.add_dataset("bids", write_bids)
    mask = nib.load(data.files / "mask.nii.gz")
    for number in (1, 2):
        values = (np.indices(mask.shape)[0] < 2 + number).astype(np.uint8)
        nib.Nifti1Image(values, mask.affine).to_filename(data.files / f"sub-0{number}_mask.nii.gz")
    data.answer(subject="01", mask="sub-01_mask.nii.gz")
    finish(settings, workspace, submit_preview(data))
    job = workspace.add_run("second", analysis_request.request_for(data, data.answers(), ["sub-02"]), data.id)
    finish(settings, workspace, job)
    assert job.result().summary.n_voxels == 4 * 36
    assert value_of(new_analysis.layout(workspace, data.id, job.id), "analysis-subjects") == ["sub-02"]

    shared = data.answers() | {"mask": "mask.nii.gz"}
    assert analysis_request.request_for(data, shared | {"space": "mni"}, ["sub-02"]).settings.mask.endswith(
        "/mask.nii.gz"
    )
    with refused("each is in a space of their own"):
        analysis_request.request_for(data, shared, ["sub-02"])


def test_an_example_that_is_stopped_leaves_no_half_data_set(settings, workspace, monkeypatch):
    monkeypatch.setattr("regionlens.core.simulation.example.write_example", lambda files, *_, **__: write_maps(files))
    job = workspace.add_run("example", example.example_request(workspace), example.EXAMPLE)
    with monkeypatch.context() as patch:
        patch.setattr(example, "write_result", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            finish(settings, workspace, job)
    assert not workspace.datasets()
    job.submit()
    finish(settings, workspace, job)
    assert list(workspace.ready_datasets()) == [example.EXAMPLE]


def test_a_sweeps_values_may_have_commas_and_its_errors_name_them():
    assert StudySettings.of(sweep="categories", sweep_values=["3,5,7"]).sweep_values == (3, 5, 7)
    assert BenchSettings.of(strengths=["0.1,0.2"]).strengths == (0.1, 0.2)
    with refused("--sweep-values should have a point in each decimal"):
        StudySettings.of(sweep="signal", sweep_values=["0,5"])
    for values in (["1", "5"], ["2.5"]):
        with refused(f"^--sweep-values holds {values[0]}, (?!.*--categories)"):
            StudySettings.of(sweep="categories", sweep_values=values)
