"""Laws of the guard, for any limits and any commands."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastrwr import Limits
from fastrwr.hw import TrackingError, paths
from fastrwr.hw.driver import LIFETIME, Description, Reading
from fastrwr.hw.guard import Guard

quick = settings(derandomize=True, deadline=None, max_examples=60)
rates = st.tuples(st.floats(0.05, 3), st.floats(0.3, 15), st.floats(2, 5000))


def make_guard(velocity=None, acceleration=None, jerk=None, joints=1):
    hardware = Limits(-3, 3, 3, 15, 5000).for_joints(joints)
    description = Description(tuple("abc"[:joints]), "rad", hardware, True)
    return Guard(description, Limits(-0.5, 0.5, velocity, acceleration, jerk), None)


@quick
@given(rates, st.sampled_from([0.002, 0.008, 0.04]), st.lists(st.floats(-1, 1), min_size=1, max_size=6))
def test_commands_keep_every_limit_even_if_one_runs_until_it_expires(rates, step, shares):
    guard, position, commands = make_guard(*rates), 0.0, [0.0, 0.0]
    for share in [*shares, 1, 1, -1, -1]:
        for _ in range(round(0.7 / step)):
            (command,) = guard.shape([share * rates[0]], step, [position])
            commands.append(command)
            assert abs(position + command * LIFETIME) <= 0.5 + 1e-4
            position += command * step
    for order, limit in enumerate(rates):
        assert np.abs(np.diff(commands, order)).max() / step**order <= limit * (1 + 1e-6)


@quick
@given(rates, st.floats(-1, 1))
def test_a_steady_target_is_reached_without_overshoot(rates, share):
    guard, target = make_guard(*rates), share * rates[0]
    commands = [guard.shape([target], 0.004)[0] for _ in range(4000)]
    assert max(map(abs, commands)) <= abs(target) + 1e-12
    assert commands[-1] == pytest.approx(target, abs=1e-9)


@quick
@given(rates, st.lists(st.lists(st.floats(-0.5, 0.5), min_size=3, max_size=3), min_size=2, max_size=5))
def test_a_slow_move_joins_its_ends_within_the_limits(rates, points):
    guard = make_guard(*rates, joints=3)
    move = paths.slow_move(np.array(points), guard)
    guard.check_trajectory(move)
    np.testing.assert_allclose(move.positions[[0, -1]], [points[0], points[-1]], atol=1e-9)
    assert abs(move.velocities).max() <= paths.SLOW * (1 + 1e-9)


def follow(response, targets, step=0.002):
    """Run the guard against an arm whose velocity is `response` of the commands so far."""
    guard, commands, reading = make_guard(), [0.0] * 50, Reading(0, [0.0], [0.0], None)
    for target in targets:
        commands.append(guard.shape([target], step)[0])
        before = reading
        reading = Reading(before.time + step, [before.position[0] + response(commands) * step], [0.0], None)
        guard.watch(before, reading)
    return reading.position[0]


def test_an_arm_that_is_40_ms_late_is_healthy():
    assert follow(lambda commands: commands[-20], [0.5] * 300 + [-0.5] * 600 + [0] * 300) < -0.1


@pytest.mark.parametrize(
    ("response", "target", "message"),
    [(lambda c: 0, 0.05, "blocked"), (lambda c: -c[-1], 0.3, "blocked"), (lambda c: 0.3, 0, "strayed")],
)
def test_an_arm_that_does_something_else_is_stopped(response, target, message):
    with pytest.raises(TrackingError, match=message):
        follow(response, [target] * 200)
