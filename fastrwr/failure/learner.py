"""The propose, run, report loop."""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Mapping, Set
from typing import Self

import numpy as np

from fastrwr import checks, kernels, storage
from fastrwr.checks import Array, ArrayLike
from fastrwr.errors import InvalidValueError, StateError
from fastrwr.failure import demonstrations as given
from fastrwr.failure import published
from fastrwr.failure.advice import advise
from fastrwr.failure.search import Search
from fastrwr.failure.splines import Spline, SplineSpace
from fastrwr.failure.trials import Plan, Trial, count_goals, signs
from fastrwr.limits import Limits
from fastrwr.storage import Document
from fastrwr.trajectory import Trajectory

MAX_TRIALS = 1000
RELIABLE_STREAK = 5
# An executed motion that goes this many times as far as its proposal, or as long or short, is a mix-up.
MAX_STRAY, MAX_STRETCH = 5, 200


class FailureLearner(storage.Model):
    """Finds a motion that works, starting from demonstrations that all failed.

    Call `propose`, run the trajectory, `report` how it went, and repeat until `reliable`.

    Args:
        demonstrations: One or more failed attempts, with the same joints and unit.
        directions: How each failed, as `report` takes a direction; None where it is not known.
        limits: Every proposal meets them. Where they set no bound, a joint stays in its
            demonstrated range and within 1.5 times its highest demonstrated speed.
        as_published: Use the paper's donut step, which learns from success or failure alone.
        seed: Fixes every random choice; None draws one.
        backend: "numba" or "c".
    """

    kind = "FailureLearner"
    _limits: Limits

    def __init__(
        self,
        demonstrations: Trajectory | Iterable[Trajectory],
        directions: Iterable[ArrayLike | None] | None = None,
        limits: Limits | None = None,
        as_published: bool = False,
        seed: int | None = 0,
        *,
        backend: str | None = None,
    ) -> None:
        self._backend = kernels.choose(backend)
        self._seed = secrets.randbits(32) if seed is None else checks.integer(seed, "seed")
        self._demonstrations = given.checked(demonstrations)
        self._directions = _directions(directions, len(self._demonstrations))
        self._space = SplineSpace(self._demonstrations)
        self._search = None
        if not checks.flag(as_published, "as_published"):
            self._search = Search(self._space, self._directions, self._seed, self._backend)
        self._trials: list[Trial] = []
        self._pending: tuple[Plan, Trajectory] | None = None
        self.limits = limits

    @property
    def backend(self) -> str:
        return self._backend

    @property
    def as_published(self) -> bool:
        """Whether this is the paper's method."""
        return self._search is None

    @property
    def demonstrations(self) -> tuple[Trajectory, ...]:
        """The demonstrations, with their joints in one order."""
        return self._demonstrations

    @property
    def directions(self) -> tuple[Array | None, ...]:
        """How each demonstration failed, one value a goal; None where it is not known."""
        return tuple(self._directions)

    @property
    def limits(self) -> Limits:
        """The limits in force, one value a joint. Assign new ones between trials; the evidence is kept."""
        return self._limits

    @limits.setter
    def limits(self, limits: Limits | None) -> None:
        complete = given.completed(limits, self._demonstrations)
        if self._pending is not None and complete != self._limits:
            raise StateError("a proposal is pending: report or discard it before changing the limits")
        self._space.check_limits(complete)
        self._limits = complete

    @property
    def trials(self) -> tuple[Trial, ...]:
        """The reported trials, oldest first."""
        return tuple(self._trials)

    @property
    def motions(self) -> tuple[Trajectory, ...]:
        """Each trial's motion as the learner knows it: a smooth fit to `executed`, or else the proposal."""
        return tuple(self._space.render(trial.spline) for trial in self._trials)

    @property
    def pending(self) -> Trajectory | None:
        """The proposal that awaits a report, if there is one."""
        return None if self._pending is None else self._pending[1]

    @property
    def reliable(self) -> bool:
        """Whether the last five trials were one motion, which succeeded each time and meets the limits."""
        return _ends_in_streak(self._trials) and self._allowed(self._trials[-1].plan)

    @property
    def best(self) -> Trajectory | None:
        """The reliable motion; until then the one with the best record.

        None until a motion within the present limits has succeeded.
        """
        plans = [trial.plan for trial in self._trials[::-1] if trial.success and self._allowed(trial.plan)]
        if not plans:
            return None
        plan = plans[0] if self.reliable else max(plans, key=lambda plan: np.subtract(*self._record(plan)))
        return self._space.render(plan.spline, self._limits)

    @property
    def advice(self) -> str | None:
        """Which limit to widen, when the evidence puts success beyond it; otherwise None."""
        return None if self._search is None else advise(self._search, self._space, self._trials, self._limits)

    def propose(self) -> Trajectory:
        """The next motion to try; the same one until it is reported or discarded.

        It starts at time zero, is smooth, starts and ends at rest, and passes `limits.check`.
        """
        if self._pending is None:
            checks.within_limit(len(self._trials) + 1, MAX_TRIALS, "trials")
            plan = self._trials[-1].plan if self._settled() else self._new_plan()
            self._pending = plan, self._space.render(plan.spline, self._limits)
        return self._pending[1]

    def report(
        self,
        success: bool,
        direction: ArrayLike | None = None,
        miss: ArrayLike | None = None,
        reward: float | None = None,
        executed: Trajectory | None = None,
    ) -> None:
        """Learn from the proposal's outcome. Give at most one of the three signals.

        Args:
            success: Whether the task was done.
            direction: -1 for too little, +1 for too much, 0 for neither; one a goal if there are several.
            miss: The same with a size, in any fixed unit.
            reward: Higher is nearer to success, on any fixed scale.
            executed: What the robot really did, if it was recorded.
        """
        if self._pending is None:
            raise StateError("there is no proposal to report on: call propose() first")
        spline = None if executed is None else self._fit(executed, self._pending[1])
        self._add([Trial.checked(success, direction, miss, reward, self._pending[0], spline)])
        self._pending = None

    def discard(self) -> None:
        """Withdraw the proposal, if there is one: it never ran properly, so it is no evidence."""
        self._pending = None

    def _fit(self, executed: Trajectory, proposal: Trajectory) -> Spline:
        if not isinstance(executed, Trajectory):
            raise InvalidValueError(f"executed must be a Trajectory, but is a {type(executed).__name__}")
        # The published method can propose standing still, and then that is what is executed.
        executed = given.matched(executed, proposal, "executed", "the proposal", may_rest=self.as_published)
        ran, meant = (
            np.abs(motion.positions - proposal.positions[0]).max() for motion in (executed, proposal)
        )
        if ran > MAX_STRAY * max(meant, np.abs(self._space.travel).max()):
            raise InvalidValueError(
                f"executed travels {ran:.3g} from the start, but the proposal only {meant:.3g}: "
                "is it in the same unit?"
            )
        spline = self._space.fit(executed, proposal.duration)
        if not 1 / MAX_STRETCH < spline.duration / proposal.duration < MAX_STRETCH:
            raise InvalidValueError(
                f"executed moves for {spline.duration:.3g} s, but the proposal for "
                f"{proposal.duration:.3g} s: are its times in seconds?"
            )
        return spline

    def _add(self, trials: list[Trial]) -> None:
        count_goals([*self._directions, *(trial.sides for trial in (*self._trials, *trials))])
        self._trials += trials

    def _allowed(self, plan: Plan) -> bool:
        """Limits that were tightened since a trial would make another motion of its plan."""
        return self._space.allows(plan.spline, self._limits)

    def _record(self, plan: Plan) -> tuple[int, int]:
        """How often this very plan has succeeded, and failed."""
        outcomes = [trial.success for trial in self._trials if trial.plan.same_as(plan)]
        return sum(outcomes), len(outcomes) - sum(outcomes)

    def _settled(self) -> bool:
        """Whether to repeat the last motion: it worked, or its one failure may be bad luck."""
        if not self._trials or not self._allowed((last := self._trials[-1]).plan):
            return False
        if last.success:
            return True
        successes, failures = self._record(last.plan)
        if self.as_published or not successes or not self._trials[-2].success:
            return False
        # A signal says which way the edge of the window is, and a small step inward beats a repeat.
        return _ends_in_streak(self._trials[:-1]) or (failures == 1 and last.sides is None)

    def _new_plan(self) -> Plan:
        if self._search is not None:
            return self._search.best(self._trials, self._limits)[0]
        failures = [trial.spline for trial in self._trials if not trial.success]
        return Plan(
            published.generate(self._space, failures, self._limits, self._seed, self._backend), np.empty(0)
        )

    def _to_document(self) -> Document:
        return {
            "demonstrations": [motion.to_document() for motion in self._demonstrations],
            "directions": [None if sides is None else sides.tolist() for sides in self._directions],
            "limits": self._limits.to_document(),
            "as_published": self.as_published,
            "seed": self._seed,
            "trials": [trial.to_document() for trial in self._trials],
            "pending": None if self._pending is None else self._pending[0].to_document(),
        }

    @classmethod
    def _from_document(cls, document: Document, backend: str | None) -> Self:
        checks.within_limit(len(document["trials"]), MAX_TRIALS, "trials")
        learner = cls(
            [Trajectory.from_document(motion) for motion in document["demonstrations"]],
            document["directions"],
            Limits.from_document(document["limits"]),
            document["as_published"],
            document["seed"],
            backend=backend,
        )
        space, size = learner._space, 0 if learner._search is None else learner._search.size
        learner._add([Trial.from_document(trial, space, size) for trial in document["trials"]])
        if document["pending"] is not None:
            plan = Plan.from_document(document["pending"], space, size)
            learner._pending = plan, space.render(plan.spline, learner._limits)
        return learner

    def __repr__(self) -> str:
        successes = sum(trial.success for trial in self._trials)
        return (
            f"<FailureLearner: {len(self._demonstrations)} demonstrations, {len(self._trials)} trials, "
            f"{successes} successes{', reliable' if self.reliable else ''}>"
        )


def _ends_in_streak(trials: list[Trial]) -> bool:
    latest = trials[-RELIABLE_STREAK:]
    return len(latest) == RELIABLE_STREAK and all(
        trial.success and trial.plan.same_as(latest[0].plan) for trial in latest
    )


def _directions(value: Iterable[ArrayLike | None] | None, count: int) -> list[Array | None]:
    if value is None:
        return [None] * count
    if isinstance(value, (Mapping, Set)):
        raise InvalidValueError(f"directions must be a list in the demonstrations' order, but are {value!r}")
    items = list(value) if isinstance(value, Iterable) else [value]
    if len(items) != count:
        raise InvalidValueError(f"there are {len(items)} directions for {count} demonstrations")
    result = [None if item is None else signs(item, "a demonstration's direction") for item in items]
    count_goals(result)
    return result
