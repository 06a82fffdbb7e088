"""The safety guard: every trajectory and every velocity passes through it, whatever the driver."""

from __future__ import annotations

from collections.abc import Sequence
from math import exp, sqrt

import numpy as np

from fastrwr import checks
from fastrwr.checks import Array, ArrayLike
from fastrwr.errors import InvalidValueError
from fastrwr.hw.driver import LIFETIME, SCALES, Description, Reading
from fastrwr.hw.faults import TrackingError, UnsafeCommandError
from fastrwr.limits import FIELDS, RATES, Limits
from fastrwr.trajectory import Trajectory

# Lengths are in radians, and are scaled by `SCALES` for other units. Times are in seconds.
CAUTIOUS = {"velocity": 0.5, "acceleration": 2.0, "jerk": 40.0}
MARGIN = 0.1  # kept from each end of a joint's travel by default
TOLERANCE = 0.05  # the default tracking error, beyond what LAG explains
LAG = 0.05  # how far a healthy arm runs behind its commands
NEAR = 0.02  # how far from a trajectory's start the arm may be
STILL = 0.02  # the speed below which a joint is at rest
BLOCKED_SPEED, BLOCKED_SHARE, BLOCKED_TIME = 0.03, 0.25, 0.06
DRIFT_MEMORY = 0.5


def choose_limits(description: Description, wanted: Limits | None) -> Limits:
    """The user's limits, with a cautious value wherever they give none. None may pass the hardware's."""
    if not (wanted is None or isinstance(wanted, Limits)):
        raise InvalidValueError(f"limits must be a fastrwr.Limits, but is {wanted!r}")
    hardware, scale = description.limits, SCALES[description.unit]
    wanted = (wanted or Limits()).for_joints(len(description.names))
    margin = np.minimum(MARGIN * scale, (hardware.upper - hardware.lower) / 10)
    defaults = {"lower": hardware.lower + margin, "upper": hardware.upper - margin}
    defaults |= {rate: np.minimum(CAUTIOUS[rate] * scale, getattr(hardware, rate) / 2) for rate in RATES}
    chosen = {}
    for field in FIELDS:
        given, most = getattr(wanted, field), getattr(hardware, field)
        chosen[field] = value = np.where(np.isfinite(given), given, defaults[field])
        if (beyond := value < most if field == "lower" else value > most).any():
            joint = int(beyond.argmax())
            raise InvalidValueError(
                f"the {field} limit of {description.names[joint]}, {value[joint]:g}, is beyond "
                f"the arm's own {most[joint]:g} (the arm's unit is {description.unit})"
            )
    return Limits(**chosen)


class Guard:
    """Checks what is asked of an arm, shapes it to the limits, and watches that the arm follows."""

    def __init__(self, description: Description, limits: Limits | None, tolerance: float | None) -> None:
        self.names, self.unit = description.names, description.unit
        self.limits = limits = choose_limits(description, limits)
        self.scale = SCALES[self.unit]
        self.tolerance = (
            TOLERANCE * self.scale if tolerance is None else checks.number(tolerance, "tolerance", above=0)
        )
        # Jerk can keep a joint from ever reaching its acceleration limit.
        braking = np.minimum(limits.acceleration, np.sqrt(limits.jerk * limits.velocity))
        # A joint runs on until its command expires, and then until its acceleration has turned around.
        reaction = LIFETIME + 2 * braking / limits.jerk
        columns = [getattr(limits, field) for field in FIELDS] + [braking, braking * reaction]
        self._bounds: list[list[float]] = np.column_stack(columns).tolist()
        self._fastest: list[float] = (limits.velocity * (1 + 1e-6)).tolist()
        self.zeros = (0.0,) * len(self.names)
        self.reset()

    def reset(self) -> None:
        """Start again from rest."""
        self.command = list(self.zeros)
        self._acceleration = list(self.zeros)
        self._blocked_for = list(self.zeros)
        self._drift = list(self.zeros)

    def check_joints(self, trajectory: Trajectory) -> None:
        """Refuse a trajectory that was not made for these joints."""
        if not isinstance(trajectory, Trajectory):
            raise InvalidValueError(f"a motion must be a Trajectory, but is a {type(trajectory).__name__}")
        for what, given, own in (
            ("names", trajectory.names, self.names),
            ("unit", trajectory.unit, self.unit),
        ):
            if given is None:
                raise InvalidValueError(
                    f"the trajectory has no joint {what}; if it is for this arm, give it {what}={own!r}"
                )
            if given != own:
                raise InvalidValueError(f"the trajectory has the {what} {given!r}, but the arm has {own!r}")

    def check_trajectory(self, trajectory: Trajectory) -> None:
        """Refuse a trajectory for other joints, outside the limits, or not at rest at both ends."""
        self.check_joints(trajectory)
        self.limits.check(trajectory)
        for verb, row in (("starts", 0), ("ends", -1)):
            if not self.at_rest(trajectory.velocities[row].tolist()):
                raise InvalidValueError(
                    f"the trajectory must start and end at rest, but {verb} "
                    f"at {abs(trajectory.velocities[row]).max():.3g} {self.unit}/s"
                )

    def at_rest(self, velocity: Sequence[float]) -> bool:
        return max(map(abs, velocity)) <= STILL * self.scale

    def gap(self, position: ArrayLike, goal: Array, allowed: float | None = None) -> str | None:
        """Says which joint is away from `goal`, or None if all are near."""
        distance = np.abs(goal - position)
        if distance.max() <= (NEAR * self.scale if allowed is None else allowed):
            return None
        return f"{self.names[distance.argmax()]} is {distance.max():.3g} {self.unit} away"

    def joint_values(self, value: ArrayLike, what: str) -> Array:
        """One finite value a joint, shape (J,)."""
        array = checks.samples(value, len(self.names), self.names, what, "arm")
        if array.ndim != 1:
            raise InvalidValueError(f"{what} must be one value a joint, but has shape {array.shape}")
        return checks.finite(array, what)

    def checked_velocity(self, velocity: ArrayLike) -> list[float]:
        """One finite value a joint, within the velocity limit."""
        if not checks.is_vector(velocity) or len(velocity) != len(self.names):
            try:
                velocity = self.joint_values(velocity, "the velocity")
            except InvalidValueError as error:
                raise UnsafeCommandError(str(error)) from None
        values: list[float] = velocity.tolist()
        for i, most in enumerate(self._fastest):
            if not -most <= values[i] <= most:
                raise UnsafeCommandError(
                    f"the velocity of {self.names[i]} must be finite and within its limit "
                    f"of {most:.4g} {self.unit}/s, but is {values[i]:.4g}"
                )
        return values

    def shape(
        self,
        target: Sequence[float],
        step: float,
        position: Sequence[float] | None = None,
        slope: Sequence[float] | None = None,
    ) -> list[float]:
        """Move the command toward `target` over `step` seconds, within the limits, and return it.

        With jerk limit j, the most acceleration that can still fade out within a velocity gap e is
        √((j·step)² + 2·j·e) − j·step. `slope` is the target's own acceleration, where that is known.
        Given `position`, each joint also keeps to a speed from which it can stop inside its travel.
        """
        command, accelerations = self.command, self._acceleration
        for i, (lower, upper, fastest, hardest, jerk, braking, delay) in enumerate(self._bounds):
            velocity, last, change = command[i], accelerations[i], jerk * step
            high, low = fastest, -fastest
            if position is not None:
                above, below = upper - position[i], position[i] - lower
                if (room := sqrt(delay * delay + braking * above) - delay if above > 0 else 0.0) < high:
                    high = room
                if (room := delay - sqrt(delay * delay + braking * below) if below > 0 else 0.0) > low:
                    low = room
            goal, lead = target[i], 0.0 if slope is None else slope[i]
            if not low <= goal <= high:
                goal, lead = (high if goal > high else low), 0.0
            gap = goal - velocity - lead * step
            pull = sqrt(change * change + 2 * jerk * abs(gap)) - change
            wanted = lead + pull if gap > 0 else lead - pull
            if lead:
                room = max(fastest - (velocity if wanted > 0 else -velocity), 0.0)
                hardest = min(hardest, sqrt(change * change + 2 * jerk * room) - change)
            # Comparisons cost a fraction of min() and max(), and this runs every cycle.
            wanted = hardest if wanted > hardest else -hardest if wanted < -hardest else wanted
            if not last - change <= wanted <= last + change:
                wanted = last + change if wanted > last else last - change
            velocity += wanted * step
            accelerations[i] = wanted
            command[i] = fastest if velocity > fastest else -fastest if velocity < -fastest else velocity
        return command

    def watch(self, before: Reading, now: Reading) -> None:
        """Raise `TrackingError` if a joint has not followed the command between two readings.

        A blocked joint makes no headway long before its position is far off, so both are watched.
        Both come from positions, since a controller's velocities can be too noisy to judge by.
        """
        step = now.time - before.time
        fade, slowest, tolerance = exp(-step / DRIFT_MEMORY), BLOCKED_SPEED * self.scale, self.tolerance
        blocked_for, drifts = self._blocked_for, self._drift
        old, new = before.position, now.position
        for i, velocity in enumerate(self.command):
            speed, moved = abs(velocity), new[i] - old[i]
            if speed > slowest and moved / velocity < BLOCKED_SHARE * step:
                # One late reading is no evidence for all of the time before it.
                blocked_for[i] += min(step, BLOCKED_TIME / 3)
                if blocked_for[i] >= BLOCKED_TIME:
                    raise TrackingError(
                        f"{self.names[i]} is blocked, though asked for {velocity:.3g} {self.unit}/s"
                    )
            else:
                blocked_for[i] = 0.0
            drifts[i] = drift = drifts[i] * fade + velocity * step - moved
            if abs(drift) > tolerance + LAG * speed:
                raise TrackingError(f"{self.names[i]} has strayed {abs(drift):.3g} {self.unit} off course")

    def watch_path(self, error: Array, velocity: Array) -> None:
        """Raise `TrackingError` if the arm is too far from a trajectory that moves at `velocity`."""
        excess = np.abs(error) - LAG * np.abs(velocity)
        if excess.max() > self.tolerance:
            joint = int(excess.argmax())
            raise TrackingError(f"{self.names[joint]} is {abs(error[joint]):.3g} {self.unit} off its path")
