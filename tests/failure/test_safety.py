"""Every proposal can be handed to an arm."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastrwr import FailureLearner, Limits, Trajectory
from fastrwr.failure import default_limits
from fastrwr.failure.splines import Spline, SplineSpace
from fastrwr.tasks.motion import stroke
from fastrwr.tasks.toss import Toss

PHASES = np.linspace(0, 1, 120)


def assert_safe(learner, trials, seed=0):
    """Judged by finite differences, which owe nothing to `Limits.check`, while random misses push outward."""
    random, limits, model = np.random.default_rng(seed), learner.limits, learner.demonstrations[0]
    for _ in range(trials):
        trial = learner.propose()
        limits.check(trial)
        assert (trial.names, trial.unit, trial.times[0]) == (model.names, model.unit, 0)
        assert not trial.velocities[[0, -1]].any()
        assert ((limits.lower <= trial.positions) & (trial.positions <= limits.upper)).all()
        # At rest before and after.
        padded, step = np.pad(trial.positions, ((3, 3), (0, 0)), "edge"), trial.times[1]
        for order, bound in enumerate((limits.velocity, limits.acceleration, limits.jerk), 1):
            assert (np.abs(np.diff(padded, order, axis=0)) / step**order <= bound * 1.001).all()
        # A success would be repeated, and not taken for a motion that breaks the limits.
        twin = copy.copy(learner)
        twin.report(True)
        np.testing.assert_array_equal(twin.best.positions, trial.positions)
        learner.report(False, miss=random.normal(-1, 1, 2), executed=trial)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 10**6), st.integers(1, 7), st.integers(1, 4), st.booleans())
def test_random_demonstrations_and_limits(seed, joints, count, as_published):
    random = np.random.default_rng(seed)
    waves, shape = np.cos(np.pi * np.outer(PHASES, [1, 2, 3])), random.normal(size=(3, joints))
    demonstrations = [
        Trajectory(
            PHASES * random.uniform(0.5, 3), waves @ (shape + random.normal(0, 0.02, shape.shape)), unit="m"
        )
        for _ in range(count)
    ]
    start, room = demonstrations[0].positions[0], random.uniform(0.1, 3, (2, joints))
    bounds = [start - room[0], start + room[1], *(10 ** random.uniform(-1, 2, (3, joints)))]
    limits = Limits(*(bound if random.random() < 0.6 else None for bound in bounds))
    assert_safe(FailureLearner(demonstrations, limits=limits, as_published=as_published, seed=seed), 3, seed)


@pytest.mark.parametrize(
    "demonstrations",
    [
        Trajectory([0, 1], [0, 1]),
        [Trajectory(PHASES, PHASES), Trajectory(PHASES, -PHASES)],
        [stroke(1, [1])] * 3,
        [stroke(1, [1, 0]), stroke(2, [1, 0])],
        Trajectory(1.7e9 + PHASES, 1e4 + np.sin(np.pi * PHASES) ** 2),
        Trajectory(PHASES, np.sin(20 * PHASES)),
        stroke(1e-3, [1e-9]),
        stroke(3000, [1e6]),
        stroke(1, np.arange(1, 33)),
    ],
    ids=["two samples", "opposed", "copies", "still joint", "epoch", "shaking", "tiny", "huge", "32 joints"],
)
@pytest.mark.parametrize("as_published", [False, True])
def test_odd_demonstrations(demonstrations, as_published):
    assert_safe(FailureLearner(demonstrations, as_published=as_published), 3)


@pytest.mark.parametrize("name", ["pouring", "e"])
def test_real_demonstrations(data, name):
    paths = np.load(data / "franka" / f"{name}.npy")[:4]
    learner = FailureLearner([Trajectory(np.linspace(0, 5, len(path)), path) for path in paths])
    middle = learner.propose().at(learner.propose().duration / 2)[0]
    assert np.linalg.norm(paths.mean(axis=0) - middle, axis=1).min() < 0.1 * np.ptp(paths, axis=1).max()
    assert_safe(learner, 4)


def test_the_defaults_are_the_demonstrated_range_and_one_and_a_half_times_the_speed():
    demonstrations = [stroke(1, [1, -2]), stroke(2, [1.2, -1])]
    for limits in (default_limits(demonstrations), FailureLearner(demonstrations).limits):
        np.testing.assert_allclose([limits.lower, limits.upper], [[0, -2], [1.2, 0]])
        np.testing.assert_allclose(limits.velocity, 1.5 * 1.875 * np.array([1, 2]))
    mixed = FailureLearner(demonstrations, limits=Limits(velocity=[9, None])).limits
    np.testing.assert_allclose(mixed.velocity, [9, 1.5 * 1.875 * 2])


@pytest.mark.parametrize("as_published", [False, True])
@pytest.mark.parametrize(("field", "order"), [("upper", 0), ("velocity", 1), ("jerk", 3)])
def test_a_motion_that_new_limits_rule_out_is_no_longer_reliable(field, order, as_published):
    limits = Limits(acceleration=5)
    learner = FailureLearner(Toss().demonstrations(), limits=limits, as_published=as_published)
    for _ in range(5):
        found = learner.propose()
        learner.report(True)
    reached = np.diff(found.positions, order, axis=0).max() / found.times[1] ** order
    learner.limits = tighter = Limits(**{field: reached / 2})
    assert not learner.reliable
    assert learner.best is None
    learner.limits = limits
    assert learner.reliable
    np.testing.assert_array_equal(learner.best.positions, found.positions)
    learner.limits = tighter
    assert_safe(learner, 2)


def test_a_peak_between_two_samples_is_held_to_the_limits():
    space = SplineSpace((Trajectory(PHASES, np.sin(40 * PHASES)),))
    random, limits = np.random.default_rng(0), Limits(-0.5, 0.5).for_joints(1)
    for _ in range(10):
        motion = space.render(Spline(random.normal(size=(1, space.size)), 1.0), limits)
        assert np.abs(motion.resampled(50_000).positions).max() <= 0.5
