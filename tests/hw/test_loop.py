import numpy as np
import pytest

import fastrwr
from fastrwr import InvalidValueError, Limits, hw
from fastrwr.hw import loop, run_policy


def test_a_late_cycle_shifts_no_deadline_and_causes_no_burst(monkeypatch):
    clock = [0.0]

    def advance(seconds=1e-6):
        clock[0] += seconds
        return clock[0]

    monkeypatch.setattr(loop, "perf_counter", advance)
    monkeypatch.setattr(loop, "sleep", advance)
    metronome, starts = loop.Metronome(0.01, 1000), []
    for _ in metronome:
        starts.append(clock[0])
        advance(0.0035 if len(starts) == 3 else 0.0002)
    report = metronome.report()
    np.testing.assert_allclose(np.array(starts) * 1000, [0, 1, 2, 5.5, 6, 7, 8, 9], atol=0.01)
    assert (report.cycles, report.missed) == (8, 2)
    assert report.jitter.max() == pytest.approx(0.0005, abs=1e-5)
    assert report.work.max() == pytest.approx(0.0035, abs=1e-5)
    assert str(report).startswith("8 cycles at 1000 Hz, 2 missed; jitter")


@pytest.mark.parametrize("kind", ["Regressor", "DonutPolicy"])
def test_a_learned_policy_drives_the_arm(arm, backend, kind):
    noise = np.random.default_rng(0)
    positions = noise.uniform(-0.1, 0.4, (400, 2))
    data = np.hstack([positions, 0.3 - 0.3 * positions + noise.normal(0, 0.005, (400, 2))])
    mixture = fastrwr.fit_mixture(data, 1, backend=backend)
    policy = mixture.regressor([0, 1]) if kind == "Regressor" else fastrwr.DonutPolicy(mixture, [0, 1])
    report = run_policy(arm, policy, 60, until=lambda position: position.min() > 0.05)
    assert report.cycles > 1
    assert 0.05 < arm.state().position.min() < 0.15
    assert not arm.state().velocity.any()
    arm.go_back()
    assert arm.is_at([0, 0])


def test_a_policy_for_joints_in_another_order_is_refused(arm):
    mixture = fastrwr.Mixture([1], [[0, 0, 0, 0]], [np.eye(4)], names=["joint2", "joint1", "v2", "v1"])
    with pytest.raises(InvalidValueError, match="order"):
        run_policy(arm, mixture.regressor([0, 1]), 1)


def test_a_policy_cannot_push_past_a_position_limit():
    with hw.connect("sim://", Limits(upper=0.05), joints=1) as arm:
        run_policy(arm, lambda position: 0.5, 60, until=lambda position: position[0] > 0.049)
        assert 0.049 < arm.state().position[0] <= 0.05


@pytest.mark.parametrize(
    ("late", "error"), [(lambda: 1 / 0, ZeroDivisionError), (lambda: [9, 9], hw.ArmError)]
)
def test_a_policy_that_goes_wrong_stops_the_arm(arm, late, error):
    with pytest.raises(error):
        run_policy(arm, lambda position: [0.2, 0.2] if position[0] < 0.005 else late(), 60)
    assert not any(arm._driver.plant.target)


@pytest.mark.parametrize("arguments", [(None, 1), (abs, 0), (abs, 1e9), (abs, 1, 5), (abs, 1, np.nan)])
def test_bad_arguments_are_refused(arm, arguments):
    with pytest.raises(InvalidValueError):
        run_policy(arm, *arguments)
