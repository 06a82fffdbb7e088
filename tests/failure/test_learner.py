"""The learner's calls, its errors, its files and its invariances."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastrwr import (
    FailureLearner,
    FileContentError,
    InvalidValueError,
    LimitError,
    Limits,
    StateError,
    Trajectory,
    load,
    storage,
)
from fastrwr.tasks.flipup import FlipUp
from fastrwr.tasks.gates import Gates
from fastrwr.tasks.motion import stroke
from fastrwr.tasks.toss import Toss

SIGNALS = st.sampled_from([None, "direction", "miss", "reward"])


def named(motion, names=None, unit=None, factor=1):
    return Trajectory(motion.times, motion.positions * factor, None, names, unit)


def told(outcome, signal):
    return {"success": outcome.success} | ({signal: getattr(outcome, signal)} if signal else {})


def assert_same(first, second, factor=1):
    np.testing.assert_allclose(second.times, first.times, rtol=1e-7)
    np.testing.assert_allclose(second.positions / factor, first.positions, atol=1e-7)


@settings(derandomize=True, deadline=None, max_examples=10)
@given(
    st.integers(0, 999),
    st.sampled_from([FlipUp, Gates, Toss]),
    SIGNALS,
    st.sampled_from([180 / np.pi, 1e-3, 1e4]),
)
def test_units_change_nothing(seed, kind, signal, factor):
    task = kind(seed)
    demonstrations = task.demonstrations()
    plain = FailureLearner(demonstrations, seed=seed)
    scaled = FailureLearner([named(motion, factor=factor) for motion in demonstrations], seed=seed)
    for _ in range(7):
        assert_same(plain.propose(), scaled.propose(), factor)
        report = told(task.run(plain.propose()), signal)
        plain.report(**report)
        scaled.report(
            **report | {name: report[name] * factor for name in ("miss", "reward") if name in report}
        )


@pytest.mark.parametrize("as_published", [False, True])
def test_a_file_goes_on_alike_on_either_backend(backend, as_published, tmp_path):
    task = Gates()
    learner = FailureLearner(task.demonstrations(), as_published=as_published)
    learner.save(tmp_path / "learner.json")
    other = load(tmp_path / "learner.json", backend=backend)
    assert other.backend == backend
    for _ in range(4):
        assert_same(learner.propose(), other.propose())
        miss = task.run(learner.propose()).miss
        learner.report(False, miss=miss)
        other.report(False, miss=miss)


@settings(derandomize=True, deadline=None, max_examples=6)
@given(st.integers(0, 999), st.lists(st.tuples(SIGNALS, st.booleans()), min_size=5, max_size=8))
def test_saving_at_every_point_changes_nothing(seed, steps):
    task = Gates(seed)
    steady = FailureLearner(task.demonstrations(), limits=Limits(jerk=300), seed=seed)
    resumed = copy.copy(steady)
    for signal, recorded in steps:
        resumed.propose()
        resumed = pickle.loads(pickle.dumps(resumed))
        assert resumed.pending.to_document() == steady.propose().to_document()
        outcome = task.run(steady.propose())
        for learner in (steady, resumed):
            learner.report(**told(outcome, signal), executed=outcome.executed if recorded else None)
        resumed = pickle.loads(pickle.dumps(resumed))
    assert pickle.dumps(resumed) == pickle.dumps(steady)


def test_a_proposal_stands_until_reported_and_a_discarded_one_is_no_evidence():
    learner = FailureLearner(FlipUp().demonstrations())
    trial = learner.propose()
    assert learner.propose() is learner.pending is trial
    with pytest.raises(StateError, match="pending"):
        learner.limits = Limits(velocity=1)
    learner.discard()
    with pytest.raises(StateError, match="no proposal"):
        learner.report(False)
    assert learner.trials == ()
    assert_same(learner.propose(), trial)


def test_joints_are_matched_by_name():
    first, second = stroke(1, [1, 0.3]), stroke(2, [1, 0.3])
    swapped = Trajectory(second.times, second.positions[:, ::-1], names=["b", "a"])
    ordered = FailureLearner([named(first, ["a", "b"]), named(second, ["a", "b"])])
    assert_same(FailureLearner([named(first, ["a", "b"]), swapped]).propose(), ordered.propose())


ONE = stroke(1, [1])
NOISE = Trajectory(np.arange(300), np.random.default_rng(0).normal(1, 0.001, 300))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "one or more Trajectory"),
        ((np.zeros((5, 2)),), "one or more Trajectory"),
        (([ONE, stroke(1, [1, 1])],), "demonstration 1 has 2 joints"),
        (([ONE, stroke(1, [0])],), "demonstration 1 has no motion"),
        (([NOISE],), "demonstration 0 has no motion"),
        (([Trajectory(ONE.times, ONE.positions, 0 * ONE.velocities)],), "all zero"),
        (([named(ONE, unit="rad"), named(ONE, unit="deg")],), "'deg', but another is in 'rad'"),
        (([named(ONE, ["a"]), named(ONE, ["b"])],), "has the joints"),
        (([ONE, ONE], [1]), "1 directions for 2 demonstrations"),
        (([ONE, ONE], {0: 1, 1: 1}), "must be a list"),
        (([ONE], None, None, "no"), "True or False"),
        (([ONE], [0.5]), "too little"),
        (([ONE], None, (0, 1)), "Limits object"),
        (([ONE], None, Limits(velocity=[1, 1])), "2 values"),
        (([ONE], None, Limits(0.5, 2)), "starts at .* outside its limits"),
        (([ONE], None, Limits(velocity=1e-9)), "times slower"),
        (([ONE], None, Limits(0, 0)), "room to move"),
    ],
)
def test_bad_demonstrations_are_named(arguments, message):
    with pytest.raises(InvalidValueError, match=message):
        FailureLearner(*arguments)


@pytest.mark.parametrize("demonstrations", [[ONE] * 201, stroke(1, np.ones(33))])
def test_sizes_past_the_limits_are_refused(demonstrations):
    with pytest.raises(LimitError):
        FailureLearner(demonstrations)


@pytest.mark.parametrize(
    ("report", "message"),
    [
        ({"success": "no"}, "True or False"),
        ({"direction": 1, "reward": 0}, "direction and reward"),
        ({"direction": 3}, "too much"),
        ({"miss": np.nan}, "finite"),
        ({"miss": [1, 2]}, "2 values, but an earlier one has 1"),
        ({"reward": [1, 2]}, "one number"),
        ({"executed": ONE.positions}, "must be a Trajectory"),
        ({"executed": stroke(1, [1, 1])}, "2 joints"),
        ({"executed": NOISE}, "no motion"),
        ({"executed": stroke(1, [57.3])}, "same unit"),
        ({"executed": Trajectory(ONE.times, ONE.positions + 50)}, "from the start"),
        ({"executed": ONE.slowed(1000)}, "in seconds"),
        ({"success": [1, [0]]}, "True or False"),
    ],
)
def test_a_bad_report_changes_nothing(report, message):
    learner = FailureLearner(ONE, [-1])
    learner.propose()
    before = pickle.dumps(learner)
    with pytest.raises(InvalidValueError, match=message):
        learner.report(**{"success": False} | report)
    assert pickle.dumps(learner) == before


@pytest.mark.parametrize("signal", ["miss", "reward"])
@pytest.mark.parametrize("values", [[0] * 7, [3] * 7, [1e300, -1e-300, 0, -1e300, 1, 2, 3]])
def test_degenerate_signals_still_give_new_proposals(signal, values):
    learner, durations = FailureLearner(ONE), set()
    for value in values:
        durations.add(learner.propose().duration)
        learner.report(False, **{signal: value})
    assert len(durations) > 3


@pytest.fixture(scope="module")
def document():
    learner = FailureLearner(stroke(1, [1]).resampled(15), [-1])
    for _ in range(2):
        learner.report(False, miss=-1, executed=learner.propose())
    learner.propose()
    return storage.decode(storage.encode(learner.kind, learner._to_document()), "")[1]


def altered(document, path, value, folder):
    """A file with a valid checksum in which the item at `path` is `value`."""
    node = changed = copy.deepcopy(document)
    for key in path[:-1]:
        node = node[key]
    node[path[-1]] = value
    (folder / "learner.json").write_text(storage.encode("FailureLearner", changed))
    return folder / "learner.json"


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["demonstrations"], []),
        (["demonstrations", 0, "times", 3], -1),
        (["directions"], [[1], [1]]),
        (["limits", "velocity"], -1),
        (["seed"], "x"),
        (["as_published"], True),
        (["trials"], [{}] * 1001),
        (["trials", 0, "miss"], [1, 2]),
        (["trials", 0, "success"], 2),
        (["trials", 0, "plan", "parameters", 0], 1e9),
        (["trials", 0, "executed", "controls"], [[1]]),
        (["pending", "duration"], 0),
        (["pending"], 3),
    ],
)
def test_a_hostile_file_is_refused_as_damaged(document, path, value, tmp_path):
    with pytest.raises(FileContentError, match="damaged"):
        load(altered(document, path, value, tmp_path))


@pytest.mark.parametrize(
    ("path", "value"), [(["pending", "duration"], 1e-6), (["pending", "controls", 0, 4], 1e6)]
)
def test_a_file_cannot_make_a_proposal_break_its_limits(document, path, value, tmp_path):
    learner = load(altered(document, path, value, tmp_path))
    assert learner.limits.violation(learner.propose()) is None
