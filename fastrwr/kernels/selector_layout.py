"""How a selector lies in one flat array, for both backends. `csrc/frwr_chance.c` mirrors it.

As published (TERMS is 0), the header is followed by a packed mixture and each feature's scale.
By default it is followed by

    features    one `Feature` record each
    precisions  the prior's, one a term, padded to a multiple of LANES
    tiles       LANES actions each, field by field, as in a packed mixture

An action's fields are its count of successes, its anchor and its successes' mean (d values each), and two
lower triangles of p + 1 rows. The first is the evidence: the trials' precision A, with the precision-weighted
mean b as its last row. The second derives from it: L D Lᵀ of the evidence plus the prior, with 1 / D on the
diagonal. The p terms are 1, z, mean(z²) and, for few features, each z_i² and each z_i z_j.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastrwr.checks import Array
from fastrwr.kernels import layout
from fastrwr.kernels.layout import LANES, MAX_FEATURES

MAX_ACTIONS = 256
MAX_CROSSED, MAX_SQUARED = 6, 12  # The most features that have every product, and every square, as terms.
MAX_TERMS = MAX_FEATURES + 2

ACTIONS, FEATURES, TERMS, MEMORY, RANDOM = range(5)
TRIALS, CONTEXTS, SUCCESSES, FADE, PEAK, CURVATURE, CENTRING, TEMPER, PATIENCE, CLIP = range(8, 18)
HEADER = 24
PERIOD, CENTRE, SPREAD, FLOOR, REACH, WITHIN, UNIT, ORIGIN, RECORD = range(9)

# What `assess` reports. BEST is the score that `choose` takes the largest of when it does not explore.
RESPONSIBILITY, CHOICE, CHANCE, BEST = range(4)

WINDOW = 512.0  # Running means follow about this many samples.
LEAST_REACH = 8.0  # A lone context moves the spread as if it lay no more spreads away than this.
FLOOR_SHARE = 0.3  # The spread never falls below this share of its first value.
LEAST_WITHIN = 0.03  # Added to a component's variance, in squared spreads.
JITTER = 1e-4  # Added to the evidence's diagonal, relatively, so that rounding cannot make it indefinite.
FAR = 1e6  # No context counts as further away than this many spreads.
MAX_TRIALS = 1e7  # float32 counts exactly this far.
YOUTH = 4.0  # A component with n successes is wider by 1 + YOUTH / n, since its mean is uncertain.
# A component at the edge of the contexts has been seen from one side only, so it is wider too: by
# 1 + EDGE · (mean(z²) − 1), where z is its mean's distance from their centre.
EDGE = 0.2


class Progress(NamedTuple):
    """The header's counters."""

    trials: float
    contexts: float  # behind the centres and spreads
    successes: float  # behind `Feature.within`
    fade: float  # forgetting that is still to be applied to the evidence


class Prior(NamedTuple):
    """The header's constants. The prior's probit is peak − curvature · mean(z²)."""

    peak: float
    curvature: float
    centring: float  # where the constant's variance applies: 0 at the anchor, 1 at the contexts' centre
    temper: float  # the responsibility's first exponent
    patience: float  # the trials, for each action and term, that halve that exponent
    clip: float  # the largest |z|


class Feature(NamedTuple):
    """What is known about the contexts. Each field has shape (d,)."""

    period: Array  # 0 where the feature does not wrap
    centre: Array
    spread: Array  # 0 until the feature has varied
    floor: Array
    reach: Array  # 0 where the scale is fixed
    within: Array  # the successes' variance about their action's mean, in squared spreads
    unit: Array  # 1 / spread and the centre, as they were when the evidence was last rescaled
    origin: Array


class Action(NamedTuple):
    """What is known about the actions. Each field has one row an action."""

    weight: Array  # (K, 1), in successes
    anchor: Array  # (K, d)
    mean: Array  # (K, d)
    evidence: Array  # (K, triangle(p + 1))


class Beliefs(NamedTuple):
    """The default selector's state, without what derives from it."""

    progress: Progress
    prior: Prior
    precisions: Array  # (p,)
    features: Feature
    actions: Action


def term_count(features: int) -> int:
    squares = features * (features <= MAX_SQUARED)
    return 2 + features + squares + features * (features - 1) // 2 * (features <= MAX_CROSSED)


def triangle(rows: int) -> int:
    return rows * (rows + 1) // 2


def first_tile(features: int, terms: int) -> int:
    return HEADER + RECORD * features + (terms + LANES - 1) // LANES * LANES


def tile_size(features: int, terms: int) -> int:
    return LANES * (1 + 2 * features + (terms + 1) * (terms + 2))


def selector_size(actions: int, features: int, terms: int) -> int:
    if not terms:
        return HEADER + layout.mixture_size(actions, features) + features
    return first_tile(features, terms) + -(-actions // LANES) * tile_size(features, terms)


def _start(actions: int, features: int, terms: int) -> Array:
    model = layout.allocate(selector_size(actions, features, terms))
    model[:MEMORY] = actions, features, terms
    return model


def pack_published(factors: layout.Factors, floors: Array, scale: Array) -> Array:
    """A new flat array, less its memory and random state. The `prepare` kernel then completes it."""
    actions, features = factors.means.shape
    model = _start(actions, features, 0)
    model[HEADER:] = np.append(layout.pack_mixture(factors, floors=floors), scale)
    return model


def pack_beliefs(beliefs: Beliefs) -> Array:
    """As `pack_published`, for the default. Spare lanes repeat the last action."""
    (actions, features), terms = beliefs.actions.anchor.shape, len(beliefs.precisions)
    model = _start(actions, features, terms)
    model[TRIALS : CLIP + 1] = *beliefs.progress, *beliefs.prior
    records = np.append(np.transpose(beliefs.features), beliefs.precisions)
    model[HEADER : HEADER + len(records)] = records
    tiles = model[first_tile(features, terms) :].reshape(-(-actions // LANES), -1, LANES)
    rows = np.hstack(beliefs.actions).take(range(len(tiles) * LANES), axis=0, mode="clip")
    tiles[:, : rows.shape[1]] = rows.reshape(len(tiles), LANES, -1).swapaxes(1, 2)
    return model


def unpack_beliefs(model: Array) -> Beliefs:
    model = layout.snapshot(model)
    actions, features, terms = map(int, model[:MEMORY])
    records, rest = np.split(model[HEADER:], [RECORD * features])
    tiles = model[first_tile(features, terms) :].reshape(-(-actions // LANES), -1, LANES)
    rows = tiles.swapaxes(1, 2).reshape(len(tiles) * LANES, -1)[:actions]
    return Beliefs(
        Progress(*model[TRIALS:PEAK].tolist()),
        Prior(*model[PEAK : CLIP + 1].tolist()),
        rest[:terms],
        Feature(*records.reshape(features, RECORD).T),
        Action(*np.hsplit(rows, np.cumsum([1, features, features, triangle(terms + 1)]))[:-1]),
    )
