"""Selectors, mixtures and regressions over one or two features."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from fastrwr import checks
from fastrwr.checks import Array, ArrayLike
from fastrwr.errors import InvalidValueError
from fastrwr.mixture import Mixture
from fastrwr.mixture.factors import Features, indices
from fastrwr.plots import style
from fastrwr.selection import tables

if TYPE_CHECKING:
    from fastrwr.selection import ActionSelector

GRID = 240
# More points than this hide one another and swell a vector file.
MAX_POINTS = 5000
_NO_TRY = "#e4e4e4"


def decision_map(
    selector: ActionSelector,
    contexts: ArrayLike | None = None,
    actions: Sequence[Any] | None = None,
    rewards: ArrayLike | None = None,
    *,
    min_success: float | None = None,
    features: Features | None = None,
    at: ArrayLike | None = None,
    bounds: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The action that `best` gives at each context, with each action's ellipse and the trials on top.

    Args:
        contexts, actions, rewards: Trials, as `update` takes them. A reward under a half is a failure.
        min_success: Where no action has this chance, the map says "do not try". By default a half.
        features: The one or two to draw, by name or position; by default the first two.
        at: A context that gives the other features' values; by default the mixture's mean.
        bounds: The (low, high) of each drawn feature.
    """
    mixture = selector.mixture
    shown = _shown(mixture, features)
    threshold = (0.0 if selector.as_published else 0.5) if min_success is None else min_success
    points = _points(mixture, contexts, "contexts")
    limits = _limits(mixture, shown, points, bounds, 1.5)
    centre = mixture.weights @ mixture.means if at is None else _points(mixture, at, "at")[0]
    lines = [np.linspace(low, high, GRID) for low, high in limits]
    grid = np.tile(centre, (GRID ** len(shown), 1))
    grid[:, shown] = np.stack(np.meshgrid(*lines), axis=-1).reshape(-1, len(shown))
    places = {action: k for k, action in enumerate((*selector.actions, None))}
    chosen = np.array([places[action] for action in selector.best(grid, min_success=threshold)])
    if len(points) and (actions is None or rewards is None):
        raise InvalidValueError("trials need their contexts, actions and rewards")
    tried = (
        tables.indices(tables.labels(actions, len(points)), tables.numbered(selector.actions))
        if actions is not None
        else np.empty(0, int)
    )
    worked = tables.shares([] if rewards is None else rewards, "rewards", (len(points),)) >= 0.5

    ax, colours = style.axes(ax), style.colours(len(selector.actions))
    tints = np.array([*(0.68 + 0.32 * np.array(to_rgb(colour)) for colour in colours), to_rgb(_NO_TRY)])
    names = [style.feature_name(selector.names, i) for i in shown]
    if len(shown) == 2:
        _ellipses(ax, mixture.marginal(shown), colours, 1)
        heights = points[:, shown[1]]
    else:
        curves = (
            selector.responsibilities(grid) if selector.as_published else selector.success_probability(grid)
        )
        for curve, colour in zip(curves.T, colours, strict=True):
            ax.plot(lines[0], curve, color=colour)
        names.append("responsibility" if selector.as_published else "chance of success")
        limits, heights = np.vstack([limits, [-0.05, 1.05]]), worked.astype(float)
    ax.imshow(
        tints[chosen].reshape(-1, GRID, 3),
        extent=style.corners(limits),
        origin="lower",
        aspect="auto",
        zorder=0,
    )

    entries: list[tuple[Artist, object]] = [
        (Patch(facecolor=tint, edgecolor=colour), action)
        for tint, colour, action in zip(tints, colours, selector.actions, strict=False)
    ]
    if threshold:
        entries.append(
            (Patch(facecolor=_NO_TRY, edgecolor=style.GREY), f"do not try (under {threshold:.0%})")
        )
    for outcome, marker, word in ((True, "o", "success"), (False, "x", "failure")) if len(points) else ():
        rows = np.flatnonzero(worked == outcome)[-MAX_POINTS:]
        ink = np.array([to_rgb(colour) for colour in colours])[tried[rows]]
        ax.scatter(points[rows, shown[0]], heights[rows], 14, ink, marker=marker, linewidths=0.9, zorder=3)
        entries.append((Line2D([], [], color=style.INK, marker=marker, markersize=4, linestyle=""), word))
    held = [
        f"{style.feature_name(selector.names, i)} = {centre[i]:.3g}"
        for i in range(len(centre))
        if i not in shown
    ]
    style.label(ax, names[0], names[1], ("at " + ", ".join(held[:4]) + ", …" * (len(held) > 4)) * bool(held))
    style.legend(ax, entries)
    ax.set(xlim=limits[0], ylim=limits[1])
    return ax


def components(
    mixture: Mixture,
    samples: ArrayLike | None = None,
    *,
    features: Features | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each component's ellipse at two standard deviations, over the `samples`; in 1-D, the density."""
    shown = _shown(mixture, features)
    points = _points(mixture, samples, "samples")
    marginal, limits = mixture.marginal(shown), _limits(mixture, shown, points, None, 2.5)
    ax, names = style.axes(ax), [style.feature_name(mixture.names, i) for i in shown]
    if len(shown) == 2:
        _scatter(ax, points[:, shown])
        _ellipses(ax, marginal, style.colours(mixture.n_components), 2)
    else:
        line = np.linspace(limits[0, 0], limits[0, 1], 4 * GRID)
        if len(points):
            ax.hist(points[:, shown[0]], 60, density=True, color=_NO_TRY)
        ax.plot(line, np.exp(marginal.log_density(line[:, None])), color=style.PALETTE[0])
        names.append("density")
    style.label(ax, names[0], names[1])
    return ax


def regression(
    mixture: Mixture,
    samples: ArrayLike | None = None,
    *,
    features: Features | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The second of two `features` predicted from the first alone: the mean, and two standard deviations."""
    shown = _shown(mixture, features)
    if len(shown) != 2:
        raise InvalidValueError("a regression needs two features: an input and an output")
    points = _points(mixture, samples, "samples")
    low, high = _limits(mixture, shown, points, None, 1.7)[0]
    line = np.linspace(low, high, GRID)
    regressor = mixture.marginal(shown).regressor([0])
    mean, spread = regressor.mean(line[:, None])[:, 0], np.sqrt(regressor.covariance(line[:, None])[:, 0, 0])
    ax = style.axes(ax)
    _scatter(ax, points[:, shown])
    band = ax.fill_between(
        line, mean - 2 * spread, mean + 2 * spread, color=style.PALETTE[0], alpha=0.2, linewidth=0
    )
    style.legend(ax, [(ax.plot(line, mean, color=style.PALETTE[0])[0], "mean"), (band, "± 2 deviations")])
    x, y = (style.feature_name(mixture.names, i) for i in shown)
    style.label(ax, x, y, f"predicted from {x} alone" * (mixture.n_features > 2))
    return ax


def _shown(mixture: Mixture, features: Features | None) -> list[int]:
    if features is None:
        return list(range(min(2, mixture.n_features)))
    shown = list(indices(features, mixture.n_features, mixture.names, "features"))
    if len(shown) > 2:
        raise InvalidValueError(f"a picture shows one or two features, not {len(shown)}")
    return shown


def _points(mixture: Mixture, value: ArrayLike | None, what: str) -> Array:
    if value is None:
        return np.empty((0, mixture.n_features))
    return np.atleast_2d(
        checks.finite(checks.samples(value, mixture.n_features, mixture.names, what, "model"), what)
    )


def _limits(
    mixture: Mixture, shown: list[int], points: Array, bounds: ArrayLike | None, deviations: float
) -> Array:
    if bounds is None:
        return style.extent(mixture, points, deviations)[shown]
    limits = np.atleast_2d(checks.finite(bounds, "bounds"))
    if limits.shape != (len(shown), 2) or (limits[:, 0] >= limits[:, 1]).any():
        raise InvalidValueError(f"bounds must be {len(shown)} pairs (low, high), but are {limits.tolist()}")
    return limits


def _scatter(ax: Axes, points: Array) -> None:
    x, y = points[:: 1 + len(points) // MAX_POINTS].T
    ax.scatter(x, y, 4, style.GREY, alpha=0.5, linewidths=0)


def _ellipses(ax: Axes, plane: Mixture, colours: list[Any], deviations: float) -> None:
    angles = np.linspace(0, 2 * np.pi, 121)
    circle = deviations * np.array([np.cos(angles), np.sin(angles)])
    for mean, root, colour in zip(plane.means, np.linalg.cholesky(plane.covariances), colours, strict=True):
        ax.plot(*(root @ circle + mean[:, None]), color=colour, linewidth=1.5)
