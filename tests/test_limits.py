import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import CubicHermiteSpline

from fastrwr import InvalidValueError, Limits, Trajectory
from fastrwr.limits import extremes
from fastrwr.tasks.motion import stroke

# A minimum-jerk reach of 1 in 1 s peaks at a velocity of 1.875, an acceleration of 5.77 and a jerk of 60.
_REACH = stroke(1, [0.1, -1])
REACH = Trajectory(_REACH.times + 100, _REACH.positions, _REACH.velocities, ["hip", "knee"], "rad")


@pytest.mark.parametrize(
    ("field", "enough", "too_tight", "message"),
    [
        ("lower", -1.001, -0.99, "'knee' reaches a position of -1 rad at .* lower limit of -0.99"),
        ("upper", 0.101, 0.09, "'hip' reaches a position of 0.1 rad"),
        ("velocity", 1.88, 1.87, r"'knee' reaches a velocity of 1.875 rad/s at 0.500 s"),
        ("acceleration", 5.8, 5.7, r"'knee' reaches an acceleration of 5.77\d* rad/s² at 0.(21|79)"),
        ("jerk", 60, 58, "'knee' reaches a jerk of 59"),
    ],
)
def test_the_check_names_the_joint_the_quantity_and_the_time(field, enough, too_tight, message):
    assert Limits(**{field: enough}).violation(REACH) is None
    with pytest.raises(InvalidValueError, match=message):
        Limits(**{field: too_tight}).check(REACH)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10**6), st.integers(2, 8))
def test_extremes_between_samples_match_dense_sampling(seed, count):
    random = np.random.default_rng(seed)
    times, (positions, velocities) = (
        np.cumsum(random.uniform(0.2, 1, count)),
        random.normal(size=(2, count, 2)),
    )
    spline = CubicHermiteSpline(times, positions, 3 * velocities)
    dense = np.linspace(times[0], times[-1], 20001)
    found = [values for _, values, _ in extremes(Trajectory(times, positions, 3 * velocities))]
    sampled = [spline(dense).min(axis=0), spline(dense).max(axis=0)]
    sampled += [np.abs(spline(dense, order)).max(axis=0) for order in (1, 2)]
    np.testing.assert_allclose(found[:4], sampled, rtol=0.005, atol=1e-4)


def test_a_jump_in_position_cannot_hide_behind_zero_velocities():
    jump = Trajectory([0, 0.01, 0.02], [0, 0, 1], [0, 0, 0])
    assert "velocity of 150" in Limits(velocity=2).violation(jump)


def test_a_step_in_acceleration_counts_as_jerk():
    times = np.linspace(0, 1, 101)
    assert "jerk of 200" in Limits(jerk=10).violation(Trajectory(times, times**2, 2 * times))


@pytest.mark.parametrize("limits", [Limits(velocity=[9, 0.5]), Limits(acceleration=1), Limits(jerk=500)])
def test_slowdown_is_just_enough(limits):
    factor = limits.slowdown(REACH)
    assert limits.violation(REACH.slowed(factor * 1.0001)) is None
    assert limits.violation(REACH.slowed(factor * 0.999)) is not None


def test_intersection_broadcasts():
    both = Limits(-1, [2, None], velocity=3).intersection(Limits([0, -5], 4, jerk=7))
    assert both == Limits([0, -1], [2, 4], 3, None, 7).for_joints(2)


def test_limits_survive_json_and_pickle_and_never_change():
    limits = Limits([None, -1], 2, jerk=[3, np.inf])
    assert Limits.from_document(json.loads(json.dumps(limits.to_document(), allow_nan=False))) == limits
    assert pickle.loads(pickle.dumps(limits)) == limits
    with pytest.raises(AttributeError):
        limits.velocity = 100


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Limits(1, 0), "above its upper"),
        (lambda: Limits(velocity=0), "greater than 0"),
        (lambda: Limits(jerk=[1, np.nan]), "jerk limit"),
        (lambda: Limits(lower=np.inf), "lower limit"),
        (lambda: Limits([0, 0], [1, 1, 1]), "lower has 2, upper has 3"),
        (lambda: Limits(velocity=[[1]]), "shape"),
        (lambda: Limits(velocity=[1, 1, 1]).check(REACH), "3 values, but there are 2 joints"),
        (lambda: Limits().check(REACH.positions), "apply to a Trajectory"),
        (lambda: Limits().intersection(None), "must be a Limits"),
        (lambda: Limits(0, 1).intersection(Limits(2, 3)), "above its upper"),
    ],
)
def test_bad_limits_are_named(make, message):
    with pytest.raises(InvalidValueError, match=message):
        make()
