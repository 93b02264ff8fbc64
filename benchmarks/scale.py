"""Thousands of simulated subjects: the whole command against a baseline in the same run, and how the parts grow.

python -m benchmarks.scale [CASE ...]
"""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold

from benchmarks.brains import cohort, write_files
from benchmarks.measure import run_command, timed
from benchmarks.record import print_header, print_row
from regionlens.core.base.workers import Workers, one_blas_thread
from regionlens.core.data.dataset import Dataset
from regionlens.core.data.targets import Targets
from regionlens.core.evidence.region_test import region_test
from regionlens.core.fitting.crossval import cross_validate
from regionlens.core.fitting.features import Features
from regionlens.core.fitting.folds import make_folds
from regionlens.core.methods import choose_methods
from regionlens.core.settings import ModelSettings

VOXELS, PEOPLE_IN_TABLE, COLUMNS = 20_000, 40_000, 200


@dataclass(frozen=True)
class Baseline:
    """A simpler computation on the same data, against which a time is stated."""

    name: str
    seconds: float


@cache
def full_cohort() -> Dataset:
    return cohort(10_000, VOXELS)


def first_subjects(count: int, classify: bool) -> Dataset:
    """Take the first subjects, with their score as the target, or whether it is above the median."""
    data, people = full_cohort(), np.arange(count)
    score = data.targets.y[:count]
    y, classes = ((score > np.median(score)).astype(int), ("low", "high")) if classify else (score, ())
    return replace(data, X=data.X[:count], targets=Targets(y, classes, people, people))


def report(title: str, arguments: list[str], baseline: Baseline) -> None:
    """Run the whole command, and print its time beside the baseline's."""
    run = run_command(arguments)
    print_header("Method, people × features", "Time", "Baseline", "Times the baseline", "Peak memory")
    against = f"{baseline.name}, {baseline.seconds:.1f} s"
    print_row(
        title, f"{run.seconds:.0f} s", against, f"{run.seconds / baseline.seconds:.1f}", f"{run.peak_gib:.1f} GiB"
    )


def on_voxels(method: str, count: int) -> None:
    """Time one method on `count` subjects' maps, against forming their kernel once."""
    data = first_subjects(count, classify=method != "ridge")
    X = data.X.astype(float)
    baseline = Baseline("X·Xᵀ", timed(partial(np.matmul, X, X.T))[0])
    del X
    with tempfile.TemporaryDirectory() as folder:
        arguments = [*write_files(data, Path(folder), "maps", ".nii"), "--methods", method]
        if method == "ridge":
            arguments += ["--task", "regression"]
        report(f"{method}, {count:,} × {data.X.shape[1]:,}", arguments, baseline)


def table() -> None:
    """Time ridge and mkl on a table, against scikit-learn's `RidgeCV`.

    Its columns share five factors, as measures of anatomy do. Ten of them follow age.
    """
    rng = np.random.default_rng(0)
    age = rng.uniform(45, 80, PEOPLE_IN_TABLE).round(1)
    X = rng.normal(size=(len(age), COLUMNS)) + rng.normal(size=(len(age), 5)) @ rng.normal(0, 0.4, (5, COLUMNS))
    X[:, :10] -= 0.03 * (age[:, None] - age.mean())
    X = (2.5 + 0.2 * X).round(4)

    def peer() -> float:
        guesses = np.empty(len(age))
        for train, test in KFold(10, shuffle=True, random_state=0).split(X):
            guesses[test] = RidgeCV(np.logspace(-1, 8, 10)).fit(X[train], age[train]).predict(X[test])
        return float(np.corrcoef(guesses, age)[0, 1])

    seconds, r = timed(peer)
    with tempfile.TemporaryDirectory() as folder:
        ids = pd.Index([f"sub-{number:05}" for number in range(len(age))], name="participant_id")
        pd.DataFrame(X, ids, [f"parcel{number}_thickness" for number in range(COLUMNS)]).to_csv(
            f"{folder}/features.csv"
        )
        pd.DataFrame({"age": age}, ids).to_csv(f"{folder}/participants.csv")
        arguments = [folder, "--target", "age", "--task", "regression", "--methods", "ridge", "mkl"]
        report(f"ridge and mkl, {len(age):,} × {COLUMNS}", arguments, Baseline(f"RidgeCV with r = {r:.2f}", seconds))


def growth() -> None:
    """Print the seconds from data in memory, and the power of the number of subjects that the last doubling shows."""
    workers = Workers.of()

    def fit(name: str, data: Dataset) -> None:
        (method,) = choose_methods(ModelSettings(methods=(name,)), data.targets.task, has_atlas=True)
        features, folds = Features(data.X, data.regions, workers), make_folds(data.targets, None, 0)
        cross_validate(features, data.targets, method.pipeline, folds, workers)

    def test(data: Dataset) -> None:
        region_test(Features(data.X, data.regions, workers), data.targets, ModelSettings().region_permutations, 0)

    works: dict[str, tuple[Callable[[Dataset], None], list[int]]] = {
        "region test": (test, [625, 1250, 2500, 5000, 10_000]),
        **{name: (partial(fit, name), [625, 1250, 2500, 5000]) for name in ("ridge", "svm")},
        "mkl": (partial(fit, "mkl"), [625, 1250, 2500]),
    }
    all_counts = works["region test"][1]
    print_header("People", *(f"{count:,}" for count in all_counts), "The last doubling grows as")
    for name, (work, counts) in works.items():
        with one_blas_thread():
            times = [timed(partial(work, first_subjects(count, name != "ridge")))[0] for count in counts]
        not_run = [""] * (len(all_counts) - len(counts))
        print_row(name, *(f"{seconds:.1f}" for seconds in times), *not_run, f"n^{np.log2(times[-1] / times[-2]):.1f}")


CASES: dict[str, Callable[[], None]] = {
    "ridge": partial(on_voxels, "ridge", 10_000),
    "svm": partial(on_voxels, "svm", 10_000),
    "mkl": partial(on_voxels, "mkl", 5000),
    "table": table,
    "growth": growth,
}

if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        CASES[case]()
