"""Telling motion from sensor noise. Nothing here depends on the unit of time or of position."""

from __future__ import annotations

import numpy as np

from fastrwr.checks import Array

# Samples from one knot to the next.
_STRIDES = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512)
# Fewer samples cannot tell noise from shape.
_FEWEST = 12
# A longer recording chooses its stride on its liveliest stretch of this many samples.
_STRETCH = 4096
# Gaussian noise alone spans under 11 standard deviations in ten million samples.
_NOISE_SPAN = 12


def smooth(times: Array, positions: Array, stride: int | None = None) -> tuple[Array, Array]:
    """Positions and velocities, each (T, J), of least-squares cubic splines through `positions`.

    Knots lie on every m-th sample, so they follow uneven times. m is `stride`, or else BIC chooses
    it for each joint.
    """
    clock = times - times[0]
    fitted, slopes = np.empty_like(positions), np.empty_like(positions)
    offsets = positions - positions[0]
    strides = _choose_strides(clock, offsets) if stride is None else np.full(positions.shape[1], stride)
    for each in np.unique(strides):
        joints = strides == each
        fitted[:, joints], slopes[:, joints] = _spline(clock, offsets[:, joints], int(each))
    fitted += positions[0]
    return fitted, slopes


def _spline(clock: Array, values: Array, stride: int) -> tuple[Array, Array]:
    from scipy.interpolate import BSpline, make_interp_spline
    from scipy.linalg import solveh_banded

    if stride == 1:
        spline = make_interp_spline(clock, values, k=min(3, len(clock) - 1))
    else:
        pieces = _pieces(len(clock), stride)
        rows = np.linspace(0, len(clock) - 1, pieces + 1).round().astype(int)
        knots = clock[np.concatenate([[0] * 3, rows, [-1] * 3])]
        # The banded normal equations take linear time, which SciPy's own least-squares spline does not.
        # Each sample meets the four basis functions of its piece.
        weights = BSpline.design_matrix(clock, knots, 3).data.reshape(-1, 4)
        bands, totals = np.zeros((4, pieces + 3)), np.zeros((pieces + 3, values.shape[1]))
        for k in range(4):
            bands[: 4 - k, k : k + pieces] += np.add.reduceat(
                weights[:, k, None] * weights[:, k:], rows[:-1]
            ).T
            totals[k : k + pieces] += np.add.reduceat(weights[:, k, None] * values, rows[:-1])
        # Samples in bursts can leave a coefficient undetermined.
        bands[0] *= 1 + 1e-13
        spline = BSpline.construct_fast(
            knots, np.ascontiguousarray(solveh_banded(bands, totals, lower=True)), 3
        )
    return spline(clock), spline(clock, 1)


def _pieces(count: int, stride: int) -> int:
    return max(1, (count - 1) // stride)


def _choose_strides(clock: Array, values: Array) -> np.ndarray[tuple[int], np.dtype[np.intp]]:
    count, joints = values.shape
    if count < _FEWEST:
        return np.ones(joints, np.intp)
    if count > _STRETCH:
        starts = [*range(0, count - _STRETCH, _STRETCH), count - _STRETCH]
        strides = np.empty(joints, np.intp)
        liveliest = np.argmax([values[start : start + _STRETCH].var(axis=0) for start in starts], axis=0)
        for joint, index in enumerate(liveliest):
            rows = slice(starts[index], starts[index] + _STRETCH)
            strides[joint] = _choose_strides(clock[rows], values[rows, joint : joint + 1])[0]
        return strides
    span = np.ptp(values, axis=0)
    scaled = values / np.where(span > 0, span, 1)
    tried = [stride for stride in _STRIDES if stride < count]
    # A coarse or slow sensor repeats its reading. Taken as evidence, repeats turn steps into bursts of speed.
    readings = count / np.array([_hold(column) for column in values.T])
    scores = [
        # The floor keeps rounding error from deciding between fits that are all exact.
        readings * np.log(np.mean((_spline(clock, scaled, stride)[0] - scaled) ** 2, axis=0) + 1e-24)
        + _pieces(count, stride) * np.log(count)
        for stride in tried
    ]
    return np.array([tried[best] for best in np.argmin(scores, axis=0)], np.intp)


def _hold(values: Array) -> float:
    """For how many samples a reading typically stands."""
    holds = np.diff(np.flatnonzero(np.diff(values)))
    return float(np.median(holds)) if holds.size else 1.0


def noise(positions: Array) -> Array:
    """Each joint's noise as a standard deviation, shape (J,), from third differences."""
    if len(positions) < _FEWEST:
        return np.zeros(positions.shape[1])
    # Third differences of white noise have 20 times its variance.
    return np.asarray(np.sqrt(np.mean(np.diff(positions, 3, axis=0) ** 2, axis=0) / 20))


def moving_joints(positions: Array) -> np.ndarray[tuple[int], np.dtype[np.bool_]]:
    """Which joints move by more than their noise and rounding, shape (J,)."""
    floor = _NOISE_SPAN * noise(positions) + 1e-12 * np.abs(positions[0]) + 1e-30
    return np.asarray(np.ptp(positions, axis=0) > floor)


def moving_span(positions: Array, velocities: Array, threshold: float) -> slice | None:
    """The rows between the idle ends, or None if nothing moves."""
    joints = moving_joints(positions)
    if not joints.any():
        return None
    positions = positions[:, joints]
    speed = np.abs(velocities[:, joints]).max(axis=1)
    idle = speed < threshold * speed.max()
    reach = np.maximum(_NOISE_SPAN / 2 * noise(positions), threshold / 4 * np.ptp(positions, axis=0).max())

    def idle_rows(order: slice) -> int:
        # Noise can be fast but goes nowhere, so the start is traced back from the first real departure.
        departure = int((np.abs(positions[order] - positions[order][0]) >= reach).any(axis=1).argmax())
        return int(np.flatnonzero(idle[order][:departure]).max(initial=0))

    first, stop = idle_rows(slice(None)), len(speed) - idle_rows(slice(None, None, -1))
    return slice(first, stop) if stop - first >= 2 else slice(None)
