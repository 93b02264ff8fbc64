"""Timing a feature in the browser, from the click to its result on the screen or its download."""

import json
import sys
from collections.abc import Callable
from functools import partial
from urllib.parse import urlencode

from playwright.sync_api import Page

from benchmarks.features.catalogue import Feature
from benchmarks.features.studies import Study
from benchmarks.measure import timed
from regionlens.dashboard import links
from regionlens.dashboard.storage.workspace import Workspace
from tests.browser.actions import choose, download, follow, press
from tests.server import TOKEN, Server

_DOWNLOADS = {"figures": "Figures", "report": "Report", "export": "Export the model"}
_RESULT = ".lead"


class Dashboard:
    """A server, and a page on it. Studies are opened and read before anything is timed."""

    def __init__(self, server: Server, page: Page, studies: dict[str, Study]) -> None:
        self.url, self.page, self.studies = server.url, page, studies
        self.workspace = Workspace(server.workspace, [study.folder for study in studies.values()])
        self._runs: dict[str, str] = {}
        page.goto(f"{self.url}/?token={TOKEN}")

    def seconds(self, feature: Feature) -> float:
        runs = list(map(self._plain_run, feature.results))
        if feature.command in _DOWNLOADS:
            self._open(links.run_url(runs[0], "next-steps"))
            return timed(partial(download, self.page, partial(follow, self.page, _DOWNLOADS[feature.command])))[0]
        fill_in: Callable[[Feature, list[str]], str] = getattr(self, f"_fill_in_{feature.command}")
        button = fill_in(feature, runs)
        self.page.wait_for_timeout(1000)
        seconds = timed(partial(self._press_and_wait, button))[0]
        if feature.command == "run":
            self._check_options(feature)
        return seconds

    @property
    def _shown_run(self) -> str:
        return self.page.url.partition("/runs/")[2].partition("?")[0]

    def _check_options(self, feature: Feature) -> None:
        """Exit unless the form has passed on every option, since another run's time would say nothing."""
        used = self.workspace.run(self._shown_run).result().summary.settings.model_dump(mode="json")
        if lost := [name for name, value in feature.options.items() if used[name] != value]:
            sys.exit(f"{feature.title}: the form did not take {lost}.")

    def _fill_in_run(self, feature: Feature, _: list[str]) -> str:
        controls = {
            name: ["on"] if value is True else value if isinstance(value, list) else str(value)
            for name, value in feature.options.items()
        }
        choices = urlencode({"choices": json.dumps(controls)})
        self._open(f"{links.analysis_url(self._dataset(feature))}&{choices}")
        return "Run"

    def _fill_in_bench(self, feature: Feature, _: list[str]) -> str:
        name = self._dataset(feature)
        self._open("/simulate")
        choose(self.page, "Plant it in", name)
        return "Run the bench"

    def _fill_in_simulate(self, *_: object) -> str:
        self._open("/simulate")
        return "Run the poster's study"

    def _fill_in_apply(self, feature: Feature, runs: list[str]) -> str:
        self._open(links.apply_url(runs[0], self._dataset(feature)))
        choose(self.page, "Stands for heat", "rejection")
        choose(self.page, "Stands for warmth", "friend")
        return "Apply"

    def _fill_in_compare(self, _: Feature, runs: list[str]) -> str:
        self._open(links.compare_url(runs))
        choose(self.page, "Which of [2] stands for heat?", "rejection")
        return "Test them"

    def _press_and_wait(self, button: str) -> None:
        press(self.page, button)
        self.page.wait_for_url("**/runs/*")
        self.page.wait_for_function("selector => document.querySelector(selector)", arg=_RESULT)

    def _plain_run(self, study: str) -> str:
        if study not in self._runs:
            self.seconds(Feature(study, study))
            self._runs[study] = self._shown_run
        return self._runs[study]

    def _dataset(self, feature: Feature) -> str:
        """Add the feature's study with its answers, wait until it has been read, and return its id."""
        name = feature.study or ""
        if not self.workspace.has_dataset(name):
            study = self.studies[name]
            data = self.workspace.add_dataset(name, source=study.folder, id=name)
            data.update_record(answers=study.answers | study.files)
            self._open(links.data_url(name))
            self.page.locator("main").get_by_role("link", name="New analysis").first.wait_for()
        return name

    def _open(self, address: str) -> None:
        self.page.goto(self.url + address)
        self.page.locator(".page-head").wait_for()
