"""What the files leave open is asked on the page, and answered with a click."""

import shutil

import nibabel as nib
import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.browser.actions import choose, fill, follow, new_analysis, open_folder, press, sees, tab
from tests.studies import write_maps


def test_questions_on_a_data_set_are_answered_in_turn(page, root):
    data = write_maps(root / "doubtful")
    for path in data.glob("?_sub-*.nii.gz"):
        image = nib.load(path)
        image.set_sform(None, 0)
        image.set_qform(None, 0)
        nib.Nifti1Image(image.get_fdata(), None, image.header).to_filename(path)
    shutil.copy(data / "a_sub-1.nii.gz", data / "a_sub-2.nii.gz")
    table = pd.read_csv(data / "samples.tsv", sep="\t")
    table.assign(age=np.where(table["subject"] == 5, -9999, table["age"])).to_csv(
        data / "samples.tsv", sep="\t", index=False
    )

    open_folder(page, data)
    sees(page, "Left and right are not recorded")
    page.get_by_role("button", name="Radiological: from right to left").dblclick()
    sees(page, "a_sub-2.nii.gz = a_sub-1.nii.gz")
    press(page, "Leave them out")
    sees(page, "23 samples")

    new_analysis(page)
    page.get_by_text("More options").click()
    choose(page, "Confounds", "age")
    press(page, "Run")
    sees(page, "There is a question about the column age")
    page.go_back()
    press(page, "It means not measured")
    sees(page, "Read codes as not measured: 2 in age")
    expect(page.get_by_text("Questions about other columns")).to_have_count(0)

    fill(page, "Leave out rows", "subject=1,2; motion>100")
    press(page, "Save")
    sees(page, "20 samples")
    new_analysis(page)
    page.get_by_text("More options").click()
    choose(page, "Confounds", "age")
    press(page, "Run")
    tab(page, "Write-up")
    sees(page, "--missing age=-9999 --drop subject=1,2 'motion>100'")
    sees(page, "18 maps")


def test_a_question_that_stops_a_run_is_answered_on_its_page(page, root):
    data = write_maps(root / "lone-site")
    table = pd.read_csv(data / "samples.tsv", sep="\t")
    table.assign(site=np.resize(["A", "A", "B", "B"], 24)).assign(
        site=lambda own: own["site"].where(own["subject"] != 12, "C")
    ).to_csv(data / "samples.tsv", sep="\t", index=False)
    open_folder(page, data)
    new_analysis(page)
    page.get_by_text("More options").click()
    choose(page, "Confounds", "site")
    press(page, "Run")
    sees(page, "site=c occurs in held-out samples")
    page.reload()
    press(page, "Leave those samples out")
    sees(page, "22 maps")
    follow(page, "Change settings")
    expect(page.locator("h1")).to_have_text("New analysis")
