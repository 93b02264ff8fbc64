"""Jobs under faults: nothing stored is lost, and the state afterwards is clear."""

import errno
import multiprocessing
import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import multiprocess
import nibabel as nib
import psutil
import pytest

from regionlens.core.kinds.analysis import AnalysisRequest
from regionlens.core.kinds.apply import ApplyRequest
from regionlens.core.reporting.methods_text import methods_text
from regionlens.core.settings import RunSettings
from regionlens.dashboard.cli.main import main
from regionlens.dashboard.components.method_cards import method_cards
from regionlens.dashboard.jobs.dispatcher import Dispatcher
from regionlens.dashboard.jobs.process import run_job
from regionlens.dashboard.jobs.requests import submit_preview
from regionlens.dashboard.pages import runs
from tests.dashboard.pages import text_of
from tests.refusals import refused
from tests.server import is_alive, wait_for
from tests.studies import write_maps

pytestmark = pytest.mark.slow

ENDLESS = {"permutations": 100_000, "methods": ["svm"]}


@pytest.fixture
def spawn(settings, workspace):
    started = []

    def spawn(job, settings=settings):
        started.append(
            multiprocessing.get_context("spawn").Process(target=run_job, args=(settings, workspace.key(job)))
        )
        started[-1].start()
        return started[-1]

    yield spawn
    for job in workspace.runs():
        job.cancel()
    for process in started:
        process.kill()
        process.join()


@pytest.fixture
def dispatcher(settings, workspace):
    dispatcher = Dispatcher(settings)
    dispatcher.start()
    yield dispatcher
    dispatcher.stop()


def finish(settings, workspace, job):
    run_job(settings, workspace.key(job))
    return job.status()


def test_a_killed_job_reads_as_interrupted_and_frees_the_queue(settings, workspace, submit, dispatcher):
    first, second = submit(**ENDLESS), submit(methods=["svm"])
    dispatcher.wake()
    wait_for(lambda: "permutation" in first.status().message and "Waiting for 1" in second.status().message)
    assert (first.status().state, second.status().state) == ("running", "queued")
    assert second.status().process is None  # a waiting run takes no memory
    first.status().process.kill()
    wait_for(lambda: second.status().state == "done")
    dispatcher.stop()
    assert first.status().state == "interrupted" and "used up the memory" in first.status().message

    first.write(second.record())
    first.submit()
    assert finish(settings, workspace, first).state == "done"


def test_cancelling_ends_the_workers_too(settings, submit, spawn):
    job = submit(**ENDLESS)
    process = spawn(job, replace(settings, jobs=2))
    wait_for(lambda: "permutation" in job.status().message and " 0 of" not in job.status().message)
    family = psutil.Process(process.pid).children(recursive=True)
    job.cancel()
    assert len(family) >= 2 and job.status().state == "cancelled"
    wait_for(lambda: not any(map(is_alive, family)), 10)


def test_a_job_killed_while_writing_leaves_no_half_result(settings, workspace, submit):
    job = submit(methods=["svm"])
    script = (
        "import nibabel, os, pathlib, sys\n"
        "from regionlens.dashboard.config import ServerSettings\n"
        "from regionlens.dashboard.jobs.process import run_job\n"
        "nibabel.Nifti1Image.to_filename = lambda *_: os.kill(os.getpid(), 9)\n"
        "run_job(ServerSettings(pathlib.Path(sys.argv[1])), sys.argv[2])"
    )
    killed = subprocess.run([sys.executable, "-c", script, workspace.root, workspace.key(job)])
    assert killed.returncode == -signal.SIGKILL and list(job.folder.glob(".result-*/regions.tsv"))
    assert job.status().state == "interrupted" and not job.result_folder.exists()
    job.submit()
    assert finish(settings, workspace, job).state == "done" and not list(job.folder.glob(".result-*"))


def test_a_full_disk_fails_the_run_and_spares_the_others(settings, workspace, submit, monkeypatch):
    earlier = submit()
    finish(settings, workspace, earlier)
    job = submit()
    with monkeypatch.context() as patch:
        patch.setattr(nib.Nifti1Image, "to_filename", lambda *_: open("/dev/full", "wb", 0).write(b"x"))  # noqa: PTH123, SIM115
        status = finish(settings, workspace, job)
    assert status.state == "failed" and "disk is full" in status.message
    assert not list(job.folder.glob("*result*")) and earlier.status().state == "done"
    job.submit()
    assert finish(settings, workspace, job).state == "done"


def test_a_record_is_kept_whole_when_the_disk_fills(data, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        data.update_record(name="lost")
    assert data.record().name == "maps"


@pytest.mark.parametrize("damage", ["summary.json", "regions.tsv", "svm_nw.nii.gz"])
def test_a_damaged_result_among_good_ones(settings, workspace, submit, damage):
    good, bad = submit(), submit()
    for job in (good, bad):
        finish(settings, workspace, job)
    path = bad.result_folder / damage
    path.write_bytes(path.read_bytes()[:40])
    assert (good.status().state, bad.status().state) == ("done", "damaged")
    listing = text_of(runs.layout(workspace))
    assert "Damaged" in listing and damage in listing and "SVM 100.0%" in listing


def test_a_result_opens_though_its_records_are_lost(settings, workspace, submit):
    job = submit()
    finish(settings, workspace, job)
    (job.folder / "job.json").write_text("{")
    (job.folder / "status.json").unlink()
    assert job.status().state == "done" and job.record().name == job.id


def test_a_data_set_in_use_is_not_deleted_and_its_results_outlive_it(settings, workspace, data, submit):
    job = submit()
    with refused("in use by a run"):
        workspace.delete_dataset(data)
    finish(settings, workspace, job)
    workspace.delete_dataset(data)
    assert not workspace.datasets() and job.result().summary.n_samples == 24


def test_files_that_vanish_under_a_queued_run_give_a_message(settings, workspace, data, submit):
    job = submit()
    shutil.rmtree(data.files)
    status = finish(settings, workspace, job)
    assert status.state == "failed" and "no longer at" in status.message


def test_deleting_a_folder_opened_in_place_leaves_its_files(workspace, tmp_path):
    (tmp_path / "allowed" / "scan.nii").write_text("precious")
    workspace.delete_dataset(workspace.add_dataset("there", source=tmp_path / "allowed"))
    assert (tmp_path / "allowed" / "scan.nii").read_text() == "precious"


def test_a_job_has_one_host_and_a_reused_process_number_is_not_taken_for_it(submit):
    job = submit()
    with job.claim() as first, job.claim() as second:
        job.update(state="running")
        assert (first, second, job.status().process.pid) == (True, False, os.getpid())
    assert job.status().state == "interrupted"


def test_runs_that_were_waiting_when_the_server_stopped_go_on_in_order(settings, workspace, submit, dispatcher):
    first, second, third = submit(**ENDLESS), submit(methods=["glm"]), submit(methods=["glm"])
    dispatcher.wake()
    wait_for(lambda: first.status().state == "running" and third.status().message == "Waiting for 2 other runs")
    dispatcher.stop()
    assert [job.status().state for job in (first, second, third)] == ["interrupted", "queued", "queued"]

    restarted = Dispatcher(settings)
    wait_for(lambda: not restarted.dispatch())
    assert [job.status().state for job in (first, second, third)] == ["interrupted", "done", "done"]
    assert int(second.result_version) < int(third.result_version)


def test_a_process_that_dies_before_it_takes_its_job_fails_that_job_alone(settings, workspace, submit):
    first, second = submit(), submit()
    dispatcher = Dispatcher(settings)
    dispatcher.dispatch()
    (process,) = multiprocess.active_children()
    process.kill()
    process.join()
    dispatcher.dispatch()
    assert first.status().state == "failed" and "before it could begin" in first.status().message
    assert list(workspace.active_jobs()) == [second]


def test_ten_users_who_press_run_in_the_same_moment_each_get_their_own_run(workspace, data):
    def press_run(seed):
        request = AnalysisRequest(settings=data.settings(RunSettings, seed=seed))
        return workspace.add_run_once("a run", request, data.id)

    with ThreadPoolExecutor(10) as users:
        jobs = list(users.map(press_run, range(10)))
    assert [job.record().arguments["settings"]["seed"] for job in jobs] == list(range(10))
    assert len({job.record().name for job in jobs}) == len(workspace.active_jobs()) == 10


def test_a_data_set_is_read_while_a_long_run_goes_on(data, submit, dispatcher):
    run, reading = submit(**ENDLESS), submit_preview(data)
    dispatcher.wake()
    wait_for(lambda: (run.status().state, reading.status().state) == ("running", "done"))


def test_a_run_keeps_the_settings_that_it_was_queued_with(settings, workspace, data, submit):
    job = submit()
    data.answer(target="age", task="regression", kind="maps")
    finish(settings, workspace, job)
    assert job.result().summary.classes == ["cold", "hot"]


def test_permutations_are_refused_once_the_files_have_changed(settings, workspace, data, submit):
    job = submit(methods=["svm"])
    finish(settings, workspace, job)
    shutil.copy(data.files / "a_sub-1.nii.gz", data.files / "a_sub-2.nii.gz")
    again = workspace.add_run("again", AnalysisRequest.with_permutations(job.result().summary, 5), data.id)
    assert "changed since the analysis was run (a_sub-2.nii.gz)" in finish(settings, workspace, again).message


def test_an_imported_result_cannot_reach_files_outside_the_roots(settings, workspace, tmp_path):
    assert main(["run", str(write_maps(tmp_path / "private")), "--out", str(tmp_path / "result")]) == 0
    imported = workspace.import_result(tmp_path / "result", "imported")
    again = workspace.add_run("again", AnalysisRequest.with_permutations(imported.result().summary, 5))
    assert "may not open" in finish(settings, workspace, again).message


def test_a_port_in_use_gives_a_message(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", "--no-browser", "--workspace", str(tmp_path), "--port", str(taken.getsockname()[1])]) == 2
    assert "Choose another --port" in capsys.readouterr().err


def test_an_analysis_is_applied_to_its_own_target_whatever_the_other_set_predicts(settings, workspace, submit):
    job = submit(task="regression", target="age", kind="maps", methods=["ridge"], cv="3")
    finish(settings, workspace, job)
    other = workspace.add_dataset("other", lambda folder: write_maps(folder, seed=1))
    other.answer(task="regression", target="motion", kind="maps")
    finish(settings, workspace, submit_preview(other))
    applied = workspace.add_run("applied", ApplyRequest.of(job.result(), other.as_new_data("age", False)))
    finish(settings, workspace, applied)
    summary = applied.result().summary
    assert applied.result().table("predictions")["true"].min() > 15 and summary.methods["ridge"].r > 0.8
    assert "not a replication" in text_of(method_cards(applied.result()))
    paragraphs, _ = methods_text(applied.result())
    assert "trained on 24 maps" in paragraphs and "over folds" not in paragraphs


def test_runs_and_data_sets_get_names_of_their_own(workspace, submit):
    assert [submit().record().name for _ in range(3)] == ["a run", "a run (2)", "a run (3)"]
    assert workspace.add_dataset("maps", write_maps).record().name == "maps (2)"


def test_a_run_is_named_by_what_differs(submit):
    submit()
    assert submit(permutations=1000, tune=True).record().name == "a run (tune, permutations 1000)"
    assert submit(methods=["svm", "glm"]).record().name == "a run (methods svm; glm)"
