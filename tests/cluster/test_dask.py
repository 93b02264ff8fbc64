"""Against a real scheduler and two workers on loopback."""

import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from distributed import Client

import regionlens as rl
from regionlens.core.base.progress import Progress
from regionlens.core.base.workers import Workers
from regionlens.core.kinds.study import StudyRequest
from regionlens.core.settings import RunSettings
from regionlens.core.simulation.settings import StudySettings
from tests.core.commands import run_analysis
from tests.server import wait_for
from tests.studies import write_group, write_maps


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    file, processes = folder / "scheduler.json", []

    def start(*words):
        command = [
            sys.executable,
            "-m",
            "dask",
            *words,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        processes.append(subprocess.Popen([*command, "--scheduler-file", file], cwd=folder, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", str(folder))
        address = wait_for(
            lambda: file.exists() and file.read_text().endswith("}") and json.loads(file.read_text())["address"]
        )
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
            # Every two seconds Dask drops spare copies of data, and tasks then go to the one worker that has them. It
            # moves waiting tasks to idle workers once a second, but those of these tests are over by then.
            client.amm.stop()
            yield address, client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def settings(tmp_path):
    data = write_maps(tmp_path / "data", effect=0.3)
    return RunSettings(data=data, atlas=str(data / "atlas.nii.gz"), permutations=60, cv="4", region_permutations=200)


def executed(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def assert_same(first, second):
    assert first.files.tables.keys() == second.files.tables.keys()
    for name, table in first.files.tables.items():
        assert table.equals(second.files.tables[name]), name


@pytest.mark.all_threads
def test_a_groups_subjects_spread_over_the_workers_and_give_the_same_numbers(cluster, tmp_path):
    address, client, _ = cluster
    study = write_group(tmp_path / "study", [1, 1, 0, 1])
    options = {"subject": "all", "atlas": study / "atlas.nii.gz", "methods": "svm"}
    before = client.run(lambda dask_worker: dask_worker.state.executed_count)
    there, here = rl.run(study, scheduler=address, **options), rl.run(study, jobs=1, **options)
    after = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert all(after[worker] > before[worker] for worker in before)
    assert there.regions.equals(here.regions) and there.scores.equals(here.scores)


@pytest.mark.all_threads
def test_folds_and_permutations_give_the_local_numbers_with_progress(cluster, settings):
    address, client, _ = cluster
    reports = []
    remote = run_analysis(settings, Workers(1, address), Progress(lambda *report: reports.append(report)))
    assert_same(remote, run_analysis(settings))
    assert sum(executed(client).values()) >= 2 * (4 + 6) and all(executed(client).values())
    assert "MKL: permutation 28 of 60" in [message for _, message in reports]
    fractions = [fraction for fraction, _ in reports]
    assert fractions == pytest.approx(sorted(fractions))


@pytest.mark.parametrize("columns", [12, 700])
@pytest.mark.all_threads
def test_a_large_studys_folds_spread_over_the_workers_and_give_the_same_numbers(cluster, columns):
    address, client, _ = cluster
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, columns))
    options = {"y": X[:, 0] + rng.normal(size=900), "groups": np.arange(900), "task": "regression", "cv": 4}
    options |= {"atlas": 1 + np.arange(columns) % 3, "methods": ["ridge", "mkl"] if columns < 100 else ["ridge"]}
    before, there = executed(client), rl.run(X, scheduler=address, **options)
    assert all(executed(client)[worker] > count for worker, count in before.items())
    here = rl.run(X, jobs=2, **options)
    assert there.regions.equals(here.regions) and there.predictions.equals(here.predictions)


def test_simulation_repeats_do_too(cluster):
    study = StudySettings(repeats=4, network="backprop2")
    assert_same(StudyRequest(settings=study).compute(Workers(1, cluster[0])), StudyRequest(settings=study).compute())


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_cancelling_frees_the_cluster(cluster, settings, tmp_path, how):
    address, client, _ = cluster
    command = ["run", settings.data, "--out", tmp_path / "out", "--permutations", "20000", "--scheduler", address]

    def tasks():
        return client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))

    process = subprocess.Popen(
        [sys.executable, "-m", "regionlens", *command],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background jobs ignore it
    )
    try:
        wait_for(lambda: tasks() > 100)
        process.send_signal(how)
        wait_for(lambda: tasks() == 0, 30)
        assert "Traceback" not in process.communicate(timeout=30)[1] and not (tmp_path / "out").exists()
    finally:
        process.kill()


def test_a_worker_killed_in_mid_run_changes_nothing(cluster, settings):
    address, _, workers = cluster

    def kill_one(_, message):
        if message == "MKL: permutation 7 of 60":
            workers[0].kill()

    remote = run_analysis(settings, Workers(1, address), Progress(kill_one))
    assert workers[0].wait(5) == -signal.SIGKILL
    assert_same(remote, run_analysis(settings))
