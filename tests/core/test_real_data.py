"""Real scans, against values from an independent implementation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from regionlens.core.analysis.analyse import analyse
from regionlens.core.data.sources.load import load_dataset
from regionlens.core.evidence.contrasts import Contrasts
from regionlens.core.evidence.exchangeability import Exchangeability
from regionlens.core.evidence.null_draws import draw_permutations
from regionlens.core.evidence.voxelwise import voxelwise_test
from regionlens.core.fitting.features import Features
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


def test_pain_region_test(pain, real_data):
    """Two sets of 5,000 permutations differ in p by an SD of up to 0.01."""
    reference = pd.read_table(real_data.parent / "reference/pain_whitened.tsv")
    table = analysis_tables(pain)["regions"].query("label > 0").reset_index()
    assert_allclose(table["z"], reference["z"], atol=1e-3)
    assert_allclose(table[["p_fwe", "p_pattern"]], reference[["p_fwe", "p_pattern"]], atol=0.04)
    positive = reference["pattern_effect"] > 0  # ours keeps negative ones nearer to 0
    assert_allclose(table["pattern_effect"][positive], reference["pattern_effect"][positive], atol=1e-3)
    # The reference scales each person's level by their size over all regions, and ours does not.
    assert_allclose(table["p_level"], reference["p_level"], atol=0.08)
    assert_allclose((table[["p_fwe", "p_level", "p_pattern"]] <= 0.05).sum(), [72, 25, 58], atol=2)


def test_pain_by_voxelwise_max_t_is_nilearns(pain):
    from nilearn.mass_univariate import permuted_ols

    data, contrasts = pain.dataset, Contrasts(Exchangeability(pain.dataset.targets))
    ours = voxelwise_test(Features(data.X, data.regions), contrasts, draw_permutations(contrasts, 2000, 0))
    start = data.regions.bounds[1]
    differences = np.float64(data.X[::2] - data.X[1::2])[:, start:]
    peer = permuted_ols(np.ones((59, 1)), differences, model_intercept=False, n_perm=1000, random_state=0)
    t, log_p = (
        np.maximum.reduceat(np.abs(peer[key][0]), data.regions.bounds[1:-1] - start) for key in ("t", "logp_max_t")
    )
    assert_allclose(ours.t, t, rtol=1e-3)
    assert_allclose(ours.p, 10**-log_p, atol=0.06)
    assert (ours.p <= 0.05).sum() == pytest.approx(52, abs=2)


@pytest.mark.parametrize(
    ("column", "tolerance"),
    [
        ("voxels", 0),
        ("svm_nw", 0.02),
        ("svm_pattern", 0.02),
        ("mkl_d", 0.1),
        ("mkl_selected_folds", 1),
    ],
)
def test_pain_regions(pain, real_data, column, tolerance):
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
    assert Exchangeability(haxby[n_classes].targets).obstacle is None
