"""The questions that follow a first result, answered in the browser alone."""

import re

from playwright.sync_api import expect

import regionlens as rl
from regionlens.dashboard.storage.workspace import Workspace
from tests.browser.actions import choose, follow, new_analysis, open_folder, press, section, sees, tab
from tests.studies import write_group, write_maps


def test_two_contrasts_are_tested_from_a_finished_result(page, root):
    for name, classes, effect in (("heat", ("hot", "cold"), 1), ("touch", ("stroke", "tap"), 3)):
        open_folder(page, write_maps(root / name, classes, effect=effect, seed=effect))
        new_analysis(page)
        choose(page, "Atlas", "Yours: atlas.nii.gz")
        press(page, "Run")
        sees(page, "carries information: the left Alpha")
    tab(page, "Next steps")
    press(page, "Refit without each region")
    sees(page, "SVM needs the left Alpha")
    page.locator("#lesion-plot .point").first.click(force=True)
    expect(page.locator(".region-details")).to_contain_text(re.compile("SVM loses .*: needed"))

    tab(page, "Next steps")
    page.locator("main").get_by_role("link", name="heat: ").click()
    choose(page, "Which of [2] stands for stroke?", "hot")
    page.get_by_role("button", name="Test them").dblclick()
    expect(page.locator(".headline")).to_contain_text("stroke − tap and hot − cold share a pattern: the left Alpha")
    expect(page.locator(".headline")).to_contain_text("They differ in 1 of 6 regions")
    expect(page.locator(".viewer[data-draw-ms]").first).to_be_visible()
    section(page, "Runs")
    expect(page.get_by_text("1 differ · 1 shared")).to_have_count(1)


def test_a_groups_distances_follow_the_region_and_it_is_compared_with_a_subject(page, root, server):
    study = write_group(root / "study", [1, 1, 1], classes=("a", "b", "c"))
    rl.run(study, subject="all", atlas=study / "atlas.nii.gz", methods="svm", out=root / "group", progress=False)
    job = Workspace(server.workspace).import_result(root / "group", "Three")
    page.goto(f"{server.url}/runs/{job.id}")
    tab(page, "Classes")
    sees(page, "In the left Alpha, 3 of 3 pairs of classes lie apart")
    sees(page, "summed over 3 subjects")
    page.locator(".rank-row[data-region='Gamma_R']").click()
    sees(page, "Right Gamma: distances between classes")
    page.reload()
    sees(page, "Right Gamma: distances between classes")

    follow(page, "Compare")
    choose(page, "Rankings", "SVM weights · sub-02 of Three")
    sees(page, "[2] SVM weights")
    sees(page, "A group is tested only against another group")
    sees(page, "[1] SVM, mean over subjects")
