import re

import pytest
from playwright.sync_api import expect

from regionlens.core.kinds.analysis import AnalysisRequest
from regionlens.core.settings import RunSettings
from regionlens.dashboard.config import ServerSettings
from regionlens.dashboard.jobs.process import run_job
from regionlens.dashboard.jobs.requests import submit_preview
from regionlens.dashboard.storage.workspace import Workspace
from tests.browser.actions import choose, download, fill, follow, press, section, sees, slices, tab
from tests.server import wait_for
from tests.studies import write_maps


@pytest.fixture
def workspace(server):
    """With one data set ready, and no runs."""
    workspace = Workspace(server.workspace)
    for job in workspace.runs():
        workspace.delete_run(job)
    if not workspace.datasets():
        data = workspace.add_dataset("maps", write_maps)
        data.answer(atlas="atlas.nii.gz")
        run_job(ServerSettings(workspace.root), workspace.key(submit_preview(data)))
        wait_for(data.finished_preview)  # the server may have taken the job first
    return workspace


def start(page, permutations):
    section(page, "New analysis")
    page.get_by_text("More options").click()
    fill(page, "Refit permutations", str(permutations))
    press(page, "Run")
    sees(page, "You can leave this page")


def test_runs_queue_and_survive_a_reload_a_second_run_and_a_cancel(workspace, page):
    start(page, 100_000)
    sees(page, "MKL: permutation")
    start(page, 0)
    sees(page, "Waiting for 1 other run")
    section(page, "Runs")
    page.reload()
    expect(page.locator(".badge")).to_have_text(["Queued", "Running"])
    page.get_by_role("button", name="Cancel").last.click()
    expect(page.locator(".badge")).to_have_text(["Done", "Cancelled"])

    name = page.locator(".name-input input").first
    name.fill("My best run")
    name.press("Enter")
    wait_for(lambda: workspace.runs()[0].record().name == "My best run")
    page.get_by_role("button", name="Delete").last.click()
    expect(page.locator(".badge")).to_have_text(["Done"])
    follow(page, "Open")
    tab(page, "Next steps")
    fill(page, "Permutations", "20")
    press(page, "Run permutations")
    expect(page.locator(".score-head").first).to_contain_text("p = 0.048")
    tab(page, "ROC")
    sees(page, "MKL: against chance")


def test_after_the_server_is_killed_a_run_reads_as_interrupted_and_runs_again(workspace, server, visit):
    page = visit()
    start(page, 0)
    slices(page)
    start(page, 100_000)
    sees(page, "MKL: permutation")
    page.close()
    server.kill()
    server.start()
    page = visit("/runs")
    expect(page.locator(".badge")).to_have_text(["Interrupted", "Done"])
    sees(page, "The server was stopped before this had finished.")
    press(page, "Run again")
    sees(page, "MKL: permutation")
    page.close()
    server.process.terminate()
    assert server.process.wait(20) == 0 and workspace.runs()[0].status().state == "interrupted"
    server.start()


def test_ten_runs_that_are_started_at_once_finish_with_no_page_open(workspace, visit):
    """Three come from users' pages. test_jobs.py has ten users who press Run in the same moment."""
    pages = [visit("/new") for _ in range(3)]
    for seed, page in enumerate(pages):
        page.get_by_text("MKL", exact=True).click()
        page.get_by_text("More options").click()
        fill(page, "Seed", str(seed))
    for page in pages:
        page.locator("#start-analysis").dispatch_event("click")
    for page in pages:
        page.wait_for_url("**/runs/*")
    addresses = [page.url for page in pages]
    data = workspace.datasets()[0]
    for seed in range(3, 10):
        request = AnalysisRequest(settings=data.settings(RunSettings, methods=["svm"], seed=seed))
        addresses.append(workspace.add_run("queued", request, data.id).id)
    for page in pages:
        page.close()
    assert workspace.active_jobs()
    wait_for(lambda: [job.status().state for job in workspace.runs()] == ["done"] * 10, 180)
    own = [workspace.run(address.rpartition("/")[2]).result().summary.settings.seed for address in addresses]
    assert own == list(range(10))


def test_the_poster_study_and_its_threshold(workspace, page):
    section(page, "Simulate")
    press(page, "Run the poster's study")
    sees(page, "All data in this study are simulated")
    tab(page, "Numbers")
    expect(page.locator("tr", has_text="GLM: betas")).to_contain_text(re.compile(r"0\.9\d \(.*0\.8\d \("))
    tab(page, "Threshold")
    counts = page.locator("#threshold-counts")
    page.get_by_role("slider").press("End")
    expect(counts).to_contain_text("hits 0 of 1,400 (0.0%), false alarms 0 of 18,200")
    page.get_by_role("slider").press("Home")
    expect(counts).to_contain_text("hits 1,400 of 1,400")
    assert b"Coding voxels" in download(page, lambda: follow(page, "Report")).read_bytes()

    section(page, "Simulate")
    page.get_by_text("Your own settings").click()
    choose(page, "Sweep", "signal")
    fill(page, "Sweep values", "0.5, 1")
    page.get_by_label("Repeats").first.fill("2")
    press(page, "Run with these settings")
    sees(page, "AUC against signal")


def test_the_bench_plants_a_signal_in_the_users_data(workspace, page):
    section(page, "Simulate")
    choose(page, "Plant it in", "maps")
    choose(page, "Regions", "Gamma_R")
    fill(page, "Strengths", "0.1 2")
    fill(page, "Repeats", "2")
    press(page, "Run the bench")
    sees(page, "real effect was removed")
    sees(page, "Signal: Right Gamma")
    expect(page.locator(".where").first).to_contain_text("Gamma_R")
    tab(page, "Numbers")
    expect(page.locator("tr", has_text="Few regions").locator("strong")).to_have_count(6)
    assert b"How strong an effect" in download(page, lambda: follow(page, "Report")).read_bytes()
