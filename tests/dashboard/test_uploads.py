import http.client
import io
import json
import shutil
import zipfile
from types import SimpleNamespace

import psutil
import pytest

from regionlens.core.base.limits import MAX_DATASET_BYTES
from regionlens.dashboard.jobs.process import run_job
from regionlens.dashboard.jobs.requests import submit_preview
from tests.server import TOKEN, Server


def start(client, files, **more):
    return client.post(
        "/upload", json={"files": [{"name": name, "size": len(body)} for name, body in files.items()], **more}
    )


def send(client, files, **more):
    upload = start(client, files, **more).json["id"]
    for index, body in enumerate(files.values()):
        client.put(f"/upload/{upload}/{index}/0", data=body)
    return client.post(f"/upload/{upload}/finish")


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, body in files.items():
            archive.writestr(name, body)
    return buffer.getvalue()


def contents(data):
    return {
        path.relative_to(data.files).as_posix(): path.read_bytes() for path in data.files.rglob("*") if path.is_file()
    }


@pytest.mark.parametrize("pack", [False, True])
def test_a_folder_or_its_zip_becomes_a_data_set_of_that_name(client, workspace, pack):
    files = {"study/a.nii": b"one", "study/sub/b.nii": b"two", "study/empty.txt": b""}
    response = send(client, {"packed.zip": zipped(files)} if pack else files)
    (data,) = workspace.datasets()
    assert response.json["url"] == f"/data/{data.id}"
    assert data.record().name == "study"
    assert contents(data) == {"a.nii": b"one", "sub/b.nii": b"two", "empty.txt": b""}
    assert not list((workspace.root / "uploads").iterdir())


def test_an_upload_resumes_and_a_repeated_chunk_is_not_doubled(client, workspace):
    files = {"a.nii": b"0123456789"}
    upload = start(client, files).json["id"]
    for _ in range(2):
        assert client.put(f"/upload/{upload}/0/0", data=b"0123").json == {"received": 4}
    assert "not arrived whole" in client.post(f"/upload/{upload}/finish").json["error"]
    assert start(client, files).json["received"] == [4]
    assert "changed" in client.put(f"/upload/{upload}/0/4", data=b"456789 and more").json["error"]
    client.put(f"/upload/{upload}/0/4", data=b"456789")
    client.post(f"/upload/{upload}/finish")
    assert contents(workspace.datasets()[0]) == files


@pytest.mark.parametrize("name", ["../x", "a/../../x", "/tmp/x", "C:\\x", "..\\x", "", "a\0b"])
def test_no_name_leads_out_of_the_workspace(client, workspace, name):
    assert "not a plain relative name" in start(client, {name: b"x"}).json["error"]
    assert not list((workspace.root / "uploads").iterdir())


def test_no_name_in_a_zip_does_either(client, workspace, tmp_path):
    response = send(client, {"a.zip": zipped({"../../../../../x": b"x"})})
    assert "not a plain relative name" in response.json["error"]
    assert not list(tmp_path.rglob("x")) and not workspace.datasets()


def test_too_much_is_refused_before_any_of_it_is_sent(client, monkeypatch):
    huge = {"files": [{"name": "a.nii", "size": MAX_DATASET_BYTES + 1}]}
    assert "One upload may have" in client.post("/upload", json=huge).json["error"]
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2**20))
    assert "The disk has 1.0 MiB free" in start(client, {"a.nii": b"x"}).json["error"]


def test_a_chunk_is_checked_without_reading_the_list_of_files(client, monkeypatch):
    upload = start(client, {"a.txt": b"one", "b.txt": b"three"}).json["id"]
    monkeypatch.setattr("regionlens.dashboard.storage.uploads.Upload.manifest", lambda _: pytest.fail("It was read."))
    sent = [(0, b"three"), (1, b"three"), (2, b""), (10**30, b"")]
    codes = [client.put(f"/upload/{upload}/{index}/0", data=body).status_code for index, body in sent]
    assert codes == [400, 200, 400, 400]


def test_an_added_table_of_region_names_leaves_the_sample_table_in_use(client, settings, workspace, data):
    run_job(settings, workspace.key(submit_preview(data)))
    send(client, {"names.tsv": b"index\tname\n1\tone\n"}, dataset=data.id)
    run_job(settings, workspace.key(data.preview))
    assert (data.files / "names.tsv").exists()
    assert data.finished_preview().summary.n_samples == 24


@pytest.mark.slow
def test_a_2_gb_file_takes_little_memory_and_outlasts_a_killed_server(tmp_path):
    server, size = Server(tmp_path / "workspace"), 2 * 2**30

    def call(method, path, body=None):
        connection = http.client.HTTPConnection("127.0.0.1", server.port)
        connection.request("GET", f"/?token={TOKEN}")
        answer = connection.getresponse()
        answer.read()
        connection.request(method, path, body, {"Cookie": answer.getheader("Set-Cookie").partition(";")[0]})
        return connection.getresponse().read()

    try:
        manifest = json.dumps({"files": [{"name": "big.nii", "size": size}]})
        upload = json.loads(call("POST", "/upload", manifest))
        chunk = bytes(upload["chunk"])
        call("PUT", f"/upload/{upload['id']}/0/0", chunk)
        server.kill()
        server.start()
        assert json.loads(call("POST", "/upload", manifest))["received"] == [len(chunk)]

        call("GET", "/volume?name=template")  # the server has finished starting
        process = psutil.Process(server.process.pid)
        before = peak = process.memory_info().rss
        for offset in range(len(chunk), size, len(chunk)):
            call("PUT", f"/upload/{upload['id']}/0/{offset}", chunk)
            peak = max(peak, process.memory_info().rss)
        call("POST", f"/upload/{upload['id']}/finish")
        assert max(peak, process.memory_info().rss) - before < 200e6
        assert [path.stat().st_size for path in server.workspace.glob("datasets/*/files/*")] == [size]
    finally:
        server.kill()
        shutil.rmtree(server.workspace)
