"""A study, from its folder to the group and back to one subject."""

import re
import shutil
import zipfile

from playwright.sync_api import expect

import regionlens as rl
from tests.browser.actions import choose, download, follow, new_analysis, open_folder, press, sees, tab
from tests.studies import write_group


def test_fingers_with_a_subject_who_fails_and_is_mended(page, root, real_data):
    study = shutil.copytree(real_data / "fingers", root / "fingers", copy_function=shutil.copyfile)
    table = study / "sub-05" / "samples.tsv"
    whole = table.read_text()
    table.write_text(whole.rpartition("thumb")[0])
    open_folder(page, study)
    press(page, "Analyse each subject, and the group")
    sees(page, "This page shows sub-01, the first of 6 subjects")
    sees(page, "sub-05 cannot be analysed yet")
    new_analysis(page)
    choose(page, "Atlas", "Yours: atlas.nii.gz")
    page.get_by_role("button", name="Run", exact=True).dblclick()
    sees(page, "1 of 7 subjects failed, so there is no group result yet. sub-05:")
    table.write_text(whole)
    press(page, "Run again")
    sees(page, "In 7 subjects, SVM and MKL tell 5 classes apart")
    sees(page, "M1 does so in most people")

    page.locator(".by-evidence .supported").click()
    expect(page.locator(".region-details")).to_contain_text("100%, at least 67% (7 of 7 subjects)")
    page.keyboard.press("Escape")
    tab(page, "Subjects")
    page.locator(".scatterlayer .point").nth(1).click(force=True)
    expect(page.locator("h1")).to_have_text(re.compile("› sub-02$"))
    page.reload()
    tab(page, "Models")
    sees(page, "20 right")
    page.go_back()
    page.go_back()
    sees(page, "Who has the information?")
    assert (
        len(
            [
                name
                for name in zipfile.ZipFile(download(page, lambda: follow(page, "Download all"))).namelist()
                if name.endswith("summary.json")
            ]
        )
        == 8
    )


def test_a_group_from_the_command_line_opens_with_its_subjects_and_report(page, visit, root, tmp_path):

    study = write_group(root / "study", [1, 1, 1], mni=True)
    rl.run(study, subject="all", atlas=study / "atlas.nii.gz", searchlight=4, jobs=1, out=root / "out")
    open_folder(page, root / "out")
    tab(page, "Searchlight")
    sees(page, "spheres of 4 mm are supported over the subjects")
    expect(page.locator(".viewer[data-draw-ms]")).to_have_count(3)
    report = visit(download(page, lambda: follow(page, "Report")).rename(tmp_path / "report.html").as_uri())
    sees(report, "give its mode and its 95% lower bound")
    tab(page, "Subjects")
    page.get_by_text("Each subject's result").click()
    follow(page, "sub-03")
    expect(page.locator(".evidence .viewer[data-draw-ms]")).to_be_visible()
    sees(page, "16 maps")
