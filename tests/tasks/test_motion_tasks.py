import importlib.util

import numpy as np
import pytest

from fastrwr import FailureLearner, InvalidValueError
from fastrwr.tasks.basket import Basket
from fastrwr.tasks.flipup import FlipUp
from fastrwr.tasks.flipup_mujoco import MujocoFlipUp
from fastrwr.tasks.gates import Gates
from fastrwr.tasks.motion import stroke
from fastrwr.tasks.toss import Toss


@pytest.fixture
def mujoco_task(unavailable):
    if importlib.util.find_spec("mujoco") is None:
        unavailable("MuJoCo is not installed")
    return MujocoFlipUp()


def misses(task, speeds):
    return np.array([task.miss(stroke(task.duration / speed, task.travel)) for speed in speeds])


@pytest.mark.parametrize("kind", [FlipUp, Basket])
def test_the_window_is_five_percent_of_the_speed(kind):
    np.testing.assert_allclose(misses(kind(), [0.95, 1, 1.05])[:, 0], [-1, 0, 1], atol=0.03)


@pytest.mark.parametrize("kind", [Gates, Toss])
@pytest.mark.parametrize("seed", range(3))
def test_no_uniform_speed_solves_the_two_goal_tasks(kind, seed):
    assert np.abs(misses(kind(seed), np.geomspace(0.4, 2.5, 150))).max(axis=1).min() > 1


@pytest.mark.parametrize("sides", [(-1, 1), (1, 1), (-1,)])
def test_demonstrations_fail_on_their_sides(sides):
    task = FlipUp(3)
    assert tuple(task.run(motion).direction[0] for motion in task.demonstrations(sides)) == sides


def test_execution_noise_is_one_percent():
    task, trial = FlipUp(), stroke(1, FlipUp.travel)
    assert np.std([task.run(trial).executed.duration for _ in range(400)]) == pytest.approx(0.01, rel=0.15)


def test_a_task_refuses_another_task_s_motion():
    with pytest.raises(InvalidValueError, match="wrist"):
        FlipUp().run(stroke(1, Toss.travel))


def test_mujoco_has_one_success_interval(mujoco_task):
    assert misses(mujoco_task, [0.6, 0.8, 0.92, 0.97, 1, 1.03, 1.08, 1.25, 1.5])[:, 0].tolist() == (
        [-2] * 3 + [0] * 3 + [2] * 3
    )


def test_the_learner_stands_the_mujoco_block_up(mujoco_task):
    learner = FailureLearner(mujoco_task.demonstrations(), directions=(-1, 1))
    while not learner.reliable and len(learner.trials) < 15:
        outcome = mujoco_task.run(learner.propose())
        learner.report(outcome.success, outcome.direction)
    assert mujoco_task.tilt(learner.best) == pytest.approx(np.pi / 2, abs=0.02)
