"""Fit real demonstrations, then run regression and the donut step along one that was held out.

Usage: python examples/03_regress_and_explore.py pouring.npy

The array has shape (demonstration, step, column), and starts with a position in centimetres, as the
hand-guided Franka Panda recordings of Auddy et al. do (github.com/sayantanauddy/clfd). They have no
timestamps, so time is counted in steps.
"""

import sys

import numpy as np

from fastrwr import DonutPolicy, Trajectory, fit_mixture

if len(sys.argv) != 2:
    sys.exit(__doc__)

POSITION, VELOCITY = ["x", "y", "z"], ["vx", "vy", "vz"]
*taught, held_out = (Trajectory(np.arange(len(path)), path[:, :3]).trimmed() for path in np.load(sys.argv[1]))

# Neighbouring steps are nearly copies, which BIC would count as evidence for ever more components.
rows = np.vstack([np.hstack([motion.positions, motion.velocities])[::10] for motion in taught])
mixture = fit_mixture(rows, range(1, 13), names=POSITION + VELOCITY)
print(f"{mixture.n_components} components fit {len(taught)} demonstrations; one more is held out.\n")

regressor, policy = mixture.regressor(POSITION), DonutPolicy(mixture, POSITION)
usual, different = np.empty_like(held_out.velocities), np.empty_like(held_out.velocities)
# One sample at a time and into the caller's arrays, as in a control loop.
for step, position in enumerate(held_out.positions):
    regressor.mean(position, out=usual[step])
    policy.velocity(position, out=different[step])

print(f"Velocities in cm a step\nstep  {'recorded':>20}  {'regression':>20}  {'donut':>20}  exploration")
for step in np.linspace(0, len(held_out) - 1, 10, dtype=int):
    cells = (
        " ".join(f"{value:6.3f}" for value in each[step]) for each in (held_out.velocities, usual, different)
    )
    print(f"{step:4}  {'  '.join(cells)}  {policy.exploration(held_out.positions[step]):11.2f}")


def share(difference):
    """As a share of the recorded speed, in the root mean square."""
    return f"{np.linalg.norm(difference) / np.linalg.norm(held_out.velocities):.0%}"


print(f"\nRegression is {share(usual - held_out.velocities)} off the recorded velocity.")
print(f"The donut step avoids the demonstrations: it is {share(different - usual)} off regression.")
