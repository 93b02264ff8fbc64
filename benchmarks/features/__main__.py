"""Time the features on the real studies, or with --large on ten times the data.

python -m benchmarks.features [--large] [--limit SECONDS] [FEATURE ...]
"""

import argparse
import math
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.browser import new_page
from benchmarks.features.catalogue import FEATURES, Feature
from benchmarks.features.dashboard import Dashboard
from benchmarks.features.studies import Study, real_studies
from benchmarks.features.ways import Commands, seconds_in_python
from benchmarks.measure import RELEASE, installed
from benchmarks.record import FEATURE_COLUMNS, KEEP, print_header, print_row, seconds_text
from tests.server import Server


class Race:
    """This version's command line against 0.2.0's, on one size of the studies."""

    def __init__(self, studies: dict[str, Study], scratch: Path, limit: float) -> None:
        self.ours, self.limit = Commands(installed(), studies, scratch, limit), limit
        self.released = Commands(installed(RELEASE), studies, scratch, limit)

    def text(self, seconds: float) -> str:
        return f"Over {self.limit:.0f} s" if math.isinf(seconds) else seconds_text(seconds)

    def beside(self, ours: float, theirs: float) -> str:
        """Word another's time, with how many times ours it is."""
        is_known = math.isfinite(ours + theirs)
        return f"{self.text(theirs)} ({theirs / ours:.1f}×)" if is_known else self.text(theirs)

    def release_beside(self, feature: Feature, ours: float) -> str:
        return "" if feature.is_new else self.beside(ours, self.released.seconds(feature))


def on_real_studies(features: list[Feature], scratch: Path, limit: float) -> None:
    studies = real_studies()
    race = Race(studies, scratch, limit)
    server = Server(scratch / "workspace", "--root", studies["pain"].folder.parent)
    try:
        with sync_playwright() as playwright:
            page = new_page(playwright)
            page.set_default_timeout(1000 * limit)
            dashboard = Dashboard(server, page, studies)
            seconds_in_python(FEATURES["plain"], race.ours)  # untimed, while both load their libraries
            dashboard.seconds(FEATURES["anova"])
            for feature in features:
                ours = race.ours.seconds(feature)
                release = race.release_beside(feature, ours)
                peer = (
                    f"`{feature.peer}`: {race.beside(ours, race.ours.peers_seconds(feature))}" if feature.peer else ""
                )
                ways = ours, seconds_in_python(feature, race.ours), dashboard.seconds(feature)
                print_row(feature.title, *map(race.text, ways), release, peer, KEEP, KEEP)
    finally:
        server.kill()


def on_large_studies(features: list[Feature], scratch: Path, limit: float) -> None:
    studies: dict[str, Study] = {}
    race = Race(studies, scratch, limit)
    for feature in features:
        needed = {name: real_studies()[name].enlarged(scratch) for name in (feature.study, *feature.results) if name}
        if needed and None not in needed.values():
            studies.update(needed)
            ours = race.ours.seconds(feature)
            print_row(feature.title, *[KEEP] * 5, race.text(ours), race.release_beside(feature, ours))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", help=f"default: {' '.join(FEATURES)}")
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--limit", type=float, default=300, help="seconds after which a command is stopped")
    arguments = parser.parse_args()
    print_header(*FEATURE_COLUMNS)
    with tempfile.TemporaryDirectory() as folder:
        measure = on_large_studies if arguments.large else on_real_studies
        measure([FEATURES[name] for name in arguments.features or FEATURES], Path(folder), arguments.limit)
