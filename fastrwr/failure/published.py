"""The paper's loop: fit a mixture to every failure, and follow the donut mixture's most likely velocity."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from fastrwr.checks import Array
from fastrwr.donut import DonutPolicy
from fastrwr.failure.splines import Spline, SplineSpace, basis
from fastrwr.limits import Limits
from fastrwr.mixture import Mixture, fit_mixture
from fastrwr.trajectory import Trajectory

SAMPLES_A_MOTION = 100
COMPONENTS = range(1, 9)
# A rollout takes STEPS steps in the time of the mean demonstration, and lasts at most PATIENCE times that.
STEPS, PATIENCE = 200, 3


def fit(space: SplineSpace, failures: Sequence[Spline], seed: int, backend: str) -> Mixture:
    """A mixture over the moving joints' positions, then their velocities, in the demonstrations' unit."""
    phases, travel = np.linspace(0, 1, SAMPLES_A_MOTION), space.travel
    values, slopes = basis(space.size, phases).T, basis(space.size, phases, 1).T
    rows = [
        np.hstack(
            [
                space.start[space.moving] + values @ controls.T * travel,
                slopes @ controls.T * travel / duration,
            ]
        )
        for controls, duration in (*zip(space.controls, space.durations, strict=True), *failures)
    ]
    return fit_mixture(np.vstack(rows), COMPONENTS, seed=seed, backend=backend)


def generate(
    space: SplineSpace, failures: Sequence[Spline], limits: Limits, seed: int, backend: str
) -> Spline:
    """The next trial, by Eq. 7."""
    mixture = fit(space, failures, seed, backend)
    inputs = list(range(len(space.travel)))
    policy = DonutPolicy(mixture, inputs, limits.velocity[space.moving], as_published=True, seed=seed)
    return roll_out(space, policy.velocity, limits)


def roll_out(space: SplineSpace, velocity: Callable[[Array], Array], limits: Limits) -> Spline:
    """Integrate `velocity(position)` from the demonstrations' start to their end, or until time is up."""
    step = float(space.durations.mean()) / STEPS
    origin = space.start[space.moving]
    end = space.controls[..., -1].mean(axis=0) * space.travel
    lower, upper = limits.lower[space.moving], limits.upper[space.moving]
    path = [origin]
    for _ in range(STEPS * PATIENCE):
        path.append(np.clip(path[-1] + step * velocity(path[-1]), lower, upper))
        # A motion that comes back to where it began has no end to pass.
        if end @ end > 0.1 * space.travel @ space.travel and (path[-1] - origin) @ end >= 0.98 * end @ end:
            break
    positions = np.tile(space.start, (len(path), 1))
    positions[:, space.moving] = path
    controls, duration = space.fit(Trajectory(step * np.arange(len(path)), positions), step * len(path))
    confined, durations = space.within(controls[None], np.array([duration]), limits)
    return Spline(confined[0], float(durations[0]))
