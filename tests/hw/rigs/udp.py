"""The bundled arm behind a network that can lose, repeat, reorder, cut and invent datagrams."""

import contextlib
import random
import select
import socket
import time

from fastrwr.hw import protocol, simulator
from fastrwr.hw.controller import Controller
from tests.hw.rigs.base import Rig, hand

STEP = 0.002


class UdpRig(Rig):
    def __init__(self):
        self.socket, self.port = None, 0
        self.listen()
        self.url = f"udp://127.0.0.1:{self.port}"

    time = property(lambda self: self.arm.time)
    position = property(lambda self: self.arm.position)
    velocity = property(lambda self: self.arm.velocity)
    commanded = property(lambda self: self.arm.target[0])

    def listen(self):
        if self.socket is None:
            self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
            self.socket.bind(("127.0.0.1", self.port))
            self.socket.setblocking(False)
            self.port = self.socket.getsockname()[1]

    def restart(self, noise=None, pace=1):
        """`pace` is how many times as fast as real time the clock may run."""
        self.pace = pace
        self.arm = simulator.SimulatedArm(7, hand)
        self.controller = Controller(self.arm)
        self.noise, self.random, self.held = noise, random.Random(0), {}
        self.settings = {"disturbed": 0}
        self.listen()

    def inject(self, fault):
        if fault == "protective stop":
            self.arm.protective_stop()
        elif fault == "connection dropped":
            self.socket.close()
            self.socket = None
        elif fault is None:
            self.listen()

    def network(self, data, direction):
        """The datagrams that arrive when `data` is sent."""
        if self.noise is None or self.random.random() > 0.2:
            return [data, *self.held.pop(direction, [])]
        self.settings["disturbed"] += 1
        if self.noise == "reordered":
            self.held.setdefault(direction, []).append(data)
            return []
        flipped = bytearray(data)
        flipped[self.random.randrange(len(data))] ^= 0x40
        return {
            "lost": [],
            "repeated": [data] * 3,
            "cut": [data[: self.random.randrange(len(data))]],
            "garbage": [self.random.randbytes(len(data)), bytes(flipped), data],
        }[self.noise]

    def step(self):
        before = self.arm.position[0]
        simulator.advance(self.controller, self.arm, STEP)
        if self.fault == "blocked joint":
            self.arm.position[0], self.arm.velocity[0] = before, 0.0
        end = time.monotonic() + STEP / self.pace
        while select.select([self.socket] if self.socket else [], [], [], max(end - time.monotonic(), 0))[0]:
            with contextlib.suppress(OSError):
                self.answer(*self.socket.recvfrom(protocol.MAX_FRAME))
            if time.monotonic() > end:
                break

    def answer(self, data, sender):
        for request in [] if self.fault == "all packets lost" else self.network(data, "in"):
            reply = self.controller.handle(request, sender)
            if reply and self.fault != "controller silent":
                for datagram in self.network(reply, "out"):
                    self.socket.sendto(datagram, sender)


if __name__ == "__main__":
    UdpRig().run()
