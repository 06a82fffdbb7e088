"""sim://: the simulated arm inside this process, behind the same protocol as udp://."""

from __future__ import annotations

from time import perf_counter

from fastrwr.hw import simulator
from fastrwr.hw.client import Client
from fastrwr.hw.controller import Controller
from fastrwr.hw.driver import Reading


class SimDriver(Client):
    """Robot time follows the wall clock, but skips our waits, and stalls inside our loops.

    So trajectories and recordings take no real time, and give the same result on every run.
    """

    def __init__(self, timeout: float, *, joints: int = 7, hand: simulator.Hand = simulator.reaching_hand):
        super().__init__("sim://", timeout)
        self.plant = simulator.SimulatedArm(joints, hand)
        self._controller = Controller(self.plant)
        self._reply: bytes | None = None
        self._read_at = perf_counter()
        self._waited = False
        self.description = self._claim()

    def wait(self) -> None:
        self._waited = True

    def read(self) -> Reading:
        now = perf_counter()
        step = max(now - self._read_at, 1e-4)
        if self._waited:
            step = self.period
        elif self.in_loop:
            step = min(step, 4 * simulator.MAX_STEP)
        simulator.advance(self._controller, self.plant, step)
        self._read_at, self._waited = now, False
        # The reply to the last command is from before this step.
        self._acknowledged = self._sequence
        return super().read()

    def halt(self) -> None:
        self._waited = False
        super().halt()

    def _transmit(self, data: bytes) -> None:
        self._reply = self._controller.handle(data, None)

    def _receive(self, patience: float) -> bytes | None:
        return self._reply
