"""Timing a feature as a command, and as a call in Python."""

import statistics
import tempfile
import warnings
from pathlib import Path

import regionlens as rl
from benchmarks.features.catalogue import Feature
from benchmarks.features.studies import Study
from benchmarks.measure import python_cost, timed

_BRIEF = 5  # seconds, under which a command is timed three times


class Commands:
    """One installed version's command line, on one size of the studies."""

    def __init__(self, package: Path, studies: dict[str, Study], scratch: Path, limit: float) -> None:
        self.package, self.studies, self.limit = package, studies, limit
        self.folder = Path(tempfile.mkdtemp(dir=scratch))

    def seconds(self, feature: Feature) -> float:
        """Time the command. It takes infinite seconds if it is stopped at the limit."""
        first = self._run(feature, self._new_out())
        others = [self._run(feature, self._new_out()) for _ in range(2 if first < _BRIEF else 0)]
        return statistics.median([first, *others])

    def peers_seconds(self, feature: Feature) -> float:
        words = [Path(__file__).with_name("peers.py"), feature.peer, self.studies[feature.study or ""].folder]
        return min(python_cost(words, self.package, self.limit).seconds for _ in range(2))

    def result(self, study: str) -> Path:
        """Find a study's plain analysis, which is run on first use."""
        out = self.folder / study
        if not out.exists():
            self._run(Feature(study, study), out)
        return out

    def inputs(self, feature: Feature) -> tuple[list[Path], dict[str, object]]:
        """Give a feature's positional arguments and all its options."""
        paths = list(map(self.result, feature.results))
        if feature.study is None:
            return paths, feature.options
        study = self.studies[feature.study]
        return [*paths, study.folder], study.options | feature.options

    def _run(self, feature: Feature, out: Path) -> float:
        paths, options = self.inputs(feature)
        words = ["-m", "regionlens", feature.command, *paths, "--out", out]
        for name, value in options.items():
            values = value if isinstance(value, list) else [] if value is True else [value]
            words += [f"--{name.replace('_', '-')}", *values]
        return python_cost(words, self.package, self.limit).seconds

    def _new_out(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder), "out")


def seconds_in_python(feature: Feature, commands: Commands) -> float:
    """Time the call in this process, which like a notebook's has its libraries loaded and other threads running."""
    paths, options = commands.inputs(feature)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        if feature.command in ("figures", "report", "export"):
            return timed(lambda: getattr(rl.load(paths[0]), feature.command)(Path(folder, "out")))[0]
        return timed(lambda: getattr(rl, feature.command)(*paths, progress=False, **options))[0]
