"""How many trials learning from failure takes: `python -m bench.studies.failure [--seeds N] [PATTERN]`."""

from __future__ import annotations

import argparse
import functools
import itertools
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastrwr import FailureLearner, Limits, Trajectory, kernels
from fastrwr.failure import demonstrations as given
from fastrwr.failure import published
from fastrwr.failure.splines import Spline, SplineSpace
from fastrwr.tasks.basket import Basket
from fastrwr.tasks.flipup import FlipUp
from fastrwr.tasks.flipup_mujoco import MujocoFlipUp
from fastrwr.tasks.gates import Gates
from fastrwr.tasks.motion import MotionTask, Outcome
from fastrwr.tasks.toss import Toss

# The learner's constants were chosen on seeds below this one.
FIRST_SEED = 100_000
NEVER = np.inf


class Case(NamedTuple):
    task: type[MotionTask]
    one_side: bool
    signal: str
    within: int
    target: str = ""
    streak: bool = False

    def __str__(self) -> str:
        return f"{self.task.__name__} | {'one side' if self.one_side else 'both sides'} | {self.signal}"


CASES = [
    *(Case(task, False, "success only", 10, "95%, median 4") for task in (FlipUp, Basket, MujocoFlipUp)),
    *(Case(task, True, "success only", 10, "85%") for task in (FlipUp, Basket)),
    *(
        Case(task, one_side, "direction", within, "90%", streak)
        for task, one_side in (*itertools.product((FlipUp, Basket), (False, True)), (MujocoFlipUp, False))
        for within, streak in ((5, False), (10, True))
    ),
    *(Case(FlipUp, one_side, "direction, a tenth wrong", 10, "95%") for one_side in (False, True)),
    *(Case(task, False, "signed miss", 15, "90%") for task in (Gates, Toss)),
    *(Case(task, False, signal, 15) for signal in ("direction", "reward") for task in (Gates, Toss)),
    *(Case(task, False, "success only", 15) for task in (Gates, Toss)),
]


class Baseline:
    """Repeats a motion that has just worked, and otherwise runs the spline that `choose` gives."""

    def __init__(self, demonstrations: list[Trajectory], seed: int) -> None:
        motions = given.checked(demonstrations)
        self.space, self.limits = SplineSpace(motions), given.completed(Limits(), motions)
        self.seed, self.random = seed, np.random.default_rng(seed)
        self.success = False

    def choose(self) -> Spline:
        raise NotImplementedError

    def propose(self) -> Trajectory:
        if not self.success:
            self.trial = self.space.render(self.choose(), self.limits)
        return self.trial

    def report(self, success: bool) -> None:
        self.success = success


class Regression(Baseline):
    """Ordinary learning from demonstration: follow the mixture's mean velocity (the paper's Eq. 1)."""

    @functools.cached_property
    def spline(self) -> Spline:
        mixture = published.fit(self.space, [], self.seed, kernels.choose(None))
        return published.roll_out(
            self.space, mixture.regressor(range(len(self.space.travel))).mean, self.limits
        )

    def choose(self) -> Spline:
        return self.spline


class RandomSpeed(Baseline):
    """The mean demonstration, at a log-uniform speed from the slowest / 1.5 to the fastest × 1.5."""

    def choose(self) -> Spline:
        controls, durations = self.space.controls, self.space.durations
        duration = np.exp(self.random.uniform(np.log(min(durations) / 1.5), np.log(max(durations) * 1.5)))
        return Spline(np.mean(controls, axis=0), duration)


OTHERS: dict[str, Callable[[list[Trajectory], int], Any]] = {
    "As published": lambda demonstrations, seed: FailureLearner(demonstrations, as_published=True, seed=seed),
    "Plain regression": Regression,
    "Random speed": RandomSpeed,
}


def told(signal: str, outcome: Outcome, random: np.random.Generator) -> dict[str, Any]:
    if signal.startswith("direction"):
        return {"direction": outcome.direction * (-1 if "wrong" in signal and random.random() < 0.1 else 1)}
    return {"signed miss": {"miss": outcome.miss}, "reward": {"reward": outcome.reward}}.get(signal, {})


@functools.cache
def run(
    kind: type[MotionTask], one_side: bool, method: str, signal: str, trials: int, streak: int, seed: int
) -> tuple[float, float]:
    """The trial of the first success, and the trial that completes `streak` successes in a row."""
    task, random = kind(seed), np.random.default_rng(seed)
    demonstrations = task.demonstrations([(-1) ** seed] * 2 if one_side else (-1, 1))
    if method in OTHERS:
        learner = OTHERS[method](demonstrations, seed)
    else:
        # Whoever can tell a trial's direction can tell a demonstration's, and errs as often.
        outcomes = [task.run(motion.smoothed()) for motion in demonstrations]
        said = [told(signal.replace("signed miss", "direction"), outcome, random) for outcome in outcomes]
        learner = FailureLearner(demonstrations, [each.get("direction") for each in said], seed=seed)
    first, in_a_row = NEVER, 0
    for trial in range(1, trials + 1):
        outcome = task.run(learner.propose())
        learner.report(outcome.success, **told(signal, outcome, random))
        in_a_row = in_a_row + 1 if outcome.success else 0
        first = min(first, trial) if outcome.success else first
        if in_a_row == streak:
            return first, trial
    return first, NEVER


def cell(case: Case, method: str, seeds: range) -> str:
    # Cases that differ only in what is counted, or in a signal that the method ignores, share their runs.
    signal = "success only" if method in OTHERS else case.signal
    alike = [
        other
        for other in CASES
        if other[:2] == case[:2] and (method in OTHERS or other.signal == case.signal)
    ]
    trials, streak = max(other.within for other in alike), 5 if any(other.streak for other in alike) else 1
    counts = np.array([run(*case[:2], method, signal, trials, streak, seed)[case.streak] for seed in seeds])
    median = f" ({np.median(counts):g})" if np.median(counts) <= case.within else ""
    return f"{100 * np.mean(counts <= case.within):g}%{median}"


def unit_difference(seed: int) -> float:
    """The largest difference, in radians or seconds, between ten trials learned in radians and in degrees."""
    task = FlipUp(seed)
    radians = task.demonstrations()
    degrees = [Trajectory(motion.times, np.degrees(motion.positions), unit="deg") for motion in radians]
    learners, largest = [FailureLearner(motions, seed=seed) for motions in (radians, degrees)], 0.0
    for _ in range(10):
        first, second = (learner.propose() for learner in learners)
        positions = np.abs(first.positions - np.radians(second.positions)).max()
        largest = max(largest, positions, abs(first.duration - second.duration))
        success = task.run(first).success
        for learner in learners:
            learner.report(success)
    return largest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "pattern", nargs="?", default="", help="a regular expression for the rows, or 'units'"
    )
    parser.add_argument("--seeds", type=int, default=200)
    options = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + options.seeds)
    methods = ["Default", *OTHERS]
    print(f"| Task | Failures on | Told | Counted | Target | {' | '.join(methods)} |\n{'| --- ' * 9}|")
    for case in CASES:
        if re.search(options.pattern, str(case)):
            counted = f"{'five in a row' if case.streak else 'success'} within {case.within}"
            cells = " | ".join(cell(case, method, seeds) for method in methods)
            print(f"| {case} | {counted} | {case.target} | {cells} |", flush=True)
    if re.search(options.pattern, "units"):
        print(
            f"\nIn degrees and in radians, trials differ by at most {max(map(unit_difference, seeds)):.0e}."
        )


if __name__ == "__main__":
    main()
