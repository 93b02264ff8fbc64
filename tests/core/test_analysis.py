import numpy as np
import pytest
from numpy.testing import assert_allclose

from regionlens.core.analysis.analyse import analyse
from regionlens.core.fitting.folds import Fold
from regionlens.core.models.mkl import PATH_MUS
from regionlens.core.results.tables import analysis_tables
from regionlens.core.settings import ModelSettings
from tests.core.synthetic import dataset_of, study, targets_of, validate
from tests.refusals import refused


@pytest.mark.parametrize(
    ("n_classes", "methods"), [(2, ("svm", "mkl", "glm", "backprop2", "backprop3")), (3, ("mkl",)), (0, ())]
)
def test_every_ranking_and_the_region_test_lead_with_the_planted_region(n_classes, methods):
    analysis = analyse(study(n_classes, effect=1.2), ModelSettings(methods=methods, region_permutations=500))
    table = analysis_tables(analysis)["regions"]
    for name in (name for result in analysis.methods for name in result.rankings):
        assert table[name].sum() == pytest.approx(100), name
        assert table[name].idxmax() == 2, name
        assert table[f"{name}_expected_rank"].idxmin() == 2, name
    assert list(np.flatnonzero(table["p_fwe"] <= 0.05)) == [2]


def test_one_analysis_runs_with_and_without_anova():
    data = study()
    plain, selected = analyse(data, ModelSettings(methods=("svm",), anova_compare=True)).methods
    assert_allclose(plain.decisions, validate(data, "svm").decisions)
    assert_allclose(selected.decisions, validate(data, "svm", anova=0.05).decisions)


def test_the_weight_path_runs_from_mkl_to_nearly_equal_weights():
    data, everyone = study(effect=2), np.arange(36)
    by_mu = analyse(data, ModelSettings(methods=("mkl_enet",))).methods[0].weight_path
    path = np.array([by_mu[mu] for mu in PATH_MUS])
    assert_allclose(path[0], 100 * validate(data, "mkl", [Fold(everyone, everyone)]).fits[0].fitted.kernel_weights[0])
    assert path[0, 2] > 90
    assert_allclose(path[-1, 1:], 25, atol=1)


def test_a_fixed_order_gets_no_p_values_of_either_kind():
    plain = study()
    data = dataset_of(plain.X, targets_of(plain.targets.y, plain.targets.groups, np.arange(36)), plain.regions)
    analysis = analyse(data, ModelSettings(methods=("glm",), permutations=20))
    assert analysis.methods[0].null is None
    assert np.isnan(analysis.region_test.p).all()
    assert sum("patterned order" in note.text for note in analysis.notes) == 2


@pytest.mark.parametrize(("n_classes", "name"), [(2, "ridge"), (0, "svm"), (2, "forest")])
def test_a_method_that_does_not_suit_the_task_is_refused(n_classes, name):
    with refused("is not a method for"):
        analyse(study(n_classes), ModelSettings(methods=(name,)))
