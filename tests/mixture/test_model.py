import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from fastrwr import FastrwrError, InvalidValueError, LimitError, Mixture
from tests.builders import assert_same_mixture, random_mixture

SIZES = [(1, 1), (5, 2), (16, 8), (7, 13), (33, 3), (3, 64)]


@pytest.mark.parametrize(("components", "features"), SIZES)
def test_densities_and_responsibilities_agree_with_scikit_learn(backend, components, features):
    X = random_mixture(components, features, backend=backend).sample(1001)
    theirs = GaussianMixture(components, random_state=0, tol=1).fit(X)
    ours = Mixture(theirs.weights_, theirs.means_, theirs.covariances_, backend=backend)
    np.testing.assert_allclose(ours.log_density(X), theirs.score_samples(X), rtol=1e-9)
    np.testing.assert_allclose(ours.responsibilities(X), theirs.predict_proba(X), atol=1e-9)
    assert ours.bic(X) == pytest.approx(theirs.bic(X), rel=1e-9)
    for x in X[:5]:
        assert ours.log_density(x) == pytest.approx(theirs.score_samples([x])[0], rel=1e-9)
        np.testing.assert_allclose(ours.responsibilities(x), theirs.predict_proba([x])[0], atol=1e-9)


def test_the_largest_model_agrees_with_scipy(backend):
    generator = np.random.default_rng(0)
    means, x = generator.normal(size=(1024, 64)), generator.normal(size=64)
    mixture = Mixture(np.full(1024, 1 / 1024), means, np.tile(np.eye(64), (1024, 1, 1)), backend=backend)
    expected = logsumexp(multivariate_normal(x).logpdf(means)) - np.log(1024)
    assert [mixture.log_density(x), *mixture.log_density([x])] == pytest.approx([expected] * 2, rel=1e-12)


@pytest.mark.parametrize("far", [100.0, 1e8, 1e60])
def test_far_samples_get_finite_answers(backend, far):
    mixture = Mixture([0.5, 0.5], [[1, 0], [0, 1]], [np.eye(2)] * 2, backend=backend)
    for x in [far, far], [[far, far]]:
        assert np.isfinite(mixture.log_density(x)).all()
        np.testing.assert_allclose(mixture.responsibilities(x).ravel(), [0.5, 0.5])
    assert np.isfinite(mixture.regressor(0).mean(far)).all()


def test_a_component_of_no_weight_is_never_responsible(backend):
    mixture = Mixture([0, 1], [[0], [100]], [[[1]], [[1]]], backend=backend)
    assert mixture.responsibilities(0).tolist() == [0, 1]
    assert mixture.responsibilities([[0]]).tolist() == [[0, 1]]
    mixture.update(0)
    assert mixture.counts.tolist() == [0, 21]


def test_very_different_variances_are_accepted(backend):
    mixture = Mixture([1], [[0, 0]], [np.diag([1e4, 1e-8])], backend=backend)
    assert mixture.log_density([100, 1e-4]) == pytest.approx(-1 - np.log(2 * np.pi * 1e-2))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"covariances": [np.eye(2), [[1, 0.5], [0.1, 1]]]}, "component 1 is not symmetric"),
        ({"covariances": [np.eye(2), [[1, 2], [2, 1]]]}, "component 1 is not positive definite"),
        ({"covariances": [np.diag([1, 0]), np.eye(2)]}, "component 0 .* feature 1 has the variance 0"),
        ({"covariances": np.eye(2)}, r"shape \(2, 2\), but these means need \(2, 2, 2\)"),
        ({"weights": [0.5, 0.6]}, "sum to 1.1"),
        ({"weights": [1.5, -0.5]}, "-0.5 at index 1"),
        ({"means": [[0, 0], [np.nan, 1]]}, "nan in row 1, column 0"),
        ({"means": [[0, 0], [1]]}, "rows of one length"),
        ({"means": [[0, 0], [1j, 1]]}, "real numbers"),
        ({"sample_count": 0}, "sample_count"),
        ({"names": ["a", "a"]}, "differ"),
        ({"backend": "numpy"}, "'numba' or 'c'"),
    ],
)
def test_bad_parameters_name_their_cause(change, message):
    good = {"weights": [0.5, 0.5], "means": [[0, 0], [1, 1]], "covariances": [np.eye(2)] * 2}
    with pytest.raises(InvalidValueError, match=message):
        Mixture(**{**good, **change})


@pytest.mark.parametrize("shape", [(1025, 2), (2, 65), (10**7, 10**3)])
def test_a_model_past_the_limits_is_refused_before_it_is_copied(shape):
    with pytest.raises(LimitError, match="limit"):
        Mixture([1], np.broadcast_to(0.0, shape), [[[1]]])


def test_parameters_cannot_be_changed_from_outside(backend):
    means = np.zeros((1, 2))
    mixture = Mixture([1], means, [np.eye(2)], backend=backend)
    means += 5
    assert not mixture.means.any()
    for array in mixture.weights, mixture.means, mixture.covariances, mixture.counts:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1


def test_updates_equal_the_batch_estimate(backend):
    X = random_mixture(1, 5, backend=backend).sample(200) + 1e4
    mixture = Mixture([1], [X[:20].mean(0)], [np.cov(X[:20].T, bias=True)], 20, backend=backend)
    for x in X[20:]:
        mixture.update(x)
    assert_same_mixture(mixture, Mixture([1], [X.mean(0)], [np.cov(X.T, bias=True)], backend=backend))
    assert mixture.counts == pytest.approx([200])


def test_an_update_weighs_each_component_by_responsibility_and_reward(backend):
    mixture = random_mixture(6, 3, backend=backend, spread=0.5)
    x, rewards = np.array([0.3, -0.2, 0.1]), np.array([1, 0, 0.5, 1, 0.2, 0])
    w, count, delta = mixture.responsibilities(x) * rewards, mixture.counts, x - mixture.means
    step = w / (count + w)
    scatter = step[:, None, None] * delta[:, :, None] * delta[:, None, :]
    covariances = (1 - step)[:, None, None] * (mixture.covariances + scatter)
    expected = Mixture((count + w) / (count + w).sum(), mixture.means + step[:, None] * delta, covariances)
    mixture.update(x, rewards)
    assert_same_mixture(mixture, expected, 1e-12)


def test_a_batch_update_goes_in_order_or_not_at_all(backend):
    together, apart = (random_mixture(3, 2, backend=backend) for _ in range(2))
    X, rewards = together.sample(9), np.random.default_rng(0).random((9, 3))
    together.update(X, rewards)
    for x, reward in zip(X, rewards, strict=True):
        apart.update(x, reward)
    X[7, 1] = np.inf
    with pytest.raises(FastrwrError, match="row 7, column 1"):
        together.update(X)
    assert_same_mixture(together, apart, 0)


def test_samples_have_the_mixtures_moments_in_no_order(backend):
    mixture = random_mixture(3, 2, backend=backend)
    draws = mixture.sample(400_000, seed=1)
    mean = mixture.weights @ mixture.means
    between = np.cov(mixture.means.T, aweights=mixture.weights, bias=True)
    np.testing.assert_allclose(draws[:20_000].mean(0), mean, atol=0.05)
    np.testing.assert_allclose(np.cov(draws.T), between + mixture.covariances.T @ mixture.weights, atol=0.03)
    assert np.array_equal(mixture.sample(5, seed=1), mixture.sample(5, seed=1))
    assert mixture.sample(0).shape == (0, 2)


def test_a_marginal_keeps_the_order_asked_for(backend):
    mixture = random_mixture(4, 5, backend=backend, names=list("abcde"))
    marginal = mixture.marginal(["d", 0])
    expected = Mixture(
        mixture.weights, mixture.means[:, [3, 0]], mixture.covariances[:, [3, 0]][:, :, [3, 0]]
    )
    assert_same_mixture(marginal, expected, 1e-12)
    assert marginal.names == ("d", "a")


@pytest.mark.parametrize("indices", [[], [0, 0], [5], ["z"], [0.5], [True]])
def test_bad_indices_are_refused(indices):
    with pytest.raises(InvalidValueError, match="indices"):
        random_mixture(2, 3).marginal(indices)


def test_a_data_frames_columns_are_matched_by_name(backend):
    mixture = random_mixture(3, 2, backend=backend, names=["pitch", "yaw"])
    frame = pd.DataFrame({"yaw": [1.0, 2.0], "pitch": [3, 4]})
    np.testing.assert_array_equal(mixture.log_density(frame), mixture.log_density([[3, 1], [4, 2]]))
    assert mixture.log_density(frame.iloc[0]) == mixture.log_density([3, 1])
    with pytest.raises(
        InvalidValueError, match=r"columns \(yaw, roll\), but this mixture expects \(pitch, yaw\)"
    ):
        mixture.log_density(frame.rename(columns={"pitch": "roll"}))


def test_an_empty_batch_gives_empty_results(backend):
    mixture = random_mixture(3, 2, backend=backend)
    assert mixture.log_density(np.empty((0, 2))).shape == (0,)
    assert mixture.responsibilities(np.empty((0, 2))).shape == (0, 3)
    assert mixture.regressor(0).covariance(np.empty((0, 1))).shape == (0, 1, 1)


def test_a_batch_may_be_answered_into_its_own_memory(backend):
    mixture = random_mixture(3, 3, backend=backend)
    X = mixture.sample(200)
    expected = mixture.responsibilities(X[:-40])
    assert np.array_equal(mixture.responsibilities(X[:-40], out=X[40:]), expected)
