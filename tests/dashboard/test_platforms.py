"""What macOS and Windows do, imitated; and what a kill or a second command leaves."""

import io
import mimetypes
import os
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from regionlens.core.base.errors import InputError
from regionlens.core.data.spaces.space import Files
from regionlens.core.results.result import Result
from regionlens.core.results.store import Destination, write_result
from regionlens.core.results.summary import Summary
from regionlens.dashboard.server.app import create_app
from tests.dashboard.test_uploads import contents, send, zipped
from tests.server import is_alive, wait_for
from tests.studies import write_maps

pytestmark = pytest.mark.slow

NAMES = [
    "Screenshot at 9.41.00\N{NARROW NO-BREAK SPACE}AM.png",
    "被験者\N{IDEOGRAPHIC SPACE}一覧.txt",
    "داده\u200cها.txt",
]
COMMAND = [sys.executable, "-m", "regionlens", "run"]


def result_of(text):
    return Result(Summary(kind="test"), Files(texts={f"{text}.txt": text}))


def zipped_on_a_mac(files):
    """In UTF-8, without the flag that says so."""
    archive = bytearray(zipped(files))
    with zipfile.ZipFile(io.BytesIO(archive)) as listing:
        places = [member.header_offset + 7 for member in listing.infolist()]
    start = -1
    while (start := archive.find(b"PK\x01\x02", start + 1)) >= 0:
        places.append(start + 9)
    for place in places:
        archive[place] &= ~0x08
    return bytes(archive)


@pytest.mark.parametrize("pack", [None, zipped, zipped_on_a_mac])
def test_names_in_any_script_arrive_as_they_are(client, workspace, pack):
    files = dict.fromkeys(NAMES, b"x")
    send(client, {"all.zip": pack(files)} if pack else files)
    assert contents(workspace.datasets()[0]) == files


@pytest.mark.parametrize("litter", [".DS_Store", "Thumbs.db", "._summary.json"])
def test_what_a_file_browser_leaves_blocks_no_result(tmp_path, litter):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / litter).write_text("x")
    write_result(result_of("first"), tmp_path / "out")
    write_result(result_of("second"), tmp_path / "out", overwrite=True)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["second.txt", "summary.json"]


def test_scripts_are_served_as_scripts_whatever_the_registry_says(settings):
    mimetypes.add_type("text/plain", ".js")
    assert create_app(settings).server.test_client().get("/assets/brain/viewer.js").mimetype == "text/javascript"


def test_output_that_is_redirected_in_cp1252(tmp_path):
    data = write_maps(tmp_path / "data")
    arguments = [data, "--atlas", data / "atlas.nii.gz", "--methods", "glm", "--jobs", "1", "--out", tmp_path / "out"]
    done = subprocess.run([*COMMAND, *arguments], capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 0 and "p ≤ 0.05" in done.stdout.decode()


def test_a_status_is_replaced_once_its_reader_lets_go(submit, monkeypatch):
    job, refusals, replace = submit(), [PermissionError()] * 3, Path.replace

    def as_on_windows(*paths):
        if refusals:
            raise refusals.pop()
        return replace(*paths)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    job.update(message="Going on")
    assert job.status().message == "Going on"


def test_a_step_of_the_clock_does_not_end_a_job(submit, monkeypatch):
    job, booted = submit(), psutil.boot_time()
    with job.claim():
        job.update(state="running")
        monkeypatch.setattr(psutil, "boot_time", lambda: booted + 3600)
        assert job.status().state == "running"
    assert job.status().state == "interrupted"


@pytest.mark.parametrize("before", ["nothing", "an empty folder", "a result"])
def test_of_two_commands_with_one_out_one_is_refused_and_no_result_is_lost(tmp_path, before):
    out = tmp_path / "out"
    if before != "nothing":
        out.mkdir()
    if before == "a result":
        write_result(result_of("earlier"), out)
    destinations = {text: Destination.of(out, overwrite=True) for text in "ab"}
    with ThreadPoolExecutor() as pool:
        errors = [
            own.exception() for own in [pool.submit(to.write, result_of(text)) for text, to in destinations.items()]
        ]
    (refusal,) = filter(None, errors)
    assert isinstance(refusal, InputError) and "Another command wrote" in str(refusal)
    written = sorted(sorted(path.name for path in folder.iterdir()) for folder in tmp_path.iterdir())
    assert written == [["a.txt", "summary.json"], ["b.txt", "summary.json"]]


def test_a_killed_command_leaves_no_worker_and_no_folder(tmp_path):
    arguments = [write_maps(tmp_path / "data"), "--permutations", "100000", "--jobs", "2", "--out", tmp_path / "out"]
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE, text=True) as command:
        try:
            next(line for line in command.stderr if "permutation" in line and " 0 of" not in line)
            family = psutil.Process(command.pid).children(recursive=True)
        finally:
            command.kill()
        assert len(family) >= 2
        wait_for(lambda: not any(map(is_alive, family)), 20)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_what_a_writer_killed_midway_left_is_cleared_by_the_next(tmp_path):
    (tmp_path / ".out-0123abcd.partial").mkdir()
    (tmp_path / ".out-2-0123abcd.partial").mkdir()
    write_result(result_of("whole"), tmp_path / "out")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".out-2-0123abcd.partial", "out"]
