"""What the learner finds. The tasks written here are ones that the package does not ship."""

import numpy as np
import pytest

from fastrwr import FailureLearner, Limits, Trajectory
from fastrwr.tasks.basket import Basket
from fastrwr.tasks.flipup import FlipUp
from fastrwr.tasks.gates import Gates
from fastrwr.tasks.motion import stroke
from fastrwr.tasks.toss import Toss


def peak(motion):
    return np.abs(motion.velocities).max()


def solves(learner, miss, trials, signal="direction", robot=None):
    """Whether the learner brings `miss(motion)` within ±1. `robot` distorts what is executed."""
    for _ in range(trials):
        executed = robot and robot(learner.propose())
        error = np.atleast_1d(miss(executed or learner.propose()))
        told = {"direction": np.sign(error), "miss": error, "reward": -error @ error}
        success = np.abs(error).max() <= 1
        learner.report(success, executed=executed, **{name: told[name] for name in told if name == signal})
        if success:
            return True
    return False


@pytest.mark.parametrize(
    ("kind", "sides", "signal", "trials"),
    [
        (FlipUp, (-1, 1), None, 10),
        (Basket, (1, 1), None, 10),
        (FlipUp, (-1, -1), "direction", 5),
        (FlipUp, (1,), "direction", 6),
        (Basket, (-1, 1, 1, -1, 1, 1), "reward", 10),
        (Gates, (-1, 1), "miss", 15),
        (Gates, (-1, 1), "reward", 30),
        (Toss, (-1, 1), "miss", 15),
    ],
)
def test_it_solves_the_simulated_tasks(kind, sides, signal, trials):
    solved = [
        solves(FailureLearner(task.demonstrations(sides), seed=seed), task.miss, trials, signal)
        for seed, task in enumerate(map(kind, range(5)))
    ]
    assert sum(solved) >= 4


def test_it_finds_a_reach():
    learner = FailureLearner([stroke(1, [0.6]), stroke(1, [1.15])], (-1, 1))
    assert solves(learner, lambda motion: (motion.positions[-1] - 1) / 0.03, 8)


def test_it_tunes_the_two_halves_of_a_motion_that_reverses():
    times = np.linspace(0, 1, 200)
    learner = FailureLearner(
        [Trajectory(times * length, np.sin(np.pi * times) ** 2) for length in (0.8, 1.3)]
    )

    def miss(motion):
        return (np.array([motion.velocities.max() / 2.7, motion.velocities.min() / -3.7]) - 1) / 0.05

    assert solves(learner, miss, 15, "miss")
    assert learner.best.positions[-1, 0] < 0.2 < 0.7 < learner.best.positions.max()


def test_it_meets_four_goals_with_seven_joints():
    travel = np.array([1, 0.5, -0.7, 0.8, 0.4, -1, 0.6])
    wanted = 1.875 * np.abs(travel[:4]) * [0.8, 1.15, 1, 0.85]
    learner = FailureLearner([stroke(1.3, travel), stroke(0.8, travel)])
    assert solves(
        learner, lambda motion: (np.abs(motion.velocities).max(axis=0)[:4] / wanted - 1) / 0.05, 15, "miss"
    )


def test_a_wrong_direction_is_survived():
    learner = FailureLearner([stroke(1.5, [1]), stroke(0.7, [1])], (-1, 1))
    assert peak(learner.propose()) < 2.3 * 0.95
    learner.report(False, direction=+1)
    assert solves(learner, lambda motion: (peak(motion) / 2.3 - 1) / 0.05, 9)


def test_it_learns_from_what_was_executed():
    # The demonstrations bracket the speed closely, but this robot runs everything a fifth slower.
    def make():
        return FailureLearner([stroke(1.12, [1]), stroke(0.89, [1])], (-1, 1))

    def miss(motion):
        return (peak(motion) / 1.875 - 1) / 0.05

    informed = make()
    assert solves(informed, miss, 3, None, robot=lambda motion: motion.slowed(1.25))
    assert peak(informed.motions[-1]) == pytest.approx(peak(informed.best) / 1.25, rel=0.01)
    assert not solves(make(), lambda motion: miss(motion.slowed(1.25)), 3, None)


def test_it_settles_and_one_unlucky_trial_changes_nothing():
    learner = FailureLearner(FlipUp().demonstrations())
    assert learner.best is None
    good, reliable = learner.propose(), []
    for success in (True, False, True, True, True, True, True, False, True):
        assert learner.propose().to_document() == good.to_document()
        learner.report(success)
        reliable.append(learner.reliable)
        assert learner.best.to_document() == good.to_document()
    assert reliable == [False] * 6 + [True, False, False]


def test_a_direction_after_a_success_moves_it_only_a_little():
    learner = FailureLearner(FlipUp().demonstrations(), (-1, 1))
    good = learner.propose()
    learner.report(True)
    learner.propose()
    learner.report(False, direction=+1)
    assert 0.92 < peak(learner.propose()) / peak(good) < 1


def test_a_lucky_success_does_not_trap_it():
    learner = FailureLearner([stroke(1.5, [1]), stroke(0.7, [1])], (-1, 1))
    learner.propose()
    learner.report(True)
    assert solves(learner, lambda motion: (peak(motion) / 2.3 - 1) / 0.05, 10)


@pytest.mark.parametrize(
    ("miss", "signal", "named", "wider"),
    [
        (lambda motion: (peak(motion) / 3.6 - 1) / 0.05, "direction", "velocity limit", Limits(velocity=5)),
        (lambda motion: (motion.positions[-1] - 1.25) / 0.03, "miss", "upper limit", Limits(upper=1.5)),
    ],
)
def test_it_names_the_limit_to_widen_and_then_succeeds(miss, signal, named, wider):
    learner = FailureLearner([stroke(1, [1]), stroke(1.2, [0.9])], (-1, -1))
    assert learner.advice is None
    assert not solves(learner, miss, 7, signal)
    assert named in learner.advice.split(";")[0]
    learner.limits = wider
    assert solves(learner, miss, 8, signal)
    assert learner.advice is None


def test_no_advice_while_success_lies_between_the_demonstrations():
    learner = FailureLearner([stroke(1.5, [1]), stroke(0.7, [1])], (-1, 1))
    assert not solves(learner, lambda motion: (peak(motion) / 2.1 - 1) / 1e-6, 5)
    assert learner.advice is None


def test_as_published_follows_the_demonstrations_and_refits_after_a_failure(backend):
    learner = FailureLearner(FlipUp().demonstrations(), as_published=True, backend=backend)
    first = learner.propose()
    assert first.positions[-1, 0] == pytest.approx(FlipUp.travel[0], rel=0.1)
    learner.report(False)
    second = learner.propose()
    assert second.duration != first.duration
    learner.report(True)
    assert learner.propose().duration == second.duration


def test_as_published_ignores_signals():
    durations = set()
    for direction in (-1, 1):
        learner = FailureLearner(FlipUp().demonstrations(), as_published=True)
        learner.propose()
        learner.report(False, direction)
        durations.add(learner.propose().duration)
    assert len(durations) == 1
