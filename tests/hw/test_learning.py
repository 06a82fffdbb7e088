"""Both learning loops: end to end over sockets, and their bookkeeping on sim://."""

import io

import numpy as np
import pytest

import fastrwr
from fastrwr import Limits, hw
from fastrwr.hw import Outcome, choose, connect, teach
from tests.hw.rigs.base import hand
from tests.hw.support import Stalled, at_robot_time, despite_stalls, reach

# The hand reaches 0.1 and 0.2, whose average fails too.
GOAL, WINDOW = 0.17, 0.01


def judge(motion):
    miss = motion.positions[-1, 0] - motion.positions[0, 0] - GOAL
    return Outcome(abs(miss) < WINDOW, miss=miss)


def always(question):
    return True


@pytest.fixture
def arm():
    with connect("sim://", joints=2, hand=hand) as arm:
        yield arm


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.fixture
def typing(monkeypatch):
    return lambda *lines: monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{x}\n" for x in lines)))


def one_trial(loop, arm, *arguments, **options):
    """Goes on after a scheduling stall as a user would: recover, and call the loop again."""
    for _ in range(3):
        try:
            return loop(arm, *arguments, trials=1, confirm=always, **options)
        except hw.CommandExpiredError:
            arm.recover()
    raise Stalled("three commands in a row expired")


def start_afresh(rig, path):
    path.unlink(missing_ok=True)
    if rig.name == "udp":
        rig("reset", pace=3)


def as_if_real(arm):
    arm._driver.description = arm._driver.description._replace(simulated=False)


def pushes(arm, seconds=1.0):
    """Two actions taught at one point, though "left" works where the context is negative."""
    selector = fastrwr.ActionSelector.from_examples([[0.0], [0.0]], ["left", "right"])
    return selector, {"left": reach(arm, -0.04, seconds), "right": reach(arm, 0.04, seconds)}


@pytest.mark.parametrize("rig", ["udp", "franka"], indirect=True)
@despite_stalls
def test_a_motion_is_learned_from_two_guided_failures_over_a_socket(rig, path):
    start_afresh(rig, path)
    with rig.connect() as arm:
        learner = teach(arm, path, seconds=1.05, trials=0, outcome=judge, confirm=always)
        while learner.best is None and len(learner.trials) < 6:
            learner = one_trial(teach, arm, path, outcome=judge)
    assert not any(judge(demonstration).success for demonstration in learner.demonstrations)
    assert fastrwr.load(path).trials[-1].success
    assert learner.limits == learner.limits.intersection(arm.limits)


@pytest.mark.parametrize("rig", ["udp", "franka"], indirect=True)
@despite_stalls
def test_the_right_action_is_learned_over_a_socket(rig, path):
    start_afresh(rig, path)
    sensed = [1.0]

    def outcome(motion):
        side, sensed[0] = sensed[0], -sensed[0]
        return (motion.positions[-1, 0] - motion.positions[0, 0]) * side > 0.01

    with rig.connect() as arm:
        selector, motions = pushes(arm, 0.42)
        assert selector.best(-1) == selector.best(1)
        for _ in range(6):
            one_trial(choose, arm, selector, motions, lambda: sensed, path, outcome=outcome)
    assert [fastrwr.load(path).best(side) for side in (-1, 1)] == ["left", "right"]


def test_a_fault_costs_only_its_own_trial(arm, path):
    def trip_in_third_trial(question):
        if question.startswith("Run trial 3"):
            at_robot_time(arm, 0.3, arm._driver.plant.protective_stop)
        return True

    with pytest.raises(hw.ProtectiveStopError):
        teach(arm, path, seconds=1.1, outcome=judge, confirm=trip_in_third_trial)
    saved = fastrwr.load(path)
    assert (len(saved.trials), saved.pending) == (2, None)
    with pytest.raises(hw.ProtectiveStopError, match="recover"):
        teach(arm, path, outcome=judge)

    arm.recover()
    learner = teach(arm, path, outcome=judge)
    assert learner.reliable
    assert judge(learner.best).success
    assert arm._driver.plant._recordings == 2


def test_a_fault_in_the_second_recording_keeps_the_first(arm, path):
    def trip_in_second_recording(question):
        if "attempt 2" in question:
            at_robot_time(arm, 0.3, arm._driver.plant.protective_stop)
        return True

    with pytest.raises(hw.ProtectiveStopError):
        teach(arm, path, seconds=1.1, outcome=judge, confirm=trip_in_second_recording)
    arm.recover()
    arm._driver.plant._recordings, questions = 1, []
    learner = teach(
        arm, path, seconds=1.1, trials=0, outcome=judge, confirm=lambda q: not questions.append(q)
    )
    assert [question.split()[0] for question in questions] == ["Retrace", "Free"]
    assert [each.positions[-1, 0] for each in learner.demonstrations] == pytest.approx([0.1, 0.2], abs=0.005)
    assert list(path.parent.iterdir()) == [path]


def test_a_fault_teaches_the_selector_nothing_and_a_saved_one_is_resumed(arm, path):
    selector, motions = pushes(arm)
    choose(arm, selector, motions, lambda: 1.0, path, trials=3, outcome=lambda motion: False)
    saved = path.read_bytes()
    arm.go_back()
    at_robot_time(arm, 0.5, arm._driver.plant.protective_stop)
    with pytest.raises(hw.ProtectiveStopError):
        choose(arm, selector, motions, lambda: 1.0, path, outcome=lambda motion: False)
    assert path.read_bytes() == saved
    resumed = choose(arm, pushes(arm)[0], motions, lambda: 1.0, path, trials=0)
    np.testing.assert_array_equal(resumed.success_probability(1.0), selector.success_probability(1.0))


def test_on_a_real_arm_every_motion_needs_a_typed_yes(arm, path, typing, capsys):
    as_if_real(arm)
    typing("y", "little", "y", "y", "MUCH", "yes", "", "?", "y", "s", "y", "y", "d", "n")
    learner = teach(arm, path, seconds=1.1)
    asked = capsys.readouterr().out
    assert [asked.count(words) for words in ("Free the arm", "Retrace", "Run trial 1", "Run trial 2")] == [
        2,
        4,
        3,
        1,
    ]
    assert [trial.success for trial in fastrwr.load(path).trials] == [True]
    assert learner.pending is None


def test_a_callback_does_not_turn_the_questions_off_and_no_input_means_no(arm, path, typing, capsys):
    as_if_real(arm)
    typing()
    choose(arm, *pushes(arm), lambda: 0.0, path, outcome=lambda motion: True)
    assert "chance of success" in capsys.readouterr().out
    assert not arm.state().position.any()


def test_quitting_keeps_a_recording_and_moves_nothing_more(arm, path, typing):
    as_if_real(arm)
    typing("y", "l", "q", "y", "y")
    teach(arm, path, seconds=1.1)
    assert len(fastrwr.load(path).demonstrations) == 1
    assert arm.is_at([0.1, 0.1])


def test_a_recording_with_no_motion_is_made_again(path, typing, capsys):
    with connect("sim://", joints=2, hand=lambda count, time: hand(count, time) * (count > 0)) as arm:
        as_if_real(arm)
        typing("y", "y", "m")
        assert len(teach(arm, path, demonstrations=1, seconds=1.1).demonstrations) == 1
    assert "did not move" in capsys.readouterr().out


def test_a_straight_move_is_asked_about_as_such(arm, path):
    teach(arm, path, seconds=1.1, trials=0, outcome=judge)
    with connect("sim://", joints=2) as other:
        other._driver.plant.position[0], questions = -0.5, []
        teach(other, path, outcome=judge, confirm=questions.append)
        assert questions == ["Move slowly to the start, 0.5 rad away, on a STRAIGHT line?"]
        assert other.is_at([-0.5, 0])


def test_the_arm_stays_still_where_nothing_is_likely_to_work(arm, path):
    choose(arm, *pushes(arm), lambda: 0.0, path, trials=3, min_success=0.9999, outcome=pytest.fail)
    assert not arm.can_go_back


def test_the_arms_limits_bind_a_learner_from_elsewhere(arm, path):
    fast = [reach(arm, travel, 0.3) for travel in (0.1, 0.2)]
    learner = teach(arm, path, demonstrations=fast, limits=Limits(velocity=9), trials=1, outcome=judge)
    assert len(learner.trials) == 1
    assert learner.limits.velocity.max() == 0.5


def test_mistakes_are_refused_before_the_arm_moves(arm, path):
    selector, motions = pushes(arm)
    with pytest.raises(fastrwr.FileAccessError, match="folder"):
        teach(arm, path / "missing" / "model.json")
    with pytest.raises(fastrwr.InvalidValueError, match="'right' cannot run"):
        choose(arm, selector, motions | {"right": reach(arm, 2)}, lambda: 0.0, path)
    selector.save(path)
    with pytest.raises(fastrwr.InvalidValueError, match="needs a FailureLearner"):
        teach(arm, path)
    assert not arm.can_go_back
