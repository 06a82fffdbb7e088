"""The donut, and the donut mixture over position and velocity."""

from __future__ import annotations

import copy
from collections.abc import Iterable

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from fastrwr import checks
from fastrwr.donut import DonutPolicy, donut_density
from fastrwr.errors import InvalidValueError
from fastrwr.plots import style
from fastrwr.trajectory import Trajectory

GRID = 240


def donut(
    explorations: Iterable[float] = (0, 0.25, 0.5, 0.75, 1),
    *,
    gamma: float = 2,
    max_width: float = 6,
    ax: Axes | None = None,
) -> Axes:
    """The donut at each ε, beside the Gaussian that it is made from."""
    explorations = list(explorations)
    line = np.linspace(-1, 1, 4 * GRID + 1) * max(4, 2 * checks.number(max_width, "max_width"))
    curves = [donut_density(line, 0.0, 1.0, each, gamma, max_width) for each in explorations]
    ax = style.axes(ax)
    gaussian = ax.fill_between(line, np.exp(-(line**2) / 2) / np.sqrt(2 * np.pi), color="#e4e4e4")
    entries: list[tuple[Artist, object]] = [(gaussian, "Gaussian")]
    for exploration, curve, colour in zip(explorations, curves, style.colours(len(curves)), strict=True):
        entries.append((ax.plot(line, curve, color=colour)[0], f"ε = {exploration:g}"))
    style.label(ax, "standard deviations from the mean", "density")
    style.legend(ax, entries)
    ax.set(xlim=(line[0], line[-1]), ylim=(0, None))
    return ax


def donut_mixture(
    policy: DonutPolicy,
    trials: Iterable[Trajectory] = (),
    *,
    joint: int | str = 0,
    exploration: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The density of one joint's velocity at each of its positions, with the `trials` on it.

    Each column is scaled to its own peak. With several joints, it is the donut mixture of that joint's
    marginal. The policy does not change.
    """
    joint = style.joint_index(joint, min(len(policy.inputs), len(policy.outputs)), policy.input_names)
    trials = list(trials)
    for trial in trials:
        if trial.n_joints != len(policy.outputs):
            raise InvalidValueError(
                f"a trial has {trial.n_joints} joints, but the policy has {len(policy.outputs)}"
            )
    pair = [policy.inputs[joint], policy.outputs[joint]]
    plane = policy.mixture.marginal(pair)
    single = DonutPolicy(plane, [0], None, policy.gamma, policy.max_width, policy.as_published)
    x, y = plane.names or ("position", "velocity")
    paths = []
    for trial in trials:
        spelled = [name.casefold() for name in trial.names or ()]
        column = spelled.index(x.casefold()) if plane.names and x.casefold() in spelled else joint
        paths.append(np.column_stack([trial.positions[:, column], trial.velocities[:, column]]))
    points = np.vstack([plane.means, *paths])
    limits = np.array([style.extent(plane, points, 1.7)[0], style.extent(plane, points, 4)[1]])
    if paths:
        limits[0] = points[:, 0].min(), points[:, 0].max()
    positions, velocities = np.linspace(limits[:, 0], limits[:, 1], GRID).T
    density = np.array([single.density(position, velocities, exploration) for position in positions]).T
    density /= np.maximum(density.max(axis=0), np.finfo(float).tiny)

    ax, shades = style.axes(ax), matplotlib.colormaps["Blues"]
    ax.imshow(density, shades, vmin=0, vmax=1.6, extent=style.corners(limits), origin="lower", aspect="auto")
    entries: list[tuple[Artist, object]] = [(Patch(color=shades(0.6)), "likely velocities")]
    mean = plane.regressor([0]).mean(positions[:, None])
    entries.append((ax.plot(positions, mean, "--", color=style.INK, linewidth=1)[0], "regression"))
    if len(policy.inputs) == len(policy.outputs) == 1:
        stepper = copy.copy(policy)
        stepper.reset()
        steps = stepper.velocity(positions[:, None], exploration)
        entries.append(
            (ax.plot(positions, steps, ".", color=style.PALETTE[4], markersize=3)[0], "donut step")
        )
    for path in paths:
        ax.plot(*path.T, color=style.INK, linewidth=1)
    if paths:
        entries.append((Line2D([], [], color=style.INK, linewidth=1), "trials"))
    style.label(ax, x, y, f"joint {joint} alone, of {len(policy.inputs)}" * (len(policy.inputs) > 1))
    style.legend(ax, entries)
    ax.set(xlim=limits[0], ylim=limits[1])
    return ax
