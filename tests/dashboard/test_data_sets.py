"""A data set is files that can be changed. What is derived from them follows, and nothing else is lost."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from regionlens.core.data.layouts.folder import Folder
from regionlens.core.settings import RunSettings
from regionlens.dashboard.components.data_form import image_names
from regionlens.dashboard.components.space import space_of
from regionlens.dashboard.jobs.process import run_job
from regionlens.dashboard.jobs.requests import submit_preview
from regionlens.dashboard.pages import dataset, new_analysis
from regionlens.dashboard.storage.built_table import built_table, save_edits
from regionlens.dashboard.storage.file_changes import Incoming, remove_files
from regionlens.dashboard.storage.reading import needs_reading, undo_reading
from tests.dashboard.pages import text_of
from tests.dashboard.test_uploads import contents, send, start, zipped
from tests.refusals import refused
from tests.studies import write_bids, write_group, write_maps


@pytest.fixture
def read(settings, workspace):
    def read(data):
        run_job(settings, workspace.key(submit_preview(data)))
        assert data.preview.status().state == "done", data.preview.status().message
        return data.preview_result().summary

    return read


def corrected(data):
    return (data.files / "samples.tsv").read_bytes().replace(b"hot", b"heat")


@pytest.mark.slow
@pytest.mark.parametrize(
    "wrap",
    [
        lambda table: {"samples.tsv": table},
        lambda table: {"SAMPLES.tsv": table},
        lambda table: {"study/samples.tsv": table},
        lambda table: {"fix.zip": zipped({"samples.tsv": table})},
        lambda table: {"fix.zip": zipped({"study/samples.tsv": table, "__MACOSX/study/._samples.tsv": b"x"})},
        lambda table: {"samples (corrected).tsv": table},
    ],
    ids=["plain", "case", "folder", "zip", "zipped folder", "new name"],
)
@pytest.mark.parametrize("keep_old", [False, True])
def test_a_corrected_table_is_asked_about_and_then_used_or_not(client, workspace, data, read, wrap, keep_old):
    read(data)
    before = contents(data)
    assert "wait for you" in send(client, wrap(corrected(data)), dataset=data.id).json["message"]
    assert contents(data) == before and "samples" in text_of(dataset.layout(workspace, data)).partition("waiting")[2]
    (incoming,) = Incoming.waiting(data)
    incoming.add(workspace, keep_old)
    assert read(data).classes == ["cold", "hot" if keep_old else "heat"] and not Incoming.waiting(data)


def test_keeping_the_old_file_says_so(client, workspace, data):
    send(client, {"samples.tsv": corrected(data)}, dataset=data.id)
    assert "a run would still use the old ones" in text_of(new_analysis._waiting_notice(data))
    Incoming.waiting(data)[0].add(workspace, keep_old=True)
    assert data.record().last_change == "Kept the old version of 1 file: samples.tsv."


def test_what_was_said_of_the_space_goes_with_the_scans(settings, workspace, data, read, tmp_path):
    read(data)
    data.answer(space="mni")
    scans = [path.name for path in data.files.glob("?_sub-*.nii.gz")]
    shutil.copy(write_maps(tmp_path / "other", seed=1) / scans[0], data.files)
    read(data)
    assert data.answers()["space"] == "mni"
    remove_files(workspace, data, scans)
    run_job(settings, workspace.key(submit_preview(data)))
    for name in scans:
        shutil.copy(tmp_path / "other" / name, data.files)
    read(data)
    assert space_of(data, data.preview_result()) is None


def test_that_a_target_is_a_number_is_not_said_of_the_next(data):
    data.answer(target="age")
    data.answer(task="regression")
    data.answer(target="condition")
    assert "task" not in data.record().answers


def test_every_subject_is_checked_and_one_who_is_removed_is_gone(workspace, read):
    data = workspace.add_dataset("study", lambda folder: write_group(folder, [1] * 4))
    data.answer(subject="all")
    summary = read(data)
    assert {summary.roles[f"sub-0{n}/betas.nii.gz"] for n in range(1, 5)} == {"Scans"}
    assert image_names(Folder.scan(data.files), data.preview_result()) == ["atlas.nii.gz"]
    (data.files / "sub-03" / "samples.tsv").write_text("condition\trun\nhot\t1\n")
    remove_files(workspace, data, ["sub-01/betas.nii.gz", "sub-01/samples.tsv"])
    summary = read(data)
    assert summary.subjects == ("sub-02", "sub-03", "sub-04")
    assert [note.text[:33] for note in summary.notes if note.level == "warning"] == [
        "sub-03 cannot be analysed yet. sa"
    ]


def test_a_rows_correction_outlasts_its_scan(workspace, untabled, read, tmp_path):
    data, name = untabled, "hot_sub-1.nii.gz"
    data.answer(table=save_edits(data, Folder.scan(data.files), {name: {"subject": "9"}}))
    shutil.copy(data.files / name, tmp_path / name)
    remove_files(workspace, data, [name])
    read(data)
    shutil.copy(tmp_path / name, data.files)
    assert built_table(data, Folder.scan(data.files)).set_index("file").loc[name, "subject"] == "9"


def test_the_whole_folder_dropped_again_changes_only_what_differs(client, workspace, data):
    files = {f"copy/{name}": body for name, body in contents(data).items()}
    assert "Nothing changed" in send(client, files, dataset=data.id).json["message"]
    send(client, files | {"copy/samples.tsv": corrected(data), "copy/new.nii": b"x"}, dataset=data.id)
    Incoming.waiting(data)[0].add(workspace)
    assert data.record().last_change == "Replaced 1 file: samples.tsv. Added 1 file: new.nii."


def test_one_subjects_file_never_replaces_anothers(client, workspace):
    stored, new = {"sub-1/con.nii": b"1", "mask.nii": b"m"}, {"sub-2/con.nii": b"2", "sub-2/mask.nii": b"own"}
    send(client, stored)
    (data,) = workspace.datasets()
    assert send(client, new, dataset=data.id).json["message"] == "Added 2 files: sub-2/con.nii, sub-2/mask.nii."
    assert contents(data) == stored | new


def test_corrected_bids_events_go_to_their_folder_and_a_wrong_file_can_be_removed(client, workspace, read):
    data = workspace.add_dataset("bids", lambda folder: write_bids(folder, subjects=["01"]))
    data.answer(mask="mask.nii.gz")
    events = "sub-01/func/sub-01_task-see_run-1_events.tsv"
    roles = read(data).roles
    assert (roles[events], roles["mask.nii.gz"], roles[events[:-10] + "bold.nii.gz"]) == ("Events", "Mask", "Scans")
    shorter = b"".join((data.files / events).read_bytes().splitlines(keepends=True)[:-1])
    send(client, {events.rpartition("/")[2]: shorter, "stray.csv": b"a,b\n1,2\n"}, dataset=data.id)
    Incoming.waiting(data)[0].add(workspace)
    assert read(data).n_samples == 60 and "Added, but not used: stray.csv" in text_of(dataset.layout(workspace, data))
    remove_files(workspace, data, ["stray.csv", "mask.nii.gz", "../dataset.json"])
    assert data.record().last_change == "Removed 2 files: stray.csv, mask.nii.gz." and "mask" not in data.answers()


def test_an_upload_is_kept_if_a_run_is_queued_meanwhile(client, workspace, data, submit):
    upload = start(client, {"new.nii": b"x"}, dataset=data.id).json["id"]
    job = submit()
    client.put(f"/upload/{upload}/0/0", data=b"x")
    client.post(f"/upload/{upload}/finish")
    with refused("in use by a run"):
        Incoming.waiting(data)[0].add(workspace)
    job.cancel()
    Incoming.waiting(data)[0].add(workspace)
    assert contents(data)["new.nii"] == b"x"


def accepted(data, read):
    """As if the scans had been aligned, which takes long."""
    data.answer(space="native")
    read(data)
    shutil.copytree(data.preview.folder, data.alignment.folder)
    data.update_record(aligned_on=data.preview_result().summary.scan_digests)
    data.answer(alignment=data.store_made_file("alignment.txt", "1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n"))


@pytest.mark.parametrize("in_place", [False, True])
def test_an_alignment_lasts_as_long_as_its_scans(workspace, read, tmp_path, in_place):
    source = write_maps(tmp_path / "allowed" / "maps") if in_place else None
    data = workspace.add_dataset("maps", None if in_place else write_maps, source)
    accepted(data, read)
    (data.files / "samples.tsv").write_bytes(
        corrected(data).replace(b"b_sub-3.nii.gz\t3\tcold", b"b_sub-3.nii.gz\t3\t")
    )
    assert needs_reading(data) and read(data).n_samples == 23 and not needs_reading(data)
    assert space_of(data, data.preview_result()) == "aligned" and data.settings(RunSettings).alignment

    for path in write_maps(tmp_path / "other", seed=1).glob("*_sub-*"):
        shutil.copy(path, data.files)
    assert needs_reading(data) and read(data)
    assert data.settings(RunSettings).alignment is None and data.proposed_alignment() is None
    assert "made on other scans" in text_of(dataset.layout(workspace, data))


def test_new_scans_are_not_taken_to_be_in_the_space_of_the_old(client, workspace, data, read, tmp_path):
    data.answer(space="mni")
    read(data)
    others = write_maps(tmp_path / "other", seed=1).glob("*_sub-*")
    send(client, {path.name: path.read_bytes() for path in others}, dataset=data.id)
    Incoming.waiting(data)[0].add(workspace)
    read(data)
    assert "space" not in data.answers()


@pytest.fixture
def untabled(workspace):
    return workspace.add_dataset("untabled", lambda folder: write_maps(folder, subjects=6, table=False))


def test_a_built_table_follows_the_scans_and_merges_edits(settings, workspace, untabled, read, tmp_path):
    data = untabled
    (data.files / "notes.txt").write_text("Scanned in May, by the night shift.\nSubject 3 moved a lot\n")
    (data.files / "hot_sub-1.nii.gz").write_bytes(b"unreadable")
    run_job(settings, workspace.key(submit_preview(data)))
    assert "The table" in text_of(dataset.layout(workspace, data))

    folder = Folder.scan(data.files)
    edits = {f"hot_sub-{n}.nii.gz": {"condition": "heat"} for n in range(2, 7)}
    save_edits(data, folder, edits)
    data.answer(table=save_edits(data, folder, {"hot_sub-1.nii.gz": {"condition": ""}}))  # from an older tab
    assert (read(data).classes, read(data).class_sizes) == (["cold", "heat"], [6, 5])

    for path in write_maps(tmp_path / "more", subjects=7, table=False, seed=1).glob("*_sub-7*"):
        shutil.copy(path, data.files)
    remove_files(workspace, data, ["cold_sub-2.nii.gz"])
    assert read(data).class_sizes == [6, 6]

    stored = built_table(data, Folder.scan(data.files))
    data.answer(table="atlas.tsv")
    pd.testing.assert_frame_equal(built_table(data, Folder.scan(data.files)), stored)


def test_changes_made_at_once_all_count(data):
    changes = [
        lambda: data.update_record(name="renamed"),
        lambda: data.answer(smooth=4),
        lambda: data.answer(tr=2),
    ] * 20
    for _ in range(5):
        data.update_record(name="maps", answers={})
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda change: change(), changes))
        assert (data.record().name, data.record().answers) == ("renamed", {"smooth": 4, "tr": 2})


def test_cancelling_a_reading_brings_back_the_data_set_as_it_was(data, read):
    read(data)
    data.answer(space="native")
    data.answer(target="age", task="regression")
    submit_preview(data).cancel()
    undo_reading(data)
    assert data.finished_preview().summary.classes == ["cold", "hot"]
    assert data.answers() == {"atlas": "atlas.nii.gz", "space": "native"}
