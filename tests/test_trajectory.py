import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import CubicHermiteSpline

from fastrwr import InvalidValueError, LimitError, Trajectory


def reach(count=600, noise=0.0, seed=0):
    """Idle for a second, a minimum-jerk reach of 1 for a second, idle for a second; at uneven times."""
    random = np.random.default_rng(seed)
    times = np.sort(random.uniform(0, 3, count))
    s = np.clip(times - 1, 0, 1)
    positions = s**3 * (10 - 15 * s + 6 * s**2) + random.normal(0, noise, count)
    return times, positions, 30 * (s * (1 - s)) ** 2


@pytest.mark.parametrize(
    ("count", "noise", "error"), [(600, 0, 0.002), (600, 0.003, 0.1), (9000, 0.001, 0.1)]
)
def test_velocities_are_close_to_the_true_ones(count, noise, error):
    times, positions, velocities = reach(count, noise)
    assert np.abs(Trajectory(times, positions).velocities[:, 0] - velocities).max() < error


@pytest.mark.parametrize("count", [2, 3, 4, 11, 12, 13, 100])
def test_a_straight_line_has_its_slope_at_any_length(count):
    times = np.linspace(0, 1, count) ** 2
    np.testing.assert_allclose(Trajectory(times, 5 + 3 * times).velocities, 3, rtol=1e-8)


@pytest.mark.parametrize("levels", [30, 100, 1000])
@pytest.mark.parametrize("count", [600, 3000, 20_000])
def test_a_coarse_or_slow_sensor_gives_no_bursts_of_speed(count, levels):
    times = np.linspace(0, np.pi, count)
    coarse, slow = (
        np.round(np.cos(times) * levels / 2) * 2 / levels,
        np.cos(np.round(times * levels / 3) * 3 / levels),
    )
    speeds = np.abs(Trajectory(times, np.column_stack([coarse, slow])).velocities).max(axis=0)
    np.testing.assert_allclose(speeds, 1, rtol=0.15)


def test_bursts_and_gaps_in_time_give_the_right_velocities():
    times = (np.arange(100)[:, None] * 0.02 + np.arange(4) * 1e-6).ravel()
    times[200:] += 0.2
    assert np.abs(Trajectory(times, np.sin(times)).velocities[:, 0] - np.cos(times)).max() < 0.01


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.floats(1e-6, 1e6), st.floats(1e-3, 1e3), st.integers(0, 100))
def test_units_change_nothing(length, second, seed):
    times, positions, _ = reach(200, 0.002, seed)
    plain, scaled = (
        Trajectory(times, positions).trimmed(),
        Trajectory(times * second, positions * length).trimmed(),
    )
    np.testing.assert_allclose(scaled.velocities * second / length, plain.velocities, atol=1e-7)


def test_epoch_times_give_the_same_velocities():
    times, positions, _ = reach(noise=0.001)
    late = Trajectory(times + 1.7e9, positions + 1e4)
    np.testing.assert_allclose(late.velocities, Trajectory(times, positions).velocities, atol=1e-3)


def test_between_samples_it_is_the_hermite_cubic_and_outside_it_holds():
    random = np.random.default_rng(0)
    times, (positions, velocities) = np.cumsum(random.uniform(0.1, 1, 9)), random.normal(size=(2, 9, 3))
    motion, spline = (
        Trajectory(times, positions, velocities),
        CubicHermiteSpline(times, positions, velocities),
    )
    asked = np.linspace(times[0], times[-1], 77)
    np.testing.assert_allclose(motion.at(asked), [spline(asked), spline(asked, 1)], atol=1e-12)
    np.testing.assert_allclose(motion.at(-5), [positions[0], np.zeros(3)])
    np.testing.assert_allclose(motion.at(99), [positions[-1], np.zeros(3)])


@pytest.mark.parametrize("noise", [0, 0.002])
def test_trimming_removes_the_idle_ends(noise):
    trimmed = Trajectory(*reach(noise=noise)[:2]).trimmed()
    np.testing.assert_allclose(trimmed.times[[0, -1]], [1, 2], atol=0.08)


def test_trimming_keeps_a_pause_in_the_middle():
    times, positions, _ = reach()
    twice = Trajectory(np.append(times, times + 3), np.append(positions, 1 - positions))
    np.testing.assert_allclose(twice.trimmed().times[[0, -1]], [1, 5], atol=0.08)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_trimming_refuses_a_still_recording(noise):
    still = Trajectory(np.arange(500), 2 + np.random.default_rng(0).normal(0, noise, (500, 3)))
    with pytest.raises(InvalidValueError, match="no motion"):
        still.trimmed()


def test_smoothing_removes_most_of_the_noise():
    times, noisy, _ = reach(noise=0.01)
    assert np.std(Trajectory(times, noisy).smoothed().positions[:, 0] - reach()[1]) < 0.004


def test_resampling_keeps_the_ends_the_names_and_the_motion():
    motion = Trajectory([0, 0.3, 1], [0, 0.09, 1], names=["a"], unit="m")
    even = motion.resampled(rate=100)
    assert (len(even), even.names, even.unit, len(motion.resampled(7))) == (101, ("a",), "m", 7)
    np.testing.assert_allclose(even.positions[:, 0], np.linspace(0, 1, 101) ** 2, atol=1e-12)
    with pytest.raises(LimitError):
        motion.resampled(rate=1e300)
    with pytest.raises(InvalidValueError, match="exactly one"):
        motion.resampled()


def test_slowing_and_reversing():
    motion = Trajectory([5, 5.3, 6], [0, 0.09, 1])
    np.testing.assert_allclose(motion.slowed(2).at(1), [[0.25], [0.5]])
    np.testing.assert_allclose(motion.reversed().at(0.25), [[0.5625], [-1.5]])


def test_it_is_read_only_and_owns_its_arrays():
    positions = np.arange(3.0)
    motion = pickle.loads(pickle.dumps(Trajectory([0, 1, 2], positions)))
    positions[:] = 9
    assert motion.positions[:, 0].tolist() == [0, 1, 2]
    for array in (motion.times, motion.positions, motion.velocities):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1


def test_the_document_is_exact_and_a_data_frame_gives_names():
    motion = Trajectory([0, 0.1, 0.3], pd.DataFrame({"a": [0, 1 / 3, 1], "b": [1, 1, 2]}), unit="rad")
    copy = Trajectory.from_document(json.loads(json.dumps(motion.to_document())))
    assert copy.names == ("a", "b")
    assert copy.to_document() == motion.to_document()


def test_data_frames_are_matched_by_name():
    frame = pd.DataFrame({"a": [0.0, 1.0], "b": [2.0, 3.0]})
    for motion in (
        Trajectory([0, 1], frame, frame[["b", "a"]]),
        Trajectory([0, 1], frame[["b", "a"]], frame, names=["a", "b"]),
    ):
        assert motion.positions.tolist() == motion.velocities.tolist() == [[0, 2], [1, 3]]


def test_without_a_copy_it_shares_memory():
    positions = np.arange(3.0)
    motion = Trajectory([0, 1, 2], positions, copy=False)
    assert np.shares_memory(motion.positions, positions)
    assert not motion.positions.flags.writeable


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 2, 1], [0, 1, 2]), "runs backwards in row 2"),
        (([0, 1, 1], [0, 1, 2]), "repeats in row 2"),
        (([0, 1], [0, 1e308]), "must be in"),
        (([0], [0]), "at least 2"),
        (([0, 1], [[0], [np.nan]]), "nan in row 1"),
        (([0, 1], [0, 1, 2]), r"shape \(2, joints\)"),
        (([0, 1], [0, 1], [[0, 0], [0, 0]]), "velocities have shape"),
        (([0, 1], [0, 1], None, ["a", "b"]), "names"),
        (([0, 1], [0, 1], None, None, 3), "unit"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InvalidValueError, match=message):
        Trajectory(*arguments)
