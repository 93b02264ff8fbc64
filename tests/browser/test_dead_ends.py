"""Wherever the page gives advice, it also gives the way to follow it."""

import shutil

import nibabel as nib
import numpy as np
from playwright.sync_api import expect

from regionlens.dashboard.storage.uploads import CHUNK_BYTES
from regionlens.dashboard.storage.workspace import Workspace
from tests.browser.actions import (
    choose,
    download,
    field,
    fill,
    follow,
    new_analysis,
    open_folder,
    press,
    sees,
    tab,
    upload,
)
from tests.core.data.test_repeats import cohort
from tests.studies import write_maps, write_mni_maps


def test_choices_outlast_a_reload_and_what_needs_an_atlas_is_refused_before_the_queue(page, root, server):
    open_folder(page, write_maps(root / "choices", classes=["a", "b", "c"]))
    new_analysis(page)
    page.get_by_text("More options").click()
    fill(page, "Refit permutations", "12")
    fill(page, "Leave out rows", "subject=1,2; motion>100")
    page.get_by_text("Score each region alone", exact=True).click()
    choose(page, "Cross-validation", "3 folds")
    page.wait_for_url("**cv**")
    page.reload()
    expect(field(page, "Cross-validation")).to_contain_text("3 folds")
    expect(page.get_by_label("Refit permutations")).to_have_value("12")
    press(page, "Run")
    expect(page.locator("#toast")).to_contain_text("“Score each region alone” needs an atlas")
    assert not Workspace(server.workspace).runs()

    choose(page, "Atlas", "Yours: atlas.nii.gz")
    page.wait_for_url("**methods**")
    page.reload()
    press(page, "Run")
    tab(page, "Write-up")
    sees(page, "--drop subject=1,2 'motion>100'")
    sees(page, "--methods svm mkl --cv 3 --own-scores --permutations 12")


def test_classes_are_named_on_a_finished_run(page, root):
    open_folder(page, write_maps(root / "codes", classes=["1", "2"]))
    new_analysis(page)
    press(page, "Run")
    tab(page, "Write-up")
    for code, name in (("1", "<b>autism</b>"), ("2", "<b>autism</b>"), ("condition", "diagnosis")):
        fill(page, code, name)
    press(page, "Use these names")
    expect(page.locator("#toast")).to_contain_text("gives two classes one name")
    fill(page, "2", "control")
    page.keyboard.press("Enter")
    sees(page, "To predict diagnosis (<b>autism</b>, the positive class, against control)")
    assert "control" not in download(page, lambda: follow(page, "predictions.tsv")).read_text()
    assert "against control" in download(page, lambda: follow(page, "Report")).read_text()
    tab(page, "Finding")
    expect(page.locator(".headline")).to_contain_text("<b>autism</b> from control")
    tab(page, "Next steps")
    fill(page, "Permutations", "2")
    press(page, "Run permutations")
    expect(page.locator(".score-head").first).to_contain_text("p = ")
    expect(page.locator(".subtitle")).to_contain_text("<b>autism</b> vs control")


def test_a_table_that_names_a_removed_file_is_mended_on_the_page(page, tmp_path):
    upload(page, write_maps(tmp_path / "removed"))
    sees(page, "24 samples")
    page.locator("#files .ag-row", has_text="a_sub-1.nii.gz").get_by_role("checkbox").check()
    press(page, "Remove ticked files")
    sees(page, "names 'a_sub-1.nii.gz', which is not an image in the folder")
    press(page, "Leave out 1 row")
    sees(page, "23 samples")


def test_the_space_of_new_data_is_asked_before_the_queue_and_kept(page, root, server):
    known = write_mni_maps(root / "known")
    unknown = shutil.copytree(known, root / "unknown")
    for seed, path in enumerate(unknown.glob("*.nii.gz")):
        image = nib.load(path)
        values = image.get_fdata() * np.random.default_rng(seed).normal(0, 1, image.shape)
        nib.Nifti1Image(values.astype(np.float32), image.affine).to_filename(path)
    open_folder(page, unknown)
    sees(page, "Are these scans in MNI space?")
    data_page = page.url
    open_folder(page, known)
    new_analysis(page)
    press(page, "Run")
    tab(page, "Next steps")
    follow(page, "Apply to other data")
    choose(page, "Data set", "unknown")
    press(page, "Yes, they are in MNI space")
    press(page, "Apply")
    sees(page, "testing on another")
    page.goto(data_page)
    sees(page, "as you said")


def test_an_upload_that_is_cut_inside_a_large_file_goes_on_from_there(page, server, tmp_path):
    folder = write_maps(tmp_path / "large")
    content = np.random.default_rng(0).bytes(2 * CHUNK_BYTES + 12_345)
    (folder / "scanner.log").write_bytes(content)
    held, offsets = [], []
    page.route(f"**/upload/*/*/{CHUNK_BYTES}", lambda route: held.append(route) if not held else route.continue_())
    with page.expect_request(f"**/upload/*/*/{CHUNK_BYTES}"):
        upload(page, folder)
    page.reload()
    sees(page, "The upload of “large” did not finish")
    page.on("request", lambda sent: sent.method == "PUT" and offsets.append(int(sent.url.rpartition("/")[2])))
    upload(page, folder)
    expect(page.locator(".title-input input")).to_have_value("large")
    assert offsets == [CHUNK_BYTES, 2 * CHUNK_BYTES]
    (stored,) = server.workspace.glob("datasets/*/files/scanner.log")
    assert stored.read_bytes() == content


def test_lookalikes_are_vouched_for_on_the_data_sets_page(page, root):
    (root / "alike").mkdir()
    cohort(root / "alike", sorted([*range(30), 7]))
    open_folder(page, root / "alike")
    sees(page, "30 groups")
    page.get_by_role("button", name="Count them as different people").dblclick()
    sees(page, "31 groups")
    expect(page.get_by_role("button", name="Count them as different people")).to_have_count(0)
