import copy

import numba
import numpy as np
import pytest

from fastrwr import ActionSelector, DonutPolicy, InvalidValueError, jit
from tests.builders import assert_same_mixture, random_mixture


@numba.njit
def run_mixture(mixture, regressor, X, rewards, shares, means):
    total = 0.0
    for i in range(len(X)):
        jit.update(mixture, X[i])
        jit.update(mixture, X[i], rewards)
        jit.responsibilities(mixture, X[i], shares[i])
        jit.mean(regressor, X[i, :1], means[i])
        total += jit.log_density(mixture, X[i])
    return total


def test_a_compiled_loop_on_a_mixture_does_what_python_does():
    mixture = random_mixture(5, 3)
    twin, regressor, X, rewards = (
        copy.copy(mixture),
        mixture.regressor(0),
        mixture.sample(20),
        np.full(5, 0.5),
    )
    shares, means = np.empty((20, 5)), np.empty((20, 2))
    total = run_mixture(jit.state(mixture), jit.state(regressor), X, rewards, shares, means)
    for x, share in zip(X, shares, strict=True):
        twin.update(x)
        twin.update(x, rewards)
        np.testing.assert_allclose(share, twin.responsibilities(x), atol=1e-12)
        total -= twin.log_density(x)
    assert total == pytest.approx(0, abs=1e-10)
    np.testing.assert_allclose(means, regressor.mean(X[:, :1]), atol=1e-12)
    assert_same_mixture(mixture, twin, 1e-12)
    X[0, 0] = np.nan
    with pytest.raises(InvalidValueError, match="NaN"):
        run_mixture(jit.state(mixture), jit.state(regressor), X, rewards, shares, means)
    assert_same_mixture(mixture, twin, 1e-12)


@numba.njit
def run_selector(selector, X, allowed, chances):
    chosen = []
    for x in X:
        chosen.append(jit.select(selector, x))
        jit.learn(selector, x, chosen[-1], (x[0] > 0) == chosen[-1])
    jit.learn_all(selector, X[0], allowed)
    jit.success_probability(selector, X[0], chances)
    return chosen, jit.best(selector, X[0], allowed), jit.best(selector, X[0], None, 1.0)


def test_a_compiled_loop_on_a_selector_does_what_python_does():
    selector = ActionSelector.from_examples([[-1, 0], [1, 0]], [0, 1])
    twin, X, chances = copy.copy(selector), np.random.default_rng(0).normal(size=(50, 2)), np.empty(2)
    chosen, only, none = run_selector(jit.state(selector), X, np.array([0.0, 1.0]), chances)
    for x, action in zip(X, chosen, strict=True):
        assert twin.select(x) == action
        twin.update(x, action, (x[0] > 0) == action)
    twin.update_all(X[0], [0, 1])
    assert (only, none) == (1, jit.NO_ACTION)
    np.testing.assert_allclose(
        [chances, selector.success_probability(X[0])], [twin.success_probability(X[0])] * 2
    )
    with pytest.raises(InvalidValueError, match="does not fit"):
        jit.learn(jit.state(selector), X[0], jit.NO_ACTION, 1.0)


def test_a_compiled_loop_on_a_policy_does_what_python_does():
    @numba.njit
    def run(policy, positions, out):
        for i in range(len(positions)):
            jit.velocity(policy, positions[i], out[i])
            jit.reset(policy)

    policy = DonutPolicy(random_mixture(3, 4), [0, 1])
    twin, positions, out = copy.copy(policy), random_mixture(3, 4).sample(5)[:, :2].copy(), np.empty((5, 2))
    run(jit.state(policy), positions, out)
    for position, velocity in zip(positions, out, strict=True):
        np.testing.assert_allclose(velocity, twin.velocity(position), atol=1e-9)
        twin.reset()


def test_what_a_kernel_would_misread_is_refused():
    mixture = random_mixture(2, 2)
    with pytest.raises(InvalidValueError, match="not contiguous"):
        jit.log_density(jit.state(mixture), np.zeros(4)[::2])
    for state, x in [
        (jit.state(mixture), np.zeros((1, 2))),
        (jit.state(mixture), np.zeros(2, np.float32)),
        (jit.state(mixture.regressor(0)), np.zeros(2)),
    ]:
        with pytest.raises(numba.TypingError):
            jit.log_density(state, x)
