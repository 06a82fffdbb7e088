"""The arm interface, on sim://."""

import gc
import signal
import threading
import time

import numpy as np
import pytest

from fastrwr import InvalidValueError, Limits, StateError, Trajectory, hw
from fastrwr.hw import connect
from tests.hw.support import at_robot_time, cruise, despite_stalls, reach

FIELDS = ("positions", "velocities")


def corner(arm):
    """One joint turns, and then the other."""
    first = reach(arm, [0.4, 0], 2)
    second = reach(arm, [0, 0.4], 2, start=first.positions[-1])
    parts = [np.concatenate([getattr(first, field), getattr(second, field)[1:]]) for field in FIELDS]
    return Trajectory(np.linspace(0, 4, 201), *parts, arm.names, arm.unit)


def test_execute_returns_what_was_measured(arm):
    trial = reach(arm, [0.26, -0.1])
    executed = arm.execute(trial)
    assert (executed.names, executed.unit, executed.times[0]) == (arm.names, "rad", 0)
    assert 0 < abs(executed.positions - trial.at(executed.times)[0]).max() < 0.002
    assert not arm.state().velocity.any()


def test_feedback_takes_up_a_small_offset(arm):
    trial = reach(arm, 0.2, start=np.array([0.015, -0.015]))
    np.testing.assert_allclose(arm.execute(trial).positions[-1], trial.positions[-1], atol=0.001)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda arm: reach(arm, 1.0), "velocity limit"),
        (lambda arm: reach(arm, 0.09, 0.4), "acceleration limit"),
        (lambda arm: reach(arm, 0.003, 0.1), "jerk limit"),
        (lambda arm: reach(arm, 2.85, 20), "upper limit"),
        (lambda arm: reach(arm, 0.1, names=None), "no joint names"),
        (lambda arm: reach(arm, 0.1, names=arm.names[::-1]), "but the arm has"),
        (lambda arm: reach(arm, 0.1, unit=None), "no joint unit"),
        (lambda arm: reach(arm, 0.1, unit="deg"), "'deg', but the arm has 'rad'"),
        (lambda arm: reach(arm, 0.1, start=np.array([0, 0.05])), "joint2 is 0.05 rad away"),
        (lambda arm: reach(arm, 0.1, 1e6), "duration"),
        (lambda arm: Trajectory([0, 1], [[0, 0], [0.1, 0]], [[0.1, 0]] * 2, arm.names, "rad"), "at rest"),
        (lambda arm: np.zeros((5, 2)), "must be a Trajectory"),
    ],
)
def test_execute_refuses_before_anything_moves(arm, make, message):
    with pytest.raises(InvalidValueError, match=message):
        arm.execute(make(arm))
    assert not arm.state().position.any()
    arm.execute(reach(arm, 0.1))


def test_execute_stops_an_arm_that_is_pushed_off_its_path(arm):
    at_robot_time(arm, 0.5, lambda: arm._driver.plant.position.__setitem__(1, -0.2))
    with pytest.raises(hw.TrackingError, match="joint2"):
        arm.execute(reach(arm, 0.2))
    assert isinstance(arm.state().fault, hw.TrackingError)
    assert not any(arm._driver.plant.target)


def test_go_back_retraces_a_corner_slowly(arm):
    arm.execute(corner(arm))
    plant, visited = arm._driver.plant, []
    advance = plant.advance
    plant.advance = lambda step: (advance(step), visited.append(plant.measure()))
    arm.go_back()
    first, second, *speeds = np.transpose(visited)
    assert np.minimum(abs(second), abs(first - 0.4)).max() < 0.01
    assert np.abs(speeds).max() < 0.21
    assert arm.is_at([0, 0])
    with pytest.raises(StateError, match="no motion to retrace"):
        arm.go_back()


def test_go_back_works_after_faults_on_the_way_out_and_on_the_way_back(arm):
    for seconds, move in ((3, lambda: arm.execute(corner(arm))), (1.5, arm.go_back)):
        at_robot_time(arm, seconds, arm._driver.plant.protective_stop)
        with pytest.raises(hw.ProtectiveStopError):
            move()
        arm.recover()
    assert 0.1 < arm.state().position[0] < 0.39
    arm.go_back()
    np.testing.assert_allclose(arm.state().position, 0, atol=0.002)


def test_go_back_refuses_once_the_arm_has_been_moved(arm):
    arm.execute(reach(arm, 0.2))
    arm._driver.plant.position[0] = -1.0
    with pytest.raises(StateError, match="left the end"):
        arm.go_back()


def test_a_hand_may_leave_the_limits_but_the_arm_only_comes_back_in():
    with connect("sim://", Limits(upper=0.1), joints=1, hand=lambda n, t: 0.3 * np.sin(np.pi * t)) as arm:
        arm.record(2)
        with pytest.raises(StateError, match="outside the position limits"):
            arm.go_back()
        arm.record(1)
        with pytest.raises(InvalidValueError, match="upper limit"):
            arm.move_to(0.15)
        arm.move_to(0.05)
        assert arm.state().position == pytest.approx(0.05, abs=0.002)


def test_a_shaky_fast_recording_can_be_made_playable():
    noise = np.random.default_rng(0)

    def hand(recording, seconds):
        return 1.5 * np.sin(np.pi * min(seconds, 1)) + noise.normal(0, 0.03, 3)

    with connect("sim://", joints=3, hand=hand) as arm:
        recording = arm.record(1.5)
        arm.go_back()
        with pytest.raises(InvalidValueError, match="breaks the limits"):
            arm.execute(recording)
        executed = arm.execute(arm.playable(recording))
    np.testing.assert_allclose(executed.positions[-1], recording.positions[-1], atol=0.02)


@pytest.mark.parametrize("velocity", [[np.nan, 0], [np.inf, 0], [50, 0], [0.1], [[0.1, 0.1]], "fast", None])
@despite_stalls
def test_a_bad_velocity_is_refused_at_rest_and_is_a_fault_in_motion(velocity):
    with connect("sim://", joints=2) as arm:
        with pytest.raises(ValueError, match="velocity"):
            arm.command_velocity(velocity)
        cruise(arm, 0.02)
        with pytest.raises(hw.UnsafeCommandError):
            arm.command_velocity(velocity)
        assert not any(arm._driver.plant.target)
        with pytest.raises(hw.UnsafeCommandError, match="recover"):
            arm.command_velocity([0.1, 0])


def test_a_command_expires_and_state_still_answers(arm):
    arm.command_velocity([0.2, 0])
    time.sleep(0.15)
    state = arm.state()
    assert isinstance(state.fault, hw.CommandExpiredError)
    assert not state.velocity.any()
    arm.recover()
    assert arm.state().fault is None


def test_a_command_to_stand_still_may_expire(arm):
    arm.command_velocity([0, 0])
    time.sleep(0.15)
    arm.command_velocity([0, 0])
    assert arm.state().fault is None


def test_ctrl_c_brakes_and_gives_the_collector_back(arm):
    collecting = []
    at_robot_time(arm, 0.5, lambda: (collecting.append(gc.isenabled()), signal.default_int_handler(2, None)))
    with pytest.raises(KeyboardInterrupt):
        arm.execute(reach(arm, 0.2))
    assert not any(arm._driver.plant.target)
    assert collecting == [False]
    assert gc.isenabled()


def test_stop_from_a_handler_ends_the_motion(arm):
    at_robot_time(arm, 0.5, arm.stop)
    with pytest.raises(hw.StoppedError):
        arm.execute(reach(arm, 0.2))
    assert arm.state().position.max() < 0.15
    assert not any(arm._driver.plant.target)


def from_another_thread(call):
    thread = threading.Thread(target=call)
    thread.start()
    thread.join()


def test_stop_is_not_lost_while_a_motion_is_being_checked(arm, monkeypatch):
    monkeypatch.setattr(arm, "check", lambda trajectory: arm.stop())
    with pytest.raises(hw.StoppedError):
        arm.execute(reach(arm, 0.2))
    assert not arm.state().position.any()


@pytest.mark.parametrize("speed", [0, 0.2])
@despite_stalls
def test_stop_from_another_thread_holds_the_arm_between_two_calls(speed):
    with connect("sim://", joints=2) as arm:
        velocity = cruise(arm, 0.02, speed)
        from_another_thread(arm.stop)
        for move in (lambda: arm.command_velocity(velocity), lambda: arm.move_to([0.1, 0])):
            with pytest.raises(hw.StoppedError):
                move()
            assert not any(arm._driver.plant.target)
        arm.recover()
        arm.move_to([0.1, 0])
        assert arm.is_at([0.1, 0])


def test_a_refused_motion_leaves_the_way_back(arm):
    arm.execute(reach(arm, 0.2))
    with pytest.raises(InvalidValueError):
        arm.execute(reach(arm, 1.0))
    arm.go_back()
    assert arm.is_at([0, 0])


@pytest.mark.parametrize("failing", [False, True])
@despite_stalls
def test_leaving_the_block_stops_the_arm(failing):
    try:
        with connect("sim://") as arm:
            cruise(arm, 0.05)
            assert any(arm._driver.plant.target)
            if failing:
                raise KeyError
    except KeyError:
        pass
    assert not any(arm._driver.plant.target)
    with pytest.raises(StateError, match="closed"):
        arm.command_velocity(np.zeros(7))


@pytest.mark.parametrize(
    "url",
    ["", "sim", "sim://x", "udp://", "udp://:7400", "udp://127.0.0.1", "udp://127.0.0.1:0", "udp://127.0.0.1:x",
     "franka://", "franka://:1337", "ur://", "ur://127.0.0.1:30004", "sim://?joints=2",
     "tcp://127.0.0.1:1", None],
)  # fmt: skip
def test_a_url_names_its_host_in_full(url):
    with pytest.raises(InvalidValueError, match="an arm's URL is"):
        connect(url)


@pytest.mark.parametrize(
    ("url", "options", "message"),
    [
        ("sim://", {"payload": 1}, "no option 'payload'"),
        ("sim://", {"joints": 33}, "limit of 32"),
        ("sim://", {"timeout": 0}, "timeout"),
        ("sim://", {"limits": Limits(velocity=90)}, "beyond the arm's own"),
        ("sim://", {"limits": Limits(velocity=[1, 1])}, "7 joints"),
        ("sim://", {"limits": 0.5}, "fastrwr.Limits"),
        ("ur://127.0.0.1", {"collision_force": 10}, "no option 'collision_force'"),
        ("ur://127.0.0.1", {"payload": 1}, "together"),
        ("ur://127.0.0.1", {"payload": 500, "payload_center": (0, 0, 0)}, "kg"),
        ("franka://127.0.0.1", {"payload": 1, "payload_center": (0, 0, 50)}, "within 1 m"),
        ("franka://127.0.0.1", {"collision_torque": [1, 2]}, "7 numbers"),
    ],
)
def test_bad_options_are_refused_before_connecting(url, options, message):
    with pytest.raises(InvalidValueError, match=message):
        connect(url, **options)


def test_limits_that_are_not_given_stay_cautious():
    with connect("sim://", Limits(upper=[1, None], velocity=1.5), joints=2) as arm:
        assert arm.limits == Limits(-2.8, [1, 2.8], 1.5, 2, 40).for_joints(2)
