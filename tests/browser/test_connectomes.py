"""Connectomes from a dropped folder to their connections, and the switch between regions and networks."""

import zipfile

from playwright.sync_api import expect

from tests.browser.actions import choose, download, drop, follow, new_analysis, press, sees, tab
from tests.connectomes import simulate, write_study


def test_series_from_a_dropped_folder_to_connections_and_networks(page, root):
    series, people = simulate(60, effect=1.2)
    people["mean_fd"] += 0.1 * (people["condition"] == "patient")
    drop(page, write_study(root / "rest", series, people, networks=True))
    sees(page, "66 connections between 12 regions")
    new_analysis(page)
    sees(page, "mean_fd is head motion")
    choose(page, "Connectivity", "Tangent embedding")
    press(page, "Run")
    expect(page.locator(".headline")).to_contain_text("of 12 regions carry information")

    page.locator(".by-evidence [data-region='Left Bb']").click()
    tab(page, "Connections")
    sees(page, "Connections of the left Bb")
    expect(page.locator("#strongest-connections tbody tr").first).to_contain_text("Left Bb")
    sees(page, "Pairs of networks")

    tab(page, "Finding")
    press(page, "Networks")
    expect(page.locator(".headline")).to_contain_text("of 3 networks")
    page.reload()
    expect(page.locator(".by-evidence [data-region]").first).to_have_attribute("data-region", "first")
    expect(page.locator(".evidence .viewer [data-draw-ms], .evidence .viewer[data-draw-ms]")).to_be_attached()
    page.go_back()
    expect(page.locator(".headline")).to_contain_text("of 12 regions")

    figures = zipfile.ZipFile(download(page, lambda: follow(page, "Figures"))).namelist()
    assert {"connections.pdf", "connection_matrix.pdf", "network_pairs.pdf"} <= {
        name.split("/")[-1] for name in figures
    }
    page.get_by_role("button", name="Run again free of mean_fd").dblclick()
    expect(page.locator(".subtitle")).to_contain_text("free of mean_fd")
    expect(page.get_by_role("button", name="Run again free of mean_fd")).to_have_count(0)
