"""The table of faults in docs/arms.md. `pytest tests/hw/test_faults.py -s` prints its figures."""

import contextlib
import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest

from fastrwr import hw
from tests.hw.support import FOREVER, Stalled, cruise, despite_stalls, healthy_state, python, reach

CLIENT = """
import json, sys
from fastrwr.hw import ArmError, connect
from tests.hw.support import cruise

try:
    with connect(sys.argv[1], **json.loads(sys.argv[2])) as arm:
        cruise(arm, 0.2)
        print("cruising", flush=True)
        cruise(arm, 5)
except ArmError as error:
    print(type(error).__name__, flush=True)
"""

ERRORS = {
    "program stalled": hw.CommandExpiredError,
    "controller silent": hw.ConnectionLostError,
    "connection dropped": hw.ConnectionLostError,
    "protective stop": hw.ProtectiveStopError,
    "blocked joint": hw.TrackingError,
    "NaN command": hw.UnsafeCommandError,
}
CASES = [(name, fault, error) for name in ("udp", "franka", "ur") for fault, error in ERRORS.items()]
CASES.append(("udp", "all packets lost", hw.ConnectionLostError))
CASES.append(("ur", "safeguard stop", hw.ProtectiveStopError))
CASES.append(("ur", "control connection dropped", hw.ConnectionLostError))


def assert_braked(rig, fault, error=None):
    report = rig.after(0.25)
    assert report["speed"] < 0.02
    assert not report["resumed"]
    if report["braking_delay"] is None or report["braking_delay"] > 0.1:
        raise Stalled(f"braking began after {report['braking_delay']} s")
    print(f"\n| {rig.name} | {fault} | {report['braking_delay'] * 1000:.0f} ms | {error} |")


@pytest.mark.parametrize(("rig", "fault", "error"), CASES, indirect=["rig"])
@despite_stalls
def test_a_fault_brakes_the_arm_and_holds_it_until_recovery(rig, fault, error):
    with rig.connect(timeout=0.5 if "silent" in fault or "lost" in fault else 5) as arm:
        velocity = cruise(arm, 0.2)
        rig("provoke", fault=fault)
        if fault == "program stalled":
            rig.after(0.2)
        with pytest.raises(error):
            arm.command_velocity(velocity * np.nan) if fault == "NaN command" else cruise(arm, 1)

        rig("mend")
        with pytest.raises(error, match="recover"):
            arm.command_velocity(velocity)
        assert_braked(rig, fault, error.__name__)
        assert rig("report")["settings"].get("uploads") in (None, 1)

        arm.recover()
        assert rig.after(0.05)["speed"] < 0.02
        cruise(arm, 0.1, -0.1)
        assert healthy_state(arm).velocity[0] < -0.03


@pytest.mark.parametrize("fault", ["client killed", "client frozen"])
@pytest.mark.parametrize(
    ("rig", "with_children"),
    [("udp", False), ("franka", False), ("ur", False), ("ur", True)],
    indirect=["rig"],
)
@despite_stalls
def test_the_arm_brakes_without_its_client(rig, fault, with_children):
    with python("-c", CLIENT, rig.url, json.dumps(rig.options)) as client:
        if (line := client.stdout.readline()) != "cruising\n":
            raise Stalled(line)
        pids = [client.pid, *(children_of(client.pid) if with_children else [])]
        assert len(pids) == 1 + with_children
        try:
            rig("provoke", fault=fault, pids=pids)
            rig.after(0.2)
        finally:
            for pid in pids if fault == "client frozen" else []:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGCONT)
        error = client.communicate(timeout=FOREVER)[0].strip()
        if fault == "client frozen" and error not in ("CommandExpiredError", "ProtectiveStopError"):
            raise Stalled(f"the client ended with {error!r}")
        assert_braked(rig, fault + " with its child" * with_children, error)


@pytest.mark.parametrize("error", [KeyboardInterrupt, hw.CommandExpiredError])
@despite_stalls
def test_hand_guiding_ends_at_an_interrupt_or_a_stall(rig, error):
    def interrupt_once_moving():
        wait()
        if rig("report")["speed"] > 0.05:
            if error is KeyboardInterrupt:
                raise error
            rig.after(0.15)

    with rig.connect() as arm:
        start, wait = arm.state().position, arm._driver.wait
        arm._driver.wait = interrupt_once_moving
        with pytest.raises(error):
            arm.record(1)
        report = rig.after(0.1)
    # The hand would have gone on to 0.1 rad.
    assert report["position"][0] - start[0] < 0.06
    assert report["speed"] < 0.02


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


@despite_stalls
def test_recovery_fails_while_the_cause_remains(rig):
    with rig.connect() as arm:
        rig("provoke", fault="protective stop")
        rig.after(0.02)
        with pytest.raises(hw.ProtectiveStopError):
            cruise(arm, 0.5)
        if rig.name == "udp":
            return  # The simulated arm's stop has no lasting cause.
        with pytest.raises(hw.ProtectiveStopError):
            arm.recover()
        with pytest.raises(hw.ProtectiveStopError, match="recover"):
            arm.record(1)


@pytest.mark.parametrize("noise", ["lost", "repeated", "reordered", "cut", "garbage"])
@pytest.mark.parametrize("rig", ["udp"], indirect=True)
@despite_stalls
def test_a_trajectory_survives_a_bad_network(rig, noise):
    rig("reset", noise=noise)
    with rig.connect() as arm:
        trial = reach(arm, 0.2)
        executed = arm.execute(trial)
    assert rig("report")["settings"]["disturbed"] > 20
    assert abs(executed.positions - trial.at(executed.times)[0]).max() < 0.02
