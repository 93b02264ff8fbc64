"""Copies of a process as workers. A test's own process has threads and is never copied, so each starts another."""

import signal
import subprocess
import sys
import textwrap

import psutil
import pytest

from tests.server import is_alive, wait_for
from tests.studies import write_maps

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux copies processes")
IMPORTS = """
import os, signal, threading, time
from regionlens.core.base.errors import InputError, explain
from regionlens.core.base.workers import Workers
signal.signal(signal.SIGINT, signal.default_int_handler)
"""


def start(script):
    command = [sys.executable, "-c", IMPORTS + textwrap.dedent(script)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)


def printed(script):
    return start(script).communicate(timeout=60)[0].strip()


def test_copies_take_what_cannot_be_pickled_and_answer_in_order():
    script = """
        def task(lock, item):
            time.sleep(0.05 * (4 - item()))
            return item(), os.getpid()
        items = [lambda number=number: number for number in range(4)]
        numbers, pids = zip(*Workers(2).map_shared(task, threading.Lock(), items))
        print(numbers, len(set(pids) - {os.getpid()}))
    """
    assert printed(script) == "(0, 1, 2, 3) 2"


@pytest.mark.parametrize(
    ("before", "seconds", "n_elsewhere"),
    [("", 0.2, 4), ("", 0, 0), ("threading.Thread(target=time.sleep, args=[9], daemon=True).start()", 0.2, 0)],
)
def test_brief_work_moves_to_copies_only_if_it_is_long_and_no_other_thread_runs(before, seconds, n_elsewhere):
    script = f"""
        {before}
        pids = Workers(2).map_shared(lambda *_: time.sleep({seconds}) or os.getpid(), None, range(6), brief=True)
        print(sum(pid != os.getpid() for pid in pids))
    """
    assert printed(script) == str(n_elsewhere)


@pytest.mark.parametrize(
    ("fault", "text"), [("raise InputError('No good.')", "No good."), ("os.kill(os.getpid(), 9)", "was killed")]
)
def test_a_copys_failure_is_explained_without_waiting_for_the_others(fault, text):
    script = f"""
        def task(_, item):
            time.sleep(600 * item)
            {fault}
        try:
            list(Workers(2).map_shared(task, None, [0, 1]))
        except Exception as error:
            print(explain(error))
    """
    assert text in printed(script)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_copies_end_with_their_parent(how):
    parent = start("list(Workers(2).map_shared(lambda *_: time.sleep(600), None, range(4)))")
    try:
        wait_for(lambda: len(psutil.Process(parent.pid).children()) == 2)
        copies = psutil.Process(parent.pid).children()
        parent.send_signal(how)
        assert parent.wait(30) != 0
        wait_for(lambda: not any(map(is_alive, copies)), 30)
    finally:
        parent.kill()


@pytest.mark.slow
def test_a_command_writes_the_same_numbers_and_figures_with_copies_as_without(tmp_path):
    data = write_maps(tmp_path / "data", subjects=30, effect=0.2)
    options = ["--atlas", data / "atlas.nii.gz", "--permutations", "40", "--own-scores", "--tune"]
    for jobs in "12":
        for words in (
            ["run", data, *options, "--out", tmp_path / jobs],
            ["figures", tmp_path / "1", "--format", "svg", "--out", tmp_path / f"figures{jobs}"],
        ):
            subprocess.run([sys.executable, "-m", "regionlens", *words, "--jobs", jobs], check=True)
    for first, second, pattern in (("1", "2", "*.tsv"), ("figures1", "figures2", "*.svg")):
        files = list((tmp_path / first).glob(pattern))
        assert len(files) >= 3
        assert [file.name for file in files if file.read_bytes() != (tmp_path / second / file.name).read_bytes()] == []
