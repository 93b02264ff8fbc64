"""Real scans, against values from an independent implementation."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from regionlens.core.analysis.analyse import analyse
from regionlens.core.data.sources.load import load_dataset
from regionlens.core.evidence.exchange import Exchange
from regionlens.core.results.tables import analysis_tables
from regionlens.core.settings import DataSettings, ModelSettings
from tests.core.synthetic import validate


def n_correct(result, targets):
    return (result.guesses == targets.y[result.tested]).sum()


@pytest.fixture(scope="module")
def pain(real_data):
    data = load_dataset(DataSettings(data=real_data / "pain", space="mni", classes=("heat", "warmth")))
    return analyse(data, ModelSettings(cv="leave-one-group-out"))


def test_pain_counts(pain):
    svm, mkl = pain.methods
    assert pain.dataset.X.shape == (118, 24_161)
    assert [n_correct(result, pain.dataset.targets) for result in (svm, mkl)] == [93, 97]
    assert mkl.fits[0].fitted.solver_report["objective"] == pytest.approx(34.390758, rel=1e-6)
    assert max(fit.fitted.solver_report["duality_gap"] for fit in mkl.fits) <= 1e-6
    shares = mkl.rankings["mkl_d"].selected.mean(axis=0)
    assert [(shares > 0).sum(), (shares >= 0.5).sum(), (shares == 1).sum()] == [43, 25, 10]
    assert (pain.region_test.p <= 0.05).sum() == pytest.approx(39, abs=2)


@pytest.mark.parametrize(
    ("column", "tolerance"),
    [
        ("voxels", 0),
        ("svm_nw", 0.02),
        ("svm_pattern", 0.02),
        ("mkl_d", 0.1),
        ("mkl_selected_folds", 1),
        ("p_fwe", 0.04),
    ],
)
def test_pain_regions(pain, real_data, column, tolerance):
    """Two sets of 5,000 permutations differ in p by an SD of up to 0.01."""
    reference, table = pd.read_table(real_data.parent / "reference/pain_regions.tsv"), analysis_tables(pain)["regions"]
    assert list(table["region"]) == list(reference["region"])
    assert_allclose(table[column], reference[column], atol=tolerance, rtol=0)


@pytest.fixture(scope="module")
def haxby(real_data):
    folder = real_data / "haxby-slice"
    files = {"data": folder / "bold.nii.gz", "table": folder / "labels.txt", "mask": str(folder / "mask.nii.gz")}
    classes = {2: ("face", "house"), 8: ()}
    return {n: load_dataset(DataSettings(**files, kind="timeseries", classes=own)) for n, own in classes.items()}


@pytest.mark.parametrize(
    ("name", "n_classes", "counts"),
    [("svm", 2, [213, 208]), ("svm", 8, [558, 568]), ("glm", 2, [206, 205]), ("glm", 8, [357, 365])],
)
def test_haxby_counts_without_and_with_anova(haxby, name, n_classes, counts):
    data = haxby[n_classes]
    assert_allclose([n_correct(validate(data, name, anova=p), data.targets) for p in (None, 0.05)], counts, atol=1)


@pytest.mark.parametrize("name", ["backprop2", "backprop3"])
def test_haxby_networks_with_anova(haxby, name):
    assert len(haxby[8].X) == 864
    assert n_correct(validate(haxby[8], name, anova=0.05), haxby[8].targets) >= 550


@pytest.mark.parametrize("n_classes", [2, 8])
def test_haxbys_order_of_blocks_allows_permutations(haxby, n_classes):
    assert Exchange(haxby[n_classes].targets).obstacle is None
