import io

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

from fastrwr import ActionSelector, DonutPolicy, FailureLearner, InvalidValueError, Mixture, plots
from fastrwr.tasks.flipup import FlipUp
from fastrwr.tasks.shoe import ShoeTask


@pytest.fixture
def ax():
    return Figure(layout="constrained").subplots()


def svg(ax):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(text := io.StringIO(), format="svg")
    return text.getvalue()


def joint(names=None):
    return Mixture([0.5, 0.5], [[0, 1], [1, 2]], [[[0.2, 0.1], [0.1, 0.3]]] * 2, names=names)


@pytest.mark.parametrize("features", [["pitch", "yaw"], ["yaw", "pitch"]])
def test_the_map_shows_what_best_gives_and_changes_nothing(ax, features):
    task = ShoeTask()
    contexts, outcomes = task.trials(500)
    selector = ActionSelector.from_examples(task.examples, task.actions, names=task.names)
    selector.update_all(contexts, outcomes)
    before = selector._to_document()
    plots.decision_map(selector, features=features, ax=ax)
    legend = ax.get_legend()
    key = dict(zip((*task.actions, None), legend.legend_handles, strict=True))
    (left, right, bottom, top), image = ax.images[0].get_extent(), ax.images[0].get_array()
    order = [task.names.index(name) for name in features]
    for pose in [*task.examples, np.array([0.5, -2.0])]:
        x, y = pose[order]
        pixel = image[
            int((y - bottom) / (top - bottom) * len(image)), int((x - left) / (right - left) * len(image))
        ]
        assert np.allclose(pixel, key[selector.best(pose, min_success=0.5)].get_facecolor()[:3])
    assert selector.best([0.5, -2.0], min_success=0.5) is None
    assert selector._to_document() == before


def test_labels_stay_text_in_every_picture():
    names, actions = ("$x$", r"$\nosuch$"), ["=1+1", "_hidden", "$a^$", "<b>"]
    selector = ActionSelector.from_examples(np.eye(4)[:, :2] + np.arange(4)[:, None], actions, names=names)
    pictures = [
        (lambda ax: plots.decision_map(selector, ax=ax), [*names, *actions[:3], "&lt;b&gt;"]),
        (lambda ax: plots.decision_map(selector, features=0, ax=ax), names),
        (lambda ax: plots.components(joint(names), ax=ax), names),
        (lambda ax: plots.regression(joint(names), ax=ax), names),
        (lambda ax: plots.donut_mixture(DonutPolicy(joint(names), [0]), ax=ax), names),
        (lambda ax: plots.learning_curves(dict.fromkeys(names, (0, 1)), ax=ax), names),
    ]
    for draw, labels in pictures:
        text = svg(draw(Figure().subplots()))
        assert [label for label in labels if label not in text] == []


def test_many_actions_leave_room_for_the_map(ax):
    selector = ActionSelector.from_examples(np.random.default_rng(0).normal(size=(40, 3)), range(40))
    assert "more" in svg(plots.decision_map(selector, [[0, 0, 0]], [3], [0], ax=ax))
    assert ax.get_position().height > 0.6


def test_ellipses_lie_two_deviations_out(ax):
    mixture = joint()
    offsets = plots.components(mixture, ax=ax).lines[1].get_xydata() - mixture.means[1]
    assert np.allclose(np.einsum("ni,ij,nj->n", offsets, np.linalg.inv(mixture.covariances[1]), offsets), 4)


def test_the_donut_opens_to_its_width(ax):
    closed, opened = (line.get_xydata() for line in plots.donut([0, 1], max_width=3, ax=ax).lines)
    assert closed[:, 1].max() == pytest.approx(1 / np.sqrt(2 * np.pi))
    assert abs(opened[opened[:, 1].argmax(), 0]) == pytest.approx(3, abs=0.02)


def test_drawing_a_policy_does_not_advance_it(ax):
    policy = DonutPolicy(joint(), [0])
    before = policy._to_document()
    positions, steps = plots.donut_mixture(policy, ax=ax).lines[1].get_data()
    assert policy._to_document() == before
    assert np.array_equal(steps, policy.velocity(positions[:, None])[:, 0])


def test_learning_curves_average_runs_and_a_window(ax):
    line = plots.learning_curves([[0, 0, 1, 1], [0, 1, 1, 1]], window=2, ax=ax).lines[0]
    assert line.get_ydata().tolist() == [0, 0.25, 0.75, 1]


def test_a_learners_trials_are_drawn_by_outcome(ax):
    learner = FailureLearner(FlipUp().demonstrations())
    for success in (False, False, True):
        proposal = learner.propose()
        learner.report(success)
    plots.motions(learner, ax=ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [
        "demonstration (2)",
        "failure (2)",
        "success (1)",
    ]
    assert ax.lines[-1].get_ydata().max() == pytest.approx(proposal.velocities.max())


def test_bad_arguments_are_named(ax):
    selector = ActionSelector.from_examples(np.eye(3), list("abc"))
    for draw, message in [
        (lambda: plots.decision_map(selector, np.eye(3), ax=ax), "actions and rewards"),
        (lambda: plots.decision_map(selector, [[0, 0, 0]], [None], [1], ax=ax), "None"),
        (lambda: plots.decision_map(selector, features=[0, 1, 2], ax=ax), "one or two"),
        (lambda: plots.decision_map(selector, bounds=[(1, 0), (0, 1)], ax=ax), "bounds"),
        (lambda: plots.donut_mixture(DonutPolicy(joint(), [0]), joint=1, ax=ax), "no joint 1"),
        (lambda: plots.learning_curves([], ax=ax), "at least one"),
    ]:
        with pytest.raises(InvalidValueError, match=message):
            draw()
