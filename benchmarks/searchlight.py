"""The searchlight's family-wise error in smooth noise, and its speed against nilearn's.

python -m benchmarks.searchlight errors [--nulls N] [DESIGN ...]
python -m benchmarks.searchlight speed [--threads N]
"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from nilearn.decoding import SearchLight
from scipy.ndimage import gaussian_filter
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.naive_bayes import GaussianNB

from benchmarks.brains import experiment, write_files
from benchmarks.calibration import REGION_PERMUTATIONS, Rate, settled_rate
from benchmarks.measure import timed
from benchmarks.record import print_header, print_row
from regionlens.core.analysis.searchlight import Spheres, run_searchlight, sphere_test
from regionlens.core.base.workers import Workers, one_blas_thread
from regionlens.core.data.feature_groups import FeatureGroups
from regionlens.core.data.formats.grid import Grid
from regionlens.core.data.formats.images import as_nifti
from regionlens.core.data.spaces.volume import VolumeSpace
from regionlens.core.data.targets import Targets
from regionlens.core.evidence import LEVEL
from regionlens.core.fitting.features import Features
from regionlens.core.fitting.folds import make_folds
from regionlens.core.settings import ModelSettings
from regionlens.core.simulation.brain import add_autocorrelation

GRID = Grid((8, 8, 8), np.diag([3.0, 3, 3, 1]))
RADIUS, PEER_SPHERES = 6, 300
Rng = np.random.Generator
Study = tuple[np.ndarray, Targets]


def smooth_noise(rng: Rng, count: int) -> np.ndarray:
    """Draw (count, voxels) noise of 7 mm FWHM and SD 1."""
    noise = gaussian_filter(rng.standard_normal((count, *GRID.shape)), (0, 1, 1, 1), mode="wrap").reshape(count, -1)
    return noise / noise.std()


def within(groups: int, sds: tuple[float, ...], pattern: tuple[int, ...]) -> Callable[[Rng], Study]:
    """Make a design in which each group has maps of the classes `pattern`, whose noise has these SDs."""

    def simulate(rng: Rng) -> Study:
        y, group = np.tile(pattern, groups), np.arange(groups).repeat(len(pattern))
        X = smooth_noise(rng, len(y)) * np.array(sds)[y, None] + smooth_noise(rng, groups)[group]
        return X, Targets(y, tuple("abc"[: len(sds)]), group, np.arange(len(y)))

    return simulate


def between(sizes: tuple[int, ...], sds: tuple[float, ...]) -> Callable[[Rng], Study]:
    """Make a design with one map for each subject, in two classes of these sizes and noise SDs."""

    def simulate(rng: Rng) -> Study:
        y = np.repeat(range(len(sizes)), sizes)
        people = np.arange(len(y))
        return smooth_noise(rng, len(y)) * np.array(sds)[y, None], Targets(y, ("a", "b"), people, people)

    return simulate


def regression(rng: Rng) -> Study:
    """Simulate 40 subjects with a normal score."""
    people = np.arange(40)
    return smooth_noise(rng, 40), Targets(rng.standard_normal(40), (), people, people)


def blocks(runs: int) -> Callable[[Rng], Study]:
    """Make a design of runs with six blocks each, in random order."""

    def simulate(rng: Rng) -> Study:
        block = np.arange(6 * runs).repeat(4)
        y = rng.permuted(np.tile([0, 1], (runs, 3)), axis=1).ravel()[block]
        X = np.vstack([add_autocorrelation(smooth_noise(rng, 24)) for _ in range(runs)])
        return X, Targets(y, ("a", "b"), block // 6, block, timed=True)

    return simulate


def confounded(simulate: Callable[[Rng], Study]) -> Callable[[Rng], Study]:
    """Add to a design a confound that correlates 0.6 with the target."""

    def with_confound(rng: Rng) -> Study:
        X, targets = simulate(rng)
        confound = 0.6 * (targets.y - targets.y.mean()) / targets.y.std() + 0.8 * rng.standard_normal(len(X))
        return X + confound[:, None] * smooth_noise(rng, 1), replace(targets, confounds={"confound": confound})

    return with_confound


DESIGNS = {
    "paired": within(20, (1, 1), (0, 1)),
    "blocks_12": blocks(12),
    "blocks_4": blocks(4),
    "rare_maps": within(12, (1.5, 1), (0, 1, 1, 1)),
    "three_maps": within(7, (2, 1, 1), (0, 1, 2)),
    "rare_maps_4": within(4, (2, 1), (0, 0, 1, 1, 1, 1, 1, 1)),
    "confound_paired": confounded(within(20, (1, 1), (0, 1))),
    "small": between((10, 10), (1, 1)),
    "noisy_few": between((15, 45), (1.5, 1)),
    "confound": confounded(between((20, 20), (1, 1))),
    "regression": regression,
}
TITLES = {
    "paired": "Paired maps, 20 subjects",
    "blocks_12": "Blocks in 12 runs",
    "blocks_4": "Blocks in 4 runs",
    "rare_maps": "1 map against 3 in each of 12 subjects, SDs 1.5 and 1",
    "three_maps": "Three classes in 7 subjects, SDs 2, 1 and 1",
    "rare_maps_4": "2 maps against 6 in each of 4 subjects, SDs 2 and 1",
    "confound_paired": "Confound, paired maps",
    "small": "10 subjects against 10",
    "noisy_few": "15 subjects against 45, SDs 1.5 and 1",
    "confound": "Confound, 20 subjects against 20",
    "regression": "Regression, 40 subjects",
}


def false_findings(name: str, count: int, first: int = 0) -> Rate:
    """Count the data sets of pure noise in which any sphere is supported."""
    spheres = VolumeSpace(GRID, np.arange(GRID.size), GRID, np.ones(GRID.shape)).neighbours().within(RADIUS)
    outcomes = []
    for number in range(first, first + count):
        X, targets = DESIGNS[name](np.random.default_rng([number, *name.encode()]))
        features = Features(X.astype(np.float32), FeatureGroups.single_group(GRID.size))
        settings = ModelSettings(region_permutations=REGION_PERMUTATIONS, seed=number)
        test = sphere_test(features, targets, spheres, settings).outcome
        outcomes.append(None if test is None else bool(test.p.min() <= LEVEL))
    return Rate(outcomes.count(True), outcomes.count(None), count)


def speed(threads: int) -> bool:
    """Print the searchlight's time beside nilearn's, and return whether their accuracies agree."""
    data = experiment()
    targets, folds = data.targets, make_folds(data.targets, None, 0)
    with one_blas_thread():
        seconds, ours = timed(
            lambda: run_searchlight(data, Spheres.of(data, RADIUS), folds, ModelSettings(), Workers(threads))
        )
    space, scans = ours.spheres.space, data.space.map_files({"scans": data.X}).images["scans"]
    mask = as_nifti(space.volume(np.ones(len(space.voxels), np.uint8)), space.grid)

    def peer(count: int) -> tuple[float, np.ndarray, np.ndarray]:
        """Run nilearn on `count` random spheres, and return its seconds, those spheres and their scores."""
        chosen = np.sort(np.random.default_rng(0).choice(len(space.voxels), count, replace=False))
        centres = as_nifti(space.volume(np.isin(np.arange(len(space.voxels)), chosen).astype(np.uint8)), space.grid)
        model = SearchLight(mask, centres, RADIUS, GaussianNB(), n_jobs=threads, cv=LeaveOneGroupOut())
        with warnings.catch_warnings(action="ignore"):
            peer_seconds = timed(lambda: model.fit(scans, targets.y, targets.groups))[0]
        return peer_seconds, chosen, model.scores_.ravel()[space.voxels[chosen]]

    peer(2)  # starts its workers
    start_up = peer(2)[0]
    peer_seconds, chosen, scores = peer(PEER_SPHERES + 2)
    peer_total = start_up + (peer_seconds - start_up) * len(space.voxels) / PEER_SPHERES
    largest_error = np.abs(scores - ours.scores[chosen]).max()
    print(f"{len(data.X)} × {len(space.voxels):,}, {threads} threads. Accuracies differ by {largest_error:.1g}.")
    print_header("Searchlight", "Time", "Times as fast as nilearn", "Peak memory")
    print_row("nilearn's `SearchLight`", f"{peer_total:.0f} s", "", "")
    print_row("Ours, from data in memory", f"{seconds:.2f} s", f"{peer_total / seconds:.0f}", "")

    with tempfile.TemporaryDirectory() as folder:
        options = ["--searchlight", str(RADIUS), "--jobs", str(threads), "--out", f"{folder}/out", "--overwrite"]
        command = [sys.executable, "-m", "regionlens", "run", *write_files(data, Path(folder), "maps"), *options]
        for name, atlas_options in {"without an atlas": ["--atlas", "none"], "with an atlas": []}.items():
            runs = [timed(partial(_peak_memory, command + atlas_options)) for _ in range(3)]
            whole, peak = np.median(runs, axis=0)
            cells = f"{whole:.1f} s", f"{peer_total / whole:.0f}", f"{peak / 2**30:.2f} GiB"
            print_row(f"The whole command, {name}", *cells)
    return bool(largest_error < 1e-9)


def _peak_memory(command: list[str]) -> int:
    """Run a command, and return the most bytes that it held."""
    peak, process = 0, psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while True:
        peak = max(peak, process.memory_info().rss)
        try:
            if process.wait(0.02):
                sys.exit("The command failed.")
            return peak
        except psutil.TimeoutExpired:
            continue


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["errors", "speed"])
    parser.add_argument("designs", nargs="*", default=list(DESIGNS))
    parser.add_argument("--nulls", type=int, default=1000)
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_intermixed_args()
    if options.what == "speed":
        return not speed(options.threads)
    rates = []
    print_header("Searchlight", "Design", "False findings")
    with one_blas_thread():
        for name in options.designs:
            rates.append(settled_rate(partial(false_findings, name), options.nulls))
            print_row(f"`{name}`", TITLES[name], rates[-1])
    return any(rate.fails() for rate in rates)


if __name__ == "__main__":
    sys.exit(main())
