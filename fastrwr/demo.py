"""Both methods at work on simulated tasks. Each part gives its figures, and the lines that tell them."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from fastrwr.checks import Array
from fastrwr.donut import DonutPolicy
from fastrwr.failure import FailureLearner
from fastrwr.mixture import fit_mixture
from fastrwr.selection import ActionSelector
from fastrwr.tasks.flipup import FlipUp
from fastrwr.tasks.shoe import ShoeTask

SHOE_TRIALS = 300
FLIPUP_TRIALS = 30
MIN_SUCCESS = 0.5


class Result(NamedTuple):
    figures: dict[str, Any]
    lines: list[str]


def _microseconds(call: Callable[[Array], object], inputs: Iterable[Array]) -> float:
    """The median time of one call, reading the clock included."""
    times = []
    for x in inputs:
        start = time.perf_counter_ns()
        call(x)
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times) / 1000


def shoe(seed: int = 0, backend: str | None = None) -> Result:
    """Learn which of five insertions works at which pose of the foot."""
    task = ShoeTask()
    selector = ActionSelector.from_examples(
        task.examples, task.actions, seed=seed, names=task.names, backend=backend
    )
    poses, works = task.poses, task.works(task.poses)

    def judged() -> tuple[list[Any], int]:
        """The choice at each pose, and how many of the choices are right."""
        choices = selector.best(poses, min_success=MIN_SUCCESS)
        right = (
            not row.any() if choice is None else row[task.actions.index(choice)]
            for choice, row in zip(choices, works, strict=True)
        )
        return choices, int(sum(right))

    _, before = judged()
    for context, rewards in zip(*task.trials(SHOE_TRIALS, seed), strict=True):
        action = selector.select(context)
        selector.update(context, action, rewards[task.actions.index(action)])
    choices, after = judged()
    cost = _microseconds(selector.select, task.trials(2000, seed)[0])

    marks = {action: action.split()[-1][0].upper() for action in task.actions} | {None: "."}
    columns = np.array([marks[choice] for choice in choices]).reshape(11, 11)
    key = [f"{mark} {action or 'do not try'}" for action, mark in marks.items()]
    rows = [f"  {yaw:5.1f}  {' '.join(row)}" for yaw, row in zip(poses[:11, 1], columns.T, strict=True)][::-1]
    lines = [
        "Choose: which way to put on a shoe (a simulation)",
        f"Five insertions were each taught once. The robot then made {SHOE_TRIALS} trials, and learned this:",
        "",
        "    yaw",
        *(f"{row}    {note}".rstrip() for row, note in zip(rows, key + [""] * 11, strict=False)),
        f"         {'-0.5':<8}pitch{'0.5':>8}",
        "",
        f"Right at {before} of {len(poses)} poses before the trials, and at {after} after them.",
        "Right means an insertion that works, or no try where none does.",
        f"A decision takes {cost:.1f} µs on the {selector.backend} backend.",
    ]
    figures = {"trials": SHOE_TRIALS, "poses": len(poses), "right_before": before, "right_after": after}
    return Result({**figures, "decision_microseconds": cost, "backend": selector.backend}, lines)


def donut(seed: int = 0, backend: str | None = None) -> Result:
    """Take donut steps away from two failed strokes."""
    strokes = [motion.trimmed() for motion in FlipUp(seed).demonstrations((-1, 1))]
    samples = np.vstack([np.hstack([stroke.positions, stroke.velocities]) for stroke in strokes])
    mixture = fit_mixture(samples, range(1, 7), seed=seed, backend=backend)
    policy = DonutPolicy(mixture, [0], seed=seed)
    positions = np.linspace(0.15, 0.75, 5)
    slow, fast = (np.interp(positions, stroke.positions[:, 0], stroke.velocities[:, 0]) for stroke in strokes)
    explorations, steps = policy.exploration(positions[:, None]), policy.velocity(positions[:, None])[:, 0]
    policy.reset()
    bolder = policy.velocity(positions[:, None], exploration=0.8)[:, 0]
    cost = _microseconds(policy.velocity, np.linspace(0.15, 0.75, 2000)[:, None])
    table = np.column_stack([positions, slow, fast, explorations, steps, bolder])
    lines = [
        "Donut steps: move like two failed strokes, but not quite (a simulation)",
        f"A mixture of {mixture.n_components} Gaussians models the strokes. Velocities are in rad/s.",
        "",
        "  angle (rad)     too slow     too fast  exploration   donut step  step at 0.8",
        *("".join(f"{value:13.2f}" for value in row) for row in table),
        "",
        f"A step takes {cost:.1f} µs on the {policy.backend} backend.",
    ]
    figures = {"positions": positions.tolist(), "velocities": steps.tolist(), "step_microseconds": cost}
    return Result({**figures, "backend": policy.backend}, lines)


def flipup(seed: int = 0, backend: str | None = None) -> Result:
    """Learn to flip a block on end, from two demonstrations that failed."""
    task = FlipUp(seed)
    learner = FailureLearner(task.demonstrations((-1, 1)), (-1, 1), seed=seed, backend=backend)
    lines = [
        "Improve: flip a block on end (a simulation)",
        "One demonstration was too slow and one too fast. Each trial is told only which way it missed.",
        "",
    ]
    costs = []
    while not learner.reliable and len(learner.trials) < FLIPUP_TRIALS:
        start = time.perf_counter()
        trial = learner.propose()
        costs.append(1000 * (time.perf_counter() - start))
        outcome = task.run(trial)
        learner.report(outcome.success, direction=outcome.direction)
        verdict = ("falls back", "stands", "topples")[int(outcome.direction[0]) + 1]
        lines.append(
            f"  trial {len(costs):2}: peak speed {trial.velocities.max():.2f} rad/s, the block {verdict}"
        )
    successes = [trial.success for trial in learner.trials]
    ending = (
        "Reliable: five successes in a row."
        if learner.reliable
        else f"Not reliable after {FLIPUP_TRIALS} trials."
    )
    lines += ["", ending, f"The slowest proposal took {max(costs):.1f} ms on the {learner.backend} backend."]
    figures = {"successes": successes, "reliable": learner.reliable, "proposal_milliseconds": max(costs)}
    return Result({**figures, "backend": learner.backend}, lines)
