import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastrwr import Mixture, fit_mixture
from tests.builders import assert_same_mixture, random_mixture

quick = settings(derandomize=True, deadline=None, max_examples=40, database=None)
models = st.tuples(st.integers(1, 11), st.integers(2, 9), st.integers(0, 2**32))


@quick
@given(models, st.floats(-6, 30))
def test_responsibilities_sum_to_one(backend, model, magnitude):
    mixture = random_mixture(*model, backend)
    X = mixture.sample(5) * 10**magnitude
    for shares in *mixture.responsibilities(X), mixture.responsibilities(X[0]):
        assert shares.min() >= 0
        assert shares.sum() == pytest.approx(1, abs=1e-12)


@quick
@given(models)
def test_em_never_lowers_the_likelihood(backend, model):
    X = random_mixture(*model, backend).sample(500)
    mixture = fit_mixture(X, 4, max_iter=1, backend=backend)
    for _ in range(8):
        before = mixture.log_density(X).mean()
        mixture = fit_mixture(X, init=mixture, max_iter=1)
        assert mixture.log_density(X).mean() >= before - 1e-9


@quick
@given(models)
def test_units_and_the_order_of_components_change_nothing(backend, model):
    plain, generator = random_mixture(*model, backend), np.random.default_rng(model[2])
    order, scale = generator.permutation(model[0]), 10 ** generator.uniform(-8, 8, model[1])
    covariances = plain.covariances[order] * np.outer(scale, scale)
    other = Mixture(plain.weights[order], (plain.means[order] + 7) * scale, covariances, backend=backend)
    for x in plain.sample(5):
        plain.update(x)
        other.update((x + 7) * scale)
    np.testing.assert_allclose(
        other.responsibilities((x + 7) * scale), plain.responsibilities(x)[order], atol=1e-9
    )
    predicted = other.regressor(-1).mean((x[-1] + 7) * scale[-1]) / scale[:-1] - 7
    np.testing.assert_allclose(predicted, plain.regressor(-1).mean(x[-1]), atol=1e-9)


@quick
@given(models)
def test_the_joint_is_the_marginal_times_the_conditional(backend, model):
    mixture = random_mixture(*model, backend)
    x = mixture.sample(1)[0]
    parts = mixture.marginal(-1).log_density(x[-1]) + mixture.condition(-1, x[-1]).log_density(x[:-1])
    assert parts == pytest.approx(mixture.log_density(x), abs=1e-9)


@quick
@given(models, st.integers(1, 100))
def test_the_backends_agree(backends, model, rows):
    first, second = (random_mixture(*model, backend) for backend in backends)
    X, generator = first.sample(rows), np.random.default_rng(rows)
    table, rewards = first.sample(2000), generator.random((2000, model[0]))
    for call in (
        lambda m: m.log_density(X),
        lambda m: m.log_density(X[0]),
        lambda m: m.responsibilities(X),
        lambda m: m.responsibilities(X[0]),
        lambda m: m.regressor(1).mean(X[:, [1]]),
        lambda m: fit_mixture(table, None, rewards[:, 0], rewards, m, max_iter=2).covariances,
    ):
        np.testing.assert_allclose(call(first), call(second), rtol=1e-10, atol=1e-10)
    for mixture in first, second:
        mixture.update(X, rewards[:rows])
    assert_same_mixture(first, second, 1e-10)
