"""The two learning loops, on any arm.

Both save after every trial and resume from their file. A fault ends the loop with an `ArmError`, and
the trial that it cut short is no evidence: call `arm.recover()` and then the loop again.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

import fastrwr
from fastrwr import checks
from fastrwr.checks import Array, ArrayLike
from fastrwr.errors import FileAccessError, InvalidValueError, StateError
from fastrwr.hw import prompts
from fastrwr.hw.arm import Arm
from fastrwr.hw.prompts import Outcome, Quit
from fastrwr.limits import Limits
from fastrwr.storage import PathLike
from fastrwr.trajectory import Trajectory

if TYPE_CHECKING:
    from fastrwr import ActionSelector, FailureLearner

Confirm: TypeAlias = Callable[[str], bool]
Judge: TypeAlias = Callable[[Trajectory], Outcome | bool | None]


class _Session:
    """Moves the arm, each time with permission. A refusal ends the loop."""

    def __init__(self, arm: Arm, confirm: Confirm | None, talkative: bool) -> None:
        self._arm, self._talkative = arm, talkative
        self._confirm = confirm or (None if arm.simulated else prompts.permission)
        self.attended = self._confirm is prompts.permission
        self.ended = False

    def tell(self, message: str | None) -> None:
        if message and self._talkative:
            print(message)

    def permit(self, question: str) -> None:
        if self.ended:
            raise Quit
        if self._confirm is None:
            self.tell(question.removesuffix("?") + ".")
        elif not self._confirm(question):
            raise Quit

    def go_back(self, starts: Iterable[Array] = ()) -> None:
        """Retrace the last motion, unless the arm is at one of `starts` already."""
        if self._arm.can_go_back and not any(map(self._arm.is_at, starts)):
            self.permit("Retrace the last motion slowly to its start?")
            # Where it cannot be retraced, `run` asks about a straight move instead.
            with contextlib.suppress(StateError):
                self._arm.go_back()

    def run(self, motion: Trajectory, what: str) -> Trajectory:
        arm, start = self._arm, motion.positions[0]
        arm.check(motion)
        if not arm.is_at(start):
            distance = abs(start - arm.state().position).max()
            self.permit(f"Move slowly to the start, {distance:.2g} {arm.unit} away, on a STRAIGHT line?")
            arm.move_to(start)
        self.permit(f"Run {what}?")
        return arm.execute(motion)


def teach(
    arm: Arm,
    path: PathLike,
    *,
    demonstrations: int | Iterable[Trajectory] = 2,
    seconds: float = 5.0,
    trials: int = 20,
    outcome: Judge | None = None,
    confirm: Confirm | None = None,
    limits: Limits | None = None,
    seed: int = 0,
) -> FailureLearner:
    """Record failed attempts, then propose, run, ask and report until the motion is reliable.

    Args:
        path: The learner's file. If it exists, learning goes on from it, and nothing is recorded.
            Until the last recording is made, the earlier ones are kept in `path` + ".partial".
        demonstrations: How many to record, for `seconds` each; or the recordings themselves.
        trials: The most trials that this call runs.
        outcome: Judges each recording and each executed trial: an `Outcome`, True or False, or None
            to discard it. By default a prompt asks.
        confirm: Is asked before each motion, and ends the loop by returning False. By default a
            prompt asks, unless the arm is simulated.
        limits: The learner's limits, as for `FailureLearner`. The arm's always apply as well.
    """
    session = _Session(arm, confirm, talkative=outcome is None)
    trials, seed = checks.integer(trials, "trials"), checks.integer(seed, "seed")
    learner: FailureLearner | None = _resumed(path, "FailureLearner")
    if learner is None:
        directions, partial = None, Path(f"{os.fspath(path)}.partial")
        if not isinstance(demonstrations, Iterable | Trajectory):
            count = checks.integer(demonstrations, "demonstrations", 1)
            judge = outcome or prompts.demonstration_outcome
            demonstrations, directions = _demonstrate(arm, session, count, seconds, judge, partial)
        learner = fastrwr.FailureLearner(demonstrations, directions, seed=seed)
        # The recordings are kept even if the limits turn out to allow no trial.
        learner.save(path)
        if directions is not None:
            partial.unlink()
    learner.discard()
    if limits is not None:
        learner.limits = limits
    learner.limits = learner.limits.intersection(arm.limits)

    with contextlib.suppress(Quit):
        for _ in range(trials):
            if learner.reliable:
                break
            trial = learner.propose()
            session.go_back([trial.positions[0]])
            executed = session.run(trial, f"trial {len(learner.trials) + 1} ({trial.duration:.1f} s)")
            if (result := _outcome((outcome or prompts.trial_outcome)(executed))) is None:
                learner.discard()
                continue
            learner.report(*result, executed=executed)
            learner.save(path)
            session.tell(None if outcome else learner.advice)
    learner.discard()
    return learner


def choose(
    arm: Arm,
    selector: ActionSelector,
    motions: Mapping[Any, Trajectory],
    context: Callable[[], ArrayLike],
    path: PathLike,
    *,
    trials: int = 20,
    min_success: float = 0.0,
    outcome: Callable[[Trajectory], float | None] | None = None,
    confirm: Confirm | None = None,
) -> ActionSelector:
    """Sense, choose a taught motion, run it, ask how it went, and update. Returns the selector that learned.

    Args:
        selector: Where learning starts, unless `path` exists: then it goes on from that file.
        motions: The trajectory of each action that may be chosen. See `Arm.playable`.
        context: Returns what the robot senses now, shape (d,).
        min_success: Where no action has this chance, the arm stays still for that trial.
        outcome: Gives an executed trial's reward in [0, 1], or None to discard it. By default a prompt asks.
        confirm: As for `teach`.
    """
    session = _Session(arm, confirm, talkative=outcome is None)
    trials = checks.integer(trials, "trials")
    if (saved := _resumed(path, "ActionSelector")) is not None:
        selector = saved
    for action, motion in motions.items():
        try:
            arm.check(motion)
        except InvalidValueError as error:
            raise InvalidValueError(f"the motion of {action!r} cannot run: {error}") from None

    with contextlib.suppress(Quit):
        for _ in range(trials):
            session.go_back(motion.positions[0] for motion in motions.values())
            sensed = checks.frozen(_one_context(selector, context()))
            action = selector.select(sensed, list(motions), min_success)
            if action is None:
                session.permit("Nothing is likely to work here. Sense again?")
                continue
            what = repr(action)
            if not selector.as_published:
                chance = selector.success_probability(sensed)[list(selector.actions).index(action)]
                what += f" (chance of success {chance:.0%})"
            executed = session.run(motions[action], what)
            if (reward := (outcome or prompts.action_outcome)(executed)) is not None:
                selector.update(sensed, action, reward)
                selector.save(path)
    return selector


def _one_context(selector: ActionSelector, value: ArrayLike) -> Array:
    size = selector.n_features
    sensed = checks.samples(value, size, selector.names, "context", "selector")
    if sensed.size != size:
        raise InvalidValueError(f"context must give one sample, but gives the shape {sensed.shape}")
    return sensed.reshape(size)


def _resumed(path: PathLike, kind: str) -> Any:
    """The model at `path`, or None. A place where it could not be saved is refused before any trial."""
    if not os.access(os.path.dirname(os.path.realpath(path)), os.W_OK):
        raise FileAccessError(f"cannot write {os.fspath(path)}: its folder is missing or read-only")
    if not os.path.exists(path):
        return None
    model = fastrwr.load(path)
    if model.kind != kind:
        raise InvalidValueError(f"{os.fspath(path)} holds a {model.kind}, and this loop needs a {kind}")
    return model


def _outcome(value: Outcome | bool | None) -> Outcome | None:
    if isinstance(value, bool | np.bool_):
        return Outcome(bool(value))
    if value is None or isinstance(value, Outcome):
        return value
    raise InvalidValueError(f"outcome must return an Outcome, True, False or None, but returns {value!r}")


def _demonstrate(
    arm: Arm, session: _Session, count: int, seconds: float, judge: Judge, partial: Path
) -> tuple[list[Trajectory], list[ArrayLike | None]]:
    """Recordings and their directions. Each is kept in `partial`, from which a later call goes on."""
    recordings: list[Trajectory] = []
    directions: list[ArrayLike | None] = []
    earlier: FailureLearner | None = _resumed(partial, "FailureLearner")
    if earlier is not None:
        recordings += earlier.demonstrations
        directions += earlier.directions
    start = recordings[0].positions[0] if recordings else arm.state().position
    with contextlib.suppress(Quit):
        while len(recordings) < count:
            session.go_back([start])
            session.permit(
                f"Free the arm for {seconds:g} s to record attempt {len(recordings) + 1} of {count}?"
            )
            recording = arm.record(seconds)
            try:
                recording.trimmed()
            except InvalidValueError:
                if not session.attended:
                    raise
                print("The arm did not move.")
                continue
            if (result := _outcome(judge(recording))) is None:
                continue
            if result.success:
                raise InvalidValueError("the demonstration succeeded, so replay it: see Arm.playable")
            recordings.append(recording)
            directions.append(result.direction if result.miss is None else np.sign(result.miss))
            fastrwr.FailureLearner(recordings, directions).save(partial)
    # After a quit, what was recorded is saved, and the arm moves no more.
    session.ended = len(recordings) < count
    if not recordings:
        raise StateError("no demonstration was recorded, so there is nothing to learn from")
    return recordings, directions
