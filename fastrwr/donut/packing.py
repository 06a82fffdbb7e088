"""What a donut policy derives from its mixture once, and the flat array that holds it for the kernel."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fastrwr.checks import Array, ArrayLike
from fastrwr.donut.distribution import donut_ratios
from fastrwr.errors import InvalidValueError
from fastrwr.kernels import donut_layout as at
from fastrwr.kernels import layout
from fastrwr.kernels.layout import LANES, Factors
from fastrwr.mixture import factors as algebra

# The default remedies. A scale is a joint's root-mean-square velocity under the mixture.
FLOOR = 0.05  # This share of the scale is added to each conditional standard deviation, in quadrature.
VELOCITY_MARGIN = 3.0  # The bounds lie this many standard deviations beyond the outermost component's mean.
POSITION_MARGIN = 4.0  # A component covers this many of its standard deviations, and one of the mixture's.
LOYALTY = 2.0  # Another peak must be this many times higher to be chosen over the one being followed.


class Settings(NamedTuple):
    """A policy's checked arguments. `max_velocity` has shape (D,)."""

    max_velocity: Array | None
    gamma: float
    max_width: float
    as_published: bool


class Effort(NamedTuple):
    """How hard the search works. `donut_layout` explains each field."""

    most_lanes: int
    least_lanes: int
    budget: int
    rough_steps: int
    fine_steps: int
    rough_solves: int
    fine_solves: int
    radii: list[tuple[float, float]]


def effort(joints: int) -> Effort:
    """More joints make a lane dearer, so they get fewer lanes within the same time."""
    centre, ring, within, beyond = (0.0, 0.0), (1.0, 0.0), (0.5, 0.3), (1.0, 0.8)
    if joints == 1:
        return Effort(2, 2, 0, 1, 16, 1, 1, [within, ring, beyond])
    radii = [centre, ring, within, ring, beyond, *[ring] * 5]
    if joints <= 3:
        return Effort(24, 2, 480, 5, 16, 3, 4, radii)
    return Effort(16, 1, 1680 // min(joints, 7), 4, 14 if joints <= 7 else 2 * joints, 2, 4, radii)


def canonical(ordered: Factors) -> Factors:
    """The components with any weight, in an order that depends on neither their given order nor units."""
    order = np.lexsort([*ordered.pivots.T, *ordered.means.T])
    order = order[ordered.counts[order] > 0]
    return Factors(*(np.ascontiguousarray(array[order]) for array in ordered))


def _spreads(ordered: Factors) -> Array:
    """Each component's standard deviations, shape (K, d)."""
    return np.asarray(np.linalg.norm(algebra.roots(ordered), axis=2))


def _scale(ordered: Factors, about: Array | float) -> Array:
    """The root-mean-square distance of each feature from `about`, shape (d,)."""
    squares = _spreads(ordered) ** 2 + (ordered.means - about) ** 2
    return np.asarray(np.sqrt(np.average(squares, axis=0, weights=ordered.counts)))


def floored(ordered: Factors, inputs: int, settings: Settings) -> Factors:
    """The mixture whose conditionals the donuts are made from."""
    if settings.as_published:
        return ordered
    scale = _scale(ordered, 0.0)[inputs:]
    given = algebra.roots(algebra.conditionals(ordered, inputs)).swapaxes(1, 2)
    stacked = np.concatenate([given, np.broadcast_to(np.diag(FLOOR * scale), given.shape)], axis=1)
    widened = algebra._from_roots(
        ordered.counts, ordered.means, np.swapaxes(np.linalg.qr(stacked, mode="r"), 1, 2)
    )
    lower, pivots = ordered.lower.copy(), ordered.pivots.copy()
    lower[:, inputs:, inputs:], pivots[:, inputs:] = widened.lower, widened.pivots
    return ordered._replace(lower=lower, pivots=pivots)


def _bounds(ordered: Factors, inputs: int, settings: Settings) -> tuple[Array, Array]:
    means, margins = ordered.means[:, inputs:], VELOCITY_MARGIN * _spreads(ordered)[:, inputs:]
    if settings.max_velocity is not None:
        return -settings.max_velocity, settings.max_velocity
    if settings.as_published:
        return np.full(means.shape[1], -np.inf), np.full(means.shape[1], np.inf)
    return (means - margins).min(axis=0), (means + margins).max(axis=0)


def _strides(joints: int) -> Array:
    """The powers of 1/φ, where φ^(D+1) = φ + 1: their multiples fill a cube evenly."""
    phi = 2.0
    for _ in range(64):
        phi = (1 + phi) ** (1 / (joints + 1))
    return np.asarray(phi ** -np.arange(1.0, joints + 1))


def _constants(
    ordered: Factors, inputs: int, settings: Settings
) -> tuple[dict[int, float], dict[int, ArrayLike]]:
    """The fields and the constant parts."""
    joints = ordered.means.shape[1] - inputs
    scale, plan = _scale(ordered, 0.0)[inputs:], effort(joints)
    roots = algebra.roots(algebra.conditionals(floored(ordered, inputs, settings), inputs)) / scale[:, None]
    # Inverting the transpose is plain substitution: an upper triangle gives LAPACK no rows to swap.
    whitening = np.linalg.inv(roots.swapaxes(1, 2)).swapaxes(1, 2)
    matrices = [roots @ roots.swapaxes(1, 2), roots, whitening, whitening.swapaxes(1, 2) @ whitening]
    triangles = np.stack([matrix[:, np.tri(joints, dtype=bool)] for matrix in matrices], axis=1)
    lower, upper = _bounds(ordered, inputs, settings)
    middle = np.average(ordered.means, axis=0, weights=ordered.counts)
    header = {
        at.PUBLISHED: float(settings.as_published),
        at.GAMMA: settings.gamma,
        at.MAX_WIDTH: settings.max_width,
        at.LOYALTY: 0.0 if settings.as_published else math.log(LOYALTY),
        at.MOST_LANES: plan.most_lanes,
        at.LEAST_LANES: plan.least_lanes,
        at.BUDGET: plan.budget,
        at.GRID_POINTS: len(plan.radii),
        at.ROUGH_STEPS: plan.rough_steps,
        at.FINE_STEPS: plan.fine_steps,
        at.ROUGH_SOLVES: plan.rough_solves,
        at.FINE_SOLVES: plan.fine_solves,
    }
    header[at.ALPHA_AT_0], header[at.BETA_AT_0] = donut_ratios(joints, 0, settings.gamma, settings.max_width)
    header[at.ALPHA_AT_1], header[at.BETA_AT_1] = donut_ratios(joints, 1, settings.gamma, settings.max_width)
    return header, {
        at.SCALE: scale,
        at.UNIT: scale if settings.as_published else np.full(joints, joints**-0.25),
        at.LOWER: lower,
        at.UPPER: upper,
        at.REACH: (POSITION_MARGIN * _spreads(ordered) + _scale(ordered, middle))[:, :inputs],
        at.LANE_STRIDES: _strides(joints),
        at.STRIDES: _strides(joints) * LANES % 1,
        at.RADII: plan.radii,
        at.LOG_HEIGHTS: -np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1),
        # The products of a correlation that small would be slow denormal numbers.
        at.TRIANGLES: np.where(abs(triangles) < layout.MIN_WEIGHT, 0.0, triangles),
    }


def pack(mixture: Array, ordered: Factors, inputs: int, settings: Settings) -> Array:
    """The flat array that starts with the packed `mixture`, with a blank state."""
    components, features = ordered.means.shape
    with np.errstate(all="ignore"):
        header, constants = _constants(ordered, inputs, settings)
    sizes = {which: np.size(values) for which, values in constants.items()}
    sizes |= at.changing_parts(components, inputs, features - inputs)
    end = at.HEADER_SIZE
    for which in sorted(sizes):
        header[which] = start = -(-end // LANES) * LANES
        end = start + sizes[which]
    model = layout.allocate(len(mixture) + end)
    model[: len(mixture)] = mixture
    fields(model)[list(header)] = list(header.values())
    for which, values in constants.items():
        part(model, which, sizes[which])[:] = np.ravel(values)
    if not all(np.isfinite(constants[which]).all() for which in constants.keys() - {at.LOWER, at.UPPER}):
        raise InvalidValueError(
            "the mixture's variances span too many orders of magnitude for a donut policy"
        )
    return model


def fields(model: Array) -> Array:
    """A view of a policy's flat array from its first field on."""
    return model[layout.mixture_size(int(model[layout.COMPONENTS]), int(model[layout.FEATURES])) :]


def part(model: Array, which: int, size: int | None = None) -> Array:
    """A view of one part of a policy's flat array: `size` values, or else one a joint."""
    start = int(fields(model)[which])
    return fields(model)[start : start + (size or int(model[layout.FEATURES] - model[layout.INPUTS]))]


def state(model: Array) -> dict[str, Array]:
    """Views of all that a call changes, under the names that a model file gives them."""
    return {
        "random": part(model, at.RANDOM, layout.RANDOM_SIZE),
        "started": part(model, at.STARTED, 1),
        "previous": part(model, at.PREVIOUS),
        "sides": part(model, at.SIDES),
    }
