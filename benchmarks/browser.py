"""What a user waits for in the browser: the example, the poster's study, opening a result, and moving the slices.

python -m benchmarks.browser
"""

import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Page, Playwright, sync_playwright

from benchmarks.record import print_header, print_row
from tests.server import TOKEN, Server


def new_page(playwright: Playwright) -> Page:
    chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    return playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 1280, "height": 800})


def seconds_until(page: Page, action: Callable[[], object], selector: str) -> float:
    """Time an action, until an element matches the selector."""
    started = time.perf_counter()
    action()
    page.wait_for_function("selector => document.querySelector(selector)", arg=selector)
    return time.perf_counter() - started


def measure_example(page: Page, url: str) -> None:
    """Go through the pages, and print each waiting time."""
    result_selector = ".lead .viewer[data-draw-ms]"
    maps_selector = "body:has(.ag-row) #brain .viewer[data-draw-ms]"
    page.goto(f"{url}/?token={TOKEN}")
    example = page.get_by_role("button", name="Run the example")
    example.wait_for()
    print_header("In the browser", "Time")
    print_row("The example, from click to result", f"{seconds_until(page, example.click, result_selector):.1f} s")

    def wait_until_settled() -> None:
        page.wait_for_selector(".viewer[data-settled]")
        page.wait_for_timeout(3000)

    def open_from_runs() -> Callable[[], None]:
        """Go to the list of runs, and return the click that opens the result."""
        page.locator("nav").get_by_role("link", name="Runs").click()
        page.get_by_role("link", name="Open").wait_for()
        return page.get_by_role("link", name="Open").click

    opening, reloading, maps = [], [], []
    for _ in range(5):
        wait_until_settled()
        reloading.append(seconds_until(page, page.reload, result_selector))
        wait_until_settled()
        maps.append(seconds_until(page, page.get_by_role("button", name="Maps").click, maps_selector))
        wait_until_settled()
        opening.append(seconds_until(page, open_from_runs(), result_selector))
    opened, reloaded = statistics.median(opening), statistics.median(reloading)
    print_row("Opening a result, to its first screen", f"{opened:.2f} s; {reloaded:.2f} s with a full reload")
    print_row("Opening its tab Maps", f"{statistics.median(maps):.2f} s")


def measure_slices(page: Page) -> None:
    page.get_by_role("button", name="Slices").click()
    page.wait_for_timeout(3000)
    times = []
    for key in ["PageUp", "ArrowUp", "ArrowLeft"] * 10:
        page.locator(".slices").first.press(key)
        times.append(float(page.locator(".viewer").first.get_attribute("data-draw-ms")))
    print_row("Redrawing the slices", f"Median {statistics.median(times):.0f} ms, longest {max(times):.0f} ms")


def measure_poster(page: Page, url: str) -> None:
    page.goto(f"{url}/simulate")
    poster = page.get_by_role("button", name="Run the poster's study")
    poster.wait_for()
    seconds = seconds_until(page, poster.click, ".main-svg")
    print_row("The poster's study, from click to result", f"{seconds:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        server = Server(Path(folder, "workspace"))
        try:
            page = new_page(playwright)
            measure_example(page, server.url)
            measure_slices(page)
            measure_poster(page, server.url)
        finally:
            server.kill()
