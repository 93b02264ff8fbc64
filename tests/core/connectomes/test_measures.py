"""The measures equal nilearn's on z-scored series, and the tangent's reference is learned inside the folds."""

import numpy as np
import pytest
from nilearn.connectome import ConnectivityMeasure
from scipy.stats import zscore
from sklearn.covariance import EmpiricalCovariance
from sklearn.svm import SVC

import regionlens as rl
from tests.connectomes import connections, simulate, upper

SERIES, PEOPLE = simulate()


def z_scored(series):
    return [zscore(values.astype(float), ddof=1) for values in series]


def read(series=SERIES, **options):
    return rl.read(series, table=PEOPLE, progress=False, **options)


@pytest.mark.parametrize(
    ("ours", "theirs", "tolerance"),
    [("correlation", "correlation", 1e-5), ("partial", "partial correlation", 1e-5), ("tangent", "tangent", 0.03)],
)
def test_a_measure_equals_nilearns(ours, theirs, tolerance):
    estimator = EmpiricalCovariance() if ours == "correlation" else None
    expected = upper(ConnectivityMeasure(estimator, kind=theirs).fit_transform(z_scored(SERIES)))
    values = connections(read(connectivity=ours)._dataset)
    np.testing.assert_allclose(np.tanh(values) if ours == "correlation" else values, expected, atol=tolerance)
    assert np.corrcoef(values.ravel(), expected.ravel())[0, 1] > 0.99


def test_the_tangent_equals_nilearns_in_real_series(real_data):
    samples = rl.read(real_data / "rest", target="DX_GROUP", keep="SITE_ID=USM,PITT", connectivity="tangent")
    used = samples._dataset.space.used
    series = z_scored([np.load(real_data / "rest" / name)[:, used] for name in samples.names])
    expected, values = upper(ConnectivityMeasure(kind="tangent").fit_transform(series)), connections(samples._dataset)
    np.testing.assert_allclose(values, expected, atol=0.03)
    assert np.corrcoef(values.ravel(), expected.ravel())[0, 1] > 0.999


def test_each_folds_svm_is_that_of_nilearns_embedding_of_its_training_people():
    samples, series = read(connectivity="tangent"), z_scored(SERIES)
    result = rl.run(samples, methods="svm", progress=False)
    decisions, is_positive = (
        result.predictions.set_index("sample")["decision"],
        samples.y == result.summary["classes"][0],
    )
    for train, test in samples.folds[:3]:
        measure = ConnectivityMeasure(kind="tangent").fit([series[row] for row in train])
        X = upper(measure.transform(series))
        X = X - X[train].mean(axis=0)
        X /= X[train].std()
        expected = SVC(kernel="linear", tol=1e-6).fit(X[train], is_positive[train]).decision_function(X[test])
        np.testing.assert_allclose(decisions[samples.names[test]], expected, atol=0.02)


def test_a_held_out_person_changes_nobody_elses_prediction_in_their_fold():
    samples = read(connectivity="tangent")
    changed, *others = samples.folds[0][1]
    series = list(SERIES)
    series[changed] = SERIES[changed] + 3 * SERIES[changed][:, :1]
    before, after = (
        rl.run(each, table=PEOPLE, connectivity="tangent", progress=False).predictions.set_index(["sample", "method"])
        for each in (SERIES, series)
    )
    moved = (before["decision"] - after["decision"]).abs()
    assert moved[samples.names[others]].max() < 1e-5
    assert moved.median() > 1e-3  # where they are trained on, they count
