"""What a user waits for in the browser: the example, the poster's study, opening a result, and moving the slices.

python -m benchmarks.browser
"""

import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from tests.server import TOKEN, Server


def seconds_until(page: Page, action: Callable[[], object], selector: str) -> float:
    """Time an action, until an element matches the selector."""
    started = time.perf_counter()
    action()
    page.wait_for_function("selector => document.querySelector(selector)", arg=selector)
    return time.perf_counter() - started


def measure(page: Page, url: str) -> None:
    """Go through the pages, and print each waiting time."""
    result_selector = "body:has(.ag-row):has(.rank-row) .viewer[data-draw-ms]"
    page.goto(f"{url}/?token={TOKEN}")
    example = page.get_by_role("button", name="Run the example")
    example.wait_for()
    print(f"The example, click to result: {seconds_until(page, example.click, result_selector):.1f} s")

    def wait_until_settled() -> None:
        page.wait_for_selector("body:has(.main-svg) .viewer[data-settled]")
        page.wait_for_timeout(3000)

    def open_from_runs() -> Callable[[], None]:
        """Go to the list of runs, and return the click that opens the result."""
        page.locator("nav").get_by_role("link", name="Runs").click()
        page.get_by_role("link", name="Open").wait_for()
        return page.get_by_role("link", name="Open").click

    for milestone, selector in (
        ("first screen", ".lead .viewer[data-draw-ms]"),
        ("lists, table and slices", result_selector),
    ):
        opening, reloading = [], []
        for _ in range(5):
            wait_until_settled()
            reloading.append(seconds_until(page, page.reload, selector))
            wait_until_settled()
            opening.append(seconds_until(page, open_from_runs(), selector))
        opened, reloaded = statistics.median(opening), statistics.median(reloading)
        print(f"Opening a result, to its {milestone}: {opened:.2f} s; with a full reload {reloaded:.2f} s")

    wait_until_settled()
    times = []
    for key in ["PageUp", "ArrowUp", "ArrowLeft"] * 10:
        page.locator(".slices").first.press(key)
        times.append(float(page.locator(".viewer").first.get_attribute("data-draw-ms")))
    print(f"Redrawing the slices: median {statistics.median(times):.0f} ms, longest {max(times):.0f} ms")

    page.goto(f"{url}/simulate")
    poster = page.get_by_role("button", name="Run the poster's study")
    poster.wait_for()
    seconds = seconds_until(page, poster.click, "#threshold-counts:not(:empty)")
    print(f"The poster's study, click to result: {seconds:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        server = Server(Path(folder, "workspace"))
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            measure(browser.new_page(viewport={"width": 1280, "height": 800}), server.url)
        finally:
            server.kill()
