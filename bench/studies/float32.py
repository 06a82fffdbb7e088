"""float32 on an emulated Cortex-M4F beside float64 in Python: `python -m bench.studies.float32`."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bench.embedded import PROGRAMS, clusters
from bench.studies.cortex_m import DEVICE, library, swings
from bench.toolchains import Toolchain
from fastrwr import ActionSelector, DonutPolicy, Mixture, export_c, fit_mixture, load_dump
from fastrwr.checks import Array
from fastrwr.tasks.shoe import ShoeTask

UPDATES = 100_000
# Gives the device's answers to some rows, and the model that it ends with.
Replay = Callable[[Any, Array], tuple[Array, Any]]


def replayer(toolchain: Toolchain, folder: Path) -> Replay:
    objects = library(toolchain, folder)

    def replay(model: Any, rows: Array) -> tuple[Array, Any]:
        export_c(model, folder)
        rows.astype("<f4").tofile(folder / "given")
        toolchain.run(
            toolchain.link([PROGRAMS / "replay.c", folder / "model.c", *objects], folder / "replay")
        )
        return np.fromfile(folder / "answers", "<f4").reshape(len(rows), -1), load_dump(
            folder / "dump", model
        )

    return replay


def differences(ours: Mixture, theirs: Mixture) -> dict[str, float]:
    """The largest differences from `theirs`, in its standard deviations."""
    spreads = np.sqrt(theirs.covariances.diagonal(axis1=1, axis2=2))
    return {
        "weights": abs(ours.weights - theirs.weights).max(),
        "means": abs((ours.means - theirs.means) / spreads).max(),
        "covariances": abs(
            (ours.covariances - theirs.covariances) / spreads[:, None] / spreads[..., None]
        ).max(),
    }


def mixture(replay: Replay) -> dict[str, float]:
    table = clusters(3, 3, 300 + UPDATES)
    host = fit_mixture(table[:300], 3)
    _, device = replay(host, table[300:])
    host.update(table[300:])
    densities = abs(device.log_density(table[:300]) - host.log_density(table[:300])).max()
    return {**differences(device, host), "log-density": densities}


def selector(replay: Replay, as_published: bool) -> dict[str, float]:
    """Both choose at each trial, and both then learn the outcome of the host's choice."""
    task = ShoeTask()
    start, host = (
        ActionSelector.from_examples(task.examples, range(5), as_published=as_published) for _ in range(2)
    )
    generator = np.random.default_rng(0)
    poses = generator.uniform(task.lower, task.upper, (UPDATES, 2))
    # One outcome in twenty is the wrong way round, as it is on a real robot.
    outcomes = ((task.works(poses) > 0) ^ (generator.random((UPDATES, 5)) < 0.05)).astype(float)
    odds, chosen = np.empty((UPDATES, 5)), np.empty(UPDATES, int)
    for trial, pose in enumerate(poses):
        host.choice_probabilities(pose, out=odds[trial])
        chosen[trial] = action = host.select(pose)
        host.update(pose, action, outcomes[trial, action])
    answers, device = replay(start, np.column_stack([poses, chosen, outcomes[np.arange(UPDATES), chosen]]))
    result = {
        "other decisions": int((answers[:, 0] != chosen).sum()),
        "least odds of one": odds[np.arange(UPDATES), answers[:, 0].astype(int)][answers[:, 0] != chosen].min(
            initial=1
        ),
        "choice probabilities": abs(answers[:, 1:] - odds).max(),
        **differences(device.mixture, host.mixture),
    }
    if not as_published:
        result["chances"] = abs(
            device.success_probability(task.poses) - host.success_probability(task.poses)
        ).max()
    return result


def donut(replay: Replay, joints: int) -> dict[str, float]:
    """500 steps in 10 trials. Velocities are compared in units of their root mean square."""
    table = swings(joints)
    host = DonutPolicy(fit_mixture(table, 8), range(joints))
    positions, starts = table[:, :joints], np.arange(len(table)) % 50 == 0
    answers, _ = replay(host, np.column_stack([positions, starts]))
    errors, losses = [], []
    for position, start, answer in zip(positions, starts, answers, strict=True):
        if start:
            host.reset()
        velocity = host.velocity(position)
        errors.append(abs((answer - velocity) / np.sqrt((table[:, joints:] ** 2).mean(axis=0))).max())
        ours, theirs = host.density(position, np.array([answer, velocity]))
        losses.append(1 - ours / theirs)
    return {
        "velocity, median": float(np.median(errors)),
        "velocity": max(errors),
        "share of the peak's height": max(losses),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        replay = replayer(DEVICE, Path(name, "device"))
        print("| Model | Largest differences from float64 |\n| --- | --- |")
        for title, result in {
            "Mixture, K=3 d=3": mixture(replay),
            "Selector, shoe task": selector(replay, False),
            "The same, as published": selector(replay, True),
            **{f"Donut, {joints} joint{'s' * (joints > 1)}": donut(replay, joints) for joints in (1, 2, 7)},
        }.items():
            print(f"| {title} | {'; '.join(f'{what} {value:.2g}' for what, value in result.items())} |")


if __name__ == "__main__":
    main()
