import numpy as np
import pytest
from gmr import GMM

from fastrwr import InvalidValueError, Mixture, fit_mixture
from tests.builders import assert_same_mixture, random_mixture


def assert_agrees_with_gmr(mixture, inputs, X):
    theirs = GMM(mixture.n_components, mixture.weights, mixture.means, mixture.covariances)
    regressor = mixture.regressor(inputs)
    np.testing.assert_allclose(regressor.mean(X), theirs.predict(inputs, X), rtol=1e-9, atol=1e-9)
    for x, covariance in zip(X[:5], regressor.covariance(X), strict=False):
        given = theirs.condition(inputs, x)
        np.testing.assert_allclose(regressor.mean(x), given.to_mvn().mean, rtol=1e-9, atol=1e-9)
        np.testing.assert_allclose(covariance, given.to_mvn().covariance, rtol=1e-9, atol=1e-9)
        np.testing.assert_allclose(regressor.covariance(x), covariance, rtol=1e-9, atol=1e-12)
        assert_same_mixture(
            mixture.condition(inputs, x), Mixture(given.priors, given.means, given.covariances)
        )


@pytest.mark.parametrize(
    ("components", "features", "inputs"), [(1, 2, [1]), (8, 14, range(7)), (13, 5, [4, 1])]
)
def test_regression_agrees_with_gmr(backend, components, features, inputs):
    mixture = random_mixture(components, features, backend=backend, spread=1)
    assert_agrees_with_gmr(mixture, np.array(inputs), mixture.sample(50)[:, inputs])


def test_regression_agrees_with_gmr_on_real_demonstrations(backend, data):
    positions = np.load(data / "franka" / "pouring.npy")[:, :, :3]
    X = np.concatenate([positions, np.gradient(positions, axis=1) * 100], axis=2)
    mixture = fit_mixture(X[1:].reshape(-1, 6), 6, backend=backend)
    assert_agrees_with_gmr(mixture, np.arange(3), X[0, ::20, :3])


def test_a_batch_for_several_threads_equals_its_rows_even_in_place(backend):
    regressor = random_mixture(16, 4, backend=backend).regressor([0, 1])
    memory = np.random.default_rng(0).normal(size=(50_001, 2))
    X, out = memory[:-1], memory[1:]
    expected = [regressor.mean(x) for x in X[::499]]
    np.testing.assert_allclose(regressor.mean(X, out)[::499], expected, rtol=1e-12)
    X[-1] = np.nan
    with pytest.raises(InvalidValueError, match="row 49999"):
        regressor.mean(X)


def test_the_papers_conditional(backend, reference):
    donut = reference["donut"]
    mixture = Mixture(donut["weights"], donut["means"], donut["covariances"], backend=backend)
    assert_same_mixture(
        mixture.condition(donut["inputs"], donut["position"]), Mixture(**donut["conditional"])
    )
    assert mixture.regressor(donut["inputs"]).mean(donut["position"]) == pytest.approx(
        donut["mean"], abs=1e-9
    )


def test_conditioning_takes_any_spelling_and_order(backend):
    mixture = random_mixture(3, 4, backend=backend)
    for value in 0.5, [[0.5]], np.float32(0.5):
        assert_same_mixture(mixture.condition(2, value), mixture.condition([2], [0.5]), 0)
    assert_same_mixture(mixture.condition([3, 0], [1, 2]), mixture.condition([0, 3], [2, 1]))


def test_the_mode_is_on_a_peak_where_the_mean_is_not(backend):
    regressor = Mixture([0.5, 0.5], [[0, -1], [0, 1]], [np.eye(2) * 0.01] * 2, backend=backend).regressor([0])
    assert regressor.mean([0]) == pytest.approx([0])
    assert abs(regressor.mode([0])) == pytest.approx([1])


@pytest.mark.parametrize("seed", range(5))
def test_no_point_of_a_grid_is_more_likely_than_the_mode(backend, seed):
    mixture = random_mixture(12, 3, seed, backend, spread=1)
    grid = np.stack(np.meshgrid(*[np.linspace(-4, 4, 200)] * 2), axis=-1).reshape(-1, 2)
    X = np.linspace(-2, 2, 5)[:, None]
    for x, mode in zip(X, mixture.regressor(0).mode(X), strict=True):
        conditional = mixture.condition(0, x)
        assert conditional.log_density(mode) >= conditional.log_density(grid).max() - 1e-9


def test_a_regressor_is_a_snapshot(backend):
    mixture = random_mixture(3, 2, backend=backend)
    regressor = mixture.regressor([0])
    before = regressor.mean([1]), regressor.covariance([1])
    mixture.update([1, 50])
    assert (regressor.mean([1]), regressor.covariance([1])) == before


def test_something_must_be_left_to_predict():
    with pytest.raises(InvalidValueError, match="none to predict"):
        random_mixture(2, 2).regressor([1, 0])
