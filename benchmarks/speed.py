"""Regionlens against its peers: the same simulated data, one run, the same threads, and answers compared.

Our times are those of real commands, each in a fresh process.

python -m benchmarks.speed [--threads N] [RACE ...]
"""

import argparse
import itertools
import statistics
import sys
import tempfile
import warnings
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from nilearn.decoding import Decoder
from sklearn.model_selection import LeaveOneGroupOut, permutation_test_score
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.brains import experiment, write_files
from benchmarks.measure import RELEASE, Run, installed, python_cost, run_command, timed
from benchmarks.record import FEATURE_COLUMNS, print_header, print_row, seconds_text
from benchmarks.simplemkl import GAP, fold_kernels, simple_mkl
from regionlens.core.analysis.method_run import MethodResult, MethodRun
from regionlens.core.base.workers import Workers, one_blas_thread
from regionlens.core.data.formats.images import as_nifti
from regionlens.core.fitting.crossval import cross_validate
from regionlens.core.fitting.features import Features
from regionlens.core.fitting.folds import make_folds
from regionlens.core.methods import choose_methods
from regionlens.core.readouts.noise import NoiseSensitivity
from regionlens.core.settings import ModelSettings

REPEATS = 5
PERMUTATIONS = 1000
ROWS = {  # each race's title in the table, and its peer
    "svm": ("216 scans, `svm`'s part", "`Decoder`"),
    "mkl": ("216 scans, `mkl`'s part", "SimpleMKL"),
    "whole run": ("216 scans, the whole command", "Both"),
    "backprop3": ("864 scans, `backprop3`'s part", "`MLPClassifier`"),
    "svm permutations": ("216 scans, `svm`'s part with 1,000 permutations", "`permutation_test_score`"),
}


def report(name: str, ours: float, peer: float, agreement: str, agrees: bool) -> None:
    """Print one race's times, and exit if its answers disagree."""
    title, peers_name = ROWS[name]
    times = ["", seconds_text(ours)] if name == "backprop3" else [seconds_text(ours), ""]
    print_row(title, *times, "", "", f"{peers_name}: {seconds_text(peer)} ({peer / ours:.1f}×)", "", "")
    print(agreement)
    if not agrees:
        sys.exit(f"{name}: the answers disagree.")


class SimpleMKLRun(NamedTuple):
    """The peer's cross-validation."""

    seconds: float
    objectives: list[float]  # of each fold
    accuracy: float


class Race:
    """The data that all races share. Each race is a method, named as on the command line."""

    def __init__(self, threads: int, folder: Path) -> None:
        self.threads, self.workers, self.data = threads, Workers(threads), experiment()
        self.folds = make_folds(self.data.targets, None, 0)
        self.y, self.groups = self.data.targets.y, self.data.targets.groups
        # The samples are read as maps, so that nothing is detrended and the answers can be compared.
        self.arguments = [*write_files(self.data, folder, "maps"), "--jobs", str(threads)]

    def runs(self, *options: str) -> list[Run]:
        """Run the whole command several times with these options."""
        return [run_command([*self.arguments, *options]) for _ in range(REPEATS)]

    @cached_property
    def usual(self) -> list[Run]:
        """The runs with the default options."""
        return self.runs()

    def seconds(self, name: str) -> float:
        """Find the median time of one method within the usual runs."""
        return statistics.median(run.summary.methods[name].seconds for run in self.usual)

    def ours(self, name: str, permutations: int = 0) -> MethodResult:
        """Fit one of our methods to the peers' own data, for comparing answers."""
        (method,) = choose_methods(ModelSettings(methods=(name,)), self.data.targets.task, has_atlas=True)
        with one_blas_thread():
            return MethodRun(self.data, self.folds, ModelSettings(permutations=permutations), self.workers).results(
                [method]
            )[0]

    @cached_property
    def decoder(self) -> tuple[float, Decoder]:
        """The seconds that nilearn's `Decoder` takes, and that decoder."""
        space = self.data.space
        images = space.map_files({"scans": self.data.X}).images["scans"]
        mask = as_nifti(space.mean.astype(np.uint8), space.grid)
        decoder = Decoder(
            "svc_l2", mask, LeaveOneGroupOut(), {"C": [1.0]}, screening_percentile=100, scoring="accuracy",
            standardize=None, n_jobs=self.threads,
        )  # fmt: skip
        return timed(lambda: decoder.fit(images, self.y, self.groups))[0], decoder

    @property
    def decoder_accuracy(self) -> float:
        """The mean over folds. With two classes, both have the same scores."""
        _, decoder = self.decoder
        return float(np.mean(next(iter(decoder.cv_scores_.values()))))

    @cached_property
    def simplemkl(self) -> SimpleMKLRun:
        def all_folds() -> tuple[list[float], float]:
            blocks = (self.data.X[:, a:b].astype(float) for a, b in itertools.pairwise(self.data.regions.bounds))
            grams = np.array([block @ block.T for block in blocks])
            objectives, n_correct = [], 0
            for fold in self.folds:
                kernels = fold_kernels(grams, fold.train)[:, :, fold.train]
                solved = simple_mkl(np.ascontiguousarray(kernels[:, fold.train]), 2.0 * self.y[fold.train] - 1)
                decisions = solved.weights @ (kernels[:, fold.test] @ solved.beta) + solved.bias
                objectives.append(solved.objective)
                n_correct += ((decisions > 0) == self.y[fold.test]).sum()
            return objectives, n_correct / len(self.y)

        seconds, (objectives, accuracy) = timed(all_folds)
        return SimpleMKLRun(seconds, objectives, accuracy)

    def svm(self) -> None:
        """Race `svm` against nilearn's `Decoder`."""
        seconds, ours = self.seconds("svm"), self.ours("svm")
        peer, decoder = self.decoder
        accuracy = self.decoder_accuracy
        r = -np.corrcoef(ours.maps["svm_nw"][0, np.argsort(self.data.space.voxels)], decoder.coef_[0])[0, 1]
        agreement = f"Accuracy {ours.score:.3f} and {accuracy:.3f}; maps correlate {r:.3f}."
        report("svm", seconds, peer, agreement, r > 0.95 and abs(ours.score - accuracy) < 0.03)

    def mkl(self) -> None:
        """Race `mkl` against SimpleMKL."""
        seconds, ours = self.seconds("mkl"), self.ours("mkl")
        peer, objectives, accuracy = self.simplemkl
        excess = np.array(objectives) / [fit.fitted.solver_report["objective"] for fit in ours.fits] - 1
        agreement = (
            f"Accuracy {ours.score:.3f} and {accuracy:.3f}; the peer's objective is at most {excess.max():.2%} higher."
        )
        report("mkl", seconds, peer, agreement, excess.min() > -1e-4 and excess.max() < GAP)

    def whole(self) -> None:
        """Race the whole command against those two peers together."""
        seconds = statistics.median(run.seconds for run in self.usual)
        ours = [method.accuracy for method in self.usual[0].summary.methods.values()]
        peers = [self.decoder_accuracy, self.simplemkl.accuracy]
        agreement = f"Accuracies {np.round(ours, 3)} and {np.round(peers, 3)}."
        report(
            "whole run",
            seconds,
            self.decoder[0] + self.simplemkl.seconds,
            agreement,
            np.allclose(ours, peers, atol=0.03),
        )

    def backprop3(self) -> None:
        """Race `backprop3` against scikit-learn's `MLPClassifier`, with eight classes."""
        data = experiment(864, 40_000, classes=8, strength=0.5)
        (method,) = choose_methods(ModelSettings(methods=("backprop3",)), data.targets.task, has_atlas=True)
        folds, y = make_folds(data.targets, None, 0), data.targets.y

        def peer() -> float:
            n_correct = 0
            for fold in folds:
                X = data.X - data.X[fold.train].mean(axis=0)
                X /= X[fold.train].std()
                network = MLPClassifier((15,), "tanh", solver="lbfgs", random_state=0).fit(X[fold.train], y[fold.train])
                n_correct += (network.predict(X[fold.test]) == y[fold.test]).sum()
            return n_correct / len(y)

        with one_blas_thread():
            seconds, ours = timed(
                lambda: cross_validate(
                    Features(data.X, data.regions, self.workers), data.targets, method.pipeline, folds, self.workers
                )
            )
            noise = timed(lambda: NoiseSensitivity().maps(ours))[0] / len(folds)
        peer_seconds, accuracy = timed(peer)
        agreement = (
            f"Accuracy {ours.score:.3f} and {accuracy:.3f}. The noise readout takes {noise:.2f} s more for each fold."
        )
        report("backprop3", seconds, peer_seconds, agreement, ours.score >= accuracy)

    def permutations(self) -> None:
        """Race the SVM's refit permutations against scikit-learn's `permutation_test_score`."""

        def peer() -> tuple[float, np.ndarray, float]:
            X = self.data.X - self.data.X.mean(axis=0, dtype=float)
            options = {
                "groups": self.groups,
                "cv": LeaveOneGroupOut(),
                "n_permutations": PERMUTATIONS,
                "n_jobs": self.threads,
            }
            return permutation_test_score(SVC(kernel="precomputed"), X @ X.T / X.var(), self.y, **options)

        without, with_them = (
            statistics.median(run.seconds for run in self.runs("--methods", "svm", "--permutations", str(count)))
            for count in (0, PERMUTATIONS)
        )
        seconds, ours = with_them - without + self.seconds("svm"), self.ours("svm", PERMUTATIONS)
        peer_seconds, (score, null, _) = timed(peer)
        agreement = (
            f"Accuracy {ours.score:.3f} and {score:.3f}; null means {ours.null.scores.mean():.3f} and "
            f"{null.mean():.3f}."
        )
        report(
            "svm permutations",
            seconds,
            peer_seconds,
            agreement,
            abs(ours.score - score) < 0.01 and abs(ours.null.scores.mean() - null.mean()) < 0.02,
        )

    def samples(self) -> None:
        """Race the whole command against 0.2.0's, with ten times the samples and one core."""
        with tempfile.TemporaryDirectory() as folder:
            data = Path(folder, "data")
            data.mkdir()
            words = ["-m", "regionlens", "run", *write_files(experiment(2160, block=3), data, "maps"), "--jobs", 1]
            ours, release = (
                python_cost([*words, "--out", Path(folder, str(commit))], installed(commit)).seconds
                for commit in (None, RELEASE)
            )
        beside = f"{seconds_text(release)} ({release / ours:.1f}×)"
        print_row("2,160 scans, one core", seconds_text(ours), "", "", beside, "", "", "")


def main() -> None:
    races = ["svm", "mkl", "whole", "backprop3", "permutations", "samples"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("races", nargs="*", help=f"default: {' '.join(races)}")
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    with (
        threadpool_limits(arguments.threads),
        warnings.catch_warnings(action="ignore"),
        tempfile.TemporaryDirectory() as folder,
    ):
        race = Race(arguments.threads, Path(folder))
        print(f"{race.data.X.shape[0]} samples × {race.data.X.shape[1]:,} voxels, {arguments.threads} threads")
        print_header(*FEATURE_COLUMNS)
        for name in arguments.races or races:
            getattr(race, name)()


if __name__ == "__main__":
    main()
