"""The kernels find the peak that NumPy and SciPy find, and agree with each other."""

import copy
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.donut import lbfgs_peak, policy_and_position
from bench.studies import donut_search as study
from fastrwr import DonutPolicy, MissingDependencyError, Mixture, kernels

# On a flat ring the search magnifies rounding, now and then by a lot, so these seeds never change.
SEEDS = st.sampled_from(range(20))
quick = settings(derandomize=True, deadline=None, max_examples=int(os.environ.get("FASTRWR_FUZZ", 40)))


def assert_finds_peaks(cases, joints):
    shares = [study.share_of_peak(*case, starts=16) for case in cases]
    assert min(shares) >= (0.999 if joints <= 3 else 0.99)


@pytest.mark.parametrize(("joints", "count"), [(1, 30), (2, 18), (3, 9), (7, 18), (32, 3)])
def test_peak_of_random_models(backend, joints, count):
    assert_finds_peaks(study.random_cases(joints, count, backend, seed=len(backend)), joints)


@pytest.mark.parametrize("joints", [1, 2, 3, 7])
def test_peak_of_models_fitted_to_a_franka(backend, data, joints):
    recording = np.load(data / "franka" / "pouring.npy")
    assert_finds_peaks(study.fitted_cases([recording], joints, 15, backend, seed=len(backend)), joints)


@pytest.mark.parametrize("joints", [1, 2, 7])
def test_peak_of_models_fitted_to_simulated_reaches(backend, joints):
    generator = np.random.default_rng(joints)
    progress = (1 - np.cos(np.linspace(0, np.pi, 400)))[:, None] ** generator.uniform(1, 2, (4, 1, joints))
    recording = progress + generator.normal(size=progress.shape).cumsum(axis=1) / 1000
    assert_finds_peaks(study.fitted_cases([recording], joints, 9, backend), joints)


def test_the_numpy_reference_is_the_policys_density(backend):
    for policy, position, exploration in study.random_cases(3, 6, backend):
        velocities = policy.conditional(position).sample(20)
        expected = np.exp(study.Landscape(policy, position, exploration)(velocities))
        np.testing.assert_allclose(policy.density(position, velocities, exploration), expected, rtol=1e-9)


def test_the_benchmarks_peak_is_no_worse_than_its_peers(backend):
    policy, position = policy_and_position("K=8 joints=7", backend)
    landscape = study.Landscape(policy, position)
    assert landscape(policy.velocity(position))[0] >= lbfgs_peak(landscape) - 1e-9


@pytest.mark.parametrize("joints", [1, 3, 7])
def test_a_needle_beside_a_wide_component_is_found(backend, joints):
    covariances = [np.eye(joints + 1), np.diag([1, *[1e-12] * joints])]
    mixture = Mixture(
        [0.999, 0.001], [[0] * (joints + 1), [0, *[2.345] * joints]], covariances, backend=backend
    )
    velocity = DonutPolicy(mixture, [0], as_published=True).velocity(0, 1.0)
    assert np.linalg.norm(velocity - 2.345) == pytest.approx(6e-6, rel=1e-3)


def test_bounds_far_down_every_tail_give_the_likeliest_point_within_them(backend):
    covariance = np.array([[1, 0, 0], [0, 1, 0.9], [0, 0.9, 1]]) * 1e-4
    policy = DonutPolicy(Mixture([1], [[0, 3, 2]], [covariance], backend=backend), [0], 1, as_published=True)
    # Clipping the mean would give (1, 1).
    np.testing.assert_allclose(policy.velocity(0, 0.0), [1, 2 - 0.9 * 2], atol=1e-6)


def test_the_most_components(backend):
    generator = np.random.default_rng(0)
    covariances = np.eye(2) * generator.uniform(0.01, 0.05, (1024, 1, 1))
    mixture = Mixture(np.full(1024, 1 / 1024), generator.normal(size=(1024, 2)), covariances, backend=backend)
    policy, grid = DonutPolicy(mixture, [0]), np.linspace(-5, 5, 2001)
    assert policy.density(0, policy.velocity(0)) >= 0.999 * policy.density(0, grid).max()


@quick
@given(SEEDS, st.sampled_from([1, 2, 3, 7, 12]))
def test_backends_agree_along_a_path(unavailable, seed, joints):
    try:
        backends = kernels.choose("numba"), kernels.choose("c")
    except MissingDependencyError as error:
        unavailable(str(error))
    path = np.random.default_rng(seed).normal(size=(10, joints)).cumsum(axis=0) / 10
    for one, other in zip(*(study.random_cases(joints, 3, name, seed) for name in backends), strict=True):
        answers = np.array([policy.velocity(path, one[2]) for policy in (one[0], other[0])])
        # A crest can be so flat that rounding moves the answer along it, at no change in its height.
        np.testing.assert_allclose(*answers, atol=1e-7, rtol=0)
        for position, pair in zip(path, answers.swapaxes(0, 1), strict=True):
            np.testing.assert_allclose(*one[0].density(position, pair, one[2]), rtol=1e-10)


@quick
@given(SEEDS, st.integers(1, 7), st.booleans())
def test_the_order_of_components_changes_nothing(backend, seed, joints, as_published):
    generator = np.random.default_rng(seed)
    mixture, order = study.random_mixture(generator, 6, joints, backend=backend), generator.permutation(6)
    shuffled = Mixture(
        mixture.weights[order], mixture.means[order], mixture.covariances[order], backend=backend
    )
    path = generator.normal(size=(5, joints)) / 3
    one, other = (DonutPolicy(m, range(joints), as_published=as_published) for m in (mixture, shuffled))
    np.testing.assert_allclose(one.velocity(path), other.velocity(path), atol=1e-9)


@quick
@given(SEEDS, st.integers(1, 7))
def test_units_change_nothing_by_default(backend, seed, joints):
    generator = np.random.default_rng(seed)
    mixture, units = study.random_mixture(generator, 5, joints, backend=backend), np.ones(2 * joints)
    units *= 10 ** generator.uniform(-6, 6, 2 * joints)
    scaled = Mixture(mixture.weights, mixture.means * units, mixture.covariances * units * units[:, None])
    path = generator.normal(size=(5, joints)) / 3
    one, other = (DonutPolicy(m, range(joints), backend=backend) for m in (mixture, scaled))
    np.testing.assert_allclose(other.exploration(path * units[:joints]), one.exploration(path), atol=1e-9)
    np.testing.assert_allclose(
        other.velocity(path * units[:joints]) / units[joints:], one.velocity(path), atol=1e-8
    )


@quick
@given(SEEDS, st.integers(1, 7), st.booleans())
def test_the_kernel_explores_as_much_as_the_policy_reports(backend, seed, joints, as_published):
    generator = np.random.default_rng(seed)
    mixture = study.random_mixture(generator, 3, joints, backend=backend)
    policy, position = (
        DonutPolicy(mixture, range(joints), as_published=as_published),
        generator.normal(size=joints),
    )
    told = copy.copy(policy).velocity(position, policy.exploration(position))
    np.testing.assert_allclose(policy.velocity(position), told, atol=1e-9)


@quick
@given(SEEDS, st.floats(0, 1), st.booleans())
def test_a_donut_mixture_is_non_negative_and_integrates_to_one(backend, seed, exploration, as_published):
    mixture = study.random_mixture(np.random.default_rng(seed), 4, 1, backend=backend)
    grid = np.linspace(-150, 150, 15001)
    density = DonutPolicy(mixture, [0], as_published=as_published).density(0.2, grid, exploration)
    assert density.min() >= 0
    assert density.sum() * (grid[1] - grid[0]) == pytest.approx(1, abs=1e-6)
