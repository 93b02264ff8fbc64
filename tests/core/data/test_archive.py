import shutil
import zipfile

import numpy as np
import pytest

from regionlens.core.data.formats import archive
from regionlens.core.data.formats.archive import unpack
from regionlens.core.data.sources.load import load_dataset
from regionlens.core.data.sources.source import unpacked
from regionlens.core.settings import DataSettings
from tests.core.data.files import columns, maps, write
from tests.refusals import refused


def packed(folder, members):
    with zipfile.ZipFile(folder / "data.zip", "w", zipfile.ZIP_DEFLATED) as target:
        for name, content in members.items():
            target.writestr(name, content)
    (folder / "out").mkdir()
    return folder / "data.zip", folder / "out"


def test_a_zipped_folder_gives_the_same_samples_and_is_cleared_away(tmp_path):
    values = maps(tmp_path / "study")
    path = shutil.make_archive(tmp_path / "data", "zip", tmp_path, "study")
    with unpacked(DataSettings(data=path)) as local:
        found = load_dataset(local)
        assert local.confine == local.data
    np.testing.assert_array_equal(found.X, columns(values, found))
    assert not local.data.exists()


def test_an_archive_without_images_names_what_it_holds(tmp_path):
    path, _ = packed(tmp_path, {"notes.txt": "x"})
    with (
        unpacked(DataSettings(data=path)) as local,
        refused(r"no images to read: notes.txt is a table"),
    ):
        load_dataset(local)


@pytest.mark.parametrize(
    ("name", "encoding"), [("tiède.nii", "utf-8"), ("患者.nii", "utf-8"), ("tiède.nii", "cp437"), ("Gruß", "cp437")]
)
def test_a_name_is_read_though_the_archive_does_not_state_its_encoding(tmp_path, name, encoding):
    stored = name.encode(encoding)
    placeholder = b"Q" * len(stored)  # zipfile itself would mark any other name as UTF-8
    path, folder = packed(tmp_path, {placeholder.decode(): "x"})
    path.write_bytes(path.read_bytes().replace(placeholder, stored))
    unpack(path, folder)
    assert [file.name for file in folder.iterdir()] == [name]


def test_windows_names_become_folders(tmp_path):
    unpack(*packed(tmp_path, {"a\\": "", "a\\b.txt": "x"}))
    assert (tmp_path / "out/a/b.txt").read_text() == "x"


@pytest.mark.parametrize("name", ["../x", "a/../../x", "..\\x", "{root}/x", "C:\\x", "a/.. /x", "x\n", "x" * 300])
def test_an_unsafe_name_is_refused_before_anything_is_written(tmp_path, name):
    with refused("not a plain relative name"):
        unpack(*packed(tmp_path, {"fine.txt": "x", name.format(root=tmp_path): "x"}))
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["data.zip", "out"]


@pytest.mark.parametrize(("limit", "value"), [("MAX_DATASET_BYTES", 1999), ("MAX_FILES", 1)])
def test_limits_are_checked_before_anything_is_written(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(archive, limit, value)
    with refused(r"data.zip unpacks to .* in 2 files"):
        unpack(*packed(tmp_path, {"a": bytes(1000), "b": bytes(1000)}))
    assert not list((tmp_path / "out").iterdir())


def test_a_link_is_unpacked_as_a_plain_file(tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = 0o120777 << 16
    unpack(*packed(tmp_path, {link: ".."}))
    assert (tmp_path / "out/link").read_text() == ".."


@pytest.mark.parametrize("names", [("a", "a/b"), ("a/b", "a"), ("a/b", "a\\b")])
def test_clashing_names_are_refused(tmp_path, names):
    with refused(r"data\.zip"):
        unpack(*packed(tmp_path, dict.fromkeys(names, "x")))


def test_a_broken_archive_is_refused(tmp_path):
    with refused(r"data.zip cannot be unpacked"):
        unpack(write(tmp_path / "data.zip", "PK"), tmp_path)
