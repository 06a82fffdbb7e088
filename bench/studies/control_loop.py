"""A 7-joint donut policy at 1 kHz over udp://, beside a loop that does nothing.

    python -m bench.studies.control_loop [SECONDS] [--backend c]

The simulated arm runs in a second process, on loopback. Work is wall time from a cycle's start until
its command is sent: the state, the policy, the guard and the socket calls, and any wait for a late state.
"""

import argparse
import os
import subprocess
import sys

import numpy as np

from fastrwr import DonutPolicy, fit_mixture
from fastrwr.hw import LoopReport, connect, run_policy
from fastrwr.hw.loop import Metronome

JOINTS, COMPONENTS, RATE = 7, 8, 1000
SERVE = "from fastrwr.hw import serve; serve(0, ready=lambda url: print(url, flush=True))"


def circling_policy(backend: str | None) -> DonutPolicy:
    """Learned from noisy laps of a closed curve through zero, so that the arm keeps moving."""
    noise = np.random.default_rng(0)
    phase = noise.uniform(0, 2 * np.pi, (4000, 1))
    offset = np.linspace(0, np.pi, JOINTS, endpoint=False)
    astray = noise.normal(0, 0.05, (len(phase), JOINTS))
    positions = 0.3 * (np.sin(phase + offset) - np.sin(offset)) + astray
    velocities = 0.3 * np.cos(phase + offset) - astray + noise.normal(0, 0.01, astray.shape)
    mixture = fit_mixture(np.hstack([positions, velocities]), COMPONENTS, backend=backend)
    return DonutPolicy(mixture, range(JOINTS), max_velocity=0.5, backend=backend)


def empty_loop(seconds: float, busy_wait: bool) -> LoopReport:
    metronome = Metronome(seconds, RATE, busy_wait)
    for _ in metronome:
        pass
    return metronome.report()


def policy_loop(policy: DonutPolicy, seconds: float, busy_wait: bool) -> LoopReport:
    cores = sorted(os.sched_getaffinity(0))
    with subprocess.Popen([sys.executable, "-c", SERVE], stdout=subprocess.PIPE, text=True) as server:
        try:
            # A real controller has a processor of its own. On ours, it would run inside our send call.
            os.sched_setaffinity(server.pid, cores[:1])
            os.sched_setaffinity(0, cores[-1:])
            with connect(server.stdout.readline()) as arm:
                report = run_policy(arm, policy, seconds, RATE, busy_wait=busy_wait)
                if np.ptp(arm._servo.trail[-50:], axis=0).max() < 0.01:
                    raise RuntimeError("the arm came to a standstill, so the policy had too little to do")
                return report
        finally:
            os.sched_setaffinity(0, cores)
            server.kill()


def row(name: str, report: LoopReport) -> None:
    work, jitter = (np.percentile(values, [50, 99, 100]) * 1e6 for values in (report.work, report.jitter))
    figures = " | ".join(f"{value:,.0f}" for value in (report.cycles, report.missed, *work, jitter[1]))
    print(f"| {name} | {figures} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("seconds", nargs="?", type=float, default=60.0, help="of each loop")
    parser.add_argument("--backend", choices=["numba", "c"])
    arguments = parser.parse_args()
    policy = circling_policy(arguments.backend)
    print("| Loop | Cycles | Missed | Work, median µs | Work, p99 µs | Work, max µs | Jitter, p99 µs |")
    print("| --- |" + " ---: |" * 6)
    for busy_wait, waiting in ((False, "sleeping"), (True, "`busy_wait`")):
        row(f"Empty, {waiting}", empty_loop(arguments.seconds, busy_wait))
        policy.reset()
        row(f"Donut policy on {policy.backend}, {waiting}", policy_loop(policy, arguments.seconds, busy_wait))


if __name__ == "__main__":
    main()
