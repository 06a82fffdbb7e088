"""Data frames go wherever arrays do, and their columns are matched by name."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fastrwr import ActionSelector, DonutPolicy, FailureLearner, InvalidValueError, Trajectory, fit_mixture
from fastrwr.readers import Table
from fastrwr.tasks.motion import stroke

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 4)) @ RANDOM.normal(size=(4, 4))
ACTIONS = ["left", "right"] * 30
FRAMES = {
    "pandas": lambda values, names: pd.DataFrame(
        values, columns=list(names), index=np.arange(len(values))[::-1] + 7
    ),
    "polars": lambda values, names: pl.DataFrame(values, list(names), orient="row"),
    "table": lambda values, names: Table(values, tuple(names), (None,) * len(names)),
}


@pytest.fixture(params=FRAMES)
def frame(request):
    return FRAMES[request.param]


def mixture(frame):
    return fit_mixture(frame(X, "abcd"), 2)


def selector(frame):
    return ActionSelector.from_examples(frame(X, "abcd"), pd.Series(ACTIONS, index=range(60, 0, -1)))


def after(model, call):
    call(model)
    return model._to_document()


# Each takes a way to make frames, and samples of the first so many features.
CALLS = {
    "log_density": (4, lambda frame, x: mixture(frame).log_density(x)),
    "responsibilities": (4, lambda frame, x: mixture(frame).responsibilities(x)),
    "bic": (4, lambda frame, x: mixture(frame).bic(x)),
    "update": (4, lambda frame, x: after(mixture(frame), lambda m: m.update(x))),
    "init": (4, lambda frame, x: fit_mixture(x, init=mixture(frame)).means),
    "mean": (2, lambda frame, x: mixture(frame).regressor(["a", "b"]).mean(x)),
    "covariance": (2, lambda frame, x: mixture(frame).regressor(["a", "b"]).covariance(x)),
    "mode": (2, lambda frame, x: mixture(frame).regressor(["a", "b"]).mode(x)),
    "select": (4, lambda frame, x: selector(frame).select(x)),
    "best": (4, lambda frame, x: selector(frame).best(x)),
    "success_probability": (4, lambda frame, x: selector(frame).success_probability(x)),
    "selector update": (
        4,
        lambda frame, x: after(
            selector(frame), lambda s: s.update(x, pl.Series(ACTIONS), pd.Series([True] * 60))
        ),
    ),
    "update_all": (4, lambda frame, x: after(selector(frame), lambda s: s.update_all(x, np.ones((60, 2))))),
    "add_action": (4, lambda frame, x: after(selector(frame), lambda s: s.add_action("new", x))),
    "velocity": (2, lambda frame, x: DonutPolicy(mixture(frame), ["a", "b"]).velocity(x)),
    "exploration": (2, lambda frame, x: DonutPolicy(mixture(frame), ["a", "b"]).exploration(x)),
}


@pytest.mark.parametrize("name", CALLS)
def test_columns_in_any_order_give_the_result_of_the_array(frame, name):
    size, call = CALLS[name]
    values, names = X[:, :size], "abcd"[:size]
    np.testing.assert_equal(call(frame, frame(values[:, ::-1], names[::-1])), call(frame, values))
    with pytest.raises(InvalidValueError, match="z"):
        call(frame, frame(values, "z" + names[1:]))


def test_one_row_of_a_frame_is_one_sample():
    frame = FRAMES["pandas"]
    row = frame(X[:, ::-1], "dcba").iloc[0]
    assert mixture(frame).log_density(row) == mixture(frame).log_density(X[0])
    assert (
        selector(frame).success_probability(row).tolist()
        == selector(frame).success_probability(X[0]).tolist()
    )
    conditionals = (mixture(frame).condition(["a", "b"], x) for x in (row[["b", "a"]], X[0, :2]))
    np.testing.assert_equal(*(each.means for each in conditionals))


def test_rewards_of_every_action_are_matched_to_the_actions_by_name(frame):
    rewards = np.tile([1.0, 0.0], (60, 1))
    by_name = after(selector(frame), lambda s: s.update_all(X, frame(rewards[:, ::-1], ["right", "left"])))
    assert by_name == after(selector(frame), lambda s: s.update_all(X, rewards))


def test_a_trajectorys_velocities_are_matched_to_its_positions_by_name(frame):
    motion = Trajectory(pd.Series(np.arange(60)), frame(X[:, :2], "ab"), frame(X[:, :1:-1], "ba"))
    assert motion.names == ("a", "b")
    assert np.array_equal(motion.velocities, X[:, 2:])


def test_demonstrations_are_matched_by_name(frame):
    slow, fast = stroke(2, [1, 0.5]), stroke(1, [1, 0.5])
    swapped = Trajectory(fast.times, frame(fast.positions[:, ::-1], "ba"))
    learner = FailureLearner([Trajectory(slow.times, frame(slow.positions, "ab")), swapped])
    assert learner.propose().names == ("a", "b")
    assert np.array_equal(learner.demonstrations[1].positions, fast.positions)
