import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special
from sklearn.linear_model import LogisticRegression

from regionlens.core.fitting.folds import Fold
from regionlens.core.models import backprop
from regionlens.core.models.network import Network
from tests.core.synthetic import SIZES, scaled, study, validate

FOLD = Fold(np.arange(30), np.arange(30, 36))


@pytest.mark.parametrize("softmax", [False, True])
@pytest.mark.parametrize("hidden", [0, 4])
def test_loss_is_cross_entropy_and_gradients_match_finite_differences(hidden, softmax):
    rng = np.random.default_rng(0)
    inputs, wanted = rng.standard_normal((12, 5)), np.eye(3)[np.arange(12) % 3]
    network = Network(inputs, wanted, hidden, softmax)
    x, direction = rng.standard_normal((2, 39 if hidden else 18))
    numeric = [(network.evaluate(x + h)[0] - network.evaluate(x - h)[0]) / 2e-6 for h in 1e-6 * np.eye(len(x))]
    further, further_gradient = network.evaluate(x + 0.3 * direction)
    loss, gradient = network.evaluate(x)
    assert_allclose(gradient, numeric, atol=1e-7)
    assert_allclose(network.along(x, direction)[0](0.3), [further, further_gradient @ direction])

    first, head = network.split(x)
    logits = head.logits(inputs @ first)
    likelihood = special.softmax(logits, axis=1) ** wanted if softmax else special.expit((2 * wanted - 1) * logits)
    assert loss == pytest.approx(-np.log(likelihood).sum() / 12)


@pytest.mark.parametrize("sizes", [SIZES, (1, 2, 3, 2, 2)], ids=["more voxels", "more samples"])
@pytest.mark.parametrize("layer", ["sigmoid", "softmax"])
@pytest.mark.parametrize(("name", "hidden"), [("backprop2", 0), ("backprop3", 15)])
def test_sample_space_agrees_with_training_on_voxels(monkeypatch, name, hidden, layer, sizes):
    monkeypatch.setattr(backprop, "MAX_ITER", 25)  # rounding errors grow along a long descent
    data = study(3, sizes=sizes)
    fit, X = validate(data, name, [FOLD], output_layer=layer).fits[0].fitted, scaled(data, FOLD.train)
    first, head, descent = backprop.train(X[:30], data.targets.coded[:30], hidden, layer == "softmax", seed=0)
    assert_allclose(fit.losses, descent.values, atol=1e-6)
    assert_allclose(fit.decisions, head.logits(X @ first), atol=1e-4)


def test_two_layers_reach_logistic_regressions_optimum_when_classes_overlap():
    data = study(effect=0.3, sizes=(1, 1, 2))
    fit, X = validate(data, "backprop2", [FOLD], output_layer="softmax").fits[0], scaled(data, FOLD.train)
    reference = LogisticRegression(C=1e12, tol=1e-10).fit(X[:30], data.targets.y[:30] == 0)
    assert_allclose(fit.decisions[:, 0], reference.decision_function(X), atol=1e-4)


def test_hidden_units_learn_exclusive_or():
    corners = np.tile([[-1.0, -1], [-1, 1], [1, -1], [1, 1]], (10, 1))
    y = (corners.prod(axis=1) > 0).astype(int)
    inputs = corners + np.random.default_rng(0).normal(0, 0.2, corners.shape)
    first, head, _ = backprop.train(inputs, np.eye(2)[y], 15, softmax=False, seed=0)
    assert (head.logits(inputs @ first).argmax(axis=1) == y).all()
