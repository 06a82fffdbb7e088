import os
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.mixture import GaussianMixture

import fastrwr
from fastrwr import InvalidValueError, LimitError, Mixture, fit_mixture
from tests.builders import assert_same_mixture, random_mixture, run_python


def assert_valid(mixture, X):
    assert np.isfinite(mixture.log_density(X)).all()
    # The constructor refuses whatever is not a mixture.
    Mixture(mixture.weights, mixture.means, mixture.covariances, backend=mixture.backend)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("components", "features", "steps"), [(1, 1, 1), (6, 4, 1), (6, 4, 10), (5, 17, 3)])
def test_em_steps_agree_with_scikit_learn(backend, components, features, steps):
    X = random_mixture(components, features, 1, backend, spread=0.3).sample(2003)
    start = random_mixture(components, features, 2, backend, spread=0.3)
    precisions = np.linalg.inv(start.covariances)
    options = {"weights_init": start.weights, "means_init": start.means, "precisions_init": precisions}
    theirs = GaussianMixture(components, reg_covar=0, max_iter=steps, tol=0, **options).fit(X)
    ours = fit_mixture(X, init=start, max_iter=steps, tol=0)
    assert_same_mixture(ours, Mixture(theirs.weights_, theirs.means_, theirs.covariances_))
    assert ours.fit_summary == (steps, False, pytest.approx(theirs.lower_bound_))
    assert ours.counts.sum() == pytest.approx(2003)
    assert ours.backend == backend


def test_a_reward_weighted_step_follows_equations_12_to_15(backend):
    start = random_mixture(5, 3, backend=backend, spread=1)
    X, rewards = start.sample(333), np.random.default_rng(0).random((333, 5))
    weights = rewards * start.responsibilities(X)
    means = [np.average(X, axis=0, weights=column) for column in weights.T]
    covariances = [np.cov(X.T, aweights=column, bias=True) for column in weights.T]
    fitted = fit_mixture(X, rewards=rewards, init=start, max_iter=1)
    assert_same_mixture(fitted, Mixture(weights.sum(0) / weights.sum(), means, covariances))
    np.testing.assert_allclose(fitted.counts, weights.sum(0))


def test_with_rewards_each_component_stays_with_its_action(backend):
    X = np.random.default_rng(0).uniform(-1, 1, (500, 1))
    fitted = fit_mixture(X, rewards=np.hstack([X > 0.5, X > 9, X < -0.5]), backend=backend)
    assert fitted.means[[0, 2], 0] == pytest.approx([0.75, -0.75], abs=0.03)
    assert fitted.weights[1] == 0


def test_weights_count_as_copies(backend):
    start = random_mixture(3, 2, backend=backend)
    X, weights = start.sample(200), np.random.default_rng(0).integers(0, 4, 200)
    X[weights == 0] = 1e9
    weighted = fit_mixture(X, sample_weight=weights, init=start)
    copied = fit_mixture(X.repeat(weights, axis=0), init=start)
    assert_same_mixture(weighted, copied)
    np.testing.assert_allclose(weighted.counts, copied.counts)
    assert abs(fit_mixture(X, 3, sample_weight=weights, backend=backend).means).max() < 20


@pytest.mark.parametrize("n_components", [None, range(2, 9), [7, 4]])
@pytest.mark.parametrize("weight", [None, 1e-3])
def test_bic_finds_the_number_of_components(backend, n_components, weight):
    X = random_mixture(4, 3, backend=backend, spread=8).sample(1000)
    weights = weight and np.full(1000, weight)
    assert fit_mixture(X, n_components, weights, backend=backend).n_components == 4


def test_bic_is_not_fooled_by_components_on_single_rows(backend):
    found = [
        fit_mixture(np.random.default_rng(seed).normal(size=(40, 3)), backend=backend).n_components
        for seed in range(10)
    ]
    assert found.count(1) >= 9


def test_the_start_is_as_good_as_scikit_learns(backend):
    gaps = []
    for seed in range(8):
        X = random_mixture(8, 4, seed, backend, spread=3).sample(1500)
        theirs = GaussianMixture(8, tol=1e-4, max_iter=500, random_state=seed).fit(X).score(X)
        gaps.append(fit_mixture(X, 8, seed=seed, backend=backend).log_density(X).mean() - theirs)
    assert np.mean(gaps) > -0.02


@pytest.mark.parametrize("scale", [[1e3, 1e3, 1e3], [1, 1e-4, 1]])
@pytest.mark.parametrize("n_components", [5, None])
@pytest.mark.parametrize("decimals", [0, 9])
def test_units_change_nothing(backend, scale, n_components, decimals):
    X, scale = random_mixture(4, 3, backend=backend).sample(600).round(decimals), np.array(scale)
    plain, scaled = (fit_mixture(table, n_components, backend=backend) for table in (X, X * scale))
    back = Mixture(scaled.weights, scaled.means / scale, scaled.covariances / np.outer(scale, scale))
    assert_same_mixture(plain, back, 1e-7)


@pytest.mark.parametrize(("offset", "kind"), [(1e4, np.float32), (1.8e9, np.float64)])
def test_a_large_offset_costs_no_digits(backend, offset, kind):
    X = (offset + 0.1 * np.random.default_rng(0).normal(size=(5000, 2))).astype(kind)
    expected = np.cov((X.astype(float) - offset).T, bias=True)
    np.testing.assert_allclose(fit_mixture(X, 1, backend=backend).covariances[0], expected, rtol=1e-9)


def awkward_tables():
    generator = np.random.default_rng(0)
    normal = generator.normal(size=(300, 14))
    return {
        "scales": normal * np.logspace(-9, 9, 14),
        "constant": np.column_stack([normal[:, :2], np.full(300, 0.1), np.zeros(300)]),
        "three points": normal[:3, :2].repeat(200, axis=0),
        "one point": np.ones((7, 3)),
        "collinear": normal[:, :1] * [1, 2, -3],
        "fewer rows than features": normal[:8],
        "outlier": np.vstack([normal[:, :2], [1e12, 0]]),
    }


@pytest.mark.parametrize("name", awkward_tables())
def test_awkward_data_gives_a_valid_model_for_every_seed(backend, name):
    X = awkward_tables()[name]
    for seed in range(10):
        mixture = fit_mixture(X, 7, seed=seed, backend=backend)
        assert_valid(mixture, X)
        assert np.isfinite(mixture.regressor([1]).mean(X[:, [1]])).all()
    assert_valid(fit_mixture(X, backend=backend), X)


def test_a_real_log_of_a_standing_arm_gives_a_valid_model(backend, data):
    X = np.loadtxt(data / "ur-rtde" / "robot_data.csv", skiprows=1)[:, :64]
    assert_valid(fit_mixture(X, 4, backend=backend), X)


def test_an_emptied_component_is_put_back_to_work(backend):
    X = np.random.default_rng(0).normal(size=(600, 1)) + np.repeat([[-5], [5]], 300, axis=0)
    start = Mixture([0.5, 0.5], [[0], [1e3]], [[[1]], [[1]]], backend=backend)
    assert sorted(fit_mixture(X, init=start).means.ravel()) == pytest.approx([-5, 5], abs=0.2)


def test_an_outlier_does_not_blur_the_other_components(backend):
    X = np.vstack([np.random.default_rng(0).normal(size=(500, 1)), [[1e12]]])
    fitted = fit_mixture(X, 2, backend=backend)
    assert fitted.covariances[fitted.weights.argmax()].item() == pytest.approx(X[:500].var())


def test_a_start_far_from_the_data_costs_no_digits(backend):
    X = 1.8e9 + np.random.default_rng(0).normal(size=(500, 1))
    fitted = fit_mixture(X, init=Mixture([1], [[0]], [[[1]]], backend=backend))
    assert fitted.covariances.item() == pytest.approx(X.var())


def test_a_data_frames_columns_become_the_names(backend):
    frame = pd.DataFrame(random_mixture(2, 2, backend=backend).sample(100), columns=["pitch", "yaw"])
    fitted = fit_mixture(frame, 2, backend=backend)
    assert fitted.names == ("pitch", "yaw")
    assert_same_mixture(fit_mixture(frame[["yaw", "pitch"]], init=fitted), fit_mixture(frame, init=fitted), 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_components": 5}, "5 components are more than the 3 rows"),
        ({"n_components": 3, "sample_weight": [1, 0, 1]}, "3 components are more than the 2 rows"),
        ({"n_components": 0}, "n_components"),
        ({"n_components": 1.5}, "n_components"),
        ({"sample_weight": np.ones(356)}, r"\(356,\), but X's 3 rows need \(3,\)"),
        ({"sample_weight": [1, 1, -2]}, "negative in row 2"),
        ({"sample_weight": [0, 0, 0]}, "zero in every row"),
        ({"rewards": np.full((3, 2), 2)}, r"rewards must be in \[0, 1\]"),
        ({"rewards": np.ones((3, 2)), "n_components": 3}, "rewards has 2 components"),
        ({"X": [[0, 1], [2, np.nan]]}, "nan in row 1, column 1"),
        ({"X": [[np.inf, 1], [2, 3]]}, "inf in row 0, column 0"),
        ({"X": [1, 2, 3]}, "reshape"),
        ({"X": [["a", "b"]]}, "real numbers"),
        ({"tol": -1}, "tol"),
        ({"seed": "now"}, "seed"),
    ],
)
def test_bad_arguments_name_their_cause(backend, arguments, message):
    with pytest.raises(InvalidValueError, match=message):
        fit_mixture(**{"X": np.eye(3), "backend": backend, **arguments})


@pytest.mark.parametrize(
    ("shape", "n_components"), [((10**9, 2), 1), ((10, 65), 1), ((9, 2), range(1, 10**12))]
)
def test_a_fit_past_the_limits_is_refused_at_once(shape, n_components):
    with pytest.raises(LimitError):
        fit_mixture(np.broadcast_to(np.float32(0), shape), n_components)


@pytest.mark.parametrize(("rows", "n_components"), [(60_000, 9), (800, None)])
def test_the_number_of_threads_changes_no_bit(backend, rows, n_components):
    X, results = random_mixture(5, 6, backend=backend).sample(rows), []
    try:
        for count in 1, 2, 3:
            fastrwr.set_threads(count)
            fitted = fit_mixture(X, n_components, max_iter=5, backend=backend)
            answers = fitted.covariances, fitted.log_density(X), fitted.regressor([0, 1]).mean(X[:, :2])
            results.append(b"".join(answer.tobytes() for answer in answers))
    finally:
        fastrwr.set_threads(None)
    assert len(set(results)) == 1


@pytest.mark.parametrize("seed", range(5))
def test_em_climbs_and_converges_on_collinear_columns(backend, seed):
    X = np.random.default_rng(seed).normal(size=(200, 1)) * [1, 2, -1e-3]
    fits = [fit_mixture(X, 3, tol=0, max_iter=steps, backend=backend) for steps in range(2, 100, 7)]
    assert np.diff([fit.fit_summary.log_likelihood for fit in fits]).min() > -1e-9
    assert fit_mixture(X, 3, backend=backend).fit_summary.converged


def test_a_search_keeps_to_its_number_of_threads(backend, monkeypatch):
    monkeypatch.setenv("FASTRWR_THREADS", "2")
    X, started, start = random_mixture(5, 6, backend=backend).sample(30_000), [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda thread: (started.append(thread), start(thread)))
    fit_mixture(X, range(8, 12), max_iter=3, backend=backend)
    assert len(started) == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_threads_end_with_the_call_and_work_again_after_a_fork(backend):
    code = """
import os, signal, threading, numpy as np, fastrwr
X = np.random.default_rng(0).normal(size=(100_000, 6))
fit = lambda: fastrwr.fit_mixture(X, 8, max_iter=2).means.tobytes()
before = fit()
if not os.fork():
    signal.alarm(120)
    os._exit(fit() != before)
print(threading.active_count(), os.wait()[1])
"""
    assert run_python(code, FASTRWR_BACKEND=backend, FASTRWR_THREADS="2") == "1 0"
