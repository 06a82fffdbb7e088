"""Each driver over its real wire protocol, with nothing going wrong."""

import os
import threading

import numpy as np
import pytest

from fastrwr import Limits
from fastrwr.hw import ArmBusyError, ArmError, ConnectionLostError, ProtectiveStopError, connect, run_policy
from tests.hw.support import Stalled, cruise, despite_stalls, healthy_state, reach


def only(name):
    return pytest.mark.parametrize("rig", [name], indirect=True)


@despite_stalls
def test_every_kind_of_motion_follows_every_other(rig):
    threads, scheduling = threading.active_count(), os.sched_getscheduler(0)
    with rig.connect() as arm:
        home = arm.state().position
        assert arm.simulated == (rig.name == "udp")

        demonstration = arm.record(1.1)
        assert (demonstration.names, demonstration.unit) == (arm.names, "rad")
        np.testing.assert_allclose(demonstration.positions[-1] - home, 0.1, atol=0.01)
        arm.go_back()
        np.testing.assert_allclose(arm.state().position, home, atol=0.008)

        trial = reach(arm, 0.2)
        executed = arm.execute(trial)
        assert abs(executed.positions - trial.at(executed.times)[0]).max() < 0.025
        np.testing.assert_allclose(arm.state().position, trial.positions[-1], atol=0.008)

        cruise(arm, 0.3, -0.2)
        assert healthy_state(arm).velocity[0] == pytest.approx(-0.2, abs=0.02)
        arm.stop()
        goal = arm.state().position - 0.03
        run_policy(arm, lambda q: 5 * (goal - q), 30, 250, until=lambda q: abs(goal - q).max() < 0.01)
        np.testing.assert_allclose(arm.state().position, goal, atol=0.015)
        assert threading.active_count() == threads
        cruise(arm, 0.2)
    report = rig.after(0.1)
    assert report["speed"] < 0.01
    if report["settings"].get("watchdog_trips"):
        raise Stalled("the watchdog tripped")
    assert os.sched_getscheduler(0) == scheduling


@despite_stalls
def test_state_is_fresh_after_a_long_pause(rig):
    with rig.connect() as arm:
        first, before = arm.state(), rig("report")["time"]
        waited = rig.after(0.6)["time"] - before
        assert arm.state().time - first.time > waited - 0.005
        cruise(arm, 0.1)


@pytest.mark.parametrize("rig", ["franka", "ur"], indirect=True)
@despite_stalls
def test_the_payload_is_all_that_the_flange_carries(rig):
    with rig.connect(payload=1.5, payload_center=(0, 0.25, 0.125)):
        mass, center = rig.after(0.01)["settings"]["payload"]
    assert [mass, *center] == pytest.approx([1.5, 0, 0.25, 0.125], abs=1e-6)


@only("franka")
@despite_stalls
def test_franka_takes_thresholds_and_tells_its_own_limits(rig):
    with rig.connect(collision_torque=12, collision_force=[10, 10, 10, 5, 5, 5]) as arm:
        settings = rig("report")["settings"]
        assert (settings["torque"], settings["force"]) == ([12] * 7, [10, 10, 10, 5, 5, 5])
        assert arm.limits.upper[3] < 0 < arm.limits.lower[5]
    with pytest.raises(ValueError, match="beyond the arm's own"):
        rig.connect(limits=Limits(velocity=3))
    with pytest.raises(ValueError, match=r"less than the 0\.73 kg of the end effector"):
        rig.connect(payload=0.5, payload_center=(0, 0, 0))


@only("franka")
def test_franka_insists_on_a_real_time_kernel_by_default(rig):
    if os.path.exists("/sys/kernel/realtime"):
        pytest.skip("this kernel is a real-time one")
    with pytest.raises(ArmError, match="realtime=False"):
        connect(rig.url)


@only("ur")
@despite_stalls
def test_ur_runs_on_a_cb3_with_the_watchdog_on(rig):
    rig("reset", series="cb3")
    with rig.connect() as arm:
        assert rig("report")["settings"]["watchdog"] == pytest.approx(0.08)
        trial = reach(arm, 0.2)
        arm.execute(trial)
        np.testing.assert_allclose(arm.state().position, trial.positions[-1], atol=0.008)


@only("ur")
def test_ur_leaves_a_running_program_and_a_stopped_arm_alone(rig):
    rig("reset", playing=True)
    with pytest.raises(ArmBusyError, match="program is running"):
        rig.connect()
    rig("provoke", fault="protective stop")
    with pytest.raises(ProtectiveStopError, match="teach pendant"):
        rig.connect()
    assert rig("report")["settings"]["uploads"] == 0


@only("udp")
def test_a_closed_port_is_a_typed_error(rig):
    rig("provoke", fault="connection dropped")
    with pytest.raises(ConnectionLostError, match="cannot reach"):
        rig.connect()
