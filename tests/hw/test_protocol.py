"""The UDP protocol: its rules, both controllers against the client, and a bounded fuzz of both ends."""

import contextlib
import math
import random
import shutil
import socket
import struct
import subprocess
import zlib
from collections import Counter

import numpy as np
import pytest

from fastrwr import FastrwrError, hw
from fastrwr.hw import protocol
from fastrwr.hw.controller import Controller
from fastrwr.hw.protocol import Kind, Status
from fastrwr.hw.sim import SimDriver
from fastrwr.hw.simulator import SimulatedArm
from tests.hw.support import (
    FOREVER,
    ROOT,
    Stalled,
    cruise,
    despite_stalls,
    healthy_state,
    process,
    python,
    reach,
)

EXAMPLE = ROOT / "examples" / "udp_controller"
SERVE = "from fastrwr.hw import serve; serve(0, joints=2, ready=lambda url: print(url, flush=True))"


def request(kind, sequence, deadline=0, values=(), session=1, joints=2):
    return protocol.encode(kind, joints, 0, session, sequence, deadline, protocol.pack_numbers(values))


def sealed(body):
    return bytes(body) + struct.pack("<I", zlib.crc32(body))


def mutated(noise, data):
    """`data` with damage; most often under a right checksum, so that the damage gets past it."""
    body = bytearray(data[:-4])
    place = noise.randrange(len(body))
    match noise.randrange(5):
        case 0:
            body[place] = noise.randrange(256)
        case 1:
            body[noise.randrange(4, 8)] = noise.choice([0, 1, 2, 3, 32, 33, 128, 129, 255])
        case 2:
            del body[place:]
        case 3:
            body += noise.randbytes(noise.choice([1, 8, 300, 4000]))
        case 4:
            place -= place % 8
            body[place : place + 8] = struct.pack("<d", noise.choice([math.nan, math.inf, -1e308, 0]))
    return sealed(body) if noise.random() < 0.8 else bytes(body)


@pytest.fixture(scope="module")
def build(tmp_path_factory, unavailable):
    if not shutil.which("cc"):
        unavailable("there is no C compiler")

    def compile_with_controller(source):
        program = tmp_path_factory.mktemp("c") / "program"
        flags = "-std=c99 -O1 -Wall -Wextra -Wpedantic -Wconversion -Werror -fsanitize=address,undefined"
        sources = [source, EXAMPLE / "controller.c", f"-I{EXAMPLE}", "-fno-sanitize-recover=all", "-lm"]
        subprocess.run(["cc", *flags.split(), *sources, "-o", program], check=True)
        return program

    return compile_with_controller


@pytest.fixture(scope="module", params=["python", "c"])
def start_server(request):
    program = request.getfixturevalue("build")(EXAMPLE / "main.c") if request.param == "c" else None

    @contextlib.contextmanager
    def start():
        with process(program, "0") if program else python("-c", SERVE) as server:
            yield server.stdout.readline().strip()

    return start


@despite_stalls
def test_the_client_drives_each_server_and_a_second_sender_does_not(start_server):
    with start_server() as url, hw.connect(url, timeout=5) as arm:
        assert url.startswith("udp://127.0.0.1:")
        trial = reach(arm, [0.1, -0.05], 0.6)
        np.testing.assert_allclose(arm.execute(trial).positions[-1], trial.positions[-1], atol=0.005)

        cruise(arm, 0.25)
        with socket.socket(type=socket.SOCK_DGRAM) as other:
            other.connect(arm._driver._socket.getpeername())
            other.settimeout(FOREVER)
            deadline = int(arm.state().time * 1e6) + 90_000
            for kind in (Kind.CLAIM, Kind.DRIVE, Kind.HALT, Kind.RELEASE):
                other.send(request(kind, 2**40, deadline, (-1, -1), session=arm._driver._session))
                status = protocol.decode(other.recv(4096)).status
                cruise(arm, 0.01)
                assert status == Status.NOT_OWNER
        assert healthy_state(arm).velocity == pytest.approx([0.2, 0], abs=0.01)

        first = arm.state().time
        try:
            hw.connect(url, timeout=5)
        except hw.ArmBusyError:
            pass
        else:
            raise Stalled("the lease ran out")
        while (state := arm.state()).time < first + 0.2:
            pass
        assert isinstance(state.fault, hw.CommandExpiredError)
        assert not state.velocity.any()
        arm.close()
        with hw.connect(url, timeout=5) as successor:
            assert successor.state().fault is None


def test_a_port_in_use_is_a_typed_error():
    with socket.socket(type=socket.SOCK_DGRAM) as taken:
        taken.bind(("127.0.0.1", 0))
        with pytest.raises(hw.ArmError, match="cannot listen"):
            hw.serve(taken.getsockname()[1])


def test_the_documented_frame_is_what_the_client_sends():
    page = "".join((ROOT / "docs" / "udp-protocol.md").read_text().split())
    assert request(Kind.DRIVE, 7, 1_080_000, (0.5, -0.25)).hex() in page


@pytest.fixture
def controller():
    controller = Controller(SimulatedArm(2))
    controller.handle(request(Kind.CLAIM, 1), "owner")
    controller.handle(request(Kind.DRIVE, 2, 80_000, (0.5, 0)), "owner")
    return controller


def test_a_command_that_is_repeated_overtaken_or_late_moves_nothing(controller):
    controller.handle(request(Kind.HALT, 4), "owner")
    for sequence in (2, 3, 4):
        assert controller.handle(request(Kind.DRIVE, sequence, 80_000, (0.5, 0)), "owner") is None
    controller.plant.time = 0.09
    controller.handle(request(Kind.DRIVE, 5, 80_000, (0.5, 0)), "owner")
    assert not any(controller.plant.target)


@pytest.mark.parametrize(
    ("deadline", "values"), [(1000, (math.nan, 0)), (1000, (4, 0)), (1000, (0.1,)), (100_001, (0.1, 0))]
)
def test_a_bad_command_brakes_until_recovery(controller, deadline, values):
    controller.handle(request(Kind.DRIVE, 3, deadline, values), "owner")
    reply = controller.handle(request(Kind.DRIVE, 4, 1000, (0.1, 0)), "owner")
    assert protocol.decode(reply).status == Status.REFUSED
    assert not any(controller.plant.target)
    assert protocol.decode(controller.handle(request(Kind.RECOVER, 5), "owner")).status == Status.OK


def test_a_silent_owner_can_be_replaced_but_its_protective_stop_stays(controller):
    controller.plant.protective_stop()
    for controller.plant.time, status in ((0.9, Status.NOT_OWNER), (1.1, Status.STOPPED)):
        assert protocol.decode(controller.handle(request(Kind.CLAIM, 1), "other")).status == status
    assert protocol.decode(controller.handle(request(Kind.POLL, 3), "owner")).status == Status.NOT_OWNER


def test_fuzzed_requests_get_the_same_answers_from_python_and_from_sanitized_c(build):
    noise, controller = random.Random(0), Controller(SimulatedArm(2))
    plant, records, expected, statuses = controller.plant, [], [], Counter()
    now = session = 0
    for sequence in range(1, 40_001):
        # Even times and odd deadlines keep rounding away from the boundaries.
        now += noise.choice([2000] * 200 + [90_002] * 3 + [1_200_002])
        session += noise.random() < 0.01
        kind = noise.choice([*Kind, Kind.CLAIM, *[Kind.DRIVE] * 8])
        values = [noise.choice([0, noise.uniform(-3.1, 3.1)]) for _ in range(2 * (kind == Kind.DRIVE))]
        deadline = max(now + noise.randrange(-5001, 105_001, 2), 0)
        data = request(kind, max(sequence - noise.choice([0] * 9 + [3]), 0), deadline, values, session)
        data = mutated(noise, data) if noise.random() < 0.4 else data
        sender, tripped = noise.random() < 0.05, noise.random() < 0.005
        records.append(struct.pack("4Q", now, sender, tripped, len(data)) + data)

        plant.time = now / 1e6
        if tripped:
            plant.protective_stop()
        controller.tick()
        reply = controller.handle(data, sender) or b""
        expected.append((*plant.target, reply))
        assert all(abs(value) <= 3 for value in plant.target)
        statuses[reply[7] if reply and reply[5] == Kind.STATE else None] += 1

    program = build(ROOT / "tests" / "hw" / "replay.c")
    output = subprocess.run(
        program, input=b"".join(records), stdout=subprocess.PIPE, check=True, timeout=FOREVER
    )
    for index, (line, wanted) in enumerate(zip(output.stdout.decode().splitlines(), expected, strict=True)):
        first, second, reply = line.split()
        assert (float.fromhex(first), float.fromhex(second), bytes.fromhex(reply[1:])) == wanted, index
    assert min(statuses[status] for status in Status) > 100


class FuzzedDriver(SimDriver):
    def __init__(self, noise):
        self.noise = noise
        super().__init__(0.02, joints=2)

    def _receive(self, patience):
        return mutated(self.noise, self._reply) if self._reply and self.noise.random() < 0.3 else self._reply


def test_fuzzed_replies_give_a_finite_state_or_a_typed_error():
    noise, results = random.Random(0), Counter()
    for _ in range(1000):
        try:
            with hw.Arm(FuzzedDriver(noise)) as arm:
                for _ in range(5):
                    arm.command_velocity([0.1, 0.1])
                    state = arm.state()
                    assert np.isfinite([state.position, state.velocity]).all()
                    assert state.position.shape == (2,)
            results["ran"] += 1
        except FastrwrError as error:
            results["description" in str(error)] += 1
    assert min(results[key] for key in ("ran", True, False)) > 10
