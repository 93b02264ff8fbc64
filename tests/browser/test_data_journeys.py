import re
import shutil

import nibabel as nib
import numpy as np
from playwright.sync_api import expect

from regionlens.dashboard.cli.main import main
from tests.browser.actions import (
    choose,
    fill,
    follow,
    new_analysis,
    open_folder,
    press,
    section,
    sees,
    slices,
    tab,
    upload,
)
from tests.studies import write_bids, write_maps


def test_a_table_is_built_from_names_and_edited(page, tmp_path):
    upload(page, write_maps(tmp_path / "untabled", table=False))
    sees(page, "These images have no table yet")
    page.locator("#draft .ag-row[row-index='0'] [col-id=condition]").click()
    page.keyboard.press("Control+a")
    page.keyboard.press("Delete")
    press(page, "Save the table")
    sees(page, "cold vs hot · 23 samples")
    expect(page.locator("#unsaved")).to_be_hidden()
    page.locator(".ag-row[row-index='1'] [col-id=condition]").click()
    page.keyboard.press("Control+a")
    page.keyboard.press("Delete")
    fill(page, "Smoothing (mm)", "5")
    sees(page, "Your changes are not saved yet")
    press(page, "Save")
    sees(page, "cold vs hot · 22 samples")
    expect(page.locator("#unsaved")).to_be_hidden()
    new_analysis(page)
    sees(page, "Smoothing (mm): 5")


def test_a_failed_run_is_mended_from_its_own_settings(page, root):
    open_folder(page, write_maps(root / "mended", classes=["a", "b", "c"]))
    press(page, "No, they are in native space")
    sees(page, "These scans are in native space")
    new_analysis(page)
    sees(page, "choose your own atlas.nii.gz as the atlas")
    choose(page, "Atlas", "Yours: atlas.nii.gz")
    expect(page.get_by_text("voxel maps but no regions")).to_have_count(0)
    expect(page.get_by_role("checkbox", name="MKL", exact=True)).to_be_checked()
    page.get_by_text("More options").click()
    fill(page, "Seed", "7")
    choose(page, "Region names", "samples.tsv")
    press(page, "Run")
    follow(page, "Change settings")
    expect(page.get_by_label("Seed")).to_be_visible()  # what is carried over is not hidden
    choose(page, "Region names", "atlas.tsv")
    press(page, "Run")
    tab(page, "Write-up")
    sees(page, "--seed 7")

    tab(page, "Maps")
    page.locator(".ag-row", has_text="Right Beta").click()
    choose(page, "Readout", "SVM pattern")
    sees(page, "SVM pattern: fold by fold")
    expect(page.locator(".ag-row-selected")).to_contain_text("Right Beta")
    page.locator(".ag-row", has_text="Right Beta").click()
    page.keyboard.press("Tab")
    assert not page.evaluate("Boolean(document.activeElement.closest('.ag-cell'))")

    follow(page, "Compare")
    choose(page, "Class", "b")
    expect(page.locator("#comparison h2", has_text="MKL region weights, b")).to_have_count(2)
    sees(page, "The shares are for b, but ✓ and p are for all classes together.")
    expect(page.get_by_role("button", name="By voxel").first).to_be_enabled()


def test_bad_files_get_a_message_and_can_be_replaced(page, tmp_path):
    data = write_maps(tmp_path / "broken")
    image = data / "a_sub-3.nii.gz"
    whole = image.read_bytes()
    image.write_bytes(whole[:-200])
    upload(page, data)
    expect(page.locator("main .notice.error")).to_contain_text(re.compile("a_sub-3.nii.gz is .*truncated"))
    image.write_bytes(whole)
    with page.expect_file_chooser() as chooser:
        press(page, "Choose files")
    chooser.value.set_files(image)
    press(page, "Replace")
    sees(page, "24 samples")
    new_analysis(page)
    page.get_by_text("MKL", exact=True).click()
    press(page, "Run")
    expect(page.locator("#toast")).to_contain_text("mkl needs an atlas")


def test_regression_with_a_confound_is_applied_to_other_data(page, root):
    for name, seed in (("second", 1), ("first", 0)):
        open_folder(page, write_maps(root / name, classes=["scan"], subjects=30, seed=seed))
        expect(page.locator("main .notice.error")).to_contain_text("only one class")
        choose(page, "Target column", "age")
        choose(page, "Kind of target", "A number")
        page.get_by_text("Table, timing").click()
        choose(page, "Atlas", "Yours: atlas.nii.gz")
        press(page, "Save and read again")
        sees(page, "Other columns and the target")
    new_analysis(page)
    page.get_by_text("Elastic-net MKL", exact=True).click()
    page.get_by_text("More options").click()
    choose(page, "Confounds", "motion")
    choose(page, "Cross-validation", "3 folds")
    press(page, "Run")
    tab(page, "Models")
    expect(page.locator(".rank-row.supported")).to_contain_text(["Beta_R"] * 3)
    tab(page, "Predictions")
    sees(page, "MKL: predicted against true")
    sees(page, "Path of the region weights")
    sees(page, "Elastic-net MKL: tuning")
    tab(page, "Next steps")
    follow(page, "Apply to other data")
    choose(page, "Data set", "second")
    press(page, "Apply")
    sees(page, "testing on another")
    expect(page.locator(".score-head strong")).to_have_text([re.compile(r"0\.9\d|1\.00")] * 3)


def test_bids_subjects_are_analysed_as_a_group_or_alone_and_compared(page, root):
    data = write_bids(root / "bids")
    for subject in ("01", "02"):
        shutil.copy(data / "mask.nii.gz", data / f"sub-{subject}_mask.nii.gz")
    open_folder(page, data)
    sees(page, "Choose one with “Subject”")
    choose(page, "Subject", "01")
    choose(page, "Mask", "sub-01_mask.nii.gz")
    press(page, "Save and read again")
    sees(page, "The design")
    press(page, "No, they are in native space")
    press(page, "Align")
    expect(page.locator("main .notice.error")).to_contain_text("cannot be aligned")
    new_analysis(page)
    choose(page, "Subjects", "02")
    page.get_by_text("3-layer network").click()
    page.get_by_text("More options").click()
    page.get_by_text("Run with and without ANOVA").click()
    press(page, "Run")
    sees(page, "In 2 subjects")
    for subject in ("sub-01", "sub-02"):
        follow(page, "Change settings")
        choose(page, "Subjects", *(["sub-02"] if subject == "sub-01" else ["sub-02", "sub-01"]))
        press(page, "Run")
        tab(page, "Write-up")
        sees(page, f"--subject {subject.removeprefix('sub-') if subject == 'sub-01' else subject}")
    section(page, "Runs")
    for row in page.locator("tr", has=page.locator("input[value^='bids, sub-']")).all():
        row.get_by_role("checkbox").check()
    press(page, "Combine as a group")
    sees(page, "In 2 subjects")
    page.go_back()
    press(page, "Compare ticked runs")
    sees(page, "[2] 3-layer network with ANOVA")
    sees(page, "[1] SVM − [1] SVM with ANOVA")
    expect(page.get_by_text("[1] SVM − [2]")).to_have_count(0)


def test_an_alignment_is_shown_and_used_only_once_accepted(page, root, mricron):
    brain = nib.load(mricron / "ch2bet.nii.gz").slicer[::4, ::4, ::4]
    data = write_maps(root / "native", subjects=4)
    (data / "atlas.nii.gz").unlink()
    affine = nib.affines.from_matvec(brain.affine[:3, :3], brain.affine[:3, 3] + [15, -20, 10])
    for seed, path in enumerate(data.glob("*_sub-*")):
        volume = brain.get_fdata() * np.random.default_rng(seed).normal(1, 0.03, brain.shape)
        nib.Nifti1Image(volume.astype(np.float32), affine).to_filename(path)
    open_folder(page, data)
    press(page, "No, they are in native space")
    press(page, "Align")
    sees(page, "Does the atlas fit the brain?")
    new_analysis(page)
    sees(page, "voxel maps but no regions")
    page.go_back()
    press(page, "Accept the alignment")
    sees(page, "You accepted this alignment")
    new_analysis(page)
    press(page, "Run")
    tab(page, "Alignment")
    sees(page, "The atlas over the mean scan")
    slices(page)
    fill(page, "Search all regions", "Thalamus_L")
    page.locator(".ag-row", has_text="Left thalamus").click()
    expect(page.locator("#brain .where")).to_contain_text("Thalamus_L")
    place = [int(mm) for mm in re.findall(r"-?\d+", page.locator("#brain .where").inner_text())[:3]]
    assert np.linalg.norm(np.array(place) - [-11 + 15, -18 - 20, 8 + 10]) < 7


def test_a_command_line_result_opens_and_its_names_stay_text(page, tmp_path):
    names = ["<img src=x onerror=alert(1)>", "<b>bold</b>", "%{x}", "=1+1", "a'b", 'c"d']
    data = write_maps(tmp_path / "data", classes=["<i>one</i>", "two", "3"], names=names)
    options = [
        "--atlas",
        str(data / "atlas.nii.gz"),
        "--methods",
        "mkl",
        "backprop2",
        "--permutations",
        "20",
        "--cv",
        "3",
    ]
    assert main(["run", str(data), *options, "--jobs", "1", "--out", str(tmp_path / "made")]) == 0
    upload(page, tmp_path / "made")
    slices(page)
    expect(page.locator(".where").first).to_contain_text(names[0])
    expect(page.locator(".ag-row[row-index='0']")).to_contain_text(names[0])
    expect(page.locator("#folds .ytick text").first).to_contain_text(names[0])
    sees(page, "Pale bands hold 90% of 20 permutations")
    choose(page, "Readout", "2-layer network path strength")
    choose(page, "Class", "<i>one</i>")
    press(page, "By voxel")
    expect(page.locator("#brain .slices svg")).to_contain_text("for (+) <i>one</i>")
    sees(page, "overlap between classes")
    tab(page, "ROC")
    sees(page, "training curves")


def test_a_folder_outside_the_roots_is_refused(page, tmp_path):
    open_folder(page, tmp_path)
    expect(page.locator("#toast")).to_contain_text("may not open")
    press(page, "Close")
    expect(page.locator("#toast")).to_be_hidden()
