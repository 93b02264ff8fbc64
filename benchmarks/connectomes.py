"""Connectomes against nilearn and scikit-learn, their permutations, and the memory of a large study.

python -m benchmarks.connectomes [peers] [large] [null]

The peers run on the real series of ABIDE, in the folder `rest` of REGIONLENS_TEST_DATA. The command fails if the two
sides' AUCs lie more than 0.02 apart.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from nilearn.connectome import ConnectivityMeasure
from scipy.stats import zscore
from sklearn.covariance import EmpiricalCovariance
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import regionlens as rl
from benchmarks.measure import Run, run_command, timed
from benchmarks.noise import data_folder
from benchmarks.record import print_header, print_row

_MAX_AUC_GAP = 0.02
_TESTED = {"regions": "Regions", "networks": "Networks", "network_pairs": "Pairs", "connections": "Connections"}


def peers_auc(folder: Path, samples: rl.Samples, kind: str) -> float:
    """Read the same people and regions, and cross-validate an SVM in the same folds. Only the tangent is refitted."""
    labels = pd.read_table(folder / "regions.tsv")["index"]
    is_used = labels.isin(samples.region_names).to_numpy()
    series = [zscore(np.load(folder / name).astype(float)[:, is_used], ddof=1) for name in samples.names]
    svm, y = SVC(kernel="linear"), samples.y == "1"
    if kind == "tangent":
        features, model = (
            series,
            make_pipeline(ConnectivityMeasure(kind=kind, vectorize=True, discard_diagonal=True), svm),
        )
    else:
        measure = ConnectivityMeasure(EmpiricalCovariance(), kind=kind, vectorize=True, discard_diagonal=True)
        features, model = np.arctanh(measure.fit_transform(series)), svm
    decisions = cross_val_predict(model, features, y, cv=samples.folds, method="decision_function", n_jobs=2)
    return float(roc_auc_score(y, decisions))


def against_peers() -> None:
    folder = data_folder() / "rest"
    samples = rl.read(folder, target="DX_GROUP", progress=False)

    def ours(*options: str) -> Run:
        return run_command([str(folder), "--target", "DX_GROUP", *options])

    print_header("Connectomes of 850 people", "Ours", "Beside it", "Ratio", "AUCs")
    plain = {kind: ours("--methods", "svm", "--connectivity", kind) for kind in ("correlation", "tangent")}
    for kind, run in plain.items():
        seconds, auc = timed(lambda kind=kind: peers_auc(folder, samples, kind))  # type: ignore[misc]
        our_auc = run.summary.first_method.as_row()["auc"]
        ratio = f"{seconds / run.seconds:.1f}× as fast"
        print_row(
            f"svm, {kind}", f"{run.seconds:.1f} s", f"nilearn: {seconds:.1f} s", ratio, f"{our_auc:.3f}, {auc:.3f}"
        )
        if abs(our_auc - auc) > _MAX_AUC_GAP:
            sys.exit("The AUCs disagree.")
    alone, seconds = plain["correlation"].seconds, ours("--methods", "svm", "--permutations", "1000").seconds
    ratio = f"{seconds / alone:.1f}× as long"
    print_row("svm, 1,000 permutations", f"{seconds:.1f} s", f"svm alone: {alone:.1f} s", ratio, "")


def large_study(n_people: int = 1000, n_regions: int = 400, n_scans: int = 200) -> None:
    """Run the default methods on simulated series, in which the patients' first ten regions share a little more."""
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(20, n_regions)) / 4
    print_header("1,000 simulated people, 400 regions", "Time", "Peak memory")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table = pd.DataFrame({"subject": range(1001, 1001 + n_people), "condition": np.resize(["a", "b"], n_people)})
        table.to_csv(folder / "people.csv", index=False)
        for subject, condition in table.itertuples(index=False):
            series = rng.normal(size=(n_scans, 20)) @ mixing + rng.normal(size=(n_scans, n_regions))
            series[:, :10] += (condition == "a") * 0.5 * rng.normal(size=(n_scans, 1))
            np.save(folder / f"sub-{subject}_timeseries.npy", series.astype(np.float32))
        run = run_command([name, "--atlas", f"schaefer-{n_regions}"])
    print_row("svm and mkl, with networks and their pairs", f"{run.seconds:.0f} s", f"{run.peak_gib:.1f} GiB")


def _null_study(seed: int, n_people: int, share: float) -> list[bool]:
    """Give random classes to random people's real series, and say which tests find anything. Networks are arbitrary."""
    rng, paths = np.random.default_rng(seed), sorted((data_folder() / "rest" / "series").iterdir())
    series = [np.load(paths[number])[:, 14:54] for number in rng.choice(len(paths), n_people, replace=False)]
    series = [values for values in series if np.ptp(values, axis=0).all()]
    y = rng.permutation(np.arange(len(series)) < share * len(series))
    names = [
        f"7Networks_LH_{network}_{number}" for network in ("Vis", "SomMot", "Cont", "Default") for number in range(10)
    ]
    options = {"permutations": 99, "region_permutations": 500, "seed": seed, "confirm": "different-people", "jobs": 1}
    measure = ("correlation", "tangent")[seed % 2]
    result = rl.run(
        series, y=y, group="none", atlas_labels=names, connectivity=measure, methods="svm", progress=False, **options
    )
    p_values = [result.table(name)["p_fwe"] for name in _TESTED] + [result.scores["p_value"]]
    return [bool((p <= 0.05).any()) for p in p_values]


def false_findings(count: int = 200) -> None:
    print_header("Connectomes with random classes", *_TESTED.values(), "Refit permutations")
    for n_people, share in ((100, 0.5), (180, 0.25)):
        studies = Parallel(-1)(delayed(_null_study)(seed, n_people, share) for seed in range(count))
        print_row(f"{n_people} people, {share:.0%} patients", *(f"{rate:.1%}" for rate in np.mean(studies, axis=0)))


if __name__ == "__main__":
    parts = {"peers": against_peers, "large": large_study, "null": false_findings}
    for part in sys.argv[1:] or parts:
        parts[part]()
