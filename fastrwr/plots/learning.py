"""How learning went, trial by trial."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fastrwr import checks
from fastrwr.checks import ArrayLike
from fastrwr.errors import InvalidValueError
from fastrwr.plots import style

if TYPE_CHECKING:
    from fastrwr.failure import FailureLearner


def learning_curves(
    rewards: ArrayLike | Mapping[str, ArrayLike], *, window: int | None = None, ax: Axes | None = None
) -> Axes:
    """The mean reward over the last `window` trials, by default a tenth of them.

    `rewards` lie in [0, 1], shape (trials,), or (runs, trials) to average over runs. A mapping gives one
    labelled curve each.
    """
    given = rewards if isinstance(rewards, Mapping) else {"": rewards}
    curves = [np.atleast_2d(checks.bounded(each, "rewards", 0, 1)) for each in given.values()]
    if not curves or any(curve.ndim != 2 or not curve.size for curve in curves):
        raise InvalidValueError(
            "rewards must have shape (trials,) or (runs, trials), with at least one trial"
        )
    longest = max(curve.shape[1] for curve in curves)
    window = max(1, longest // 10) if window is None else checks.integer(window, "window", 1)
    ax = style.axes(ax)
    entries: list[tuple[Artist, object]] = []
    for name, curve, colour in zip(given, curves, style.colours(len(curves)), strict=True):
        totals, ends = np.r_[0, curve.mean(axis=0).cumsum()], np.arange(1, curve.shape[1] + 1)
        starts = np.maximum(ends - window, 0)
        means = (totals[ends] - totals[starts]) / (ends - starts)
        entries.append(
            (ax.plot(ends, means, "o-" if longest <= 30 else "-", color=colour, markersize=4)[0], name)
        )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set_ylim(-0.03, 1.03)
    style.label(ax, "trial", "success" if window == 1 else f"success over the last {window} trials")
    if isinstance(rewards, Mapping):
        style.legend(ax, entries)
    return ax


def motions(learner: FailureLearner, *, joint: int | str = 0, ax: Axes | None = None) -> Axes:
    """One joint's velocity against its position, in the demonstrations and in each trial."""
    first = learner.demonstrations[0]
    joint = style.joint_index(joint, first.n_joints, first.names)
    trials = list(zip(learner.trials, learner.motions, strict=True))
    groups = (
        ("demonstration", style.GREY, "--", learner.demonstrations),
        ("failure", style.PALETTE[4], "-", [motion for trial, motion in trials if not trial.success]),
        ("success", style.PALETTE[0], "-", [motion for trial, motion in trials if trial.success]),
    )
    ax = style.axes(ax)
    entries: list[tuple[Artist, object]] = []
    for word, colour, dashes, group in groups:
        lines = [
            ax.plot(m.positions[:, joint], m.velocities[:, joint], dashes, color=colour, linewidth=1.2)
            for m in group
        ]
        entries += [(line[0], f"{word} ({len(group)})") for line in lines[:1]]
    name = first.names[joint] if first.names else f"joint {joint}"
    position, velocity = (f" ({first.unit})", f" ({first.unit}/s)") if first.unit else ("", "")
    style.label(ax, name + position, f"{name} velocity{velocity}")
    style.legend(ax, entries)
    return ax
