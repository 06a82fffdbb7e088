"""The default learner's one decision a trial: a dense search for the warp most likely to succeed."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from fastrwr.checks import Array
from fastrwr.failure import misses, rewards
from fastrwr.failure.features import Features
from fastrwr.failure.grid import GridBelief
from fastrwr.failure.splines import Spline, SplineSpace
from fastrwr.failure.trials import Plan, Trial, count_goals
from fastrwr.failure.warps import BOUND, Warps
from fastrwr.limits import Limits
from fastrwr.mixture import Mixture

# How strongly the search prefers to stay near the demonstrations, or near the best trial so far.
CAUTION = 0.08
_SPEED_WIDTH, _WIDTHS = 2.0, np.array([0.8, 1.0, 2.0])
# The half-length of the grid lines in each round, in parameters.
ROUNDS = (3.0, 1.5, 0.6)
SPEED_POINTS, AXIS_POINTS, SCATTERED_POINTS = 64, 4, 64
# Until there are this many rewards, only their order is used.
RANKING_TRIALS = 5

Objective = Callable[[Array], Array]


class Search:
    """Turns the evidence into the next plan. Its answer depends on the arguments and the seed alone."""

    def __init__(self, space: SplineSpace, directions: list[Array | None], seed: int, backend: str) -> None:
        self._warps, self._features = Warps(space), Features(space)
        self._directions, self._seed = directions, seed
        self.size = self._warps.size
        # A Gaussian mixture over steps in θ. It treats all parameters but speed alike, so it is held as a
        # mixture over speed and the length of the rest, with the other axes' constants in its weights.
        weights = np.array([0.5, 0.3, 0.2]) * _WIDTHS ** (2.0 - self.size)
        covariances = [np.diag([_SPEED_WIDTH, width]) ** 2 for width in _WIDTHS]
        self._preference = Mixture(weights / weights.sum(), np.zeros((3, 2)), covariances, backend=backend)
        self._goals = 0

    def _catch_up(self, trials: Sequence[Trial]) -> None:
        """Take in the trials that are new since the last call."""
        goals = count_goals([*self._directions, *(trial.sides for trial in trials)])
        if goals != self._goals:
            self._goals, self._grid = goals, GridBelief(self._features, goals)
            self._seen: list[Array] = []
            self._deviations: list[Array] = []
            for features, sides in zip(self._features.demonstrated, self._directions, strict=True):
                self._grid.observe(features, False, sides)
        for trial in trials[len(self._seen) :]:
            planned = self._measure(trial.plan.spline)
            if trial.executed is None:
                self._seen.append(planned + self._bias())
            else:
                self._seen.append(self._measure(trial.executed))
                self._deviations.append(self._seen[-1] - planned)
            self._grid.observe(self._seen[-1], trial.success, trial.sides)

    def _measure(self, spline: Spline) -> Array:
        return np.asarray(self._features.measure(spline.controls[None], np.array([spline.duration]))[0])

    def _bias(self) -> Array:
        """How the robot's motion differs from the plan: the mean difference, shrunk if it could be chance."""
        if not self._deviations:
            return np.zeros_like(self._features.weights)
        count, mean = len(self._deviations), np.mean(self._deviations, axis=0)
        uncertainty = (np.var(self._deviations, axis=0) + 0.05**2 / count) / count
        return np.asarray(mean**3 / (mean**2 + uncertainty))

    def _signals(self, trials: Sequence[Trial], name: str) -> tuple[list[Trial], Array, Array]:
        """The trials that have the signal `name`, their features, and its values."""
        rows = [row for row, trial in enumerate(trials) if getattr(trial, name) is not None]
        seen = np.reshape([self._seen[row] for row in rows], (len(rows), len(self._features.weights)))
        return [trials[row] for row in rows], seen, np.array([getattr(trials[row], name) for row in rows])

    def _objective(self, trials: Sequence[Trial]) -> tuple[Objective, Array]:
        """The log-chance of success, up to a constant, as a function of features; and where to stay near."""
        self._catch_up(trials)
        objective = on_grid = self._grid.log_chance(*self._signals(trials, "reward")[1:])
        anchor = np.zeros(self.size)
        successes = [trial for trial in trials if trial.success]
        rewarded, seen, values = self._signals(trials, "reward")
        # A failure that missed by nothing has some other cause.
        if trials and trials[-1].miss is not None and trials[-1].miss.any():
            measured, seen, values = self._signals(trials, "miss")
            relative = values / np.maximum(np.abs(values).max(axis=0), 1e-300)
            anchor = measured[(relative**2).sum(axis=1).argmin()].plan.parameters
            # The grid adds the demonstrations, which have no measured miss. It matters less as misses gather.
            objective = _blend(misses.log_chance(self._features, seen, values), on_grid, 1 / len(measured))
        elif rewarded and values.max() > values.min():
            anchor = rewarded[values.argmax()].plan.parameters
            # If one feature explained the rewards, the grid would have found success by now.
            if len(rewarded) >= RANKING_TRIALS and not successes:
                objective = _blend(
                    rewards.log_chance(self._features, seen, values), on_grid, 1 / len(rewarded)
                )
        if successes:
            anchor = successes[-1].plan.parameters
        return objective, anchor

    def best(self, trials: Sequence[Trial], limits: Limits) -> tuple[Plan, float]:
        """The best plan within `limits`, and its log-chance of success up to a constant."""
        objective, anchor = self._objective(trials)
        bias = self._bias()
        random = np.random.default_rng([self._seed, len(trials)])
        point = anchor = self._plan(anchor, limits).parameters

        def score(candidates: Array) -> Array:
            np.clip(candidates[:, 1:], -BOUND, BOUND, out=candidates[:, 1:])
            features = self._features.measure(*self._warps.apply(candidates, limits)) + bias
            steps = candidates - anchor
            steps = np.column_stack([steps[:, 0], np.linalg.norm(steps[:, 1:], axis=1)])
            return np.asarray(objective(features) + CAUTION * self._preference.log_density(steps))

        for reach in ROUNDS:
            plan = self._plan(_improve(point, reach, score, random), limits)
            point = plan.parameters
        return plan, float(objective((self._measure(plan.spline) + bias)[None])[0])

    def _plan(self, parameters: Array, limits: Limits) -> Plan:
        controls, durations = self._warps.apply(parameters[None], limits)
        # Where a limit slows the motion, the parameters say so.
        actual = np.concatenate([[self._warps.speed(durations[0])], parameters[1:]])
        return Plan(Spline(controls[0], float(durations[0])), actual)


def _blend(first: Objective, second: Objective, weight: float) -> Objective:
    return lambda features: first(features) + weight * second(features)


def _improve(point: Array, reach: float, score: Objective, random: np.random.Generator) -> Array:
    """One round: a grid along every axis through `point`, then the axes' best steps taken together."""
    size = len(point)

    def line(count: int) -> Array:
        # The random offset breaks ties, and keeps a later trial's grid from having the same gaps.
        return reach * (2 * (np.arange(count) + random.random()) / count - 1)

    speeds = line(SPEED_POINTS)[:, None] * np.eye(size)[0]
    axes = line(AXIS_POINTS)[:, None, None] * np.eye(size)[1:]
    scattered = random.normal(0, reach / 2, (SCATTERED_POINTS, size))
    scattered[:, 1:] *= random.random((SCATTERED_POINTS, size - 1)) < 3 / size
    steps = np.vstack([np.zeros(size), speeds, axes.reshape(-1, size), scattered])
    candidates = point + steps
    scores = score(candidates)

    on_axes = scores[1 + SPEED_POINTS : -SCATTERED_POINTS].reshape(AXIS_POINTS, size - 1)
    on_speed = scores[1 : 1 + SPEED_POINTS]
    best_steps = np.vstack([speeds[on_speed.argmax()], axes[on_axes.argmax(axis=0), np.arange(size - 1)]])
    gains = np.concatenate([[on_speed.max()], on_axes.max(axis=0)]) - scores[0]
    helpful = np.argsort(-gains)[: min(np.sum(gains > 1e-6), 12)]
    joint_steps = np.cumsum(best_steps[helpful], axis=0)
    leader = candidates[scores.argmax()]
    finalists = np.vstack(
        [leader, leader + speeds[::2] / 3, *(point + share * joint_steps for share in (0.3, 0.6, 1))]
    )
    return np.asarray(finalists[score(finalists).argmax()])
