"""The interface, which both methods share."""

import copy
import enum
import pickle
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastrwr import ActionSelector, FastrwrError, InvalidValueError, LimitError

POSE = np.array([0.1, -1.5])


def test_labels_are_the_users_own_in_order_of_first_appearance(backend, as_published):
    labels = ["b", 7, ("left", 2), "b", np.float64(0.5)]
    selector = ActionSelector.from_examples(
        [0, 10, 20, 1, 30], labels, as_published=as_published, backend=backend
    )
    for model in selector, pickle.loads(pickle.dumps(selector)):
        assert model.actions == ("b", 7, ("left", 2), 0.5)
        assert model.best(20) == ("left", 2)


@pytest.mark.parametrize("label", [None, float("nan"), object(), enum.Enum("Grip", "PINCH").PINCH])
def test_a_label_that_could_not_be_saved_is_refused_at_once(label):
    with pytest.raises(InvalidValueError, match="an action must be"):
        ActionSelector.from_examples([0], [label])


@pytest.mark.parametrize("contexts", [[[1.0, 2.0]], [[1.0, 2.0]] * 2], ids=["alone", "at one point"])
def test_actions_with_no_distinct_neighbour_work(contexts, backend, as_published):
    count = len(contexts)
    selector = ActionSelector.from_examples(
        contexts, range(count), as_published=as_published, backend=backend
    )
    assert_allclose(selector.responsibilities([5, 5]), 1 / count)
    for x in np.random.default_rng(0).normal([1, 2], 0.3, (50, 2)):
        action = selector.select(x)
        selector.update(x, action, action == count - 1)
    assert selector.best([1, 2]) == count - 1


def test_a_batch_is_its_rows_in_order(taught, shoe, as_published):
    whole, single = taught(as_published=as_published), taught(as_published=as_published)
    contexts, rewards = shoe.trials(40)
    actions = whole.select(contexts)
    assert actions == [single.select(x) for x in contexts]
    whole.update(contexts, actions, rewards[:, 0])
    whole.update_all(contexts, rewards)
    for trial in zip(contexts, actions, rewards[:, 0], strict=True):
        single.update(*trial)
    for trial in zip(contexts, rewards, strict=True):
        single.update_all(*trial)
    assert pickle.dumps(whole) == pickle.dumps(single)
    assert_array_equal(whole.responsibilities(contexts), [single.responsibilities(x) for x in contexts])


def test_the_mixture_is_a_copy_with_the_same_responsibilities(taught, shoe, practise, as_published):
    selector = taught(as_published=as_published)
    practise(selector, *shoe.trials(100))
    assert_allclose(
        selector.mixture.responsibilities(shoe.poses), selector.responsibilities(shoe.poses), atol=1e-12
    )
    before = pickle.dumps(selector)
    selector.mixture.update(POSE)
    selector.best(POSE)
    assert pickle.dumps(selector) == before


def test_allowed_chooses_among_those_actions_alone(taught, shoe, as_published):
    selector, allowed = taught(as_published=as_published), {"toes in", "toes out"}
    assert set(selector.select(shoe.poses, allowed)) == set(selector.best(shoe.poses, allowed)) == allowed
    assert selector.select(POSE, "toes in") == "toes in"
    assert selector.choice_probabilities(POSE, allowed)[3:].sum() == pytest.approx(1)


def test_any_array_like_context_gives_the_same_answer(taught, as_published):
    selector, x = taught(as_published=as_published), np.array([1.0, -2.0])
    locked = x.copy()
    locked.flags.writeable = False
    series = pd.Series({"yaw": -2, "pitch": 1})
    for form in (
        [1, -2],
        x.astype(np.float32),
        x.astype(int),
        x.astype(">f8"),
        np.repeat(x, 2)[::2],
        locked,
        series,
    ):
        assert_array_equal(selector.responsibilities(form), selector.responsibilities(x))
        assert selector.best(form, min_success=0) == selector.best(x)
        copy.copy(selector).update(form, selector.select(form), np.True_)


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("update", (POSE, "sideways", 1.0), "unknown action 'sideways'; the actions are 'straight'"),
        ("update", (POSE, ["straight"], 1.0), "unknown action"),
        ("update", (POSE, "straight", 1.5), r"reward must be in \[0, 1\]"),
        ("update", (POSE, "straight", -1), r"reward must be in \[0, 1\]"),
        ("update", (POSE, "straight", np.nan), "reward must be finite"),
        ("update", (POSE, "straight", "yes"), "reward must be real"),
        ("update", (np.array([np.inf, 0]), "straight", 1.0), "context must be finite"),
        ("update", ([POSE, [0, np.nan]], ["straight"] * 2, [1, 1]), "row 1, column 1"),
        ("update", ([POSE, POSE], ["straight"], [1, 1]), "2 contexts but 1 actions"),
        ("update_all", (POSE, np.ones(4)), r"shape \(5,\)"),
        ("update_all", (POSE, np.array([0, 0, 0, 0, 2.0])), "at index 4"),
        ("select", (np.zeros(3),), r"context has 3 values, but this selector expects 2 \(pitch, yaw\)"),
        ("select", (np.array([np.nan, 0]),), "context must be finite"),
        ("select", ([POSE, [1e300, 0]],), "row 1, column 0"),
        ("select", (POSE, []), "allowed is empty"),
        ("select", (POSE, ["straight", "sideways"]), "unknown action"),
        ("select", (POSE, None, 1.5), "min_success must be in"),
        ("best", (POSE, None, np.nan), "min_success must be finite"),
        ("responsibilities", (POSE, np.empty(4)), "out must be"),
        ("add_action", ("straight", POSE), "already"),
        ("add_action", ("new", [np.nan, 0]), "must be finite"),
        ("remove_action", ("sideways",), "unknown action"),
    ],
)
def test_a_bad_call_names_its_cause_and_changes_nothing(taught, as_published, method, arguments, message):
    selector = taught(as_published=as_published)
    before = pickle.dumps(selector)
    with pytest.raises(FastrwrError, match=message):
        getattr(selector, method)(*arguments)
    assert pickle.dumps(selector) == before


@pytest.mark.parametrize(
    "option",
    [
        {"memory": 0},
        {"scale": [1, 0]},
        {"scale": [1] * 3},
        {"periods": {"roll": 1}},
        {"periods": 1e-320},
        {"prior_samples": 0},
        {"seed": -1},
    ],
)
def test_a_bad_option_is_named(taught, option):
    with pytest.raises(InvalidValueError, match=next(iter(option))):
        taught(**option)


def test_the_limits_are_64_features_and_256_actions(backend, as_published):
    contexts = np.random.default_rng(0).normal(size=(257, 65))
    selector = ActionSelector.from_examples(
        contexts[:256, :64], range(256), as_published=as_published, backend=backend
    )
    selector.update(contexts[255, :64], 255, 1)
    assert selector.responsibilities(contexts[255, :64]).sum() == pytest.approx(1)
    with pytest.raises(LimitError, match="257 actions"):
        selector.add_action(256, contexts[256, :64])
    with pytest.raises(LimitError, match="65 features"):
        ActionSelector.from_examples(contexts[:2], "ab")


def test_adding_and_removing_an_action_keeps_what_the_others_learned(taught, shoe, practise, as_published):
    selector = taught(as_published=as_published)
    practise(selector, *shoe.trials(100))
    before, means = pickle.dumps(selector), selector.mixture.means
    selector.add_action("corner", [0.5, -1.0])
    assert selector.best([0.5, -1.0]) == "corner"
    selector.remove_action("corner")
    assert pickle.dumps(selector) == before
    selector.remove_action("straight")
    assert selector.actions == shoe.actions[1:]
    assert_array_equal(selector.mixture.means, means[1:])


def test_a_second_action_is_told_from_the_first_and_the_last_cannot_go(backend, as_published):
    selector = ActionSelector.from_examples([[0, 0]], ["a"], as_published=as_published, backend=backend)
    with pytest.raises(InvalidValueError, match="only action"):
        selector.remove_action("a")
    selector.add_action("b", [1, 0])
    assert selector.best([[0, 0], [1, 0]]) == ["a", "b"]


def test_a_table_of_trials_teaches_where_each_action_works(shoe, backend, as_published):
    contexts, rewards = shoe.trials(1000)
    tried = np.arange(1000) % 5
    frame = pd.DataFrame(contexts, columns=shoe.names)
    outcomes = rewards[np.arange(1000), tried]
    selector = ActionSelector.from_trials(frame, tried, outcomes, as_published=as_published, backend=backend)
    assert selector.names == shoe.names
    # Algorithm 2 credits a failure to the other actions, so random trials crowd out the central one.
    assert selector.best(shoe.examples)[as_published:] == [0, 1, 2, 3, 4][as_published:]


def test_rewards_in_a_data_frame_are_matched_to_the_actions(taught, shoe):
    named, plain, (contexts, rewards) = taught(), taught(), shoe.trials(20)
    frame = pd.DataFrame(rewards, columns=shoe.actions).iloc[:, ::-1]
    named.update_all(contexts[:-1], frame[:-1])
    named.update_all(contexts[-1], frame.iloc[-1])
    plain.update_all(contexts, rewards)
    assert pickle.dumps(named) == pickle.dumps(plain)
    with pytest.raises(InvalidValueError, match="toes inn"):
        named.update_all(contexts, frame.rename(columns={"toes in": "toes inn"}))


def test_the_one_sample_calls_keep_no_memory_and_make_no_array(taught):
    selector, out, rewards = taught(), np.empty(5), np.ones(5)

    def cycle():
        selector.update(POSE, selector.select(POSE), 1.0)
        selector.update_all(POSE, rewards)
        selector.best(POSE)
        assert selector.success_probability(POSE, out) is selector.responsibilities(POSE, out) is out

    cycle()
    tracemalloc.start()
    for _ in range(1000):
        cycle()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000


def test_a_read_beside_updates_sees_the_state_before_or_after_each(taught, shoe):
    selector, twin = taught(), taught()
    trials = list(zip(*shoe.trials(20000), strict=True))
    states = {twin.success_probability(POSE).tobytes()}
    for trial in trials:
        twin.update_all(*trial)
        states.add(twin.success_probability(POSE).tobytes())
    writer = threading.Thread(target=lambda: [selector.update_all(*trial) for trial in trials])
    writer.start()
    seen = {selector.success_probability(POSE).tobytes()}
    while writer.is_alive():
        seen.add(selector.success_probability(POSE).tobytes())
    assert seen <= states


@pytest.mark.parametrize(
    "flags", [[False, False, True], np.arange(3) > 1, [0, 0, 1], np.eye(3)[2], {0: False, 1: False, 2: True}]
)
def test_flags_are_not_taken_for_numbered_actions(backend, flags):
    selector = ActionSelector.from_examples([[0], [1], [2]], range(3), backend=backend)
    with pytest.raises(FastrwrError, match="not flag each one"):
        selector.select([0], flags)
    assert selector.best([0], [2]) == 2


def test_true_and_false_may_be_actions(backend):
    selector = ActionSelector.from_examples([[0], [1]], [False, True], backend=backend)
    assert selector.best([0], [True]) is True
